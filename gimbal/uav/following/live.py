"""An endless flight whose target a person can steer. It has no clock: the caller steps it."""

from collections import deque
from collections.abc import Callable

import numpy as np

from gimbal.uav.arrays import Array, length, limit_length
from gimbal.uav.following.baselines import BASELINES
from gimbal.uav.following.evaluation import judging_ground
from gimbal.uav.following.pilots import PilotMaker, load_pilot
from gimbal.uav.following.targets import CASES, PERIOD
from gimbal.uav.following.world import World
from gimbal.uav.recipes import Recipe
from gimbal.uav.wind import GUST_SHARE

PILOTS: dict[str, Callable[[], PilotMaker]] = {
    "SAC, default recipe": lambda: load_pilot(Recipe.DEFAULT),
    "SAC, paper recipe": lambda: load_pilot(Recipe.PAPER),
    **{f"{name} with particle tracker": (lambda name=name: BASELINES[name]) for name in BASELINES},
}
STEERING_SPEED = 1.0
_KEPT_PERIODS = 900


class LiveFlight:
    """The target drives `case` round and round, or stands if there is none, until it is steered."""

    def __init__(self, make_pilot: PilotMaker, case: str | None, seed: int = 0) -> None:
        rng = np.random.default_rng(seed)
        self._pilot = make_pilot(1)
        self._world = World(1, self._pilot.mount, rng)
        self._world.place(0, judging_ground(self._pilot, seed, rng), np.zeros(2))
        self._moves = np.diff(CASES[case], axis=0) if case else None
        self._direction = np.zeros(2)
        self._goal: Array | None = None
        self._view = self._world.view()
        self._wind = 0.0
        self._periods = 0
        self._summed_error = 0.0
        self.history: deque[Array] = deque(maxlen=_KEPT_PERIODS)  # time, target x and y, vehicle x and y

    def steer(self, direction: tuple[float, float]) -> None:
        """Drive the target this way until told otherwise; (0, 0) stops it."""
        self._moves, self._goal, self._direction = None, None, limit_length(np.array(direction, float), 1.0)

    def drive_to(self, point: tuple[float, float]) -> None:
        self._moves, self._goal = None, np.array(point)

    def set_wind(self, speed: float) -> None:
        if speed != self._wind:
            self._wind = speed
            self._world.wind.set(np.array([0]), speed, 0.0, GUST_SHARE * speed)

    def step(self) -> None:
        world = self._world
        world.step(self._pilot.speeds(self._view), world.target + self._next_move())
        self._view = world.view()
        self._periods += 1
        self._summed_error += self.error
        self.history.append(np.array([self._periods * PERIOD, *world.target[0], *world.vehicles.position[0, :2]]))

    @property
    def picture(self) -> Array:
        return self._view.image[0]

    @property
    def error(self) -> float:
        return float(length(self._world.error)[0])

    @property
    def mean_error(self) -> float:
        return self._summed_error / max(self._periods, 1)

    @property
    def target_in_view(self) -> bool:
        return bool(self._world.target_in_view[0])

    def _next_move(self) -> Array:
        if self._moves is not None:
            return self._moves[self._periods % len(self._moves)]
        if self._goal is not None:
            return limit_length(self._goal - self._world.target[0], STEERING_SPEED * PERIOD)
        return self._direction * STEERING_SPEED * PERIOD
