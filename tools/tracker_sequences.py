"""Made-up clips, hard enough that the tracker often fails: clutter, cover, look-alikes and a look that changes."""

from collections.abc import Iterator

import cv2
import numpy as np
from tracker_layers import extent_of, lit, over, placed, turn
from tracker_props import Props
from tracker_scenery import POSES, SPRITE

from tracker import Box

SIDE = 192
FRAMES = 80


class Sequences(Props):
    def clip(self) -> Iterator[tuple[np.ndarray, Box]]:
        """Frames, each with the target's box, also while that is hidden. The camera follows it loosely."""
        rng, shapes, optics = self.rng, self._any_poses(), self._optics(1)
        scenery = self._scenery(self._chance(0.5))
        scenery = scenery._replace(linear=1.5 * scenery.linear)
        length, moving = np.exp(rng.uniform(2.2, 3.8)), self._chance(0.85)
        velocity = self._away(0.3, 4) * moving
        growth, rolling, dimming = rng.normal(0, (0.006, 0.012, 0.01)) * moving
        strangers = [
            (
                shapes[0] if self._chance(0.2) else self._any_poses()[0],
                velocity * rng.uniform(15, FRAMES) + self._away(0.8, 1.5) * length,
                self._away(0, 1) * self._chance(0.5),
                turn(rng.normal(0, 1)) * self._factor(0.4) * length / SPRITE,
            )
            for _ in range(rng.integers(5) * moving)
        ]
        world, camera, middle = np.zeros(2), np.zeros(2), np.full(2, SIDE / 2)
        for n in range(FRAMES):
            sprite = shapes[n * POSES // FRAMES * moving]
            linear = turn(rolling * n) * length * np.exp(growth * n) / SPRITE * shapes[0].zoom / sprite.zoom
            at = middle + world - camera
            image = over(
                scenery.shown(middle - camera, SIDE), lit(placed(sprite, linear, at, SIDE), np.exp(dimming * n), 1)
            )
            for other, start, drift, pose in strangers:
                image = over(image, placed(other, pose, middle + start + drift * n - camera, SIDE))
            yield (
                self._develop(cv2.blur(image, (2, 2), anchor=(0, 0)), optics),
                Box.around(at, extent_of(sprite, linear)),
            )
            velocity = velocity + rng.normal(0, 0.12, 2) * moving
            world = world + velocity
            camera = camera + 0.15 * (world - camera) + rng.normal(0, 0.5, 2)
