"""One camera's frames on disk: their pixels end to end, and an index that says where and when."""

import math
import time
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import BinaryIO

import numpy as np

from drivers import Frame
from drivers.specs import MAX_FRAME_SIDE
from gimbal.errors import InputError
from gimbal.platform.disk import write_at
from gimbal.recording.ring import FrameRing

_OPTIONAL = ("arrival", "exposure", "focal_length_mm")
INDEX = np.dtype(
    [("frame", "<i8"), ("time", "<f8"), *((name, "<f8") for name in _OPTIONAL)]
    + [(name, "<u4") for name in ("part", "offset", "size", "height", "width")]
    + [("pixel_format", "S4"), ("encoding", "S4")]
)
PART_BYTES = 2_000_000_000  # so that a recording can be copied to any file system
_DIRECT_BYTES = 250_000  # a smaller frame is not worth waiting for the disk
_INDEX_NAME = "index.bin"
_FORMATS = (b"bgr", b"mono", b"rggb", b"grbg", b"gbrg", b"bggr")


def _part(folder: Path, number: int) -> Path:
    return folder / f"{number:05d}.frames"


class FrameWriter:
    """Copies frames from a ring. A frame enters the index only once its pixels are written."""

    def __init__(self, folder: Path, ring: FrameRing, origin: float, jpeg_quality: int | None) -> None:
        self._folder, self._ring, self._origin, self.jpeg_quality = folder, ring, origin, jpeg_quality
        folder.mkdir()
        self._index = (folder / _INDEX_NAME).open("xb", buffering=0)
        self._pixels = _part(folder, 0).open("xb", buffering=0)
        self.files: list[BinaryIO] = [self._pixels, self._index]  # for the owner to sync and close
        self._part = self._offset = self.written = 0
        self._write_s = {True: 0.0, False: 0.0}  # of late, for a direct write and a cached one

    def write(self, index: int, *, hurry: bool = False) -> bool:
        """False if the ring no longer holds the frame."""
        frame = self._ring.read(index, copy=False)
        if not frame:
            return False
        image = frame.image
        if self.jpeg_quality:
            content = _jpeg().encode(image, self.jpeg_quality, mosaic=bool(frame.bayer))
        else:
            content = self._ring.pages(index, image.size)
        if self._offset + content.size > PART_BYTES:
            self._part, self._offset = self._part + 1, 0
            self._pixels = _part(self._folder, self._part).open("xb", buffering=0)
            self.files.insert(-1, self._pixels)
        self._put(content, hurry)
        if not self._ring.holds(index):
            return False
        arrival = None if frame.arrival is None else frame.arrival - self._origin
        optional = (math.nan if value is None else value for value in (arrival, frame.exposure, frame.focal_length_mm))
        place = self._part, self._offset, content.size if self.jpeg_quality else image.size
        encoding = "jpeg" if self.jpeg_quality else "raw"
        form = *image.shape[:2], "bgr" if image.ndim == 3 else frame.bayer or "mono", encoding
        entry = np.array((index, frame.time - self._origin, *optional, *place, *form), INDEX)
        write_at(self._index, memoryview(entry.tobytes()), self.written * INDEX.itemsize)
        self._offset += content.size
        self.written += 1
        return True

    def _put(self, content: np.ndarray, hurry: bool) -> None:
        """In a hurry, through the kernel's cache if that has been quicker, as it is for all but the fastest disks."""
        direct = not self.jpeg_quality and content.size >= _DIRECT_BYTES
        direct &= not hurry or self._write_s[True] <= self._write_s[False]
        began = time.monotonic()
        write_at(self._pixels, content.data, self._offset, direct=direct)
        self._write_s[direct] += 0.1 * (time.monotonic() - began - self._write_s[direct])


def _jpeg() -> ModuleType:
    return import_module("gimbal.recording.jpeg")  # only when needed, as it loads OpenCV


class FrameStore:
    """A camera's recorded frames in time order: `store[n]`, `len(store)`, `store.times`, `store.numbers`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        path = folder / _INDEX_NAME
        count = path.stat().st_size // INDEX.itemsize if path.is_file() else 0
        index = np.fromfile(path, INDEX, count) if count else np.empty(0, INDEX)
        self._index = index[self._intact(index)]
        self.numbers: np.ndarray = self._index["frame"].copy()  # as in the telemetry's `frame` column
        self.times: np.ndarray = self._index["time"].copy()
        self.compressed = bool((self._index["encoding"] == b"jpeg").any())
        self.focal_lengths_mm: np.ndarray = self._index["focal_length_mm"]  # NaN where as in the rig file

    def _intact(self, index: np.ndarray) -> np.ndarray:
        """A power cut or a broken copy can leave entries that are blank, or whose pixels never landed."""
        parts, which = np.unique(index["part"], return_inverse=True)
        paths = [_part(self._folder, part) for part in parts]
        sizes = np.array([path.stat().st_size if path.is_file() else 0 for path in paths])
        sides = np.stack([index["height"], index["width"]]).astype(np.int64)
        raw_size = sides.prod(axis=0) * np.where(index["pixel_format"] == b"bgr", 3, 1)
        ends = index["offset"].astype(np.int64) + index["size"]
        sane = ((sides > 0) & (sides <= MAX_FRAME_SIDE)).all(axis=0) & np.isin(index["pixel_format"], _FORMATS)
        sane &= np.where(index["encoding"] == b"jpeg", index["size"] > 0, index["size"] == raw_size)
        return sane & np.isfinite(index["time"]) & (ends <= sizes[which])

    def __len__(self) -> int:
        return len(self._index)

    def __getitem__(self, position: int) -> Frame:
        entry = self._index[position]
        layout, path = entry["pixel_format"].decode(), _part(self._folder, entry["part"])
        shape = (int(entry["height"]), int(entry["width"]), *([3] if layout == "bgr" else []))
        pixels = np.fromfile(path, np.uint8, int(entry["size"]), offset=int(entry["offset"]))
        if entry["encoding"] == b"jpeg" and pixels.size:
            pixels = _jpeg().decode(pixels, mosaic=layout not in ("bgr", "mono"))
        if pixels is None or pixels.size != math.prod(shape):
            raise InputError(f"{path}: frame {entry['frame']} is damaged")
        arrival, exposure, focal = (None if math.isnan(entry[name]) else float(entry[name]) for name in _OPTIONAL)
        return Frame(
            image=pixels.reshape(shape),
            time=float(entry["time"]),
            index=int(entry["frame"]),
            arrival=arrival,
            exposure=exposure,
            focal_length_mm=focal,
            pixel_format=layout,
        )

    def __iter__(self) -> Iterator[Frame]:
        return (self[position] for position in range(len(self)))

    def numbered(self, number: int) -> Frame | None:
        """The frame of a telemetry row, unless it was lost."""
        position = int(np.searchsorted(self.numbers, number))
        return self[position] if position < len(self) and self.numbers[position] == number else None

    def at(self, moment: float) -> Frame | None:
        """The frame nearest to this time, if there are any."""
        return self[nearest(self.times, moment)] if len(self) else None


def nearest(times: np.ndarray, moment: float) -> int:
    after = min(int(np.searchsorted(times, moment)), len(times) - 1)
    return after - 1 if after and moment - times[after - 1] <= times[after] - moment else after
