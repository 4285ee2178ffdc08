"""The last few seconds of frames, in memory that the window and the recorder share with the Station."""

import math
import mmap
from typing import get_args

import numpy as np

from drivers import CameraSpec, Frame
from drivers.protocols import PixelFormat
from gimbal.platform.shared_memory import SharedBlock
from gimbal.rig import RecordingSettings

_FORMATS: tuple[PixelFormat | None, ...] = (None, *get_args(PixelFormat))
_OPTIONAL = ("arrival", "exposure", "focal_length_mm")
_LABEL = np.dtype([("held", "i8"), ("channels", "i8"), ("format", "i8"), *((n, "f8") for n in ("time", *_OPTIONAL))])
SLACK_S = 2.0  # beyond the pre-roll, for the recorder to catch up in


class FrameRing:
    """One writer and any number of readers, none of which waits. A pickled copy reads the same frames."""

    def __init__(self, camera: CameraSpec, slots: int, block: SharedBlock | None = None) -> None:
        self.camera, self.slots = camera, slots
        start = whole_pages(slots * _LABEL.itemsize)
        self._block = block or SharedBlock(start + slots * whole_pages(camera.frame_bytes))
        self._labels = np.frombuffer(self._block.buffer, _LABEL, slots)
        self._pixels = np.frombuffer(self._block.buffer, np.uint8, offset=start).reshape(slots, -1)

    @classmethod
    def for_preroll(cls, camera: CameraSpec, settings: RecordingSettings) -> "FrameRing":
        wanted = math.ceil((settings.preroll_s + SLACK_S) * camera.fps)
        return cls(camera, max(min(wanted, int(settings.memory_mb * 1e6 / camera.frame_bytes)), 2))

    def __reduce__(self) -> tuple[object, ...]:
        spec = CameraSpec(**{name: getattr(self.camera, name) for name in CameraSpec.model_fields})
        return FrameRing, (spec, self.slots, self._block)

    def claim_memory(self) -> None:
        """Touches every page now; otherwise each frame of the first lap costs 2 ms more."""
        self._pixels[:, :: mmap.PAGESIZE] = 0

    def write(self, frame: Frame) -> None:
        slot, image = frame.index % self.slots, frame.image
        self._labels["held"][slot] = 0
        self._pixels[slot, : image.size].reshape(image.shape)[:] = image
        optional = (math.nan if (value := getattr(frame, name)) is None else value for name in _OPTIONAL)
        self._labels[slot] = (0, 3 if image.ndim == 3 else 1, _FORMATS.index(frame.pixel_format), frame.time, *optional)
        self._labels["held"][slot] = frame.index + 1

    def pages(self, index: int, size: int) -> np.ndarray:
        """The whole memory pages under a frame's `size` bytes, from which a disk can take it without a copy."""
        return self._pixels[index % self.slots, : whole_pages(size)]

    def holds(self, index: int) -> bool:
        return bool(index >= 0 and self._labels["held"][index % self.slots] == index + 1)

    def read(self, index: int, *, copy: bool = True) -> Frame | None:
        """That frame, or None if it was dropped or has been overwritten.

        Without `copy` the image is a view of the ring: ask `holds` again after using it.
        """
        if not self.holds(index):
            return None
        label = self._labels[index % self.slots].copy()
        shape = (self.camera.height, self.camera.width, *([3] if label["channels"] == 3 else []))
        image = self._pixels[index % self.slots, : math.prod(shape)].reshape(shape)
        arrival, exposure, focal = (None if math.isnan(label[name]) else float(label[name]) for name in _OPTIONAL)
        frame = Frame(
            image=image.copy() if copy else image,
            time=float(label["time"]),
            index=index,
            arrival=arrival,
            exposure=exposure,
            focal_length_mm=focal,
            pixel_format=_FORMATS[label["format"]],
        )
        return frame if self.holds(index) else None


def whole_pages(size: int) -> int:
    return size + -size % mmap.PAGESIZE
