"""A second opinion on the target's box, which owes nothing to the look that has been learned."""

import math

import numpy as np

from tracker.appearance import Sighting, Survey, pointed_survey
from tracker.boxes import Box
from tracker.guesses import is_band
from tracker.view import View

_EVERY = 6  # frames
_LENGTHS = (1.0, 0.6, 1.0, 1.5, 1.0, 2.4)  # that are tried in turn, as shares of the box's
_CONVINCING = 0.5  # log odds
_AGREES, _REPEATS = 0.55, 0.6  # overlaps
_DOUBTS = 3
_ROCKET = 3.5  # length over width; a stretch of anything so slim is soon mixed up with another
_MOST_GROWTH = 3.0  # of the area; what is larger still is more likely its smoke


class Framing:
    """A look that is learned from a wrong box confirms that box, be it half the target or mostly background."""

    def __init__(self) -> None:
        self._frames = self._turn = self._doubts = 0
        self._proposal: Box | None = None  # about the target's centre
        self._whole = False  # the box has been that of a whole object, and not of a part that the operator chose
        self._support = 0.0  # the odds when the box was last confirmed at its own length

    @property
    def confirmed(self) -> bool:
        """Whether the box held an object, and not mere scenery, when that was last tried."""
        return self._support > 0

    def check(
        self, view: View, centre: np.ndarray, size: np.ndarray, in_scenery: bool, settled: bool
    ) -> tuple[Sighting, Survey] | None:
        """The object at `centre`, once it has plainly another box than this one several times in a row.

        A `settled` target is followed exactly as it is, so its box is left alone.
        """
        self._frames += 1
        if self._frames % (2 if self._proposal else _EVERY) or (
            settled and (self._whole or self._turn > len(_LENGTHS))
        ):
            return None
        self._turn += not self._proposal
        share = _LENGTHS[(self._turn - 1) % len(_LENGTHS)]
        survey = pointed_survey(view, centre, max(self._proposal[2:]) if self._proposal else max(share * size.max(), 6))
        proposal, self._proposal = self._proposal, None
        if not survey.sightings:
            self._support = -1.0 if share == 1 else self._support
            return None
        seen, own = survey.sightings[0], Box.around((0, 0), size)
        box = Box.around(seen.centre - centre, seen.size)
        if _padded(box).overlap(_padded(own)) > _AGREES:
            self._whole |= seen.odds > _CONVINCING
            self._support = seen.odds if share == 1 else self._support
            return None
        if share == 1 and not proposal:
            self._support = -1.0
        if settled:
            return None
        growth = 1.0 if not self._whole else _MOST_GROWTH if in_scenery else math.inf
        better = seen.odds > self._support + 1 and own.contains(box.centre) and seen.size.prod() <= growth * size.prod()
        rocket = is_band(own, box) and seen.size.max() > _ROCKET * seen.size.min()
        if seen.odds < _CONVINCING or not (better or rocket):
            return None
        self._doubts = self._doubts + 1 if proposal and _padded(box).overlap(_padded(proposal)) > _REPEATS else 1
        if self._doubts < _DOUBTS:
            self._proposal = box
            return None
        return seen, survey


def _padded(box: Box) -> Box:
    """A pixel or two means nothing, however thin the target."""
    return Box.around(box.centre, np.add(box[2:], 3 + 0.08 * max(box[2:])))
