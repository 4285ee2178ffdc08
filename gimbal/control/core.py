"""The controller's compiled entry points. `Controller` calls them from Python, and the fast simulator directly."""

import math

from gimbal.control import estimator, head_model, hindsight, laws, mismatch, sighting, steering
from gimbal.control.records import Record, clip
from gimbal.control.state import COASTING, LOST, SEARCHING, TRACKING
from gimbal.control.steering import COAST_SECONDS, SEARCH_SECONDS
from gimbal.geometry import angles, wrap
from gimbal.rig import Pair
from tracker.compiling import compiled

STEADY_SECONDS = 0.15  # unseen for less than this, the target is still expected to keep its acceleration
LONGEST_SLEW = 10.0  # seconds that the timers wait for a head that is still on its way to the predicted path


@compiled
def observe(state: Record, time: float, azimuth: float, pitch: float, azimuth_speed: float, pitch_speed: float) -> None:
    head_model.observe(state.axes[0], time, azimuth, azimuth_speed)
    head_model.observe(state.axes[1], time, pitch, pitch_speed)


@compiled
def commanded(state: Record, time: float, azimuth_speed: float, pitch_speed: float) -> None:
    """What really went out. The first word after a step takes the place of that step's own output."""
    first = state.awaiting_word and time >= state.stepped_at
    for axis, speed in enumerate((azimuth_speed, pitch_speed)):
        if first and state.assumed_sent and time - state.stepped_at < state.period / 2:
            head_model.retract(state.axes[axis], state.stepped_at)
        head_model.command(state.axes[axis], time, speed)
    if first:
        state.awaiting_word = False
        state.dispatch += 0.1 * (min(time - state.stepped_at, state.period) - state.dispatch)


@compiled
def head_at(state: Record, time: float) -> Pair:
    return head_model.motion_at(state.axes[0], time).angle, head_model.motion_at(state.axes[1], time).angle


@compiled
def resume(state: Record, now: float) -> None:
    _predict(state, now - 2 * state.dead_time)  # short of any frame that may still be on its way
    state.output.status, state.unseen_for, state.slewing_for = COASTING, 0.0, 0.0


@compiled
def step(state: Record, stamp: float, now: float, dx: float, dy: float, noise_px: float) -> None:
    """One frame. `dx` is NaN if the target was not seen. The result is left in `state.output`."""
    output, waited = state.output, clip(now - state.stepped_at, 0.0, state.period)
    _note_step(state, now)
    if output.status != LOST and stamp > state.target.time:
        advance(state, stamp, dx, dy, noise_px)
    elif output.status == TRACKING and state.unseen_for < STEADY_SECONDS:
        state.unseen_for += waited  # a frame that is no newer says nothing, and must not keep the head going for ever
    elif output.status != LOST:
        _miss(state, waited)
    output.head[0], output.head[1] = sighting.camera_at(state, stamp)
    if output.status == LOST:
        _rest(state)
    else:
        bearing = estimator.direction_at(state.target, stamp)
        azimuth, output.bearing[1] = angles(bearing)
        output.bearing[0] = output.head[0] + wrap(azimuth - output.head[0])
        steering.steer(state, now)
    state.assumed_sent, state.awaiting_word = state.told < 0.5, True
    if state.assumed_sent:
        for axis in range(2):
            head_model.command(state.axes[axis], now, output.speeds[axis])


@compiled
def _note_step(state: Record, now: float) -> None:
    seconds = now - state.stepped_at
    if math.isfinite(seconds):
        state.told += 0.25 * ((not state.awaiting_word) - state.told)
    for axis in range(2):
        if seconds > state.period / 4:
            # An aim that moved the same way twice running is in motion. One that moved once has jumped.
            slope, last = (state.aim[axis] - state.aim_before[axis]) / seconds, state.aim_slope[axis]
            state.aim_speed[axis] = clip(slope, min(2 * last, 0.0), max(2 * last, 0.0))
            state.aim_slope[axis], state.aim_before[axis] = slope, state.aim[axis]
    if state.period / 4 < seconds < 4 * state.period:
        state.period += 0.03 * (seconds - state.period)
    state.stepped_at = now


@compiled
def advance(state: Record, stamp: float, dx: float, dy: float, noise_px: float) -> None:
    output, target = state.output, state.target
    seconds = stamp - target.time
    seen = math.isfinite(dx) and math.isfinite(dy)
    if not seen and output.status == TRACKING:
        trusted = hindsight.trusted(state.hindsight)
        if trusted >= 0:
            state.target = state.hindsight.estimates[trusted]
        state.hindsight.count = 0
    _predict(state, stamp)
    for leak in range(mismatch.LEAKS):
        mismatch.predict(state.leaks[leak], target)
    if seen:
        sighting.see(state, stamp, dx, dy, noise_px)
        hindsight.keep(state.hindsight, target, noise_px)
        output.status, state.unseen_for, state.slewing_for = TRACKING, 0.0, 0.0
    else:
        _miss(state, seconds)


@compiled
def _miss(state: Record, seconds: float) -> None:
    """Runs the timers that lead from coasting to searching to lost."""
    output = state.output
    output.deviation[0] = output.deviation[1] = math.nan
    output.ringing = False
    out_of_view = abs(output.theta[0]) > math.degrees(state.frame_size[0] / 2 / state.focal_px)
    slewing = abs(output.speeds[0]) > state.axes[0].max_speed / 2
    if output.status != SEARCHING and out_of_view and slewing and state.slewing_for < LONGEST_SLEW:
        state.slewing_for += seconds
    else:
        state.unseen_for += min(seconds, 4 * state.period)
    output.status = COASTING
    if state.unseen_for > COAST_SECONDS:
        output.status = SEARCHING if state.unseen_for <= COAST_SECONDS + SEARCH_SECONDS else LOST


@compiled
def _predict(state: Record, stamp: float) -> None:
    unseen_from = state.seen_at + max(STEADY_SECONDS, 1.5 * state.period)
    estimator.predict(state.target, stamp, unseen_from, state.seen_at + state.slewing_for + COAST_SECONDS)


@compiled
def _rest(state: Record) -> None:
    output = state.output
    output.ringing = False
    for axis in range(2):
        output.speeds[axis] = output.theta[axis] = output.omega[axis] = output.alpha[axis] = output.gamma[axis] = 0.0
        output.deviation[axis] = output.bearing[axis] = math.nan
        output.override[axis] = laws.NONE
