"""Turns a speed into a move to a goal just ahead, so that a head which hears no more stops by itself."""

import math

from drivers.heads.positions import Angles
from drivers.specs import AxisSpec

_RENEWED_AT = 0.6  # the share of its time that a goal has left when the next is sent
_SPARE_COUNTS = 2  # keep a crawl's goal ahead of a rounded position
_FURTHEST = 90.0  # degrees; the shorter way to a goal must be the way that is meant


class Goal:
    """Of one axis, in our degrees. It never lies beyond the travel limit ahead."""

    def __init__(self, axis: AxisSpec, angles: Angles, run_on_s: float) -> None:
        self._axis, self._angles, self._run_on_s = axis, angles, run_on_s
        self.forget()

    def forget(self) -> None:
        self.sent(None, 0.0)

    def sent(self, angle: float | None, speed: float) -> None:
        self.angle, self._speed = angle, speed

    def needed(self, speed: float, when: float, degrees_per_count: float) -> float:
        """The goal for a command that arrives at `when`: the standing one, for as long as that serves."""
        here = self._expected(when)
        if not speed:
            return here if self._speed or self.angle is None else self.angle
        way, cruise = math.copysign(1, speed), abs(speed) * self._run_on_s
        braking = speed**2 / (2 * self._axis.max_acceleration) + _SPARE_COUNTS * degrees_per_count
        room = max(way * (self._axis.travel[speed > 0] - here), 0)
        reach = min(cruise + braking, room, _FURTHEST)
        if self.angle is not None and self._speed * speed > 0:
            least = min(_RENEWED_AT * cruise + braking, room, _RENEWED_AT * _FURTHEST)
            if least - 1e-9 <= way * (self.angle - here) <= reach + 1e-9:
                return self.angle
        return here + way * reach

    def _expected(self, when: float) -> float:
        read = self._angles.at(when)
        ahead = self._speed * (when - self._angles.time)
        if self.angle is None or not ahead:
            return read
        return read + math.copysign(min(abs(ahead), abs(self.angle - read)), ahead)
