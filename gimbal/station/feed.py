"""The camera as the Station sees it: good frames, or the reason why there are none."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from drivers import Camera, Frame
from gimbal.messages.telemetry import VideoHealth
from gimbal.rig import CameraRig, Pair

_FROZEN_PX = 2.0
_NOISY = ("genicam", "uvc")  # drivers that pass on the sensor's noise, so that no picture comes twice


class Feed:
    def __init__(
        self, spec: CameraRig, camera: Camera, now: Callable[[], float], head_at: Callable[[float], Pair]
    ) -> None:
        self._spec, self._camera, self._now, self._head_at = spec, camera, now, head_at
        self._gap = max(0.25, 5 * spec.period) - 0.08  # the rest is for the stop to cross a slow line
        self.newest: Frame | None = None
        self._newest_at = -math.inf
        self._changed_pose: Pair = (0.0, 0.0)
        self._index_offset = self._dropped = 0
        self._rejected: str | None = None
        self._timings: deque[tuple[float, float]] = deque(maxlen=max(round(spec.fps), 5))

    @property
    def problem(self) -> str | None:
        if self._now() - self._newest_at <= self._gap:
            return None
        cause = getattr(self._camera, "problem", None)  # optional, so that a driver stays small
        return f"No video is arriving ({cause})." if cause else self._rejected or "No video is arriving."

    def read(self, timeout: float, focal_length_mm: float | None = None) -> Frame | None:
        """`focal_length_mm` is the zoom as the head reports it, for frames that do not carry their own."""
        frame = self._camera.read(timeout)
        if frame is None:
            return None
        self._rejected = self._misfit(frame) or self._frozen(frame)
        if self._rejected:
            return None
        if focal_length_mm and not frame.focal_length_mm:
            frame = replace(frame, focal_length_mm=focal_length_mm)
        if self.newest:
            if frame.index + self._index_offset <= self.newest.index:  # the camera reconnected
                self._index_offset = self.newest.index + 1 - frame.index
            frame = replace(frame, index=frame.index + self._index_offset) if self._index_offset else frame
            self._dropped += frame.index - self.newest.index - 1
        self.newest, self._newest_at = frame, self._now()
        return frame

    def acted_on(self, frame: Frame, sent: float) -> None:
        self._timings.append((frame.time, sent - frame.time))

    def health(self) -> VideoHealth:
        if self.problem or len(self._timings) < 2:
            return VideoHealth(self.problem, dropped=self._dropped)
        times, delays = zip(*self._timings, strict=True)
        fps = (len(times) - 1) / max(times[-1] - times[0], 1e-6)
        return VideoHealth(None, fps, 1000 * sorted(delays)[len(delays) // 2], self._dropped)

    def _misfit(self, frame: Frame) -> str | None:
        (height, width), spec = frame.image.shape[:2], self._spec
        if (width, height) != (spec.width, spec.height):
            return f"The camera gives {width}×{height} frames, but the rig file says {spec.width}×{spec.height}."
        if frame.image.size > spec.frame_bytes:
            return f"The camera gives colour frames, but the rig file says {spec.pixel_format}."
        return None

    def _frozen(self, frame: Frame) -> str | None:
        """A compressed still scene repeats exactly too, so there a repeat counts only if the head has turned."""
        pose = self._head_at(frame.time)
        if not self.newest or not _same(frame.image, self.newest.image):
            self._changed_pose = pose
            return None
        turned = math.radians(math.dist(pose, self._changed_pose)) * self._spec.focal_px
        noisy = self._spec.driver in _NOISY and np.ptp(frame.image[::61, ::53]) > 0  # not if all black or white
        return "The video is frozen." if noisy or turned > _FROZEN_PX else None


def _same(a: np.ndarray, b: np.ndarray) -> bool:
    return np.array_equal(a[::61, ::53], b[::61, ::53]) and np.array_equal(a, b)
