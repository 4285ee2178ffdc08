"""The rig file's `camera.distortion`, for arrays of offsets in pixels from the middle of the picture."""

from functools import lru_cache

import numpy as np

from gimbal import geometry

_RADII = np.linspace(1e-6, 1.3, 200)  # as shares of the way to a corner


def distorted(offsets: np.ndarray, distortion: float, corner_px: float) -> np.ndarray:
    return offsets * np.interp(_radii(offsets, corner_px), _RADII, _scales(distortion))


def undistorted(offsets: np.ndarray, distortion: float, corner_px: float) -> np.ndarray:
    scales = _scales(distortion)
    return offsets / np.interp(_radii(offsets, corner_px), _RADII * scales, scales)


def _radii(offsets: np.ndarray, corner_px: float) -> np.ndarray:
    return np.linalg.norm(offsets, axis=-1, keepdims=True) / corner_px


@lru_cache(maxsize=4)
def _scales(distortion: float) -> np.ndarray:
    return np.array([geometry.distorted(radius, 0.0, float(distortion), 1.0)[0] for radius in _RADII.tolist()]) / _RADII
