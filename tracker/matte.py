"""The target as a cut-out over an unknown backdrop, which places a rigid target to a small part of a pixel.

Each pixel of a patch that turns and grows with the target is modelled as `cutout + clear × backdrop`. The backdrop
is filled in afresh from around the target in every frame. `cutout` and `clear` are a running regression of what each
pixel showed on what was behind it, so the outline sharpens as the backdrop changes and does not cling to it.
"""

import cmath
import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from tracker.alignment import align, linearise
from tracker.compiling import compiled_with
from tracker.view import View

_SPAN = 34  # most patch pixels along the side of a square target
_MARGIN = 6
_SENSOR_VARIANCE = 4.0  # summed over the colours, after smoothing
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_SUM = np.ones((1, 3), np.float32)
# The regression's state, per pixel.
_SEEN, _BEHIND, _COVARIANCE, _VARIANCE, _PRIOR_CLEAR, _PRIOR_WEIGHT, _SCATTER = 0, 3, 6, 7, 8, 9, 10


@dataclass(frozen=True)
class Fit:
    centre: np.ndarray
    angle: float
    scale: float  # frame pixels per patch pixel
    misfit: float  # share of the target's contrast that the cut-out does not explain
    noise: float  # one sigma of the centre
    shading: np.ndarray  # extra brightness and blur
    patch: np.ndarray
    behind: np.ndarray


@compiled_with(fastmath=True)
def _weighted(patch: np.ndarray, weight: np.ndarray) -> np.ndarray:
    out = np.empty((patch.shape[0], patch.shape[1], 4), np.float32)
    for y in range(patch.shape[0]):
        for x in range(patch.shape[1]):
            for c in range(3):
                out[y, x, c] = patch[y, x, c] * weight[y, x]
            out[y, x, 3] = weight[y, x]
    return out


@compiled_with(fastmath=True)
def _filled(patch: np.ndarray, weight: np.ndarray, near: np.ndarray, far: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    behind, roughness = np.empty_like(patch), np.empty_like(weight)
    for y in range(patch.shape[0]):
        for x in range(patch.shape[1]):
            share = np.float32(1) / (near[y, x, 3] + np.float32(0.03) * far[y, x, 3] + np.float32(1e-7))
            square = np.float32(0)
            for c in range(3):
                behind[y, x, c] = (near[y, x, c] + np.float32(0.03) * far[y, x, c]) * share
                square += (patch[y, x, c] - behind[y, x, c]) ** 2
            roughness[y, x] = square * weight[y, x]
    return behind, roughness


def _backdrop(patch: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fill in from the pixels that `weight` marks as backdrop. Returns that, and how far off it is likely to be."""
    weighted = _weighted(patch, weight)
    far = cv2.add(cv2.blur(weighted, (17, 17)), tuple(0.01 * each for each in cv2.mean(weighted)))
    behind, roughness = _filled(patch, weight, cv2.GaussianBlur(weighted, (9, 9), 2), far)
    return behind, cv2.blur(roughness, (11, 11)) / (cv2.blur(weight, (11, 11)) + 0.02)


@compiled_with(fastmath=True)
def _doubt(state: np.ndarray, clear: np.ndarray, behind: np.ndarray, roughness: np.ndarray) -> np.ndarray:
    """Each pixel's variance: from the sensor, a rough backdrop, and an outline not yet seen against this backdrop."""
    variance = np.empty_like(clear)
    for y in range(clear.shape[0]):
        for x in range(clear.shape[1]):
            novelty = 0.0
            for c in range(3):
                novelty += (behind[y, x, c] - state[y, x, _BEHIND + c]) ** 2
            unsure = 3 / (state[y, x, _VARIANCE] + state[y, x, _PRIOR_WEIGHT])
            variance[y, x] = (
                _SENSOR_VARIANCE
                + 4 * (clear[y, x] ** 2 + 0.02) * roughness[y, x]
                + novelty * unsure
                + 2 * state[y, x, _SCATTER]
            )
    return variance


@compiled_with(fastmath=True)
def _regress(
    state: np.ndarray, cutout: np.ndarray, clear: np.ndarray, patch: np.ndarray, behind: np.ndarray, rate: float
) -> None:
    for y in range(clear.shape[0]):
        for x in range(clear.shape[1]):
            pixel, covariance, variance, square = state[y, x], 0.0, 0.0, 0.0
            for c in range(3):
                square += (patch[y, x, c] - cutout[y, x, c] - clear[y, x] * behind[y, x, c]) ** 2
                seen, back = patch[y, x, c] - pixel[_SEEN + c], behind[y, x, c] - pixel[_BEHIND + c]
                pixel[_SEEN + c] += rate * seen
                pixel[_BEHIND + c] += rate * back
                covariance += seen * back
                variance += back * back
            pixel[_SCATTER] += max(rate, 0.1) * (square - pixel[_SCATTER])
            pixel[_COVARIANCE] = (1 - rate) * (pixel[_COVARIANCE] + rate * covariance)
            pixel[_VARIANCE] = (1 - rate) * (pixel[_VARIANCE] + rate * variance)
            slope = pixel[_COVARIANCE] + pixel[_PRIOR_WEIGHT] * pixel[_PRIOR_CLEAR]
            clear[y, x] = min(max(slope / (pixel[_VARIANCE] + pixel[_PRIOR_WEIGHT]), 0.0), 1.0)
            for c in range(3):
                cutout[y, x, c] = pixel[_SEEN + c] - clear[y, x] * pixel[_BEHIND + c]


def _first_outline(patch: np.ndarray, inside: np.ndarray, hint: np.ndarray) -> np.ndarray:
    """Opacity: the net's coarse `hint`, sharpened by how far each pixel stands out from the backdrop."""
    maybe = inside
    for _ in range(2):
        behind, roughness = _backdrop(patch, 1 - maybe)
        contrast = np.sqrt(cv2.transform((patch - behind) ** 2, _SUM))
        peak = cv2.dilate(contrast, _NEIGHBOURS, iterations=2)
        rough = np.sqrt(_SENSOR_VARIANCE + np.maximum(roughness, np.average(roughness, weights=1 - maybe)))
        needed = 16 - 13 * cv2.dilate(hint, _NEIGHBOURS)
        opacity = contrast / (peak + 1) * np.clip(2 * peak / (rough * needed) - 1, 0, 1)
        opacity = np.maximum(opacity, np.clip(4 * cv2.erode(hint, _NEIGHBOURS) - 2.6, 0, 1)) * inside
        maybe = cv2.dilate((opacity > 0.2).astype(np.float32), _NEIGHBOURS) * inside
    return opacity


class Matte:
    def __init__(
        self,
        view: View,
        centre: np.ndarray,
        size: np.ndarray,
        point: np.ndarray,
        hint: Callable[[np.ndarray, np.ndarray, int], np.ndarray],
    ) -> None:
        """Cut out the target in a box. Fits report where `point` has gone. `hint` is the net's rough mask."""
        self.first_scale = self.scale = max(math.sqrt(size.prod()) / _SPAN, max(size) / (2 * _SPAN), 1.0)
        self._point = complex(*(point - centre)) / self.scale
        self.angle, self._shading, self._frames = 0.0, np.zeros(2), 1
        columns, rows = self._shape = tuple(2 * math.ceil(each / self.scale / 2) + 2 * _MARGIN + 1 for each in size)
        side = max(columns, rows)
        middle = np.s_[(side - rows) // 2 : (side + rows) // 2, (side - columns) // 2 : (side + columns) // 2]
        step = np.full(2, self.scale)
        patch = _smoothed(view.window(centre, step, side))[middle].copy()
        self._inside = np.pad(np.ones((rows - 8, columns - 8), np.float32), 4)
        self._clear = 1 - _first_outline(patch, self._inside, hint(centre, step, side)[middle].copy())
        behind, _ = _backdrop(patch, self._backdrop_weight())
        unsure = cv2.dilate(1 - self._clear, _NEIGHBOURS) - cv2.erode(1 - self._clear, _NEIGHBOURS)
        nothing = np.zeros_like(unsure)
        self._state = np.dstack([patch, behind, nothing, nothing, self._clear, 100 / (1 + 2 * unsure), nothing])
        self._cutout = patch - self._clear[..., None] * behind
        self._weight = self._backdrop_weight()

    def _backdrop_weight(self) -> np.ndarray:
        weight = cv2.erode(np.clip(5 * self._clear - 3.5, 0, 1), _NEIGHBOURS)
        return np.maximum(weight, 1 - self._inside)

    def fit(self, view: View, start: np.ndarray, turn: float, rounds: int) -> Fit:
        """Align from a guess of the centre that is good to about a tenth of the target's size."""
        step = max(self.scale, 1.0)
        start = start - self._arm(self.angle + turn, self.scale)
        side = 2 * int(math.hypot(*self._shape) * self.scale / step / 2) + 5
        origin = np.floor(start) + 0.5  # at full resolution this copies pixels instead of blending them
        window = _smoothed(view.window(origin, np.full(2, step), side))
        pose = np.array([*((start - origin) / step + side // 2), self.angle + turn, self.scale / step, *self._shading])
        for _ in range(rounds):
            before = pose.copy()
            patch = self._patch(window, pose)
            behind, roughness = _backdrop(patch, self._weight)
            variance = _doubt(self._state, self._clear, behind, roughness)
            misfit, noise = align(window, linearise(self._cutout, self._clear, behind, variance), pose)
            if np.abs(pose - before)[:4] @ (1, 1, 15, 15) < 0.5:
                break
        centre = origin + (pose[:2] - side // 2) * step + self._arm(pose[2], pose[3] * step)
        return Fit(centre, pose[2], pose[3] * step, misfit, noise * step, pose[4:], self._patch(window, pose), behind)

    def _arm(self, angle: float, scale: float) -> np.ndarray:
        arm = self._point * cmath.rect(scale, angle)
        return np.array([arm.real, arm.imag])

    def move_point(self, by: np.ndarray) -> None:
        self._point += complex(*by) / cmath.rect(self.scale, self.angle)

    def _patch(self, window: np.ndarray, pose: np.ndarray) -> np.ndarray:
        cos, sin = pose[3] * math.cos(pose[2]), pose[3] * math.sin(pose[2])
        x, y = self._shape[0] // 2, self._shape[1] // 2
        matrix = np.array([[cos, -sin, pose[0] - cos * x + sin * y], [sin, cos, pose[1] - sin * x - cos * y]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(window, matrix, self._shape, flags=flags, borderMode=cv2.BORDER_REPLICATE)

    def follow(self, fit: Fit) -> None:
        """Start the next alignment from this one."""
        self.angle, self.scale, self._shading = fit.angle, fit.scale, fit.shading

    def learn(self, fit: Fit, least_rate: float) -> None:
        """Add a frame to the average. To stop drift, early frames are forgotten no faster than `least_rate`."""
        self._frames += 1
        _regress(self._state, self._cutout, self._clear, fit.patch, fit.behind, max(1 / self._frames, least_rate))
        self._weight = self._backdrop_weight()


def _smoothed(window: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(window.astype(np.float32), (5, 5), 0.8)
