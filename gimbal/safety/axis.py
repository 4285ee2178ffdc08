"""The limits of one axis: speed, acceleration, speed steps and travel."""

import math
from bisect import bisect_left, bisect_right

from drivers import AxisSpec
from gimbal.rig import Rig
from gimbal.safety.travel import Travel

# A command stands this long if no other follows. The gate leaves room for that, so limits hold through a crash.
COMMAND_LIFETIME_S = 0.18
MARGIN = 0.05  # degrees left before a limit or a cone, for encoder steps and backlash
_BRAKING = 0.8  # share of the stated acceleration that we count on
_DELAY_ALLOWANCE = 1.3  # the true delays may exceed the rig file's by this factor
_LONGEST_LEAD_S = 0.04

Span = tuple[float, float]


class AxisGate:
    def __init__(self, rig: Rig, spec: AxisSpec) -> None:
        head = rig.head
        self.spec = spec
        self.travel = Travel(spec.max_acceleration)
        self.lag = (head.command_delay_ms + head.response_time_ms) / 1000
        self._hold = COMMAND_LIFETIME_S + (head.settings.period if head.settings else 0.0)
        # A frame's change of speed goes out whole; spreading it over the frame would add delay to the loop.
        self._lead = spec.max_acceleration * min(rig.camera.period, _LONGEST_LEAD_S)
        levels = head.speed_levels(spec).tolist()
        self._levels = [-level for level in levels[:0:-1]] + levels
        self.slowest = levels[1] if levels else 0.0

    def shaped(self, wanted: float) -> float:
        """The nearest speed that the axis can run at and accelerate to."""
        goal = max(-self.spec.max_speed, min(self.spec.max_speed, wanted))
        low, high = self.travel.speed - self._lead, self.travel.speed + self._lead
        if self._levels:
            # Coarse steps may leave no level within reach, so the ramp always includes the next one.
            goal, low, high = self._nearest(goal), self._at_most(low), self._at_least(high)
        # The ramp never undoes a stop that has already gone out.
        return max(min(low, self.travel.command), min(max(high, self.travel.command), goal))

    def slowed(self, speed: float) -> float:
        """The fastest level that is no faster than `speed`."""
        if not self._levels:
            return speed
        return self._at_most(speed) if speed > 0 else self._at_least(speed)

    def committed(self, angle: float, reported_at: float) -> Span:
        """The angles that the commands already sent may take the axis through, before it starts to brake."""
        down, up = self.travel.since(reported_at - self.lag * _DELAY_ALLOWANCE)
        return angle + down, angle + up

    def reach(self, committed: Span, speed: float) -> Span:
        """The angles that the axis may pass through if `speed` is its last command."""
        moving = self.travel.speed
        return (
            committed[0] - self._stopping_distance(max(-speed, 0), max(-moving, 0)),
            committed[1] + self._stopping_distance(max(speed, 0), max(moving, 0)),
        )

    def within_travel(self, committed: Span, speed: float) -> float:
        """`speed`, or as much of it as can still be braked before the limit ahead."""
        low, high = self.spec.travel
        room = (high - committed[1] if speed > 0 else committed[0] - low) - MARGIN
        moving = max(math.copysign(1, speed) * self.travel.speed, 0)
        if self._stopping_distance(abs(speed), moving) <= room:
            return speed
        return self.slowed(math.copysign(self.approach_speed(room, self._hold, moving), speed))

    def approach_speed(self, room: float, hold: float, moving: float = 0.0) -> float:
        """The fastest speed that can be held for `hold` seconds and then braked within `room`."""
        braking = _BRAKING * self.spec.max_acceleration
        left = room - moving**2 / (2 * braking)
        if left <= 0:
            return 0.0
        return min(left / hold, math.sqrt((braking * hold) ** 2 + 2 * braking * room) - braking * hold)

    def _stopping_distance(self, speed: float, moving: float) -> float:
        return speed * self._hold + max(speed, moving) ** 2 / (2 * _BRAKING * self.spec.max_acceleration)

    def _at_most(self, speed: float) -> float:
        return self._levels[max(bisect_right(self._levels, speed + 1e-9) - 1, 0)]

    def _at_least(self, speed: float) -> float:
        return self._levels[min(bisect_left(self._levels, speed - 1e-9), len(self._levels) - 1)]

    def _nearest(self, speed: float) -> float:
        below, above = self._at_most(speed), self._at_least(speed)
        return below if speed - below < above - speed else above
