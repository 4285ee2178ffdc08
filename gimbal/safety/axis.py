"""The limits of one axis: speed, acceleration, speed steps and travel."""

import math

from drivers import AxisSpec
from gimbal.messages.orders import COMMAND_LIFETIME_S
from gimbal.platform.structs import Struct
from gimbal.rig import Pair, Rig
from gimbal.safety.levels import SpeedLevels
from gimbal.safety.speedometer import Speedometer
from gimbal.safety.travel import Travel
from tracker.compiling import compiled

MARGIN = 0.05  # degrees left before a limit or a cone, for encoder steps and backlash
_BRAKING = 0.8  # share of the stated acceleration that we count on
_DELAY_ALLOWANCE = 1.3  # the true delays may exceed the rig file's by this factor
_LONGEST_LEAD_S = 0.04


class AxisGate(Struct):
    low: float
    high: float
    levels: SpeedLevels
    travel: Travel
    speedometer: Speedometer
    angle: float  # as last reported
    reported_at: float
    lag: float
    hold: float  # a command stands this long if no other follows, so leaving room for it holds limits through a crash
    lead: float  # deg/s by which a command may run ahead of the ramp

    def __init__(self, rig: Rig, spec: AxisSpec) -> None:
        head = rig.head
        self.low, self.high = spec.travel
        self.levels, self.travel = SpeedLevels(head, spec), Travel(spec.max_acceleration)
        self.angle, self.speedometer = math.nan, Speedometer()
        self.lag = (head.command_delay_ms + head.response_time_ms) / 1000
        run_on = head.settings.run_on_s if head.settings and not head.runs_on else 0.0
        self.hold = max(COMMAND_LIFETIME_S, run_on) + (head.settings.period if head.settings else 0.0)
        # A frame's change of speed goes out whole; spreading it over the frame would add delay to the loop.
        self.lead = spec.max_acceleration * min(rig.camera.period, _LONGEST_LEAD_S)

    @compiled
    def observe(self, time: float, angle: float) -> None:
        self.angle, self.reported_at = angle, time
        self.travel.advance(time)  # after a pause of the loop, the report is newer than the last command
        self.speedometer.take(time, angle, self.travel, self.lag)

    @compiled
    def shaped(self, wanted: float) -> float:
        """The nearest speed that the axis can run at and accelerate to."""
        # Coarse steps may leave no level within reach, so the ramp always includes the next one.
        low = min(self.levels.around(self.travel.speed - self.lead))
        high = max(self.levels.around(self.travel.speed + self.lead))
        # The ramp never undoes a stop that has already gone out.
        return max(min(low, self.travel.command), min(max(high, self.travel.command), self.levels.nearest(wanted)))

    @compiled
    def reach(self, speed: float) -> Pair:
        """The angles that the axis may pass through if `speed` is its last command."""
        (low, high), speed = self._committed(), speed * self.speedometer.scale
        return (
            low - self._stopping_distance(max(-speed, 0.0), self._moving(-1.0)),
            high + self._stopping_distance(max(speed, 0.0), self._moving(1.0)),
        )

    @compiled
    def within_travel(self, speed: float) -> float:
        """`speed`, or as much of it as can still be braked before the limit ahead."""
        low, high = self._committed()
        room = (self.high - high if speed > 0 else low - self.low) - MARGIN
        moving, scale = self._moving(math.copysign(1.0, speed)), self.speedometer.scale
        if self._stopping_distance(abs(speed) * scale, moving) <= room:
            return speed
        return self.levels.around(math.copysign(self.approach_speed(room, self.hold, moving) / scale, speed))[0]

    @compiled
    def approach_speed(self, room: float, hold: float, moving: float) -> float:
        """The fastest speed that can be held for `hold` seconds and then braked within `room`."""
        braking = _BRAKING * self.travel.acceleration
        left = room - moving**2 / (2 * braking)
        if left <= 0:
            return 0.0
        return min(left / hold, math.sqrt((braking * hold) ** 2 + 2 * braking * room) - braking * hold)

    def resting_angle(self) -> float:
        """About where the commands sent so far will leave the axis."""
        return self.angle + sum(self.travel.between(self.reported_at - self.lag, math.inf))

    @compiled
    def _committed(self) -> Pair:
        """The angles that the commands already sent may take the axis through, before it starts to brake."""
        down, up = self.travel.between(self.reported_at - self.lag * _DELAY_ALLOWANCE, math.inf)
        return self.angle + down * self.speedometer.scale, self.angle + up * self.speedometer.scale

    @compiled
    def _moving(self, way: float) -> float:
        return max(way * self.travel.speed * self.speedometer.scale, way * self.speedometer.excess, 0.0)

    @compiled
    def _stopping_distance(self, speed: float, moving: float) -> float:
        return speed * self.hold + max(speed, moving) ** 2 / (2 * _BRAKING * self.travel.acceleration)
