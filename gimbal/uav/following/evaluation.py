"""Flies a pilot through the paper's tests."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gimbal.uav.arrays import Array, length
from gimbal.uav.following.ground import UNSEEN_KINDS, make_ground
from gimbal.uav.following.pilots import Pilot, PilotMaker
from gimbal.uav.following.targets import CASES
from gimbal.uav.following.tasks import SUCCESS_RADIUS, SUCCESS_STEPS, FixedTargetTask, paper_ground, random_start
from gimbal.uav.following.world import World
from gimbal.uav.wind import GUST_SHARE


@dataclass(frozen=True)
class Track:
    """One flight, one row a period."""

    target: Array
    vehicle: Array
    in_view: Array

    @property
    def error(self) -> Array:
        return length(self.target - self.vehicle)


def judging_ground(pilot: Pilot, index: int, rng: np.random.Generator) -> Array:
    """Ground that no pilot trained on, except that the paper's pilot stays in its one scene, as in the paper."""
    return paper_ground() if pilot.mount.level else make_ground(UNSEEN_KINDS[index % len(UNSEEN_KINDS)], rng)


def _blow(world: World, wind: float, rng: np.random.Generator) -> None:
    world.wind.set(np.arange(world.count), wind, rng.uniform(0, 2 * np.pi, world.count), GUST_SHARE * wind)


def fly(pilot: Pilot, world: World, paths: Sequence[Array]) -> list[Track]:
    """Fly every vehicle of `world` at once, each after a target on its own path."""
    rows = []
    for step in range(1, max(map(len, paths))):
        world.step(pilot.speeds(world.view()), np.array([path[min(step, len(path) - 1)] for path in paths]))
        rows.append((world.vehicles.position[:, :2].copy(), world.target_in_view))
    vehicle, in_view = map(np.array, zip(*rows, strict=True))
    return [Track(path[1:], vehicle[: len(path) - 1, n], in_view[: len(path) - 1, n]) for n, path in enumerate(paths)]


def fly_cases(make_pilot: PilotMaker, seed: int, wind: float = 0.0, ground: Array | None = None) -> dict[str, Track]:
    """The square, zig-zag and lemniscate, from a hover above the target. The seed picks ground, noise and gusts."""
    rng = np.random.default_rng(seed)
    pilot = make_pilot(len(CASES))
    world = World(len(CASES), pilot.mount, rng)
    for index, path in enumerate(CASES.values()):
        world.place(index, judging_ground(pilot, index + seed, rng) if ground is None else ground, path[0])
    _blow(world, wind, rng)
    return dict(zip(CASES, fly(pilot, world, list(CASES.values())), strict=True))


def count_arrivals(
    make_pilot: PilotMaker, seed: int, starts: int = 100, wind: float = 0.0, ground: Array | None = None
) -> int:
    """From random starts, how many flights get above a fixed target and stay there for half a second, within 5 s."""
    rng = np.random.default_rng(seed)
    pilot = make_pilot(starts)
    world = World(starts, pilot.mount, rng)
    grounds = [judging_ground(pilot, index, rng) if ground is None else ground for index in range(len(UNSEEN_KINDS))]
    for index in range(starts):
        world.place(index, grounds[index % len(grounds)], np.zeros(2), random_start(rng))
    _blow(world, wind, rng)
    tracks = fly(pilot, world, [np.zeros((FixedTargetTask.episode_steps + 1, 2))] * starts)
    streaks = [np.convolve(track.error < SUCCESS_RADIUS, np.ones(SUCCESS_STEPS)).max() for track in tracks]
    return streaks.count(SUCCESS_STEPS)


def summary(tracks: dict[str, Track]) -> dict[str, Any]:
    return {
        "mean_error_m": {name: round(float(track.error.mean()), 4) for name, track in tracks.items()},
        "max_error_m": {name: round(float(track.error.max()), 4) for name, track in tracks.items()},
        "frames_out_of_view": {name: int((~track.in_view).sum()) for name, track in tracks.items()},
    }
