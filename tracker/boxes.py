"""Boxes, in pixels, with the image spanning 0..width and 0..height."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Box(NamedTuple):
    x: float
    y: float
    w: float
    h: float

    @classmethod
    def around(cls, centre: Sequence[float] | np.ndarray, size: Sequence[float] | np.ndarray) -> "Box":
        return cls(float(centre[0] - size[0] / 2), float(centre[1] - size[1] / 2), float(size[0]), float(size[1]))

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.w / 2, self.y + self.h / 2

    def contains(self, point: Sequence[float] | np.ndarray) -> bool:
        return bool(self.x <= point[0] <= self.x + self.w and self.y <= point[1] <= self.y + self.h)

    def overlap(self, other: "Box") -> float:
        """The area that the two share, over the area that they cover."""
        across = min(self.x + self.w, other.x + other.w) - max(self.x, other.x)
        down = min(self.y + self.h, other.y + other.h) - max(self.y, other.y)
        shared = max(across, 0) * max(down, 0)
        return shared / (self.w * self.h + other.w * other.h - shared)


def numbers(values: object, what: str, names: str) -> np.ndarray:
    """`values` as finite floats, one for each of the comma-separated `names`."""
    try:
        array = np.array(values, float)
    except (TypeError, ValueError):
        array = np.empty(0)
    if array.shape != (names.count(",") + 1,) or not np.isfinite(array).all():
        raise ValueError(f"{what} must be the finite numbers {names}, not {' '.join(repr(values).split())[:80]}")
    return array


def visible_part(box: object, width: int, height: int, what: str = "the box") -> Box:
    """The part of a user's box that is inside the frame."""
    x, y, w, h = numbers(box, what, "x, y, width, height")
    if w <= 0 or h <= 0:
        raise ValueError(f"{what} is empty: its size is {w:g}×{h:g}")
    left, top, right, bottom = max(x, 0), max(y, 0), min(x + w, width), min(y + h, height)
    if right <= left or bottom <= top:
        raise ValueError(f"{what} {x:g},{y:g},{w:g},{h:g} is outside the {width}×{height} frame")
    return Box(float(left), float(top), float(right - left), float(bottom - top))
