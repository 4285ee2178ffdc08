"""Turns angles that are read one at a time, over a link that may garble them, into reports of both axes."""

import math
from collections import deque
from typing import NamedTuple

from drivers.protocols import HeadState
from drivers.specs import AxisSpec

_SLACK = 0.5  # degrees, for coarse encoders and uncertain times
_SAME_MOMENT = 0.004
_TRUSTED_FOR = 0.5  # seconds after which an old reading vouches for nothing


class _Reading(NamedTuple):
    time: float
    angle: float


class Angles:
    """One axis. A reading counts if the axis could have got there from the last good one, or from the one before it.

    `wraps` says that the device reports modulo 360, so that the first reading's turn has to be guessed.
    """

    def __init__(self, axis: AxisSpec, zero: float, *, wraps: bool = False, unwrap: bool = True) -> None:
        self._zero, self._unwrap = zero, unwrap
        self._top_speed = 1.5 * max((axis.max_speed, *axis.speeds))
        continuous = axis.limits == "continuous"
        self._middle = 0.0 if continuous else sum(axis.travel) / 2
        self._guess_turn = unwrap and (wraps or continuous)
        self._good: deque[_Reading] = deque(maxlen=8)
        self._last: _Reading | None = None
        self.device_zero = zero  # what the device calls our zero, on its present turn

    @property
    def time(self) -> float:
        return self._good[-1].time if self._good else -math.inf

    def add(self, time: float, device_angle: float) -> None:
        angle = device_angle - self._zero
        near = self._good[-1].angle if self._good else self._middle
        if self._guess_turn or (self._unwrap and self._good):
            angle = near + math.remainder(angle - near, 360)
        reading = _Reading(time, angle)
        if self._reachable(self._last, reading) or (self._good and self._reachable(self._good[-1], reading)):
            self._good.append(reading)
            self.device_zero = device_angle - angle
        self._last = reading

    def at(self, time: float) -> float:
        later = self._good[-1]
        for earlier in reversed(self._good):
            if earlier.time <= time:
                share = (time - earlier.time) / (later.time - earlier.time) if later is not earlier else 0
                return earlier.angle + share * (later.angle - earlier.angle)
            later = earlier
        return later.angle

    def was_read_at(self, time: float) -> bool:
        return any(abs(reading.time - time) < _SAME_MOMENT for reading in self._good)

    def _reachable(self, start: _Reading | None, end: _Reading) -> bool:
        if start is None or end.time - start.time > _TRUSTED_FOR:
            return False
        return abs(end.angle - start.angle) <= _SLACK + self._top_speed * (end.time - start.time)


def newest_time(axes: tuple[Angles, Angles]) -> float:
    """The latest moment at which both angles are known."""
    return min(axis.time for axis in axes)


def report(axes: tuple[Angles, Angles], *, enabled: bool, homed: bool = True, fault: str | None = None) -> HeadState:
    time, (azimuth, pitch) = newest_time(axes), axes
    return HeadState(
        time=time,
        azimuth=azimuth.at(time),
        pitch=pitch.at(time),
        enabled=enabled,
        homed=homed,
        fault=fault,
        interpolated_axis=next((index for index, axis in enumerate(axes) if not axis.was_read_at(time)), None),
    )
