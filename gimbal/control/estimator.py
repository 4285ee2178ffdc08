"""Sightings in, and out come the target's path and a better model of the rig."""

import math
from collections.abc import Sequence

import numpy as np

from gimbal.control.biases import SCALE, VIDEO_DELAY
from gimbal.control.identification import CONTRADICTED, CORRECTED, RIG_FILE_PROOF, WINDOW_S, Identification
from gimbal.control.imm import ACCELERATION, FIRST_SPEED_PX, SPEED, Disturbance, observed
from gimbal.control.mount import passes_for_a_target
from gimbal.control.noise import NoiseMeter
from gimbal.control.rig_model import RigModel
from gimbal.control.sightings import Sightings
from gimbal.control.target import Disturbances, Target
from gimbal.control.tremor import Tremor
from gimbal.control.tuning import Tuning
from gimbal.geometry import Vector
from gimbal.platform.structs import Struct, array
from gimbal.rig import Pair, Rig
from tracker.compiling import compiled

STAMP_JITTER = 0.1  # of a frame period
FRESH_START_S = 0.6  # unseen for longer, a sighting says nothing about acceleration
REPLAY_S = 1.5
GROSS_SHARE, GROSS_S = 0.3, 0.03  # a σ of a latency that has not been put to the test
TREMOR_INTERVAL = 2  # sightings between two looks at the model, while doubt of it holds the filter back
SPEED_DOUBT_PX, MANOEUVRE_PX = 30.0, 200.0  # px/s and px/s², of an unseen target


class Estimator(Struct):
    model: RigModel
    target: Target
    sightings: Sightings
    noise: NoiseMeter
    identification: Identification
    tremors: Sequence[Tremor] = array(Tremor, 2)
    tuning: Tuning
    period: float  # between frames
    calms: np.ndarray = array(float, 2)  # the share of its usual bandwidth that each axis may have
    swung: np.ndarray = array(np.uint8, 2)  # the target has just swung back, so a jump is likely the head's doing
    started: int  # the sighting that the filter began with
    replays: int
    unanswered: bool  # the target stays put in the picture, so the model is not checked
    contradicted: bool  # the picture answers the head in a way that no model can

    def __init__(self, rig: Rig, tuning: Tuning) -> None:
        self.model, self.tuning, self.period = RigModel(rig), tuning, rig.camera.period
        self.calms[:], self.identification.tuning, self.identification.corrected_at = 1.0, tuning, -math.inf
        for axis, (track, tremor) in enumerate(zip(self.target.axes, self.tremors, strict=True)):
            track.tuning, tremor.tuning, tremor.axis = tuning, tuning, axis

    @compiled
    def select(self, stamp: float, dx: float, dy: float) -> None:
        """Starts on a new target, which is taken to move with the head until frames say otherwise."""
        model, sightings = self.model, self.sightings
        model.over_the_top = model.heads[1].motion_at(model.exposure(stamp)).angle > 90.0 + model.field(1)
        sightings.count = sightings.oldest = sightings.first = 0
        self._add(stamp, dx, dy, 0.0)
        self._start(0, self._head_speeds(0))
        self.identification.restart(0)

    @compiled
    def start_unseen(self, stamp: float, bearing: Vector) -> None:
        self.target.axes[0].pixel = self.target.axes[1].pixel = self.model.pixel()
        self.target.start(stamp, bearing, (0.0, 0.0), self._disturbances())

    @compiled
    def start_afresh(self) -> None:
        """From the newest sighting alone."""
        number = self.sightings.oldest = self.sightings.first = self.sightings.count - 1
        self.model.resolve(self.sightings.newest())
        self._start(number, self._head_speeds(number))

    @compiled
    def predict(self, stamp: float, unseen: bool, slowing: bool) -> None:
        seconds = stamp - self.target.time
        self.target.predict(stamp, self._disturbances(), unseen, slowing)
        self.model.biases.predict(self.target, seconds)

    @compiled
    def see(self, stamp: float, dx: float, dy: float, noise_px: float) -> None:
        """Takes a sighting. The estimate has already been moved on to `stamp`."""
        sightings, fresh = self.sightings, stamp - self.seen_at() > max(FRESH_START_S, 4 * self.period)
        self._add(stamp, dx, dy, noise_px)
        number = sightings.count - 1
        if fresh:
            sightings.first = number
            self._start(number, self.target.speeds())
        else:
            self.target.turn = 0.0
            self._update(number, number > self.started + 2)
        if not self.unanswered and self.identification.is_due(number, self.noise.short[0] + self.noise.short[1]):
            self.check_model(False)

    @compiled
    def suspect_model(self, seconds: float) -> None:
        self.identification.hurry(self.sightings.count)
        for bias in (VIDEO_DELAY, SCALE, SCALE + 1):
            self.model.biases.doubt(bias, self.tuning.doubt_rate * seconds)

    @compiled
    def check_model(self, last_chance: bool) -> None:
        verdict = self.identification.check(self.model, self.sightings, self.period)
        self.contradicted |= verdict == CONTRADICTED and (last_chance or self.identification.contradictions > 1)
        if verdict == CORRECTED:
            self.replay(self.sightings.count - 1)

    @compiled
    def replay(self, last: int) -> None:
        """Forgets the sightings after this one, and works the estimate out again from those before, as now modelled."""
        sightings = self.sightings
        sightings.count, self.replays = last + 1, self.replays + 1
        for number in range(sightings.before(self.seen_at() - 2 * REPLAY_S), sightings.count):
            self.model.resolve(sightings.at(number))
        first = last
        while first > sightings.oldest and sightings.at(first - 1).stamp > self.seen_at() - REPLAY_S:
            if first == sightings.first or sightings.at(first).stamp - sightings.at(first - 1).stamp > FRESH_START_S:
                break
            first -= 1
        sightings.first = min(sightings.first, first)
        self._start(first, self._head_speeds(first))
        for number in range(first + 1, last + 1):
            self.predict(sightings.at(number).stamp, False, False)
            self._update(number, False)

    @compiled
    def dead_time(self) -> float:
        return self.model.delays() + self.period / 2

    @compiled
    def timing_sigma(self) -> float:
        """How far the latency may still be grossly wrong. It falls as the model stands more shaking."""
        proof = (self.identification.proofs[0] + self.identification.proofs[1]) / RIG_FILE_PROOF
        return (GROSS_SHARE * self.model.latency + GROSS_S) / math.sqrt(1.0 + proof)

    @compiled
    def seen_at(self) -> float:
        return self.sightings.newest().stamp

    @compiled
    def uncertainty(self, stamp: float) -> float:
        """In pixels: what the target may have done since it was seen, and what the head's timing may be off by."""
        model, unseen, total = self.model, max(stamp - self.seen_at(), 0.0), 0.0
        timing = math.sqrt(model.biases.variances[VIDEO_DELAY]) + STAMP_JITTER * self.period + self.timing_sigma()
        for axis in range(2):
            head_speed = model.heads[axis].motion_at(model.exposure(stamp)).speed * model.on_sky(
                axis, self.target.pitch
            )
            total += self.noise.short[axis] + ((self.target.axes[axis].mean[SPEED] - head_speed) * timing) ** 2
        doubt = FIRST_SPEED_PX if self.started == self.sightings.count - 1 else SPEED_DOUBT_PX
        return math.hypot(math.sqrt(total) / model.pixel(), 1.0 + unseen * (doubt + MANOEUVRE_PX * unseen / 2))

    @compiled
    def _add(self, stamp: float, dx: float, dy: float, noise_px: float) -> None:
        model = self.model
        self.sightings.add(stamp, dx / model.focal_px, dy / model.focal_px, noise_px * model.pixel())
        self.target.axes[0].pixel = self.target.axes[1].pixel = model.pixel()
        model.resolve(self.sightings.newest())

    @compiled
    def _head_speeds(self, number: int) -> Pair:
        speeds, pitch = self.sightings.at(number).speeds, self.sightings.at(number).head[1]
        return speeds[0] * abs(self.model.on_sky(0, pitch)) * self.model.on_sky(1, pitch), speeds[
            1
        ] * self.model.on_sky(1, pitch)

    @compiled
    def _start(self, number: int, speeds: Pair) -> None:
        sighting, self.started = self.sightings.at(number), number
        self.tremors[0].start(math.degrees(sighting.x))
        self.tremors[1].start(-math.degrees(sighting.y))
        self.noise.start(self.tuning.first_noise_px * self.model.pixel())
        self.target.start(sighting.stamp, sighting.bearing(), speeds, self._disturbances())
        self.model.set_slopes(sighting, self.target.pitch, (0.0, 0.0))
        self.model.biases.restart()

    @compiled
    def _update(self, number: int, learn: bool) -> None:
        sighting, target, biases = self.sightings.at(number), self.target, self.model.biases
        self.noise.take(self.sightings, number, self.started, target, self.period)
        measured = target.locate(sighting.bearing())
        innovation = measured[0] - observed(target.axes[0].mean), measured[1] - observed(target.axes[1].mean)
        self.model.set_slopes(sighting, target.pitch, innovation)
        gap = sighting.stamp - self.sightings.at(number - 1).stamp
        first = self.sightings.first  # a fit across a gap in the sightings is not worth hurrying for
        unbroken = first == self.sightings.oldest or sighting.stamp - self.sightings.at(first).stamp > WINDOW_S
        jump_s = self.tuning.jump_dead_times * self.dead_time()
        for axis in range(2):
            track, tremor = target.axes[axis], self.tremors[axis]
            slip = (track.mean[SPEED] - biases.slopes[VIDEO_DELAY, axis]) * STAMP_JITTER * self.period
            white = max(self._disturbance(axis).white, sighting.sigma**2) + slip**2
            tremor.take(self.model, sighting, gap, track.mean[ACCELERATION], self.identification.fidelities[axis])
            if learn and unbroken and tremor.sigma**2 > white:
                self.identification.look_within(number, TREMOR_INTERVAL)
            white += tremor.sigma**2
            biases.update(
                target, axis, measured[axis], white, learn, jump_s * (self.calms[axis] == 1.0) * (not self.swung[axis])
            )

    @compiled
    def _disturbances(self) -> Disturbances:
        return self._disturbance(0), self._disturbance(1)

    @compiled
    def _disturbance(self, axis: int) -> Disturbance:
        tuning, short, mount = self.tuning, self.noise.short[axis], self.model.mounts[axis]
        shimmer = tuning.shimmer_share * short + tuning.shimmer_excess * max(self.noise.long[axis] - short, 0.0)
        ring = tuning.ring_noise * short + tuning.ring_doubt * abs(mount.gain * mount.mode) ** 2
        separable = mount.pole != 0 and not passes_for_a_target(mount.pole, self.period)
        bandwidth = tuning.bandwidth / self.dead_time() * self.calms[axis] ** 1.5
        return Disturbance(tuning.white_share * short, shimmer, mount.pole, ring * separable, bandwidth)
