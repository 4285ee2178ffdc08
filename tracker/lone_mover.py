"""Whatever carries on along a lost target's path is that target, however it looks now."""

import math

import numpy as np

from tracker.appearance import Sighting, Survey, pointed_survey
from tracker.view import View

_LENGTHS = (0.7, 0.4, 1.2)  # that are tried in turn, as shares of the target's
_SHORTEST = 6.0  # pixels
_CONVINCING = -0.3  # log odds
_SIGHTINGS = 4
_SLOWEST = 0.7  # pixels a frame against the background; scenery keeps up with anything slower
_LAGGING = 0.35  # of the target's speed, by which it may differ from the prediction


class LoneMover:
    def __init__(self) -> None:
        self._turn = 0
        self._offsets: list[np.ndarray] = []  # from the predictions
        self._length = 0.0
        self._hint: tuple[np.ndarray, float] | None = None  # an offset and a length

    def note(self, sightings: list[Sighting], predicted: np.ndarray, size: np.ndarray) -> None:
        """For a frame that missed the target. A poor likeness of it may be what is left, as after burnout."""
        near = [each for each in sightings if math.dist(each.centre, predicted) < size.max()]
        self._hint = (near[0].centre - predicted, near[0].size.max()) if near else None

    def look(self, view: View, predicted: np.ndarray, size: np.ndarray, speed: float) -> tuple[Sighting, Survey] | None:
        """An object that has kept up with the prediction. `speed` is the target's against the background."""
        if speed < _SLOWEST:
            return None
        offsets, self._offsets = self._offsets, []
        if offsets:
            offset = offsets[-1]
        else:
            offset, self._length = np.zeros(2), _LENGTHS[self._turn % len(_LENGTHS)] * size.max()
            if self._hint and self._turn % 2:
                offset, self._length = self._hint
            self._turn += 1
        survey = pointed_survey(view, predicted + offset, max(self._length, _SHORTEST))
        if not survey.sightings:
            return None
        seen, *others = survey.sightings
        offsets.append(seen.centre - predicted)
        alone = all(
            each.odds < seen.odds - 2 or math.dist(each.centre, seen.centre) < self._length / 2 for each in others
        )
        self._length = seen.size.max()
        lagging = math.dist(offsets[0], offsets[-1]) > _LAGGING * speed * max(len(offsets) - 1, 2)
        if seen.odds < _CONVINCING or lagging or not alone or self._length > 2 * size.max():
            return None
        if len(offsets) < _SIGHTINGS:
            self._offsets = offsets
            return None
        return seen, survey
