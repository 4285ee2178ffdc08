"""One selected target, followed from frame to frame."""

import math

import numpy as np

from tracker.appearance import Survey
from tracker.boxes import Box
from tracker.confidence import Confidence
from tracker.flame import FlameWatch
from tracker.framing import Framing
from tracker.lone_mover import LoneMover
from tracker.particles import Belief, Particles
from tracker.runaway import Runaway
from tracker.scout import Scout
from tracker.selection import Selection, as_drawn
from tracker.target import Evidence, Target
from tracker.view import View

_HIDES, _STAYS_HIDDEN = 0.3, 10.0  # weights of "hidden" against a sighting, which grow as a loss lasts
_DRIFT_GAIN, _STILL_PX = 0.15, 0.3  # of the mean speed against the background; pixels a frame
_STOOD = 5  # frames
_PLAIN = 3.5  # log odds, lately, of a target whose look has not changed
_LONE_FRAMES = 25  # for which a lost target's path is known well enough


class Track:
    def __init__(
        self, view: View, box: Box, tight: Selection, rng: np.random.Generator, posterior: type[Particles]
    ) -> None:
        self._point, self._drift = np.array(box.centre), np.zeros(2)
        self._target = Target(view, box, tight, posterior(self._point, rng))
        self._scout = Scout(self._target, rng)
        self._framing, self._flame, self._lone_mover = Framing(), FlameWatch(), LoneMover()
        self._runaway, self._stood = Runaway(), 0
        self.box, self.reason, self.confidence = box, "", Confidence()
        # Of the last frame:
        self.survey: Survey | None = None
        self.travel = np.zeros(2)  # against the background
        self.jump = np.zeros(2)  # of the point on the target, after it

    @property
    def in_scenery(self) -> bool:
        """Whether there is any round the target, for it to move against."""
        return self._scout.backdrop.textured

    def update(
        self, view: View, expected: np.ndarray | None, uncertainty: float | None, shift: np.ndarray | None
    ) -> Belief:
        target, scout = self._target, self._scout
        target.frames += 1
        span, missed, background = target.extent.span, target.missed, scout.backdrop.travel
        agility = math.hypot(0.02 * span, 0.5, target.surprise, min(uncertainty or 0, 2 * span))
        predicted = target.particles.predict(agility, expected)
        scout.rivals.predict()
        if 0 < missed <= _LONE_FRAMES and scout.lead is None:
            self._take_changed(view, predicted)
        evidence = scout.gather(view, uncertainty)
        belief = target.particles.weigh(evidence.sightings, span, min(_HIDES + missed, _STAYS_HIDDEN))
        self._shift = scout.backdrop.travel - background if shift is None else shift
        self.travel = belief.centre - self._point - self._shift
        self.survey, self.jump, self._point = evidence.survey, np.zeros(2), belief.centre
        if belief.sighting is None:
            target.miss()
            scout.rivals.note(list(evidence.look_alikes), predicted, target.extent.size)
            self._lone_mover.note(evidence.sightings, predicted, target.extent.size)
            self.confidence.miss(belief)
            self.reason = _reason(view, predicted, span, evidence)
        else:
            self._accept(view, belief, evidence, predicted)
        return belief

    def runaway(self, view: View) -> Selection | None:
        """What has left the box of the last frame behind on the scenery."""
        if not self.in_scenery:
            return None
        extent = self._target.extent
        box = Box.around(self._point - extent.offset, extent.size)
        plain = self.confidence.signs.odds > _PLAIN
        mover = self._runaway.update(view, box, self._shift, np.hypot(*self._drift), plain)
        return mover and as_drawn(view, mover)

    def magnify(self, factor: float) -> None:
        self._target.magnify(factor)

    def disregard(self, point: np.ndarray) -> None:
        self._scout.rivals.blemishes.append(point)
        self._target.rigid.locked, self._target.missed = False, 1
        self._target.rigid.doubt()

    def _accept(self, view: View, belief: Belief, evidence: Evidence, predicted: np.ndarray) -> None:
        target, extent = self._target, self._target.extent
        if not target.missed:
            target.surprise = math.sqrt(0.85 * target.surprise**2 + 0.075 * math.dist(belief.centre, predicted) ** 2)
            self._drift += _DRIFT_GAIN * (self.travel - self._drift)
        target.missed, self.reason = 0, ""
        self._scout.note_rivals(view, evidence, belief.centre)
        target.learn(view, belief, evidence)
        speed = float(np.hypot(*self._drift))
        self._stood += self.in_scenery and speed < _STILL_PX
        if self._stood > _STOOD and speed > 3 * _STILL_PX:
            target.rigid.sets_off()
            self._stood = 0
        exact = target.rigid.locked and target.rigid.trusted
        self.confidence.update(
            belief, evidence.survey, speed if self.in_scenery else None, self._framing.confirmed, exact
        )
        self.box, centre = extent.box(belief.centre), belief.centre - extent.offset
        own = evidence.replaced or belief.sighting
        if own and evidence.survey and (offset := self._scout.rivals.usurper(own.odds)) is not None:
            target.particles.restart(belief.centre + offset)
            target.rigid.doubt()
            target.rigid.locked, target.surprise, self._point = False, 0.3 * extent.span, belief.centre + offset
            self._scout.rivals.forget()
            return
        if self._scout.rivals.contested:  # a new box would be drawn round the cover, and settle the matter wrongly
            return
        body = self._flame.check(view, Box.around(centre, extent.size))
        if better := body or self._framing.check(view, centre, extent.size, self.in_scenery, target.rigid.unchanging):
            self._point = target.reframe(view, *better)
            self.jump = self._point - belief.centre
            self._scout.rivals.forget()

    def _take_changed(self, view: View, predicted: np.ndarray) -> None:
        """Takes up a lost target that no longer looks like itself."""
        target, scout = self._target, self._scout
        place, size = scout.inside(view, predicted), target.extent.size
        found = self._lone_mover.look(view, place, size, np.hypot(*self._drift))
        found = found or (self._flame.seek(view, place, size) if target.missed > 1 else None)
        if not found or target.fixtures.include(view, found[0]):
            return
        if not scout.rivals.claims(found[0], predicted, target.extent.span):
            target.reframe(view, *found)


def _reason(view: View, predicted: np.ndarray, span: float, evidence: Evidence) -> str:
    if not Box(0, 0, view.width, view.height).contains(predicted):
        return "outside the frame"
    if evidence.look_alikes:
        return "only a look-alike is in view"
    if any(each.odds > -3 and math.dist(each.centre, predicted) < span / 2 for each in evidence.sightings):
        return "too faint or too changed"
    around = view.window(predicted, np.full(2, span / 4), 16)
    return "too dark" if around.max() < 12 else "washed out" if around.min() > 250 else "hidden or gone"
