"""Notices a target that turns with the camera: dust, a hot pixel or a caption.

Its offset stays as it is however the head tries to close it. So does a real target's, if it gathers speed steadily
or if the video is later than stated. So there is a probe, in which a real one moves: after a sudden appearance the head
goes back to an earlier speed, and otherwise the aim point shifts a little.
"""

import math

import numpy as np

from gimbal.control.biases import VIDEO_DELAY
from gimbal.control.estimator import Estimator
from gimbal.platform.structs import Struct, array
from gimbal.rig import Pair
from tracker.compiling import compiled

LEAST_PLAY_PX, PLAY_SHARE = 0.6, 0.03  # by which the offset may vary, and still count as unchanged
LEAST_OFFSET_PX = 0.25
SWERVE_PX, SWERVE_PLAYS = 40.0, 12.0  # by which the head must have left a steady course
SUDDEN_SHARE = 0.25  # of that, after a sudden appearance
CLEAR_OFFSET_PX = 5.0  # with less, it must have left it by so much the more
SHIFT_PLAYS, SHIFT_DEAD_TIMES = 6.0, 2.5
SETTLING = 3  # sightings in which the tracker may still shift its box
TRUCE_S = 3.0  # after a false alarm


class StuckCheck(Struct):
    first: int  # the sighting since which the offset has not changed
    appeared: int  # the last that came after a gap, or leapt from the aim point
    mean: np.ndarray = array(float, 2)  # px
    squares: float
    verdict_at: float  # during a probe, the stamp by which a real target will have moved; else 0
    speeds: np.ndarray = array(float, 2)  # to hold meanwhile, if there is no shift
    shift: float  # px, of the aim point
    truce_until: float

    @compiled
    def restart(self, number: int) -> None:
        self.first, self.appeared, self.verdict_at = number, number, 0.0

    @compiled
    def probing(self) -> bool:
        return self.verdict_at != 0.0

    @compiled
    def holding(self) -> bool:
        return self.probing() and not self.shift

    @compiled
    def unanswered(self, estimator: Estimator, aim: Pair) -> bool:
        """An offset that does not change, which no model of the rig should be bent to explain."""
        offset = math.hypot(self.mean[0] - aim[0], self.mean[1] - aim[1])
        seconds = estimator.seen_at() - estimator.sightings.at(self.first).stamp
        return seconds > 1.5 * estimator.dead_time() and (offset > CLEAR_OFFSET_PX or self.is_sudden())

    @compiled
    def is_sudden(self) -> bool:
        return self.first - self.appeared <= SETTLING

    @compiled
    def since(self) -> int:
        """The first sighting that is in doubt."""
        return self.appeared if self.is_sudden() else self.first

    @compiled
    def is_stuck(self, estimator: Estimator, aim: Pair) -> bool:
        """Call with each sighting."""
        model, sightings, newest = estimator.model, estimator.sightings, estimator.sightings.newest()
        x, y, count = newest.x * model.focal_px, newest.y * model.focal_px, sightings.count - self.first
        offset, moved = math.hypot(x - aim[0], y - aim[1]), math.hypot(x - self.mean[0], y - self.mean[1])
        play = LEAST_PLAY_PX + PLAY_SHARE * offset + 3 * newest.sigma / model.pixel()
        if count <= 1 or moved > play or self.first < sightings.oldest:
            gap = newest.stamp - sightings.at(sightings.count - 2).stamp > 2.5 * estimator.period
            centred = math.hypot(self.mean[0] - aim[0], self.mean[1] - aim[1]) < CLEAR_OFFSET_PX
            self.truce_until = newest.stamp + TRUCE_S if self.probing() else self.truce_until
            self.first, self.verdict_at = sightings.count - 1, 0.0
            self.appeared = self.first if gap or (centred and moved > 3 * CLEAR_OFFSET_PX) else self.appeared
            self.mean[0], self.mean[1], self.squares = x, y, 0.0
            return False
        self.mean[0] += (x - self.mean[0]) / count
        self.mean[1] += (y - self.mean[1]) / count
        self.squares += moved**2
        if self.probing():
            return newest.stamp > self.verdict_at
        seconds, swerve = newest.stamp - sightings.at(self.first).stamp, self._swerve(estimator)
        needed = (SWERVE_PX + SWERVE_PLAYS * play) * max(CLEAR_OFFSET_PX / max(offset, 1e-9), 1.0)
        if count <= 4 or offset < LEAST_OFFSET_PX + 3 * math.sqrt(self.squares / count):
            return False
        if self.is_sudden() and offset > CLEAR_OFFSET_PX and seconds < 4 * estimator.dead_time():
            if swerve > SUDDEN_SHARE * needed and newest.stamp > self.truce_until:
                biases, course = model.biases, sightings.at(self.first).speeds
                self.verdict_at = newest.stamp + biases.most[VIDEO_DELAY] - biases.values[VIDEO_DELAY]
                self.speeds[0], self.speeds[1], self.shift = course[0], course[1], 0.0
        elif swerve > needed * (0.5 if self.is_sudden() else 1.0) and newest.stamp > self.truce_until:
            self.shift = 0.0 if self.is_sudden() else math.copysign(SHIFT_PLAYS * play, aim[0] - x)
            self.speeds[0], self.speeds[1] = newest.speeds[0], newest.speeds[1]
            self.verdict_at = newest.stamp + SHIFT_DEAD_TIMES * estimator.dead_time()
        return False

    @compiled
    def _swerve(self, estimator: Estimator) -> float:
        """Pixels by which the head has left the course that it was on."""
        model, start, end = estimator.model, estimator.sightings.at(self.first), estimator.sightings.newest()
        across = end.head[0] - start.head[0] - start.speeds[0] * (end.stamp - start.stamp)
        up = end.head[1] - start.head[1] - start.speeds[1] * (end.stamp - start.stamp)
        level = model.on_sky(0, end.head[1])
        gained = math.hypot((end.speeds[0] - start.speeds[0]) * level, end.speeds[1] - start.speeds[1])
        return min(math.hypot(across * level, up), 3 * gained * estimator.dead_time()) / model.pixel()
