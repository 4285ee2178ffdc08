"""The camera as the Station sees it: the frame to track, or the reason why there is none."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from drivers import Frame
from gimbal.messages.telemetry import VideoHealth
from gimbal.recording.intake import Intake
from gimbal.rig import CameraRig, Pair

_FROZEN_PX = 2.0
_NOISY = ("genicam", "uvc")  # drivers that pass on the sensor's noise, so that no picture comes twice


class Feed:
    def __init__(
        self, spec: CameraRig, intake: Intake, now: Callable[[], float], head_at: Callable[[float], Pair]
    ) -> None:
        self._spec, self._intake, self._now, self._head_at = spec, intake, now, head_at
        self.newest: Frame | None = None
        self._newest_at, self.period = -math.inf, spec.period
        self._changed_pose: Pair = (0.0, 0.0)
        self._dropped, self._frozen = 0, False
        self._timings: deque[tuple[float, float]] = deque(maxlen=max(round(spec.fps), 5))

    @property
    def problem(self) -> str | None:
        if self._now() - self._newest_at <= max(0.25, 5 * self.period):
            return None
        if cause := self._intake.problem:
            return f"No video is arriving ({cause})."
        return "The video is frozen." if self._frozen else "No video is arriving."

    def read(self, timeout: float) -> tuple[Frame | None, list[Frame]]:
        """The frame to track, and those to skip: a repeat, or what came while the loop was busy."""
        if not (frames := self._intake.take(timeout)):
            return None, []
        self._frozen = self._repeats(frame := frames[-1])
        if self._frozen:
            return None, frames
        self._dropped += frame.index - self.newest.index - 1 if self.newest else 0
        self.newest, self._newest_at = frame, self._now()
        return frame, frames[:-1]

    def numbered(self, index: int) -> Frame | None:
        if self.newest and index == self.newest.index:
            return self.newest
        return self._intake.ring.read(index) if self._intake.ring else None

    def acted_on(self, frame: Frame, sent: float) -> None:
        self._timings.append((frame.time, sent - frame.time))

    def health(self) -> VideoHealth:
        if self.problem or len(self._timings) < 2:
            return VideoHealth(self.problem, dropped=self._dropped)
        times, delays = zip(*self._timings, strict=True)
        fps = (len(times) - 1) / max(times[-1] - times[0], 1e-6)
        return VideoHealth(None, fps, 1000 * sorted(delays)[len(delays) // 2], self._dropped)

    def _repeats(self, frame: Frame) -> bool:
        """A compressed still scene repeats exactly too, so there a repeat counts only if the head has turned."""
        pose = self._head_at(frame.time)
        if not self.newest or not _same(frame.image, self.newest.image):
            self._changed_pose = pose
            return False
        turned = math.radians(math.dist(pose, self._changed_pose)) * self._spec.focal_px
        noisy = self._spec.driver in _NOISY and np.ptp(frame.image[::61, ::53]) > 0  # not if all black or white
        return bool(noisy or turned > _FROZEN_PX)


def _same(a: np.ndarray, b: np.ndarray) -> bool:
    return np.array_equal(a[::61, ::53], b[::61, ::53]) and np.array_equal(a, b)
