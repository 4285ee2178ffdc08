"""The target's bearing, filtered and predicted.

The filter works in the plane that touches the sphere of directions at the estimate, so the zenith and ±180° are
places like any other. On each of the plane's axes, several models of (angle, speed, acceleration, jerk) run side
by side, from calm to violent, and are mixed by how well each predicts: an interacting multiple model filter.
"""

import math

import numpy as np

from gimbal.control.records import Record, clip, layout
from gimbal.geometry import Vector, angles, direction, dot
from tracker.compiling import compiled

MODELS = 4
ORDER = 4
# The models' constants were searched for the least error and shake over random rigs, flights and trackers.
JERK_NOISE = np.array([5.0, 180.0, 1000.0, 5000.0])  # px/s³ per root second
PUSH_NOISE = np.array([1.5, 3.6, 20.0, 750.0])  # px/s² per root second: acceleration that changes at once
FICKLENESS = np.array([0.5, 0.7, 1.6, 2.0])  # per second: how much of the acceleration a prediction discounts
SWITCHES = np.array(  # per second, from the row's model to the column's
    [[0.0, 0.25, 0.05, 0.06], [0.35, 0.0, 0.15, 0.05], [0.1, 0.5, 0.0, 0.2], [0.2, 3.0, 9.0, 0.0]]
)
JERK_FADE = 0.7  # seconds
ACCELERATION_FADE = 0.5  # seconds for which an unseen target is expected to keep accelerating
SPEED_FADE = 2.0  # seconds over which a target that stays unseen is expected to slow down
LONGEST_CURVE = 0.8  # seconds; predictions run straight beyond
JUMP = 6.0  # standard deviations beyond which a measurement is a jump, not a manoeuvre
JUMP_SECONDS = 0.03
FIRST_SPEED = 1500.0  # px/s, a standard deviation
FIRST_ACCELERATION = 300.0

TRACK = layout(
    mean=(float, ORDER),
    variance=float,  # of the angle
    states=(float, (MODELS, ORDER)),
    covariances=(float, (MODELS, ORDER, ORDER)),
    odds=(float, MODELS),
    gain=(float, ORDER),  # of the last update, over all models
    scatter=float,  # variance of the measurements about a smooth path
    jumps=int,  # in a row
    mixed_states=(float, (MODELS, ORDER)),  # scratch
    mixed_covariances=(float, (MODELS, ORDER, ORDER)),
    weights=(float, (2, MODELS)),
)
TARGET = layout(
    time=float,
    azimuth=float,  # where the plane touches
    pitch=float,
    basis=(float, (3, 3)),  # right, up and outwards there
    pixel=float,  # degrees
    tracks=(TRACK, 2),
    recent=(float, (4, 4)),  # the last measurements, newest first: a direction, then its time
    measurements=int,
    transition=(float, (ORDER, ORDER)),  # of the last prediction
)


@compiled
def start(target: Record, time: float, towards: Vector) -> None:
    target.time, target.measurements = time, 0
    _touch_at(target, towards)
    for axis in range(2):
        track = target.tracks[axis]
        track.jumps, track.scatter = 0, (0.15 * target.pixel) ** 2
        for model in range(MODELS):
            for row in range(ORDER):
                track.states[model, row] = 0.0
                for column in range(ORDER):
                    track.covariances[model, row, column] = 0.0
            track.covariances[model, 0, 0] = (0.5 * target.pixel) ** 2
            # The calmest model bets that the head was already following.
            track.covariances[model, 1, 1] = (FIRST_SPEED * target.pixel * (1.0 if model else 0.01)) ** 2
            track.covariances[model, 2, 2] = (FIRST_ACCELERATION * target.pixel * model / 2) ** 2
            track.odds[model] = 1.0 / MODELS
        _combine(track)


@compiled
def predict(target: Record, time: float, unseen_from: float, slowing_from: float) -> None:
    """Moves the estimate on to `time`. An unseen target's acceleration fades, and later its speed too."""
    while time > target.time:
        stride = max(0.1, (target.time - slowing_from) / 2, (time - target.time) / 1000)
        end = min(target.time + stride, time)
        seconds, target.time = end - target.time, end
        _set_transition(target, seconds, end > unseen_from, end > slowing_from)
        for axis in range(2):
            _mix(target.tracks[axis], seconds)
            _propagate(target, target.tracks[axis], seconds)
        _recentre(target)


@compiled
def locate(target: Record, towards: Vector) -> tuple[float, float]:
    """A direction's place in the plane, in degrees right and up."""
    right, up, out = dot(towards, _row(target, 0)), dot(towards, _row(target, 1)), dot(towards, _row(target, 2))
    across = math.hypot(right, up)
    scale = math.degrees(math.atan2(across, out)) / max(across, 1e-12)
    return right * scale, up * scale


@compiled
def measure_scatter(target: Record, towards: Vector) -> None:
    """Estimates the measurements' noise by how far each lies from the cubic through the four before it."""
    recent, time = target.recent, target.time
    if target.measurements >= 4:
        x, y, z, amplification = towards[0], towards[1], towards[2], 1.0
        for n in range(4):
            weight = 1.0
            for other in range(4):
                if other != n:
                    weight *= (time - recent[other, 3]) / (recent[n, 3] - recent[other, 3])
            x, y, z = x - weight * recent[n, 0], y - weight * recent[n, 1], z - weight * recent[n, 2]
            amplification += weight**2
        for axis in range(2):
            track = target.tracks[axis]
            sample = math.degrees(dot((x, y, z), _row(target, axis))) ** 2 / amplification
            rate = max(0.04, 1.0 / target.measurements)
            track.scatter += rate * (min(sample, 9.0 * track.scatter) - track.scatter)
            track.scatter = max(track.scatter, (0.01 * target.pixel) ** 2)
    for n in range(3, 0, -1):
        for column in range(4):
            recent[n, column] = recent[n - 1, column]
    recent[0, 0], recent[0, 1], recent[0, 2], recent[0, 3] = towards[0], towards[1], towards[2], time
    target.measurements += 1


@compiled
def update(track: Record, measured: float, noise: float) -> None:
    """Takes one axis of a measurement, with its variance."""
    states, covariances, likelihoods = track.states, track.covariances, track.weights[0]
    nearest = np.inf
    for model in range(MODELS):
        nearest = min(nearest, (measured - states[model, 0]) ** 2 / (covariances[model, 0, 0] + noise))
    track.jumps = track.jumps + 1 if nearest > JUMP**2 else 0
    if track.jumps:
        # One jump is the tracker changing its mind. A second in a row is the target changing its speed.
        for model in range(MODELS):
            miss = (measured - states[model, 0]) ** 2
            covariances[model, 0, 0] += miss
            if track.jumps > 1:
                covariances[model, 1, 1] += miss / JUMP_SECONDS**2
                covariances[model, 0, 1] += 0.95 * miss / JUMP_SECONDS
                covariances[model, 1, 0] = covariances[model, 0, 1]
    total = 0.0
    for model in range(MODELS):
        spread = covariances[model, 0, 0] + noise
        fit = math.exp(-0.5 * (measured - states[model, 0]) ** 2 / spread) / math.sqrt(spread)
        likelihoods[model] = track.odds[model] * fit + 1e-30
        total += likelihoods[model]
    for row in range(ORDER):
        track.gain[row] = 0.0
    for model in range(MODELS):
        track.odds[model] = likelihoods[model] / total
        spread, surprise = covariances[model, 0, 0] + noise, measured - states[model, 0]
        for row in range(ORDER - 1, -1, -1):  # the first row last, since the others read it
            gain = covariances[model, 0, row] / spread
            states[model, row] += gain * surprise
            track.gain[row] += gain * track.odds[model]
            for column in range(ORDER):
                covariances[model, row, column] -= gain * covariances[model, 0, column]
    _combine(track)


@compiled
def shift(track: Record, row: int, amount: float) -> None:
    track.mean[row] += amount
    for model in range(MODELS):
        track.states[model, row] += amount


@compiled
def direction_at(target: Record, time: float) -> Vector:
    ahead = time - target.time
    curved = clip(ahead, -LONGEST_CURVE, LONGEST_CURVE)
    _, to_speed, to_angle = _jerk_terms(max(curved, 0.0))
    right, up = 0.0, 0.0
    for axis in range(2):
        track = target.tracks[axis]
        right, up = up, track.mean[0] + track.mean[1] * ahead
        for model in range(MODELS):
            bend = track.states[model, 2] * curved * (ahead - curved / 2) / (1.0 + FICKLENESS[model] * abs(curved))
            bend += track.states[model, 3] * (to_angle + to_speed * (ahead - curved))
            up += track.odds[model] * bend
    return _from_plane(target, right, up)


@compiled
def _jerk_terms(seconds: float) -> tuple[float, float, float]:
    """What a unit of fading jerk adds to the acceleration, the speed and the angle."""
    acceleration = -JERK_FADE * math.expm1(-seconds / JERK_FADE)
    speed = JERK_FADE * (seconds - acceleration)
    return acceleration, speed, JERK_FADE * (seconds**2 / 2 - speed)


@compiled
def _set_transition(target: Record, seconds: float, unseen: bool, slowing: bool) -> None:
    f = target.transition
    f[0, 0], f[0, 1], f[0, 2], f[1, 1], f[1, 2], f[2, 2] = 1.0, seconds, seconds**2 / 2, 1.0, seconds, 1.0
    f[2, 3], f[1, 3], f[0, 3] = _jerk_terms(seconds)
    f[3, 3] = 1.0 - f[2, 3] / JERK_FADE
    if unseen:
        f[2, 2] = math.exp(-seconds / ACCELERATION_FADE)
        f[1, 2] = ACCELERATION_FADE * (1.0 - f[2, 2])
        f[0, 2] = ACCELERATION_FADE * (seconds - f[1, 2])
        f[0, 3] = f[1, 3] = f[2, 3] = f[3, 3] = 0.0
    if slowing:
        f[1, 1] = math.exp(-seconds / SPEED_FADE)
        f[0, 1] = SPEED_FADE * (1.0 - f[1, 1])


@compiled
def _mix(track: Record, seconds: float) -> None:
    """Starts each model from what it may have switched from."""
    states, covariances, weights, odds = track.states, track.covariances, track.weights[0], track.weights[1]
    seconds = min(seconds, 0.04)
    for model in range(MODELS):
        leaving, odds[model] = 0.0, 0.0
        for other in range(MODELS):
            weights[other] = SWITCHES[other, model] * seconds * track.odds[other]
            leaving += SWITCHES[model, other] * seconds
        weights[model] = max(1.0 - leaving, 0.05) * track.odds[model]
        for other in range(MODELS):
            odds[model] += weights[other]
        mean, covariance = track.mixed_states[model], track.mixed_covariances[model]
        for row in range(ORDER):
            mean[row] = 0.0
            for other in range(MODELS):
                mean[row] += weights[other] / odds[model] * states[other, row]
        for row in range(ORDER):
            for column in range(row + 1):
                total = 0.0
                for other in range(MODELS):
                    apart = (states[other, row] - mean[row]) * (states[other, column] - mean[column])
                    total += weights[other] * (covariances[other, row, column] + apart)
                covariance[row, column] = covariance[column, row] = total / odds[model]
    for model in range(MODELS):
        track.odds[model] = odds[model]


@compiled
def _propagate(target: Record, track: Record, seconds: float) -> None:
    f = target.transition
    acceleration, speed, angle = _jerk_terms(seconds / 2)
    from_jerk = (angle, speed, acceleration, 1.0 - acceleration / JERK_FADE)
    from_push = (seconds**2 / 8, seconds / 2, 1.0, 0.0)
    for model in range(MODELS):
        mixed, covariance = track.mixed_covariances[model], track.covariances[model]
        jerk = (JERK_NOISE[model] * target.pixel) ** 2 * seconds
        push = (PUSH_NOISE[model] * target.pixel) ** 2 * seconds
        for row in range(ORDER):  # the transition is upper triangular, so F P can be formed in place
            track.states[model, row] = 0.0
            for n in range(row, ORDER):
                track.states[model, row] += f[row, n] * track.mixed_states[model, n]
            for column in range(ORDER):
                total = 0.0
                for n in range(row, ORDER):
                    total += f[row, n] * mixed[n, column]
                mixed[row, column] = total
            for column in range(row + 1):
                total = jerk * from_jerk[row] * from_jerk[column] + push * from_push[row] * from_push[column]
                for n in range(column, ORDER):
                    total += mixed[row, n] * f[column, n]
                covariance[row, column] = covariance[column, row] = total
    _combine(track)


@compiled
def _combine(track: Record) -> None:
    for row in range(ORDER):
        track.mean[row] = 0.0
        for model in range(MODELS):
            track.mean[row] += track.odds[model] * track.states[model, row]
    track.variance = 0.0
    for model in range(MODELS):
        apart = track.states[model, 0] - track.mean[0]
        track.variance += track.odds[model] * (track.covariances[model, 0, 0] + apart**2)


@compiled
def _recentre(target: Record) -> None:
    """Moves the plane to the estimate. Right and up turn on the way, most of all near the zenith."""
    across, upward = target.tracks[0], target.tracks[1]
    old_right, old_up = _row(target, 0), _row(target, 1)
    _touch_at(target, _from_plane(target, across.mean[0], upward.mean[0]))
    right, up = _row(target, 0), _row(target, 1)
    turn = math.atan2(dot(right, old_up) - dot(up, old_right), dot(right, old_right) + dot(up, old_up))
    cos, sin = math.cos(turn), math.sin(turn)
    shift(across, 0, -across.mean[0])
    shift(upward, 0, -upward.mean[0])
    for row in range(1, ORDER):
        x, y = across.mean[row], upward.mean[row]
        shift(across, row, cos * x + sin * y - x)
        shift(upward, row, cos * y - sin * x - y)


@compiled
def _touch_at(target: Record, towards: Vector) -> None:
    target.azimuth, target.pitch = angles(towards)
    right = direction(target.azimuth + 90.0, 0.0)
    up, out = direction(target.azimuth, target.pitch + 90.0), direction(target.azimuth, target.pitch)
    for n in range(3):
        target.basis[0, n], target.basis[1, n], target.basis[2, n] = right[n], up[n], out[n]


@compiled
def _from_plane(target: Record, right: float, up: float) -> Vector:
    distance, b = math.hypot(right, up), target.basis
    across, out = math.sin(math.radians(distance)) / max(distance, 1e-12), math.cos(math.radians(distance))
    right, up = right * across, up * across
    return (
        right * b[0, 0] + up * b[1, 0] + out * b[2, 0],
        right * b[0, 1] + up * b[1, 1] + out * b[2, 1],
        right * b[0, 2] + up * b[1, 2] + out * b[2, 2],
    )


@compiled
def _row(target: Record, row: int) -> Vector:
    return target.basis[row, 0], target.basis[row, 1], target.basis[row, 2]
