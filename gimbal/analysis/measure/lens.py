"""Finds, from the misses alone, distortion that a fixed camera's calibration has left in a table of bearings.

Distortion is radial, so the part that shows as a miss tells the part that shows as a wrong range. Other faults can pass
for it, and then the cure does harm. So the evidence has to be overwhelming.
"""

import math
from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

import numpy as np

from gimbal.analysis.measure.misfit import Fit, Misfit
from gimbal.analysis.measure.sightings import across, unit

_RING = math.radians(12)  # the width of each ring that the distortion is built of
_RINGS = _RING * np.arange(0.5, 7)
_PRIOR = math.radians(0.1)
_NARROWEST = math.radians(10)  # RMS spread of the directions, below which distortion looks like misalignment
_EVIDENCE = 35.0


class Distortion(NamedTuple):
    station: int
    axis: np.ndarray
    amounts: np.ndarray
    turn: np.ndarray  # its mean over the field, which the station's alignment has already taken up

    def of(self, directions: np.ndarray) -> np.ndarray:
        return _rings(directions, self.axis) @ self.amounts - np.cross(self.turn, directions)


def find_distortion(misfit: Misfit, stations: Iterable[int]) -> Distortion | None:
    """Of the one station, among these, whose lens best explains the misses."""
    found = [each for station in stations if (each := _best(misfit, station))]
    clear = [(fit, distortion) for fit, distortion in found if fit.evidence > misfit.unexplained.evidence + _EVIDENCE]
    return max(clear, key=lambda each: each[0].evidence)[1] if clear else None


def turns(directions: np.ndarray) -> np.ndarray:
    """How each direction moves for a small turn about east, north and up: (n, 3, 3)."""
    return np.cross(np.eye(3), directions[:, None]).mT


def _best(misfit: Misfit, station: int) -> tuple[Fit, Distortion] | None:
    directions, seen = misfit.crossing.directions[station], misfit.crossing.seen[station]
    if not seen.any() or math.sqrt(directions[seen].var(axis=0).sum()) < _NARROWEST:
        return None
    turning = turns(directions) * seen[:, None, None]
    mean_turn = np.linalg.pinv(turning.reshape(-1, 3))

    def about(axis: np.ndarray) -> tuple[Fit, Distortion]:
        rings = _rings(directions, axis)
        turned = mean_turn @ rings.reshape(-1, len(_RINGS))
        fit = misfit.solve(*misfit.normal(misfit.of(station, rings - turning @ turned)))
        return fit, Distortion(station, axis, fit.amounts, turned @ fit.amounts)

    axis = unit(directions[seen].mean(axis=0))
    for degrees, reach in ((10, 2), (4, 1), (2, 1), (1, 1)):
        steps = math.radians(degrees) * np.array(list(product(range(-reach, reach + 1), repeat=2)))
        best = max(map(about, unit(axis + steps @ across(axis))), key=lambda each: each[0].evidence)
        axis = best[1].axis
    return best


def _rings(directions: np.ndarray, axis: np.ndarray) -> np.ndarray:
    cosines = (directions @ axis).clip(-1, 1)[:, None]
    off_axis = np.arccos(cosines)
    heights = np.exp(-(((off_axis - _RINGS) / _RING) ** 2)) - np.exp(-(((off_axis + _RINGS) / _RING) ** 2))
    return _PRIOR * unit(directions * cosines - axis)[:, :, None] * heights[:, None]
