"""Small resampled windows on a frame, at a cost that depends on the window alone."""

import math
from typing import get_args

import cv2
import numpy as np

from tracker.bayer import Bayer, to_bgr
from tracker.boxes import Box


class View:
    """A checked frame: BGR, grey or a Bayer mosaic."""

    def __init__(self, image: np.ndarray, bayer: Bayer | None = None) -> None:
        if not isinstance(image, np.ndarray):
            raise ValueError(f"the image must be a NumPy array, not {type(image).__name__}")
        if image.ndim == 3 and image.shape[2] == 1:
            image = image[..., 0]
        if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (3,)):
            raise ValueError(f"the image must be grey or BGR uint8, not {image.dtype} of shape {image.shape}")
        if min(image.shape[:2]) < 4:
            raise ValueError(f"the image is empty or too small: {image.shape[1]}×{image.shape[0]} pixels")
        if bayer is not None and bayer not in get_args(Bayer):
            raise ValueError(f"bayer must be one of {', '.join(get_args(Bayer))}, not {bayer!r}")
        if bayer is not None and image.ndim == 3:
            raise ValueError("a Bayer mosaic has one channel, but this image has three")
        self.image, self.bayer = image, bayer
        self.height, self.width = image.shape[:2]
        self.size = np.array([self.width, self.height], float)

    def window(self, centre: np.ndarray, step: np.ndarray, side: int) -> np.ndarray:
        """A square BGR window whose pixels are `step` apart in the frame. The frame's edge repeats outwards.

        A window pixel averages at most 2 × 2 samples of the frame.
        """
        across, down = (2 if each > 1.4 else 1 for each in step)
        step_x, step_y = step[0] / across, step[1] / down
        columns, rows = side * across, side * down
        left, top = centre[0] - step_x * (columns - 1) / 2, centre[1] - step_y * (rows - 1) / 2
        crop, x0, y0, pitch = self._crop(left, top, left + step_x * columns, top + step_y * rows, min(step))
        matrix = np.array([[step_x, 0, left - x0], [0, step_y, top - y0]]) / pitch
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        window = cv2.warpAffine(crop, matrix, (columns, rows), flags=flags, borderMode=cv2.BORDER_REPLICATE)
        if across * down > 1:
            window = cv2.resize(window, (side, side))
        return to_bgr(window)

    def reduced(self, region: Box, factor: int) -> tuple[np.ndarray, int, int, int]:
        """A region in grey, smaller by about `factor`. Returns it, its corner in the frame, and the true factor."""
        if self.bayer or factor > 1:
            factor = 2 ** max(math.ceil(math.log2(factor)), 1)
        while factor > 2 and min(self.size) < 2 * factor:
            factor //= 2
        # The corner snaps to whole blocks, so that a region that follows something samples the same blocks.
        columns, rows = (
            max(min(int(want), int(have)) // factor, 2) for want, have in zip(region[2:], self.size, strict=True)
        )
        x = min(int(region.x) // factor, self.width // factor - columns) * factor
        y = min(int(region.y) // factor, self.height // factor - rows) * factor
        image = self.image[y : y + rows * factor, x : x + columns * factor]
        if image.ndim == 3:
            image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        while len(image) > rows:  # halving is OpenCV's fast path
            image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        return image, x, y, factor

    def _crop(
        self, left: float, top: float, right: float, bottom: float, step: float
    ) -> tuple[np.ndarray, float, float, int]:
        """Pixels that cover a rectangle, where the centre of the first is in the frame, and how far apart they are."""
        x0, y0 = (min(max(int(low) - 3, 0), size - 4) & ~1 for low, size in ((left, self.width), (top, self.height)))
        crop = self.image[y0 : max(int(bottom) + 3, y0 + 4), x0 : max(int(right) + 3, x0 + 4)]
        if self.bayer is None:
            return crop, x0 + 0.5, y0 + 0.5, 1
        if step < 6:
            return to_bgr(crop, self.bayer), x0 + 0.5, y0 + 0.5, 1
        pitch = 2 * int(step / 6 + 0.5)
        rows, columns = crop.shape[0] - 1, crop.shape[1] - 1
        quad = [crop[y : rows + y : pitch, x : columns + x : pitch] for y in (0, 1) for x in (0, 1)]
        green = cv2.addWeighted(quad[self.bayer.index("g")], 0.5, quad[self.bayer.rindex("g")], 0.5, 0)
        return cv2.merge([quad[self.bayer.index("b")], green, quad[self.bayer.index("r")]]), x0 + 1, y0 + 1, pitch
