"""The distance at which a lens is focused, from the position that it reports."""

from itertools import pairwise
from typing import Annotated

import numpy as np
from pydantic import AfterValidator

from drivers.zoom import Points


def _in_order(points: Points) -> Points:
    steps = np.diff(np.reshape(points, (-1, 2))[:, 1])
    rising = all(a[0] < b[0] for a, b in pairwise(points))
    if len(points) == 1 or not rising or not ((steps > 0).all() or (steps < 0).all()):
        raise ValueError("expected two or more [position, distance in m] pairs, with both in order")
    return points


FocusTable = Annotated[Points, AfterValidator(_in_order)]


def focus_m(table: Points, position: float) -> float:
    """A lens's focus moves in step with one over the distance."""
    positions, distances = np.transpose(table)
    return float(1 / np.interp(position, positions, 1 / distances))
