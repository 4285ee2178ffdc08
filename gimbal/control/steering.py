"""Chooses both speeds: the state (θ, ω, α), then γ, then the law, then what the axis can do."""

import math

from gimbal.control import laws, qnet
from gimbal.control.estimator import direction_at
from gimbal.control.head_model import DELAY, LAG, Motion, motion_at
from gimbal.control.mismatch import VIDEO_DELAY
from gimbal.control.pointing import LEAD_SPEED, ZENITH_PX, goal, pitch_meanwhile, way_round, zenith_lead
from gimbal.control.records import Record, bound
from gimbal.control.sighting import ray
from gimbal.control.state import SEARCHING, TRACKING
from gimbal.geometry import direction
from gimbal.rig import Pair
from tracker.compiling import compiled

COAST_SECONDS = 2.5
SEARCH_SECONDS = 5.0
SEARCH_TURNS = 2.0
SEARCH_REACH = 0.75  # frames from the predicted path
UNSEEN_GAMMA = 0.2
CREEP_PX = 3.0  # px/s; from this speed the gears are kept pressed together
INDIFFERENCE_PX = 0.4  # a stepped head does not stir for a smaller gain


@compiled
def steer(state: Record, now: float) -> None:
    output, period = state.output, _hold(state)
    sent = now + state.dispatch
    delays = state.axes[0].drive[DELAY], state.axes[1].drive[DELAY]
    heads = motion_at(state.axes[0], sent + delays[0]), motion_at(state.axes[1], sent + delays[1])
    time = sent + (delays[0] + delays[1]) / 2
    # Looking ahead along the head's own motion settles which way round is shorter, once it has begun to turn.
    middle = _goal_at(state, time, now, heads[0].angle + 0.3 * heads[0].speed)
    before, after = _goal_at(state, time - period, now, middle[0]), _goal_at(state, time + period, now, middle[0])
    level = abs(math.cos(math.radians(middle[1])))
    reach = min(math.degrees(state.frame_size[0] / 2 / state.focal_px) / max(level, 1e-6), 30.0)
    turns = 0.0 if output.status == SEARCHING else way_round(state.axes[0], middle[0], reach)
    azimuth_error, lead = middle[0] + turns - heads[0].angle, 0.0
    if state.law == laws.PREDICTIVE and output.status != SEARCHING and not state.over_the_top:
        lead = zenith_lead(state, direction(*middle), direction(*after), period)
    for axis in range(2):
        limits, head, on_sky = state.axes[axis], heads[axis], 1.0 if axis else level
        angle, earlier, later = middle[axis], before[axis], after[axis]
        if axis and not state.over_the_top:
            angle, earlier = pitch_meanwhile(angle, azimuth_error), pitch_meanwhile(earlier, azimuth_error)
            later = pitch_meanwhile(later, azimuth_error)
        speed = bound((later - earlier) / (2 * period), limits.max_speed)
        acceleration = bound((later - 2 * angle + earlier) / period**2, limits.max_acceleration / 2)
        angle += speed * (sent + delays[axis] - time) + (0.0 if axis else turns)
        if lead and not axis:
            angle, speed, acceleration = angle + lead, math.copysign(LEAD_SPEED * limits.max_speed, lead), 0.0
        elif on_sky < ZENITH_PX / state.focal_px:
            angle, speed, acceleration = head.angle, 0.0, 0.0
        output.override[axis] = laws.NONE
        if state.law == laws.PREDICTIVE or output.status != TRACKING or turns != 0.0:
            wanted, resting = _predictive(state, axis, head, angle, speed, acceleration, on_sky)
        else:
            wanted = resting = _reactive(state, axis, now, on_sky)
        output.speeds[axis] = _feasible(state, axis, head, wanted, resting, on_sky)


@compiled
def _goal_at(state: Record, time: float, now: float, azimuth: float) -> Pair:
    x, y = state.aim[0] + state.aim_speed[0] * (time - now), state.aim[1] + state.aim_speed[1] * (time - now)
    if state.output.status == SEARCHING:
        progress = max(state.unseen_for + time - now - COAST_SECONDS, 0.0) / SEARCH_SECONDS
        phase = 2 * math.pi * SEARCH_TURNS
        gentle = math.radians(min(state.axes[0].max_speed, state.axes[1].max_speed)) * SEARCH_SECONDS / phase / 3
        x += progress * math.sin(progress * phase) * min(SEARCH_REACH * state.frame_size[0], gentle * state.focal_px)
        y += progress * math.cos(progress * phase) * min(SEARCH_REACH * state.frame_size[1], gentle * state.focal_px)
    towards = direction_at(state.target, time + state.leaks[VIDEO_DELAY].value)
    return goal(towards, ray(state, x, y), azimuth, state.over_the_top)


@compiled
def _gamma(state: Record, axis: int, theta: float, omega: float) -> float:
    """Records the state, which is in degrees on the sky, and picks γ for it."""
    output = state.output
    output.alpha[axis] = (omega - output.omega[axis]) / state.period
    output.theta[axis], output.omega[axis] = theta, omega
    gamma = state.gamma[axis]
    if math.isnan(gamma):
        gamma = qnet.choose(state.net, theta, omega, output.alpha[axis], state.target.pixel, state.pace)
    output.gamma[axis] = gamma
    return gamma


@compiled
def _predictive(
    state: Record, axis: int, head: Motion, angle: float, speed: float, acceleration: float, on_sky: float
) -> Pair:
    """The paper's equation, on what is predicted for the time when the command will act.

    Returns the command, and the one after which the axis would drift to rest on its goal.
    """
    limits, override, period = state.axes[axis], state.output.override, _hold(state)
    # The motor must be across the gears' play, on the side that pushes the camera the way it has to go.
    play = limits.backlash / 2 * bound(speed * on_sky / state.target.pixel / CREEP_PX, 1.0)
    theta, omega = angle + play - head.angle, speed - head.speed
    gamma, calm = _gamma(state, axis, theta * on_sky, omega * on_sky), 0.7 ** state.swings[axis].caution
    if state.output.status != TRACKING:
        gamma, override[axis] = UNSEEN_GAMMA, laws.UNSEEN
    elif gamma > calm + 0.05:
        gamma, override[axis] = calm, laws.RINGING
    closing = laws.closing_speed(theta, gamma, max(state.pace, period))
    # Behind a safety gate a command can lead the drive by only one frame's acceleration, so braking starts late.
    late = max(limits.drive[LAG] - state.period, 0.0) if state.told > 0.5 else 0.0
    braked = laws.brakeable(limits, closing, theta, omega, acceleration, period, late)
    wanted = laws.setpoint_for(limits, head.speed, speed + acceleration * period + braked, period)
    if braked != closing:
        override[axis] = max(override[axis], laws.BRAKING)
        return wanted, wanted
    return wanted, laws.resting_setpoint(limits, theta, omega, speed, acceleration, period)


@compiled
def _reactive(state: Record, axis: int, now: float, on_sky: float) -> float:
    """The laws that act on the frame as it is."""
    theta, omega, limits = state.error[axis], state.error_speed[axis], state.axes[axis]
    gamma = _gamma(state, axis, theta * on_sky, omega * on_sky)
    if state.law == laws.PID:
        state.output.gamma[axis] = state.loops[axis].kp * state.period
        return laws.pid(state.loops[axis], limits, state.head_speed[axis] + omega, theta, omega, state.sighting_gap)
    axis_speed = motion_at(limits, now).speed if state.law == laws.LITERAL else state.head_speed[axis]
    return laws.paper(axis_speed, theta, omega, gamma, state.pace)


@compiled
def _feasible(state: Record, axis: int, head: Motion, wanted: float, resting: float, on_sky: float) -> float:
    limits, override = state.axes[axis], state.output.override
    if not math.isfinite(wanted):
        return 0.0
    speed = bound(wanted, limits.max_speed)
    if speed != wanted:
        override[axis] = max(override[axis], laws.SPEED_LIMIT)
    allowed = laws.within_travel(limits, head.angle, head.speed, speed, _hold(state))
    if allowed != speed:
        override[axis] = max(override[axis], laws.TRAVEL_LIMIT)
    indifference = INDIFFERENCE_PX * state.target.pixel / max(on_sky, 0.1) / state.period
    return laws.on_level(
        limits, allowed, resting if allowed == speed else allowed, indifference * (state.law == laws.PREDICTIVE)
    )


@compiled
def _hold(state: Record) -> float:
    """Seconds for which a command will stand."""
    return max(state.period, state.line_period)
