"""The target's bearing, filtered and predicted.

It is filtered in the plane that touches the sphere of directions at the estimate, so the zenith and ±180° are places
like any other.
"""

import math
from collections.abc import Sequence

import numpy as np

from gimbal.control.imm import ACCELERATION, ANGLE, JERK, SHIMMER, SPEED, Disturbance, Imm
from gimbal.geometry import Vector, angles, direction, dot
from gimbal.platform.structs import Struct, array
from gimbal.rig import Pair
from tracker.compiling import compiled

ACCELERATION_FADE_S = 0.5  # for which an unseen target is expected to keep accelerating
SPEED_FADE_S = 2.0  # in which one that stays unseen is expected to slow down
Disturbances = tuple[Disturbance, Disturbance]


class Target(Struct):
    time: float
    pitch: float  # where the plane touches
    basis: np.ndarray = array(float, 3, 3)  # right, up and outwards there
    axes: Sequence[Imm] = array(Imm, 2)
    turn: float  # rad/s by which its course bends to the left while it is unseen

    @compiled
    def start(self, time: float, bearing: Vector, speeds: Pair, disturbances: Disturbances) -> None:
        """`speeds` are a guess, in deg/s right and up."""
        self.time, self.turn = time, 0.0
        self._touch_at(bearing)
        for axis in range(2):
            self.axes[axis].start(speeds[axis], disturbances[axis])

    @compiled
    def predict(self, time: float, disturbances: Disturbances, unseen: bool, slowing: bool) -> None:
        seconds, self.time = time - self.time, time
        for axis in range(2):
            self.axes[axis].predict(seconds, disturbances[axis], ACCELERATION_FADE_S * unseen, SPEED_FADE_S * slowing)
        self._recentre(self.turn * seconds)

    @compiled
    def speeds(self) -> Pair:
        return self.axes[0].mean[SPEED], self.axes[1].mean[SPEED]

    @compiled
    def limit(self, speed: float, added_speed: float) -> None:
        """Cuts the speed, and what the acceleration will add to it while the target is unseen."""
        for row, most in ((SPEED, speed), (ACCELERATION, added_speed / ACCELERATION_FADE_S), (JERK, 0.0)):
            size = math.hypot(self.axes[0].mean[row], self.axes[1].mean[row])
            for axis in range(2):
                self.axes[axis].scale(row, most / size if size > most else 1.0)

    @compiled
    def locate(self, bearing: Vector) -> Pair:
        """A direction's place in the plane, in degrees right and up."""
        right, up, out = dot(bearing, self._row(0)), dot(bearing, self._row(1)), dot(bearing, self._row(2))
        across = math.hypot(right, up)
        scale = math.degrees(math.atan2(across, out)) / max(across, 1e-12)
        return right * scale, up * scale

    @compiled
    def bearing_of(self, right: float, up: float) -> Vector:
        distance, b = math.hypot(right, up), self.basis
        across, out = math.sin(math.radians(distance)) / max(distance, 1e-12), math.cos(math.radians(distance))
        right, up = right * across, up * across
        return (
            right * b[0, 0] + up * b[1, 0] + out * b[2, 0],
            right * b[0, 1] + up * b[1, 1] + out * b[2, 1],
            right * b[0, 2] + up * b[1, 2] + out * b[2, 2],
        )

    @compiled
    def bearing_at(self, time: float) -> Vector:
        return self.bearing_of(self.axes[0].angle_after(time - self.time), self.axes[1].angle_after(time - self.time))

    @compiled
    def _recentre(self, turn: float) -> None:
        """Moves the plane to the estimate. Right and up turn on the way, most of all near the zenith."""
        across, upward = self.axes[0], self.axes[1]
        old_right, old_up = self._row(0), self._row(1)
        self._touch_at(self.bearing_of(across.mean[ANGLE], upward.mean[ANGLE]))
        right, up = self._row(0), self._row(1)
        turn = math.atan2(dot(right, old_up) - dot(up, old_right), dot(right, old_right) + dot(up, old_up)) - turn
        cos, sin = math.cos(turn), math.sin(turn)
        across.shift(ANGLE, -across.mean[ANGLE])
        upward.shift(ANGLE, -upward.mean[ANGLE])
        for row in range(SPEED, SHIMMER):
            x, y = across.mean[row], upward.mean[row]
            across.shift(row, cos * x + sin * y - x)
            upward.shift(row, cos * y - sin * x - y)

    @compiled
    def _touch_at(self, bearing: Vector) -> None:
        azimuth, self.pitch = angles(bearing)
        right = direction(azimuth + 90.0, 0.0)
        up, out = direction(azimuth, self.pitch + 90.0), direction(azimuth, self.pitch)
        for n in range(3):
            self.basis[0, n], self.basis[1, n], self.basis[2, n] = right[n], up[n], out[n]

    @compiled
    def _row(self, row: int) -> Vector:
        return self.basis[row, 0], self.basis[row, 1], self.basis[row, 2]
