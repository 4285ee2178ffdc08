"""The other things that a selection may have meant, until motion against the background decides."""

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from tracker.appearance import NARROW, Appearance, Sighting, Survey
from tracker.backdrop import Backdrop
from tracker.boxes import Box
from tracker.selection import Selection
from tracker.view import View

_MEMORY = 0.98  # of travel, per frame, so that errors do not add up during a long wait
_SETTLED = 1.5  # lengths that the target travels before it is plainly what was meant
_PARTED = 0.35  # lengths of a contender, by which it must have left the target
_LEAST_PX = 4.0
_CONVINCING = 1.5  # log odds
_MOST_MISSES = 4
_FURTHEST = 1.25  # its lengths; one that got further without winning is some other thing by now
_LEADS = 4  # looks in a row
_VAGUEST = 0.14  # of a contender's centre, in its sizes
_OPEN_FRAMES = 20  # in which a part that breaks away from the selection may still enter
_MOST = 3
_IDLE_EVERY = 3  # frames between looks, after those


@dataclass(eq=False)
class _Contender:
    appearance: Appearance
    size: np.ndarray
    offset: np.ndarray  # from the target
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(2))  # likewise
    parted: np.ndarray = field(default_factory=lambda: np.zeros(2))  # how far it has lately moved from the target
    backdrop: Backdrop = field(default_factory=Backdrop)
    start: np.ndarray = field(default_factory=lambda: np.zeros(2))  # against that, when it began to lead
    frames: int = 0  # since it was seen
    misses: int = 0
    leads: int = 0  # looks in a row in which it was leaving a target that stood still


class Contest:
    """What moves off while the target stays in the scenery is what the operator meant. One is examined a frame."""

    def __init__(self, others: list[Selection], target: Box) -> None:
        self._contenders = deque(_Contender(each.appearance, each.size, each.centre - target.centre) for each in others)
        self._travel = np.zeros(2)
        self._frames = 0
        self.open = True

    def update(self, view: View, target: Box, travel: np.ndarray | None, survey: Survey | None) -> Selection | None:
        """The winner, if it is not the target.

        `travel` is the target's last move against the background, or None if that is too plain to tell.
        """
        self._frames += 1
        self._travel = _MEMORY * self._travel + (0 if travel is None else travel)
        self.open &= np.hypot(*self._travel) < _SETTLED * max(target[2:])
        self.open &= self._frames <= _OPEN_FRAMES or bool(self._contenders)
        for each in self._contenders:
            each.frames, each.parted = each.frames + 1, _MEMORY * each.parted
        if not self.open or travel is None:
            return None
        if survey and self._frames <= _OPEN_FRAMES:
            self._admit(view, target, survey)
        if not self._contenders:
            return None
        contender = self._contenders[0]
        if self._frames > _OPEN_FRAMES and self._frames % _IDLE_EVERY and not contender.leads:
            return None
        return self._examine(view, target, contender)

    def _admit(self, view: View, target: Box, survey: Survey) -> None:
        length = max(target[2:])
        for seen in survey.sightings:
            offset = seen.centre - target.centre
            known = any(math.dist(offset, each.offset) < 0.4 * length for each in self._contenders)
            if seen.odds > _CONVINCING and 0.4 < np.hypot(*offset) / length < 1.1 and not known:
                if len(self._contenders) == _MOST:
                    self._contenders.pop()
                self._contenders.appendleft(_Contender(Appearance(view, seen.centre, seen.size), seen.size, offset))
                return

    def _examine(self, view: View, target: Box, contender: _Contender) -> Selection | None:
        expected = target.centre + contender.offset + contender.velocity * contender.frames
        survey = contender.appearance.survey(
            view, np.clip(expected, 0, view.size), contender.size, NARROW, contender.backdrop
        )
        # The best likeness could be another one each time, as along a row of trees, which would pass for motion.
        seen = min(filter(_is_plain, survey.sightings), key=lambda each: math.dist(each.centre, expected), default=None)
        gone = np.hypot(*contender.offset) > _FURTHEST * contender.size.max() + max(target[2:]) / 2 + 2 * _LEAST_PX
        if not seen or (gone and not contender.leads):
            contender.misses, contender.leads = contender.misses + 1, 0
            self._contenders.rotate(-1)
            if contender.misses >= _MOST_MISSES:
                self._contenders.pop()
            return None
        moved = seen.centre - target.centre - contender.offset
        contender.offset, contender.parted = contender.offset + moved, contender.parted + moved
        contender.velocity = (contender.velocity + moved / max(contender.frames, 1)) / 2
        contender.frames = contender.misses = 0
        mover = np.hypot(*(self._travel + contender.parted)) > 2 * np.hypot(*self._travel)
        onwards = moved @ contender.parted > 0.02 * contender.parted @ contender.parted  # a leap is a mix-up
        distance = np.hypot(*contender.parted)
        contender.leads = contender.leads + 1 if mover and onwards and distance > _LEAST_PX / 2 else 0
        place = seen.centre - contender.backdrop.travel
        if not contender.leads:
            self._contenders.rotate(-1)
        if contender.leads <= 1:
            contender.start = place
        # Its own surroundings must bear out that it is the one that moves.
        pace = (place - contender.start) / max(contender.leads - 1, 1)
        moving = pace @ contender.velocity > 0.5 * contender.velocity @ contender.velocity
        length = contender.size.max()
        if contender.backdrop.textured and not moving:
            return None
        if contender.leads < _LEADS - (distance > length) or distance < _PARTED * length + _LEAST_PX:
            return None
        return Selection(seen.centre, contender.size, contender.appearance, survey)


def _is_plain(seen: Sighting) -> bool:
    return bool(seen.odds >= _CONVINCING and seen.noise.mean() <= _VAGUEST * (seen.size.mean() + 6))
