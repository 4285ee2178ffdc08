"""A smooth curve through noisy, unevenly timed points: a cubic smoothing spline (Reinsch, 1967)."""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.linalg import solveh_banded

_CLOSEST_S = 0.01  # points nearer in time than this are averaged
_MANOEUVRE = 2.0  # m²/s³: the acceleration's spectral density, against which noise is weighed
_LEAST_S = {False: 0.04, True: 0.3}  # for a simulation, and a log, whose errors last too long to show as noise
_MOST_S = 0.7
_GAP_S = 3.0
_ACROSS_GAP = (1 - np.cos(np.linspace(0, np.pi, 14)[1:-1])) / 2  # shares of a gap, closer together at its ends


def smooth_curve(times: np.ndarray, points: np.ndarray, logged: bool) -> CubicSpline:
    times, points = _thinned(times, points)
    if len(times) < 8:
        return CubicSpline(times, points, bc_type="natural")
    spans = (_noise(times, points) ** 2 * np.median(np.diff(times)) / _MANOEUVRE) ** 0.25
    spans = np.clip(spans, _LEAST_S[logged], _MOST_S)
    times, points = _bridged(times, points)
    smoothed = [_smoothed(times, values, span) for values, span in zip(points.T, spans, strict=True)]
    return CubicSpline(times, np.column_stack(smoothed), bc_type="natural")


def _thinned(times: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    slots = np.floor(times / _CLOSEST_S + 0.5)
    slots[0], slots[-1] = -1, -2  # the ends stay where they are
    starts = np.flatnonzero(np.diff(slots, prepend=-3))
    counts = np.diff(starts, append=len(times))
    return np.add.reduceat(times, starts) / counts, np.add.reduceat(points, starts) / counts[:, None]


def _noise(times: np.ndarray, points: np.ndarray) -> np.ndarray:
    """For each axis, from how far a point lies off the cubic through its four neighbours."""
    near = [slice(n, len(times) - 4 + n) for n in range(5)]
    weights = [1 / np.prod([times[a] - times[b] for b in near if b != a], axis=0) for a in near]
    misses = sum(weight[:, None] * points[a] for weight, a in zip(weights, near, strict=True))
    # A high percentile, since a log may hold one position for most of its length.
    return np.percentile(np.abs(misses) / np.linalg.norm(weights, axis=0)[:, None], 85, axis=0) / 1.44


def _bridged(times: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Crosses each gap in a straight line, where a spline would swing wide."""
    steps = np.diff(times)
    gaps = np.flatnonzero(steps > max(_GAP_S, 4 * np.median(steps)))
    filled = np.union1d(times, times[gaps, None] + steps[gaps, None] * _ACROSS_GAP)
    return filled, np.column_stack([np.interp(filled, times, values) for values in points.T])


def _smoothed(times: np.ndarray, values: np.ndarray, span_s: float) -> np.ndarray:
    """Minimises ∫(miss)² + span⁴ ∫(acceleration)²."""
    steps = np.diff(times)
    give = span_s**4 / np.gradient(times)
    before, after = 1 / steps[:-1], 1 / steps[1:]
    middle = -before - after
    bands = np.zeros((3, len(middle)))
    bands[0] = (steps[:-1] + steps[1:]) / 3 + before**2 * give[:-2] + middle**2 * give[1:-1] + after**2 * give[2:]
    bands[1, :-1] = steps[1:-1] / 6 + middle[:-1] * before[1:] * give[1:-2] + after[:-1] * middle[1:] * give[2:-1]
    bands[2, :-2] = after[:-2] * before[2:] * give[2:-2]
    acceleration = np.pad(solveh_banded(bands, np.diff(np.diff(values) / steps), lower=True), 1)
    return values - give * np.diff(np.pad(np.diff(acceleration) / steps, 1))
