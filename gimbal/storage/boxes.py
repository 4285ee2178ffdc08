"""Boxes as users type them, and files of them."""

import math
import re
from pathlib import Path

import numpy as np

from gimbal.errors import InputError
from tracker.boxes import Box

_NAMES = (("x", "left"), ("y", "top"), ("w", "width"), ("h", "height"))


def parse_box(text: str) -> Box:
    try:
        x, y, w, h = map(float, re.split(r"[,;\s]+", text.strip("()[] ")))
    except ValueError:
        raise InputError(f"the box must be four numbers, X,Y,W,H in pixels, not {text!r}") from None
    if not all(map(math.isfinite, (x, y, w, h))) or w <= 0 or h <= 0:
        raise InputError(f"the box {text} is empty: its numbers must be finite, and its width and height above 0")
    return Box(x, y, w, h)


def require_inside(box: Box, width: int, height: int) -> None:
    x, y, w, h = box
    if not (0 <= x + w / 2 <= width and 0 <= y + h / 2 <= height):
        raise InputError(f"the box {x:g},{y:g},{w:g},{h:g} is outside the {width}×{height} frame")


def read_boxes(path: Path) -> np.ndarray:
    """One row a frame; NaN where the target is absent, which a file marks with `nan` or an empty box."""
    from gimbal.storage.tables import read_table  # polars would slow every command that only parses a box

    table = read_table(path)
    names = [next((name for name in choices if name in table.names), choices[0]) for choices in _NAMES]
    boxes = table.columns(names, gaps=True)
    if (partial := np.isnan(boxes).any(axis=1) & (np.nan_to_num(boxes) > 0).any(axis=1)).any():
        line = table.line_of(int(partial.argmax()))
        raise InputError(f"{path}, line {line}: part of the box is missing; give all four numbers, or nan for each")
    boxes[~((boxes[:, 2:] > 0).all(axis=1) & np.isfinite(boxes).all(axis=1))] = np.nan
    return boxes
