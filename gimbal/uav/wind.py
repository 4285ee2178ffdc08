"""Steady wind with gusts."""

import math

import numpy as np

from gimbal.uav.arrays import Array

GUST_SHARE = 0.25  # in a gusty wind, the gusts' deviation over the steady speed
GUST_TIME_S = 2.0  # correlation time
_AXIS_SHARE = np.array([1.0, 1.0, 0.5])  # near the ground, vertical gusts are weaker


class Wind:
    """One wind a vehicle. Gusts are first-order Gauss-Markov, whose spread does not depend on the step."""

    def __init__(self, count: int, rng: np.random.Generator) -> None:
        self._rng = rng
        self._steady = np.zeros((count, 3))
        self._spread = np.zeros((count, 3))
        self._gust = np.zeros((count, 3))

    def set(self, which: Array, speed: Array | float, direction: Array | float, gust: Array | float) -> None:
        """Blow at `speed` m/s towards `direction` (radians from x), with horizontal gusts of deviation `gust` m/s."""
        self._steady[which, 0] = speed * np.cos(direction)
        self._steady[which, 1] = speed * np.sin(direction)
        self._spread[which] = np.multiply.outer(gust, _AXIS_SHARE)
        self._gust[which] = 0.0

    def step(self, seconds: float) -> Array:
        """Move on in time and give each vehicle's wind velocity."""
        kept = math.exp(-seconds / GUST_TIME_S)
        self._gust *= kept
        self._gust += math.sqrt(1 - kept**2) * self._spread * self._rng.standard_normal(self._gust.shape)
        return self._steady + self._gust
