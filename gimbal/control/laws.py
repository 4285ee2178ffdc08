"""The speed laws, for one axis. θ is the goal's angle less the head's, and `pace` is the paper's T."""

import math

from gimbal.control.head_model import GAIN, LAG, last_command
from gimbal.control.records import Record, bound, clip, compiled, layout

LAWS = ("predictive", "paper", "pid", "literal")  # the last is the paper's Algorithm 1, for experiments
PREDICTIVE, PAPER, PID, LITERAL = range(4)

OVERRIDES = ("", "braking", "speed limit", "travel limit", "ringing", "target unseen")
NONE, BRAKING, SPEED_LIMIT, TRAVEL_LIMIT, RINGING, UNSEEN = range(6)

BRAKING_SHARE = 0.9  # of the acceleration limit; the rest is kept for corrections
MOST_LEAD = 4.0  # the drive's lag is undone by multiplying a speed change by up to this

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
def closing_limit(distance: float, closing: float, deceleration: float, period: float, lag: float) -> float:
    """The highest closing speed to reach by the end of this period from which the axis can still stop in time."""
    room, reaction = max(distance - closing * period / 2, 0.0), period / 2 + lag
    return deceleration * (math.sqrt(reaction**2 + 2 * room / deceleration) - reaction)


@compiled
def setpoint_for(axis: Record, speed: float, wanted: float, period: float) -> float:
    """The command that takes a lagging drive from `speed` to `wanted` in one period."""
    lead = min(1.0 / math.expm1(period / axis.drive[LAG]), MOST_LEAD - 1.0)
    return (wanted + bound((wanted - speed) * lead, axis.max_acceleration * axis.drive[LAG])) / axis.drive[GAIN]


@compiled
def on_level(axis: Record, speed: float, indifference: float) -> float:
    """The nearest speed that the axis has, or the one that it is at if that is no more than `indifference` worse."""
    size = min(abs(speed), axis.max_speed)
    if axis.level_count:
        above = 1
        while above < axis.level_count - 1 and axis.levels[above] < size:
            above += 1
        low, high = axis.levels[above - 1], axis.levels[above]
        size = high if size - low > high - size else low
    elif axis.speed_step:
        size = axis.speed_step * min(round(size / axis.speed_step), int(axis.max_speed / axis.speed_step + 1e-9))
    else:
        return math.copysign(size, speed)
    nearest, held = math.copysign(size, speed) + 0.0, last_command(axis)
    return held if abs(held - speed) < abs(nearest - speed) + indifference else nearest


@compiled
def within_travel(axis: Record, angle: float, speed: float, wanted: float, period: float, lag: float) -> float:
    """`wanted`, cut to what still lets the axis stop at its limits."""
    braking = BRAKING_SHARE * axis.max_acceleration
    up = closing_limit(min(axis.high - angle, 1e6), speed, braking, period, lag)
    down = closing_limit(min(angle - axis.low, 1e6), -speed, braking, period, lag)
    return clip(wanted, -down, up)
