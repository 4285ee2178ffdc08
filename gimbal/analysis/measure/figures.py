"""What a customer asks of a flight: heights, descent rate, drift and where it landed."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gimbal.analysis.measure.flight import Flight
from gimbal.analysis.measure.sightings import angles_of, directions_of, interpolated, length, nearest

_NEAR_S = 0.5  # an event further than this from any row has no place
_STEADY = 0.25  # share by which a steady descent's rate may vary, from second to second
_PROJECTED_S, _WIND_SIGMA = 15.0, 0.5  # at most; m/s by which even a light wind differs near the ground
_SHORTEST_S, _SETTLING_S, _LANDING_S = 2.0, 1.0, 0.3


class Figure(NamedTuple):
    value: float
    sigma: float


class Fix(NamedTuple):
    """The flight at one moment."""

    time: float
    position: np.ndarray
    sigma: np.ndarray  # of each coordinate
    speed: float


class Descent(NamedTuple):
    start: float
    end: float
    rate: Figure
    drift: Figure  # m/s over the ground
    course: float


@dataclass(frozen=True)
class Figures:
    flight: Flight
    zero: float  # up, of what heights count from
    zero_name: str
    highest: Fix
    top_speed: Figure
    descent: Descent | None
    landing: Fix | None
    projected: bool  # the landing was not seen, and is where the descent would meet the ground
    start: tuple[str, Fix] | None  # release or lift-off

    def at(self, name: str, time: float) -> Fix | None:
        return _event_fix(self.flight, name, time)

    def height(self, fix: Fix) -> Figure:
        return Figure(float(fix.position[2] - self.zero), float(fix.sigma[2]))

    @property
    def carry(self) -> tuple[Figure, float] | None:
        """Metres and bearing over the ground, from release or lift-off to the landing."""
        if not self.start or not self.landing:
            return None
        moved = self.landing.position - self.start[1].position
        sigma = math.hypot(*self.landing.sigma[:2], *self.start[1].sigma[:2]) / math.sqrt(2)
        return Figure(float(length(moved[:2])), sigma), float(angles_of(moved)[0])


def figures_of(flight: Flight, times: Mapping[str, float], ground: float | None, origin_name: str) -> Figures:
    """`times` are the events', by name."""
    fixes = {name: fix for name, time in times.items() if (fix := _event_fix(flight, name, time))}
    start = next(((name, fixes[name]) for name in ("release", "lift-off") if name in fixes), None)
    zeros = [
        (float(fixes[name].position[2]), f"the {name} point") for name in ("lift-off", "touchdown") if name in fixes
    ]
    zero = (ground, "the ground") if ground is not None else zeros[0] if zeros else (0.0, origin_name)

    # The target's own flight, and not its carrier's; and judged by what is surely so, not by a poor stretch.
    own = flight.times >= (start[1].time if start else -math.inf)
    doubt = np.hypot(length(flight.velocity_noise), length(flight.velocity_bias))
    fastest = int(np.where(own, flight.speeds - 2 * doubt, -np.inf).argmax())
    top = int(np.where(own, flight.positions[:, 2] - 2 * flight.noise[:, 2], -np.inf).argmax())
    highest = fixes.get("apogee") or fix_at(flight, flight.times[top])
    assert highest
    falling = times["canopy full"] + _SETTLING_S if "canopy full" in times else highest.time
    descent = _descent(flight, falling, times.get("touchdown", math.inf) - _LANDING_S)
    speed = Figure(float(flight.speeds[fastest]), float(doubt[fastest]))
    unseen = ground is not None and "touchdown" not in times
    projected = _projected(flight, descent, zero[0]) if descent and unseen else None
    return Figures(flight, *zero, highest, speed, descent, fixes.get("touchdown", projected), bool(projected), start)


def _event_fix(flight: Flight, name: str, time: float) -> Fix | None:
    """The speed at touchdown is that which the target arrived with."""
    fix, before = fix_at(flight, time), fix_at(flight, time - _LANDING_S)
    return fix._replace(speed=before.speed) if fix and before and name == "touchdown" else fix


def _projected(flight: Flight, descent: Descent, ground: float) -> Fix | None:
    """For a target that goes behind trees or a ridge just before it lands."""
    last = fix_at(flight, descent.end)
    if not last or not 0 <= (seconds := (last.position[2] - ground) / descent.rate.value) <= _PROJECTED_S:
        return None
    velocity = descent.drift.value * directions_of(descent.course, 0.0) - (0, 0, descent.rate.value)
    sigma = np.hypot(last.sigma, (_WIND_SIGMA + descent.drift.value / 4) * seconds * np.array([1, 1, 0]))
    return Fix(last.time + seconds, last.position + seconds * velocity, sigma, float(length(velocity)))


def fix_at(flight: Flight, time: float) -> Fix | None:
    row = int(nearest(flight.times, np.array(time)))
    if abs(ahead := time - flight.times[row]) > _NEAR_S:
        return None
    position = flight.positions[row] + ahead * flight.velocities[row]
    return Fix(float(time), position, np.hypot(flight.noise[row], flight.bias[row]), float(flight.speeds[row]))


def _descent(flight: Flight, first: float, last: float) -> Descent | None:
    """The last steady stretch between these times, so the main canopy's and not a drogue's."""
    rows = np.flatnonzero((flight.times >= first) & (flight.times <= last))
    if len(rows) and math.isinf(last):  # it may have landed too near the end for a touchdown to be found
        times, climbs = flight.times[rows], flight.velocities[rows, 2]
        falling = times[climbs <= 0.75 * np.median(climbs[times > times[-1] - 2 * _SHORTEST_S])]
        rows = rows[times <= falling[-1] - _LANDING_S] if len(falling) and falling[-1] < times[-1] else rows
    times = flight.times[rows]
    if len(rows) < 5 or times[-1] - times[0] < _SHORTEST_S:
        return None
    earlier = np.maximum(times - _SHORTEST_S, times[0])[1:]
    heights = flight.positions[rows, 2]
    rates = (np.interp(earlier, times, heights) - heights[1:]) / (times[1:] - earlier)
    usual = np.median(rates[times[1:] > times[-1] - 2 * _SHORTEST_S])
    if len(unsteady := np.flatnonzero(np.abs(rates - usual) > _STEADY * abs(usual))):
        rows, times = rows[unsteady[-1] + 1 :], times[unsteady[-1] + 1 :]
    if usual <= 0 or (seconds := times[-1] - times[0]) < _SHORTEST_S:
        return None
    # The means over half a second at each end, as a swinging load is timed by hand.
    ends = [np.linspace(end, end + way * 0.5, 11) for end, way in ((times[0], 1), (times[-1], -1))]
    start, end = (interpolated(each, times, flight.positions[rows]).mean(axis=0) for each in ends)
    velocity = (end - start) / (seconds - 0.5)
    noise = np.hypot(flight.noise[rows[0]], flight.noise[rows[-1]]) / (seconds - 0.5)
    sigma = np.hypot(noise, flight.velocity_bias[rows].mean(axis=0))
    swing = (flight.positions[rows, :2] - np.outer(times - times[0], velocity[:2])).std(axis=0)
    sigma[:2] = np.hypot(sigma[:2], math.sqrt(2) * swing / seconds)
    rate, drift = Figure(-float(velocity[2]), float(sigma[2])), Figure(*length(np.array([velocity, sigma])[:, :2]))
    if rate.value < 3 * noise[2]:
        return None
    return Descent(float(times[0]), float(times[-1]), rate, drift, float(angles_of(velocity)[0]))
