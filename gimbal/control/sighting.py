"""Turns a pixel offset into a bearing, with the head's angles at exposure, and feeds the estimator."""

import math

from gimbal.control import estimator, mismatch, ringing
from gimbal.control.head_model import Motion, motion_at
from gimbal.control.laws import LITERAL, PREDICTIVE
from gimbal.control.mismatch import AZIMUTH_BACKLASH, LEAKS, VIDEO_DELAY
from gimbal.control.pointing import goal
from gimbal.control.records import Record, bound, compiled
from gimbal.control.state import TRACKING
from gimbal.geometry import Optics, Pair, Vector, project, unproject, wrap

STAMP_JITTER = 0.1  # of a frame period
SPEED_DOUBT = 30.0  # px/s
MANOEUVRE = 200.0  # px/s²


@compiled
def optics(state: Record) -> Optics:
    return Optics(state.focal_px, state.roll, state.mirror)


@compiled
def exposure(state: Record, stamp: float) -> tuple[Motion, Motion]:
    """The head's motion when the frame with this stamp was really taken."""
    time = stamp - state.leaks[VIDEO_DELAY].value
    return motion_at(state.axes[0], time), motion_at(state.axes[1], time)


@compiled
def camera_at(state: Record, stamp: float) -> Pair:
    azimuth, pitch = exposure(state, stamp)
    return azimuth.angle + azimuth.slack, pitch.angle + pitch.slack


@compiled
def expected(state: Record, stamp: float, ahead: float) -> Pair:
    """Where in the frame with this stamp the target will be, `ahead` seconds after it was taken."""
    azimuth, pitch = camera_at(state, stamp)
    return project(optics(state), azimuth, pitch, estimator.direction_at(state.target, stamp + ahead))


@compiled
def uncertainty(state: Record, stamp: float) -> float:
    """In pixels: what the target may have done since it was seen, and what the head's timing may be off by."""
    target, unseen = state.target, max(stamp - state.seen_at, 0.0)
    azimuth, pitch = exposure(state, stamp)
    timing = math.sqrt(state.leaks[VIDEO_DELAY].variance) + STAMP_JITTER * state.period
    total = 0.0
    for axis in range(2):
        track = target.tracks[axis]
        head_speed = pitch.speed if axis else azimuth.speed * math.cos(math.radians(pitch.angle))
        total += track.scatter + ((track.mean[1] - head_speed) * timing) ** 2
    speed_doubt = estimator.FIRST_SPEED if target.measurements == 0 else SPEED_DOUBT
    return math.hypot(math.sqrt(total) / target.pixel, 1.0 + unseen * (speed_doubt + MANOEUVRE * unseen / 2))


@compiled
def select(state: Record, stamp: float, dx: float, dy: float) -> None:
    """Starts on a new target, which is taken to move with the head until frames say otherwise."""
    towards, azimuth, pitch = _sight(state, stamp, dx, dy)
    state.over_the_top = pitch.angle > 90.0 + math.degrees(state.frame_size[1] / state.focal_px)
    upright = -1.0 if state.over_the_top else 1.0
    estimator.start(
        state.target, stamp, towards, azimuth.speed * math.cos(math.radians(pitch.angle)), pitch.speed * upright
    )
    _set_slopes(state, azimuth, pitch)
    for leak in range(LEAKS):
        mismatch.restart(state.leaks[leak])
    state.seen_at, state.unseen_for, state.slewing_for, state.output.status = stamp, 0.0, 0.0, TRACKING
    _note_error(state, stamp, towards, dx, dy, azimuth, pitch)
    for axis, motion in enumerate((azimuth, pitch)):
        state.head_speed[axis], state.error_speed[axis], state.output.omega[axis] = motion.speed, 0.0, 0.0
        state.loops[axis].integral, state.loops[axis].feed_forward = 0.0, motion.speed
        state.swings[axis].count = 0


@compiled
def see(state: Record, stamp: float, dx: float, dy: float, noise_px: float) -> None:
    """Takes a sighting. The estimate has already been moved on to `stamp`."""
    target = state.target
    towards, azimuth, pitch = _sight(state, stamp, dx, dy)
    _note_error(state, stamp, towards, dx, dy, azimuth, pitch)
    _set_slopes(state, azimuth, pitch)
    estimator.measure_scatter(target, towards)
    measured = estimator.locate(target, towards)
    state.output.ringing = False
    for axis in range(2):
        track, swings = target.tracks[axis], state.swings[axis]
        threshold = max(2.0 * target.pixel, 6.0 * math.sqrt(track.scatter))
        error = state.output.deviation[axis]
        state.output.ringing |= ringing.watch(swings, stamp, error, threshold, state.dead_time, state.sighting_gap)
        slip = (track.mean[1] - state.leaks[VIDEO_DELAY].slopes[axis]) * STAMP_JITTER * state.period
        noise = max(track.scatter * state.tune[0], (noise_px * target.pixel) ** 2) + slip**2 * state.tune[1]
        if state.law == PREDICTIVE:
            noise *= 4.0**swings.caution
        _update(state, axis, measured[axis], noise)
    for axis in range(2):
        state.axes[axis].backlash = state.leaks[AZIMUTH_BACKLASH + axis].value
    state.seen_at = stamp


@compiled
def _update(state: Record, axis: int, measured: float, noise: float) -> None:
    track = state.target.tracks[axis]
    for index in (VIDEO_DELAY, AZIMUTH_BACKLASH + axis):
        leak = state.leaks[index]
        if state.target.measurements > 4 and not track.jumps:
            change = mismatch.learn(
                leak, track, axis, measured - track.mean[0], (track.variance + noise) * state.tune[2]
            )
            mismatch.apply(leak, state.target, change)
            measured -= change * leak.slopes[axis]
        noise += state.tune[3] * leak.variance * (leak.slopes[axis] - leak.shadows[axis, 0]) ** 2
    estimator.update(track, measured, noise)
    for index in (VIDEO_DELAY, AZIMUTH_BACKLASH + axis):
        mismatch.follow(state.leaks[index], track, axis)


@compiled
def _sight(state: Record, stamp: float, dx: float, dy: float) -> tuple[Vector, Motion, Motion]:
    azimuth, pitch = exposure(state, stamp)
    return unproject(optics(state), azimuth.angle + azimuth.slack, pitch.angle + pitch.slack, dx, dy), azimuth, pitch


@compiled
def _set_slopes(state: Record, azimuth: Motion, pitch: Motion) -> None:
    on_sky = math.cos(math.radians(state.target.pitch)), -1.0 if state.over_the_top else 1.0
    for axis, motion in enumerate((azimuth, pitch)):
        state.leaks[VIDEO_DELAY].slopes[axis] = motion.speed * on_sky[axis]
        state.leaks[AZIMUTH_BACKLASH + axis].slopes[axis] = motion.side / 2 * on_sky[axis]


@compiled
def _note_error(
    state: Record, stamp: float, towards: Vector, dx: float, dy: float, azimuth: Motion, pitch: Motion
) -> None:
    """The paper's θ and ω as measured, and the head's speed over the same interval."""
    since = bound(stamp - state.stepped_at, 2.0)
    aim_x, aim_y = state.aim[0] + state.aim_speed[0] * since, state.aim[1] + state.aim_speed[1] * since
    aim = unproject(optics(state), 0.0, 0.0, aim_x, aim_y)
    head = azimuth.angle + azimuth.slack, pitch.angle + pitch.slack
    if state.law == LITERAL:
        errors = goal(unproject(optics(state), 0.0, 0.0, dx, dy), aim, 0.0, False)
    else:
        wanted = goal(towards, aim, head[0], state.over_the_top)
        errors = wanted[0] - head[0], wanted[1] - head[1]
    state.sighting_gap = max(stamp - state.seen_at, 1e-4)
    for axis in range(2):
        state.error_speed[axis] = wrap(errors[axis] - state.error[axis]) / state.sighting_gap
        state.head_speed[axis] = (head[axis] - state.head_seen[axis]) / state.sighting_gap
        state.error[axis], state.head_seen[axis] = errors[axis], head[axis]
        state.output.deviation[axis] = errors[axis] * (1.0 if axis else abs(math.cos(math.radians(head[1]))))
