"""Measures how the camera turns, from corners of the scene that it follows against one reference frame."""

import math

import cv2
import numpy as np

from drivers import Frame
from gimbal.distortion import undistorted
from gimbal.errors import InputError

_LONGEST_SIDE = 640
_MOST_CORNERS, _FEWEST_CORNERS = 80, 10
_MOST_VIEWS = 150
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
        self._in_view = self._agreed.copy()  # with those that only distortion may have kept from agreeing
        self.shift = np.zeros(2)  # pixels that the picture has moved
        self.distortion = 0.0  # of the lens, as `camera.distortion`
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
        self._in_view.append(agreed.copy())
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
        before, after = (self._rays(each, focal_px, self.distortion) for each in (self._corners, np.array(self._found)))
        rotation = _rotations(before, after, np.array(self._agreed))
        return focal_px * rotation[:, :2, 2] / rotation[:, 2:, 2], (rotation[:, 1, 0] - rotation[:, 0, 1]) / 2

    def fit_distortion(self, focal_px: float) -> tuple[float, float]:
        """The distortion under which the scene turns as one rigid thing, and its σ."""
        every = slice(None, None, len(self.times) // _MOST_VIEWS + 1)
        found, agreed, in_view = (np.array(each[every]) for each in (self._found, self._agreed, self._in_view))
        found = np.where(in_view[..., None], found, self._corners)

        def misses(distortion: float, weights: np.ndarray) -> np.ndarray:
            """As a share of the scene's spread, or shrinking the picture would pass for a better fit."""
            before, after = (self._rays(points, focal_px, distortion) for points in (self._corners, found))
            return (after @ _rotations(before, after, weights).mT - before) / before[:, :2].std(axis=0).sum()

        distortion, weights = self.distortion, agreed.astype(float)
        for _ in range(8):  # Gauss-Newton, with Cauchy's weights
            now = misses(distortion, weights)
            slopes = (misses(distortion + 1e-3, weights) - now) / 1e-3
            pulls, stiffness = ((weights * (slopes * each).sum(axis=2)).sum(axis=0) for each in (now, slopes))
            distortion = float(np.clip(distortion - pulls.sum() / (stiffness.sum() + 1e-30), -0.2, 0.2))
            squares = (misses(distortion, weights) ** 2).sum(axis=2)
            weights = in_view / (1 + squares / (4 * np.median(squares[in_view]) + 1e-30))
        # Each corner counts once, since its error is much the same in every frame.
        return distortion, float(np.linalg.norm(pulls) / (stiffness.sum() + 1e-30))

    def _rays(self, points: np.ndarray, focal_px: float, distortion: float) -> np.ndarray:
        corner_px = math.hypot(*self._centre + 0.5) * self._scale
        offsets = undistorted((points - self._centre) * self._scale, distortion, corner_px)
        rays = np.insert(offsets, 2, focal_px, axis=-1)
        return rays / np.linalg.norm(rays, axis=-1, keepdims=True)


def _rotations(before: np.ndarray, after: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each frame, the one that best takes its rays to the reference's."""
    left, _, right = np.linalg.svd(np.einsum("pi,npj->nij", before, after * weights[..., None]))
    left[:, :, 2] *= np.linalg.det(left @ right)[:, None]
    return left @ right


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
