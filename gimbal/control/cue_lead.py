"""A short piece of a cue's course, which draws the estimate of an unseen target to it."""

import math
from collections.abc import Sequence

import numpy as np

from gimbal.control.estimator import Estimator
from gimbal.control.imm import ACCELERATION, ANGLE, SPEED
from gimbal.geometry import Vector, separation
from gimbal.platform.structs import Struct, array
from tracker.compiling import compiled

DRAW_S = 0.15  # smooths the step that each sample makes in the course
FAR = 10.0  # degrees, beyond which the estimate starts afresh


class CueLead(Struct):
    ready: bool  # for this step
    start: float
    stride: float
    bearings: np.ndarray = array(float, 3, 3)  # at the start, and one and two strides later

    def set(self, start: float, stride: float, bearings: Sequence[Vector]) -> None:
        self.ready, self.start, self.stride, self.bearings = True, start, stride, np.array(bearings)

    @compiled
    def draw(self, estimator: Estimator, seconds: float, afresh: bool) -> None:
        target, share = estimator.target, -math.expm1(-seconds / DRAW_S)
        if afresh or separation(target.bearing_at(self.start), self._bearing(0)) > FAR:
            estimator.start_unseen(self.start, self._bearing(0))
            share = 1.0
        since = target.time - self.start
        for axis in range(2):
            first, second, third = (
                self._miss(estimator, axis, 0),
                self._miss(estimator, axis, 1),
                self._miss(estimator, axis, 2),
            )
            acceleration = (first - 2 * second + third) / self.stride**2
            speed = (second - first) / self.stride - acceleration * self.stride / 2
            track = target.axes[axis]
            track.set_moving()
            track.shift(ANGLE, share * (first + since * (speed + since * acceleration / 2)))
            track.shift(SPEED, share * (speed + since * acceleration))
            track.shift(ACCELERATION, share * acceleration)
        target.turn = 0.0

    @compiled
    def _miss(self, estimator: Estimator, axis: int, n: int) -> float:
        target = estimator.target
        return target.locate(self._bearing(n))[axis] - target.axes[axis].angle_after(
            self.start + n * self.stride - target.time
        )

    @compiled
    def _bearing(self, n: int) -> Vector:
        return self.bearings[n, 0], self.bearings[n, 1], self.bearings[n, 2]
