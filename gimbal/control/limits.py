"""What one axis can do."""

import math

from drivers import AxisSpec
from gimbal.control.arithmetic import clip
from gimbal.control.drive_model import LAG, LIMIT, Motion
from gimbal.control.head_model import HeadModel
from gimbal.platform.structs import Struct
from gimbal.rig import Rig
from gimbal.safety.levels import SpeedLevels
from tracker.compiling import compiled

BRAKING_SHARE = 0.88  # of the acceleration limit; the rest is kept for corrections


class Limits(Struct):
    low: float
    high: float
    max_speed: float
    max_acceleration: float
    levels: SpeedLevels

    def __init__(self, rig: Rig, spec: AxisSpec) -> None:
        self.low, self.high = spec.travel if rig.reports_position else (-math.inf, math.inf)
        self.max_speed, self.max_acceleration = spec.max_speed, spec.max_acceleration
        self.levels = SpeedLevels(rig.head, spec)

    @compiled
    def acceleration(self, head: HeadModel) -> float:
        return min(self.max_acceleration, head.drive.values[LIMIT])

    @compiled
    def within_travel(self, head: HeadModel, motion: Motion, wanted: float, hold: float) -> float:
        """`wanted`, cut to what still lets the axis stop at its limits."""
        braking, lag = BRAKING_SHARE * self.acceleration(head), 2 * head.drive.values[LAG] + hold
        up = closing_limit(min(self.high - motion.angle, 1e6), motion.speed, braking, hold, lag)
        down = closing_limit(min(motion.angle - self.low, 1e6), -motion.speed, braking, hold, lag)
        return clip(wanted, -down, up)


@compiled
def closing_limit(distance: float, closing: float, deceleration: float, hold: float, lag: float) -> float:
    """The highest closing speed to reach by the end of this command from which the axis can still stop in time."""
    room, reaction = max(distance - closing * hold / 2, 0.0), hold / 2 + lag
    return deceleration * (math.sqrt(reaction**2 + 2 * room / deceleration) - reaction)
