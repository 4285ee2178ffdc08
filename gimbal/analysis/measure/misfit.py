"""Explains why lines of sight miss each other."""

from typing import NamedTuple

import numpy as np

from gimbal.analysis.measure.crossing import Crossing
from gimbal.analysis.measure.sightings import across

_TAILS = 4  # degrees of freedom of the misses' t distribution
_LEAST = 0.01  # of the stations' own variance


class Fit(NamedTuple):
    amounts: np.ndarray
    variance: float  # of what is left, over the stations' own
    evidence: float  # the log of the marginal likelihood, to within a constant


class Misfit:
    """The misses as a Bayesian regression on errors of the stations, wherever the points are.

    Misses have heavy tails and are alike from moment to moment, so each counts for only a part of one.
    """

    def __init__(self, crossing: Crossing, sigmas: np.ndarray, most: float = np.inf) -> None:
        """`most` caps the number of independent misses that they count for."""
        self.crossing, (stations, moments) = crossing, crossing.seen.shape
        self._axes = across(crossing.directions) * (crossing.seen / sigmas[:, None])[..., None, None]
        slopes = (self._axes / crossing.ranges[..., None, None]).transpose(1, 0, 2, 3).reshape(moments, -1, 3)
        visible = np.eye(2 * stations) - slopes @ np.linalg.solve(slopes.mT @ slopes, slopes.mT)
        misses = np.einsum("snki,sni->nsk", self._axes, crossing.misses).reshape(moments, -1)

        squares, freedom = (misses**2).sum(axis=1), 2 * crossing.seen.sum(axis=0) - 3
        weights = (_TAILS + freedom) / (_TAILS + squares / (1.5 * np.median(squares / freedom) + _LEAST))
        memory = max(_memory(misses * np.sqrt(weights)[:, None]), freedom.sum() / most)
        roots = np.sqrt(weights / memory)[:, None]
        self._misses, self._visible = (misses * roots).ravel(), visible * roots[..., None]
        self.count = float(freedom.sum() / memory)  # of independent misses
        self.unexplained = self.solve(np.zeros((0, 0)), np.zeros(0))

    def of(self, station: int, errors: np.ndarray) -> np.ndarray:
        """The misses that these errors (moments, 3, kinds) in one station's directions would cause: a column a kind."""
        causes = self._visible[:, :, 2 * station : 2 * station + 2] @ (self._axes[station] @ errors)
        return causes.reshape(len(self._misses), -1)

    def normal(self, causes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return causes.T @ causes, causes.T @ self._misses

    def solve(self, normal: np.ndarray, right: np.ndarray, means: np.ndarray | float = 0.0) -> Fit:
        """For causes whose prior has these means and a variance of 1."""
        total, eye, variance = self._misses @ self._misses, np.eye(len(right)), _LEAST
        for _ in range(4):
            amounts = np.linalg.solve(normal + variance * eye, right + variance * means)
            variance = max(total - 2 * amounts @ right + amounts @ normal @ amounts, 0) / self.count + _LEAST
        cost = self.count * np.log(variance) + ((amounts - means) ** 2).sum()
        return Fit(amounts, variance, -(cost + np.linalg.slogdet(normal / variance + eye)[1]) / 2)


def _memory(series: np.ndarray) -> float:
    """How many moments in a row are worth one independent one: the sum of the autocorrelation, to its first zero."""
    spectrum = np.fft.rfft(series, 2 * len(series), axis=0)
    correlation = np.fft.irfft((np.abs(spectrum) ** 2).sum(axis=1))[: len(series)]
    if correlation[0] <= 0:
        return 1.0
    positive = np.logical_and.accumulate(correlation > 0)
    return float(max(2 * correlation[positive].sum() / correlation[0] - 1, 1.0))
