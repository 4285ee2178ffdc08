"""A cheap first look at a wide, coarse tile, for the few places that are worth the net's time."""

import cv2
import numpy as np

from tracker.cues import TARGET, likeness, step_for
from tracker.view import View

BLOB = 5  # pixels that the target spans in a tile
_SURROUNDS = (2 * BLOB - 1,) * 2
_MIDDLE = np.outer(*[cv2.getGaussianKernel(BLOB + 2, 2.1, cv2.CV_32F)] * 2)
_SUM = np.ones((1, 3), np.float32)


def coarse_step(size: np.ndarray) -> np.ndarray:
    """Frame pixels per pixel of a tile."""
    return np.maximum(step_for(size) * TARGET / BLOB, 1)


def thumbnail(view: View, centre: np.ndarray, size: np.ndarray) -> np.ndarray:
    """How the target differs from its surroundings, as a tile would show it."""
    rim = BLOB - 1
    return _detail(view.window(centre, coarse_step(size), len(_MIDDLE) + 2 * rim))[rim:-rim, rim:-rim]


def promise(tile: np.ndarray, target_palette: np.ndarray, target_thumbnail: np.ndarray) -> np.ndarray:
    """High on blobs of the target's size that stand out, the more so in its colours, pattern and contrast."""
    near, wide = (BLOB - 2,) * 2, (3 * BLOB,) * 2
    detail = _detail(tile)
    energy = cv2.transform(detail * detail, _SUM)
    standing_out = cv2.blur(energy, near) / (cv2.blur(energy, wide) + 20)
    coloured = 0.1 + cv2.blur(likeness(tile, target_palette), near)
    kernel = target_thumbnail * _MIDDLE[..., None]
    shared = sum(cv2.filter2D(plane, -1, kernel[..., n]) for n, plane in enumerate(cv2.split(detail)))
    alike = 2 * shared / (cv2.filter2D(energy, -1, _MIDDLE) + (kernel * target_thumbnail).sum() + 2)
    return np.sqrt(np.abs(standing_out * coloured)) * (0.05 + np.maximum(alike, 0) ** 2)


def _detail(image: np.ndarray) -> np.ndarray:
    return cv2.subtract(image, cv2.blur(image, _SURROUNDS), dtype=cv2.CV_32F)
