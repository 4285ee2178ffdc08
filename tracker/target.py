"""What is known of the target, and how each frame adds to it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tracker.appearance import Sighting, Survey
from tracker.boxes import Box
from tracker.extent import Extent
from tracker.fixtures import Fixtures
from tracker.matte import Fit
from tracker.particles import Belief, Particles
from tracker.rigid import RigidModel
from tracker.selection import Selection
from tracker.view import View

_STRAYING, _STRAYING_PER_RADIAN = 0.04, 0.25  # lengths that a rigid target's point may leave the middle of its box by
_PULL = 6.0  # back to there, once it has left: the share of the way for each length
_VAGUE = 0.1  # the net's error of the centre, in sizes, at which that pull is halved
_CHANGED = 3  # frames in which only the cut-out sees something amiss, before the look is taken to have changed
_SLOW_LEARNING, _FAST_LEARNING = 0.015, 0.22  # shares of the look that a frame replaces
_CLEAR = 0.11  # the net's error of size, as a share, at which half of the fast learning is done


@dataclass
class Evidence:
    """What one frame shows."""

    sightings: list[Sighting]
    survey: Survey | None = None
    fit: Fit | None = None
    fitted: Sighting | None = None  # the fit, as one of the sightings
    replaced: Sighting | None = None  # the net's coarser sighting of the same thing
    look_alikes: tuple[Sighting, ...] = ()


class _ClearView(NamedTuple):
    frame: int
    size: np.ndarray
    centre: np.ndarray
    velocity: np.ndarray


class Target:
    def __init__(self, view: View, box: Box, tight: Selection, particles: Particles) -> None:
        centre, size, self.appearance, survey = tight
        point = np.array(box.centre)
        # The net may miss thin parts, and a very loose box may hold other things: cut out something between the two.
        low, high = (
            np.maximum(box[:2], centre - 0.75 * size),
            np.minimum(np.add(box[:2], box[2:]), centre + 0.75 * size),
        )
        self.rigid = RigidModel(view, (low + high) / 2, high - low, point, survey)
        self.extent, self.particles, self.fixtures = (
            Extent(box, centre, size, survey.lean(centre, size)),
            particles,
            Fixtures(),
        )
        self.appearance.calibrate(view, centre, size)
        self.usual_odds = 4.0
        self.surprise = 0.3 * math.sqrt(box.w * box.h)  # how far off the predictions have been lately
        self.frames = self.missed = 0
        self._misfits = 0
        self._last_clear = _ClearView(0, size, point, np.zeros(2))

    def reframe(self, view: View, seen: Sighting, survey: Survey) -> np.ndarray:
        """Start afresh on this object, at the present speed. Returns its centroid, which is the point from now on."""
        self.extent.reframe(seen.size, survey.lean(seen.centre, seen.size))
        point = seen.centre + self.extent.offset
        self.particles.steer(point, self.particles.velocity)
        self._last_clear = _ClearView(self.frames, seen.size, point, self.particles.velocity)
        self.appearance.relearn(view, seen.centre, seen.size, survey)
        worn, self.rigid = self.rigid.worn, RigidModel(view, seen.centre, 1.1 * seen.size, point, survey)
        if worn:
            self.rigid.outgrown()
        return point

    def magnify(self, factor: float) -> None:
        self.extent.grow(factor)
        self.rigid.magnify(factor)
        self._last_clear = self._last_clear._replace(size=self._last_clear.size * factor)

    def miss(self) -> None:
        """A target that slides out of sight seems to shrink and stop, so go by the last clear view of it."""
        clear = self._last_clear
        if not self.missed and (age := self.frames - clear.frame) < 30:
            self.extent.size = clear.size
            self.particles.steer(clear.centre + age * clear.velocity, clear.velocity)
        self.missed, self.rigid.locked = self.missed + 1, False

    def learn(self, view: View, belief: Belief, evidence: Evidence) -> None:
        rigid, extent = self.rigid, self.extent
        fit = evidence.fit if belief.sighting is evidence.fitted else None
        seen = evidence.replaced if fit else belief.sighting
        covered = self._is_covered(fit, seen)
        if fit:
            extent.grow(rigid.accept(fit))
        else:
            rigid.fail()
            extent.relax(0.1)
        if seen is None or evidence.survey is None or covered:
            return
        extent.lean = seen.lean
        if fit:
            extent.observe_arm(belief.centre - seen.centre, 0.11 if rigid.unchanging else 0.2 if rigid.proven else 0.6)
            if extent.strayed > _STRAYING + _STRAYING_PER_RADIAN * rigid.turned:
                rigid.outgrown()
            share = max(rigid.slack, min(_PULL * extent.strayed, 0.5) * rigid.worn)
            pull = extent.relax(share / (1 + (seen.noise.mean() / (_VAGUE * (extent.span + 6))) ** 2))
            rigid.move_point(pull)
        extent.resize(seen, view.size)
        centre = belief.centre - extent.offset
        if seen.odds > self.usual_odds - 0.7:
            self._last_clear = _ClearView(self.frames, extent.size, belief.centre, self.particles.velocity)
            self.fixtures.remember(view, centre, extent.size)
        self.usual_odds += 0.05 * (seen.odds - self.usual_odds)
        if (seen.odds > 0 or rigid.locked) and self.frames % 2 == 0:
            # In clutter the net is vague, and what it would learn there may be cover.
            rate = _SLOW_LEARNING + _FAST_LEARNING / (1 + (seen.size_noise / _CLEAR) ** 4)
            self.appearance.learn(view, centre, extent.size, evidence.survey, rate)
        elif seen.odds > 0 and rigid.stale:
            rigid.recut(view, centre, 1.1 * extent.size, belief.centre, evidence.survey)

    def _is_covered(self, fit: Fit | None, seen: Sighting | None) -> bool:
        """Cover spoils the fit as a new look does, but also leaves the net less sure, or with a smaller box."""
        amiss = self.rigid.partly_covered(fit)
        whole = bool(
            not fit and seen and seen.odds > self.usual_odds - 1 and seen.size.prod() > 0.95 * self.extent.size.prod()
        )
        self._misfits = self._misfits + 1 if amiss and whole else 0
        if self._misfits >= _CHANGED:
            self.rigid.doubt()
        return amiss and not whole
