"""The whole controller, compiled. `Controller` calls it from Python, and the fast simulator directly."""

import math
from collections.abc import Sequence

from gimbal.control.arithmetic import clip
from gimbal.control.cadence import Cadence
from gimbal.control.coasting import COAST_S, STEADY_S, Coasting, slowed_from
from gimbal.control.cue_lead import CueLead
from gimbal.control.deviation import Deviation
from gimbal.control.drive_model import DELAY
from gimbal.control.estimator import Estimator
from gimbal.control.guidance import Guidance
from gimbal.control.output import (
    COASTING,
    CUED,
    DRIVEN_OUT,
    LOST,
    NO_CAUSE,
    NONE,
    RANG,
    SEARCHING,
    STUCK,
    TRACKING,
    Output,
)
from gimbal.control.qnet import LoadedNet
from gimbal.control.scales import LITERAL, PREDICTIVE
from gimbal.control.steering import Steering
from gimbal.control.stuck import StuckCheck
from gimbal.control.tuning import Tuning
from gimbal.geometry import angles, wrap
from gimbal.platform.structs import Struct, array
from gimbal.rig import Pair, Rig
from tracker.compiling import compiled

WATCH_S = 60.0  # for which a lost target is still taken up if it shows itself
LONG_SILENCE_S = 0.3  # without a report, as when the link is down
LEAST_SWING_PX, SWING_SIGMAS = 6.0, 8.0
RANG_LATELY_S = 1.0


class Loop(Struct):
    output: Output
    estimator: Estimator
    guidance: Guidance
    axes: Sequence[Steering] = array(Steering, 2)
    net: LoadedNet
    cadence: Cadence
    coasting: Coasting
    deviation: Deviation
    stuck: StuckCheck
    lead: CueLead
    watch_until: float
    found_blemish: bool

    def __init__(self, rig: Rig, tuning: Tuning) -> None:
        self.estimator, self.guidance, self.cadence = Estimator(rig, tuning), Guidance(rig), Cadence(rig.camera.period)
        self.axes = [Steering(n, limits.levels.slowest > 0, tuning) for n, limits in enumerate(self.guidance.limits)]
        self.watch_until = -math.inf

    @compiled
    def observe(self, time: float, azimuth: float, pitch: float, azimuth_speed: float, pitch_speed: float) -> None:
        model = self.estimator.model
        unreported_from = self.cadence.reported_at + LONG_SILENCE_S
        blindly = self.output.status == TRACKING and self.estimator.seen_at() > unreported_from
        believed, self.cadence.reported_at = self.head_at(time) if blindly else (0.0, 0.0), time
        model.heads[0].observe(time, azimuth, azimuth_speed)
        model.heads[1].observe(time, pitch, pitch_speed)
        if blindly:
            now = self.head_at(time)
            if math.hypot(now[0] - believed[0], now[1] - believed[1]) > 3 * model.pixel():
                self.estimator.start_afresh()  # the last bearings rest on wrong angles
                self._note_sighting()

    @compiled
    def commanded(self, time: float, azimuth_speed: float, pitch_speed: float) -> None:
        replaces = self.cadence.replaces_step(time)
        for axis, speed in enumerate((azimuth_speed, pitch_speed)):
            if replaces:
                self.estimator.model.heads[axis].drive.retract(self.cadence.steps.last)
            self.estimator.model.heads[axis].command(time, speed)

    @compiled
    def head_at(self, time: float) -> Pair:
        heads = self.estimator.model.heads
        return heads[0].motion_at(time).angle, heads[1].motion_at(time).angle

    @compiled
    def select(self, stamp: float, dx: float, dy: float) -> None:
        self.estimator.select(stamp, dx, dy)
        self.estimator.contradicted, self.estimator.unanswered, self.guidance.zenith.side = False, False, 0.0
        self.output.status, self.output.cause = TRACKING, NO_CAUSE
        self.coasting.reset()
        self._note_sighting()
        self.estimator.model.mark()

    @compiled
    def release(self) -> None:
        self.output.status, self.output.cause, self.watch_until = LOST, NO_CAUSE, -math.inf

    @compiled
    def resume(self, now: float) -> None:
        self._catch_up(now)
        self.coasting.unseen_s, self.estimator.contradicted = 0.0, False
        self.output.status, self.output.cause = COASTING, NO_CAUSE

    @compiled
    def looks(self, stamp: float) -> bool:
        """Whether a sighting would be taken."""
        return self.output.status not in (LOST, CUED) or stamp < self.watch_until

    @compiled
    def step(self, stamp: float, now: float, dx: float, dy: float, noise_px: float) -> None:
        """One frame. `dx` is NaN if the target was not seen. The result is left in `output`."""
        output, cadence, model = self.output, self.cadence, self.estimator.model
        waited = clip(now - cadence.steps.last, 0.0, cadence.frames.seconds)
        cadence.step(stamp, now)
        self.guidance.aim.step(now, cadence.steps.seconds)
        self.estimator.period = cadence.frames.seconds
        news = self.looks(stamp) and stamp > self.estimator.target.time
        if output.status == CUED and not self.lead.ready and not (news and math.isfinite(dx)):
            self._lose_cue(now)
        if self.lead.ready:
            self._follow_cue(waited)
        elif news:
            self.take(stamp, dx, dy, noise_px)
        elif output.status == TRACKING and self.coasting.unseen_s < STEADY_S:
            self.coasting.unseen_s += waited  # a frame that is no newer must not keep the head going for ever
        elif output.status != LOST:
            self._catch_up(now)
            self._miss(max(stamp, self.estimator.target.time), waited)
        model.advance(stamp)
        output.head[0], output.head[1] = model.camera_at(stamp)
        if output.status == LOST:
            self._rest()
        else:
            azimuth, output.bearing[1] = angles(self.estimator.target.bearing_at(stamp))
            output.bearing[0] = output.head[0] + wrap(azimuth - output.head[0])
            self._steer(now)
        for axis in range(2 * cadence.assumed_sent):
            model.heads[axis].command(now, output.speeds[axis])

    @compiled
    def take(self, stamp: float, dx: float, dy: float, noise_px: float) -> None:
        """A frame's news, without steering."""
        estimator, output, seconds = self.estimator, self.output, stamp - self.estimator.target.time
        seen = math.isfinite(dx) and math.isfinite(dy)
        if not seen and output.status == TRACKING:
            self._look_back()
        self._predict(stamp)
        if seen:
            estimator.see(stamp, dx, dy, noise_px)
            output.status, output.cause = TRACKING, NO_CAUSE
            self.coasting.reset()
            self._note_sighting()
            self._check_sighting(stamp, noise_px)
        elif output.status != LOST:
            self._miss(stamp, seconds)
        if estimator.contradicted:
            self._give_up(DRIVEN_OUT)

    @compiled
    def _follow_cue(self, seconds: float) -> None:
        output, estimator, self.lead.ready = self.output, self.estimator, False
        if output.status != CUED:  # a target that is kept or watched for stays so for as long as the cue leads
            self.watch_until = math.inf if self.looks(self.lead.start) else -math.inf
        afresh = output.status in (LOST, SEARCHING)
        if not afresh and self.lead.start > estimator.target.time:
            estimator.predict(self.lead.start, False, False)
        self.lead.draw(estimator, seconds, afresh)
        self.coasting.unseen_s += seconds
        output.status, output.deviation[:], output.ringing = CUED, math.nan, False

    @compiled
    def _lose_cue(self, now: float) -> None:
        """Only sightings may keep the head going."""
        coasts = self.looks(now) and self.coasting.unseen_s < COAST_S
        self.output.status, self.watch_until = COASTING if coasts else LOST, min(self.watch_until, now + WATCH_S)
        if not coasts:
            self.estimator.target.limit(0.0, 0.0)

    @compiled
    def _look_back(self) -> None:
        """A target that slides behind something seems to slow down, and one near the edge may be driven out."""
        estimator, newest = self.estimator, self.estimator.sightings.newest()
        doubted = estimator.sightings.first_doubted()
        if doubted < estimator.sightings.count and slowed_from(estimator, doubted):
            estimator.replay(doubted - 1)
        elif math.hypot(newest.x, newest.y) * estimator.model.focal_px > estimator.model.frame_px[1] / 4:
            estimator.check_model(True)

    @compiled
    def _note_sighting(self) -> None:
        estimator, last, literal = self.estimator, self.estimator.sightings.count - 1, self.axes[0].law == LITERAL
        if estimator.replays != self.deviation.replays and last > estimator.started:
            self.deviation.take(estimator, last - 1, self.guidance.aim, literal)
        self.deviation.take(estimator, last, self.guidance.aim, literal)
        self.output.deviation[0], self.output.deviation[1] = self.deviation.in_frame[0], self.deviation.in_frame[1]
        self.deviation.replays = estimator.replays
        if last == estimator.started:
            self.stuck.restart(last)
            self.guidance.parking.restart()
            for axis in range(2):
                self.axes[axis].pid.restart(self.deviation.head_speed[axis])
                self.output.omega[axis], self.axes[axis].ringing.count = 0.0, 0

    @compiled
    def _check_sighting(self, stamp: float, noise_px: float) -> None:
        estimator, seen, dead_time = self.estimator, self.deviation, self.estimator.dead_time()
        least, self.output.ringing = max(LEAST_SWING_PX, SWING_SIGMAS * noise_px) * estimator.model.pixel(), False
        for axis in range(2):
            ringing = self.axes[axis].ringing
            ringing.mount_known = estimator.model.mounts[axis].pole != 0
            if not self.guidance.diverted:
                ringing.watch(
                    stamp, seen.in_frame[axis], seen.frame_speed[axis], seen.head_speed[axis], least, dead_time
                )
            ringing.relax(seen.gap, estimator.identification.unexplained[axis])
            estimator.identification.unexplained[axis] = 1.0
            self.output.ringing |= ringing.rings()
            estimator.calms[axis], estimator.swung[axis] = ringing.calm(), stamp - ringing.began < 2 * dead_time
            if ringing.count >= estimator.tuning.alarming_swings:
                estimator.suspect_model(seen.gap)
            if ringing.hopeless(stamp):
                self._give_up(RANG)
        if self.axes[0].law == PREDICTIVE:
            self.guidance.parking.take(estimator, seen.gap)
        else:
            self.guidance.parking.restart()
        if self.stuck.is_stuck(estimator, self.guidance.aim.at(stamp)):
            self._disown_sightings(stamp)
        elif self.stuck.since() == estimator.sightings.count - 1:
            estimator.model.mark()
        estimator.unanswered = self.stuck.unanswered(estimator, self.guidance.aim.at(stamp))

    @compiled
    def _disown_sightings(self, stamp: float) -> None:
        """Goes back to what was believed before a blemish was taken for the target."""
        estimator, self.found_blemish = self.estimator, True
        estimator.model.unlearn()
        if self.stuck.since() - estimator.sightings.oldest < 3:
            self._give_up(STUCK)
            return
        estimator.replay(self.stuck.since() - 1)
        self.stuck.restart(estimator.sightings.count)
        self.axes[0].ringing.rang_at = self.axes[1].ringing.rang_at = -math.inf
        self._predict(stamp)
        self._miss(stamp, 0.0)

    @compiled
    def _give_up(self, cause: int) -> None:
        self.output.status, self.output.cause, self.watch_until = LOST, cause, -math.inf
        self.estimator.target.limit(0.0, 0.0)
        for axis in range(2):
            self.axes[axis].ringing.cornered_at = math.inf

    @compiled
    def _catch_up(self, now: float) -> None:
        self._predict(now - 2 * self.estimator.dead_time())  # short of any frame that may still be on its way

    @compiled
    def _predict(self, stamp: float) -> None:
        if self.output.status == CUED:
            self.estimator.predict(max(stamp, self.estimator.target.time), False, False)
            return
        rang_at = max(self.axes[0].ringing.rang_at, self.axes[1].ringing.rang_at)
        rang = self.estimator.seen_at() - rang_at < RANG_LATELY_S
        self.coasting.predict(self.estimator, stamp, self.estimator.dead_time(), rang)

    @compiled
    def _miss(self, stamp: float, seconds: float) -> None:
        """Leads from coasting to searching to lost."""
        output, model, guidance, target = self.output, self.estimator.model, self.guidance, self.estimator.target
        output.deviation[:], output.ringing = math.nan, False
        across, up = guidance.limits[0], guidance.limits[1]
        x, y = model.offset_of(stamp, target.bearing_at(stamp))
        out_of_view = abs(x) > model.frame_px[0] / 2 or abs(y) > model.frame_px[1] / 2
        held_up = guidance.diverted or abs(output.speeds[0]) > across.max_speed / 2
        self.coasting.count(self.estimator, seconds, output.status != SEARCHING and out_of_view and held_up)
        if self.coasting.unseen_s <= COAST_S:
            output.status = COASTING
            return
        if output.status != SEARCHING:
            ahead_x, ahead_y = model.offset_of(stamp, target.bearing_at(stamp + 1.0))
            guidance.search.begin(math.atan2(ahead_y - y, ahead_x - x))
        field = model.field(0) / max(abs(model.on_sky(0, target.pitch)), 0.5)
        speed, acceleration = min(across.max_speed, up.max_speed), min(across.max_acceleration, up.max_acceleration)
        guidance.search.advance(min(seconds, 4 * self.estimator.period), field, speed, acceleration)
        output.status = SEARCHING
        if guidance.search.finished():
            output.status, self.watch_until = LOST, stamp + WATCH_S

    @compiled
    def _steer(self, now: float) -> None:
        estimator, output, guidance, heads = self.estimator, self.output, self.guidance, self.estimator.model.heads
        guidance.aim.shift = self.stuck.shift if self.stuck.probing() and output.status == TRACKING else 0.0
        sent, predictive = now + self.cadence.dispatch, self.axes[0].law == PREDICTIVE
        time = sent + (heads[0].drive.values[DELAY] + heads[1].drive.values[DELAY]) / 2
        goals = guidance.goals(
            estimator, output.status, time, self.cadence.hold(), predictive and output.status != SEARCHING
        )
        for axis in range(2):
            steering, limits, goal = self.axes[axis], guidance.limits[axis], goals[axis]
            steering.set_times(self.cadence, heads[axis], self.estimator.dead_time())
            if self.stuck.holding() and output.status == TRACKING:
                output.speeds[axis] = steering.hold(heads[axis], limits, sent, self.stuck.speeds[axis], output)
            elif predictive or output.status != TRACKING or guidance.diverted:
                output.speeds[axis] = steering.predict(estimator, limits, self.net, goal, time, sent, output)
            else:
                output.speeds[axis] = steering.react(
                    estimator, limits, self.net, self.deviation, goal.on_sky, sent, output
                )

    @compiled
    def _rest(self) -> None:
        output = self.output
        output.speeds[:] = output.theta[:] = output.omega[:] = output.alpha[:] = output.gamma[:] = 0.0
        output.deviation[:] = output.bearing[:] = math.nan
        output.override[:], output.ringing = NONE, False
