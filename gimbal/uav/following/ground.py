"""Made-up ground, as seamless BGR tiles. The kinds used for judging never appear in training."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from gimbal.errors import InputError
from gimbal.uav.arrays import Array

TILE_PIXELS = 384
TEXEL_M = 0.05
_MAX_PHOTOGRAPH_BYTES, _MAX_PHOTOGRAPH_SIDE = 200_000_000, 16_000
_SIZE = (TILE_PIXELS, TILE_PIXELS)


def _noise(rng: np.random.Generator, roughness: float) -> Array:
    """Periodic noise of unit deviation; `roughness` 0 is white and 2 is smooth."""
    frequency = np.hypot(np.fft.fftfreq(TILE_PIXELS)[:, None], np.fft.rfftfreq(TILE_PIXELS))
    frequency[0, 0] = np.inf if roughness else 1.0
    field = np.fft.irfft2(np.fft.rfft2(rng.standard_normal(_SIZE)) / frequency**roughness)
    return (field / field.std()).astype(np.float32)


def _colours(rng: np.random.Generator, count: int) -> Array:
    """Colours of every hue, one in five of them vivid."""
    vividness = np.where(rng.random((count, 1)) < 0.2, 130, 45)
    colours = rng.uniform(25, 215, (count, 1)) + vividness * rng.uniform(-1, 1, (count, 3))
    return colours.clip(0, 255).astype(np.float32)


def _mottle(rng: np.random.Generator) -> Array:
    first, second = _colours(rng, 2)
    blend = (0.5 + 0.5 * np.tanh(rng.uniform(0.5, 4) * _noise(rng, rng.uniform(0.8, 2))))[..., None]
    return first * blend + second * (1 - blend)


def _litter(rng: np.random.Generator) -> Array:
    """Spots of about the target's size, so that training cannot settle for 'any blob'."""
    tile = _mottle(rng)
    for colour in _colours(rng, int(rng.integers(100, 900))):
        centre, axes = rng.integers(0, TILE_PIXELS, 2).tolist(), rng.integers(1, 10, 2).tolist()
        cv2.ellipse(tile, centre, axes, rng.uniform(0, 180), 0, 360, colour.tolist(), -1)
    return tile


def _paving(rng: np.random.Generator) -> Array:
    slabs = int(rng.choice([8, 12, 16, 24, 48]))
    colours = _colours(rng, slabs * slabs).reshape(slabs, slabs, 3)
    return cv2.resize(colours, _SIZE, interpolation=cv2.INTER_NEAREST)


def _lawn(rng: np.random.Generator) -> Array:
    return np.array([70, 125, 85], np.float32) + 5 * _noise(rng, 1.2)[..., None]


def _crop_rows(rng: np.random.Generator) -> Array:
    y, x = np.indices(_SIZE) * (2 * np.pi / TILE_PIXELS)
    rows = np.sin(int(rng.integers(14, 28)) * x + int(rng.integers(-12, 12)) * y + 0.6 * _noise(rng, 1.8))
    leafy = (rows + 0.5 * _noise(rng, 0.6) > 0)[..., None]
    return np.where(leafy, [50, 135, 70], [60, 90, 135]).astype(np.float32)


def _car_park(rng: np.random.Generator) -> Array:
    tile = np.repeat(85 + 9 * _noise(rng, 1.3)[..., None], 3, axis=2)
    for top in range(0, TILE_PIXELS, 192):
        tile[top : top + 96].reshape(96, -1, 48, 3)[:, :, :2] = 235  # bays
        tile[top + 142 : top + 145].reshape(3, -1, 32, 3)[:, :, :18] = (40, 200, 230)  # a dashed yellow line
    return tile


def _cracked_clay(rng: np.random.Generator) -> Array:
    cracks = np.minimum(np.abs(_noise(rng, 1.9)), np.abs(_noise(rng, 1.9))) < 0.04
    clay = np.array([85, 120, 170], np.float32) + 12 * _noise(rng, 1.4)[..., None]
    return np.where(cracks[..., None], 0.35 * clay, clay)


_KINDS: dict[str, Callable[[np.random.Generator], Array]] = {
    "lawn": _lawn,
    "mottle": _mottle,
    "litter": _litter,
    "paving": _paving,
    "crop rows": _crop_rows,
    "car park": _car_park,
    "cracked clay": _cracked_clay,
}
TRAINING_KINDS = ("mottle", "litter", "litter", "paving")
UNSEEN_KINDS = ("crop rows", "car park", "cracked clay")


def make_ground(kind: str, rng: np.random.Generator) -> Array:
    tile = _KINDS[kind](rng) + rng.uniform(2, 8) * _noise(rng, 0.3)[..., None]
    return np.clip(cv2.GaussianBlur(tile, (0, 0), 0.6), 0, 255).astype(np.uint8)


def training_grounds(count: int, rng: np.random.Generator) -> list[Array]:
    return [make_ground(TRAINING_KINDS[i % len(TRAINING_KINDS)], rng) for i in range(count)]


def read_ground(path: Path) -> Array:
    """A photograph as ground, one pixel to a texel, repeated without end."""
    if path.stat().st_size > _MAX_PHOTOGRAPH_BYTES:
        raise InputError(f"{path}: over the limit of {_MAX_PHOTOGRAPH_BYTES / 1e6:.0f} MB")
    data = np.fromfile(path, np.uint8)
    photograph = cv2.imdecode(data, cv2.IMREAD_COLOR) if data.size else None
    if photograph is None:
        raise InputError(f"{path}: not a picture that OpenCV can read")
    if max(photograph.shape) > _MAX_PHOTOGRAPH_SIDE:
        raise InputError(f"{path}: over the limit of {_MAX_PHOTOGRAPH_SIDE:,} pixels a side")
    return photograph
