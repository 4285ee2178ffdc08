"""Turns a pixel offset into a bearing, with the head's angles at exposure, and feeds the estimator."""

import math

from gimbal.control import delay_search, estimator, mismatch, ringing
from gimbal.control.head_model import Motion, motion_at
from gimbal.control.laws import LITERAL, PREDICTIVE
from gimbal.control.mismatch import BACKLASH, LEAKS, ROLL, SCALE, VIDEO_DELAY
from gimbal.control.pointing import goal
from gimbal.control.records import Record, bound
from gimbal.control.state import TRACKING
from gimbal.geometry import Optics, Vector, direction, project, unproject, wrap
from gimbal.rig import Pair
from tracker.compiling import compiled

STAMP_JITTER = 0.1  # of a frame period
WANDER = 3.5  # a tracker's whole error over its frame-to-frame scatter, in variance
FRESH_START = 0.6  # seconds unseen after which a sighting says nothing about acceleration
LEAST_SWING_PX = 6.0
SPEED_DOUBT = 30.0  # px/s
MANOEUVRE = 200.0  # px/s²


@compiled
def ray(state: Record, dx: float, dy: float) -> Vector:
    """The direction of a pixel offset with the head at zero, through the scale and roll that have been learned."""
    right, forward, up = unproject(_optics(state), 0.0, 0.0, dx, dy)
    right, up = right * math.exp(-state.leaks[SCALE].value), up * math.exp(-state.leaks[SCALE + 1].value)
    length = math.sqrt(right**2 + forward**2 + up**2)
    return right / length, forward / length, up / length


@compiled
def offset_of(state: Record, stamp: float, towards: Vector) -> Pair:
    """Where a direction falls in the frame with this stamp."""
    azimuth, pitch = camera_at(state, stamp)
    right, down = project(Optics(1.0, 0.0, 1.0), azimuth, pitch, towards)
    seen = right * math.exp(state.leaks[SCALE].value), 1.0, -down * math.exp(state.leaks[SCALE + 1].value)
    return project(_optics(state), 0.0, 0.0, seen)


@compiled
def camera_at(state: Record, stamp: float) -> Pair:
    return _camera(state, _exposure(state, stamp))


@compiled
def expected(state: Record, stamp: float, ahead: float) -> Pair:
    """Where in the frame with this stamp the target will be, `ahead` seconds after it was taken."""
    return offset_of(state, stamp, estimator.direction_at(state.target, stamp + ahead))


@compiled
def background_shift(state: Record, earlier: float, stamp: float) -> Pair:
    """How far what was at the centre of an earlier frame has moved in this one."""
    return offset_of(state, stamp, direction(*camera_at(state, earlier)))


@compiled
def uncertainty(state: Record, stamp: float) -> float:
    """In pixels: what the target may have done since it was seen, and what the head's timing may be off by."""
    target, unseen, head = state.target, max(stamp - state.seen_at, 0.0), _exposure(state, stamp)
    timing = math.sqrt(state.leaks[VIDEO_DELAY].variance) + STAMP_JITTER * state.period
    total = 0.0
    for axis in range(2):
        track = target.tracks[axis]
        total += track.scatter + ((track.mean[1] - head[axis].speed * _on_sky(state, axis)) * timing) ** 2
    speed_doubt = estimator.FIRST_SPEED if target.measurements == 0 else SPEED_DOUBT
    return math.hypot(math.sqrt(total) / target.pixel, 1.0 + unseen * (speed_doubt + MANOEUVRE * unseen / 2))


@compiled
def select(state: Record, stamp: float, dx: float, dy: float) -> None:
    """Starts on a new target, which is taken to move with the head until frames say otherwise."""
    head = _exposure(state, stamp)
    state.over_the_top = head[1].angle > 90.0 + math.degrees(state.frame_size[1] / state.focal_px)
    state.unseen_for, state.slewing_for, state.lead_side, state.output.status = 0.0, 0.0, 0.0, TRACKING
    _begin(state, stamp, ray(state, dx, dy), (head[0].speed, head[1].speed))


@compiled
def see(state: Record, stamp: float, dx: float, dy: float, noise_px: float) -> None:
    """Takes a sighting. The estimate has already been moved on to `stamp`."""
    target, seen, head = state.target, ray(state, dx, dy), _exposure(state, stamp)
    towards = _bearing(seen, _camera(state, head))
    if stamp - state.seen_at > max(FRESH_START, 4 * state.period):
        speeds = target.tracks[0].mean[1] / max(_on_sky(state, 0), 0.01), target.tracks[1].mean[1] * _on_sky(state, 1)
        _begin(state, stamp, seen, speeds)
        return
    if _found_better_delay(state, stamp, dx, dy, _camera(state, head)):
        return
    _note_error(state, stamp, seen, _camera(state, head))
    estimator.measure_scatter(target, towards)
    measured = estimator.locate(target, towards)
    _set_slopes(state, seen, head, measured)
    state.output.ringing = False
    for axis in range(2):
        track, swings = target.tracks[axis], state.swings[axis]
        least = max(LEAST_SWING_PX * target.pixel, 10.0 * math.sqrt(track.scatter))
        error, error_speed, head_speed = state.output.deviation[axis], state.error_speed[axis], state.head_speed[axis]
        state.output.ringing |= ringing.watch(swings, stamp, error, error_speed, head_speed, least, state.dead_time)
        ringing.relax(swings, state.sighting_gap)
        slip = (track.mean[1] - state.leaks[VIDEO_DELAY].slopes[axis]) * STAMP_JITTER * state.period
        noise = max(track.scatter * WANDER, (noise_px * target.pixel) ** 2) + slip**2
        if state.law == PREDICTIVE:
            noise *= 4.0**swings.caution
            if swings.count >= ringing.RINGING_SWINGS - 2:
                for leak in (VIDEO_DELAY, ROLL, BACKLASH + axis, SCALE + axis):
                    mismatch.doubt_again(state.leaks[leak], state.sighting_gap / 2)
        mismatch.update(state.leaks, target, axis, measured[axis], noise)
        state.axes[axis].backlash = state.leaks[BACKLASH + axis].value


@compiled
def _found_better_delay(state: Record, stamp: float, dx: float, dy: float, camera: Pair) -> bool:
    """Adopts a video delay that explains the frames far better, and then starts the estimate afresh."""
    search, delay, tracks = state.search, state.leaks[VIDEO_DELAY], state.target.tracks
    # The rig file's optics, since every correction to the learned ones would look like roughness.
    towards = unproject(Optics(state.focal_px, state.roll, state.mirror), camera[0], camera[1], dx, dy)
    azimuth, pitch = goal(towards, (0.0, 1.0, 0.0), camera[0], state.over_the_top)
    if abs(azimuth - camera[0]) > 30.0:  # so near the zenith, angles do not add
        search.seen = 0
        return False
    offsets, noise = (azimuth - camera[0], pitch - camera[1]), tracks[0].scatter + tracks[1].scatter
    best = delay_search.look(search, state.axes, stamp, offsets, _on_sky(state, 0), delay.value, noise)
    if best < 0:
        return False
    delay.value, delay.variance = delay_search.candidate(search, best), min(search.spacing, delay.doubt) ** 2
    for index in range(ROLL, LEAKS):  # they were learned against the wrong delay
        state.leaks[index].value, state.leaks[index].variance = 0.0, state.leaks[index].doubt ** 2
    speeds = delay_search.speed(search, best, 0), delay_search.speed(search, best, 1)
    _restart(state, stamp, ray(state, dx, dy), speeds)
    return True


@compiled
def _begin(state: Record, stamp: float, seen: Vector, speeds: Pair) -> None:
    """Starts from one sighting and a guess at the target's speeds in azimuth and pitch."""
    state.search.seen = 0
    _restart(state, stamp, seen, speeds)
    for axis in range(2):
        state.loops[axis].integral, state.loops[axis].feed_forward = 0.0, speeds[axis]
        state.output.omega[axis], state.swings[axis].count = 0.0, 0


@compiled
def _restart(state: Record, stamp: float, seen: Vector, speeds: Pair) -> None:
    head = _exposure(state, stamp)
    estimator.start(state.target, stamp, _bearing(seen, _camera(state, head)))
    _set_slopes(state, seen, head, (0.0, 0.0))
    _note_error(state, stamp, seen, _camera(state, head))
    state.hindsight.count = 0
    for axis in range(2):
        state.head_speed[axis], state.error_speed[axis] = speeds[axis], 0.0
        estimator.shift(state.target.tracks[axis], 1, speeds[axis] * _on_sky(state, axis))
    for leak in range(LEAKS):
        mismatch.restart(state.leaks[leak])


@compiled
def _optics(state: Record) -> Optics:
    return Optics(state.focal_px, state.roll + state.leaks[ROLL].value, state.mirror)


@compiled
def _exposure(state: Record, stamp: float) -> tuple[Motion, Motion]:
    """The head's motion when the frame with this stamp was really taken."""
    time = stamp - state.leaks[VIDEO_DELAY].value
    return motion_at(state.axes[0], time), motion_at(state.axes[1], time)


@compiled
def _camera(state: Record, head: tuple[Motion, Motion]) -> Pair:
    return head[0].angle - head[0].play * state.axes[0].backlash, head[1].angle - head[1].play * state.axes[1].backlash


@compiled
def _bearing(seen: Vector, camera: Pair) -> Vector:
    return unproject(Optics(seen[1], 0.0, 1.0), camera[0], camera[1], seen[0], -seen[2])


@compiled
def _on_sky(state: Record, axis: int) -> float:
    """Degrees that the line of sight moves, right or up in the estimator's plane, for one degree of an axis."""
    if axis:
        return -1.0 if state.over_the_top else 1.0
    return math.cos(math.radians(state.target.pitch))


@compiled
def _set_slopes(state: Record, seen: Vector, head: tuple[Motion, Motion], surprise: Pair) -> None:
    for axis in range(2):
        state.leaks[VIDEO_DELAY].slopes[axis] = head[axis].speed * _on_sky(state, axis)
        state.leaks[BACKLASH + axis].slopes[axis] = head[axis].play * _on_sky(state, axis)
        # The offset that was expected, since the measured one holds the very surprise that it is compared with.
        offset = math.degrees(seen[2] if axis else seen[0]) * _on_sky(state, 1)
        state.leaks[SCALE + axis].slopes[axis] = offset - surprise[axis]
        state.leaks[ROLL].slopes[1 - axis] = math.radians(offset - surprise[axis]) * (-1.0 if axis else 1.0)


@compiled
def _note_error(state: Record, stamp: float, seen: Vector, camera: Pair) -> None:
    """The paper's θ and ω as measured, and the head's speed over the same interval."""
    since = bound(stamp - state.stepped_at, 2.0)
    aim = ray(state, state.aim[0] + state.aim_speed[0] * since, state.aim[1] + state.aim_speed[1] * since)
    if state.law == LITERAL:
        errors = goal(seen, aim, 0.0, False)
    else:
        azimuth, pitch = goal(_bearing(seen, camera), aim, camera[0], state.over_the_top)
        errors = azimuth - camera[0], pitch - camera[1]
    state.sighting_gap, state.seen_at = max(stamp - state.seen_at, 1e-4), stamp
    for axis in range(2):
        state.error_speed[axis] = wrap(errors[axis] - state.error[axis]) / state.sighting_gap
        state.head_speed[axis] = (camera[axis] - state.head_seen[axis]) / state.sighting_gap
        state.error[axis], state.head_seen[axis] = errors[axis], camera[axis]
    state.output.deviation[0], state.output.deviation[1] = goal(seen, aim, 0.0, False)
