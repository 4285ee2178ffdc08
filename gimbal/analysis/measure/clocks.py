"""Finds roughly how far the stations' clocks are apart, however far that is.

Two lines of sight to one point lie in one plane with the two stations. So that plane's tilt about the baseline is one
signal that both stations have recorded, and the offset is the shift that makes the two agree.
"""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from gimbal.analysis.measure.sight_line import SightLine
from gimbal.analysis.measure.sightings import across, unit

_MOST_STEPS, _MOST_SCORED = 200_000, 2000
_CANDIDATES = 8
_WORTH = 30.0  # independent looks that the shorter record counts for
_AGREED = math.radians(0.01)  # closer than this is no better
_ALIGNED = math.radians(0.1)
_BENEFIT = 0.85  # share of the best score at which the clocks are believed as they stand


class _Match(NamedTuple):
    score: float
    offset: float


def rough_offsets(lines: Sequence[SightLine], stated: np.ndarray) -> np.ndarray:
    """What to add to each station's times to get the first's. `stated` is what their clocks say."""
    matches = {}
    for a, b in combinations(range(len(lines)), 2):
        matches[a, b] = match = _match(lines[a], lines[b], stated[b] - stated[a])
        matches[b, a] = _Match(match.score, -match.offset)
    offsets = {0: 0.0}
    while len(offsets) < len(lines):
        a, b = max(((a, b) for a, b in matches if a in offsets and b not in offsets), key=lambda pair: matches[pair])
        offsets[b] = offsets[a] + matches[a, b].offset
    return np.array([offsets[n] for n in range(len(lines))])


def _match(first: SightLine, second: SightLine, stated: float) -> _Match:
    spans = [np.ptp(line.times) for line in (first, second)]
    step = max(min(first.period, second.period) / 2, max(spans) / _MOST_STEPS)
    axes = across(unit(second.sightings.place - first.sightings.place))
    tilts = []
    for line, span in zip((first, second), spans, strict=True):
        times = line.times[0] + step * np.arange(int(span / step) + 1)
        right, up = axes @ line.at(times).T
        tilts.append(np.where(line.sees(times), np.arctan2(right, up), np.nan))  # it wraps only straight down
    apart = first.times[0] - second.times[0]
    shorter = min(np.isfinite(tilt).sum() for tilt in tilts)

    def scored(shift: int) -> _Match:
        return _Match(_score(tilts[0][max(shift, 0) :], tilts[1][max(-shift, 0) :], shorter), apart + shift * step)

    best, believed = max(map(scored, _candidates(*tilts))), scored(round((stated - apart) / step))
    enough = best.score - max((1 - _BENEFIT) * abs(best.score), 3.0)
    return believed._replace(offset=stated) if believed.score >= enough else best


def _candidates(first: np.ndarray, second: np.ndarray) -> list[int]:
    """The shifts that fit best by least squares, with and without an error of alignment."""
    size = next_fast_len(len(first) + len(second))
    a, b = ([rfft(np.nan_to_num(x) ** n * np.isfinite(x), size) for n in range(3)] for x in (first, second))

    def sums(m: int, n: int) -> np.ndarray:
        return np.roll(irfft(a[m] * b[n].conj(), size), len(second) - 1)[: len(first) + len(second) - 1]

    count = np.maximum(sums(0, 0).round(), 1)
    mean_a, mean_b, square_a = sums(1, 0) / count, sums(0, 1) / count, sums(2, 0) / count
    squares = square_a + (sums(0, 2) - 2 * sums(1, 1)) / count
    spread = np.maximum(square_a - mean_a**2, 0) + _AGREED**2
    shifts = [0]
    for misfit in (squares, squares - (mean_a - mean_b) ** 2):
        gain = np.log(spread / (np.maximum(misfit, 0) + _AGREED**2))
        for merit in (count * gain, np.sqrt(count) * (gain + 1)):
            peaks = 1 + np.flatnonzero((merit[1:-1] > merit[:-2]) & (merit[1:-1] >= merit[2:]))
            shifts += (peaks[np.argsort(-merit[peaks])[:_CANDIDATES]] - len(second) + 1).tolist()
    return sorted(set(shifts))


def _score(first: np.ndarray, second: np.ndarray, shorter: int) -> float:
    """The log of the odds that these are one signal, judged so that a stretch on a wrong target does little harm."""
    count = min(len(first), len(second))
    both = np.flatnonzero(np.isfinite(first[:count] + second[:count]))
    if len(both) < 3:
        return -math.inf
    chosen = both[:: len(both) // _MOST_SCORED + 1]
    differences = first[chosen] - second[chosen]
    misaligned = np.median(differences)
    gains = np.log((first[chosen].var() + _AGREED**2) / ((differences - misaligned) ** 2 + _AGREED**2)) / 2
    return float(_WORTH * len(both) / shorter * gains.mean() - 2 * math.log1p((misaligned / _ALIGNED) ** 2))
