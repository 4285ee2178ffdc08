"""Notices a canopy that opens above a falling target."""

from collections import deque

import cv2
import numpy as np

from tracker.boxes import Box
from tracker.view import View

_SIDE = 64
_TARGET = 4  # window pixels that the target spans
_ROW = 54  # ... and where it is
_SAMPLES = 6
_FALL = 1.5  # window pixels between samples
_FRAMES = 3  # ... and at least this many frames
_FILLED = 15  # frames without growing
_CONTRAST = 9.0
_SUM = np.ones((1, 3), np.float32)


class CanopyWatch:
    """Whatever stays put above the target, while the background rushes up past both, is falling with it."""

    def __init__(self) -> None:
        self._details: deque[np.ndarray] = deque(maxlen=_SAMPLES)
        self._travel, self._frames, self._step = np.zeros(2), 0, 0.0
        self._was_bare = False
        self._last: np.ndarray | None = None
        self._unchanged = 0
        self.filling = np.zeros(2)  # the size of a box, centred on the target, that holds a canopy still opening

    def update(self, view: View, box: Box, travel: np.ndarray) -> Box | None:
        """The box of target and canopy, once there is one. `travel` is its last move against the background."""
        self._travel, self._frames = self._travel + travel, self._frames + 1
        step = max(box.w / _TARGET, box.h / _TARGET, 1.0)
        if self._frames < _FRAMES or np.hypot(*self._travel) < _FALL * step:
            return None
        falling = self._travel[1] > 0.25 * abs(self._travel[0])
        waited, self._travel, self._frames = self._frames, np.zeros(2), 0
        self.filling = np.zeros(2)
        if not falling or not 0.6 < self._step / step < 1.7:
            self._details.clear()
            self._step = step
            return None
        middle = np.add(box.centre, (0, (_SIDE / 2 - _ROW) * self._step))
        window = view.window(middle, np.full(2, self._step), _SIDE)
        self._details.append(cv2.subtract(window, cv2.blur(window, (5, 5)), dtype=cv2.CV_32F))
        if len(self._details) < _SAMPLES:
            return None
        found = self._steady_part()
        if found is None:
            self._was_bare, self._last = True, None
        if found is None or not self._was_bare:  # an operator who boxed the load under an open canopy meant the load
            return None
        same = self._last is not None and np.abs(found - self._last).max() <= 1
        self._last, self._unchanged = (self._last, self._unchanged + waited) if same else (found, 0)
        corners = middle + (found - _SIDE / 2) * self._step
        self.filling = 2 * np.abs(corners - box.centre).max(0)
        if self._unchanged < _FILLED:
            return None
        low, high = np.minimum(corners[0], box[:2]), np.maximum(corners[1], np.add(box[:2], box[2:]))
        return Box.around((low + high) / 2, high - low)

    def _steady_part(self) -> np.ndarray | None:
        """The corners of a compact patch of detail, above the target, that every sample shows alike."""
        details = np.array(self._details)
        mean = details.mean(0)
        scatter = np.abs(details - mean).mean(0)
        steady = (cv2.transform(np.abs(mean) - 2 * scatter, _SUM) > 3 * _CONTRAST).astype(np.uint8)
        steady[_ROW - _TARGET // 2 - 2 :] = 0
        joined = cv2.morphologyEx(steady, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
        _, _, parts, _ = cv2.connectedComponentsWithStats(joined)
        for x, y, width, height, area in parts[1:]:
            overhead = abs(x + width / 2 - _SIDE / 2) < 0.7 * (_ROW - y - height / 2)
            # An edge that runs along the fall looks steady too, but it is long and thin.
            compact = min(x, y, _SIDE - x - width) > 0 and max(width, height) < 3 * min(width, height)
            if overhead and compact and area >= 10 and _ROW - y - height < 3 * width:
                return np.array([(x, y), (x + width, y + height)])
        return None
