"""The learning task, over a batch of vehicles: random paths, conditions and starts, and the two rewards."""

import math

import numpy as np

from gimbal.uav.arrays import Array, heading, length, to_body, wrap_angle
from gimbal.uav.quadrotor import CONTROL_PERIOD, Quadrotors
from gimbal.uav.recipes import Recipe
from gimbal.uav.trajectory.actor import ActorSenses
from gimbal.uav.trajectory.flight import Airspace, random_conditions
from gimbal.uav.trajectory.reference import Sinusoids

EPISODE_PERIODS = 600
TRUTH_SIZE = 12
_CRASH_DISTANCE = 1.5
# The paper gives no units. Counted in metres, position weighs so little that learning trades it for a level attitude.
_POSITION_UNIT_M = 0.05


def gaussian_reward(position_error: Array, velocity_error: Array, rotation_error: Array) -> Array:
    """The paper's reward: the standard normal density of the summed L1 errors."""
    total = (
        np.abs(position_error).sum(1) / _POSITION_UNIT_M
        + np.abs(velocity_error).sum(1)
        + np.abs(rotation_error).sum((1, 2))
    )
    return np.exp(-(total**2) / 2) / math.sqrt(2 * math.pi)


def sharp_reward(position_error: Array, yaw_error: Array, action_change: Array) -> Array:
    """Keeps a slope down to millimetres, where the Gaussian is flat, and does not punish leaning into the wind."""
    miss = length(position_error)
    closeness = (np.exp(-miss / 0.015) + np.exp(-miss / 0.06) + np.exp(-miss / 0.4)) / 3
    return closeness - 0.2 * np.abs(yaw_error).clip(max=1) - 0.02 * (action_change**2).sum(axis=1).clip(max=10)


class TrackingTask:
    """`observe` once, then `step`, then `restart` the vehicles whose episodes ended."""

    def __init__(self, count: int, recipe: Recipe, rng: np.random.Generator) -> None:
        self._recipe = recipe
        self._rng = rng
        self._airspace = Airspace(Quadrotors(count), rng)
        self._paths = Sinusoids.random(count, rng)
        self._conditions = random_conditions(count, rng)
        self._action = np.zeros((count, 4))
        self.senses = ActorSenses(count)
        self._age = np.zeros(count, int)
        self.best_reward = 1 / math.sqrt(2 * math.pi) if recipe is Recipe.PAPER else 1.0
        self._last_period = np.zeros(count, int)
        self.restart(np.arange(count))

    def stagger(self) -> None:
        """Cut the present episodes short at random, so that they do not all end together ever after."""
        self._last_period[:] = self._rng.integers(1, EPISODE_PERIODS, len(self._age))

    def restart(self, which: Array) -> None:
        rng, count = self._rng, len(which)
        fresh = Sinusoids.random(count, rng)
        paths = self._paths
        paths.amplitude[which], paths.frequency[which] = fresh.amplitude, fresh.frequency
        paths.phase[which] = fresh.phase
        self._conditions[which] = random_conditions(count, rng)
        self._age[which] = self._action[which] = 0
        self._last_period[which] = EPISODE_PERIODS
        self.senses.forget(which)
        self.desired = self._paths.at(self._age * CONTROL_PERIOD)
        upset = rng.standard_normal((3, count, 3)) * np.where(rng.random((count, 1)) < 0.3, 1.0, 0.05)
        self._airspace.place(
            which,
            self._conditions[which],
            self.desired.position[which] + 0.2 * upset[0],
            self.desired.velocity[which] + 0.7 * upset[1],
            self.desired.yaw[which] + 0.4 * upset[2, :, 0],
        )

    def observe(self) -> Array:
        self.sensed = self._airspace.sense()
        return self.senses.features(self.desired, self.sensed)

    @property
    def position_error(self) -> Array:
        return self.desired.position - self._airspace.vehicles.position

    def truth(self) -> Array:
        """For the critic only: the errors without noise, and the conditions."""
        craft = self._airspace.vehicles
        error = to_body(craft.rotation, self.position_error)
        lag = to_body(craft.rotation, self.desired.velocity - craft.velocity)
        conditions = (self._conditions[:, 2:] - [0, 0, 1, 0, 0]) * [1, 60, 4, 50, 50]
        parts = [np.arcsinh(50 * error), np.arcsinh(10 * lag), np.log(length(error) + 0.005)[:, None] + 4, conditions]
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def step(self, action: Array) -> tuple[Array, Array, Array]:
        """Gives the reward, which vehicles have crashed, and which have run out of time."""
        craft = self._airspace.vehicles
        self._airspace.step(self.senses.wrench_for(action))
        self._age += 1
        desired = self.desired = self._paths.at(self._age * CONTROL_PERIOD)
        error = self.position_error
        if self._recipe is Recipe.PAPER:
            reward = gaussian_reward(error, desired.velocity - craft.velocity, desired.rotation - craft.rotation)
        else:
            reward = sharp_reward(error, wrap_angle(desired.yaw - heading(craft.rotation)), action - self._action)
        self._action[:] = action
        crashed = (length(error) > _CRASH_DISTANCE) | (craft.rotation[:, 2, 2] < 0)
        return reward, crashed, self._age >= self._last_period
