"""Boxes as users type them, and files of them."""

import math
import re
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gimbal.errors import InputError
from tracker.boxes import Box

if TYPE_CHECKING:
    from gimbal.storage.tables import Table

_NAMES = (("x", "left"), ("y", "top"), ("w", "width"), ("h", "height"))
# The last is no name at all, as pandas writes its index.
_FRAME = re.compile(r"frame(_?(#|no\.?|nr|num|number|id|idx|index))?|index|idx|n|no\.?|#|unnamed:_0|")
_IMAGE = re.compile(r"(image|img|file|frame)_?(name|file|path)?")
_TIME = re.compile(r"(t|time|timestamp|seconds)(_m?s)?")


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

    table = read_table(path, usual=[name for choices in _NAMES for name in choices])
    names = [next((name for name in choices if name in table.names), choices[0]) for choices in _NAMES]
    boxes = table.columns(names, gaps=True)
    if (partial := np.isnan(boxes).any(axis=1) & (np.nan_to_num(boxes) > 0).any(axis=1)).any():
        line = table.line_of(int(partial.argmax()))
        raise InputError(f"{path}, line {line}: part of the box is missing; give all four numbers, or nan for each")
    boxes[~((boxes[:, 2:] > 0).all(axis=1) & np.isfinite(boxes).all(axis=1))] = np.nan
    return boxes[_frame_order(table)]


def _frame_order(table: "Table") -> np.ndarray:
    """By the frame's number or time, where there is one: a spreadsheet may have sorted the rows by another column."""
    found = [name for pattern in (_FRAME, _IMAGE, _TIME) for name in table.names if pattern.fullmatch(name)]
    for name in sorted(found, key=lambda name: not name or name.startswith("unnamed")):
        numbered = table.series(name).str.extract(r"([0-9]+)\.[A-Za-z]{3,4}$")  # as in img0012.jpg
        if numbered.n_unique() > 1 and not numbered.null_count():
            return _in_order(table, name, numbered.cast(float).to_numpy(), counts=False)
        if _TIME.fullmatch(name) or (_FRAME.fullmatch(name) and table.series(name).count()):
            return _in_order(table, name, table.numbers(name), counts=not _TIME.fullmatch(name))
    return np.arange(len(table))


def _in_order(table: "Table", name: str, values: np.ndarray, counts: bool) -> np.ndarray:
    order = np.argsort(values, kind="stable")
    steps = np.diff(values[order])
    if (wrong := steps != 1 if counts else steps == 0).any():
        row, step = order[wrong.argmax() + 1], steps[wrong.argmax()]
        problem = "comes twice" if step == 0 else "follows a gap; give nan for a frame with no box"
        raise InputError(f"{table.path}, line {table.line_of(row)}: {name or 'frame'} {values[row]:g} {problem}")
    return order
