"""How often frames come and commands go, as measured."""

import math

from gimbal.platform.structs import Struct
from tracker.compiling import compiled

LONGEST_PERIOD_S = 1.0


class Period(Struct):
    """Follows slow drift, and jumps when three gaps in a row agree that the rate has changed."""

    seconds: float
    last: float  # the time of the last event
    odd: int  # gaps in a row that were too long or, if negative, too short

    def __init__(self, seconds: float) -> None:
        self.seconds, self.last = seconds, -math.inf

    @compiled
    def tick(self, time: float) -> None:
        gap, self.last = time - self.last, time
        if not 1e-4 < gap <= LONGEST_PERIOD_S:
            return
        way = (gap > 1.6 * self.seconds) - (gap < 0.6 * self.seconds)
        self.odd = self.odd + way if way * self.odd > 0 else way
        if abs(self.odd) >= 3:
            self.seconds, self.odd = gap, 0
        elif gap < 4 * self.seconds:
            self.seconds += 0.03 * (gap - self.seconds)


class Cadence(Struct):
    frames: Period
    steps: Period
    line_period: float  # between the commands that a slow line can carry
    dispatch: float  # from a step's `now` to its command going out
    told: float  # share of recent steps that `commanded` followed
    reported_at: float
    awaiting_word: bool
    assumed_sent: bool

    def __init__(self, period: float) -> None:
        self.frames = self.steps = Period(period)
        self.reported_at = -math.inf

    @compiled
    def hold(self) -> float:
        """Seconds for which a command will stand."""
        return max(self.steps.seconds, self.frames.seconds / 2, self.line_period)

    @compiled
    def step(self, stamp: float, now: float) -> None:
        if math.isfinite(self.steps.last):
            self.told += 0.25 * ((not self.awaiting_word) - self.told)
        if stamp > self.frames.last:
            self.frames.tick(stamp)
        self.steps.tick(now)
        self.assumed_sent, self.awaiting_word = self.told < 0.5, True

    @compiled
    def replaces_step(self, time: float) -> bool:
        """Takes word of a command. The first after a step stands in place of that step's own output."""
        since = time - self.steps.last
        if not self.awaiting_word or since < 0.0:
            return False
        self.awaiting_word = False
        self.dispatch += 0.1 * (min(since, self.steps.seconds) - self.dispatch)
        return self.assumed_sent and since < self.steps.seconds / 2
