"""How a cue differs from what the camera sees, learned by an extended Kalman filter:

    cue(t) = seen(t − delay) + bias + noise

At a steady speed a delay looks like a bias. The priors share it out until a change of speed tells them apart.
"""

import math

import numpy as np

from gimbal.control.cueing.course import RADIUS

DELAY_SIGMA_S, LEAST_DELAY_S, MOST_DELAY_S = 0.3, -1.0, 2.5
DRIFT_S, DRIFT_DEGREES = 300.0, 300.0  # the time, and the travel, in which the bias may change by the cue's σ
LEAST_NOISE = 0.12  # of the cue's σ: the point that the tracker follows is not the aerial


class Registration:
    def __init__(self, sigma: float) -> None:
        self.state = np.zeros(3)  # degrees on the sky, right and up, and seconds
        self._covariance = np.diag([sigma**2, sigma**2, DELAY_SIGMA_S**2])
        self.learned = False

    @property
    def delay(self) -> float:
        return float(self.state[2])

    @property
    def delay_variance(self) -> float:
        return float(self._covariance[2, 2])

    def corrected(self, point: np.ndarray) -> np.ndarray:
        return point - self.state[:2] @ right_and_up(point)

    def variance(self, velocity: np.ndarray, point: np.ndarray) -> float:
        """Of a corrected place, on its worse axis."""
        slopes = _slopes(right_and_up(point) @ velocity)
        return float(((slopes @ self._covariance) * slopes).sum(axis=1).max())

    def drift(self, seconds: float, travel: float, sigma: float) -> None:
        for axis in range(2):
            room = max(sigma**2 - self._covariance[axis, axis], 0.0)
            self._covariance[axis, axis] += min(sigma**2 * (seconds / DRIFT_S + travel / DRIFT_DEGREES), room)
        self._covariance[2, 2] += (DELAY_SIGMA_S**2 - self._covariance[2, 2]) * min(seconds / DRIFT_S / 10, 1.0)

    def miss(self, cued: np.ndarray, seen: np.ndarray) -> np.ndarray:
        return right_and_up(seen) @ (cued - seen) - self.state[:2]

    def learn(self, cued: np.ndarray, seen: np.ndarray, noise_variance: float, sigma: float) -> None:
        """`seen` is the target's place, velocity and acceleration, one delay before the cue's time."""
        slopes = _slopes(right_and_up(seen[0]) @ seen[1])
        bend = math.hypot(*right_and_up(seen[0]) @ seen[2]) * self._covariance[2, 2]  # what the slopes leave out
        noise = (noise_variance + (LEAST_NOISE * sigma) ** 2 + bend**2) * np.eye(2)
        gain = np.linalg.solve(slopes @ self._covariance @ slopes.T + noise, slopes @ self._covariance).T
        self.state += gain @ self.miss(cued, seen[0])
        self.state[2] = min(max(self.state[2], LEAST_DELAY_S), MOST_DELAY_S)
        self._covariance -= gain @ slopes @ self._covariance
        self.learned = True

    def shift(self, miss: np.ndarray, sigma: float) -> None:
        """Takes a miss that has stood for a while as bias."""
        self.state[:2] += miss
        self._covariance[:2, :2] += sigma**2 * np.eye(2)


def right_and_up(point: np.ndarray) -> np.ndarray:
    x, y, z = point.tolist()
    level = max(math.hypot(x, y), 1e-9)
    return np.array([[y / level, -x / level, 0.0], [-x * z / level / RADIUS, -y * z / level / RADIUS, level / RADIUS]])


def _slopes(speeds: np.ndarray) -> np.ndarray:
    return np.array([[1.0, 0.0, -speeds[0]], [0.0, 1.0, -speeds[1]]])
