"""One selected target, followed from frame to frame."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tracker.appearance import NARROW, WINDOW, Sighting, Survey
from tracker.backdrop import Backdrop
from tracker.boxes import Box
from tracker.confidence import Confidence
from tracker.extent import Extent
from tracker.fixtures import Fixtures
from tracker.framing import Framing
from tracker.lone_mover import LoneMover
from tracker.matte import Fit
from tracker.particles import Belief, Particles
from tracker.rigid import RigidModel
from tracker.rivals import Rivals
from tracker.search import Lead, Search
from tracker.selection import Selection
from tracker.view import View

_NET_EVERY = 3  # frames, while the cut-out alone places the target
_PATROL_EVERY = 15  # frames between looks round the target for look-alikes
_STRAYING, _STRAYING_PER_RADIAN = 0.04, 0.25  # lengths between a rigid target's point and the middle of its box
_CHANGED = 3
_UNCHANGED = 0.005
_FIXTURE = 8.0  # log odds against what was there while the target was elsewhere
_DRIFT_GAIN, _STILL_PX = 0.15, 0.3  # of the mean speed against the background; pixels a frame
_LONE_FRAMES = 25  # for which a lost target's path is known well enough
_SLOW_LEARNING, _FAST_LEARNING, _CLEAR = 0.04, 0.2, 0.11
_NO_ODDS = -9.0
_LEARNED_FROM, _DIP = 0.0, 9
_HIDES, _STAYS_HIDDEN = 0.3, 10.0  # weights of "hidden" against a sighting; high, as the net errs towards "present"
_UNLIKE_ITSELF = 4.0  # log odds against a sighting of a rigid target that its cut-out does not fit


@dataclass
class _Evidence:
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


class Track:
    def __init__(
        self, view: View, box: Box, tight: Selection, rng: np.random.Generator, posterior: type[Particles]
    ) -> None:
        centre, size, self._appearance, survey = tight
        point = np.array(box.centre)
        # The net may miss thin parts, and a very loose box may hold other things: cut out something between the two.
        low, high = (
            np.maximum(box[:2], centre - 0.75 * size),
            np.minimum(np.add(box[:2], box[2:]), centre + 0.75 * size),
        )
        self._rigid = RigidModel(view, (low + high) / 2, high - low, point, survey)
        self._extent, self._particles = Extent(box, centre, size), posterior(point, rng)
        self._backdrop, self._rivals, self._search = Backdrop(), Rivals(), Search(rng)
        self._appearance.calibrate(view, centre, size)
        self._framing = Framing()
        self._fixtures = Fixtures()
        self._misfits = 0  # frames in a row in which only the cut-out saw something amiss
        self.survey: Survey | None = None
        self._lead: Lead | None = None
        self._usual_odds = 4.0
        self._surprise = 0.3 * math.sqrt(box.w * box.h)  # how far off the predictions have been lately
        self._frames = self._missed = 0
        self._last_clear = _ClearView(0, size, point, np.zeros(2))
        self._lone_mover = LoneMover()
        self._point, self._drift = point, np.zeros(2)
        self.travel = np.zeros(2)  # in the last frame, against the background
        self.box, self.reason, self.confidence = box, "", Confidence()

    def update(
        self, view: View, expected: np.ndarray | None, uncertainty: float | None, shift: np.ndarray | None
    ) -> Belief:
        background = self._backdrop.travel
        belief = self._place(view, expected, uncertainty)
        self.travel = belief.centre - self._point - (self._backdrop.travel - background if shift is None else shift)
        self._point = belief.centre
        if belief.sighting is None:
            self.confidence.miss(belief)
            return belief
        self._drift += _DRIFT_GAIN * (self.travel - self._drift)
        still = self.in_scenery and np.hypot(*self._drift) < _STILL_PX
        self.confidence.update(belief, self.survey, self._appearance.change, still)
        return belief

    @property
    def in_scenery(self) -> bool:
        """Whether there is any round the target, for it to move against."""
        return self._backdrop.textured

    def _place(self, view: View, expected: np.ndarray | None, uncertainty: float | None) -> Belief:
        self._frames += 1
        span = self._extent.span
        agility = math.hypot(0.02 * span, 0.5, self._surprise, min(uncertainty or 0, span))
        predicted = self._particles.predict(agility, expected)
        self._rivals.predict()
        if uncertainty is None:
            reach = 2 * span + 20 + self._missed * (0.3 * span + 0.4 * self._missed)
        else:
            reach = 3 * span + 4 * uncertainty
        if 0 < self._missed <= _LONE_FRAMES and self._lead is None:
            self._take_lone_mover(view, predicted)
        evidence = self._gather(view, self._particles.centre, reach)
        self.survey = evidence.survey
        belief = self._particles.weigh(evidence.sightings, span, _STAYS_HIDDEN if self._missed else _HIDES)
        if belief.sighting is None:
            if not self._missed:
                self._roll_back()
            self._missed += 1
            self._rivals.note(list(evidence.look_alikes), predicted, span)
            self._rigid.locked = False
            self.reason = _reason(view, predicted, span, evidence)
            return belief
        if not self._missed:
            self._surprise = math.sqrt(0.85 * self._surprise**2 + 0.075 * math.dist(belief.centre, predicted) ** 2)
        self._missed, self._lead, self.reason = 0, None, ""
        self._rivals.note([*evidence.sightings, *evidence.look_alikes], belief.centre, span)
        if self._frames % _PATROL_EVERY == 1:
            self._patrol(view, belief.centre)
        self._learn(view, belief, evidence)
        self.box = self._extent.box(belief.centre)
        if better := self._framing.check(view, belief.centre - self._extent.offset, self._extent.size):
            self._reframe(view, belief.centre, *better)
        return belief

    def disregard(self, point: np.ndarray) -> None:
        self._rivals.blemishes.append(point)
        self._rigid.locked, self._missed = False, 1
        self._rigid.doubt()

    def _reframe(self, view: View, point: np.ndarray, seen: Sighting, survey: Survey) -> None:
        self._extent.reframe(point - seen.centre, seen.size)
        self._appearance.relearn(view, seen.centre, seen.size, survey)
        self._rigid.outgrown()
        self._rigid.recut(view, seen.centre, 1.1 * seen.size, point, survey)

    def _take_lone_mover(self, view: View, predicted: np.ndarray) -> None:
        found = self._lone_mover.look(view, self._inside(view, predicted), self._extent.size, np.hypot(*self._drift))
        if (
            found
            and not self._fixtures.include(view, found[0])
            and not self._rivals.claims(found[0], predicted, self._extent.span)
        ):
            self._particles.steer(found[0].centre, self._particles.velocity)
            self._rigid.doubt()
            self._reframe(view, found[0].centre, *found)

    def _patrol(self, view: View, point: np.ndarray) -> None:
        """Note a look-alike that is near, but beyond the net's window."""
        size, span = self._extent.size, self._extent.span
        self._search.restart()
        others = self._search.scan(view, self._appearance, self._inside(view, point), size, 6 * span, hole=True)
        self._rivals.note([each for each in self._as_points(others) if each.odds > self._usual_odds - 2], point, span)

    def _roll_back(self) -> None:
        """A target that slides out of sight seems to shrink and stop, so go by the last clear view of it."""
        clear = self._last_clear
        if (age := self._frames - clear.frame) < 30:
            self._extent.size = clear.size
            self._particles.steer(clear.centre + age * clear.velocity, clear.velocity)

    def _gather(self, view: View, predicted: np.ndarray, reach: float) -> _Evidence:
        """The peaks of the likelihood, looking no harder than this frame needs."""
        rigid, size, span = self._rigid, self._extent.size, self._extent.span
        fit = rigid.fit(view, predicted, size) if rigid.locked else None
        if fit and rigid.trusted and fit.misfit < _UNCHANGED and self._frames % _NET_EVERY:
            return self._with_fit(_Evidence([]), fit)
        side = WINDOW if self._missed or self._surprise > 0.15 * span else NARROW
        survey = self._appearance.survey(view, self._inside(view, predicted), size, side, self._backdrop)
        sightings = self._as_points([self._vetted(view, each, predicted) for each in survey.sightings])
        convincing = min(self._usual_odds - 3, 1)
        if self._missed or not (
            (rigid.trusted and rigid.exact(fit)) or any(each.odds > convincing for each in sightings)
        ):
            sightings = self._look_further(view, predicted, reach, sightings)
        else:
            self._search.restart()
        look_alikes = tuple(each for each in sightings if self._rivals.claims(each, predicted, span))
        evidence = _Evidence([each for each in sightings if each not in look_alikes], survey, look_alikes=look_alikes)
        if evidence.sightings:
            fit = self._fit_beside(view, self._particles.favourite(evidence.sightings, span), fit, convincing)
        if fit:
            return self._with_fit(evidence, fit)
        if rigid.trusted:
            evidence.sightings = [replace(each, odds=each.odds - _UNLIKE_ITSELF) for each in evidence.sightings]
        return evidence

    def _fit_beside(self, view: View, favourite: Sighting, fit: Fit | None, convincing: float) -> Fit | None:
        """Try the cut-out where the net sees the target, and drop a cut-out that has crept away from there."""
        rigid = self._rigid
        if not rigid.exact(fit) and favourite.odds > -2:
            fits = fit, rigid.fit(view, favourite.centre, self._extent.size)
            fit = min(filter(None, fits), key=lambda each: each.misfit, default=None)
        if fit is None or rigid.trusted or rigid.partly_covered(fit):
            return fit
        if favourite.odds > convincing and (np.abs(fit.centre - favourite.centre) > 2 * favourite.noise + 1).any():
            rigid.doubt()
            return None
        return fit

    def _with_fit(self, evidence: _Evidence, fit: Fit) -> _Evidence:
        same = [each for each in evidence.sightings if math.dist(each.centre, fit.centre) < 0.4 * self._extent.span]
        evidence.fit, evidence.replaced = fit, max(same, key=lambda each: each.odds, default=None)
        evidence.fitted = self._rigid.sighting(
            fit, self._extent.size, evidence.replaced.odds if evidence.replaced else _NO_ODDS
        )
        evidence.sightings = [*(each for each in evidence.sightings if each not in same), evidence.fitted]
        return evidence

    def _look_further(self, view: View, predicted: np.ndarray, reach: float, near: list[Sighting]) -> list[Sighting]:
        """Add what a wider search finds. Something beyond the particles' reach must convince over several frames."""
        size, span = self._extent.size, self._extent.span
        bar = min(max(self._usual_odds - 3, 1), 3.5)
        if self._lead is None:
            found = self._search.scan(view, self._appearance, predicted, size, reach)
            far = self._as_points([self._vetted(view, each, predicted) for each in found])
            sightings = near + [a for a in far if all(math.dist(a.centre, b.centre) > 0.4 * span for b in near)]
            leads = [each for each in sightings if each.odds > bar and not self._rivals.claims(each, predicted, span)]
            if best := max(leads, key=lambda each: each.odds, default=None):
                self._lead = Lead(best.centre - predicted, best.size)
            return sightings
        return self._follow_lead(view, self._lead, predicted, bar) or near

    def _follow_lead(self, view: View, lead: Lead, predicted: np.ndarray, bar: float) -> list[Sighting]:
        """Look at the lead once more. If that settles it, move the particles there and return the sighting."""
        place = self._inside(view, predicted + lead.next_offset)
        survey = self._appearance.survey(view, place, lead.size)
        sightings = self._as_points([self._vetted(view, each, predicted) for each in survey.sightings])
        self._lead = None
        if not sightings or self._rivals.claims(seen := sightings[0], predicted, self._extent.span):
            return []
        exact = self._rigid.proven and self._rigid.exact(self._rigid.fit(view, seen.centre, lead.size))
        # Among twigs or stones, one that looks the part is no surprise.
        clutter = math.log1p(sum(math.exp(other.odds) for other in sightings[1:]))
        margin = seen.odds - clutter - bar + (3 if exact else -1 if self._rigid.proven else 0)
        if not lead.holds(margin, seen.centre - predicted):
            return []
        if not lead.proven:
            self._lead = lead
            return []
        if not exact:
            self._rigid.doubt()
            self._extent.size = seen.size
        self._particles.restart(seen.centre)
        self._surprise = 0.3 * self._extent.span
        self._rivals.forget()
        return [seen]

    def _vetted(self, view: View, seen: Sighting, predicted: np.ndarray) -> Sighting:
        expected = (
            not self._missed and math.dist(seen.centre + self._extent.offset, predicted) < 0.3 * self._extent.span
        )
        if seen.odds < -2 or (expected and seen.odds > self._usual_odds - 2) or not self._fixtures.include(view, seen):
            return seen
        return replace(seen, odds=seen.odds - _FIXTURE)

    def _inside(self, view: View, point: np.ndarray) -> np.ndarray:
        return np.clip(point - self._extent.offset, 0, view.size)

    def _as_points(self, sightings: list[Sighting]) -> list[Sighting]:
        return [replace(each, centre=each.centre + self._extent.offset) for each in sightings]

    def _learn(self, view: View, belief: Belief, evidence: _Evidence) -> None:
        rigid, extent = self._rigid, self._extent
        fit = evidence.fit if belief.sighting is evidence.fitted else None
        seen = evidence.replaced if fit else belief.sighting
        covered = rigid.partly_covered(fit)
        # Cover would also leave the net less sure, or with a smaller box.
        whole = seen is not None and seen.odds > self._usual_odds - 1 and seen.size.prod() > 0.95 * extent.size.prod()
        self._misfits = self._misfits + 1 if covered and whole else 0
        if self._misfits >= _CHANGED:
            rigid.doubt()
        covered &= not whole
        if fit:
            extent.grow(rigid.accept(fit))
        else:
            rigid.fail()
            extent.relax(0.1)
        if seen is None or evidence.survey is None or covered:
            return
        if fit:
            extent.observe_offset(belief.centre - seen.centre, 0.2 if rigid.proven else 0.6)
            if extent.strayed > _STRAYING + _STRAYING_PER_RADIAN * rigid.turned:
                rigid.outgrown()
            rigid.move_point(extent.relax(rigid.slack))
        extent.resize(seen, view.size)
        sure = seen.odds > _LEARNED_FROM and seen.odds > self._usual_odds - _DIP
        if seen.odds > self._usual_odds - 0.7:
            self._last_clear = _ClearView(self._frames, extent.size, belief.centre, self._particles.velocity)
            self._fixtures.remember(view, seen.centre - extent.offset, extent.size)
        self._usual_odds += 0.05 * (seen.odds - self._usual_odds)
        centre = belief.centre - extent.offset
        # In clutter the net is vague, and what it would learn there may be cover.
        rate = _SLOW_LEARNING + _FAST_LEARNING / (1 + (seen.size_noise / _CLEAR) ** 4)
        if (sure or rigid.locked) and self._frames % 2 == 0:
            self._appearance.learn(view, centre, extent.size, evidence.survey, rate)
        elif sure and rigid.stale:
            rigid.recut(view, centre, 1.1 * extent.size, belief.centre, evidence.survey)


def _reason(view: View, predicted: np.ndarray, span: float, evidence: _Evidence) -> str:
    if not Box(0, 0, view.width, view.height).contains(predicted):
        return "outside the frame"
    if evidence.look_alikes:
        return "only a look-alike is in view"
    if any(each.odds > -3 and math.dist(each.centre, predicted) < span / 2 for each in evidence.sightings):
        return "too faint or too changed"
    around = view.window(predicted, np.full(2, span / 4), 16)
    return "too dark" if around.max() < 12 else "washed out" if around.min() > 250 else "hidden or gone"
