"""What was at the same place in the picture while the target was elsewhere: dust, captions, scenery."""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from tracker.appearance import Sighting
from tracker.view import View

_EVERY = 20  # frames
_KEPT = 3
_HALF_SIDE = 400  # pixels round the target that are kept
_SIDE = 16
_UNCHANGED = 0.35  # of a thing's contrast


class _Memory(NamedTuple):
    view: View
    corner: np.ndarray
    target: np.ndarray
    size: np.ndarray


class Fixtures:
    def __init__(self) -> None:
        self._memories: deque[_Memory] = deque(maxlen=_KEPT)
        self._frames = 0

    def remember(self, view: View, target: np.ndarray, size: np.ndarray) -> None:
        """Call with each frame that shows the target plainly."""
        self._frames += 1
        if self._frames % _EVERY == 1:
            left, top = np.clip(target - _HALF_SIDE, 0, view.size - 4).astype(int) & ~1
            part = view.image[top : top + 2 * _HALF_SIDE, left : left + 2 * _HALF_SIDE].copy()
            self._memories.append(_Memory(View(part, view.bayer), np.array([left, top]), target, size))

    def include(self, view: View, seen: Sighting) -> bool:
        step = np.maximum(1.3 * seen.size / _SIDE, 0.6)
        for memory in self._memories:
            place = seen.centre - memory.corner
            apart = (np.abs(seen.centre - memory.target) > 0.6 * (seen.size + memory.size)).any()
            if apart and (place > 0).all() and (place < memory.view.size).all():
                now, then = (
                    _detail(view.window(seen.centre, step, _SIDE)),
                    _detail(memory.view.window(place, step, _SIDE)),
                )
                if np.abs(now - then).max() < _UNCHANGED * np.abs(now).max():
                    return True
        return False


def _detail(window: np.ndarray) -> np.ndarray:
    """Without the slow shading, which moves with the background."""
    return cv2.subtract(cv2.blur(window, (3, 3)), cv2.blur(window, (11, 11)), dtype=cv2.CV_32F)
