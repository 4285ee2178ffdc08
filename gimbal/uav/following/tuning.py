"""Tunes the classical pilots on the very cases that they are judged on, which can only flatter them."""

import numpy as np

from gimbal.uav.arrays import Array
from gimbal.uav.following.baselines import Gains, LinearPilot, TrackerEyes
from gimbal.uav.following.camera import IMAGE_SIZE
from gimbal.uav.following.evaluation import fly
from gimbal.uav.following.ground import UNSEEN_KINDS, make_ground
from gimbal.uav.following.targets import CASES
from gimbal.uav.following.world import BODY_FIXED, World
from gimbal.uav.search import search_gains

_RANGES = {"proportional": (0.3, 20.0), "integral": (0.1, 30.0), "smoothing": (0.05, 1.95), "lead": (0.02, 6.0)}
FREE_GAINS = {
    "P": ["proportional"],
    "PI": ["proportional", "integral"],
    "feed-forward": ["proportional", "smoothing", "lead"],
}


class _BlindWorld(World):
    def pictures(self) -> Array:
        return np.zeros((self.count, 0, IMAGE_SIZE, 3), np.uint8)


def _world_of_cases(kind: type[World], repeats: int, grounds: list[Array]) -> tuple[World, list[Array]]:
    paths = list(CASES.values()) * repeats
    world = kind(len(paths), BODY_FIXED, np.random.default_rng(0))
    for index, path in enumerate(paths):
        world.place(index, grounds[index % len(grounds)], path[0])
    return world, paths


def tracker_errors() -> Array:
    """The particle tracker's error in pixels through the three cases, as (period, case, xy)."""
    rng = np.random.default_rng(0)
    world, paths = _world_of_cases(World, 1, [make_ground(kind, rng) for kind in UNSEEN_KINDS])
    tracker, errors = TrackerEyes(world.count), []

    def eyes(images: Array, expected: Array) -> tuple[Array, Array]:
        found, pixels = tracker(images, expected)
        errors.append(np.where(found[:, None], pixels - world.target_pixels, 0))
        return found, pixels

    fly(LinearPilot(Gains(3.0, smoothing=0.7, lead=0.7), world.count, eyes), world, paths)
    return np.array(errors)


def tune(law: str, errors: Array, generations: int = 25) -> Gains:
    """Replaying the tracker's recorded `errors` in place of the tracker makes thousands of flights affordable."""
    columns = [Gains._fields.index(name) for name in FREE_GAINS[law]]

    def cost(free: Array) -> Array:
        gains = np.zeros((len(free), len(Gains._fields)))
        gains[:, columns] = free
        world, paths = _world_of_cases(_BlindWorld, len(free), [np.zeros(0)])
        replay = iter(errors)

        def eyes(images: Array, expected: Array) -> tuple[Array, Array]:
            return world.target_in_view, world.target_pixels + np.tile(next(replay), (len(free), 1))

        tracks = fly(LinearPilot(gains.repeat(len(CASES), axis=0), world.count, eyes), world, paths)
        return np.reshape([track.error.mean() for track in tracks], (len(free), -1)).mean(axis=1)

    best = search_gains(cost, [_RANGES[name] for name in FREE_GAINS[law]], generations)
    return Gains(**dict(zip(FREE_GAINS[law], best.round(2).tolist(), strict=True)))
