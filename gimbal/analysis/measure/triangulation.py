"""The path from two or more stations."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gimbal.analysis.measure.crossing import Crossing
from gimbal.analysis.measure.flight import BRIDGED_S, Flight
from gimbal.analysis.measure.registration import Registration
from gimbal.analysis.measure.sight_line import covered
from gimbal.analysis.measure.sightings import MAX_SIGHTINGS, across, interpolated, length, unit
from gimbal.analysis.measure.smoother import Smoother

POOR_CUT = 10.0  # degrees between lines of sight; at less, the range is eight times worse than the rest
_ALONE_S, _USEFUL = 2.0, 2.0  # one station carries the path on for this long, or until σ has grown by this factor
_ASTRAY = 12.0  # times its usual miss, at which a station is on something else
_ASTRAY_M = 1.0  # ... if that is also further than this; two stations may box a target differently


class _Looks(NamedTuple):
    """One station's sightings that are used."""

    times: np.ndarray
    points: np.ndarray
    directions: np.ndarray
    ranges: np.ndarray
    noise: np.ndarray
    wander: np.ndarray  # radians, of its slowly changing error


def triangulate(registration: Registration) -> tuple[Flight, np.ndarray]:
    """The path, and the times at which the stations disagreed about the target."""
    lines = registration.lines
    ends = np.array([registration.common_times(n, line.times[[0, -1]]) for n, line in enumerate(lines)])
    first, last = np.sort(ends[:, 0])[1] - _ALONE_S, np.sort(ends[:, 1])[-2] + _ALONE_S
    finest = max(min(line.period for line in lines), (last - first) / MAX_SIGHTINGS)
    times = lines[0].lattice(first, last, lines[0].period / max(round(lines[0].period / finest), 1))
    crossing, disputed = _agreed(registration, times)
    fixes = times[crossing.fixed]
    gap = max(BRIDGED_S, 2.5 * lines[0].period)
    bridged = covered(fixes, times, gap, 0)
    rows = bridged | (covered(fixes, times, gap, _ALONE_S) & crossing.seen.any(axis=0))

    looks = [_looks(registration, n, times, crossing, rows) for n in range(len(lines))]
    every = _Looks(*map(np.concatenate, zip(*looks, strict=True)))
    order = np.argsort(every.times, kind="stable")
    sideways = np.eye(3) - every.directions[:, :, None] * every.directions[:, None]
    information = sideways / ((every.ranges * every.noise) ** 2)[:, None, None]
    smoother = Smoother(every.times[order], every.points[order], information[order], finest)

    shown = times[rows]
    bias, velocity_bias = smoother.spread((shift[order] for shift in _shifts(registration, looks)), shown)
    flight = Flight(
        times=shown,
        positions=smoother.at(shown),
        velocities=smoother.at(shown, 1),
        noise=np.sqrt(smoother.variance(shown)),
        bias=np.sqrt(bias),
        velocity_noise=np.sqrt(smoother.variance(shown, 1)),
        velocity_bias=np.sqrt(velocity_bias),
        stations=crossing.seen.sum(axis=0)[rows],
        poor=((crossing.cut < POOR_CUT) & (crossing.seen.sum(axis=0) > 1))[rows],
    )
    useful = flight.sigma < _USEFUL * np.interp(shown, fixes, flight.sigma[crossing.fixed[rows]])
    return flight.only(bridged[rows] | useful), times[disputed]


def _agreed(registration: Registration, times: np.ndarray) -> tuple[Crossing, np.ndarray]:
    """Without any station that is on something else. Of two that disagree, neither is believed."""
    crossing = registration.cross(times)
    seen, disputed = crossing.seen.copy(), _disagreement(registration, crossing) > 1
    if not disputed.any():
        return crossing, disputed
    trials = seen[None, :, disputed] & ~np.eye(len(seen), dtype=bool)[..., None]
    without = [registration.cross(times[disputed], trial) for trial in trials]
    left = np.array([np.where(each.fixed, _disagreement(registration, each), np.inf) for each in without])
    seen[:, disputed] = trials[left.argmin(axis=0), :, np.arange(disputed.sum())].T & (left.min(axis=0) <= 1)
    return registration.cross(times, seen), disputed


def _disagreement(registration: Registration, crossing: Crossing) -> np.ndarray:
    """Above 1 where the lines of sight cannot be to one thing."""
    usual = _ASTRAY * np.hypot(registration.wander, registration.sigmas)[:, None]
    allowed = np.maximum(usual, _ASTRAY_M / np.maximum(np.abs(crossing.ranges), 1))
    return np.where(crossing.seen.sum(axis=0) > 1, (length(crossing.misses) / allowed).max(axis=0), 0)


def _looks(registration: Registration, station: int, grid: np.ndarray, crossing: Crossing, rows: np.ndarray) -> _Looks:
    line, fixed = registration.lines[station], crossing.fixed
    times = registration.common_times(station, line.times)
    used = np.interp(times, grid, rows & crossing.seen[station], 0, 0) >= 0.5
    times, place = times[used], registration.places[station]
    ranges = length(interpolated(times, grid[fixed], crossing.points[fixed]) - place)
    # A miss is a slowly changing error. With it taken out, what is left is noise, which is what the smoother expects.
    shared = fixed & crossing.seen[station]
    misses = interpolated(times, grid[shared], crossing.misses[station, shared]) if shared.any() else np.zeros(3)
    measured = unit(registration.corrected(station, line.sightings.directions[used]) - misses)
    smoothed = unit(registration.corrected(station, line.at(line.times[used])) - misses)
    wander = np.hypot(registration.wander[station], length(misses)) * np.ones(len(times))
    return _Looks(times, place + ranges[:, None] * measured, smoothed, ranges, line.noise[used], wander)


def _shifts(registration: Registration, looks: list[_Looks]) -> Iterator[np.ndarray]:
    """How each independent, lasting error of one σ would move all the points."""
    slopes = [
        registration.slopes(n, each.times, each.directions, each.ranges) * each.ranges[:, None, None]
        for n, each in enumerate(looks)
    ]
    for error in np.moveaxis(registration.errors, -1, 0):
        yield np.concatenate([slope @ amounts for slope, amounts in zip(slopes, error, strict=True)])
    for station, own in enumerate(looks):
        for shift in np.moveaxis(across(own.directions), 1, 0) * (own.wander * own.ranges)[:, None]:
            yield np.concatenate([shift if n == station else 0 * each.points for n, each in enumerate(looks)])
