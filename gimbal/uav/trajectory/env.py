"""Trajectory tracking as a Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from gimbal.uav.arrays import Array, length
from gimbal.uav.recipes import Recipe
from gimbal.uav.trajectory.actor import ACTION_LIMIT, FEATURE_LIMIT, FEATURES
from gimbal.uav.trajectory.task import TrackingTask


class TrajectoryEnv(gymnasium.Env[Array, Array]):
    """The task that the actor trains on, for one vehicle. Actions are thrust and three torques, scaled to ±1."""

    def __init__(self, recipe: Recipe | str = Recipe.DEFAULT) -> None:
        self._recipe = Recipe(recipe)
        self.observation_space = Box(-FEATURE_LIMIT, FEATURE_LIMIT, (FEATURES,), np.float32)
        self.action_space = Box(-1.0, 1.0, (4,), np.float32)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._task = TrackingTask(1, self._recipe, self.np_random)
        return self._task.observe()[0], self._info()

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        reward, crashed, timed_out = self._task.step(ACTION_LIMIT * np.reshape(action, (1, 4)))
        return self._task.observe()[0], float(reward[0]), bool(crashed[0]), bool(timed_out[0]), self._info()

    def _info(self) -> dict[str, Any]:
        return {"error_m": float(length(self._task.position_error)[0])}
