"""Notices when the head, and not the target, swings the target to and fro in the frame, and calms the loop."""

import math

import numpy as np

from gimbal.control.tuning import Tuning
from gimbal.platform.structs import Struct, array
from tracker.compiling import compiled

RINGING_SWINGS = 4
SLOWEST_SWING = 4.0  # dead times
QUICK_SWING_S = 0.22  # no target swings so quickly for long
HIGHEST_Q = 30.0  # a mount turns a swing of the shaft into one this much larger
MOST_CAUTION = 6.0
WIND_CAUTION = 1.5  # a known mount that still rings with this much is ringing in the wind
CAUTION_STEP = 0.7
HOPELESS_S = 1.0  # of ringing at the most caution


class Ringing(Struct):
    growth: float
    recovery_s: float
    forgiveness: float
    mount_known: bool
    backwards: bool  # which way the error is swinging
    began: float
    start: float
    farthest: float
    last_size: float
    spans: np.ndarray = array(float, 3, 2)  # the lowest and highest speed of the target, the error and the shaft
    count: int
    growths: int  # swings in a row that were each much larger than the last
    caution: float
    cornered_at: float  # since when it has rung at the most caution
    rang_at: float

    def __init__(self, tuning: Tuning) -> None:
        self.growth, self.recovery_s, self.forgiveness = 1 + tuning.growth, tuning.recovery_s, tuning.forgiveness
        self.rang_at, self.began, self.cornered_at = -math.inf, -math.inf, math.inf

    @compiled
    def watch(
        self, time: float, error: float, speed: float, shaft_speed: float, least: float, dead_time: float
    ) -> None:
        """Counts quick swings, larger than `least`, that do not die away. Each past the first few raises `caution`."""
        if time - self.began > max(SLOWEST_SWING * dead_time, QUICK_SWING_S):
            self.count = 0
        self.farthest = min(self.farthest, error) if self.backwards else max(self.farthest, error)
        size, spans = abs(self.farthest - self.start), self.spans
        if abs(error - self.farthest) > max(least, size / 4):
            target, seen, shaft = spans[0, 1] - spans[0, 0], spans[1, 1] - spans[1, 0], spans[2, 1] - spans[2, 0]
            quick = time - self.began < QUICK_SWING_S and HIGHEST_Q * shaft > seen
            own_doing = seen > 1.3 * target or (quick and not (self.mount_known and self.caution > WIND_CAUTION))
            lasting = own_doing and size > 0.85 * self.last_size
            self.count = min(self.count + 1, RINGING_SWINGS + 1) if lasting else max(self.count - 1, 0)
            growing = size > self.growth * self.last_size and time - self.began < QUICK_SWING_S + 1.5 * dead_time
            self.growths = (self.growths + 1) * growing
            if self.growths >= 2:
                self.count, self.caution = RINGING_SWINGS, min(self.caution + 2 * CAUTION_STEP, MOST_CAUTION)
            elif lasting and self.count >= RINGING_SWINGS:
                self.caution = min(self.caution + CAUTION_STEP * min(5 * (time - self.began), 1.0), MOST_CAUTION)
            self.rang_at = time if self.count >= RINGING_SWINGS - 2 else self.rang_at
            self.backwards, self.began, self.last_size = not self.backwards, time, size
            self.start, self.farthest = self.farthest, error
            spans[:, 0], spans[:, 1] = math.inf, -math.inf
        for n, value in enumerate((shaft_speed + speed, speed, shaft_speed)):
            spans[n, 0], spans[n, 1] = min(spans[n, 0], value), max(spans[n, 1], value)
        cornered = self.rings() and self.caution > MOST_CAUTION - CAUTION_STEP
        self.cornered_at = min(self.cornered_at, time) if cornered else math.inf

    @compiled
    def rings(self) -> bool:
        return self.count >= RINGING_SWINGS

    @compiled
    def hopeless(self, time: float) -> bool:
        return time - self.cornered_at > HOPELESS_S

    @compiled
    def calm(self) -> float:
        """The share of its usual bandwidth that the loop may have."""
        return 0.7**self.caution

    @compiled
    def relax(self, seconds: float, unexplained: float) -> None:
        """Caution wears off with time, and at once as far as a corrected model explains the swings."""
        self.caution *= unexplained**self.forgiveness
        self.caution = self.caution * math.exp(-seconds / self.recovery_s) if self.caution > 0.05 else 0.0
