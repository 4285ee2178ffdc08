"""Looking for a target that is not where it was expected, at a fixed cost per frame."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from tracker.appearance import Appearance, Sighting
from tracker.promise import BLOB, coarse_step, promise
from tracker.view import View

_TILE = 144  # pixels along a side of the one coarse tile that a frame scans
_CANDIDATES = 2  # of the tile's best places, those that the net examines
_CLOSE_UP = 48


@dataclass
class Lead:
    """Something like the target, away from where it was expected."""

    offset: np.ndarray  # from that place
    size: np.ndarray
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(2))
    score: float = 0.0
    frames: int = 0

    @property
    def next_offset(self) -> np.ndarray:
        return self.offset + self.velocity

    @property
    def proven(self) -> bool:
        return self.frames >= 2 and self.score > 4

    def holds(self, margin: float, offset: np.ndarray) -> bool:
        """Note one more look, whose log odds beat the bar by `margin`. Returns whether it is worth another."""
        self.offset, self.velocity = offset, (self.velocity + offset - self.offset) / 2
        self.score, self.frames = self.score + margin, self.frames + 1
        return self.score > 0.4 * (self.frames - 2)


class Search:
    """Scans tiles outwards from the expected place, and returns to it between every two others."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._turn = 0

    def restart(self) -> None:
        self._turn = 0

    def scan(
        self,
        view: View,
        appearance: Appearance,
        centre: np.ndarray,
        size: np.ndarray,
        radius: float,
        hole: bool = False,
    ) -> list[Sighting]:
        """What the next tile holds within `radius` of `centre`. `hole` leaves out a target that is at the centre."""
        step = coarse_step(size)
        middle = self._next_tile(view, centre, step * (_TILE - 3 * BLOB), radius)
        score = promise(view.window(middle, step, _TILE), appearance.palette, appearance.thumbnail)
        x, y = middle[:, None] + step[:, None] * (np.arange(_TILE) - (_TILE - 1) / 2)
        score[:, (np.abs(x - centre[0]) > radius) | (x < 0) | (x > view.width)] = 0
        score[(np.abs(y - centre[1]) > radius) | (y < 0) | (y > view.height)] = 0
        if hole:
            score[
                np.ix_(np.abs(y - centre[1]) < 0.8 * size[1] + step[1], np.abs(x - centre[0]) < 0.8 * size[0] + step[0])
            ] = 0
        else:
            score *= 0.3 + np.outer(*(np.exp(-4.5 * (each / radius) ** 2) for each in (y - centre[1], x - centre[0])))
        if self._turn > 6:  # it may have changed size by now, and the same few decoys must not take every turn
            size = size * np.exp(0.4 * self._rng.uniform(-1, 1.5))
            score *= cv2.resize(self._rng.uniform(0.4, 1, (12, 12)).astype(np.float32), (_TILE, _TILE))
        sightings = []
        for _ in range(1 if hole else _CANDIDATES):
            _, best, _, (column, row) = cv2.minMaxLoc(score)
            if best <= 0:
                break
            cv2.circle(score, (column, row), BLOB, 0, -1)
            sightings += appearance.survey(view, np.array([x[column], y[row]]), size, _CLOSE_UP).sightings[:1]
        return sightings

    def _next_tile(self, view: View, centre: np.ndarray, pitch: np.ndarray, radius: float) -> np.ndarray:
        rounds, place = divmod(self._turn, 3)
        self._turn += 1
        half = np.minimum(pitch, view.size) / 2
        home = np.clip(centre, half, view.size - half)
        low, high = np.maximum(centre - radius, 0), np.minimum(centre + radius, view.size)
        first, last = np.minimum(np.round((low - home) / pitch), 0), np.maximum(np.round((high - home) / pitch), 0)
        tiles = np.mgrid[first[0] : last[0] + 1, first[1] : last[1] + 1].reshape(2, -1).T * pitch
        if place == 0 or rounds == 0 or len(tiles) == 1:
            return home
        outwards = np.argsort(np.hypot(*tiles.T), kind="stable")[1:]
        return home + tiles[outwards[(2 * rounds + place - 3) % len(outwards)]]
