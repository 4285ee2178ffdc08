"""The target's measured speed, smoothed, plus a PID with anti-windup. Its gains are in units of the dead time."""

import math

from gimbal.control.limits import Limits
from gimbal.platform.structs import Struct
from tracker.compiling import compiled

HALVING_PX, LEAST_CALM = 4.0, 0.35


@compiled
def calm_for(tremor_px: float) -> float:
    """The share of its bandwidth that the law may have, with this much of the head's own motion in the bearing."""
    return max(1.0 / (1.0 + tremor_px / HALVING_PX), LEAST_CALM)


class PidLaw(Struct):
    kp: float
    ki: float
    kd: float
    smoothing: float
    integral: float
    feed_forward: float

    def __init__(self) -> None:
        self.kp, self.ki, self.kd, self.smoothing = 0.9, 0.45, 0.45, 0.1

    @compiled
    def restart(self, speed: float) -> None:
        self.integral, self.feed_forward = 0.0, speed

    @compiled
    def command(
        self, limits: Limits, head_speed: float, theta: float, omega: float, gap: float, dead_time: float, calm: float
    ) -> float:
        """`calm` falls from 1 when the loop rings, and slows all of it."""
        kp, smoothing = self.kp * calm / dead_time, (self.smoothing + 1 / calm**2 - 1) * dead_time
        self.feed_forward += (head_speed + omega - self.feed_forward) * -math.expm1(-gap / smoothing)
        speed = self.feed_forward + kp * theta + self.kd * calm**2 * omega
        # The integral stands still while the axis is at its speed or acceleration limit.
        if abs(speed + self.integral) < limits.max_speed and abs(theta) < limits.max_acceleration / kp**2 / 12:
            self.integral += self.ki * (calm / dead_time) ** 2 * theta * gap
        return speed + self.integral
