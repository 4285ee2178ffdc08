"""Raw colour mosaics. A whole frame is costly to decode, so callers decode only the crop that they need."""

from typing import Literal

import cv2
import numpy as np

Bayer = Literal["rggb", "grbg", "gbrg", "bggr"]

_TO_BGR = {
    "rggb": cv2.COLOR_BayerRGGB2BGR,
    "grbg": cv2.COLOR_BayerGRBG2BGR,
    "gbrg": cv2.COLOR_BayerGBRG2BGR,
    "bggr": cv2.COLOR_BayerBGGR2BGR,
}


def to_bgr(image: np.ndarray, bayer: Bayer | None = None) -> np.ndarray:
    """Any of our images as BGR. A crop of a mosaic must start on an even row and column."""
    if image.ndim == 3:
        return image
    return cv2.cvtColor(image, _TO_BGR[bayer] if bayer else cv2.COLOR_GRAY2BGR)
