"""A folder of numbered images, as high-speed and thermal cameras save them."""

import re
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from drivers.levels import Levels
from drivers.specs import MAX_FRAME_SIDE

ASSUMED_FPS = 25.0
_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
_NUMBER = re.compile(r"[0-9]+")
_SAMPLES = 12


class ImageFolder:
    """Errors are OSErrors that do not name the folder."""

    timed = cut_off = False

    def __init__(self, folder: Path, *, grey: bool) -> None:
        self._grey, self.files = grey, _series(folder)
        self.times = _steps(self.files) / ASSUMED_FPS
        self._first = first = self._read(self.files[0])
        self.size = first.shape[1], first.shape[0]
        if max(self.size) > MAX_FRAME_SIDE:
            raise OSError(f"its images are over {MAX_FRAME_SIDE} pixels a side")
        self._levels, self._floats = None, (0.0, 1.0)
        if first.dtype != np.uint8:
            samples = [self._read(file) for file in self.files[:: len(self.files) // _SAMPLES + 1]]
            values = np.concatenate([each[np.isfinite(each)][::7] for each in samples]).astype(float)
            span = np.ptp(values) or 1.0
            self._floats = values.min() - 2 * span, 65535 / (5 * span)
            self._levels = Levels([self._as_counts(each).reshape(len(each), -1) for each in samples])

    def image(self, position: int, *, keep: bool) -> np.ndarray:
        file = self.files[position]
        image = self._read(file)
        if (image.shape[:2], image.dtype) != (self._first.shape[:2], self._first.dtype):
            raise OSError(f"{file.name} differs in size or depth from {self.files[0].name}")
        image = self._levels.apply(self._as_counts(image)) if self._levels else image
        if (image.ndim == 2) == self._grey:
            return image
        return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY if self._grey else cv2.COLOR_GRAY2BGR)

    def on_the_way_to(self, position: int) -> range:
        return range(0)

    def close(self) -> None:
        pass

    def _as_counts(self, image: np.ndarray) -> np.ndarray:
        """Radiometric images hold temperatures."""
        zero, gain = self._floats
        return image if image.dtype == np.uint16 else np.nan_to_num((image - zero) * gain).clip(0, 65535).astype("u2")

    def _read(self, file: Path) -> np.ndarray:
        content = np.fromfile(file, np.uint8)
        image = cv2.imdecode(content, cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR) if len(content) else None
        if image is None:
            raise OSError(f"{file.name} is damaged or cut off")
        return image


def is_frame(file: Path) -> bool:
    return file.suffix.lower() in _SUFFIXES and not file.name.startswith(".") and bool(_NUMBER.search(file.stem))


def _series(folder: Path) -> list[Path]:
    """The images whose names differ only in their numbers, in order. A lone image among them is not a frame."""
    named = defaultdict(list)
    for file in folder.iterdir():
        if is_frame(file):
            named[_NUMBER.sub("#", file.name.lower())].append(file)
    series = [name for name, files in named.items() if len(files) > 1] or list(named)
    if not series:
        raise OSError("holds no numbered images")
    if len(series) > 1:
        raise OSError(f"holds several series of images ({', '.join(sorted(series)[:4])}); give each its own folder")
    return sorted(named[series[0]], key=_numbers)


def _numbers(file: Path) -> list[int]:
    return [int(digits) for digits in _NUMBER.findall(file.stem)]


def _steps(files: list[Path]) -> np.ndarray:
    """Frame periods since the first image. A missing number is a dropped frame."""
    changing = [column for column in zip(*map(_numbers, files), strict=True) if len(set(column)) > 1]
    if len(changing) > 1:  # a date and time, or several cameras
        for column in changing[:-1]:
            if len(set(column)) * len(set(changing[-1])) == len(files):
                raise OSError(f"holds several series of images, from {files[0].name} on; give each its own folder")
    if len(changing) != 1 or len(set(changing[0])) < len(files):
        return np.arange(len(files), dtype=float)
    numbers = np.array([number - changing[0][0] for number in changing[0]], float)
    return numbers / np.quantile(np.diff(numbers), 0.5, method="lower")
