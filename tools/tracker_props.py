"""A stock of made-up backdrops, objects, plumes and cover, to draw from at random."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from tracker_layers import placed, turn, warp
from tracker_optics import Cameras
from tracker_scenery import BACKDROP, SPRITE, Sprite, backdrop, clear_sky, poses
from tracker_solids import plume, solid_poses

from tracker.cues import TARGET


class Scenery(NamedTuple):
    image: np.ndarray
    linear: np.ndarray
    spot: np.ndarray

    def shown(self, at: np.ndarray, side: int) -> np.ndarray:
        return warp(*self, at, side)


class Trail(NamedTuple):
    image: np.ndarray
    width: float  # both in sizes of the object
    length: float
    burning: bool


class Props(Cameras):
    def __init__(self, seed: int, backdrops: int, objects: int) -> None:
        rng = np.random.default_rng(seed)
        self.calm = [backdrop(rng, busy=False) for _ in range(backdrops // 2)]
        self.busy = [backdrop(rng, busy=True) for _ in range(backdrops // 2)]
        self.clear = [clear_sky(rng) for _ in range(1 + backdrops // 10)]
        self.objects = [(solid_poses if n % 5 < 3 else poses)(rng) for n in range(objects)]
        self.flames, self.smokes = ([plume(rng, lit) for _ in range(2 + objects // 20)] for lit in (True, False))
        super().__init__(rng)

    def _away(self, least: float, most: float) -> np.ndarray:
        return turn(self.rng.uniform(0, math.tau))[0] * self.rng.uniform(least, most)

    def _any_poses(self) -> list[Sprite]:
        return self.objects[self.rng.integers(len(self.objects))]

    def _any_trail(self, burning: bool) -> Trail:
        choice = self.flames if burning else self.smokes
        return Trail(choice[self.rng.integers(len(choice))], 0.9 * self._factor(0.4), self._factor(0.4), burning)

    def _scenery(self, busy: bool) -> Scenery:
        choice, zoom = self.busy if busy else self.calm, self._factor(0.35)
        linear = np.diag([zoom * self._factor(0.25), zoom * self._factor(0.25)]) @ turn(self.rng.normal(0, 0.4))
        return Scenery(choice[self.rng.integers(len(choice))], linear, self.rng.uniform(30, BACKDROP - 30, 2))

    def _stranger(self, at: np.ndarray, side: int, zoom: float) -> np.ndarray:
        linear = turn(self.rng.uniform(0, math.tau)) * zoom * TARGET / (0.7 * SPRITE)
        return placed(self._any_poses()[0], linear, at, side)

    def _cover(self, centre: np.ndarray, side: int) -> np.ndarray:
        """A layer with an object, a pole, twigs or a wall."""
        rng = self.rng
        if self._chance(0.45):
            return self._stranger(centre + rng.normal(0, 9, 2), side, 1.2 * self._factor(0.3))
        opacity = np.zeros((side, side), np.uint8)
        twigs = self._chance(0.35)
        for _ in range(rng.integers(3, 12) if twigs else 1):
            width = 1 if twigs else int(np.exp(rng.uniform(0.7, 3.9)))
            along, through = self._away(90, 90), centre + rng.normal(0, 8 + width / 2, 2)
            ends = np.array([through - along, through + along], np.int32)
            cv2.polylines(opacity, [ends], False, 255, width, cv2.LINE_AA)
        paint = cv2.cvtColor(self._scenery(False).shown(centre, side), cv2.COLOR_BGR2BGRA)
        return cv2.multiply(paint, cv2.merge([opacity] * 4), scale=1 / 255)
