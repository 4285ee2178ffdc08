"""The true dynamics of the simulated head, in the drive's own signs.

An axis is one flat array: its constants, its speed table, and a ring of knots. A knot is the state at the moment
when a new set speed reaches the drive. Between knots the motion has a closed form, so there is no time step, and
any process that can see the array can ask where the axis is at any recent or future time.
"""

import math

import numpy as np

from gimbal.errors import InputError
from gimbal.rig import Rig
from gimbal.sim_table import true_value
from tracker.compiling import compiled

DELAY, LAG, MAX_SPEED, MAX_ACCELERATION, SPEED_STEP, SPEED_SCALE, BACKLASH = range(7)
ENCODER_STEP, ENCODER_SIGN, REPORT_PERIOD, STALLED, LEVELS, NEWEST, _TABLE = range(7, 14)
_TIME, _MOTOR, _SPEED, _LOAD, _SET_SPEED, _KNOT = range(6)
HISTORY = 4096  # knots: the longest delay and latency together, at a thousand commands a second
_LONG_AGO = -1e9


def new_plant(rig: Rig, azimuth: float = 0.0, pitch: float = 0.0) -> np.ndarray:
    """A head at rest at these angles. Row 0 is the azimuth axis and row 1 the pitch axis."""
    head, sim = rig.head, rig.sim
    most_levels = 1 + max(len(axis.speeds) for axis in (*head.axes, *sim.axes))
    plant = np.zeros((2, _TABLE + 2 * most_levels + HISTORY * _KNOT))
    for name, axis, spec, hidden in zip(("azimuth", "pitch"), plant, head.axes, sim.axes, strict=True):
        stated, true = spec.speeds or hidden.speeds, hidden.speeds or spec.speeds
        if len(stated) != len(true):
            raise InputError(f"sim.{name}.speeds has {len(true)} speeds, but head.{name}.speeds has {len(stated)}")
        levels = [(0.0, 0.0), *(pair for pair in zip(stated, true, strict=True) if pair[0] <= spec.max_speed)]
        axis[DELAY] = true_value(sim.command_delay_ms, head.command_delay_ms) / 1000
        axis[LAG] = true_value(sim.response_time_ms, head.response_time_ms) / 1000
        axis[MAX_SPEED], axis[MAX_ACCELERATION] = spec.max_speed, spec.max_acceleration
        axis[SPEED_STEP], axis[SPEED_SCALE], axis[BACKLASH] = head.speed_step, hidden.speed_scale, sim.backlash
        axis[ENCODER_STEP], axis[ENCODER_SIGN] = sim.encoder_step, -1 if hidden.encoder_reversed else 1
        axis[REPORT_PERIOD], axis[STALLED] = sim.report_period_ms / 1000, hidden.stalled
        axis[LEVELS] = len(levels) if stated else 0
        axis[_TABLE : _TABLE + 2 * len(levels)] = np.ravel(levels)
    place(plant[0], float(azimuth))
    place(plant[1], float(pitch))
    return plant


@compiled
def place(axis: np.ndarray, angle: float) -> None:
    """Forgets the past, and puts the axis at rest at this angle."""
    _write_knot(axis, 0, _LONG_AGO, angle, 0.0, angle, 0.0)


@compiled
def command(axis: np.ndarray, time: float, speed: float) -> None:
    """Sends a speed at `time`, which must not be before the previous command's."""
    newest = int(axis[NEWEST])
    set_speed = _true_speed(axis, speed)
    if set_speed != axis[_knot(axis, newest) + _SET_SPEED]:
        arrival = time + axis[DELAY]
        motor, actual, load = motion(axis, arrival)
        _write_knot(axis, newest + 1, arrival, motor, actual, load, set_speed)


@compiled
def motion(axis: np.ndarray, time: float) -> tuple[float, float, float]:
    """The motor's angle, its speed, and the camera's angle, which trails the motor by the backlash."""
    number = int(axis[NEWEST])
    oldest = max(number - HISTORY + 2, 0)
    while number > oldest and axis[_knot(axis, number) + _TIME] > time:
        number -= 1
    at = _knot(axis, number)
    motor, speed, load, set_speed = axis[at + _MOTOR], axis[at + _SPEED], axis[at + _LOAD], axis[at + _SET_SPEED]
    elapsed, lag, limit = max(time - axis[at + _TIME], 0.0), axis[LAG], axis[MAX_ACCELERATION]
    play = axis[BACKLASH] / 2
    if play > 0.0 and speed * set_speed < 0.0:
        turn = min(_time_to_reverse(speed, set_speed, lag, limit), elapsed)
        farthest = motor + _slew(speed, set_speed, lag, limit, turn)[0]
        load = min(max(load, farthest - play), farthest + play)
    travel, speed = _slew(speed, set_speed, lag, limit, elapsed)
    motor += travel
    return motor, speed, min(max(load, motor - play), motor + play)


@compiled
def report(axis: np.ndarray, time: float) -> tuple[float, float, float]:
    """The newest report at `time`: when it was sampled, the encoder's angle, and the speed."""
    # A hair early, so that a caller who is on the beat gets this report whichever way its time was rounded.
    sampled = (math.floor(time / axis[REPORT_PERIOD] + 1e-7) - 1e-7) * axis[REPORT_PERIOD]
    angle, speed, _ = motion(axis, sampled)
    if axis[ENCODER_STEP] > 0.0:
        angle = np.rint(angle / axis[ENCODER_STEP]) * axis[ENCODER_STEP]
    return sampled, axis[ENCODER_SIGN] * angle, axis[ENCODER_SIGN] * speed


@compiled
def _true_speed(axis: np.ndarray, wanted: float) -> float:
    if axis[STALLED] or math.isnan(wanted):
        return 0.0
    size = min(abs(wanted), axis[MAX_SPEED])
    if axis[LEVELS]:
        nearest = _TABLE
        for at in range(_TABLE, _TABLE + 2 * int(axis[LEVELS]), 2):
            if abs(axis[at] - size) < abs(axis[nearest] - size):
                nearest = at
        size = axis[nearest + 1]
    elif axis[SPEED_STEP]:
        step = axis[SPEED_STEP]
        size = step * min(np.rint(size / step), np.floor(axis[MAX_SPEED] / step + 1e-9))
    return math.copysign(size * axis[SPEED_SCALE], wanted)


@compiled
def _slew(speed: float, set_speed: float, lag: float, limit: float, seconds: float) -> tuple[float, float]:
    """Travel and final speed of a first-order speed loop, which ramps while it would exceed the acceleration limit."""
    ramp = min(max(abs(set_speed - speed) / limit - lag, 0.0), seconds)
    ramped = speed + math.copysign(limit * ramp, set_speed - speed)
    travel, rest = (speed + ramped) / 2 * ramp, seconds - ramp
    if rest <= 0.0:
        return travel, ramped
    left = math.exp(-rest / lag) if lag > 0.0 else 0.0
    gap = ramped - set_speed
    return travel + set_speed * rest + gap * lag * (1.0 - left), set_speed + gap * left


@compiled
def _time_to_reverse(speed: float, set_speed: float, lag: float, limit: float) -> float:
    if abs(set_speed) >= limit * lag:
        return abs(speed) / limit
    gap = abs(set_speed - speed)
    return max(gap / limit - lag, 0.0) + lag * math.log(min(gap, limit * lag) / abs(set_speed))


@compiled
def _knot(axis: np.ndarray, number: int) -> int:
    return len(axis) - (HISTORY - number % HISTORY) * _KNOT


@compiled
def _write_knot(
    axis: np.ndarray, number: int, time: float, motor: float, speed: float, load: float, set_speed: float
) -> None:
    at = _knot(axis, number)
    axis[at + _TIME], axis[at + _MOTOR], axis[at + _SPEED] = time, motor, speed
    axis[at + _LOAD], axis[at + _SET_SPEED] = load, set_speed
    axis[NEWEST] = number  # last, so that a reader in another process never sees half a knot
