"""Joins a cue to the compiled loop. While the target is seen the cue only learns; otherwise it leads the estimate."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from gimbal.control.coasting import COAST_S
from gimbal.control.cueing.course import RADIUS
from gimbal.control.cueing.cue import PARTED, Cue, CueState, as_direction
from gimbal.control.cueing.launch import Launch
from gimbal.control.loop import Loop
from gimbal.control.output import COASTING, CUED, TRACKING
from gimbal.geometry import angles, direction, wrap
from gimbal.rig import Pair

LEAST_UNSEEN_S = 0.2  # a shorter gap is a flicker, which the estimate rides out better alone
STRIDE_DEAD_TIMES, LEAST_STRIDE_S = 0.75, 0.05
SWAY_PX, SWAY_S = 14.0, 1.5
SLACK = 0.02  # of the field


class Window(NamedTuple):
    """Where in a frame the cued target is, and how it moves against the background, in pixels and frames."""

    centre: Pair
    reach: float
    velocity: Pair
    leeway: float  # of the velocity

    def admits(self, centre: Pair, velocity: Pair) -> bool:
        return math.dist(centre, self.centre) < self.reach and math.dist(velocity, self.velocity) < self.leeway


class Fusion:
    def __init__(self, loop: Loop) -> None:
        self._loop, self._output, self._estimator, self._model = loop, loop.output, loop.estimator, loop.estimator.model
        self.cue: Cue | None = None
        self._now, self._fault = math.nan, ""
        self._launch = Launch()
        self.seeking = False  # acquisition is armed

    def take(self, time: float, azimuth: float, pitch: float, sigma: float) -> None:
        if self.cue:
            self.cue.take(time, azimuth, pitch, sigma, self._now)
        else:
            self.cue, self._fault = Cue(time, azimuth, pitch, sigma, self._now), ""

    def step(self, stamp: float, now: float, dx: float, dy: float, noise_px: float) -> bool:
        """The loop's step. True if the sighting was refused, as a look-alike's."""
        loop, cue, self._now = self._loop, self.cue, now
        if not cue:
            loop.step(stamp, now, dx, dy, noise_px)
            return False
        self._fault, was_cued = cue.fault(now), self._output.status == CUED
        seen, refused = math.isfinite(dx) and loop.looks(stamp) and stamp > self._estimator.target.time, False
        course, dead_time = cue.samples.course, self._estimator.dead_time()
        launch = self._fault in ("", PARTED) and self._launch.is_on(course, stamp, now, dead_time, self._model.field(1))
        if seen:
            cue.slack, bearing = SLACK * self._model.field(0), self._model.bearing_of(stamp, dx, dy)
            cue.see(stamp, bearing, trusted=not was_cued)
            doubted = not (self._fault or launch) and (was_cued or cue.on_probation(stamp))
            refused = doubted and not cue.goes_with(stamp, bearing, new=was_cued)
            if launch:
                self._launch.see(course, stamp, RADIUS * np.array(bearing))
        if launch or ((refused or not seen) and self._leads(cue, stamp, now, refused)):
            start, stride = max(stamp, now - 2 * dead_time), max(STRIDE_DEAD_TIMES * dead_time, LEAST_STRIDE_S)
            at = partial(self._launch.at, course) if launch else partial(self._swept, cue)
            loop.lead.set(start, stride, [as_direction(at(start + n * stride)) for n in range(3)])
            if launch and seen:  # it stays a sighting, and the path then sets the estimate's motion
                loop.take(stamp, dx, dy, noise_px)
                loop.lead.draw(self._estimator, math.inf, False)
                loop.lead.ready = False
        loop.step(stamp, now, math.nan if refused else dx, dy, noise_px)
        if was_cued and self._output.status == TRACKING and not launch:
            cue.found(stamp)
        return refused

    def uncertainty(self, stamp: float) -> float:
        """Of the estimate that the cue leads, in pixels."""
        return self.cue.estimate(stamp).sigma / self._model.pixel() if self.cue else math.inf

    def window(self, stamp: float) -> Window | None:
        """Where to look for the target: None unless the cue leads, or parts from what is followed."""
        cue, model, period = self.cue, self._model, self._estimator.period
        if not cue or not (self._output.status == CUED or self._fault == PARTED):
            return None
        estimate, pixel = cue.estimate(stamp), model.pixel()
        centre = model.offset_of(stamp, as_direction(estimate.point))
        x, y = model.offset_of(stamp, as_direction(estimate.point + estimate.velocity * period))
        leeway = math.inf if self._waits(cue) else estimate.leeway
        return Window(centre, cue.gate(estimate.sigma) / pixel, (x - centre[0], y - centre[1]), leeway * period / pixel)

    @property
    def state(self) -> CueState | None:
        if not (cue := self.cue):
            return None
        time = cue.samples.course.time if math.isnan(self._now) else min(self._now, cue.samples.course.time + COAST_S)
        (azimuth, pitch), head = angles(as_direction(cue.at(time))), float(self._output.head[0])
        right, up, delay = cue.registration.state.tolist()
        bias = right / max(math.cos(math.radians(pitch)), 0.01), up
        return CueState(self._fault, (head + wrap(azimuth - head), pitch), bias, delay)

    def _waits(self, cue: Cue) -> bool:
        """A predicted path waits for its target to set off."""
        return cue.samples.course.time > self._now and cue.samples.course.speed < self._model.pixel()

    def _swept(self, cue: Cue, time: float) -> np.ndarray:
        """The cue's point. Dust would go with a head that kept exactly to it, so one that seeks sways a little."""
        point, pixel = cue.at(time), self._model.pixel()
        if not self.seeking or self._waits(cue):
            return point
        azimuth, pitch = angles(as_direction(point))
        return point + np.array(direction(azimuth, pitch + 90.0)) * SWAY_PX * pixel * math.sin(math.tau * time / SWAY_S)

    def _leads(self, cue: Cue, stamp: float, now: float, refused: bool) -> bool:
        """Whether the cue now says more about the target than its last sightings do."""
        if self._fault not in ("", PARTED):
            return False
        if refused or self._output.status not in (TRACKING, COASTING):
            return True
        time = max(stamp, now - 2 * self._estimator.dead_time())
        unseen_s = time - self._estimator.seen_at()
        if self._fault or not LEAST_UNSEEN_S < unseen_s < COAST_S:
            return unseen_s >= COAST_S
        return self._estimator.uncertainty(time) > self.uncertainty(time)
