"""Brings the stations into agreement: their clocks always, and their alignment where the lines of sight refute it.

Many errors leave no miss, so they cannot be found. They stay in `errors`, and from there go into the path's σ.
"""

import math
from collections.abc import Sequence
from itertools import product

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
_KINDS = 8
_MOMENTS, _FEWEST = 1500, 3
_UNKNOWN_CLOCK_S, _LATENCY_S, _DRIFT = 2.0, 0.01, 50e-6  # σ: about the rough offset; of a camera's; of a crystal
_FLOOR = math.radians(0.002)  # no station is weighed as better than this
_WIDER = (1, 4, 16, 64)  # how many times worse than stated an alignment or a survey may turn out
_BEYOND = 2.0  # σ, past which what was stated is refuted
_BETTER, _EVIDENCE = 10.0, 6.0  # realigning must cut the misses' variance by this factor, with these log odds
_LOOKS = 10  # independent misses that a station counts for at most, since its faults repeat
_WORST_MISS = 1.0  # degrees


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
        by_clocks, scales, _ = self._converge([0])
        kept, crossing = self.corrections, self._misfit()[0].crossing
        allowed = np.hypot(self._priors[:, TURN.start, None], self._priors[:, SHIFT.start, None] / crossing.ranges)
        self.refuted = np.median((length(crossing.misses) / (allowed + _FLOOR))[crossing.seen]) > _BEYOND
        self.corrections = self._means.copy()
        by_all, wider, count = self._converge(_WIDER if self.refuted else [1])
        self.realigned = by_clocks > _BETTER * by_all and count * math.log(by_clocks / by_all) / 2 > _EVIDENCE
        if self.realigned:
            scales = wider
        else:
            self.corrections = kept
            tables = [n for n, line in enumerate(self.lines) if line.sightings.recording is None]
            self.distortion = find_distortion(Misfit(crossing, self.sigmas), tables)
        self._weigh_up(scales)
        for n, stated in enumerate(self.stated):
            moved = abs(self.corrections[n, OFFSET] - stated)
            if self._means[n, OFFSET] == stated and moved < _BEYOND * self.clock_sigma(n):
                self.corrections[n, OFFSET:] = stated, 0.0

    def _converge(self, widenings: Sequence[int]) -> tuple[float, np.ndarray, float]:
        """Gauss-Newton, with the priors of turn and shift multiplied by whichever of these fit best.

        Gives the variance that is left, the priors' multipliers, and the number of independent misses.
        """
        scales = np.ones_like(self._priors)
        for _ in range(10):
            misfit, causes = self._misfit()
            normal, right = misfit.normal(causes)
            fits = []
            for turn, shift in product(widenings, repeat=2):
                scales[:, TURN], scales[:, SHIFT] = turn, shift
                sigmas = (scales * self._priors).ravel()
                means = (self.corrections - self._means).ravel() / np.where(sigmas > 0, sigmas, 1)
                fit = misfit.solve(sigmas[:, None] * normal * sigmas, sigmas * right, means)
                fits.append((fit.evidence - math.log(max(turn * shift, 1)), turn, shift, fit))  # a widening must pay
            _, scales[:, TURN], scales[:, SHIFT], fit = max(fits, key=lambda each: each[0])
            step = fit.amounts * (scales * self._priors).ravel()
            self.corrections -= step.reshape(scales.shape)
            if step @ normal @ step < 0.01 * fit.variance:
                break
        return fit.variance, scales, misfit.count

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


def _scaled(normal: np.ndarray, right: np.ndarray, sigmas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return sigmas.reshape(-1, 1) * normal * sigmas.ravel(), sigmas.ravel() * right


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
