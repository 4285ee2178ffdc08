"""Smooths points forwards and backwards in time, and says how well each smoothed point is known.

The path is a cubic spline with a penalty on its jerk (Eilers and Marx, 1996). That is the Rauch-Tung-Striebel
smoother for white jerk, solved as one banded system. The jerk's variance is found from the data, moment by moment,
by MacKay's (1992) update, so that a touchdown stays sharp and a steady descent is smoothed hard.
"""

import math
from collections.abc import Iterable

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded
from scipy.ndimage import gaussian_filter1d
from scipy.sparse import csr_array

_FINEST_S, _MOST_KNOTS = 0.04, 400_000
_CALMEST = 0.01  # m²/s⁵: acceleration wanders by at least 0.1 m/s² in a second
_LOCAL_S, _LOCAL_KNOTS = 0.4, 4  # over which the jerk's variance is judged
_USUAL_WEIGHT = 0.3  # degrees of freedom that the whole flight's variance counts for, at each moment
_FAR = 12.0  # a squared residual, in variances, beyond which a point counts for less
_RIDGE = 1e-12  # of the penalty; it keeps a long gap solvable
_ROUNDS = 8
_JERK = np.array([-1.0, 3.0, -3.0, 1.0])
_CUBIC = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6  # powers by knots


class Smoother:
    """`times` rise. `points` are (n, 3), in metres. `information` is 1/variance: (n,), or (n, 3, 3)."""

    def __init__(self, times: np.ndarray, points: np.ndarray, information: np.ndarray, period: float) -> None:
        self._start, span = times[0], times[-1] - times[0]
        self._step = max(period, _FINEST_S, span / _MOST_KNOTS)
        self._knots = 3 * math.ceil((span / self._step + 5) / 3)
        self._sides = 1 if information.ndim == 1 else 3
        information = information.reshape(-1, self._sides, self._sides)
        self._basis = self._basis_at(times)
        products = self._products(self._basis)
        knot_times = self._start + self._step * (np.arange(self._knots) - 1)
        guess = np.column_stack([np.interp(knot_times, times, axis) for axis in points.T])

        largest = np.trace(information, axis1=1, axis2=2)
        jerk_variance = np.full(self._knots - 3, 1 / np.median(largest))
        self.weights = np.ones(len(times))
        for remaining in reversed(range(_ROUNDS)):
            self._information = information * self.weights[:, None, None]
            self._factorise(products, jerk_variance)
            pull = np.diff(np.pad(np.diff(guess, 3, axis=0) / jerk_variance[:, None], ((3, 3), (0, 0))), 3, axis=0)
            self._coefficients = guess + self._solve(self._weighed(points - self._basis @ guess) + pull)
            if remaining:
                misses = points - self._basis @ self._coefficients
                squares = (misses * _times(information, misses)).sum(axis=1)
                self.weights = _FAR / np.maximum(squares, _FAR)
                jerk_variance = self._jerk_variance(products)

    def at(self, times: np.ndarray, derivative: int = 0) -> np.ndarray:
        return self._basis_at(times, derivative) @ self._coefficients

    def variance(self, times: np.ndarray, derivative: int = 0) -> np.ndarray:
        """Of each coordinate, from the points' own noise."""
        covariance = self._covariance_at(self._products(self._basis_at(times, derivative)))
        return np.broadcast_to(np.diagonal(covariance, axis1=1, axis2=2).clip(0), (len(times), 3))

    def spread(self, shifts: Iterable[np.ndarray], times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The variances of position and velocity that these independent errors, each of all the points, leave."""
        bases, variances = (self._basis_at(times), self._basis_at(times, 1)), np.zeros((2, len(times), 3))
        for shift in shifts:
            moved = self._solve(self._weighed(shift))
            for basis, variance in zip(bases, variances, strict=True):
                variance += (basis @ moved) ** 2
        return variances[0], variances[1]

    def _basis_at(self, times: np.ndarray, derivative: int = 0) -> csr_array:
        place = (times - self._start) / self._step
        first = np.clip(np.floor(place), 0, self._knots - 4).astype(np.int64)
        powers = np.polynomial.polynomial.polyder(_CUBIC, derivative, 1 / self._step)
        values = np.vander((place - first).clip(-1, 2), len(powers), increasing=True) @ powers
        columns = first[:, None] + np.arange(4)
        return csr_array((values.ravel(), columns.ravel(), 4 * np.arange(len(times) + 1)), (len(times), self._knots))

    @staticmethod
    def _products(basis: csr_array) -> list[csr_array]:
        """For knots that are 0 to 3 apart: the product of their two basis functions, under the earlier knot."""
        values, columns = basis.data.reshape(-1, 4), basis.indices.reshape(-1, 4)
        rows = np.arange(len(values) + 1)
        return [
            csr_array(((values[:, :n] * values[:, -n:]).ravel(), columns[:, :n].ravel(), n * rows), basis.shape)
            for n in (4, 3, 2, 1)
        ]

    def _weighed(self, points: np.ndarray) -> np.ndarray:
        return self._basis.T @ _times(self._information, points)

    def _solve(self, right: np.ndarray) -> np.ndarray:
        right = right.reshape(self._knots * self._sides, -1)
        return cho_solve_banded((self._factor, True), right, check_finite=False).reshape(-1, 3)

    def _factorise(self, products: list[csr_array], jerk_variance: np.ndarray) -> None:
        sides = self._sides
        band = np.zeros((4 * sides, self._knots, sides))
        for apart, product in enumerate(products):
            blocks = (product.T @ self._information.reshape(-1, sides**2)).reshape(-1, sides, sides)
            penalty = np.convolve(1 / jerk_variance, _JERK[: 4 - apart] * _JERK[apart:])
            band[apart * sides, : len(penalty)] = penalty[:, None]
            for row, column in np.ndindex(sides, sides):
                if (below := apart * sides + row - column) >= 0:
                    band[below, :, column] += blocks[:, row, column]
        band[0] *= 1 + _RIDGE
        self._factor = cholesky_banded(band.reshape(4 * sides, -1), lower=True, check_finite=False)
        self._covariances = _inverse_band(self._factor, sides)

    def _covariance_at(self, products: list[csr_array]) -> np.ndarray:
        total = sum(product @ blocks for product, blocks in zip(products, self._covariances, strict=True))
        return np.reshape(total, (-1, self._sides, self._sides))

    def _jerk_variance(self, products: list[csr_array]) -> np.ndarray:
        leverage = (self._information * self._covariance_at(products)).sum(axis=(1, 2))
        freedom = (self._basis.T @ leverage)[1:-2].clip(0) * (2 if self._sides == 1 else 1)
        squares = (np.diff(self._coefficients, 3, axis=0) ** 2).sum(axis=1)
        width = max(_LOCAL_S / self._step, _LOCAL_KNOTS)
        squares, freedom = gaussian_filter1d([squares, freedom], width) * width * math.sqrt(2 * math.pi)
        least, freedom = _CALMEST * self._step**5, freedom + 1e-9
        usual = math.exp(np.average(np.log(squares / freedom + least), weights=freedom))
        return np.maximum((squares + _USUAL_WEIGHT * usual) / (freedom + _USUAL_WEIGHT), least)


def _times(information: np.ndarray, points: np.ndarray) -> np.ndarray:
    return information[:, 0] * points if information.shape[1] == 1 else np.einsum("nij,nj->ni", information, points)


def _inverse_band(factor: np.ndarray, sides: int) -> list[np.ndarray]:
    """The covariance of each knot with those 0 to 3 later, both ways summed, by Takahashi's (1973) recursion."""
    size = 3 * sides
    columns = factor.T.reshape(-1, size, len(factor))
    lower = np.zeros((len(columns), size + len(factor), size))
    for column in range(size):
        lower[:, column : column + len(factor), column] = columns[:, column]
    inverse = np.linalg.inv(lower[:, :size])
    gains = -(lower[:, size : 2 * size] @ inverse).mT
    gains[-1] = 0
    own = _run_backwards(inverse.mT @ inverse, gains)
    rows = np.concatenate([own, gains @ np.roll(own, -1, axis=0)], axis=2).reshape(-1, 3, sides, 6, sides)
    blocks = [np.stack([rows[:, knot, :, knot + apart] for knot in range(3)], axis=1) for apart in range(4)]
    return [(block + block.mT if apart else block).reshape(-1, sides**2) for apart, block in enumerate(blocks)]


def _run_backwards(own: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """S[k] = own[k] + gains[k] S[k + 1] gains[k]ᵀ, by halving, so that NumPy does the looping."""
    if (count := len(own)) == 1:
        return own
    if count % 2:
        own, gains = (np.concatenate([each, 0 * each[:1]]) for each in (own, gains))
    even, odd, result = gains[::2], gains[1::2], own.copy()
    result[::2] = _run_backwards(own[::2] + even @ own[1::2] @ even.mT, even @ odd)
    result[1:-1:2] += odd[:-1] @ result[2::2] @ odd[:-1].mT
    return result[:count]
