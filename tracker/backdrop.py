"""Lines up the backdrop of an earlier window with this one's, so that what moves against it shows."""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from tracker.compiling import compiled_with
from tracker.cues import TARGET

_REACH = 7  # halved window pixels either side of the last shift
_OUTLIER = 150.0  # squared grey levels
_TEXTURED = 1.8
_LONGEST_LAG, _SHOWING = 5, 1.0  # windows; halved window pixels
_GREY = np.array([[0.25, 0.5, 0.25]], np.float32)


@compiled_with(fastmath=True)
def _best_shift(now: np.ndarray, before: np.ndarray) -> tuple[np.ndarray, float]:
    """`before` is wider by _REACH all round, and negative where unknown. The target's place is left out.

    Also returns how much worse an average shift fits.
    """
    side, count = len(now), 2 * _REACH + 1
    counted = np.ones((side, side), np.float32)
    low = side // 2 - TARGET // 3
    counted[low : side - low, low : side - low] = 0
    costs = np.empty((count, count))
    row, column = 0, 0
    for down in range(count):
        for across in range(count):
            total, weight = np.float32(_OUTLIER), np.float32(1)
            for y in range(0, side, 2):
                old, new, wanted = before[y + down, across:], now[y], counted[y]
                for x in range(side):
                    known = wanted[x] * np.float32(old[x] >= 0)
                    total += known * min((new[x] - old[x]) ** 2, np.float32(_OUTLIER))
                    weight += known
            # On a plain backdrop, keep the shift as it was.
            costs[down, across] = (total / weight + 1) * (1 + 0.02 * np.hypot(down - _REACH, across - _REACH))
            if costs[down, across] < costs[row, column]:
                row, column = down, across
    shift = np.array([column - _REACH, row - _REACH], np.float64)
    if 0 < row < count - 1 and 0 < column < count - 1:
        least = costs[row, column]
        west, east, north, south = (
            costs[row, column - 1],
            costs[row, column + 1],
            costs[row - 1, column],
            costs[row + 1, column],
        )
        shift[0] += (west - east) / (2 * (west + east - 2 * least) + 1e-9)
        shift[1] += (north - south) / (2 * (north + south - 2 * least) + 1e-9)
    return shift, (costs.mean() + 5) / (costs[row, column] + 5)


class _Glimpse(NamedTuple):
    image: np.ndarray
    centre: np.ndarray
    step: np.ndarray
    travel: np.ndarray


class Backdrop:
    def __init__(self) -> None:
        self._past: deque[_Glimpse] = deque(maxlen=_LONGEST_LAG)
        self._velocity = np.zeros(2)  # per window
        self.travel = np.zeros(2)  # in the frame, since the start
        self.textured = False  # or else its travel is a guess

    def earlier(self, now: np.ndarray, centre: np.ndarray, step: np.ndarray) -> np.ndarray | None:
        """An earlier window, lined up with `now`; negative where unknown. `step` is that of the halved window.

        It is the latest since which a slow target has moved far enough to show.
        """
        before = None
        if self._past:
            guess = self.travel + 0.9 * self._velocity
            for lag, old in enumerate(reversed(self._past), 1):  # noqa: B007 - the last that was tried is wanted
                if np.hypot(*((centre - old.centre - guess + old.travel) / step)) > _SHOWING:
                    break
            wider = _moved(old, centre - guess + old.travel, step, len(now) + 2 * _REACH)
            shift, sharpness = _best_shift(cv2.transform(now, _GREY), cv2.transform(wider, _GREY))
            self.travel, self.textured = guess - step * shift, sharpness > _TEXTURED
            self._velocity = (self.travel - old.travel) / lag
            before = _moved(old, centre - self.travel + old.travel, step, len(now))
            if (before[..., 0] >= 0).mean() < 0.4:
                before, self._velocity = None, np.zeros(2)
        self._past.append(_Glimpse(now, centre, step, self.travel))
        return before


def _moved(old: _Glimpse, centre: np.ndarray, step: np.ndarray, side: int) -> np.ndarray:
    image, old_centre, old_step, _ = old
    scale = step / old_step
    shift = (centre - old_centre) / old_step + (len(image) - 1) / 2 - scale * (side - 1) / 2
    matrix = np.array([[scale[0], 0, shift[0]], [0, scale[1], shift[1]]])
    return cv2.warpAffine(
        image, matrix, (side, side), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderValue=(-1e6,) * 3
    )
