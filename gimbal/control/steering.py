"""Chooses one axis's speed: the state (θ, ω, α), then γ, then the law, then what the axis can do."""

import cmath
import math

from gimbal.control.arithmetic import bound, clip
from gimbal.control.cadence import Cadence
from gimbal.control.deviation import Deviation
from gimbal.control.drive_model import DELAY, GAIN, LAG, Motion
from gimbal.control.estimator import Estimator
from gimbal.control.guidance import Goal
from gimbal.control.head_model import HeadModel
from gimbal.control.laws.paper import PaperLaw
from gimbal.control.laws.pid import PidLaw, calm_for
from gimbal.control.laws.predictive import Lead, PredictiveLaw
from gimbal.control.limits import Limits
from gimbal.control.output import BRAKING, NONE, RINGING, SPEED_LIMIT, TRACKING, TRAVEL_LIMIT, UNSEEN, Output
from gimbal.control.qnet import LoadedNet
from gimbal.control.ringing import Ringing
from gimbal.control.scales import LITERAL, PID, PREDICTIVE, paced
from gimbal.control.tuning import Tuning
from gimbal.platform.structs import Struct
from gimbal.rig import Pair
from tracker.compiling import compiled

UNSEEN_GAMMA = 0.2
INDIFFERENCE_PX = 0.4  # a stepped head does not stir for a smaller gain
DAMPED_BELOW, UNDAMPED_ABOVE = 1.2, 2.2  # radians that the mount rings by while a command stands


class Steering(Struct):
    axis: int
    law: int
    gamma: float  # NaN asks the net
    predictive: PredictiveLaw
    paper: PaperLaw
    pid: PidLaw
    ringing: Ringing

    def __init__(self, axis: int, stepped: bool, tuning: Tuning) -> None:
        self.axis, self.pid, self.ringing = axis, PidLaw(), Ringing(tuning)
        self.predictive.lag_reach = tuning.stepped_lag_reach if stepped else tuning.lag_reach
        self.predictive.inertia_reach = tuning.inertia_reach
        self.predictive.patience = tuning.stepped_patience

    @compiled
    def set_times(self, cadence: Cadence, head: HeadModel, dead_time: float) -> None:
        self.paper.pace = self.predictive.pace = paced(self.law, cadence.frames.seconds, dead_time)
        self.predictive.hold = cadence.hold()
        # Behind a safety gate a command can lead the drive by only one frame's acceleration, so braking starts late.
        self.predictive.late = max(head.drive.values[LAG] - cadence.steps.seconds, 0.0) if cadence.told > 0.5 else 0.0

    @compiled
    def predict(
        self, estimator: Estimator, limits: Limits, net: LoadedNet, goal: Goal, time: float, sent: float, output: Output
    ) -> float:
        """The predictive law's speed, for the goal at `time`."""
        axis, law, pixel = self.axis, self.predictive, estimator.model.pixel()
        head = estimator.model.heads[axis]
        acts_at, motion = sent + head.drive.values[DELAY], head.when_answering(sent)
        # The motor must be across the gears' play, on the side that pushes the camera the way it has to go.
        play = bound(goal.speed * estimator.tuning.take_up_s, head.drive.backlash / 2)
        theta = goal.angle + goal.speed * (acts_at - time) + play - motion.angle
        gamma = self._choose(net, theta * goal.on_sky, (goal.speed - motion.speed) * goal.on_sky, pixel, output)
        if output.status != TRACKING:
            gamma, output.override[axis] = UNSEEN_GAMMA, UNSEEN
        elif gamma > self.ringing.calm() + 0.05:
            gamma, output.override[axis] = self.ringing.calm(), RINGING
        omega, alpha = goal.speed - motion.speed, goal.acceleration - motion.acceleration
        feed_forward = goal.speed + goal.acceleration * (head.drive.values[LAG] + law.hold / 2)
        give, rate = self._give(estimator, goal, acts_at), estimator.model.mounts[axis].pole
        if give != 0:
            theta += (give / rate).real + self._give_s(estimator, goal) * omega
            theta += estimator.tuning.sag_share * goal.acceleration / abs(rate) ** 2
            omega, alpha = omega + give.real, alpha + (give * rate).real
            feed_forward += self._to_give(head, give, rate)
        lead = Lead(theta, omega, alpha, goal.acceleration, feed_forward)
        wanted = law.command(head, limits, lead, gamma)
        if law.braking:
            output.override[axis] = max(output.override[axis], BRAKING)
        resting = wanted if law.braking else law.resting_command(head, lead)
        indifference = INDIFFERENCE_PX * pixel / max(goal.on_sky, 0.1) / law.hold / law.patience
        return self._feasible(head, limits, motion, (wanted, resting), indifference * (self.law == PREDICTIVE), output)

    @compiled
    def react(
        self,
        estimator: Estimator,
        limits: Limits,
        net: LoadedNet,
        seen: Deviation,
        on_sky: float,
        sent: float,
        output: Output,
    ) -> float:
        """The speed of a law that acts on the frame as it is."""
        axis, head, calm = self.axis, estimator.model.heads[self.axis], self.ringing.calm()
        theta, omega, head_speed = seen.theta[axis], seen.omega[axis], seen.head_speed[axis]
        gamma = self._choose(net, theta * on_sky, omega * on_sky, estimator.model.pixel(), output)
        if self.law == PID:
            dead_time = estimator.dead_time()
            calm = min(calm, calm_for(estimator.tremors[axis].sigma / estimator.model.pixel()))
            output.gamma[axis] = self.pid.kp * calm / dead_time * estimator.period
            # The loop must not fight the shaft's giving way to the mount, so that is taken out of what it sees.
            rate, steady = estimator.model.mounts[axis].pole, Goal(0.0, 0.0, 0.0, on_sky)
            gave, given = self._give(estimator, steady, estimator.model.exposure(seen.stamp)), 0.0
            if gave != 0:
                theta += (gave / rate).real + self._give_s(estimator, steady) * omega
                given = (gave * cmath.exp(-rate * seen.gap / 2)).real
            wanted = self.pid.command(limits, head_speed - given, theta, omega + given, seen.gap, dead_time, calm)
            wanted += self._to_give(head, self._give(estimator, steady, sent + head.drive.values[DELAY]), rate)
        else:
            axis_speed = head.motion_at(sent).speed if self.law == LITERAL else head_speed
            wanted = self.paper.command(axis_speed, theta, omega, gamma)
        return self._feasible(head, limits, head.when_answering(sent), (wanted, wanted), 0.0, output)

    @compiled
    def hold(self, head: HeadModel, limits: Limits, sent: float, speed: float, output: Output) -> float:
        speed /= head.drive.values[GAIN]
        return self._feasible(head, limits, head.when_answering(sent), (speed, speed), 0.0, output)

    @compiled
    def _choose(self, net: LoadedNet, theta: float, omega: float, pixel: float, output: Output) -> float:
        """Records the state, which is in degrees on the sky, and picks γ for it."""
        axis, gamma = self.axis, self.gamma
        output.alpha[axis] = (omega - output.omega[axis]) / self.predictive.hold
        output.theta[axis], output.omega[axis], output.override[axis] = theta, omega, NONE
        if math.isnan(gamma):
            gamma = net.choose(theta, omega, output.alpha[axis], pixel, self.paper.pace)
        output.gamma[axis] = gamma
        return gamma

    @compiled
    def _give_s(self, estimator: Estimator, goal: Goal) -> float:
        """A shaft that stays behind by this time × the camera's excess speed adds half of ω × it to the damping."""
        mount = estimator.model.mounts[self.axis]
        rate = abs(mount.pole)
        if rate == 0.0 or abs(mount.gain) < 0.3 or goal.on_sky < 0.2:
            return 0.0
        share = clip((UNDAMPED_ABOVE - rate * self.predictive.hold) / (UNDAMPED_ABOVE - DAMPED_BELOW), 0.0, 1.0)
        return 2 * estimator.tuning.damping * share / rate

    @compiled
    def _give(self, estimator: Estimator, goal: Goal, time: float) -> complex:
        """The speed, as a phasor, at which the shaft then gives way to a ringing mount."""
        model, seconds = estimator.model, self._give_s(estimator, goal)
        mount = model.mounts[self.axis]
        if not seconds:
            return 0j
        since = time - model.exposure(estimator.target.time)
        missed = estimator.target.axes[self.axis].ring() * cmath.exp(mount.pole * since)
        mode = mount.mode_at(model.heads[self.axis], time) + goal.acceleration / abs(mount.pole) ** 2
        mode -= missed / mount.gain / model.on_sky(self.axis, estimator.target.pitch)
        return seconds * abs(mount.pole) ** 2 * mode

    @compiled
    def _to_give(self, head: HeadModel, give: complex, rate: complex) -> float:
        return (give * head.drive.command_for(rate) * cmath.exp(rate * self.predictive.hold / 2)).real

    @compiled
    def _feasible(
        self, head: HeadModel, limits: Limits, motion: Motion, speeds: Pair, indifference: float, output: Output
    ) -> float:
        """`speeds` are what the law wants, and what would leave the least error at rest."""
        (wanted, ideal), axis, levels = speeds, self.axis, limits.levels
        if not math.isfinite(wanted):
            return 0.0
        speed = bound(wanted, limits.max_speed)
        if speed != wanted:
            output.override[axis] = max(output.override[axis], SPEED_LIMIT)
        allowed = bound(limits.within_travel(head, motion, speed, self.predictive.hold), limits.max_speed)
        if allowed != speed:
            output.override[axis], ideal = max(output.override[axis], TRAVEL_LIMIT), allowed
        if not levels.slowest:
            return allowed
        if head.drive.last_command() == 0.0 and 2 * abs(ideal) < levels.slowest + indifference:
            return 0.0
        slower, faster = levels.around(allowed)
        return levels.nearest(allowed + bound(ideal - allowed, abs(faster - slower)))
