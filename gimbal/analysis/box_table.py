"""A track as CSV, one row a frame."""

import math
from collections.abc import Sequence

HEADER = "frame,time,x,y,w,h,found,confidence\n"


def box_row(frame: int, time: float, box: Sequence[float] | None, confidence: float) -> str:
    found = box is not None and math.isfinite(box[0])
    x, y, w, h = box if box is not None else [math.nan] * 4
    return f"{frame},{time:.6f},{x:.2f},{y:.2f},{w:.2f},{h:.2f},{found:d},{confidence:.3f}\n"
