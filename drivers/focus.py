"""Focusing a lens at a distance."""

from itertools import pairwise
from typing import Annotated, Protocol, runtime_checkable

import numpy as np
from pydantic import AfterValidator

from drivers.zoom import Points


@runtime_checkable
class Focuser(Protocol):
    """What a Lens also does if it can be told a distance."""

    def focus_at(self, metres: float | None) -> None:
        """None leaves the focus where it is."""


def _in_order(points: Points) -> Points:
    steps = np.diff(np.reshape(points, (-1, 2))[:, 1])
    rising = all(0 <= a[0] < b[0] for a, b in pairwise(points))
    if len(points) == 1 or not rising or not ((steps > 0).all() or (steps < 0).all()):
        raise ValueError("expected two or more [position, distance in m] pairs, with both in order")
    return points


FocusTable = Annotated[Points, AfterValidator(_in_order)]


def focus_position(table: Points, metres: float) -> float:
    """A lens's focus moves in step with one over the distance."""
    nearness, positions = np.transpose(sorted((1 / distance, position) for position, distance in table))
    return float(np.interp(1 / max(metres, 1e-3), nearness, positions))
