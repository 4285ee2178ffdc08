"""The speed laws, for one axis. θ is the goal's angle less the head's, and `pace` is the paper's T."""

import math

from gimbal.control.head_model import GAIN, LAG, last_command
from gimbal.control.records import Record, bound, clip, layout
from tracker.compiling import compiled

LAWS = ("predictive", "paper", "pid", "literal")  # the last is the paper's Algorithm 1, for experiments
PREDICTIVE, PAPER, PID, LITERAL = range(4)

OVERRIDES = ("", "braking", "speed limit", "travel limit", "ringing", "target unseen")
NONE, BRAKING, SPEED_LIMIT, TRAVEL_LIMIT, RINGING, UNSEEN = range(6)

BRAKING_SHARE = 0.88  # of the acceleration limit; the rest is kept for corrections

LOOP = layout(kp=float, ki=float, kd=float, smoothing=float, integral=float, feed_forward=float)


@compiled
def paper(axis_speed: float, theta: float, omega: float, gamma: float, pace: float) -> float:
    """Equation 14."""
    return axis_speed + omega + gamma * theta / pace


@compiled
def pid(loop: Record, axis: Record, target_speed: float, theta: float, omega: float, seconds: float) -> float:
    loop.feed_forward += (target_speed - loop.feed_forward) * -math.expm1(-seconds / loop.smoothing)
    speed = loop.feed_forward + loop.kp * theta + loop.kd * omega
    # The integral stands still while the axis is at its speed or acceleration limit.
    if abs(speed + loop.integral) < axis.max_speed and abs(theta) < axis.max_acceleration / loop.kp**2 / 4:
        loop.integral += loop.ki * theta * seconds
    return speed + loop.integral


@compiled
def closing_speed(theta: float, gamma: float, pace: float) -> float:
    """The paper's γθ/T is a mean over the period. A speed that builds up from nothing must end at twice that."""
    return 2.0 * gamma * theta / pace


@compiled
def brakeable(
    axis: Record, closing: float, theta: float, omega: float, acceleration: float, period: float, late: float
) -> float:
    """`closing`, cut to what lets the axis stop on a goal that is itself accelerating."""
    side = math.copysign(1.0, theta)
    braking = BRAKING_SHARE * (axis.max_acceleration + min(side * acceleration, 0.0))
    most = _closing_limit(abs(theta), -side * omega, braking, period, late + period / 4)
    return bound(closing, max(most, braking * period / 4))


@compiled
def _closing_limit(distance: float, closing: float, deceleration: float, period: float, lag: float) -> float:
    """The highest closing speed to reach by the end of this period from which the axis can still stop in time."""
    room, reaction = max(distance - closing * period / 2, 0.0), period / 2 + lag
    return deceleration * (math.sqrt(reaction**2 + 2 * room / deceleration) - reaction)


@compiled
def setpoint_for(axis: Record, speed: float, wanted: float, period: float) -> float:
    """The command that takes a lagging drive from `speed` to `wanted` in one period."""
    lead = 1.0 / math.expm1(period / axis.drive[LAG])
    return (wanted + bound((wanted - speed) * lead, axis.max_acceleration * axis.drive[LAG])) / axis.drive[GAIN]


@compiled
def resting_setpoint(
    axis: Record, theta: float, omega: float, speed: float, acceleration: float, period: float
) -> float:
    """The command for this period after which simply matching the goal's speed would leave no error."""
    lag = axis.drive[LAG]
    return (speed + acceleration * (lag + period / 2) + (theta + omega * lag) / period) / axis.drive[GAIN]


@compiled
def on_level(axis: Record, speed: float, ideal: float, indifference: float) -> float:
    """One of the axis's speeds either side of `speed`, or a step further, whichever is nearest to `ideal`.

    An axis at rest stays so unless moving is better by `indifference`.
    """
    if not (axis.level_count or axis.speed_step):
        return bound(speed, axis.max_speed)
    if last_command(axis) == 0.0 and 2 * abs(ideal) < _levels_around(axis, 0.0)[1] + indifference:
        return 0.0
    slower, faster = _levels_around(axis, speed)
    speed += bound(ideal - speed, abs(faster - slower))
    slower, faster = _levels_around(axis, speed)
    return slower if abs(slower - speed) <= abs(faster - speed) else faster


@compiled
def _levels_around(axis: Record, speed: float) -> tuple[float, float]:
    size = min(abs(speed), axis.max_speed)
    if axis.level_count:
        above = 1
        while above < axis.level_count - 1 and axis.levels[above] <= size:
            above += 1
        slower, faster = axis.levels[above - 1], axis.levels[above]
    else:
        steps = min(int(size / axis.speed_step) + 1, int(axis.max_speed / axis.speed_step + 1e-9))
        slower, faster = (steps - 1) * axis.speed_step, steps * axis.speed_step
    return math.copysign(slower, speed) + 0.0, math.copysign(faster, speed)


@compiled
def within_travel(axis: Record, angle: float, speed: float, wanted: float, period: float) -> float:
    """`wanted`, cut to what still lets the axis stop at its limits."""
    braking, lag = BRAKING_SHARE * axis.max_acceleration, 2 * axis.drive[LAG] + period
    up = _closing_limit(min(axis.high - angle, 1e6), speed, braking, period, lag)
    down = _closing_limit(min(angle - axis.low, 1e6), -speed, braking, period, lag)
    return clip(wanted, -down, up)
