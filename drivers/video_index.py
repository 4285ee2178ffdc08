"""Which frames a video file holds, when each is shown and where decoding can begin, found without decoding."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.format import Flags

MAX_FRAMES = 10_000_000  # two days at 60 fps
_MATROSKA, _SEGMENT = bytes.fromhex("1a45dfa3"), bytes.fromhex("18538067")
_MP4_BOXES = (b"ftyp", b"free", b"wide", b"uuid", b"moov", b"sidx", b"moof", b"mdat")


class Key(NamedTuple):
    """A packet from which decoding can begin."""

    stamp: int
    seek_to: int  # in the stream's time base
    byte: int
    number: int  # in the order of decoding


class Index(NamedTuple):
    stamps: np.ndarray  # rising, one for each frame
    seconds: np.ndarray
    keys: list[Key]
    counted: bool  # the file's own time stamps cannot tell its frames apart, so a stamp is a count
    cut_off: bool


def read_index(container: InputContainer, video: av.VideoStream, path: Path) -> Index:
    """Leaves the container at any position."""
    size, mp4 = path.stat().st_size, "mp4" in container.format.name
    entries = video.index_entries if mp4 else ()
    table = np.array([(e.timestamp, e.pos, e.size, e.is_keyframe, e.is_discard) for e in entries], np.int64)
    cut_off = bool(len(table) and (table[:, 1] + table[:, 2]).max() > size) or _shorter_than_it_says(path, size)
    if len(table) and not cut_off:
        if index := _from_table(container, video, table):
            return index
        container.seek(int(table[0, 0]), stream=video)
    return _from_packets(container, video, cut_off)


def has_flag(container: InputContainer, flags: Flags) -> bool:
    return bool(container.format.flags & flags.value)  # type: ignore[operator]  # it is an int


def packets(container: InputContainer, video: av.VideoStream, cut_off: bool) -> Iterator[av.Packet]:
    with suppress(*[av.FFmpegError] * cut_off):
        yield from (packet for packet in container.demux(video) if packet.size and not (cut_off and packet.is_corrupt))


def _from_table(container: InputContainer, video: av.VideoStream, table: np.ndarray) -> Index | None:
    """An MP4's own table saves reading the whole file. It serves if its decoding times give the showing times."""
    decoded, byte, _, key, discarded = table.T
    steps, first = np.diff(decoded), next(packets(container, video, cut_off=False), av.Packet())
    keys, kept = np.flatnonzero(key), np.flatnonzero(discarded == 0)
    if not len(keys) or not len(kept) or keys[0] or len(steps) < 1 or steps.min() <= 0 or first.pts is None:
        return None
    if video.has_b_frames and np.ptp(steps):
        return None
    stamps = decoded + first.pts - decoded[0]
    container.seek(int(stamps[keys[keys <= kept[-1]][-1]]), stream=video)
    tail = [packet.pts or 0 for packet in packets(container, video, cut_off=False) if not packet.is_discard]
    tail = sorted(stamp for stamp in tail if stamp >= tail[0])
    shown = stamps[stamps <= max(tail, default=-np.inf)]
    if not tail or shown[-len(tail) :].tolist() != tail or len(shown) != kept[-1] + 1:
        return None
    starts = [Key(int(stamps[n]), int(stamps[n]), int(byte[n]), int(n)) for n in keys]
    return Index(shown, shown * float(video.time_base or 0), starts, counted=False, cut_off=False)


def _from_packets(container: InputContainer, video: av.VideoStream, cut_off: bool) -> Index:
    rows, keys = [], []
    for number, packet in enumerate(packets(container, video, cut_off)):
        rows.append((packet.pts, packet.dts, packet.is_discard))
        if packet.is_keyframe and packet.pos is not None:
            keys.append(Key(packet.pts or 0, packet.pts or packet.dts or 0, packet.pos, number))
        if number == MAX_FRAMES:
            raise OSError(f"has over {MAX_FRAMES:,} frames; split it")
    if cut_off and container.format.name == "mpegts":  # its packets state no length, so the last may be part of one
        del rows[-1:]
    shown, decoded, discarded = np.array(rows, float).reshape(-1, 3).T
    tick, raw = float(video.time_base or 0), has_flag(container, Flags.no_timestamps)
    stamps = np.sort(shown[np.isfinite(shown) & (discarded == 0)])
    known = decoded[np.isfinite(decoded)]
    jumps = bool((np.diff(known) < 0).any() or (np.diff(stamps) == 0).any())  # as where files were joined
    # AVI stores only the order of decoding. A packet without a stamp may be the second field of a frame.
    if not (raw or jumps or container.format.name == "avi" or len(stamps) < (discarded == 0).sum() / 2):
        if cut_off and video.has_b_frames:  # frames that belong between the last ones may be missing
            stamps = stamps[stamps <= known.max(initial=stamps.min(initial=0))]
        return Index(stamps.astype(np.int64), stamps * tick, keys, counted=False, cut_off=cut_off)
    counts = np.arange(len(rows))
    rate = float((raw and video.codec_context.framerate) or video.guessed_rate or 25)
    seconds = counts / rate if raw or jumps or len(known) < len(rows) else decoded * tick
    keys = [
        k._replace(stamp=k.number, seek_to=int(np.nan_to_num(decoded[k.number]))) for k in keys if k.number < len(rows)
    ]
    whole = max(len(rows) - cut_off * video.codec_context.reorder_depth, 0)
    return Index(counts[:whole], seconds[:whole], keys, counted=True, cut_off=cut_off)


def _shorter_than_it_says(path: Path, size: int) -> bool:
    """Most containers say or imply their length in bytes, but FFmpeg takes an early end for the true one."""
    with path.open("rb") as file:
        head, end = file.read(256), 0
        if head.startswith(_MATROSKA) and (at := head.find(_SEGMENT, 0, -12) + 4) > 4:
            width = 9 - head[at].bit_length()
            unknown = (1 << 7 * width) - 1
            length = int.from_bytes(head[at : at + width]) & unknown
            file.seek(max(size - 1024, 0))
            unfilled = not any(file.read())  # some copiers make the room first
            return unfilled or (length != unknown and at + width + length > size)
        file.seek(0)
        start = file.read(1024)
        for lead, cell in ((0, 188), (4, 192)):  # MPEG-TS, and camcorders' form of it
            if start[lead::cell][:5] == b"G" * 5:
                return size % cell > 0
        while length := _chunk_length(head):
            if (end := end + length) > size:
                return True
            file.seek(end)
            head = file.read(16)
        return False


def _chunk_length(head: bytes) -> int:
    """Of the top-level chunk that begins so; 0 if that is not known."""
    if head.startswith(b"RIFF") and head[4:8] != b"\xff" * 4:
        return 8 + int.from_bytes(head[4:8], "little")
    if head[4:8] in _MP4_BOXES:
        return int.from_bytes(head[8:16] if head[:4] == b"\0\0\0\1" else head[:4])
    return 0
