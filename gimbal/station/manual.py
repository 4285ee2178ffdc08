"""Speeds for the motion that the operator commands: a jog, or a move to an angle."""

import math

from gimbal import geometry
from gimbal.rig import Pair
from gimbal.safety.axis import MARGIN
from gimbal.safety.detour import Detour
from gimbal.safety.gate import Gate

_APPROACH_S = 0.08  # time constant of the last part of a move
_ARRIVED = 0.005
_BLOCKED_S = 1.0


def jog_speeds(gate: Gate, jog: Pair) -> Pair:
    """On a stepped head the lightest touch still moves it."""
    across, up = (s and math.copysign(max(abs(s), a.levels.slowest), s) for s, a in zip(jog, gate.axes, strict=True))
    return across, up


class Move:
    def __init__(self, gate: Gate, detour: Detour, goal: Pair, now: float) -> None:
        self._gate, (azimuth, pitch), here = gate, goal, gate.axes[0].resting_angle()
        self._goal = (
            here + geometry.wrap(azimuth - here) if math.isinf(gate.axes[0].high) else float(azimuth),
            float(pitch),
        )
        self._detour, self._closest = detour, math.inf
        # A head that was moving away cannot get closer until it has turned round.
        self._gained_at = now + max(2 * abs(axis.travel.speed) / axis.travel.acceleration for axis in gate.axes)

    def blocked(self, now: float) -> bool:
        return now - self._gained_at > _BLOCKED_S

    def speeds(self, now: float) -> Pair:
        """Both are zero on arrival."""
        here = self._gate.resting_angles()
        assert here
        waypoint = self._detour.towards(here, self._goal)
        if (distance := self._detour.length) < self._closest - _ARRIVED / 10:
            self._closest, self._gained_at = distance, max(now, self._gained_at)
        speeds = []
        for axis, angle, goal in zip(self._gate.axes, here, waypoint, strict=True):
            clear = 2 * MARGIN + axis.levels.slowest / 2
            left = min(max(goal, axis.low + clear), axis.high - clear) - angle
            arrived = abs(left) <= max(_ARRIVED, axis.levels.slowest * _APPROACH_S)
            speeds.append(0.0 if arrived else math.copysign(axis.approach_speed(abs(left), _APPROACH_S, 0.0), left))
        if waypoint == self._goal:
            return speeds[0], speeds[1]
        # The way to a waypoint is clear only along a straight line.
        across, up = waypoint[0] - here[0], waypoint[1] - here[1]
        fastest = [min(abs(speed), axis.levels.fastest) for speed, axis in zip(speeds, self._gate.axes, strict=True)]
        rate = min((most / abs(left) for most, left in zip(fastest, (across, up), strict=True) if most), default=0.0)
        return jog_speeds(self._gate, (rate * across, rate * up))
