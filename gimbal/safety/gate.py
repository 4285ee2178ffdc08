"""The one gate that every command passes."""

import math
from collections.abc import Callable
from typing import NamedTuple

from drivers import HeadState
from gimbal import geometry
from gimbal.rig import KeepOut, Pair, Rig
from gimbal.safety.axis import MARGIN, AxisGate, Span
from gimbal.safety.cones import clearance

AXES = ("azimuth", "pitch")
_UNHOMED_SPEED = 2.0  # until the head is homed its angles say little about where the limits are


class Passed(NamedTuple):
    speeds: Pair
    limited_by: str = ""  # the travel limit or cone that held a speed back


class Gate:
    """Lets through only speeds after which the head could still stop short of every limit and cone.

    An axis that is already outside its travel, or inside a cone, may move only the way that helps.
    """

    def __init__(self, rig: Rig) -> None:
        self.axes = tuple(AxisGate(rig, spec) for spec in rig.head.axes)
        self.cones: tuple[KeepOut, ...] = rig.keep_out
        self._needs_position = rig.reports_position
        self._position: tuple[float, Pair] | None = None
        self._homed = True
        geometry.wrap(0.0)  # compiles now, not while the head is moving

    def observe(self, state: HeadState) -> None:
        self._homed = state.homed
        if state.azimuth is not None and state.pitch is not None:
            self._position = state.time, (state.azimuth, state.pitch)

    def stop(self, now: float) -> Passed:
        """Zero at once, without a ramp: the drives brake as hard as they are set to."""
        self._advance(now)
        return self._send((0.0, 0.0))

    def admit(self, wanted: Pair, now: float) -> Passed:
        if not all(map(math.isfinite, wanted)) or (self._needs_position and not self._position):
            return self.stop(now)
        self._advance(now)
        speeds = [axis.shaped(self._creep(axis, speed)) for axis, speed in zip(self.axes, wanted, strict=True)]
        if not self._position:
            return self._send((speeds[0], speeds[1]))
        reported_at, angles = self._position
        committed = [axis.committed(angle, reported_at) for axis, angle in zip(self.axes, angles, strict=True)]
        limited_by = ""
        for n, axis in enumerate(self.axes):
            if (allowed := axis.within_travel(committed[n], speeds[n])) != speeds[n]:
                speeds[n], limited_by = allowed, f"{AXES[n]} limit"
        return self._send(*self._clear_of_cones((speeds[0], speeds[1]), committed, limited_by))

    def resting_angles(self) -> Pair | None:
        """About where the commands sent so far will leave the head."""
        if not self._position:
            return None
        time, angles = self._position
        azimuth, pitch = (a + sum(x.travel.since(time - x.lag)) for x, a in zip(self.axes, angles, strict=True))
        return azimuth, pitch

    def _creep(self, axis: AxisGate, speed: float) -> float:
        return speed if self._homed else math.copysign(min(abs(speed), max(_UNHOMED_SPEED, axis.slowest)), speed)

    def _clear_of_cones(self, speeds: Pair, committed: list[Span], limited_by: str) -> Passed:
        azimuth, pitch = self.axes

        def room(cone: KeepOut, trial: Pair) -> float:
            return clearance(cone, azimuth.reach(committed[0], trial[0]), pitch.reach(committed[1], trial[1]))

        near = [cone for cone in self.cones if room(cone, speeds) < MARGIN]
        floors = [min(MARGIN, room(cone, (0.0, 0.0)) - 1e-12) for cone in near]

        def blocking(trial: Pair) -> KeepOut | None:
            return next((cone for cone, floor in zip(near, floors, strict=True) if room(cone, trial) < floor), None)

        if not (cone := blocking(speeds)):
            return Passed(speeds, limited_by)
        # Slow both axes alike, then give each back what it can have alone, so that the head slides along the edge.
        both = _largest(lambda share: not blocking((speeds[0] * share, speeds[1] * share)))
        across = speeds[0] * _largest(lambda share: not blocking((speeds[0] * share, speeds[1] * both)), both)
        up = speeds[1] * _largest(lambda share: not blocking((across, speeds[1] * share)), both)
        return Passed((azimuth.slowed(across), pitch.slowed(up)), f"keep-out: {cone.name}")

    def _advance(self, now: float) -> None:
        for axis in self.axes:
            axis.travel.advance(now)

    def _send(self, speeds: Pair, limited_by: str = "") -> Passed:
        for axis, speed in zip(self.axes, speeds, strict=True):
            axis.travel.command = speed
        return Passed(speeds, limited_by)


def _largest(allowed: Callable[[float], bool], low: float = 0.0) -> float:
    """The largest allowed share from `low`, which is allowed, up to 1."""
    high = 1.0
    if allowed(high):
        return high
    for _ in range(10):
        middle = (low + high) / 2
        low, high = (middle, high) if allowed(middle) else (low, middle)
    return low
