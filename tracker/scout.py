"""Gathers the peaks of the likelihood, looking no harder than each frame needs."""

import math
from dataclasses import replace

import numpy as np

from tracker.appearance import NARROW, WINDOW, Sighting
from tracker.backdrop import Backdrop
from tracker.matte import Fit
from tracker.rivals import Rivals
from tracker.search import Lead, Search
from tracker.target import Evidence, Target
from tracker.view import View

_UNCHANGED = 0.015  # the misfit under which the cut-out alone may place the target
_NET_EVERY, _NET_EVERY_IF_WORN = 3, 2  # frames, meanwhile
_PATROL_EVERY = 15  # frames between looks round the target for look-alikes
_BRIEF, _LONG = 4, 50  # frames of a loss between which a find must be on the predicted course
# Log odds.
_NO_ODDS = -9.0
_UNLIKE_ITSELF = 4.0  # against a sighting of a rigid target that its cut-out does not fit


class Scout:
    def __init__(self, target: Target, rng: np.random.Generator) -> None:
        self._target, self._search = target, Search(rng)
        self.backdrop, self.rivals = Backdrop(), Rivals()
        self.lead: Lead | None = None
        self._fixed: list[Sighting] = []  # in this frame
        self._off_course = math.inf  # pixels a frame by which a find may differ from the prediction

    def gather(self, view: View, uncertainty: float | None) -> Evidence:
        """`uncertainty` is that of the caller's prediction, which allows for the camera's motion as ours cannot."""
        target, predicted = self._target, self._target.particles.centre
        rigid, size, span = target.rigid, target.extent.size, target.extent.span
        missed, self._off_course, self._fixed = target.missed, math.inf, []
        if uncertainty is None:
            reach = 2 * span + 20 + missed * (0.3 * span + 0.4 * missed)
        else:
            reach = 3 * span + 4 * uncertainty
            if _BRIEF <= missed < _LONG:
                self._off_course = 1.5 + 0.05 * span + 4 * uncertainty / missed
        fit = rigid.fit(view, predicted, size) if rigid.locked else None
        resting = target.frames % (_NET_EVERY if rigid.trusted else _NET_EVERY_IF_WORN)
        if fit and rigid.exact(fit) and fit.misfit < _UNCHANGED and resting:
            return self._with_fit(Evidence([]), fit, target.usual_odds)
        side = WINDOW if target.missed or target.surprise > 0.15 * span else NARROW
        survey = target.appearance.survey(view, self.inside(view, predicted), size, side, self.backdrop)
        for seen in survey.sightings:
            if seen.odds > -2:
                seen.lean = survey.lean(seen.centre, seen.size)
        sightings = self._vetted(view, survey.sightings, predicted)
        convincing = min(target.usual_odds - 3, 1)
        plain = (rigid.trusted and rigid.exact(fit)) or any(each.odds > convincing for each in sightings)
        if target.missed or not plain:
            sightings = self._look_further(view, predicted, reach, sightings)
        else:
            self._search.restart()
        look_alikes = tuple(each for each in sightings if self.rivals.claims(each, predicted, span))
        evidence = Evidence([each for each in sightings if each not in look_alikes], survey)
        evidence.look_alikes = (*look_alikes, *(each for each in self._fixed if each.odds > convincing))
        if evidence.sightings:
            fit = self._fit_beside(view, target.particles.favourite(evidence.sightings, span), fit, convincing)
        if fit:
            return self._with_fit(evidence, fit, _NO_ODDS)
        if rigid.trusted:
            evidence.sightings = [replace(each, odds=each.odds - _UNLIKE_ITSELF) for each in evidence.sightings]
        return evidence

    def note_rivals(self, view: View, evidence: Evidence, point: np.ndarray) -> None:
        """For a frame that showed the target at `point`. Now and then it also looks beyond the net's window."""
        target, span, size = self._target, self._target.extent.span, self._target.extent.size
        self.lead = None
        self.rivals.note([*evidence.sightings, *evidence.look_alikes], point, size)
        if target.frames % _PATROL_EVERY == 2:  # the other occasional looks fall on other frames
            self._search.restart()
            centre = self.inside(view, point)
            others = self._search.scan(view, target.appearance, centre, size, 6 * span, hole=True)
            self.rivals.note(
                [self._as_point(each) for each in others if each.odds > target.usual_odds - 2], point, size
            )

    def inside(self, view: View, point: np.ndarray) -> np.ndarray:
        """The middle of the tight box for this point, or the nearest place to it in the frame."""
        return np.clip(point - self._target.extent.offset, 0, view.size)

    def _fit_beside(self, view: View, favourite: Sighting, fit: Fit | None, convincing: float) -> Fit | None:
        """Try the cut-out where the net sees the target, and drop a cut-out that has crept away from there."""
        rigid = self._target.rigid
        if not rigid.exact(fit) and favourite.odds > -2:
            fits = fit, rigid.fit(view, favourite.centre, self._target.extent.size)
            fit = min(filter(None, fits), key=lambda each: each.misfit, default=None)
        if fit is None or rigid.trusted:
            return fit
        if favourite.odds > convincing and (np.abs(fit.centre - favourite.centre) > 2 * favourite.noise + 1).any():
            rigid.doubt()
            return None
        return fit

    def _with_fit(self, evidence: Evidence, fit: Fit, odds: float) -> Evidence:
        """`odds` stand in for the net's, if it has no sighting there."""
        extent = self._target.extent
        same = [each for each in evidence.sightings if math.dist(each.centre, fit.centre) < 0.4 * extent.span]
        evidence.fit, evidence.replaced = fit, max(same, key=lambda each: each.odds, default=None)
        odds = evidence.replaced.odds if evidence.replaced else odds
        evidence.fitted = self._target.rigid.sighting(fit, extent.size, odds)
        evidence.sightings = [*(each for each in evidence.sightings if each not in same), evidence.fitted]
        return evidence

    def _look_further(self, view: View, predicted: np.ndarray, reach: float, near: list[Sighting]) -> list[Sighting]:
        """Add what a wider search finds. Something beyond the particles' reach must convince over several frames."""
        target, span = self._target, self._target.extent.span
        bar = min(max(target.usual_odds - 3, 1), 3.5)
        if self.lead is None:
            found = self._search.scan(view, target.appearance, predicted, target.extent.size, reach)
            far = self._vetted(view, found, predicted)
            near = near + [a for a in far if all(math.dist(a.centre, b.centre) > 0.4 * span for b in near)]
            leads = [each for each in near if each.odds > bar and not self.rivals.claims(each, predicted, span)]
            if best := max(leads, key=lambda each: each.odds, default=None):
                self.lead = Lead(best.centre - predicted, best.size)
        elif seen := self._follow_lead(view, self.lead, predicted, bar):
            return [seen]
        # What is off the predicted place must first show, as a lead, how it moves.
        return [each for each in near if math.dist(each.centre, predicted) < 0.5 * span + self._off_course]

    def _follow_lead(self, view: View, lead: Lead, predicted: np.ndarray, bar: float) -> Sighting | None:
        """Look at the lead once more. If that settles it, move the particles there and return the sighting."""
        target, rigid, span = self._target, self._target.rigid, self._target.extent.span
        survey = target.appearance.survey(view, self.inside(view, predicted + lead.next_offset), lead.size)
        sightings = self._vetted(view, survey.sightings, predicted)
        self.lead = None
        if not sightings or self.rivals.claims(seen := sightings[0], predicted, span):
            return None
        exact = rigid.proven and rigid.exact(rigid.fit(view, seen.centre, lead.size))
        if (
            rigid.proven
            and not exact
            and target.appearance.is_opposite(view, seen.centre - target.extent.offset, seen.size)
        ):
            return None
        # Among twigs or stones, one that looks the part is no surprise.
        clutter = math.log1p(sum(math.exp(other.odds) for other in sightings[1:]))
        margin = seen.odds - clutter - bar + (3 if exact else -1 if rigid.proven else 0)
        if math.dist(seen.centre - predicted, lead.offset) > self._off_course:  # a bird, or a star
            return None
        if not lead.holds(margin, seen.centre - predicted):
            return None
        if not lead.proven:
            self.lead = lead
            return None
        if not exact:
            rigid.doubt()
            target.extent.size = seen.size
        target.particles.restart(seen.centre)
        target.surprise = 0.3 * target.extent.span
        self.rivals.forget()
        return seen

    def _vetted(self, view: View, sightings: list[Sighting], predicted: np.ndarray) -> list[Sighting]:
        """The net's sightings as the points that we report, less those of fixtures."""
        target, vetted = self._target, []
        for seen in sightings:
            point = self._as_point(seen)
            foreseen = not target.missed and math.dist(point.centre, predicted) < 0.3 * target.extent.span
            in_doubt = seen.odds > -2 and not (foreseen and seen.odds > target.usual_odds - 2)
            if in_doubt and target.fixtures.include(view, seen):
                self._fixed.append(point)
            else:
                vetted.append(point)
        return vetted

    def _as_point(self, seen: Sighting) -> Sighting:
        return replace(seen, centre=seen.centre + seen.lean + self._target.extent.arm)
