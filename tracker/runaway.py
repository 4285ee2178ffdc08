"""Notices a mover that leaves the box while the box stays behind on the scenery."""

import math
from typing import NamedTuple

import numpy as np

from tracker.boxes import Box, visible_part
from tracker.movers import Movers, is_steady, mapped
from tracker.view import View

_EVERY = 3  # frames between looks
_SIDE, _HISTORY = 128, 5  # searched pixels; looks
_EARLY, _WATCHED = 18, 45  # frames after the selection in which a mover may be what was meant; and after any motion
_SLOW, _FAST = 0.015, 0.12  # lengths a frame; what is faster is plain to the net's own motion cue
_SIGHTINGS, _MOST_UNSEEN = 3, 6  # looks
_LEFT = 0.5  # of the box's size, from its middle
_KEEPING_UP = 0.35  # of the mover's travel


class _Sample(NamedTuple):
    mover: np.ndarray  # both against the background
    box: np.ndarray


class Runaway:
    """A slow, small target in clutter hardly shows from one frame to the next, but does over a dozen."""

    def __init__(self) -> None:
        self._movers = Movers(_SIDE, _HISTORY)
        self._trail: list[_Sample] = []
        self._shift = np.zeros(2)
        self._frames = self._idle = self._unseen = self._began = 0
        self._course: np.ndarray | None = None  # of the box, when it last kept up with the mover

    def update(self, view: View, box: Box, shift: np.ndarray, speed: float, plain: bool) -> Box | None:
        """The mover's box. `shift` is the background's, and `speed` the box's against that, in pixels a frame.

        A `plain` object is kept, since what leaves it may be its smoke, or a passer-by.
        """
        length = max(box[2:])
        self._shift, self._frames = self._shift + shift, self._frames + 1
        self._idle = 0 if speed > _SLOW * length else self._idle + 1
        if self._frames % _EVERY != 1 or self._idle > _WATCHED or speed > _FAST * length:
            return None
        side = max(5 * length, 80)
        region = visible_part(Box.around(np.clip(box.centre, 0, view.size), (side, side)), view.width, view.height)
        blobs = self._movers.update(view, region, self._shift, None)
        self._shift = np.zeros(2)
        if (blob := self._follow(blobs, box)) is None or len(self._trail) < _SIGHTINGS:
            return None
        recent = self._trail[-_SIGHTINGS - 1 :]
        travel, kept = np.subtract(recent[-1], recent[0])
        if np.hypot(*kept) > _KEEPING_UP * np.hypot(*travel):
            course = self._trail[-1].box - self._trail[0].box
            self._course = course if np.hypot(*course) > 0.7 * length else self._course
            return None
        left = (np.abs(np.subtract(blob.centre, box.centre)) > _LEFT * np.array(box[2:])).any()
        steady = is_steady([each.mover for each in recent], 2 * self._movers.resolution, 0.8)
        onwards = _agree(travel, recent[-1].mover - recent[-1].box)
        meant = self._began <= _EARLY if self._course is None else _agree(travel, self._course)
        if plain or not (left and steady and onwards and meant):
            return None
        return Box.around(blob.centre, np.sqrt(np.multiply(blob[2:], box[2:])))

    def _follow(self, blobs: list[Box], box: Box) -> Box | None:
        """The blob that carries on the trail. A trail begins at the box."""
        length = max(box[2:])
        self._unseen += 1
        if self._unseen > min(_MOST_UNSEEN, len(self._trail)):
            self._trail, self._course, self._began = [], None, self._frames
        blobs = [each for each in blobs if 0.3 * length < max(each[2:]) < 2.5 * length + 8]
        if not blobs:
            return None
        own, *places = mapped(self._movers.to_world, np.array([each.centre for each in (box, *blobs)]))
        recent = [each.mover for each in self._trail[-6:]] or [own]
        expected = recent[-1] + (recent[-1] - recent[0]) / max(len(recent) - 1, 1) * self._unseen
        nearest = int(np.argmin([math.dist(place, expected) for place in places]))
        if math.dist(places[nearest], expected) > 0.6 * length + 7:
            return None
        self._trail, self._unseen = [*self._trail[-20:], _Sample(places[nearest], own)], 0
        return blobs[nearest]


def _agree(one: np.ndarray, other: np.ndarray) -> bool:
    """Within 45°."""
    return bool(one @ other > 0.7 * np.hypot(*one) * np.hypot(*other))
