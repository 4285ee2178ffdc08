"""Any frame of a video file, exactly, with the least decoding."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import chain, dropwhile
from pathlib import Path

import av
import numpy as np
from av.format import Flags

from drivers.specs import MAX_FRAME_SIDE
from drivers.video_display import Display
from drivers.video_index import Key, has_flag, packets, read_index

_KEPT_BYTES, _MOST_KEPT = 250_000_000, 300
_NEAR = 6  # frames: cheaper to decode than to seek over, and more than usually lead up to a key
_HOP = 20
_LONGEST_REORDERING = 17  # frames
_SAMPLES = 12
_SKIPPING = ("h264", "hevc", "mpeg2video")  # decoders that can be told packet by packet what to leave out

Stamped = Iterator[tuple[int, av.VideoFrame]]


class Decoder:
    """Errors are OSErrors that do not name the file."""

    def __init__(self, path: Path, *, grey: bool) -> None:
        self._path, self.files = path, [path]
        self._open()
        try:
            self._begin(grey)
        except BaseException:
            self.close()
            raise

    def _open(self) -> None:
        try:
            self._container = av.open(str(self._path.resolve()), metadata_errors="ignore")
        except av.FFmpegError:
            with self._path.open("rb") as file:
                mp4 = file.read(8)[4:] == b"ftyp"
            hint = "; it seems cut off before its index, so copy it again" * mp4
            raise OSError(f"not a video that can be read{hint}") from None
        videos = [s for s in self._container.streams.video if s.codec_context and s.width and s.height]
        videos = [] if self._container.format.name == "tty" else videos  # FFmpeg would play a text file
        video = min(videos, key=lambda each: av.stream.Disposition.attached_pic in each.disposition, default=None)
        if video is None or max(video.width, video.height) > MAX_FRAME_SIDE:
            self.close()
            raise OSError(f"holds no video of at most {MAX_FRAME_SIDE} pixels a side")
        video.thread_type = "AUTO"
        self._video = video

    def _begin(self, grey: bool) -> None:
        self._kept: dict[int, av.VideoFrame] = {}
        self._run: Stamped | None = None
        self._next, self._asked, self._wanted_from = 0, -1, -np.inf
        try:
            index = self._index = read_index(self._container, self._video, self._path)
            start, first = next(self._decode(None), (0, None))
        except av.FFmpegError:
            raise OSError("damaged from its first frame") from None
        # What comes before the first picture only leads up to it, as in a file that was trimmed without recoding.
        shown = index.stamps >= start
        if first is None or not shown.any():
            raise OSError("holds no frames" + "; it is cut off, so copy it again" * index.cut_off)
        self._stamps, self.times = index.stamps[shown], index.seconds[shown] - index.seconds[shown][0]
        self._key_stamps, self.cut_off = [key.stamp for key in index.keys], index.cut_off
        raw = has_flag(self._container, Flags.no_timestamps)
        self.timed = not raw or bool(self._video.codec_context.framerate)
        self._room = min(max(_KEPT_BYTES // sum(plane.buffer_size for plane in first.planes), 2), _MOST_KEPT)
        self._display = Display(first, self._video.sample_aspect_ratio, self._samples(), grey=grey)
        self.size: tuple[int, int] = self._display.size

    def image(self, position: int, *, keep: bool) -> np.ndarray | None:
        """None if the file has a place for this frame but no picture. `keep` makes stepping back quick."""
        picture = self._picture(position, keep)
        return None if picture is None else self._display.show(picture)

    def on_the_way_to(self, position: int) -> range:
        near = position in self._kept or self._steps_back(position)
        return range(0) if near else range(self._start_for(position) + _NEAR, position - _NEAR, _HOP)

    def close(self) -> None:
        self._container.close()

    def _picture(self, position: int, keep: bool) -> av.VideoFrame | None:
        backwards, self._asked = keep and self._steps_back(position), position
        if position in self._kept:
            return self._kept[position]
        stamp = self._stamps[position]
        self._wanted_from = self._stamps[max(position - (self._room - 1) * backwards, 0)]
        try:
            if self._run is None or self._start_for(position) != self._next:
                self._run = self._decode_before(stamp, bisect_right(self._key_stamps, stamp) - 1)
            for found, picture in self._run:
                at = int(np.searchsorted(self._stamps, found))
                self._next = at + 1
                if found >= self._wanted_from and (keep or at > position):
                    self._kept[at] = picture
                    if len(self._kept) > self._room:
                        del self._kept[next(iter(self._kept))]
                if at >= position:
                    return picture if at == position else None
        except av.FFmpegError:
            self._run = None
            raise OSError(f"damaged at frame {position} ({self.times[position]:.2f} s)") from None
        return None

    def _steps_back(self, position: int) -> bool:
        """After a short step back, more are likely."""
        return 0 < self._asked - position <= self._room // 4 + 1

    def _start_for(self, position: int) -> int:
        """Where decoding must begin: where it has got to, or at a key."""
        key = bisect_right(self._key_stamps, self._stamps[position]) - 1
        start = int(np.searchsorted(self._stamps, self._key_stamps[key])) if key >= 0 else 0
        return self._next if start - _NEAR <= self._next <= position else start

    def _decode_before(self, stamp: int, key: int) -> Stamped:
        """A seek can land late, and the frames just before a key need the key before it."""
        for back in (0, 1, 2, 8, 64):
            if key - back > 0:
                run = self._decode(self._index.keys[key - back])
                if (first := next(run, None)) and first[0] <= stamp:
                    return chain([first], run)
        return self._decode(None)

    def _decode(self, key: Key | None) -> Stamped:
        pictures = self._pictures(key)
        if self._index.counted and self._video.has_b_frames:
            yield from _in_showing_order(pictures, key and key.number, len(self._index.stamps))
        else:
            yield from ((picture.pts, picture) for picture in pictures if picture.pts is not None)

    def _pictures(self, key: Key | None) -> Iterator[av.VideoFrame]:
        """From this key, or from the start of the file."""
        index = self._index
        if key is None:
            self.close()
            self._open()
        elif has_flag(self._container, Flags.no_timestamps | Flags.ts_discont):
            self._container.seek(key.byte, unsupported_byte_offset=True)
        else:
            self._container.seek(key.seek_to, stream=self._video)
        codec, unread = self._video.codec_context, packets(self._container, self._video, index.cut_off)
        skips = not index.counted and codec.name in _SKIPPING
        if key:
            unread = dropwhile(lambda packet: not packet.is_keyframe or (packet.pos or 0) < key.byte, unread)
        for number, packet in enumerate(unread, key.number if key else 0):
            if key and number == key.number and packet.pos != key.byte:
                return
            if index.counted:
                packet.pts, packet.dts = number, None
            unwanted = skips and packet.pts is not None and packet.pts < self._wanted_from
            codec.skip_frame = "NONREF" if unwanted else "DEFAULT"
            try:
                yield from codec.decode(packet)
            except av.InvalidDataError:
                if not index.keys or number >= index.keys[0].number:  # a capture may begin between keys
                    raise
        yield from codec.decode(None)

    def _samples(self) -> Iterator[av.VideoFrame]:
        for position in np.unique(np.linspace(0, len(self._stamps) - 1, _SAMPLES).astype(int)):
            try:
                if picture := self._picture(int(position), keep=False):
                    yield picture
            except OSError:
                continue


def _in_showing_order(pictures: Iterator[av.VideoFrame], key: int | None, count: int) -> Stamped:
    """Counts pictures whose `pts` is their place in decoding. A key is shown after the packets that lead up to it."""
    waiting: list[av.VideoFrame] = []
    for picture in dropwhile(lambda picture: key is not None and picture.pts != key, pictures):
        waiting.append(picture)
        if picture.pts == (waiting[0].pts or 0) + 1 or len(waiting) > _LONGEST_REORDERING:
            break
    following = min((picture.pts or 0 for picture in waiting[1:]), default=count)
    yield from enumerate(chain(waiting, pictures), following - 1)
