"""From a file's samples to a path: one flight, in order of time, without the bad fixes."""

import datetime

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from drivers.cues.fix import AT_ZERO, OFF_THE_EARTH, is_at_zero, is_on_earth
from gimbal.errors import InputError
from gimbal.geodesy import Place, to_local
from gimbal.paths.flight_path import IN_SIGHT_M, FlightPath
from gimbal.paths.options import PathOptions
from gimbal.paths.samples import Samples

FARTHEST_M = 1e7
_FASTEST_MPS = 10_000
_POOR_M = 25.0  # a fix is poor if it claims a larger error than this, and than five times the usual one
_BETWEEN_FLIGHTS_S = 3600.0
_STRAY_SHARE = 0.05  # of the points: a smaller part, far from the rest in time, has a wrong clock
_JUMP_M = 50.0
_JUMP_RATIO = 8.0  # times as far as the speed before and after would take it
_LONGEST_GLITCH = 5  # points
_HELD_S = 1.25  # a logger may repeat a fix for this long while it waits for the next
_GAP_S = 5.0
_ON_THE_GROUND_M = 3.0


def to_path(samples: Samples, options: PathOptions) -> FlightPath:
    samples.drop(~np.isfinite(samples.times), "no time")
    samples.drop(~np.isfinite(samples.coordinates[:, :2]).all(axis=1), "no position")
    samples.drop(~np.isfinite(samples.coordinates[:, 2]), "no height")
    if samples.on_earth:
        _drop_unlocated(samples)
    elif np.abs(samples.coordinates).max(initial=0) > FARTHEST_M:
        raise InputError(f"a position is more than {FARTHEST_M / 1000:,.0f} km away; check the columns and their units")
    _require_two(samples)
    _keep_one_flight(samples, options.track)
    samples.keep(np.unique(samples.times, return_index=True)[1])
    _require_two(samples)
    if samples.on_earth:
        _drop_blank_heights(samples)
        _unround(samples)
        _drop_glitches(samples)
        _require_two(samples)
        samples.coordinates[:, 1] = np.unwrap(samples.coordinates[:, 1], period=360)
        for axes in ([0, 1], [2]):
            samples.coordinates[:, axes] = without_holds(samples.times, samples.coordinates[:, axes], _HELD_S)

    times, points, start = samples.times - samples.times[0], _local(samples), float(samples.times[0])
    if (speed := np.median(np.linalg.norm(np.diff(points, axis=0), axis=1) / np.diff(times))) > _FASTEST_MPS:
        raise InputError(f"it would fly at {speed / 1000:,.0f} km/s; check the columns and their units")
    on_a_map = samples.on_earth or np.hypot(*points[0, :2]) > IN_SIGHT_M  # as on a UTM grid
    grounded = not on_a_map or abs(samples.coordinates[[0, -1], 2]).min() < _ON_THE_GROUND_M
    utc = None if samples.zero_utc is None else samples.zero_utc + start
    return FlightPath(
        times,
        points,
        Place(*samples.coordinates[0].tolist()) if samples.on_earth else None,
        options.heights or samples.heights_from or ("ground" if grounded else "sea"),
        utc if utc and 0 < utc < 1e10 else None,
        samples.format,
        tuple((time - start, name) for time, name in samples.events),
        (*samples.notes, *_remarks(samples, times, points)),
        logged=samples.on_earth,
    )


def without_holds(times: np.ndarray, values: np.ndarray, longest_s: float) -> np.ndarray:
    """Where a row only repeats the last fix, the values on the way to the next one."""
    fresh = np.append(True, np.diff(values, axis=0).any(axis=1))
    held_s = np.diff(times[fresh], append=np.inf)[np.cumsum(fresh) - 1]
    known = fresh | (held_s > longest_s) | np.isinf(held_s)
    return np.column_stack([np.interp(times, times[known], column[known]) for column in values.T])


def _local(samples: Samples) -> np.ndarray:
    return to_local(Place(*samples.coordinates[0]), samples.coordinates) if samples.on_earth else samples.coordinates


def _left_out(samples: Samples) -> str:
    return ", ".join(f"{count:,} with {reason}" for reason, count in samples.left_out.most_common())


def _require_two(samples: Samples) -> None:
    if len(samples.times) < 2:
        found = f"; found {_left_out(samples)}" if samples.left_out else ""
        raise InputError(f"a path needs at least two positions at different times{found}")


def _drop_unlocated(samples: Samples) -> None:
    longitudes = samples.coordinates[:, 1]
    longitudes[(longitudes > 180) & (longitudes <= 360)] -= 360
    samples.drop(~is_on_earth(*samples.coordinates.T), OFF_THE_EARTH)
    samples.drop(is_at_zero(*samples.coordinates.T[:2]), AT_ZERO)
    if samples.sigma_m is not None and np.isfinite(samples.sigma_m).any():
        samples.drop(samples.sigma_m > max(_POOR_M, 5 * np.nanmedian(samples.sigma_m)), "a poor fix")


def _keep_one_flight(samples: Samples, wanted: int | None) -> None:
    if samples.tracks is None:
        samples.tracks = _runs(samples)
    samples.keep(np.lexsort((samples.times, samples.tracks)))
    steps = np.diff(samples.times)
    apart = steps > max(_BETWEEN_FLIGHTS_S, 10 * np.median(steps))
    goes_on = (steps >= 0) & (steps <= _GAP_S)  # a flight may have a track for each of its phases
    flights = np.cumsum(np.append(0, apart | ((np.diff(samples.tracks) != 0) & ~goes_on)))
    sizes, samples.tracks = np.bincount(flights), flights
    samples.drop(sizes[flights] < min(_STRAY_SHARE * sizes.max(), 20), "a time far from the rest")
    numbers = np.unique(samples.tracks)
    if (wanted is None and len(numbers) > 1) or (wanted or 1) > len(numbers):
        listed = "; ".join(f"{n}: {_describe(samples, number)}" for n, number in enumerate(numbers[:12], 1))
        raise InputError(f"it holds {len(numbers)} track{'s' * (len(numbers) > 1)} ({listed}); choose with --track")
    samples.keep(samples.tracks == numbers[(wanted or 1) - 1])


def _runs(samples: Samples) -> np.ndarray:
    """Tells flights that each count from zero, one after another, from rows that are merely out of order."""
    written, by_time = samples.coordinates, samples.coordinates[np.argsort(samples.times, kind="stable")]
    runs = np.cumsum(np.append(0, np.diff(samples.times) < 0))
    lengths = [np.abs(np.diff(order, axis=0)).sum(axis=0) for order in (written, by_time)]
    return runs if (lengths[1] > 3 * lengths[0]).any() and 5 * runs[-1] < len(runs) else np.zeros_like(runs)


def _describe(samples: Samples, track: int) -> str:
    rows = samples.tracks == track
    times, heights = samples.times[rows], samples.coordinates[rows, 2]
    text = f"{np.ptp(times):,.0f} s, up to {heights.max():,.0f} m"
    if samples.zero_utc is None or not 0 < (utc := samples.zero_utc + times[0]) < 1e10:
        return text
    return f"{datetime.datetime.fromtimestamp(utc, datetime.UTC):%Y-%m-%d %H:%M}, {text}"


def _drop_blank_heights(samples: Samples) -> None:
    """A receiver with a 2D fix writes a height of exactly 0."""
    heights = samples.coordinates[:, 2]
    blank = heights == 0
    if blank.all():
        raise InputError("every height is 0; save the track again with its heights")
    edges = np.flatnonzero(np.diff(blank))
    leaps, seconds = np.abs(np.diff(heights))[edges], np.diff(samples.times)[edges]
    onwards = np.abs(np.diff(heights, append=heights[-1]))[edges + np.where(blank[edges], 1, -1)]
    if len(edges) and ((leaps > 20 * seconds) & (leaps > 5 * onwards + 10)).all() and (~blank).sum() > 2:
        samples.drop(blank, "no height")


def _unround(samples: Samples) -> None:
    """Positions to a thousandth of a degree move in steps of 100 m. At each step, the true one is halfway."""
    times, level = samples.times, samples.coordinates[:, :2]
    moves = np.diff(level, axis=0) != 0
    if not 0 < moves.mean() < 0.25 or not np.allclose(level, level.round(3), rtol=0, atol=1e-9):
        return
    for axis, steps in zip(level.T, map(np.flatnonzero, moves.T), strict=True):
        before, after = np.r_[0, steps, -1], np.r_[0, steps + 1, -1]
        axis[:] = np.interp(times, (times[before] + times[after]) / 2, (axis[before] + axis[after]) / 2)
    samples.notes.append("Its latitudes and longitudes are rounded to 100 m, so the path is no surer than that.")


def _jumps(times: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The steps that are far longer than those around them would have it."""
    if len(times) < 4 * _LONGEST_GLITCH:
        return np.empty(0, int)
    lengths, seconds = np.linalg.norm(np.diff(points, axis=0), axis=1), np.diff(times)
    long = np.flatnonzero(lengths > _JUMP_M)
    around = sliding_window_view(np.pad(lengths / seconds, 4, "reflect"), 9)[long]
    usual = np.maximum(np.median(around[:, :4], axis=1), np.median(around[:, 5:], axis=1))
    return long[lengths[long] > _JUMP_RATIO * np.maximum(usual, 5) * seconds[long]]


def _drop_glitches(samples: Samples) -> None:
    sizes = np.diff(_jumps(samples.times, _local(samples)) + 1, prepend=0, append=len(samples.times))
    if len(sizes) > 1:
        samples.drop(np.repeat(sizes <= _LONGEST_GLITCH, sizes), "a jump away from the rest")


def _remarks(samples: Samples, times: np.ndarray, points: np.ndarray) -> list[str]:
    remarks = [f"Points left out: {_left_out(samples)}."] if samples.left_out else []
    steps = np.diff(times)
    if (gaps := steps > max(_GAP_S, 4 * np.median(steps))).any():
        longest = f"{steps.max():,.0f} s from {times[steps.argmax()]:,.0f} s"
        remarks.append(f"Gaps, crossed in a straight line: {gaps.sum():,}, the longest {longest}.")
    for step in _jumps(times, points)[:3]:
        remarks.append(f"It jumps by {np.linalg.norm(points[step + 1] - points[step]):,.0f} m at {times[step]:,.1f} s.")
    return remarks
