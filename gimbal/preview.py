"""Any part of a frame as BGR at any size, decoding no more of it than that size needs."""

import math

import cv2
import numpy as np

from drivers import Frame
from tracker.boxes import Box

_CELLS_BELOW = 0.7  # at a smaller scale, one colour for each 2×2 cell of a mosaic loses next to nothing
_MARGIN = 4  # pixels that demosaicing and interpolation reach


def preview(frame: Frame, longest_side: int = 1280) -> np.ndarray:
    """The whole frame, shrunk if it is larger. The result never shares memory with the frame."""
    height, width = frame.image.shape[:2]
    scale = min(longest_side / max(width, height), 1.0)
    image, _ = _reduced(frame.image, frame.bayer, scale)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    if size != image.shape[1::-1]:
        image = cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)
    return image.copy() if image is frame.image and image.ndim == 3 else _coloured(image)


def cut_out(frame: Frame, region: Box, size: tuple[int, int]) -> np.ndarray:
    """The region (x, y, w, h) at `size` (width, height), to a fraction of a pixel. Beyond the frame is black."""
    x, y, w, h = region
    left, top = (max(math.floor(edge) - _MARGIN, 0) & ~1 for edge in (x, y))
    right, bottom = (max(math.ceil(edge) + _MARGIN, 0) for edge in (x + w, y + h))
    crop = frame.image[top:bottom, left:right]
    if min(crop.shape[:2]) < _MARGIN:
        return np.zeros((size[1], size[0], 3), np.uint8)
    image, shrink = _reduced(crop, frame.bayer, max(size[0] / w, size[1] / h))
    step_x, step_y = w / size[0] / shrink, h / size[1] / shrink
    start_x, start_y = (x - left) / shrink + (step_x - 1) / 2, (y - top) / shrink + (step_y - 1) / 2
    to_source = np.array([[step_x, 0, start_x], [0, step_y, start_y]])
    return _coloured(cv2.warpAffine(image, to_source, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP))


def _reduced(image: np.ndarray, bayer: str | None, scale: float) -> tuple[np.ndarray, int]:
    """The image in BGR or grey, averaged down so that a small target cannot fall between samples; and by how much."""
    shrink = 1
    if bayer and scale < _CELLS_BELOW:
        image, shrink = _cells(image, bayer), 2
    elif bayer:
        image = cv2.cvtColor(image, getattr(cv2, f"COLOR_Bayer{bayer.upper()}2BGR"))
    while scale * shrink <= 0.5 and min(image.shape[:2]) >= 2:
        image, shrink = cv2.resize(_even(image), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), shrink * 2
    return image, shrink


def _cells(mosaic: np.ndarray, bayer: str) -> np.ndarray:
    pairs = _even(mosaic).reshape(len(mosaic) & ~1, -1, 2)
    planes = *cv2.split(pairs[0::2]), *cv2.split(pairs[1::2])
    green = cv2.addWeighted(planes[bayer.index("g")], 0.5, planes[bayer.rindex("g")], 0.5, 0)
    return cv2.merge([planes[bayer.index("b")], green, planes[bayer.index("r")]])


def _even(image: np.ndarray) -> np.ndarray:
    return image[: image.shape[0] & ~1, : image.shape[1] & ~1]


def _coloured(image: np.ndarray) -> np.ndarray:
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
