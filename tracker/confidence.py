"""The chance that the box is on the target.

The posterior alone says only that it is on something like the look that has been learned, which may be a tree's.
"""

import math
from typing import NamedTuple

import numpy as np

from tracker.appearance import Survey
from tracker.particles import Belief

_SMOOTHING = 0.8  # per frame, of the signs that jump about
_FORGIVING, _PROVING = 0.99, 0.9  # per frame, of a doubt about which thing is the target; while the cut-out fits


class Signs(NamedTuple):
    bias: float = 1.0
    odds: float = 5.0  # the net's, for what is followed
    rival: float = 0.0  # ... and for the best other thing in its window, above -3
    vagueness: float = 0.0  # the net's error of the centre, in tenths of the size
    doubt: float = 0.0  # the largest share of the posterior that has lately been elsewhere
    still: float = 0.0  # 1 if it stands in the scenery, and does not pass for an object
    confirmed: float = 1.0  # 1 if it does


# A logistic regression, from `tools/bench_tracker.py calibrate`.
WEIGHTS = Signs(bias=2.78, odds=0.13, rival=-0.35, vagueness=-0.05, doubt=-2.26, still=-3.19, confirmed=0.66)


class Confidence:
    def __init__(self) -> None:
        self.signs, self.value = Signs(), 1.0

    def miss(self, belief: Belief) -> None:
        self.value = min(max(1 - belief.share, 0.0), 0.5)
        self.signs = self.signs._replace(doubt=min(self.signs.doubt + 0.1, 1.0))

    def update(self, belief: Belief, survey: Survey | None, still: bool, confirmed: bool, exact: bool) -> None:
        """For a frame in which the target was found. Without a survey, the net's last word stands."""
        old = self.signs
        odds, rival, vagueness = old.odds, old.rival, old.vagueness
        if survey and survey.sightings:
            own, *others = sorted(survey.sightings, key=lambda each: math.dist(each.centre, belief.centre))
            odds, rival = own.odds, max([0.0, *(each.odds + 3 for each in others)])
            vagueness = min(10 * math.sqrt(own.noise.prod()) / (math.sqrt(own.size.prod()) + 6), 3)
        latest = Signs(1, odds, rival, vagueness, 0, still and not confirmed, confirmed)
        smoothed = Signs(*(_SMOOTHING * was + (1 - _SMOOTHING) * now for was, now in zip(old, latest, strict=True)))
        self.signs = smoothed._replace(doubt=max((_PROVING if exact else _FORGIVING) * old.doubt, 1 - belief.share))
        self.value = 1 / (1 + math.exp(-np.dot(WEIGHTS, self.signs)))
