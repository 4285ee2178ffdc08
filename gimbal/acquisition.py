"""Which thing in the picture to take up unasked: what the operator armed for, or what goes with the cue."""

import math
from typing import NamedTuple

import numpy as np

from drivers import Frame
from gimbal.control.cueing.fusion import Window
from gimbal.rig import Pair
from tracker import Acquirer, Box
from tracker.lone_spot import lone_spot
from tracker.slices import Slices
from tracker.view import View

_SPOT_EVERY, _SPOT_SIGHTINGS = 3, 4  # frames between looks for a target that hangs still, and looks that must agree
_SPOT_SLACK_PX, _SMALLEST_PATCH_PX = 6.0, 80.0
_STILL_PX = 1.5  # a frame; a slower target hardly shows as a mover

Find = Slices[Box | np.ndarray | None]  # a box, or a point to click


class Look(NamedTuple):
    frame: Frame
    shift: Pair  # of the background, since the frame before
    followed: Box | None
    window: Window | None  # with its centre from the frame's corner


class Acquisition:
    def __init__(self) -> None:
        self.armed: Acquirer | None = None  # by the operator
        self.finder: Acquirer | None = None  # whose find was the last
        self._seeker: Acquirer | None = None  # for a target that the cue says is elsewhere
        self._spots: list[np.ndarray] = []  # in the picture, and from the window's centre
        self._looks = 0

    def watch(self, look: Look) -> Find | None:
        view, window = View(look.frame.image, look.frame.bayer), look.window
        if not window:
            self.idle()
            self.finder = self.armed
            return self.armed.watch(view, np.array(look.shift), look.followed) if self.armed else None
        if self.armed and not self.armed.has_parent and not look.followed:
            self.finder = self.armed
        else:
            self.finder = self._seeker = self._seeker or Acquirer()

        def wanted(centre: Pair, velocity: Pair) -> bool:
            return window.admits(centre, velocity) and not (look.followed and _near(look.followed, centre))

        if mover := self.finder.watch(view, np.array(look.shift), None, wanted):
            return mover
        still = math.hypot(*window.velocity) < _STILL_PX and math.isfinite(window.leeway) and not look.followed
        return self._hovering(view, window) if still else None

    def idle(self) -> None:
        self._seeker, self._spots = None, []

    def _hovering(self, view: View, window: Window) -> Find | None:
        self._looks += 1
        if self._looks % _SPOT_EVERY or not Box(0, 0, *view.size).contains(window.centre):
            return None
        half = max(window.reach, _SMALLEST_PATCH_PX / 2)
        low, high = np.maximum(np.subtract(window.centre, half), 0), np.minimum(np.add(window.centre, half), view.size)
        spot = lone_spot(view, Box(*low, *(high - low)))
        if spot is None:
            self._spots = []
            return None
        self._spots = [*self._spots[1 - _SPOT_SIGHTINGS :], np.array([spot, spot - window.centre])]
        slack = _SPOT_SLACK_PX + window.leeway * _SPOT_EVERY * _SPOT_SIGHTINGS
        swayed, strayed = np.ptp(self._spots, axis=0).max(axis=1)  # dust does not move as the head sways
        agreed = len(self._spots) == _SPOT_SIGHTINGS and strayed < slack and swayed > _SPOT_SLACK_PX / 2
        return _at_once(spot) if agreed else None


def _at_once(spot: np.ndarray) -> Find:
    yield
    return spot


def _near(box: Box, point: Pair) -> bool:
    return math.dist(box.centre, point) < max(box.w, box.h)
