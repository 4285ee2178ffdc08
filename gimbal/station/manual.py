"""Motion that the operator commands: jogging, and going to an angle."""

import math

from gimbal import geometry
from gimbal.rig import Pair
from gimbal.safety.axis import MARGIN
from gimbal.safety.gate import Gate
from gimbal.station.requests import JOG_LIFETIME_S

_APPROACH_S = 0.08  # time constant of the last part of a move
_ARRIVED = 0.005
_BLOCKED_S = 1.0


class ManualMotion:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self.jog: Pair = (0.0, 0.0)
        self._jog_until = 0.0
        self.goal: Pair | None = None
        self._closest = (math.inf, 0.0)  # distance to the goal, and when
        self._turned_round_at = 0.0  # a head that was moving away cannot get closer before this

    def cancel(self) -> None:
        self.jog, self.goal = (0.0, 0.0), None

    def start_jog(self, speeds: Pair, now: float) -> None:
        self.jog, self._jog_until = speeds, now + JOG_LIFETIME_S
        if any(speeds):
            self.goal = None

    def jogging(self, now: float) -> bool:
        if now >= self._jog_until:
            self.jog = (0.0, 0.0)
        return any(self.jog)

    def go_to(self, azimuth: float, pitch: float, now: float) -> None:
        here = self._gate.resting_angles()
        assert here
        if self._gate.axes[0].spec.limits == "continuous":
            azimuth = here[0] + geometry.wrap(azimuth - here[0])
        self.goal, self._closest = (azimuth, pitch), (math.inf, now)
        self._turned_round_at = now + max(2 * abs(a.travel.speed) / a.spec.max_acceleration for a in self._gate.axes)

    def blocked(self, now: float) -> bool:
        return self.goal is not None and now - max(self._closest[1], self._turned_round_at) > _BLOCKED_S

    def wanted(self, now: float) -> Pair:
        axes = self._gate.axes
        if self.jogging(now):
            # On a stepped head the lightest touch still moves it.
            across, up = (
                math.copysign(max(abs(s), a.slowest), s) if s else 0.0 for s, a in zip(self.jog, axes, strict=True)
            )
            return across, up
        here = self._gate.resting_angles()
        if self.goal is None or here is None:
            return 0.0, 0.0
        if (distance := math.dist(here, self.goal)) < self._closest[0] - _ARRIVED / 10:
            self._closest = distance, now
        speeds = []
        for axis, angle, goal in zip(axes, here, self.goal, strict=True):
            low, high = axis.spec.travel
            left = min(max(goal, low + 2 * MARGIN + axis.slowest / 2), high - 2 * MARGIN - axis.slowest / 2) - angle
            arrived = abs(left) <= max(_ARRIVED, axis.slowest * _APPROACH_S)
            speeds.append(0.0 if arrived else math.copysign(axis.approach_speed(abs(left), _APPROACH_S), left))
        if not any(speeds):
            self.goal = None
        return speeds[0], speeds[1]
