"""One station's line of sight at any moment: its sightings cleared of wild points, and smoothed."""

import math

import numpy as np
from scipy.ndimage import median_filter

from gimbal.analysis.measure.sightings import Sightings, length, nearest, unit
from gimbal.analysis.measure.smoother import Smoother

_NOMINAL_M = 1000.0  # the smoother works in metres, and the range is not known yet
_LEAST_NOISE, _UNKNOWN_NOISE = math.radians(1e-4), math.radians(0.02)
_MEMORY_S = 0.1  # a tracker's errors are alike over about this long
_NOISE_SAMPLES = 101
_SPIKE_SAMPLES, _BURST_S = 11, 6.0  # what is off the track for less than half of these is wild
_WILD = 8.0  # times the usual change
_GAP_PERIODS, _GAP_S = 2.5, 0.25


class SightLine:
    def __init__(self, sightings: Sightings) -> None:
        self.period = float(np.median(np.diff(sightings.times))) if len(sightings.times) > 1 else 1.0
        self._gap = max(_GAP_PERIODS * self.period, _GAP_S)
        count = len(sightings.times)
        for window in (_SPIKE_SAMPLES, max(round(_BURST_S / self.period) | 1, _SPIKE_SAMPLES)):
            sightings = sightings.only(~_wild(sightings.times, sightings.directions, window, self._gap))
        self.sightings, self.wild = sightings, count - len(sightings.times)
        self.times = sightings.times
        self.noise = _noise(self.times, sightings.directions, self.period)  # radians each way, for each sighting
        points = _NOMINAL_M * sightings.directions
        self._smoother = Smoother(self.times, points, (_NOMINAL_M * self.noise) ** -2, self.period)

    def at(self, times: np.ndarray) -> np.ndarray:
        return unit(self._smoother.at(times))

    def rate(self, times: np.ndarray) -> np.ndarray:
        """Of the unit vector."""
        return self._smoother.at(times, 1) / _NOMINAL_M

    def sigma(self, times: np.ndarray, derivative: int = 0) -> np.ndarray:
        """Radians each way, from noise alone."""
        return np.sqrt(self._smoother.variance(times, derivative)[:, 0]) / _NOMINAL_M

    def sees(self, times: np.ndarray) -> np.ndarray:
        return covered(self.times, times, self._gap, self.period / 2)

    def lattice(self, first: float, last: float, period: float) -> np.ndarray:
        """Even times over this span, which are this station's own wherever it has one."""
        start = self.times[0]
        times = start + period * np.arange(math.floor((first - start) / period), math.ceil((last - start) / period) + 1)
        own = self.times[nearest(self.times, times)]
        return np.unique(np.where(np.abs(own - times) <= period / 2, own, times))


def covered(known: np.ndarray, times: np.ndarray, gap: float, reach: float) -> np.ndarray:
    """Which times lie between known ones that are at most `gap` apart, or within `reach` of one."""
    bounded = np.concatenate([[-np.inf], known, [np.inf]])
    after = np.searchsorted(bounded, times)
    before, later = times - bounded[after - 1], bounded[after] - times
    return (before + later <= gap) | (np.minimum(before, later) <= reach)


def _wild(times: np.ndarray, directions: np.ndarray, window: int, gap: float) -> np.ndarray:
    """Where the track has jumped away and soon jumps back. Flight is never so abrupt."""
    if len(times) < 2 * _SPIKE_SAMPLES:
        return np.zeros(len(times), bool)
    seconds = np.diff(times)[:, None]
    rates = np.diff(directions, axis=0) / seconds
    steady = _running_median(rates, 9)
    jumps = (rates - steady) * seconds
    padded = np.pad(steady, ((4, 4), (0, 0)), mode="edge")
    kinks = length(padded[8:] - padded[:-8]) * seconds[:, 0]  # a touchdown between two frames looks like a jump
    changes = length(np.diff(rates, axis=0, append=rates[-2:-1])) * seconds[:, 0]
    usual = np.maximum(median_filter(changes, 21, mode="mirror"), max(np.median(changes), _LEAST_NOISE))
    jumps[(length(jumps) < _WILD / 2 * usual + kinks) | (seconds[:, 0] > 2 * gap)] = 0
    astray = np.cumsum(np.vstack([np.zeros(3), jumps]), axis=0)
    return length(astray - _running_median(astray, min(window, len(times)))) > _WILD * np.append(usual, usual[-1])


def _running_median(vectors: np.ndarray, window: int) -> np.ndarray:
    return np.column_stack([median_filter(axis, window, mode="mirror") for axis in vectors.T])


def _noise(times: np.ndarray, directions: np.ndarray, period: float) -> np.ndarray:
    """The white noise that would do as much harm as the real, which may be alike from one frame to the next."""
    if len(times) < 10:
        return np.full(len(times), _UNKNOWN_NOISE)
    stride = max(min(round(_MEMORY_S / period), len(times) // 20), 1)
    quick, slow = _scatter(times, directions, 1), _scatter(times, directions, stride)
    return np.sqrt(quick + stride * np.maximum(slow - quick, 0) + _LEAST_NOISE**2)


def _scatter(times: np.ndarray, directions: np.ndarray, stride: int) -> np.ndarray:
    """The variance about the cubic through neighbours that are this many sightings apart."""
    fives = [slice(n * stride, len(times) - (4 - n) * stride) for n in range(5)]
    weights = [1 / np.prod([times[a] - times[b] for b in fives if b is not a], axis=0) for a in fives]
    differences = sum(weight[:, None] * directions[each] for weight, each in zip(weights, fives, strict=True))
    squares = length(np.asarray(differences)) ** 2 / np.square(weights).sum(axis=0) / (2 * math.log(2))
    local = median_filter(squares, min(_NOISE_SAMPLES, len(squares)), mode="mirror")
    return np.pad(np.maximum(local, np.median(squares) / 2), 2 * stride, mode="edge")
