"""Where one axis was, is and will be, from the commands sent and the reports that came back.

The model is a delayed speed command into a first-order drive with an acceleration limit, and play between the
encoder and the camera. An extended Kalman filter corrects it at each report, and learns the drive's delay, lag
and gain as it goes. The corrected states ("knots") are kept for several seconds.
"""

import math
from typing import NamedTuple

from gimbal.control.records import Record, bound, clip, layout
from tracker.compiling import compiled

COMMANDS = 8192
KNOTS = 2048
KNOT_SPACING = 0.004  # reports closer together add nothing, and would shorten the history
LONGEST_SILENCE = 0.5  # without reports, the model's own state becomes a knot this often
LEAST_BACKLASH_PX = 0.3  # play is followed on this scale even when none is known, so that it can be learned
COARSEST_ENCODER = 0.1
WORST_REPORT_TIMING = 0.02
MOST_LEVELS = 512
ANGLE, SPEED, DELAY, LAG, GAIN = range(5)
STATES = 5

KNOT = layout(time=float, angle=float, speed=float, play=float)
AXIS = layout(
    low=float,
    high=float,
    max_speed=float,
    max_acceleration=float,
    speed_step=float,
    levels=(float, MOST_LEVELS),
    level_count=int,
    pixel=float,  # degrees; the scale of errors that matter
    stated=(float, STATES),  # the rig file's delay, lag and gain
    doubt=(float, STATES),  # how far each may be off, as a standard deviation
    drive=(float, STATES),  # as learned
    backlash=float,
    covariance=(float, (STATES, STATES)),
    angle_noise=float,  # variance of a report
    speed_noise=float,
    disturbance=float,  # variance that the speed gains in a second, for reasons outside the model
    last_surprise=float,
    encoder_step=float,  # the smallest change seen in the reports; 0 until there is one
    last_angle=float,
    last_change=float,
    reports=int,
    command_times=(float, COMMANDS),
    command_speeds=(float, COMMANDS),
    commands=int,  # how many ever; the arrays are rings
    knots=(KNOT, KNOTS),
    knot_count=int,
    slopes=(float, (2, STATES)),  # scratch
    column=(float, STATES),  # scratch
)


class Motion(NamedTuple):
    angle: float  # of the encoder
    speed: float
    play: float  # the encoder's angle less the camera's, as a share of the backlash: from -0.5 to 0.5


@compiled
def command(axis: Record, time: float, speed: float) -> None:
    """Notes a speed as sent. It replaces any that were noted for the same time or later."""
    retract(axis, time)
    if axis.commands == 0 or speed != last_command(axis):
        axis.command_times[axis.commands % COMMANDS] = time
        axis.command_speeds[axis.commands % COMMANDS] = speed
        axis.commands += 1
    if axis.knot_count == 0:
        _add_knot(axis, time, Motion(0.0, 0.0, 0.0))
    elif time - _newest(axis).time > LONGEST_SILENCE + 1.0:
        _predict(axis, time - 1.0)  # a second back, which leaves room for a late report


@compiled
def retract(axis: Record, since: float) -> None:
    while axis.commands and axis.command_times[(axis.commands - 1) % COMMANDS] >= since:
        axis.commands -= 1


@compiled
def last_command(axis: Record) -> float:
    return axis.command_speeds[(axis.commands - 1) % COMMANDS] if axis.commands else 0.0


@compiled
def motion_at(axis: Record, time: float) -> Motion:
    if axis.knot_count == 0:
        return Motion(0.0, 0.0, 0.0)
    index, oldest = axis.knot_count - 1, max(axis.knot_count - KNOTS, 0)
    while index > oldest and axis.knots[index % KNOTS].time > time:
        index -= 1
    knot, drive = axis.knots[index % KNOTS], axis.drive
    motion = _roll(axis, knot, time, drive[DELAY], drive[LAG], drive[GAIN])
    if index == axis.knot_count - 1 or time <= knot.time:
        return motion
    later = axis.knots[(index + 1) % KNOTS]
    arrival = _roll(axis, knot, later.time, drive[DELAY], drive[LAG], drive[GAIN])
    share = (time - knot.time) / (later.time - knot.time)
    angle = motion.angle + share * (later.angle - arrival.angle)
    return Motion(angle, motion.speed + share * (later.speed - arrival.speed), motion.play)


@compiled
def observe(axis: Record, time: float, angle: float, speed: float) -> None:
    """Takes a report. NaN stands for what the head did not say."""
    has_angle, has_speed = math.isfinite(angle), math.isfinite(speed)
    if axis.knot_count == 0 or (has_angle and axis.reports == 0):
        axis.knot_count = 0
        _add_knot(axis, time, Motion(angle if has_angle else 0.0, speed if has_speed else 0.0, 0.0))
        axis.reports, axis.last_angle = axis.reports + has_angle, angle
        return
    if not (has_angle or has_speed) or time < _newest(axis).time + KNOT_SPACING:
        return
    seconds = time - _newest(axis).time
    _predict(axis, time)
    knot = _newest(axis)
    if has_speed:
        axis.speed_noise = _correct(axis, SPEED, speed - knot.speed, axis.speed_noise, axis.pixel**2)
    if has_angle:
        _bound_noise(axis, angle, seconds)
        surprise = bound((angle - knot.angle) / math.sqrt(axis.covariance[ANGLE, ANGLE] + axis.angle_noise), 3.0)
        # Surprises that keep their sign mean that the model is trusted too much.
        axis.disturbance *= math.exp(0.15 * bound(surprise * axis.last_surprise, 3.0) - 0.06)
        axis.disturbance = clip(axis.disturbance, axis.pixel**2 * 0.1, axis.max_speed**2)
        axis.last_surprise = surprise
        axis.angle_noise = _correct(axis, ANGLE, angle - knot.angle, axis.angle_noise, axis.pixel**2 * 1e-4)
        axis.reports += 1


@compiled
def advance(speed: float, setpoint: float, seconds: float, lag: float, max_acceleration: float) -> tuple[float, float]:
    """The angle turned and the final speed, under one setpoint."""
    gap, turned = setpoint - speed, 0.0
    excess = abs(gap) - max_acceleration * lag
    if excess > 0.0:
        ramp = min(excess / max_acceleration, seconds)
        change = math.copysign(max_acceleration * ramp, gap)
        turned = (speed + change / 2) * ramp
        gap -= change
        seconds -= ramp
    left = math.exp(-seconds / lag)
    return turned + setpoint * seconds - gap * lag * (1.0 - left), setpoint - gap * left


@compiled
def _roll(axis: Record, knot: Record, until: float, delay: float, lag: float, gain: float) -> Motion:
    """Runs the model from a knot through the commands that act before `until`."""
    time, angle, speed, play = knot.time, knot.angle, knot.speed, knot.play
    index, oldest = axis.commands - 1, max(axis.commands - COMMANDS, 0)
    while index >= oldest and axis.command_times[index % COMMANDS] + delay > time:
        index -= 1
    if until < time:
        return Motion(angle + speed * max(until - time, -LONGEST_SILENCE), speed, play)
    while time < until:
        # Before the first command, something else is driving the head.
        setpoint = gain * axis.command_speeds[index % COMMANDS] if index >= oldest else speed
        index += 1
        end = min(axis.command_times[index % COMMANDS] + delay, until) if index < axis.commands else until
        turned, speed = advance(speed, setpoint, end - time, lag, axis.max_acceleration)
        angle += turned
        play = bound(play + turned / max(axis.backlash, LEAST_BACKLASH_PX * axis.pixel), 0.5)
        time = end
    return Motion(angle, speed, play)


@compiled
def _newest(axis: Record) -> Record:
    return axis.knots[(axis.knot_count - 1) % KNOTS]


@compiled
def _add_knot(axis: Record, time: float, motion: Motion) -> None:
    knot = axis.knots[axis.knot_count % KNOTS]
    knot.time, knot.angle, knot.speed, knot.play = time, motion.angle, motion.speed, motion.play
    axis.knot_count += 1


@compiled
def _bound_noise(axis: Record, angle: float, seconds: float) -> None:
    """A coarse encoder looks perfect while the axis is still, and a good one looks noisy while the axis is stalled."""
    change = angle - axis.last_angle
    for size in (abs(change), abs(change - axis.last_change)):
        if size > 1e-5:
            axis.encoder_step = min(size, axis.encoder_step if axis.encoder_step else COARSEST_ENCODER)
    axis.last_angle, axis.last_change = angle, change
    worst = 2 * axis.pixel + axis.encoder_step + abs(change) / seconds * WORST_REPORT_TIMING
    axis.angle_noise = clip(axis.angle_noise, axis.encoder_step**2 / 12, worst**2)


@compiled
def _predict(axis: Record, time: float) -> None:
    """Adds a knot from the model alone, and grows the covariance to match."""
    knot, drive, slopes, p = _newest(axis), axis.drive, axis.slopes, axis.covariance
    seconds = time - knot.time
    motion = _roll(axis, knot, time, drive[DELAY], drive[LAG], drive[GAIN])
    left = math.exp(-seconds / drive[LAG])
    slopes[ANGLE, ANGLE], slopes[ANGLE, SPEED] = 1.0, drive[LAG] * (1.0 - left)
    slopes[SPEED, ANGLE], slopes[SPEED, SPEED] = 0.0, left
    for n in range(DELAY, STATES):
        nudge = 0.01 * axis.doubt[n]
        delay, lag = drive[DELAY] + nudge * (n == DELAY), drive[LAG] + nudge * (n == LAG)
        nudged = _roll(axis, knot, time, delay, lag, drive[GAIN] + nudge * (n == GAIN))
        slopes[ANGLE, n] = (nudged.angle - motion.angle) / nudge
        slopes[SPEED, n] = (nudged.speed - motion.speed) / nudge
    for _ in range(2):  # F P, transposed, twice over is F P F'
        for column in range(STATES):
            angle, speed = 0.0, 0.0
            for n in range(STATES):
                angle += slopes[ANGLE, n] * p[n, column]
                speed += slopes[SPEED, n] * p[n, column]
            p[ANGLE, column], p[SPEED, column] = angle, speed
        for row in range(2):
            for column in range(row + 1, STATES):
                p[row, column], p[column, row] = p[column, row], p[row, column]
    # The model is least sure of itself in hard accelerations, where a drive's true limit shows.
    change = motion.speed - knot.speed
    strain = min(abs(change) / (axis.max_acceleration * seconds), 1.0)
    variance = axis.disturbance * seconds + (0.05 * change * strain) ** 2
    p[ANGLE, ANGLE] += variance * seconds**2 / 3
    p[ANGLE, SPEED] += variance * seconds / 2
    p[SPEED, ANGLE] += variance * seconds / 2
    p[SPEED, SPEED] += variance
    for n in range(DELAY, STATES):
        p[n, n] += max(axis.doubt[n] ** 2 - p[n, n], 0.0) * min(seconds / 300.0, 1.0)
    _add_knot(axis, time, motion)


@compiled
def _correct(axis: Record, state: int, error: float, noise: float, least_noise: float) -> float:
    """One Kalman update of the newest knot and the drive. Returns a new estimate of the report's noise."""
    p, knot, column = axis.covariance, _newest(axis), axis.column
    if error**2 > 16.0 * (p[state, state] + noise):
        # A stall, a shove or a new zero: follow the report, and learn nothing about the drive from it.
        p[state, state] += error**2 / 4
        noise *= 1.5
    spread = p[state, state] + noise
    for n in range(STATES):
        column[n] = p[n, state]
    knot.angle += column[ANGLE] / spread * error
    knot.speed += column[SPEED] / spread * error
    for n in range(DELAY, STATES):
        learned = axis.stated[n] + bound(
            axis.drive[n] + column[n] / spread * error - axis.stated[n], 4.0 * axis.doubt[n]
        )
        axis.drive[n] = max(learned, 0.001 if n == LAG else 0.0)
    for row in range(STATES):
        for n in range(STATES):
            p[row, n] -= column[row] * column[n] / spread
    rate = max(0.03, 1.0 / (axis.reports + 4))
    return max(noise * (1.0 + rate * (error**2 / spread - 1.0)), least_noise)
