"""Measures how the camera turns, from corners of the scene that it follows against one reference frame."""

import math

import cv2
import numpy as np

from drivers import Frame
from gimbal.errors import InputError

_LONGEST_SIDE = 640
_MOST_CORNERS, _FEWEST_CORNERS = 80, 10
_WINDOW, _MARGIN = 17, 12
_OVER_NOISE = 8.0
_FAINTEST = 2e-5  # in the units of cv2.cornerMinEigenVal; compression leaves steps this strong on a blank sky
_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 20, 0.005)


class BlankSceneError(InputError):
    def __init__(self) -> None:
        super().__init__(
            "The picture has too little texture to measure. "
            "Face distant trees or buildings, and check the focus and the exposure."
        )


def noise_floor(first: Frame, second: Frame) -> float:
    """How strong a corner must be to stand out from the noise, judged by two frames of a still scene."""
    noise = (_detail(first)[0].astype(np.float32) - _detail(second)[0]) / (255 * math.sqrt(2))
    return max(_OVER_NOISE * float(np.percentile(cv2.cornerMinEigenVal(noise, 7), 90)), _FAINTEST)


class SceneLock:
    def __init__(self, reference: Frame, floor: float) -> None:
        self._reference, self._scale = _detail(reference)
        height, width = self._reference.shape
        mask = np.zeros((height, width), np.uint8)
        inner = np.s_[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
        mask[inner] = cv2.cornerMinEigenVal(self._reference, 7)[inner] > floor
        # Spread out, so that a caption or a speck on the lens is outvoted.
        corners = cv2.goodFeaturesToTrack(self._reference, _MOST_CORNERS, 1e-3, width / 28, mask=mask, blockSize=7)
        if corners is None or len(corners) < 2 * _FEWEST_CORNERS:
            raise BlankSceneError
        self._corners = self._latest = corners.reshape(-1, 2)
        self._velocity = np.zeros_like(self._corners)
        self._centre = np.array(reference.image.shape[1::-1]) / (2 * self._scale) - 0.5
        self.times = [reference.time]
        self._found, self._agreed = [self._corners], [np.ones(len(self._corners), bool)]
        self.shift = np.zeros(2)  # pixels that the picture has moved
        self.missed = 0  # frames in a row in which the scene was not found

    @property
    def resolution(self) -> float:
        """Pixels of the frame in one pixel of the picture that is measured."""
        return self._scale

    def follow(self, frame: Frame) -> None:
        elapsed = frame.time - self.times[-1]
        if elapsed <= 0:
            return
        guess = self._latest + self._velocity * np.float32(0 if self.missed else elapsed)
        found, status, _ = cv2.calcOpticalFlowPyrLK(
            self._reference, _detail(frame)[0], self._corners, guess,
            winSize=(_WINDOW, _WINDOW), maxLevel=3, criteria=_CRITERIA, flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )  # fmt: skip
        agreed = status.ravel().astype(bool) & (np.abs(found - self._centre) < self._centre - _MARGIN).all(axis=1)
        self.missed += 1
        if (candidates := agreed.sum()) < _FEWEST_CORNERS:
            return
        homography, inliers = cv2.findHomography(self._corners[agreed], found[agreed], cv2.RANSAC, 0.8, maxIters=200)
        if homography is None or inliers.sum() < max(_FEWEST_CORNERS, 0.4 * candidates):
            return
        agreed[agreed] = inliers.ravel()
        latest = cv2.perspectiveTransform(self._corners[None], homography)[0]
        latest[agreed] = found[agreed]
        self._velocity, self._latest = (latest - self._latest) / np.float32(elapsed), latest
        self.times.append(frame.time)
        self._found.append(found)
        self._agreed.append(agreed)
        self.shift = (found - self._corners)[agreed].mean(axis=0) * self._scale
        self.missed = 0

    def turns(self, focal_px: float) -> tuple[np.ndarray, np.ndarray]:
        """For each of `times`: where the optical axis points in the reference, and the picture's twist in radians.

        The first is in pixels right of and below the reference's centre.
        """
        before, after = (self._rays(points, focal_px) for points in (self._corners, np.array(self._found)))
        after[~np.array(self._agreed)] = 0
        left, _, right = np.linalg.svd(np.einsum("pi,npj->nij", before, after))
        left[:, :, 2] *= np.linalg.det(left @ right)[:, None]
        rotation = left @ right
        return focal_px * rotation[:, :2, 2] / rotation[:, 2:, 2], (rotation[:, 1, 0] - rotation[:, 0, 1]) / 2

    def _rays(self, points: np.ndarray, focal_px: float) -> np.ndarray:
        rays = np.insert((points - self._centre) * self._scale, 2, focal_px, axis=-1)
        return rays / np.linalg.norm(rays, axis=-1, keepdims=True)


def _detail(frame: Frame) -> tuple[np.ndarray, int]:
    """A small grey picture without its broad shading, which automatic exposure changes; and its reduction."""
    height, width = frame.image.shape[:2]
    scale = math.ceil(max(height, width) / _LONGEST_SIDE)
    scale += scale % 2 if frame.bayer else 0  # whole tiles of a mosaic average to grey
    grey = cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY) if frame.image.ndim == 3 else frame.image
    if scale > 1:
        size = width // scale, height // scale
        grey = cv2.resize(grey[: size[1] * scale, : size[0] * scale], size, interpolation=cv2.INTER_AREA)
    return cv2.addWeighted(grey, 1, cv2.blur(grey, (41, 41)), -1, 128), scale
