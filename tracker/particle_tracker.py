"""The tracker that callers use."""

import math
from collections.abc import Sequence

import numpy as np

from tracker.appearance import P, Appearance, Sighting, Survey
from tracker.backdrop import Backdrop
from tracker.bayer import Bayer
from tracker.boxes import Box, numbers, visible_part
from tracker.matte import Fit, Matte
from tracker.particles import Particles
from tracker.rivals import Rivals
from tracker.search import Search
from tracker.selection import box_at, tighten
from tracker.view import View


class ParticleTracker:
    def __init__(self, seed: int = 0) -> None:
        self._seed = seed
        image = np.full((64, 64, 3), 200, np.uint8)
        image[28:36, 28:36] = 20
        self.init(image, (26, 26, 12, 12))
        self.update(image)

    def init(self, image: np.ndarray, box: Sequence[float], *, bayer: Bayer | None = None) -> None:
        view = View(image, bayer)
        box = visible_part(box, view.width, view.height)
        centre, size, self._appearance, survey = tighten(view, box, P.get("grow", 1.0), P.get("iters", 3))
        drawn_centre, drawn_size = np.array(box.centre), np.array(box[2:])
        self._size = self._first_size = size
        self._margin = drawn_size - size
        self._first_offset = self._offset = (drawn_centre - centre) / size
        self._rng = np.random.default_rng(self._seed)
        self._particles = Particles(drawn_centre, self._rng)
        self._search, self._rivals = Search(self._rng), Rivals()
        low, high = (
            np.maximum(drawn_centre - drawn_size / 2, centre - 0.75 * size),
            np.minimum(drawn_centre + drawn_size / 2, centre + 0.75 * size),
        )
        self._matte = Matte(view, (low + high) / 2, high - low, drawn_centre, survey.mask)
        self._misfit, self._usual_misfit, self._unfitted = 0.0, 0.2, 0
        self._usual_odds = 4.0
        self._surprise = 0.3 * math.sqrt(drawn_size.prod())
        self._missed = self._frames = 0
        self._lead, self._backdrop = None, Backdrop()
        self._box = box
        self.confidence, self.reason, self.noise_px = 1.0, "", 0.1

    def init_at(self, image: np.ndarray, point: Sequence[float], *, bayer: Bayer | None = None) -> Box:
        self.init(image, box_at(View(image, bayer), numbers(point, "the point", "x, y")), bayer=bayer)
        return self._box

    def _survey(self, view, centre, backdrop=None):
        survey = self._appearance.survey(
            view, np.clip(centre - self._offset * self._size, 0, view.size), self._size, 0 if backdrop else 48, backdrop
        )
        return survey, self._shifted(survey.sightings)

    def _shifted(self, sightings):
        for each in sightings:
            each.centre = each.centre + self._offset * self._size
        return sightings

    def update(
        self,
        image: np.ndarray,
        expected: Sequence[float] | None = None,
        *,
        uncertainty: float | None = None,
        bayer: Bayer | None = None,
    ) -> tuple[bool, Box]:
        view = View(image, bayer)
        span = math.sqrt(self._size.prod())
        self._frames += 1
        agility = math.hypot(P.get("ag", 0.08) * span, P.get("ag0", 1.0), P.get("ags", 1.0) * self._surprise)
        predicted = self._particles.predict(
            agility, None if expected is None else numbers(expected, "expected", "x, y")
        )
        self._rivals.predict()
        fit = survey = seen = None
        sightings = []
        rigid = self._usual_misfit < P.get("rigid", 0.03)
        if rigid and self._misfit < 0.05 and not self._missed:
            fit = self._matte.fit(view, predicted)
            if fit.misfit > 0.05:
                fit = None if fit.misfit > 0.5 else fit
        if not (fit and rigid and fit.misfit < 0.05 and self._frames % 3):
            survey, sightings = self._survey(view, predicted, self._backdrop)
            if not (fit and fit.misfit < 0.05) and max((each.odds for each in sightings), default=-9) < min(
                self._usual_odds - 3, P.get("weak", 1)
            ):
                radius = (
                    2 * span + 20 + self._missed * (0.3 * span + 3)
                    if uncertainty is None
                    else 3 * span + 4 * uncertainty
                )
                far = self._shifted(self._search.scan(view, self._appearance, predicted, self._size, radius))
                far = [
                    each
                    for each in far
                    if all(
                        np.hypot(*(each.centre - other.centre)) > 0.4 * span or each.odds > other.odds + 2
                        for other in sightings
                    )
                ]
                sightings = sightings + far
            else:
                self._search.restart()
        everything = list(sightings)
        sightings = [each for each in sightings if not self._rivals.claims(each, predicted, span)]
        if self._missed:
            # follow a lead
            best = max(sightings, key=lambda each: each.odds, default=None)
            if self._lead is not None:
                _, near = self._survey(view, self._lead[0] + predicted)
                if near and near[0].odds > P.get("far", 3.5):
                    self._lead = near[0].centre - predicted, self._lead[1] + 1
                    if self._lead[1] >= 3:
                        self._particles = Particles(near[0].centre, self._rng)
                        sightings, predicted = near[:1], near[0].centre
                        self._surprise = 0.3 * span
                else:
                    self._lead = None
            elif best and best.odds > P.get("far", 3.5):
                self._lead = best.centre - predicted, 1
        if sightings:
            seen = self._particles.favourite(sightings, span)
            if not (fit and fit.misfit < 0.05) and seen.odds > -2 and P.get("matte", 1):
                turn = self._rng.normal(0, 0.3) * (self._unfitted % 2)
                again = self._matte.fit(view, seen.centre, turn)
                fit = again if fit is None or again.misfit < fit.misfit else fit
        if fit is not None:
            near = seen is not None and np.abs((fit.centre - seen.centre) / (self._size + 4)).max() < 0.25
            if (rigid and fit.misfit < 0.05) or (near and fit.misfit < P.get("ok", 0.35)):
                odds = max(seen.odds if near else -9, 8 - 30 * fit.misfit if rigid else -9)
                noise = math.hypot(fit.noise, 0.01, P.get("mn", 0.1) * span * fit.misfit)
                sharp = Sighting(fit.centre, np.full(2, noise), self._size, 1.0, odds)
                sightings = [each for each in sightings if np.hypot(*(each.centre - sharp.centre)) > 0.4 * span] + [
                    sharp
                ]
                seen = seen if near else None
            else:
                fit = None
        if fit is None and rigid:
            for each in sightings:
                each.odds -= 2
        belief = self._particles.weigh(sightings, span, P.get("hid2", 10) if self._missed else P.get("hid", 1))
        if survey:
            self.dbg = survey, belief
        if belief.sighting is None:
            self._missed += 1
            self._unfitted += 1
            self.confidence, self.reason = 1 - belief.share, "hidden"
            return False, self._box
        if fit is None or belief.sighting is not sharp:
            fit, seen = None, belief.sighting
        if not self._missed:
            self._surprise = math.sqrt(
                self._surprise**2 + 0.15 * (((belief.centre - predicted) ** 2).mean() - self._surprise**2)
            )
        else:
            self._unfitted = min(self._unfitted, 1)
        self._missed, self._lead = 0, None
        self.confidence, self.reason, self.noise_px = belief.share, "", belief.noise
        self._rivals.note(everything, belief.centre, span)
        self._misfit = fit.misfit if fit else 1.0
        self._usual_misfit += max(0.1, 1 / self._frames) * (min(self._misfit, 0.2) - self._usual_misfit)
        sq = P.get("sq", 0.04)
        if fit:
            self._unfitted = 0
            growth = fit.scale / self._matte.scale
            self._size = self._size * growth ** (1 if rigid else P.get("mgr", 1))
            self._matte.follow(fit)
            if fit.misfit < 3 * self._usual_misfit + 0.02:
                self._matte.learn(fit, min(P.get("ml", 1.0) * self._usual_misfit, 0.2))
            if seen:
                self._offset = self._offset + 0.2 * (belief.centre - seen.centre) / self._size
                slack = min(max(min(self._usual_misfit, 2 * fit.misfit) - 0.02, 0) * P.get("pull", 10), 0.8)
                move = slack * (self._first_offset * P.get("off", 1) - self._offset)
                self._offset = self._offset + move
                self._matte.move_mark(move * self._size)
            sq = P.get("sqf", 0.025)
        else:
            self._unfitted += 1
            self._offset = self._offset + 0.1 * (self._first_offset * P.get("off", 1) - self._offset)
        if seen:
            gain = 1 / (1 + (seen.size_noise / sq) ** 2)
            change = np.log(seen.size / self._size)
            change = change.mean() + P.get("asp", 1) * (change - change.mean())
            self._size = np.clip(self._size * np.exp(gain * change), 2, view.size)
            sure = seen.odds > min(P.get("lo", 2), self._usual_odds) and seen.odds > self._usual_odds - P.get("drop", 9)
            self._usual_odds += 0.05 * (seen.odds - self._usual_odds)
            if (self._frames % 2 == 0) and (sure or self._misfit < 0.05):
                self._appearance.learn(
                    view, belief.centre - self._offset * self._size, self._size, survey, P.get("rate", 0.1)
                )
            stale = (
                self._unfitted > (15 if rigid else P.get("stale", 4))
                or not 0.4 < self._matte.scale / self._matte.first_scale < 3.5
            )
            if sure and stale and P.get("matte", 1):
                self._matte = Matte(
                    view, belief.centre - self._offset * self._size, self._size * 1.1, belief.centre, survey.mask
                )
                self._unfitted = 0
        grown = (self._size / self._first_size) ** P.get("mg", 0.5)
        self._box = Box.around(belief.centre, np.maximum(self._size + self._margin * grown, 2))
        return True, self._box
