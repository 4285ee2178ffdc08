"""Finds the rocket ahead of a flame. The flame is brighter and draws the box, but it will burn out."""

from typing import NamedTuple

import cv2
import numpy as np

from tracker.appearance import Sighting, Survey, pointed_survey
from tracker.boxes import Box
from tracker.view import View

_EVERY = 4  # frames
_SIDE = 64
_FIRE = (0, 160, 230), (255, 255, 255)  # BGR
_WARMTH = 20  # red over blue, at its edge at least
_STREAK = 2.0  # its length over its width, at least
_ON_FIRE = 0.06  # of the box
_LENGTHS = (0.7, 0.4, 1.2, 2.2)  # of rockets that are tried in turn, as shares of the box's
_CONVINCING = -0.3  # log odds
_SIGHTINGS = 3
_MEMORY = 40  # frames for which a lost rocket is sought by its flame


class _Flame(NamedTuple):
    tip: np.ndarray  # its upper end
    heading: np.ndarray
    points: np.ndarray
    pixel: float  # the area that each of them stands for


class FlameWatch:
    def __init__(self) -> None:
        self._frames = self._turn = self._sightings = 0
        self._length = 0.0
        self._lit = 0  # frames of a loss for which the target still counts as burning

    def check(self, view: View, box: Box) -> tuple[Sighting, Survey] | None:
        """What has stayed at the tip of a flame that reaches well into `box`."""
        self._frames += 1
        if self._frames % _EVERY and not self._sightings:
            return None
        sightings, self._sightings, length = self._sightings, 0, max(box[2:])
        if (flame := _flame_near(view, np.array(box.centre), 1.3 * length)) is None:
            self._lit = max(self._lit - _EVERY, 0)
            return None
        behind = np.hypot(*(flame.tip + length / 2 * flame.heading - box.centre)) < 0.6 * length
        self._lit = _MEMORY if behind else self._lit
        inside = (np.abs(flame.points - box.centre) < np.array(box[2:]) / 2).all(1).sum()
        if inside * flame.pixel < _ON_FIRE * box.w * box.h or (box.centre - flame.tip) @ flame.heading > 0.3 * length:
            return None
        if not sightings:
            self._length, self._turn = _LENGTHS[self._turn % len(_LENGTHS)] * length, self._turn + 1
        survey = _survey_ahead(view, flame, self._length)
        if not survey.sightings or not _is_rocket(seen := survey.sightings[0], flame):
            return None
        self._length, self._sightings = seen.size.max(), (sightings + 1) % _SIGHTINGS
        return None if self._sightings else (seen, survey)

    def seek(self, view: View, predicted: np.ndarray, size: np.ndarray) -> tuple[Sighting, Survey] | None:
        """A lost rocket that was burning: the body at the tip of a flame, or else the tip itself."""
        self._lit, length = max(self._lit - 1, 0), max(size.max(), 12)
        if not self._lit or (flame := _flame_near(view, predicted, 3 * length)) is None:
            return None
        survey = _survey_ahead(view, flame, length)
        if survey.sightings and _is_rocket(survey.sightings[0], flame):
            return survey.sightings[0], survey
        extent = length * np.maximum(np.abs(flame.heading), 0.5)
        return Sighting(flame.tip + 0.2 * length * flame.heading, 0.1 * extent, extent, 0.3, 0.0), survey


def _survey_ahead(view: View, flame: _Flame, length: float) -> Survey:
    return pointed_survey(view, flame.tip + 0.5 * length * flame.heading, max(length, 6))


def _is_rocket(seen: Sighting, flame: _Flame) -> bool:
    """Slim, in line with the flame, and joined to it."""
    length, ahead = seen.size.max(), seen.centre - flame.tip
    along = ahead @ flame.heading
    slim = np.abs(flame.heading[::-1]) @ seen.size < (0.45 + abs(flame.heading.prod())) * length
    in_line = np.hypot(*(ahead - along * flame.heading)) < 0.15 * length + 2
    return bool(seen.odds > _CONVINCING and slim and in_line and 0.25 * length < along < 0.75 * length + 2)


def _flame_near(view: View, centre: np.ndarray, reach: float) -> _Flame | None:
    """The largest patch of fire, if it is a streak."""
    step = 2 * reach / _SIDE
    window = view.window(centre, np.full(2, step), _SIDE)
    fire = cv2.inRange(window, *map(np.array, _FIRE))
    if cv2.countNonZero(fire) < 4:
        return None
    _, labels, parts, _ = cv2.connectedComponentsWithStats(fire)
    rows, columns = np.nonzero(labels == 1 + parts[1:, cv2.CC_STAT_AREA].argmax())
    warmth = window[rows, columns, 2].astype(int) - window[rows, columns, 0]
    if len(rows) < 4 or (warmth > _WARMTH).mean() < 0.2:
        return None
    points = centre + (np.column_stack([columns, rows]) - (_SIDE - 1) / 2) * step
    middle = points.mean(0)
    spreads, axes = np.linalg.eigh(np.cov(points.T))
    if spreads[1] < _STREAK**2 * spreads[0]:
        return None
    heading = axes[:, 1] * (-1 if axes[1, 1] > 0 else 1)
    return _Flame(middle + heading * ((points - middle) @ heading).max(), heading, points, step**2)
