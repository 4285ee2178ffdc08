"""Made-up cameras: tint, blur, noise, sharpening and compression."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from tracker_layers import over


class Optics(NamedTuple):
    tint: np.ndarray
    blur: float
    noise: float
    chroma_blur: bool
    sharpening: float
    pixel: float  # window pixels to one of the camera's
    quality: int  # of JPEG; 0 for none


def shows(image: np.ndarray, layer: np.ndarray, optics: Optics) -> bool:
    """Whether a layer can be made out at all. Calling it present otherwise would teach the net to see things."""
    change = cv2.blur(cv2.absdiff(over(image, layer), image), (int(2 * optics.blur + optics.pixel),) * 2)
    return bool(change.max() * optics.tint[0, :3].sum() > 1.5 + 1.2 * optics.noise)


class Cameras:
    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        grain = cv2.GaussianBlur(rng.standard_normal((512, 512, 3), np.float32), (3, 3), 0.6)
        self.noise = np.add(grain, rng.standard_normal((512, 512, 1), np.float32) * 0.7)

    def _chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def _factor(self, spread: float) -> float:
        return math.exp(self.rng.normal(0, spread))

    def _optics(self, fill: float) -> Optics:
        rng = self.rng
        saturation = 0 if self._chance(0.17) else rng.uniform(0.5, 1.3)
        mix = (saturation * np.eye(3) + (1 - saturation) / 3)[rng.permutation(3) if self._chance(0.3) else slice(3)]
        contrast = rng.uniform(0.2, 0.7) if self._chance(0.25) else rng.uniform(0.8, 1.2)
        tint = np.column_stack([mix * contrast, np.full(3, rng.uniform(0, 220) * max(1 - contrast, 0))])
        blur = rng.uniform(0.9, 2.6) * fill if self._chance(0.2) else rng.uniform(0.3, 0.7)
        noise = rng.uniform(0.2, 2.1) ** 2 * (3 if self._chance(0.06) else 1)
        pixel = rng.uniform(1.2, 2.6) if self._chance(0.5 if fill < 0.9 else 0.25) else 1.0
        quality = int(rng.integers(25, 90)) * self._chance(0.35)
        return Optics(tint, blur, noise, self._chance(0.5), max(rng.uniform(-1.5, 0.8), 0), pixel, quality)

    def _relit(self, optics: Optics, spread: float) -> Optics:
        gains = self._factor(spread) * np.exp(self.rng.normal(0, spread / 5, (3, 1)))
        grey = np.ptp(optics.tint[:, 0]) == 0
        tint = optics.tint * (gains[0] if grey else gains)
        if spread > 0.1 and self._chance(0.12):  # the camera has gone over to its night mode
            tint = np.tile(tint.mean(0), (3, 1))
        return optics._replace(tint=tint, blur=optics.blur * self._factor(0.3))

    def _develop(self, image: np.ndarray, optics: Optics) -> np.ndarray:
        full, side = len(image), round(len(image) / optics.pixel)
        if side < full:
            image = cv2.resize(cv2.blur(image, (round(optics.pixel) | 1,) * 2), (side, side))
            optics = optics._replace(blur=max(optics.blur / optics.pixel, 0.4))
        top, left = self.rng.integers(0, 512 - side, 2)
        grain = self.noise[top : top + side, left : left + side]
        exposed = cv2.scaleAdd(grain, optics.noise, cv2.transform(image.astype(np.float32), optics.tint))
        soft = cv2.GaussianBlur(exposed, (2 * int(2 * optics.blur + 1) + 1,) * 2, optics.blur)
        if optics.chroma_blur or optics.sharpening:  # what video cameras and codecs do
            detail = soft - cv2.blur(soft, (2 * int(1.2 * optics.blur + 1) + 1,) * 2)
            change = (optics.sharpening + optics.chroma_blur) / 3 - optics.chroma_blur * np.eye(3)
            soft = soft + cv2.transform(detail, change)
        image = cv2.convertScaleAbs(np.maximum(soft, 0))
        if optics.quality:
            _, packed = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, optics.quality))
            image = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
        return cv2.resize(image, (full, full))
