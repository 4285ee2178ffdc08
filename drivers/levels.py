"""Pictures of over 8 bits, brought down to 8."""

from collections.abc import Sequence

import cv2
import numpy as np

_HEADROOM_IN_NOISE = 20


class Levels:
    """One curve for a whole video from 16 bits to 8, since a thermal scene uses a sliver of its range.

    It is near straight over most of the scene and compresses the rest, so that a flame leaves the scene its contrast.
    """

    def __init__(self, samples: Sequence[np.ndarray]) -> None:
        low, middle, high = np.percentile(np.concatenate([each[::4, ::4].ravel() for each in samples]), [1, 50, 99])
        clean = [cv2.medianBlur(each, 3) for each in samples]  # of dead pixels
        noise = np.mean([cv2.absdiff(*pair).mean() for pair in zip(samples, clean, strict=True)])
        spread, headroom = max(high - low, 1), max(_HEADROOM_IN_NOISE * noise, 1)  # for a target in no sample
        darkest = min(*(each.min() for each in clean), middle - headroom)
        brightest = max(*(each.max() for each in clean), middle + headroom)
        curve, ends = (np.arcsinh((each - middle) / spread) for each in (np.arange(65536), np.r_[darkest, brightest]))
        self._table = np.interp(curve, ends, [0, 255]).round().astype(np.uint8)

    def apply(self, image: np.ndarray) -> np.ndarray:
        return self._table.take(image)
