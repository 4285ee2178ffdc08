"""The two learning tasks, each over a batch of vehicles: starts, rewards and endings."""

from typing import NamedTuple

import numpy as np

from gimbal.uav.arrays import Array, length
from gimbal.uav.following.ground import make_ground, training_grounds
from gimbal.uav.following.targets import PERIOD, random_drive
from gimbal.uav.following.world import BODY_FIXED, LEVEL, World

START_RADIUS = 2.7
LOST_DISTANCE = 3.0  # the paper's d_lim
SUCCESS_RADIUS = 0.3
SUCCESS_STEPS = 5

# The paper names these constants and gives none of their values.
_DIRECTION_THRESHOLD = np.radians(30)
_DIRECTION_CAP = 2.0
_LOST_REWARD = -500.0
_SUCCESS_REWARD = 5.0
# Streaks cannot be seen in a picture, so to a critic the terms that count them are mostly noise; direction is not.
_CLOSING_WEIGHT, _DIRECTION_WEIGHT = 0.2, 15.0


class Outcome(NamedTuple):
    reward: Array
    lost: Array
    timed_out: Array


def random_start(rng: np.random.Generator, radius: float = START_RADIUS) -> Array:
    """A point spread evenly over a disc."""
    direction = rng.uniform(0, 2 * np.pi)
    return radius * np.sqrt(rng.random()) * np.array([np.cos(direction), np.sin(direction)])


def paper_ground() -> Array:
    """The paper trains and flies in one scene."""
    return make_ground("lawn", np.random.default_rng(0))


def paper_reward(distance: Array, last_distance: Array, angle: Array, approaches: Array, successes: Array) -> Array:
    """Equations 10-14. `angle` lies between the action and the target; the counts are streaks."""
    closing = np.where(
        distance < last_distance,
        5 * (LOST_DISTANCE - distance) * approaches,
        5 * (last_distance - LOST_DISTANCE) - 2 * distance,
    )
    aimed = 1 / np.maximum(2 * angle, 1 / _DIRECTION_CAP)
    direction = np.where(angle < _DIRECTION_THRESHOLD, aimed, -2 * angle)
    total = _CLOSING_WEIGHT * closing + _DIRECTION_WEIGHT * direction + successes * _SUCCESS_REWARD
    return np.where(distance > LOST_DISTANCE, _LOST_REWARD, total)


class FixedTargetTask:
    """The paper's task: fly to a target that stands still.

    Success does not end an episode. If it did, this reward would pay ten times as much for never arriving.
    """

    episode_steps = 50

    def __init__(self, count: int, rng: np.random.Generator) -> None:
        self.world = World(count, LEVEL, rng)
        self._rng = rng
        self._ground = paper_ground()
        self._age, self._approaches, self._successes = np.zeros((3, count), int)
        for index in range(count):
            self.restart(index)

    def restart(self, index: int) -> None:
        # A target that always stood at the origin would teach the net to steer by the ground there.
        self.world.place(index, self._ground, self._rng.uniform(-10, 10, 2), random_start(self._rng))
        self._age[index] = self._approaches[index] = self._successes[index] = 0

    def step(self, speeds: Array) -> Outcome:
        before = self.world.error
        self.world.step(speeds, self.world.target)
        distance, last_distance = length(self.world.error), length(before)
        cosine = (speeds * before).sum(axis=1) / np.maximum(length(speeds) * last_distance, 1e-9)
        self._age += 1
        self._approaches = (self._approaches + 1) * (distance < last_distance)
        self._successes = (self._successes + 1) * (distance < SUCCESS_RADIUS)
        angle = np.arccos(cosine.clip(-1, 1))
        reward = paper_reward(distance, last_distance, angle, self._approaches, self._successes)
        return Outcome(reward, distance > LOST_DISTANCE, self._age >= self.episode_steps)


class MovingTargetTask:
    """Follow a random drive over random ground in random wind, with a late camera that is fixed to the body.

    The reward has one column an axis.
    """

    episode_steps = 200
    foresight = 6

    def __init__(self, count: int, rng: np.random.Generator) -> None:
        self.world = World(count, BODY_FIXED, rng)
        self._rng = rng
        self._grounds = training_grounds(max(4, count), rng)
        self._drives = np.zeros((count, self.episode_steps + self.foresight + 1, 2))
        self._age = np.zeros(count, int)
        for index in range(count):
            self.restart(index)

    def restart(self, index: int) -> None:
        rng = self._rng
        self._drives[index] = random_drive(self._drives.shape[1] - 1, rng) + rng.uniform(-10, 10, 2)
        offset = random_start(rng, START_RADIUS if rng.random() < 0.3 else 0.1)
        self.world.place(index, self._grounds[rng.integers(len(self._grounds))], self._drives[index, 0], offset)
        wind = rng.uniform(0, 3) * (rng.random() < 0.5)
        self.world.wind.set(np.array([index]), wind, rng.uniform(0, 2 * np.pi), wind / 4)
        self._age[index] = 0

    def step(self, speeds: Array) -> Outcome:
        effort = (speeds - self.world.vehicles.velocity[:, :2]) ** 2
        self._age += 1
        self.world.step(speeds, self._drives[np.arange(len(speeds)), self._age])
        miss = np.abs(self.world.error)
        reward = 0.5 * np.exp(-miss / 0.15) + 0.5 * np.exp(-miss / 1.0) - 0.03 * effort
        return Outcome(reward, length(miss) > LOST_DISTANCE + 1, self._age >= self.episode_steps)

    def truth(self) -> Array:
        """For critics only, as (vehicle, axis, value): the true error and the target's coming relative speeds.

        Knowing the next turn takes the luck out of a critic's targets, and biases nothing: the actor cannot see it.
        """
        coming = self._drives[np.arange(len(self._age))[:, None], self._age[:, None] + np.arange(self.foresight + 1)]
        speeds = np.diff(coming, axis=1) / PERIOD - self.world.vehicles.velocity[:, None, :2]
        return np.concatenate([np.arcsinh(10 * self.world.error)[:, None], speeds], axis=1).swapaxes(1, 2)
