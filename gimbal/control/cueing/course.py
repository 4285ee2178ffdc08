"""The course that a cue's samples describe.

Nobody knows how much of a cue's stated error is noise, or how hard its target manoeuvres. So a bank of Kalman filters
with Singer's (1970) model tries every pairing, and each counts as much as it has lately predicted well (Magill, 1965).
"""

import math
from collections import deque

import numpy as np

RADIUS = math.degrees(1.0)
NOISE_SHARES = np.array([0.003, 0.02, 0.08, 0.3, 1.0])  # of the stated σ
JERKS = np.array([0.02, 0.2, 1.0, 4.0, 16.0, 64.0])  # deg/s² per root second
FIRST_SPEED, FIRST_ACCELERATION = 10.0, 1.0  # standard deviations; the second in each filter's jerks
ACCELERATION_FADE_S = 2.0
MEMORY_S = 3.0  # of how well each filter has predicted
KEPT = 256  # samples, for a path that is given ahead of time
_SHARES, _JERKS = (grid.ravel() for grid in np.meshgrid(NOISE_SHARES, JERKS))


class Course:
    def __init__(self, time: float, point: np.ndarray, sigma: float) -> None:
        self.time = time
        self._states = np.zeros((len(_JERKS), 3, 3))  # of each filter: place, speed and acceleration, in x, y and z
        self._states[:, 0] = point
        spreads = np.column_stack([_SHARES * sigma, FIRST_SPEED + 0 * _JERKS, FIRST_ACCELERATION * _JERKS])
        self._covariances = spreads[:, None] ** 2 * np.eye(3)
        self._scores = np.zeros(len(_JERKS))
        self._past: deque[tuple[float, np.ndarray]] = deque(maxlen=KEPT)
        self._combine(sigma)

    def take(self, time: float, point: np.ndarray, sigma: float) -> None:
        seconds, self.time = time - self.time, time
        move = _transition(seconds)
        states = move @ self._states
        covariances = move @ self._covariances @ move.T + _JERKS[:, None, None] ** 2 * _manoeuvre(seconds)
        misses, spreads = point - states[:, 0], covariances[:, 0, 0] + (_SHARES * sigma) ** 2
        gains = covariances[:, :, :1] / spreads[:, None, None]
        self._states = states + gains * misses[:, None]
        self._covariances = covariances - gains * covariances[:, :1]
        self._scores *= math.exp(-seconds / MEMORY_S)
        self._scores -= np.log(spreads) + (misses**2).sum(axis=1) / spreads / 2
        self._combine(sigma)

    def at(self, time: float) -> np.ndarray:
        if time >= self.time or len(self._past) == 1:
            return _transition(time - self.time)[0] @ self._state
        later = len(self._past) - 1
        while later > 1 and self._past[later - 1][0] > time:
            later -= 1
        (start, first), (end, second) = self._past[later - 1], self._past[later]
        if time < start:
            return first[0] + second[1] * (time - start)
        seconds, share = end - start, (time - start) / (end - start)
        bow = (second[1] - first[1]) if later > 1 else 0.0  # the first sample has no speed
        return first[0] + share * (second[0] - first[0]) - share * (1 - share) * seconds / 2 * bow

    @property
    def began(self) -> float:
        return self._past[0][0]

    @property
    def speed(self) -> float:
        return math.hypot(*self._state[1])

    def variances(self, time: float) -> tuple[float, float]:
        """Of the place and of the speed, on each axis."""
        seconds = max(time - self.time, 0.0)
        move = _transition(seconds)
        covariance = move @ self._covariance @ move.T + self._jerk_variance * _manoeuvre(seconds)
        return covariance[0, 0], covariance[1, 1]

    def _combine(self, sigma: float) -> None:
        weights = np.exp(self._scores - self._scores.max())
        weights /= weights.sum()
        self._state = np.einsum("m,mij->ij", weights, self._states)
        self._covariance = np.einsum("m,mij->ij", weights, self._covariances)
        self._jerk_variance = math.exp(weights @ np.log(_JERKS**2))
        self.noise_variance = float(weights @ _SHARES**2) * sigma**2
        self._past.append((self.time, self._state))


def _transition(seconds: float) -> np.ndarray:
    kept = math.exp(-max(seconds, 0.0) / ACCELERATION_FADE_S)
    to_speed = ACCELERATION_FADE_S * (1 - kept)
    to_place = ACCELERATION_FADE_S * (max(seconds, 0.0) - to_speed)
    return np.array([[1.0, seconds, to_place], [0.0, 1.0, to_speed], [0.0, 0.0, kept]])


def _manoeuvre(t: float) -> np.ndarray:
    return np.array([[t**5 / 20, t**4 / 8, t**3 / 6], [t**4 / 8, t**3 / 3, t**2 / 2], [t**3 / 6, t**2 / 2, t]])
