"""The chance that the box is on the target.

The posterior alone says only that it is on something like the look that has been learned, which may be a tree's.
"""

import math
from typing import NamedTuple

import numpy as np

from tracker.appearance import Survey
from tracker.particles import Belief

_SMOOTHING = 0.8  # per frame, of the signs that jump about
_STILL_PX = 0.3  # a frame
_FORGIVING, _PROVING = 0.99, 0.9  # per frame, of a doubt about which thing is the target; while the cut-out fits


class Signs(NamedTuple):
    bias: float = 1.0
    odds: float = 5.0  # the net's, for what is followed
    rival: float = 0.0  # ... and for the best other thing in its window, above -3
    vagueness: float = 0.0  # the net's error of the centre, in tenths of the size
    doubt: float = 0.0  # the largest share of the posterior that has lately been elsewhere
    still: float = 0.0  # 1 if it stands in the scenery, and does not pass for an object
    confirmed: float = 1.0  # 1 if it does
    scenery: float = 0.0  # 1 if there is any round it
    slow: float = 0.0  # up to 1, as it moves less against that
    stopped: float = 0.0  # the share of its top speed that it has lost: a box that is left behind on the scenery stops


# A logistic regression, from `tools/bench_tracker.py calibrate`.
WEIGHTS = Signs(
    bias=3.81,
    odds=0.01,
    rival=-0.46,
    vagueness=-1.67,
    doubt=-2.75,
    still=-1.45,
    confirmed=1.34,
    scenery=2.96,
    slow=-3.65,
    stopped=-2.69,
)
_CAUTION = math.log(2)  # the odds are halved, so that 0.9 or more is wrong in about 1 frame of 100


class Confidence:
    def __init__(self) -> None:
        self.signs, self.value = Signs(), 1.0
        self._top_speed = 0.0

    def miss(self, belief: Belief) -> None:
        self.value = min(max(1 - belief.share, 0.0), 0.5)
        self.signs = self.signs._replace(doubt=min(self.signs.doubt + 0.1, 1.0))

    def update(self, belief: Belief, survey: Survey | None, speed: float | None, confirmed: bool, exact: bool) -> None:
        """For a frame in which the target was found. Without a survey, the net's last word stands.

        `speed` is in pixels a frame against the scenery, or None if there is none.
        """
        old = self.signs
        odds, rival, vagueness = old.odds, old.rival, old.vagueness
        if survey and survey.sightings:
            own, *others = sorted(survey.sightings, key=lambda each: math.dist(each.centre, belief.centre))
            odds, rival = own.odds, max([0.0, *(each.odds + 3 for each in others)])
            vagueness = min(10 * math.sqrt(own.noise.prod()) / (math.sqrt(own.size.prod()) + 6), 3)
        latest = Signs(1, odds, rival, vagueness, confirmed=confirmed)
        if speed is not None:
            top = self._top_speed = max(self._top_speed, speed)
            stopped = (1 - speed / (top + _STILL_PX)) * min(top, 1)
            latest = latest._replace(
                still=speed < _STILL_PX and not confirmed, scenery=1, slow=math.exp(-speed), stopped=stopped
            )
        smoothed = Signs(*(_SMOOTHING * was + (1 - _SMOOTHING) * now for was, now in zip(old, latest, strict=True)))
        self.signs = smoothed._replace(doubt=max((_PROVING if exact else _FORGIVING) * old.doubt, 1 - belief.share))
        self.value = 1 / (1 + math.exp(_CAUTION - np.dot(WEIGHTS, self.signs)))
