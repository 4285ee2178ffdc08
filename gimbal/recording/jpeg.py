"""Frames as JPEG, for rigs that give up exact pixels for a smaller recording."""

import cv2
import numpy as np


def encode(image: np.ndarray, quality: int, *, mosaic: bool) -> np.ndarray:
    # A mosaic looks like noise to JPEG, so its four colour planes are laid out as quarters.
    if mosaic:
        image = np.block([[image[row::2, column::2] for column in (0, 1)] for row in (0, 1)])
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]


def decode(content: np.ndarray, *, mosaic: bool) -> np.ndarray | None:
    image = cv2.imdecode(content, cv2.IMREAD_UNCHANGED)
    if image is None or not mosaic:
        return image
    woven = np.empty_like(image)
    for row, half in enumerate(np.array_split(image, 2)):
        woven[row::2, 0::2], woven[row::2, 1::2] = np.array_split(half, 2, axis=1)
    return woven
