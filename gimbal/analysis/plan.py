"""A shot's plan: how it goes from where the camera stands, and how near and how far the camera could stand."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gimbal.analysis.plan_site import Standpoint
from gimbal.analysis.plan_view import SMALLEST_PX, Shot, View
from gimbal.paths.flight_path import FlightPath

NEAREST_M, FURTHEST_M = 10.0, 50_000.0
_NEAREST_CHOSEN_M = 50.0


class Distances(NamedTuple):
    """From the pad, in the camera's direction; None where there is no such distance."""

    nearest: float | None  # from which, and from all further, the head keeps up with room to spare
    furthest: float | None  # within which the target stays large enough


def distances(shot: Shot, standpoint: Standpoint) -> Distances:
    def keeps_up(distance: float) -> bool:
        moved = standpoint.at(distance)
        return View(shot, Standpoint(moved.offset, moved.spot)).keeps_up  # a head that is moved is also turned

    reach = shot.focal_px[1] * shot.size_m / SMALLEST_PX
    points = shot.points - standpoint.at(0).offset
    along = points @ (standpoint.at(1).offset - standpoint.at(0).offset)
    aside = reach**2 - (np.sum(points**2, axis=1) - along**2)
    furthest = None
    if aside.min() >= 0 and (most := np.min(along + np.sqrt(aside))) >= max(np.max(along - np.sqrt(aside)), NEAREST_M):
        furthest = _rounded(float(most), math.floor)

    # A camera under the flight fails only within a narrow band, which even steps could miss.
    far = FURTHEST_M
    if not keeps_up(far):
        return Distances(None, furthest)
    tried = {*np.geomspace(NEAREST_M, FURTHEST_M, 22)[:-1].tolist(), *_overflown(points, along)}
    for near in sorted(tried, reverse=True):
        if not keeps_up(near):
            for _ in range(4):
                middle = math.sqrt(near * far)
                near, far = (near, middle) if keeps_up(middle) else (middle, far)
            break
        far = near
    return Distances(_rounded(far, math.ceil), furthest)


def _overflown(points: np.ndarray, along: np.ndarray) -> list[float]:
    """The furthest distance along the camera's line at which the flight crosses it, and the flight's furthest."""
    level = np.hypot(points[:, 0], points[:, 1])
    on_the_line = along[np.sqrt(np.maximum(level**2 - along**2, 0)) < 0.05 * np.abs(points[:, 2]) + 2]
    return [d for d in (float(along.max()), float(on_the_line.max(initial=0))) if NEAREST_M < d < FURTHEST_M]


def _rounded(metres: float, way: Callable[[float], int]) -> float:
    """To two figures."""
    unit = 10 ** (math.floor(math.log10(metres)) - 1)
    return float(way(round(metres / unit, 6)) * unit)


@dataclass(frozen=True)
class Plan:
    view: View
    distances: Distances
    anchor: str  # what the distances are from


def make_plan(path: FlightPath, shot: Shot, standpoint: Standpoint) -> Plan:
    found = distances(shot, standpoint)
    if standpoint.chosen:
        standpoint = standpoint.at(max(found.nearest or found.furthest or 0.0, _NEAREST_CHOSEN_M))
    return Plan(View(shot, standpoint), found, "the landing" if path.ground_index else "the start")
