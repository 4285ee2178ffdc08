"""Brings the stations into agreement: their clocks always, and their alignment where the lines of sight refute it.

Many errors leave no miss, so they cannot be found. They stay in `errors`, and from there go into the path's σ.
"""

import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from gimbal.analysis.measure.clocks import rough_offsets
from gimbal.analysis.measure.crossing import Crossing, cross
from gimbal.analysis.measure.lens import Distortion, find_distortion, turns
from gimbal.analysis.measure.misfit import Misfit
from gimbal.analysis.measure.options import ALIGNMENT_SIGMA, Options
from gimbal.analysis.measure.sight_line import SightLine
from gimbal.analysis.measure.sightings import length, unit
from gimbal.errors import InputError

TURN, SHIFT, OFFSET, DRIFT = slice(0, 3), slice(3, 6), 6, 7  # each station's corrections
HEADING = slice(2, 3)
_KINDS = 8
_MOMENTS, _FEWEST = 1500, 3
_UNKNOWN_CLOCK_S, _LATENCY_S, _DRIFT = 2.0, 0.01, 50e-6  # σ: about the rough offset; of a camera's; of a crystal
_FLOOR = math.radians(0.002)  # no station is weighed as better than this
_WIDER = (1, 4, 16, 64)  # how many times worse than stated an alignment or a survey may turn out
_BEYOND = 2.0  # σ, past which what was stated is refuted
_BETTER, _EVIDENCE = 10.0, 6.0  # realigning must cut the misses' variance by this factor, with these log odds
_FAR_BETTER = 60.0  # the same for a blunder; a tracker's wander has passed for one at 21
_BLUNDER, _SUSPECTS = math.radians(5), 2
_BLUNDER_SHOWS = 4.0  # variance of the misses, over the stations' own, below which none is looked for
_LOOKS = 10  # independent misses that a station counts for at most, since its faults repeat
_WORST_MISS = 1.0  # degrees


class _Solution(NamedTuple):
    corrections: np.ndarray
    scales: np.ndarray  # of the priors
    variance: float  # that is left in the misses
    misses: float  # how many were independent

    def beats(self, other: "_Solution", factor: float) -> bool:
        ratio = other.variance / self.variance
        return ratio > factor and self.misses * math.log(ratio) / 2 > _EVIDENCE


class Registration:
    def __init__(self, lines: Sequence[SightLine], options: Options) -> None:
        self.lines = lines
        self.distortion: Distortion | None = None
        self.sigmas = np.hypot([np.median(line.noise) for line in lines], _FLOOR)
        self._places = np.array([line.sightings.place for line in lines])
        self._middles = [(line.times[0] + line.times[-1]) / 2 for line in lines]
        self.stated, clock_sigmas = _stated_clocks(lines, options)
        rough = self.stated if options.clock_sigma is not None else rough_offsets(lines, self.stated)

        self._means, self._priors = np.zeros((2, len(lines), _KINDS))
        self._means[:, OFFSET] = rough
        self._priors[:, TURN] = np.radians([[alignment_sigma(line, options)] for line in lines])
        self._priors[:, SHIFT] = options.survey_sigma
        self._priors[1:, OFFSET] = np.where(rough == self.stated, clock_sigmas, _UNKNOWN_CLOCK_S)[1:]
        self._priors[1:, DRIFT] = 0 if options.clock_sigma == 0 else _DRIFT
        self.corrections = self._means.copy()
        self._moments = self._shared_moments()
        self._adjust()

    @property
    def places(self) -> np.ndarray:
        return self._places + self.corrections[:, SHIFT]

    def common_times(self, station: int, own: np.ndarray) -> np.ndarray:
        offset, drift = self.corrections[station, OFFSET:]
        return own + offset + drift * (own - self._middles[station])

    def own_times(self, station: int, common: np.ndarray) -> np.ndarray:
        offset, drift = self.corrections[station, OFFSET:]
        return self._middles[station] + (common - offset - self._middles[station]) / (1 + drift)

    def corrected(self, station: int, directions: np.ndarray) -> np.ndarray:
        if self.distortion and self.distortion.station == station:
            directions = unit(directions - self.distortion.of(directions))
        return directions @ Rotation.from_rotvec(self.corrections[station, TURN]).as_matrix().T

    def cross(self, times: np.ndarray, seen: np.ndarray | None = None) -> Crossing:
        own = [self.own_times(n, times) for n in range(len(self.lines))]
        directions = np.array([self.corrected(n, line.at(own[n])) for n, line in enumerate(self.lines)])
        if seen is None:
            seen = np.array([line.sees(own[n]) for n, line in enumerate(self.lines)])
        return cross(self.places, directions, seen, self.sigmas)

    def slopes(self, station: int, times: np.ndarray, directions: np.ndarray, ranges: np.ndarray) -> np.ndarray:
        """How the station's lines of sight move, in radians at the target, for each correction: (n, 3, kinds)."""
        own = self.own_times(station, times)
        late = -self.lines[station].rate(own)[..., None]
        since = (own - self._middles[station])[:, None, None]
        return np.concatenate([turns(directions), np.eye(3) / ranges[:, None, None], late, late * since], axis=2)

    def clock_sigma(self, station: int) -> float:
        return float(length(self.errors[station, OFFSET]))

    def _shared_moments(self) -> np.ndarray:
        times = np.sort(np.concatenate([self.common_times(n, line.times) for n, line in enumerate(self.lines)]))
        seen = np.array([line.sees(self.own_times(n, times)) for n, line in enumerate(self.lines)])
        shared = seen.sum(axis=0) > 1
        for line, sees in zip(self.lines, seen, strict=True):
            if (sees & shared).sum() < _FEWEST:
                raise InputError(f"{line.sightings.name}: it never saw the target while another station did")
        return times[shared][:: max(math.ceil(shared.sum() / _MOMENTS), len(self.lines) * (shared.sum() > 100), 1)]

    def _adjust(self) -> None:
        """Faults that are not modelled can pass for misalignment, so the user's figures stand unless clearly wrong."""
        clocks = self._converge([self._scales(0, 0)])
        crossing = self._misfit()[0].crossing
        allowed = np.hypot(self._priors[:, TURN.start, None], self._priors[:, SHIFT.start, None] / crossing.ranges)
        self.refuted = np.median((length(crossing.misses) / (allowed + _FLOOR))[crossing.seen]) > _BEYOND
        wider = self._converge([self._scales(*pair) for pair in product(_WIDER if self.refuted else [1], repeat=2)])
        best = wider if wider.beats(clocks, _BETTER) else clocks
        if best.variance > _BLUNDER_SHOWS:
            for axes in (HEADING, TURN):
                blunder = min(
                    (self._blunder(n, axes) for n in self._suspects(crossing)), key=lambda each: each.variance
                )
                if blunder.beats(best, _FAR_BETTER):
                    best, self.refuted = blunder, True
        self.corrections = best.corrections
        if best is clocks:
            tables = [n for n, line in enumerate(self.lines) if line.sightings.recording is None]
            self.distortion = find_distortion(Misfit(crossing, self.sigmas), tables)
        # Which station has blundered is seldom certain, so each may have.
        self._weigh_up(np.broadcast_to(best.scales.max(axis=0), best.scales.shape))
        for n, stated in enumerate(self.stated):
            moved = abs(self.corrections[n, OFFSET] - stated)
            if self._means[n, OFFSET] == stated and moved < _BEYOND * self.clock_sigma(n):
                self.corrections[n, OFFSET:] = stated, 0.0

    def _scales(self, turn: float, shift: float) -> np.ndarray:
        scales = np.ones_like(self._priors)
        scales[:, TURN], scales[:, SHIFT] = turn, shift
        return scales

    def _suspects(self, crossing: Crossing) -> list[int]:
        misses = length(crossing.misses).sum(axis=1) / crossing.seen.sum(axis=1).clip(1) / self.sigmas
        return np.argsort(-misses)[:_SUSPECTS].tolist()

    def _blunder(self, station: int, axes: slice) -> _Solution:
        """With one station far out, as by a magnetic bearing or a tripod that was knocked."""
        scales = self._scales(1, 1)
        scales[station, axes] = np.maximum(_BLUNDER / np.maximum(self._priors[station, axes], 1e-9), 1)
        return self._converge([scales])

    def _converge(self, choices: Sequence[np.ndarray]) -> _Solution:
        """Gauss-Newton, with the priors multiplied by whichever of these fits best."""
        self.corrections = self._means.copy()
        for _ in range(10):
            misfit, causes = self._misfit()
            normal, right = misfit.normal(causes)
            fits = []
            for scales in choices:
                sigmas = (scales * self._priors).ravel()
                means = (self.corrections - self._means).ravel() / np.where(sigmas > 0, sigmas, 1)
                fit = misfit.solve(sigmas[:, None] * normal * sigmas, sigmas * right, means)
                price = math.log(max(scales[0, TURN.start] * scales[0, SHIFT.start], 1))  # a widening must pay
                fits.append((fit.evidence - price, scales, fit))
            _, scales, fit = max(fits, key=lambda each: each[0])
            step = fit.amounts * (scales * self._priors).ravel()
            self.corrections -= step.reshape(scales.shape)
            if step @ normal @ step < 0.01 * fit.variance:
                break
        return _Solution(self.corrections, scales, fit.variance, misfit.count)

    def _misfit(self) -> tuple[Misfit, np.ndarray]:
        crossing = self.cross(self._moments)
        if crossing.fixed.sum() < max(_FEWEST, 0.3 * (crossing.cut > 0).sum()):
            raise InputError(
                "the lines of sight do not cross in front of the stations; check that each place goes with its "
                "source, in the order east, north, up, and that bearings are clockwise from north"
            )
        times, crossing = self._moments[crossing.fixed], crossing.only(crossing.fixed)
        misfit = Misfit(crossing, self.sigmas, _LOOKS * len(self.lines))
        slopes = (self.slopes(n, times, crossing.directions[n], crossing.ranges[n]) for n in range(len(self.lines)))
        return misfit, np.concatenate([misfit.of(n, each) for n, each in enumerate(slopes)], axis=1)

    def _weigh_up(self, scales: np.ndarray) -> None:
        """What is still in doubt: of the corrections, and of each station's slowly changing error."""
        misfit, causes = self._misfit()
        normal, variance = misfit.normal(causes)[0], misfit.unexplained.variance
        self.wander = self.sigmas * math.sqrt(variance)
        self.miss = math.degrees(np.median(length(misfit.crossing.misses)[misfit.crossing.seen]))
        if self.miss > _WORST_MISS:
            raise InputError(
                f"the lines of sight miss each other by {self.miss:.1f}°; check the stations' places and alignment, "
                "and that all of them followed the same flight"
            )
        fitted, possible = (scales * self._priors).ravel(), (np.maximum(scales, 1) * self._priors).ravel()
        scaled = fitted[:, None] * normal * fitted + variance * np.eye(len(fitted))
        gain = fitted[:, None] * np.linalg.inv(scaled) * fitted
        left = (np.eye(len(fitted)) - gain @ normal) * possible
        covariance = left @ left.T + variance * gain @ normal @ gain
        sizes = np.where(possible > 0, possible, 1)
        variances, axes = np.linalg.eigh(covariance / sizes / sizes[:, None])
        kept = variances > 1e-14
        self.errors = (sizes[:, None] * axes[:, kept] * np.sqrt(variances[kept])).reshape(*scales.shape, -1)


def alignment_sigma(line: SightLine, options: Options) -> float:
    if options.alignment_sigma is not None:
        return options.alignment_sigma
    return line.sightings.alignment_sigma or ALIGNMENT_SIGMA


def _stated_clocks(lines: Sequence[SightLine], options: Options) -> tuple[np.ndarray, np.ndarray]:
    """The offsets by the stations' own clocks, and their σ."""
    offsets, sigmas = np.zeros(len(lines)), np.full(len(lines), _UNKNOWN_CLOCK_S)
    first = lines[0].sightings.recording
    for n, line in enumerate(lines):
        if first is not None and (recording := line.sightings.recording) is not None:
            offsets[n] = (recording.started - first.started).total_seconds()
            bounds = [each.manifest.clock_error_ms for each in (first, recording) if each.manifest.clock_synchronised]
            if len(bounds) == 2 and None not in bounds:
                sigmas[n] = math.hypot(_LATENCY_S, *(bound / 1000 for bound in bounds if bound))
    return offsets, sigmas if options.clock_sigma is None else np.full(len(lines), options.clock_sigma)
