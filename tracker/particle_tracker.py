"""The tracker that callers use."""

from collections.abc import Sequence

import numpy as np

from tracker.appearance import P, Appearance
from tracker.bayer import Bayer
from tracker.boxes import Box, numbers, visible_part
from tracker.particles import Particles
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
        centre, size = np.array(box.centre), np.array(box[2:])
        drawn_centre, drawn_size = centre, size
        self._appearance = Appearance(view, centre, size)
        for _ in range(P.get("iters", 3)):
            survey = self._appearance.survey(view, centre, size)
            inside = [each for each in survey.sightings if box.contains(each.centre)]
            if inside:
                centre, size = inside[0].centre, np.minimum(inside[0].size, drawn_size * P.get("grow", 1.0))
                self._appearance = Appearance(view, centre, size, survey)
        self._size = size
        self._first_size = size
        self._margin = drawn_size - size
        self._offset = drawn_centre - centre
        self._particles = Particles(centre, np.random.default_rng(self._seed))
        self._missed = self._frames = 0
        self._box = box
        self.confidence, self.reason, self.noise_px = 1.0, "", 0.1

    def init_at(self, image: np.ndarray, point: Sequence[float], *, bayer: Bayer | None = None) -> Box:
        box = Box.around(point, (24, 24))
        self.init(image, box, bayer=bayer)
        return box

    def update(
        self,
        image: np.ndarray,
        expected: Sequence[float] | None = None,
        *,
        uncertainty: float | None = None,
        bayer: Bayer | None = None,
    ) -> tuple[bool, Box]:
        view = View(image, bayer)
        span = float(np.sqrt(self._size.prod()))
        self._frames += 1
        centre = self._particles.predict(
            P.get("ag", 0.15) * span + P.get("ag0", 1.5),
            None if expected is None else numbers(expected, "expected", "x, y"),
        )
        survey = self._appearance.survey(view, np.clip(centre, 0, view.size), self._size)
        belief = self._particles.weigh(survey.sightings, span, P.get("hid2", 1) if self._missed else P.get("hid", 0.05))
        self.dbg = survey, belief
        if belief.sighting is None:
            self._missed += 1
            self.confidence, self.reason = 1 - belief.share, "hidden"
            return False, self._box
        self._missed = 0
        self.confidence, self.reason, self.noise_px = belief.share, "", belief.noise
        gain = 1 / (1 + (belief.sighting.size_noise / P.get("sq", 0.04)) ** 2)
        self._size = np.clip(self._size * (belief.sighting.size / self._size) ** gain, 2, view.size)
        if self._frames % 2 == 0 and belief.sighting.odds > P.get("lo", 2):
            self._appearance.learn(view, belief.centre, self._size, survey, P.get("rate", 0.1))
        grown = (self._size / self._first_size) ** P.get("mg", 0.5)
        self._box = Box.around(
            belief.centre + self._offset * grown * P.get("off", 1), np.maximum(self._size + self._margin * grown, 2)
        )
        return True, self._box
