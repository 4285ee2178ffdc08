"""Look-alikes that were seen beside the target, so that one is not taken for it when it hides."""

import math
from dataclasses import dataclass

import numpy as np

from tracker.appearance import Sighting

_MEMORY = 100  # frames
_CONVINCING = 3.0  # log odds
_FAR_BETTER = 3.0  # log odds
_MOST = 6
_YOUNG, _USURPING = 8, 2.5  # sightings; log odds


@dataclass
class _Rival:
    offset: np.ndarray  # from the target, which makes it independent of the head's slew
    velocity: np.ndarray
    odds: float
    best_odds: float
    split: bool  # it came out of the target's own box
    lead: float = 0.0  # log odds by which it has beaten the target since
    sightings: int = 1
    unseen: int = 0


class Rivals:
    def __init__(self) -> None:
        self._rivals: list[_Rival] = []
        self.blemishes: list[np.ndarray] = []  # fixed in the picture

    def forget(self) -> None:
        self._rivals = []

    def predict(self) -> None:
        for rival in self._rivals:
            rival.offset = rival.offset + rival.velocity
            rival.unseen += 1
        self._rivals = [rival for rival in self._rivals if rival.unseen < min(_MEMORY, 20 * rival.sightings)]

    def claims(self, sighting: Sighting, target: np.ndarray, span: float) -> bool:
        """Whether this is much more like a known look-alike's place than the target's."""
        blemished = any(np.hypot(*(sighting.centre - each)) < 0.5 * span + 2 for each in self.blemishes)
        rival = self._nearest(sighting.centre - target, span)
        # A jolt can put the target where a poor likeness was, such as its own trail.
        return blemished or (rival is not None and sighting.odds < rival.best_odds + _FAR_BETTER)

    def note(self, others: list[Sighting], target: np.ndarray, size: np.ndarray) -> None:
        """Follow the `others` that a frame showed besides the target."""
        span = math.sqrt(size.prod())
        own = size * np.where(size > size.min(), 0.9, 0.4)  # a slim target resembles itself, or its flame, all along
        for sighting in others:
            offset = sighting.centre - target
            if sighting.odds < _CONVINCING or np.hypot(*offset) < 0.7 * span or (np.abs(offset) < own).all():
                continue
            rival = self._nearest(offset, span)
            if rival is None and len(self._rivals) < _MOST:
                self._rivals.append(
                    _Rival(
                        offset,
                        np.zeros(2),
                        sighting.odds,
                        sighting.odds,
                        bool((np.abs(offset) < 1.2 * sighting.size).all()),
                    )
                )
            elif rival is not None and rival.unseen:
                rival.velocity = rival.velocity + (offset - rival.offset) / rival.unseen * max(1 / rival.sightings, 0.3)
                rival.offset, rival.sightings, rival.unseen = offset, rival.sightings + 1, 0
                rival.odds, rival.best_odds = sighting.odds, max(rival.best_odds, sighting.odds)

    @property
    def contested(self) -> bool:
        """Whether something has just parted from the box, and may yet prove to be the target."""
        return any(
            rival.split and rival.unseen < 3 and rival.sightings <= _YOUNG and rival.lead > 0 for rival in self._rivals
        )

    def usurper(self, odds: float) -> np.ndarray | None:
        """The offset of a look-alike that has just parted from what we follow, and is the better likeness.

        The target and its cover share one box for a while, and that may go on with the wrong one of them.
        """
        for rival in self._rivals:
            if rival.split and not rival.unseen and rival.sightings <= _YOUNG:
                rival.lead += rival.odds - odds - 0.5
                if rival.lead > _USURPING and rival.sightings > 1:
                    return rival.offset
        return None

    def _nearest(self, offset: np.ndarray, span: float) -> _Rival | None:
        for rival in sorted(self._rivals, key=lambda rival: np.hypot(*(offset - rival.offset))):
            if np.hypot(*(offset - rival.offset)) < min(0.6 * np.hypot(*offset), span * (1 + 0.05 * rival.unseen)):
                return rival
        return None
