"""Finds the rocket ahead of a flame. The flame is brighter and draws the box, but it will burn out."""

import cv2
import numpy as np

from tracker.appearance import Sighting, Survey, pointed_survey
from tracker.boxes import Box
from tracker.view import View

_EVERY = 3  # frames
_SIDE, _SPAN = 48, 24  # of the window, and what the box's longer side spans in it
_FIRE = (0, 170, 235), (255, 255, 255)  # BGR
_WARMTH = 20  # red over blue, somewhere at its edge
_ON_FIRE = 0.12  # of the box
_STREAK = 2.0  # its length over its width, at least
_LENGTHS = (0.7, 0.4, 1.2, 2.2)  # of rockets that are tried in turn, as shares of the box's
_CONVINCING = -0.3  # log odds
_SIGHTINGS = 3


class FlameWatch:
    def __init__(self) -> None:
        self._frames = self._turn = self._sightings = 0
        self._length = 0.0

    def check(self, view: View, box: Box) -> tuple[Sighting, Survey] | None:
        """What has stayed at the upper tip of a flame that fills much of `box`."""
        self._frames += 1
        if self._frames % _EVERY and not self._sightings:
            return None
        sightings, self._sightings = self._sightings, 0
        if (nozzle := _nozzle(view, box)) is None:
            return None
        if not sightings:
            self._length, self._turn = _LENGTHS[self._turn % len(_LENGTHS)] * max(box[2:]), self._turn + 1
        tip, heading = nozzle
        survey = pointed_survey(view, tip + 0.5 * self._length * heading, max(self._length, 6))
        if not survey.sightings or (seen := survey.sightings[0]).odds < _CONVINCING:
            return None
        self._length, ahead = seen.size.max(), seen.centre - tip
        along = ahead @ heading
        joined = 0.25 * self._length < along < 0.75 * self._length + 2
        slim = np.abs(heading[::-1]) @ seen.size < (0.45 + abs(heading.prod())) * self._length
        if not (joined and slim) or np.hypot(*(ahead - along * heading)) > 0.15 * self._length + 2:
            return None
        if sightings + 1 < _SIGHTINGS:
            self._sightings = sightings + 1
            return None
        return seen, survey


def _nozzle(view: View, box: Box) -> tuple[np.ndarray, np.ndarray] | None:
    """The upper end of a streak of fire in the box, and the way that it points."""
    step = max(box[2:]) / _SPAN
    window = view.window(np.array(box.centre), np.full(2, step), _SIDE)
    fire = cv2.inRange(window, *_FIRE)
    least = _ON_FIRE * box.w * box.h / step**2
    if cv2.countNonZero(fire) < max(least, 4):
        return None
    _, labels, parts, _ = cv2.connectedComponentsWithStats(fire)
    rows, columns = np.nonzero(labels == 1 + parts[1:, cv2.CC_STAT_AREA].argmax())
    points = (np.column_stack([columns, rows]) - (_SIDE - 1) / 2) * step
    inside = (np.abs(points) < np.array(box[2:]) / 2).all(1).sum()
    warmth = window[rows, columns, 2].astype(int) - window[rows, columns, 0]
    if inside < max(least, 4) or np.quantile(warmth, 0.8) < _WARMTH:
        return None
    middle = points.mean(0)
    spreads, axes = np.linalg.eigh(np.cov(points.T))
    if spreads[1] < _STREAK**2 * spreads[0]:
        return None
    heading = axes[:, 1] * (-1 if axes[1, 1] > 0 else 1)
    return box.centre + middle + heading * ((points - middle) @ heading).max(), heading
