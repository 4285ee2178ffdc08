"""Tells a leap in reported positions from a manoeuvre. In metres, since a near target's angles can do anything."""

import math

import numpy as np

_HARDEST = 150.0  # m/s²: a rocket leaving its pad
_FASTEST = 700.0  # m/s, allowed while the speed is not known
_SIGMAS = 5.0
_SPEED_OVER_S = 0.4
_SETTLED_S = 5.0  # then the new place is taken for the true one


class Jumps:
    def __init__(self) -> None:
        self._recent: list[tuple[float, np.ndarray]] = []  # with the jump taken out
        self._jump, self._jumped_at = np.zeros(3), math.inf

    @property
    def velocity(self) -> np.ndarray:
        (earlier, first), (later, last) = self._recent[0], self._recent[-1]
        return (last - first) / max(later - earlier, 1e-3)

    def settled(self, time: float) -> bool:
        return time - self._jumped_at > _SETTLED_S

    def take(self, time: float, point: np.ndarray, sigma_m: float) -> float:
        """The metres by which the positions now lie off their old course; 0 if they are on it."""
        if recent := self._recent:
            seconds, span = time - recent[-1][0], recent[-1][0] - recent[0][0]
            miss = point - recent[-1][1] - self.velocity * seconds
            reach = _SIGMAS * sigma_m + seconds * (_HARDEST * (seconds + span) / 2 if span > 0.05 else _FASTEST)
            if math.hypot(*miss) <= min(reach, math.dist(miss, self._jump)):
                self._jump, self._jumped_at = np.zeros(3), math.inf
            elif math.dist(miss, self._jump) > reach:
                self._jump, self._jumped_at = miss, time
        recent.append((time, point - self._jump))
        while len(recent) > 2 and recent[1][0] < time - _SPEED_OVER_S:
            del recent[0]
        return math.hypot(*self._jump)
