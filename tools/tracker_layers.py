"""Placing sprites and backdrops, and laying one over another."""

import math

import cv2
import numpy as np
from tracker_scenery import Sprite


def turn(angle: float) -> np.ndarray:
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])


def warp(image: np.ndarray, linear: np.ndarray, source: np.ndarray, at: np.ndarray, side: int) -> np.ndarray:
    """`image` under a linear map, with its point `source` at `at`. Backdrops repeat; sprites do not."""
    matrix = np.concatenate([linear, (at - linear @ source)[:, None]], 1)
    border = cv2.BORDER_REFLECT if image.shape[2] == 3 else cv2.BORDER_CONSTANT
    return cv2.warpAffine(image, matrix, (side, side), borderMode=border)


def placed(sprite: Sprite, linear: np.ndarray, at: np.ndarray, side: int, size: np.ndarray | None = None) -> np.ndarray:
    """The sprite with its box centred on `at`, and stretched to `size` if that is given."""
    points = sprite.hull @ linear.T
    low, high = points.min(0), points.max(0)
    stretch = np.ones(2) if size is None else size / (high - low + 1)
    return warp(sprite.image, stretch[:, None] * linear, np.zeros(2), at - stretch * (low + high) / 2, side)


def over(image: np.ndarray, layer: np.ndarray) -> np.ndarray:
    behind = cv2.multiply(image, cv2.cvtColor(255 - layer[..., 3], cv2.COLOR_GRAY2BGR), scale=1 / 255)
    return cv2.add(behind, cv2.cvtColor(layer, cv2.COLOR_BGRA2BGR))


def lit(layer: np.ndarray, light: float, opacity: float) -> np.ndarray:
    return cv2.multiply(layer, (*[light * opacity] * 3, opacity))


def extent_of(sprite: Sprite, linear: np.ndarray) -> np.ndarray:
    return np.ptp(sprite.hull @ linear.T, axis=0) + 1


def moved(image: np.ndarray, by: np.ndarray) -> np.ndarray:
    return warp(image, np.eye(2), np.zeros(2), by, len(image))
