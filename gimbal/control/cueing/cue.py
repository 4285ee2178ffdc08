"""One cue beside the camera: where it puts the target, and which of the two to believe when they part."""

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gimbal.control.cueing.course import RADIUS
from gimbal.control.cueing.registration import Registration
from gimbal.control.cueing.samples import Samples
from gimbal.control.cueing.trail import SPAN_S, Trail
from gimbal.geometry import Vector, direction
from gimbal.rig import Pair

STALE, JUMPED, PARTED = "the cue is stale", "the cue jumped", "the cue parts from what is followed"
GATE_SIGMAS, LEAST_GATE = 3.5, 0.6  # the second in the cue's stated σ
PROBATION_S = 6.0  # in which a find that rests on the cue must keep up with it
STEADY_S = 2.0  # for which a miss must stand to count as bias
MOST_BIAS_SIGMAS = 6.0
SHOWING_S = 0.25
SPEED_SHARE, SPEED_SIGMAS = 0.3, 2.5  # by which a find's velocity may differ from the cue's
COMPARED_S, DRIFT_SIGMAS, LEAST_DRIFT = 2.0, 3.0, 0.15  # the last in the cue's stated σ
MOST_WAITING = 256


@dataclass(frozen=True, slots=True)
class CueState:
    fault: str  # why it is not followed, if it is not
    bearing: Pair  # where it puts the target now, corrected, in the head's angles
    bias: Pair  # of the cue, in azimuth and pitch
    delay: float  # seconds by which its times are late


class Estimate(NamedTuple):
    point: np.ndarray
    velocity: np.ndarray
    sigma: float
    leeway: float  # of the velocity


class Cue:
    def __init__(self, time: float, azimuth: float, pitch: float, sigma: float, now: float) -> None:
        """`now` is NaN before the first step."""
        self.samples = Samples(time, _point(azimuth, pitch), sigma, now)
        self.registration = Registration(sigma)
        self._waiting: deque[tuple[float, np.ndarray]] = deque(maxlen=MOST_WAITING)  # for the camera to catch up
        self.slack = 0.0  # degrees that the tracker's point may lie from the cue's, however exact that is
        self._trail = Trail()
        self._misses: deque[tuple[float, np.ndarray, np.ndarray]] = deque()  # as with no delay, and the trail's speed
        self._parted: tuple[float, np.ndarray] | None = None  # since when the miss has been about this
        self._strikes = 0
        self._probation_until, self._frozen = -math.inf, False

    def take(self, time: float, azimuth: float, pitch: float, sigma: float, now: float) -> None:
        point, seconds = _point(azimuth, pitch), time - self.samples.course.time
        if self.samples.take(time, point, sigma, now):
            self.registration.drift(seconds, seconds * self.samples.course.speed, sigma)
            self._waiting.append((time, point))

    def fault(self, now: float) -> str:
        if self.samples.is_stale(now):
            return STALE
        return JUMPED if self.samples.jump is not None else PARTED if self._parted else ""

    def at(self, stamp: float) -> np.ndarray:
        """Where the frame with this stamp should show the target."""
        return self.registration.corrected(self.samples.course.at(stamp + self.registration.delay))

    def estimate(self, stamp: float) -> Estimate:
        before, point, after = (self.at(stamp + step) for step in (-SPAN_S, 0.0, SPAN_S))
        velocity, acceleration = (after - before) / (2 * SPAN_S), math.dist(after + before, 2 * point) / SPAN_S**2
        of_place, of_speed = self.samples.course.variances(stamp + self.registration.delay)
        speed_sigma = math.sqrt(of_speed + acceleration**2 * self.registration.delay_variance)
        leeway = SPEED_SHARE * math.hypot(*velocity) + SPEED_SIGMAS * speed_sigma + self.slack
        return Estimate(point, velocity, math.sqrt(of_place + self.registration.variance(velocity, point)), leeway)

    def gate(self, sigma: float) -> float:
        """Degrees within which the target lies, about a place with this σ."""
        return max(GATE_SIGMAS * sigma, LEAST_GATE * self.samples.sigma, self.slack)

    def selected(self) -> None:
        """The operator's choice is not in doubt."""
        self._trail.clear()
        self._parted, self._strikes, self._probation_until = None, 0, -math.inf

    def found(self, stamp: float) -> None:
        """Something was taken for the target because it went with the cue."""
        self._parted, self._strikes = None, 0
        self._probation_until, self._frozen = stamp + PROBATION_S, self.registration.learned

    def on_probation(self, stamp: float) -> bool:
        return stamp < self._probation_until

    def see(self, stamp: float, bearing: Vector, trusted: bool) -> None:
        """Takes a sighting, and holds against the trail each sample whose time that has now passed."""
        if not self._trail.add(stamp, RADIUS * np.array(bearing), self.slack):
            self._misses.clear()
        while self._waiting and (when := self._waiting[0][0] - self.registration.delay) < stamp - SPAN_S:
            _, cued = self._waiting.popleft()
            if when > self._trail.began + SPAN_S:
                seen = self._trail.motion_at(when)
                self._misses.append((when, cued - seen[0] - self.registration.delay * seen[1], seen[1]))
                while self._misses[0][0] < when - COMPARED_S:
                    self._misses.popleft()
                if trusted and not (self._frozen and self.on_probation(stamp)):
                    self._compare(when, cued, seen)

    def goes_with(self, stamp: float, bearing: Vector, new: bool) -> bool:
        """Whether what was last seen keeps to the cue. A `new` find must first show its speed."""
        estimate = self.estimate(stamp)
        if math.dist(RADIUS * np.array(bearing), estimate.point) > self.gate(estimate.sigma) or self._drifts():
            return False
        if not new:
            return True
        shown = stamp - self._trail.began >= SHOWING_S
        return shown and math.dist(self._trail.velocity(SHOWING_S), estimate.velocity) < estimate.leeway

    def _drifts(self) -> bool:
        """Samples are compared with the trail at their own times, so this needs no prediction, nor the bias."""
        if (ends := max(len(self._misses) // 3, 1)) >= len(self._misses):
            return False
        misses = np.array([each[1:] for each in self._misses])
        drift, swerve = misses[-ends:].mean(axis=0) - misses[:ends].mean(axis=0)
        variance = 2 * self.samples.course.noise_variance / ends + self.registration.delay_variance * swerve @ swerve
        allowed = DRIFT_SIGMAS * math.sqrt(variance) + max(LEAST_DRIFT * self.samples.sigma, self.slack / 2)
        return math.hypot(*(drift + self.registration.delay * swerve)) > allowed

    def _compare(self, when: float, cued: np.ndarray, seen: np.ndarray) -> None:
        samples, registration = self.samples, self.registration
        miss, noise = registration.miss(cued, seen[0]), samples.course.noise_variance
        gate = self.gate(math.sqrt(registration.variance(seen[1], seen[0]) + noise))
        if math.hypot(*miss) < gate and cued @ seen[0] > 0:
            self._parted, self._strikes = None, 0
            if samples.jump is None:
                registration.learn(cued, seen, noise, samples.sigma)
            elif math.dist(cued, samples.course.at(when + registration.delay)) > gate:
                samples.accept_jump()  # the picture bears the new place out
            return
        self._strikes += 1
        if self._strikes < 2 or samples.jump is not None:
            return
        if not self._parted or math.dist(miss, self._parted[1]) > gate:
            self._parted = when, miss
        plausible = math.dist(cued, seen[0]) < MOST_BIAS_SIGMAS * samples.sigma + gate
        if when - self._parted[0] > STEADY_S and plausible:
            registration.shift(miss, samples.sigma)


def as_direction(point: np.ndarray) -> Vector:
    x, y, z = (point / math.hypot(*point)).tolist()
    return x, y, z


def _point(azimuth: float, pitch: float) -> np.ndarray:
    return RADIUS * np.array(direction(azimuth, pitch))
