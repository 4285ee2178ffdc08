"""A track as CSV, one row a frame."""

import math
from collections.abc import Sequence
from pathlib import Path

from gimbal.analysis.reel import Reel
from gimbal.storage.files import write_atomically
from gimbal.storage.frame_times import between

HEADER = "frame,time,x,y,w,h,found,confidence\n"


def box_row(frame: int, time: float, box: Sequence[float] | None, confidence: float) -> str:
    found = box is not None and math.isfinite(box[0])
    x, y, w, h = box if box is not None else [math.nan] * 4
    return f"{frame},{time:.6f},{x:.2f},{y:.2f},{w:.2f},{h:.2f},{found:d},{confidence:.3f}\n"


def export_boxes(reel: Reel, path: Path, name: str, start: float, end: float) -> int:
    """Returns the number of rows written."""
    track, chosen = reel.tracked(name, "export"), between(reel.times, start, end)
    columns = (each[chosen.start : chosen.stop].tolist() for each in (reel.numbers, reel.times, *track[:2]))
    write_atomically(path, HEADER + "".join(map(box_row, *columns)))
    return len(chosen)
