"""Finds what moves against the background, also while the camera turns."""

import math
from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from tracker.boxes import Box
from tracker.view import View

_GRID = 9
_LEAST_CHANGE = 5  # grey levels
_MOST_BLOBS = 24
_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class _Glimpse:
    grey: np.ndarray
    to_frame: np.ndarray  # 3×3, from its pixel indices
    to_world: np.ndarray  # 3×3, from frame pixels to ones that are fixed to the background
    ignored: Box | None


def mapped(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ matrix[:2, :2].T + matrix[:2, 2]


def is_steady(places: list[np.ndarray], least_travel: float, most_straying: float) -> bool:
    """Whether a course is even. `most_straying` bounds that and any stride, as a share of the distance covered."""
    distance = math.dist(places[0], places[-1])
    straying = np.hypot(*(np.array(places) - np.linspace(places[0], places[-1], len(places))).T).max()
    stride = np.hypot(*np.diff(places, axis=0).T).max()
    return bool(distance >= least_travel and max(straying, stride) < most_straying * distance)


def is_setting_off(places: list[np.ndarray], least_travel: float, most_straying: float) -> bool:
    """Likewise for a course that gathers speed evenly from rest, as a launch does."""
    course = places[0] + np.outer(np.linspace(0, 1, len(places)) ** 2, places[-1] - places[0])
    distance = math.dist(places[0], places[-1])
    return bool(distance >= least_travel and np.hypot(*(places - course).T).max() < most_straying * distance)


def _shifted(x: float, y: float, scale: float = 1.0) -> np.ndarray:
    return np.array([[scale, 0, x], [0, scale, y], [0, 0, 1]])


class Movers:
    """Compares each frame with two earlier ones. Only where a mover is now does it differ from both."""

    def __init__(self, longest_side: int = 512, history: int = 16) -> None:
        """The picture is reduced to `longest_side` for the search. The older of the two frames is `history` back."""
        self._longest_side = longest_side
        self._past: deque[_Glimpse] = deque(maxlen=history)
        self.to_world = np.eye(3)
        self.resolution = 1  # frame pixels per searched pixel

    def update(self, view: View, region: Box, shift: np.ndarray, ignored: Box | None) -> list[Box]:
        """The boxes of what has moved in `region`, apart from whatever is in `ignored`."""
        factor = math.ceil(max(region.w, region.h) / self._longest_side)
        # Keeping the last factor while it nearly fits keeps the frames comparable.
        grey, x, y, self.resolution = view.reduced(
            region, self.resolution if 0 <= self.resolution - factor <= 1 else factor
        )
        grey = cv2.GaussianBlur(grey, (3, 3), 0.7)
        to_frame = _shifted(x + self.resolution / 2, y + self.resolution / 2, self.resolution)
        speed = 0.0
        if self._past:
            back = self._motion_back(grey, to_frame, _shifted(*-shift))
            self.to_world = self.to_world @ back
            speed = math.dist(mapped(back, np.array(region.centre)), region.centre)
        now = _Glimpse(grey, to_frame, self.to_world, ignored)
        # In a fast slew, old frames no longer overlap this one.
        lag = min(len(self._past), max(2, int(0.2 * min(region.w, region.h) / (speed + 1e-6))))
        boxes = []
        if lag >= 2:
            change = cv2.min(_change(now, self._past[-lag]), _change(now, self._past[-(lag // 2)]))
            boxes = [
                Box(*(blob[:2] * self.resolution + (x, y)), *blob[2:] * self.resolution) for blob in _blobs(change)
            ]
        self._past.append(now)
        return boxes

    def _motion_back(self, grey: np.ndarray, to_frame: np.ndarray, guess: np.ndarray) -> np.ndarray:
        """From this frame's pixels to the last one's. `guess` stands where the background is too plain to tell."""
        last = self._past[-1]
        before = _seen_from(last.grey, np.linalg.inv(last.to_frame) @ guess @ to_frame, grey.shape)
        height, width = grey.shape
        points = np.mgrid[0.06 : 0.94 : _GRID * 1j, 0.06 : 0.94 : _GRID * 1j].reshape(2, -1).T * (width, height)
        if last.ignored:
            points = points[~_near(last.ignored, mapped(guess @ to_frame, points), 10 * self.resolution)]
        if len(points) < _GRID:
            return guess
        start = points.astype(np.float32)
        ends, found, _ = cv2.calcOpticalFlowPyrLK(
            grey, before, start, None, winSize=(16, 16), maxLevel=3, criteria=(3, 8, 0.03), minEigThreshold=3e-4
        )
        good = found.ravel() > 0
        if good.sum() < 6:
            return guess
        fit, agreeing = cv2.estimateAffinePartial2D(start[good], ends[good], ransacReprojThreshold=0.7, maxIters=100)
        support = start[good][agreeing.ravel() > 0]
        # A few points close together are the mover itself.
        if fit is None or len(support) < 6 or (np.ptp(support, axis=0) / (width, height)).max() < 0.5:
            return guess
        return guess @ to_frame @ np.vstack([fit, (0, 0, 1)]) @ np.linalg.inv(to_frame)


def _near(box: Box, points: np.ndarray, margin: float) -> np.ndarray:
    return (np.abs(points - box.centre) < np.array(box[2:]) / 2 + margin).all(1)


def _seen_from(image: np.ndarray, matrix: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix[:2], shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _outline(box: Box, matrix: np.ndarray) -> np.ndarray:
    corners = np.array(box[:2]) + np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * box[2:]
    return np.clip(mapped(matrix, corners), -1e6, 1e6).round().astype(np.int32)


def _change(now: _Glimpse, then: _Glimpse) -> np.ndarray:
    """How far each pixel is outside the range of its old neighbourhood, which forgives a pixel of misalignment."""
    old_frame_to_here = np.linalg.inv(now.to_world @ now.to_frame) @ then.to_world
    old_to_here = old_frame_to_here @ then.to_frame
    known = np.zeros_like(now.grey)
    height, width = then.grey.shape
    cv2.fillConvexPoly(known, _outline(Box(3, 3, width - 7, height - 7), old_to_here), 255)
    for box, matrix in ((then.ignored, old_frame_to_here), (now.ignored, np.linalg.inv(now.to_frame))):
        if box:
            cv2.fillConvexPoly(known, _outline(box, matrix), 0)
    before = _seen_from(then.grey, np.linalg.inv(old_to_here), now.grey.shape)
    sample = np.s_[::8, ::8]
    if not (shared := known[sample] > 0).any():
        return np.zeros_like(known)
    exposure = np.median((now.grey[sample][shared] + 1.0) / (before[sample][shared] + 1.0))
    before = cv2.convertScaleAbs(before, alpha=float(exposure))
    low, high = cv2.erode(before, _NEIGHBOURS), cv2.dilate(before, _NEIGHBOURS)
    outside = cv2.max(cv2.subtract(now.grey, high), cv2.subtract(low, now.grey))
    # Blur differs from frame to frame, most of all at strong edges.
    return cv2.bitwise_and(cv2.addWeighted(outside, 1, cv2.subtract(high, low), -0.25, 0), known)


def _blobs(change: np.ndarray) -> np.ndarray:
    """Rows of x, y, width, height, the largest first."""
    least = _LEAST_CHANGE + 3 * np.percentile(change[::6, ::6], 90)
    _, moved = cv2.threshold(change, float(least), 255, cv2.THRESH_BINARY)
    joined = cv2.dilate(moved, _NEIGHBOURS, iterations=2)
    outlines, _ = cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    boxes = sorted(map(cv2.boundingRect, outlines), key=lambda box: -box[2] * box[3])[:_MOST_BLOBS]
    return np.array(boxes, float).reshape(-1, 4) + np.array([1, 1, -2, -2])
