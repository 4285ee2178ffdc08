"""Following a ground target as a Gymnasium environment."""

import dataclasses
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict

from gimbal.uav.arrays import Array, length
from gimbal.uav.following.camera import IMAGE_SIZE
from gimbal.uav.following.pilots import PAPER_MAX_SPEED
from gimbal.uav.following.targets import PERIOD
from gimbal.uav.following.tasks import FixedTargetTask, MovingTargetTask
from gimbal.uav.following.world import MAX_SPEED
from gimbal.uav.recipes import Recipe

_PICTURE = Box(0, 255, (IMAGE_SIZE, IMAGE_SIZE, 3), np.uint8)
_OWN_STATE = {
    "camera_position": Box(-100, 100, (3,), np.float64),
    "camera_rotation": Box(-1.001, 1.001, (3, 3), np.float64),
    "position": Box(-100, 100, (3,), np.float64),
    "velocity": Box(-20, 20, (3,), np.float64),
    "acceleration": Box(-100, 100, (3,), np.float64),
}


class FollowingEnv(gymnasium.Env[Any, Array]):
    """A recipe's task, for one vehicle. Actions are the two horizontal speeds, scaled to ±1.

    The paper's recipe observes a BGR picture. The default one observes a dictionary with the fields of `View`.
    """

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["rgb_array"], "render_fps": round(1 / PERIOD)}  # type: ignore[misc]

    def __init__(self, recipe: Recipe | str = Recipe.DEFAULT, render_mode: str | None = None) -> None:
        self._paper = Recipe(recipe) is Recipe.PAPER
        self._max_speed = PAPER_MAX_SPEED if self._paper else MAX_SPEED
        self.render_mode = render_mode
        self.observation_space = _PICTURE if self._paper else Dict({"image": _PICTURE, **_OWN_STATE})
        self.action_space = Box(-1.0, 1.0, (2,), np.float32)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._task = FixedTargetTask(1, self.np_random) if self._paper else MovingTargetTask(1, self.np_random)
        return self._observe(), self._info()

    def step(self, action: Array) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        reward, lost, timed_out = self._task.step(self._max_speed * np.reshape(action, (1, 2)).clip(-1, 1))
        return self._observe(), float(reward.sum()), bool(lost[0]), bool(timed_out[0]), self._info()

    def render(self) -> Any:
        return self._view.image[0, :, :, ::-1].copy() if self.render_mode else None

    def _observe(self) -> Any:
        view = self._view = self._task.world.view()
        return view.image[0] if self._paper else {name: rows[0] for name, rows in dataclasses.asdict(view).items()}

    def _info(self) -> dict[str, Any]:
        return {"error_m": float(length(self._task.world.error)[0])}
