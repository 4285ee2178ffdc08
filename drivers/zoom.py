"""A zoom lens's focal length, from the position that it reports."""

import math
from bisect import bisect
from itertools import pairwise
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator

from drivers.specs import Positive

Points = tuple[tuple[float, Positive], ...]
_KEPT_S, _FORESIGHT_S = 3.0, 0.1


def _rising(points: Points) -> Points:
    if len(points) == 1 or any(a[0] >= b[0] for a, b in pairwise(points)):
        raise ValueError("expected two or more [position, focal length in mm] pairs, with rising positions")
    return points


ZoomTable = Annotated[Points, AfterValidator(_rising)]


def focal_length_mm(table: Points, position: float) -> float:
    """Between two points a zoom lens grows by a steady ratio, more nearly than by a steady step."""
    (start, short), (end, long) = next((pair for pair in pairwise(table) if position <= pair[1][0]), table[-2:])
    return short * math.pow(long / short, min(max((position - start) / (end - start), 0), 1))


def zoom_report(table: Points, position: float, time: float) -> dict[str, Any]:
    """The fields of a HeadState."""
    return {"focal_length_mm": focal_length_mm(table, position), "zoom_position": position, "zoom_time": time}


def position_of(table: Points, focal_mm: float) -> float:
    positions, lengths = np.transpose(table)
    return float(np.interp(math.log(focal_mm), np.log(lengths), positions))


class ZoomHistory:
    """Readings of the focal length, so that a frame gets that of its own exposure. One thread adds; any may ask."""

    def __init__(self) -> None:
        self._readings: tuple[tuple[float, float], ...] = ()

    def add(self, time: float, focal_mm: float) -> None:
        if not self._readings or time > self._readings[-1][0]:
            self._readings = (
                *self._readings[max(bisect(self._readings, (time - _KEPT_S,)) - 1, 0) :],
                (time, focal_mm),
            )

    def at(self, time: float) -> float | None:
        """Shortly after the newest reading, the lens is taken to have kept its speed."""
        readings = self._readings
        if len(readings) < 2 or time <= readings[0][0]:
            return readings[0][1] if readings else None
        later = min(bisect(readings, (time,)), len(readings) - 1)
        (start, first), (end, second) = readings[later - 1], readings[later]
        beyond = min(time - end, _FORESIGHT_S, 2 * (end - start))
        return second * math.pow(second / first, beyond / (end - start))
