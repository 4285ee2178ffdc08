"""The events that a flight's motion shows: lift-off, burnout, apogee, release, a canopy's bite, and touchdown.

The rules go by the shape of the height against time, so they also hold for a station that has angles alone.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gimbal.analysis.measure.flight import Flight
from gimbal.analysis.measure.sight_line import SightLine
from gimbal.analysis.measure.sightings import Event, length, unit

GRAVITY = 9.81
_LOW = 0.06  # a target at rest that is higher than this share of its distance is hovering
_STEEP = 0.3  # by angles alone, a flatter start may be that of a level flight
_CLEAR = 30.0  # times the noise that a climb or a fall must be
_REST_S, _OPENING_S = 0.3, 4.0
_MOST_TRIED = 150


class Motion(NamedTuple):
    times: np.ndarray
    heights: np.ndarray  # above the first station
    climbs: np.ndarray
    spots: np.ndarray  # east and north of the first station
    noise: float
    metres: bool

    @classmethod
    def of_flight(cls, flight: Flight, station: np.ndarray) -> "Motion":
        offsets, noise = flight.positions - station, float(np.median(flight.noise[:, 2]))
        return cls(flight.times, offsets[:, 2], flight.velocities[:, 2], offsets[:, :2], noise, metres=True)

    @classmethod
    def of_angles(cls, line: SightLine, times: np.ndarray) -> "Motion":
        """As if the target kept at a distance of 1 over the ground."""
        directions = line.at(times)
        level = np.maximum(length(directions[:, :2]), 0.05)
        heights, climbs = directions[:, 2] / level, line.rate(times)[:, 2] / level**3
        return cls(times, heights, climbs, unit(directions[:, :2]), float(np.median(line.sigma(times))), metres=False)

    def climb_at(self, time: float) -> float:
        return float(np.interp(time, self.times, self.climbs))

    def between(self, first: float, last: float) -> slice:
        return slice(*np.searchsorted(self.times, (first, last + 1e-9)))


def find_events(motion: Motion, seen: Sequence[Event] = ()) -> list[Event]:
    """With those that were `seen` in the pictures, which take precedence."""
    if len(motion.times) < 10 or np.ptp(motion.heights) < max(_CLEAR * motion.noise, 2.0 if motion.metres else 0.003):
        return list(seen)
    times = {event.name: event.time for event in seen}
    found = {"lift-off": _leaves_ground(motion, 1, (2, 3)), "touchdown": _leaves_ground(motion, -1, (1, 2))}
    found |= _ballistic_climb(motion, found["lift-off"])
    if not found.get("apogee") and "release" not in times:
        found["release"] = _release(motion)
    falling = next((each for each in (found.get("apogee"), times.get("release"), found.get("release")) if each), None)
    if falling is not None and "canopy opening" not in times:
        found |= _canopy(motion, falling, found["touchdown"] or motion.times[-1])
    how = "from the motion" if motion.metres else "from the angles alone"
    return [*seen, *(Event(name, float(time), how) for name, time in found.items() if time is not None)]


def _leaves_ground(motion: Motion, way: int, powers: tuple[int, ...]) -> float | None:
    """Lift-off or, with time run backwards, touchdown."""
    times, heights, spots = way * motion.times[::way], motion.heights[::way], motion.spots[::way]
    rest = np.median(heights[times <= times[0] + _REST_S])
    if (rise := heights.max() - rest) < np.ptp(heights) / 2 or rest > _LOW * length(spots[0]):
        return None
    clear = max(0.01 * rise, _CLEAR / 3 * motion.noise)
    away = int(np.argmax(heights > rest + 2 * clear))
    if not len(near := np.flatnonzero(heights[:away] < rest + clear / 4)):
        return None
    if not motion.metres and heights[away] - rest < _STEEP * length(spots[away] - spots[near[-1]]):
        return None
    reach = max(times[away] - times[near[-1]], 3 * np.median(np.diff(times)), 0.3)
    window = (times >= times[near[-1]] - 2 * reach) & (times <= times[away] + reach / 2)
    knee = _knee(times[window], heights[window].clip(rest - clear / 10), 0, powers)
    if knee is None or knee - times[0] < max(_REST_S, reach / 2) or np.diff(times[window]).max() > reach:
        return None
    # By the median, since the head jolts when the target stops.
    still = np.median(np.abs(heights[times < knee][-_MOST_TRIED:] - rest)) < clear / 2
    return way * knee if still and rest < heights.min() + 0.05 * rise + clear else None


def _ballistic_climb(motion: Motion, lift_off: float | None) -> dict[str, float | None]:
    """Burnout and apogee, of a climb that ends as a thrown thing's does. A UAV's does not."""
    times, climbs, top = motion.times, motion.climbs, int(motion.heights.argmax())
    if top < 3:
        return {}
    fastest = int(climbs[:top].argmax())
    peak, coast = climbs[fastest], times[top] - times[fastest]
    slow = np.flatnonzero(climbs[:fastest] < 0.1 * peak)
    burn = times[fastest] - times[slow[-1] if len(slow) else 0]
    if coast <= 0 or peak <= 0:
        return {}
    slowing = (peak - climbs[top]) / coast
    at_top = (motion.climb_at(times[top] - coast / 4) - climbs[top]) / (coast / 4)
    thrown = at_top > 0.6 * GRAVITY
    if not motion.metres:  # one unbroken climb from the ground, which does not end in a hover
        unbroken = (
            lift_off is not None and times[fastest] - burn < lift_off + 1 and climbs[fastest:top].min() > -peak / 50
        )
        falls = times[-1] < times[top] + 1 or motion.climb_at(times[top] + 1) < -0.2 * at_top
        thrown = unbroken and falls and at_top > slowing / 4 and coast > burn
    if not thrown or coast < 0.5:
        return {}
    found: dict[str, float | None] = {}
    if climbs[0] < 0.8 * peak:
        reach = max(min(burn / 2, 1.0), 4 * np.median(np.diff(times)))
        window = motion.between(times[fastest] - reach, times[fastest] + reach)
        found["burnout"] = _knee(times[window], motion.heights[window], 2, (2,))
    if climbs[top:].min() < -0.02 * peak:
        found["apogee"] = np.interp(0, -climbs[top - 1 : top + 2], times[top - 1 : top + 2])
    return found


def _release(motion: Motion) -> float | None:
    """Level flight, and then a free fall."""
    times = motion.times
    before, after = (np.interp(times + seconds, times, motion.climbs) - motion.climbs for seconds in (-0.7, 1.0))
    dropped = (np.abs(before) < 0.15 * GRAVITY) & (after < -0.6 * GRAVITY) & (times > times[0] + 0.5)
    if not motion.metres or not dropped.any():
        return None
    window = motion.between(times[dropped][0] - 1, times[dropped][0] + 1.5)
    return _knee(times[window], motion.heights[window], 1, (2, 3))


def _canopy(motion: Motion, falling: float, end: float) -> dict[str, float | None]:
    """A fall that slows to a steady descent."""
    window = motion.between(falling, end - _REST_S)
    times, rates = motion.times[window], -motion.climbs[window]
    if len(times) < 10:
        return {}
    fastest = int(rates.argmax())
    settled = min(times[fastest] + _OPENING_S, (times[fastest] + times[-1]) / 2)
    steady = np.median(rates[np.searchsorted(times, settled) :][: len(times[times < times[0] + _OPENING_S])])
    if not 0.03 * rates[fastest] < steady < 0.7 * rates[fastest] or times[-1] - times[fastest] < 3:
        return {}
    slowed = fastest + int(np.argmax(rates[fastest:] < steady + 0.2 * (rates[fastest] - steady)))
    return {"canopy opening": times[fastest], "canopy full": times[slowed]}


def _knee(times: np.ndarray, values: np.ndarray, degree: int, powers: tuple[int, ...]) -> float | None:
    """When a polynomial of this degree gains these powers of the time since then."""
    if len(times) < degree + len(powers) + 3:
        return None
    stride = len(times) // _MOST_TRIED + 1
    since, values = times[::stride] - times[0], values[::stride] - values[0]
    knees = np.linspace(since[1], since[-len(powers) - 1], _MOST_TRIED)
    later = (since - knees[:, None]).clip(0)[..., None] ** np.array(powers)
    basis = np.concatenate([np.broadcast_to(np.vander(since, degree + 1), (*later.shape[:2], degree + 1)), later], 2)
    explained = ((np.linalg.qr(basis).Q.mT @ values) ** 2).sum(axis=1)
    return float(times[0] + knees[explained.argmax()])
