"""The path from one station, and something that gives the range."""

import math
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from gimbal.analysis.measure.flight import BRIDGED_S, Flight
from gimbal.analysis.measure.options import Options
from gimbal.analysis.measure.sight_line import SightLine, covered
from gimbal.analysis.measure.sightings import across, directions_of, length, unit
from gimbal.analysis.measure.smoother import Smoother
from gimbal.errors import InputError

CUE_SIGMA_M = 3.0  # of a plain GNSS receiver
SIZE_SIGMA, _SIZE_S = 0.1, 2.0  # a box's size is wrong by this share, which changes over about this long
_SLENDER, _SLENDER_SIGMA = 2.0, 0.2  # a box this much longer than wide is of a thing that looks shorter as it turns
PLANE_SIGMA = 0.01  # how far the target strays from its plane, as a share of the range
GROUND_SIGMA_M, DRIFT_SIGMA = 0.5, 3.0  # of the ground's height; m/s of drift towards or away from the station
_STRAYING_S = 12.0  # in which an error of the range may build up
_POOR, _USELESS = 0.25, 0.5  # σ of the range, as a share of it


class Ranges(NamedTuple):
    """Along the line of sight."""

    times: np.ndarray
    metres: np.ndarray
    rates: np.ndarray
    sigma: np.ndarray
    rate_sigma: np.ndarray
    assumed: str


def from_cue(line: SightLine, times: np.ndarray) -> Ranges | None:
    ranges = line.sightings.ranges
    if ranges is None or (known := np.isfinite(ranges)).sum() < 2:
        return None
    when = line.times[known]
    times = times[covered(when, times, BRIDGED_S, 0)]
    points = np.outer(ranges[known], (1, 0, 0))
    smoother = Smoother(when, points, np.full(len(when), line.period / 0.3**2), line.period)  # 0.3 m, once a second
    metres, rates = smoother.at(times)[:, 0], smoother.at(times, 1)[:, 0]
    sigma = np.hypot(CUE_SIGMA_M, 0.2 * rates)  # and it may be 0.2 s older than it says
    rate_sigma = np.sqrt(smoother.variance(times, 1)[:, 0])
    assumed = f"the range from the cue, taken as good to {CUE_SIGMA_M:g} m"
    return Ranges(times, metres, rates, sigma, rate_sigma, assumed) if (sigma < _USELESS * metres).any() else None


def from_size(line: SightLine, times: np.ndarray, size: float) -> Ranges:
    sizes, boxes = line.sightings.sizes, line.sightings.boxes
    if sizes is None or boxes is None or (known := np.isfinite(sizes)).sum() < 2:
        raise InputError(f"{line.sightings.name}: --size needs a recording's boxes, and there are none")
    when = line.times[known]
    even = np.linspace(when[0], when[-1], min(len(when), 2 + int(10 * (when[-1] - when[0]))))
    logs = np.interp(even, when, gaussian_filter1d(np.log(size / sizes[known]), len(when) / len(even)))
    width = _SIZE_S / (even[1] - even[0])
    # A local straight line, which does not flatten at the ends as a local mean would.
    steps = np.arange(len(even), dtype=float)
    one, x, xx, y, xy = gaussian_filter1d([steps**0, steps, steps**2, logs, steps * logs], width, mode="constant")
    smooth = y / one + (one * xy - x * y) / (one * xx - x * x) * (steps - x / one)
    times = times[covered(when, times, BRIDGED_S, 0)]
    metres = np.exp(np.interp(times, even, smooth))
    rates = metres * np.interp(times, even, np.gradient(smooth, even))
    short, long = np.sort(boxes[:, 2:]).T
    share = _SLENDER_SIGMA if np.nanpercentile(long / short, 80) > _SLENDER else SIZE_SIGMA
    assumed = f"the range from a size of {size:g} m, taken as good to {share:.0%}"
    rate_sigma = np.hypot(rates / 2, share * metres / _STRAYING_S)  # a box is slow to find its size
    return Ranges(times, metres, rates, share * metres, rate_sigma, assumed)


def from_plane(line: SightLine, times: np.ndarray, options: Options, alignment_sigma: float) -> Ranges:
    assert options.plane
    east, north, course = options.plane
    normal = directions_of(course + 90, 0.0)
    ranges, slant = _to_plane(line, times, np.array([east, north, 0]), normal)
    sigma = ranges.metres * math.hypot(PLANE_SIGMA, alignment_sigma) * slant
    assumed = (
        f"the flight taken to lie, to {PLANE_SIGMA:.0%} of the range, in the vertical plane "
        f"through {east:g} m east, {north:g} m north on a course of {course:g}°"
    )
    rate_sigma = PLANE_SIGMA * slant * np.hypot(ranges.rates, ranges.metres / _STRAYING_S)
    return ranges._replace(sigma=sigma, rate_sigma=rate_sigma, assumed=assumed)


def from_ground(
    line: SightLine, times: np.ndarray, ground: float, touchdown: float | None, alignment_sigma: float
) -> Ranges:
    name, place = line.sightings.name, line.sightings.place
    if touchdown is None or not times[0] <= touchdown <= times[-1] + line.period:
        raise InputError(f"{name}: --ground needs a touchdown, and none was seen; place one in Replay, or give --plane")
    direction, drop = line.at(np.array([touchdown]))[0], ground - place[2]
    share = math.hypot(GROUND_SIGMA_M / drop, alignment_sigma / direction[2]) if drop * direction[2] > 0 else math.inf
    if share > _USELESS:
        raise InputError(
            f"{name}: at touchdown the line of sight ({math.degrees(math.asin(direction[2])):+.2f}°) meets ground "
            f"{abs(drop):.1f} m {'above' if drop > 0 else 'below'} the camera too shallowly, or not at all, to give a "
            "range; give --size or --plane"
        )
    ranges, slant = _to_plane(line, times, place + direction * drop / direction[2], unit(direction * (1, 1, 0)))
    sigma = np.hypot(share * ranges.metres, DRIFT_SIGMA * np.abs(ranges.times - touchdown) * slant)
    assumed = (
        f"the range from touchdown on ground at {ground:g} m up, and a flight before that "
        f"square to the line of sight, to {DRIFT_SIGMA:g} m/s"
    )
    return ranges._replace(sigma=sigma, rate_sigma=DRIFT_SIGMA * slant, assumed=assumed)


def flight_of(line: SightLine, ranges: Ranges, alignment_sigma: float, survey_sigma: float) -> Flight:
    times, metres = ranges.times, ranges.metres[:, None]
    directions, turning = line.at(times), line.rate(times)
    sideways = length(across(directions).mT)  # how much of an error across the line of sight falls on each axis
    velocities = ranges.rates[:, None] * directions + metres * turning
    bias = np.hypot(ranges.sigma[:, None] * directions, metres * alignment_sigma * sideways)
    flight = Flight(
        times=times,
        positions=line.sightings.place + metres * directions,
        velocities=velocities,
        noise=metres * line.sigma(times)[:, None] * sideways,
        bias=np.hypot(bias, survey_sigma),
        velocity_noise=metres * line.sigma(times, 1)[:, None] * sideways,
        velocity_bias=np.hypot(ranges.rate_sigma[:, None] * directions, ranges.sigma[:, None] * turning),
        stations=line.sees(times).astype(int),
        poor=ranges.sigma > _POOR * ranges.metres,
    ).only((ranges.metres > 0) & (ranges.sigma < _USELESS * ranges.metres))
    if not len(flight.times):
        raise InputError(f"{line.sightings.name}: there is no usable range, with {ranges.assumed}")
    return flight


def _to_plane(line: SightLine, times: np.ndarray, point: np.ndarray, normal: np.ndarray) -> tuple[Ranges, np.ndarray]:
    """Also gives the metres of range for each that the plane is out by."""
    closing = line.at(times) @ normal
    closing = np.copysign(np.maximum(np.abs(closing), 1e-9), closing)
    metres = (point - line.sightings.place) @ normal / closing
    rates = -metres * (line.rate(times) @ normal) / closing
    return Ranges(times, metres, rates, 0 * times, 0 * times, ""), 1 / np.abs(closing)
