"""A zoom lens's focal length, from the position that it reports."""

import math
from itertools import pairwise
from typing import Annotated

from pydantic import AfterValidator

from drivers.specs import Positive

Points = tuple[tuple[float, Positive], ...]


def _rising(points: Points) -> Points:
    if len(points) == 1 or any(a[0] >= b[0] for a, b in pairwise(points)):
        raise ValueError("expected two or more [position, focal length in mm] pairs, with rising positions")
    return points


ZoomTable = Annotated[Points, AfterValidator(_rising)]


def focal_length_mm(table: Points, position: float) -> float:
    """Between two points a zoom lens grows by a steady ratio, more nearly than by a steady step."""
    (start, short), (end, long) = next((pair for pair in pairwise(table) if position <= pair[1][0]), table[-2:])
    return short * math.pow(long / short, min(max((position - start) / (end - start), 0), 1))
