"""Finds the one thing in a patch of plain sky, for a target that hangs still."""

import cv2
import numpy as np

from tracker.boxes import Box
from tracker.view import View

_SIDE = 160  # pixels that the patch is reduced to
_BACKGROUND = 31  # of those; anything wider is cloud or scenery
_LEAST_LEVELS, _SIGMAS = 10.0, 7.0
_JOINED = 9  # of those pixels, between two parts of one thing


def lone_spot(view: View, patch: Box) -> np.ndarray | None:
    """Its centre, if nothing else stands out there and it does not reach the patch's edge."""
    step = np.maximum(np.array(patch[2:]) / _SIDE, 1e-3)
    window = view.window(np.array(patch.centre), step, _SIDE).astype(np.uint8)
    detail = cv2.absdiff(window, cv2.medianBlur(window, _BACKGROUND)).reshape(_SIDE, _SIDE, -1).max(axis=2)
    standing_out = (detail > max(_LEAST_LEVELS, _SIGMAS * float(np.median(detail)))).astype(np.uint8)
    count, _, boxes, _ = cv2.connectedComponentsWithStats(cv2.dilate(standing_out, np.ones((_JOINED, _JOINED))))
    if count != 2:
        return None
    corner, size = boxes[1, :2], boxes[1, 2:4]
    inside = corner.min() > 0 and (corner + size).max() < _SIDE
    return patch[:2] + (corner + size / 2) * step if inside else None
