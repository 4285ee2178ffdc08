"""The one gate that every command passes: the Station's, and those of sweeps on modelled vision."""

import math
from collections.abc import Sequence

import numpy as np

from gimbal.platform.structs import Struct, array
from gimbal.rig import MOST_KEEP_OUTS, KeepOut, Pair, Rig
from gimbal.safety.axis import MARGIN, AxisGate
from gimbal.safety.cones import Cone, place_cones
from tracker.compiling import compiled

AXES = ("azimuth", "pitch")
_UNHOMED_SPEED = 2.0  # until the head is homed its angles say little about where the limits are
_FREE, _FIRST_CONE = -1, len(AXES)


class Gate(Struct):
    """Lets through only speeds after which the head could still stop short of every limit and cone.

    An axis that is already outside its travel, or inside a cone, may move only the way that helps.
    """

    axes: Sequence[AxisGate] = array(AxisGate, 2)
    cones: Sequence[Cone] = array(Cone, MOST_KEEP_OUTS + 1)  # and the sun
    cone_count: int
    floors: np.ndarray = array(float, MOST_KEEP_OUTS + 1)  # the clearance that this command must leave of each
    needs_position: bool
    homed: bool
    held_by: int  # the axis or cone that held the last command back

    def __init__(self, rig: Rig) -> None:
        self.axes = [AxisGate(rig, spec) for spec in rig.head.axes]
        self.needs_position, self.homed, self.held_by = rig.reports_position, True, _FREE
        self.keep_out(rig.keep_out)

    def keep_out(self, cones: Sequence[KeepOut]) -> None:
        self.cone_count = place_cones(self.cones, cones)

    def limited_by(self, cones: Sequence[KeepOut]) -> str:
        """What held the last command back, given the cones that are kept out."""
        if (number := self.held_by) == _FREE:
            return ""
        return f"{AXES[number]} limit" if number < _FIRST_CONE else f"keep-out: {cones[number - _FIRST_CONE].name}"

    def resting_angles(self) -> Pair | None:
        azimuth, pitch = (axis.resting_angle() for axis in self.axes)
        return None if math.isnan(azimuth) else (azimuth, pitch)

    @compiled
    def observe(self, time: float, azimuth: float, pitch: float) -> None:
        self.axes[0].observe(time, azimuth)
        self.axes[1].observe(time, pitch)

    @compiled
    def admit(self, azimuth_speed: float, pitch_speed: float, now: float) -> Pair:
        """The speeds to send. NaN stops at once, without a ramp: the drives brake as hard as they are set to."""
        azimuth, pitch, placed = self.axes[0], self.axes[1], not math.isnan(self.axes[0].angle)
        azimuth.travel.advance(now)
        pitch.travel.advance(now)
        speeds, self.held_by = (0.0, 0.0), _FREE
        if math.isfinite(azimuth_speed + pitch_speed) and (placed or not self.needs_position):
            speeds = self._for_axis(0, azimuth_speed, placed), self._for_axis(1, pitch_speed, placed)
            speeds = self._clear_of_cones(speeds) if placed else speeds
        azimuth.travel.command, pitch.travel.command = speeds
        return speeds

    @compiled
    def _for_axis(self, number: int, wanted: float, placed: bool) -> float:
        axis = self.axes[number]
        if not self.homed:
            wanted = math.copysign(min(abs(wanted), max(_UNHOMED_SPEED, axis.levels.slowest)), wanted)
        speed = axis.shaped(wanted)
        allowed = axis.within_travel(speed) if placed else speed
        if allowed != speed:
            self.held_by = number
        return allowed

    @compiled
    def _clear_of_cones(self, speeds: Pair) -> Pair:
        for n in range(self.cone_count):
            at_rest = self.cones[n].clearance(self.axes[0].reach(0.0), self.axes[1].reach(0.0))
            self.floors[n] = min(MARGIN, at_rest - 1e-12)
        blocker = self._blocker(speeds)
        if blocker < 0:
            return speeds
        # Slow both axes alike, then give each back what it can have alone, so that the head slides along the edge.
        both = self._furthest((0.0, 0.0), speeds)
        wider = self._furthest(both, (speeds[0], both[1]))
        across, up = self._furthest(wider, (wider[0], speeds[1]))
        self.held_by = _FIRST_CONE + blocker
        return self.axes[0].levels.around(across)[0], self.axes[1].levels.around(up)[0]

    @compiled
    def _blocker(self, speeds: Pair) -> int:
        for n in range(self.cone_count):
            if self.cones[n].clearance(self.axes[0].reach(speeds[0]), self.axes[1].reach(speeds[1])) < self.floors[n]:
                return n
        return -1

    @compiled
    def _furthest(self, allowed: Pair, wanted: Pair) -> Pair:
        """The last speeds on the line from `allowed` to `wanted` that no cone bars."""
        if self._blocker(wanted) < 0:
            return wanted
        for _ in range(10):
            middle = (allowed[0] + wanted[0]) / 2, (allowed[1] + wanted[1]) / 2
            allowed, wanted = (middle, wanted) if self._blocker(middle) < 0 else (allowed, middle)
        return allowed
