"""Tells a selection with nothing in it."""

import cv2
import numpy as np

from tracker.boxes import Box
from tracker.view import View

_BLANK_SIGMAS, _BLANK_LEVELS = 2.4, 3.0  # of the pixels' noise, for a blurred blob; and grey levels
_BLANK_GRAIN = 0.45  # of the noise; white noise leaves 0.19


def is_blank(view: View, box: Box) -> bool:
    """Whether the box and its rim hold only noise on a smooth slope."""
    half = np.maximum(0.75 * np.array(box[2:]), 8)
    low, high = np.maximum(box.centre - half, 0), np.minimum(box.centre + half, view.size)
    side = int(np.clip((high - low).max(), 16, 96))
    window = view.window((low + high) / 2, (high - low) / side, side).astype(np.float32)
    x, y = np.meshgrid(*[np.linspace(-1, 1, side, dtype=np.float32)] * 2)
    slopes = np.stack([x**0, x, y], axis=-1).reshape(-1, 3)
    detail = window - (slopes @ (slopes.T @ window.reshape(-1, 3) / (slopes**2).sum(0)[:, None])).reshape(window.shape)
    blobs = np.abs(cv2.GaussianBlur(detail, (0, 0), 1)[2:-2, 2:-2])
    noise = 1.48 * np.median(np.abs(detail[4:] - detail[:-4]), axis=(0, 1)) / np.sqrt(2)
    # Texture would pass for strong noise, but blurring leaves more of it.
    grain = cv2.GaussianBlur(detail, (0, 0), 1.5)[2:-2, 2:-2].std(axis=(0, 1))
    plain = grain < np.maximum(_BLANK_GRAIN * noise, _BLANK_LEVELS / 2)
    return bool((plain & (blobs.max(axis=(0, 1)) < np.maximum(_BLANK_SIGMAS * noise, _BLANK_LEVELS))).all())
