"""Made-up backdrops and objects, the only pictures that the tracker's net ever learns from."""

from typing import NamedTuple

import cv2
import numpy as np

BACKDROP = 256
SPRITE = 56
POSES = 5
Random = np.random.Generator


class Sprite(NamedTuple):
    image: np.ndarray  # premultiplied BGRA, 0..255
    hull: np.ndarray  # points round its outline
    rocket: bool = False  # it points up, and often trails a plume
    zoom: float = 1.0  # at which this pose was drawn, to fill the picture


def colour(rng: Random) -> np.ndarray:
    chroma = rng.normal(0, rng.choice([4, 11, 24, 60], p=[0.33, 0.35, 0.22, 0.1]), 3)
    return np.clip(15 + 230 * rng.beta(0.9, 1.2) + chroma, 0, 255)


def fractal(rng: Random, side: int, roughness: float) -> np.ndarray:
    """Noise of unit variance; a roughness of 1 has equal power in every octave."""
    field, cells, weight = np.zeros((side, side), np.float32), 3, 1.0
    stretch = np.exp(rng.normal(0, 0.5))
    while cells <= side:
        octave = rng.standard_normal((max(int(cells * stretch), 2), max(int(cells / stretch), 2)), np.float32)
        field += weight * cv2.resize(octave, (side, side), interpolation=cv2.INTER_CUBIC)
        cells, weight = cells * 2, weight * roughness
    return (field - field.mean()) / field.std()


def _mottled(rng: Random, side: int) -> np.ndarray:
    image = np.zeros((side, side, 3), np.float32) + colour(rng).astype(np.float32)
    image += fractal(rng, side, rng.uniform(0.6, 1.3))[..., None] * rng.uniform(2, 28)
    for _ in range(rng.integers(3)):
        patches = np.clip(fractal(rng, side, rng.uniform(0.5, 1.1)) * rng.uniform(1, 8) - rng.uniform(0, 5), 0, 1)
        image += patches[..., None] * (colour(rng) - image) * rng.uniform(0.3, 1)
    return image


def _sky(rng: Random) -> np.ndarray:
    base = rng.uniform(110, 235) + rng.uniform(0, 1) * np.array([45, 0, -50]) + rng.normal(0, 5, 3)
    image = base + np.linspace(-1, 1, BACKDROP)[:, None, None] * rng.normal(0, 14)
    cloud = np.clip(fractal(rng, BACKDROP, rng.uniform(0.45, 0.75)) * rng.uniform(0.2, 2) - rng.uniform(0, 2), 0, 1)
    return image + cloud[..., None] * (rng.uniform(140, 255) - image) * rng.uniform(0, 1)


def clear_sky(rng: Random) -> np.ndarray:
    """Blue or grey, with only the faint blocks that compression leaves."""
    blocks = cv2.resize(
        rng.normal(0, rng.uniform(0, 1), (rng.integers(6, 30),) * 2), (BACKDROP,) * 2, interpolation=cv2.INTER_NEAREST
    )
    base = rng.uniform(40, 200) + rng.uniform(0, 1) * np.array([55, 0, -40]) + rng.normal(0, 4, 3)
    return np.clip(base + (blocks + fractal(rng, BACKDROP, 0.5))[..., None], 0, 255).astype(np.uint8)


def _clutter(rng: Random) -> np.ndarray:
    image = np.clip(_mottled(rng, BACKDROP), 0, 255).astype(np.uint8)
    colours, lean = [colour(rng) for _ in range(rng.integers(3, 12))], rng.uniform(0, 180)
    for radius in np.sort(np.minimum(2 / rng.uniform(0.0005, 1, rng.integers(30, 900)) ** 0.6, 70))[::-1]:
        paint = (colours[rng.integers(len(colours))] + rng.normal(0, 12)).tolist()
        shape = (rng.uniform(0, BACKDROP, 2).tolist(), (radius * np.exp(rng.normal(0.5, 0.6, 2))).tolist())
        if rng.random() < 0.5:
            cv2.ellipse(image, (*shape, rng.uniform(0, 180)), paint, -1, cv2.LINE_AA)
        else:
            corners = cv2.boxPoints((*shape, lean + rng.normal(0, 8)))
            cv2.fillConvexPoly(image, corners.astype(np.int32), paint, cv2.LINE_AA)
    return image + fractal(rng, BACKDROP, rng.uniform(0.7, 1.2))[..., None] * rng.uniform(2, 16)


def _relief(rng: Random) -> np.ndarray:
    """Foliage, surf or billows of smoke: a rough surface that is lit from one side."""
    height = np.abs(fractal(rng, BACKDROP, rng.uniform(0.6, 1.0)))
    slope = height - np.roll(height, rng.integers(1, 4, 2), (0, 1))
    return _mottled(rng, BACKDROP) * (1 + rng.uniform(0.08, 0.4) * slope / slope.std())[..., None]


def _streets(rng: Random) -> np.ndarray:
    """Bands and rows of like things: roads, fences, windows, parked cars."""
    image, lean = np.clip(_relief(rng), 0, 255).astype(np.uint8), rng.normal(0, 20)
    for _ in range(rng.integers(6, 24)):
        start, angle, paint = rng.uniform(0, BACKDROP, 2), lean + 90 * (rng.random() < 0.25), colour(rng)
        band = rng.random() < 0.5
        size = (rng.uniform(60, 500), np.exp(rng.uniform(0, 3.7))) if band else np.exp(rng.uniform(0.7, 2.8, 2))
        stride = size[0] * rng.uniform(1.3, 3) * np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))])
        for n in range(1 if band else rng.integers(3, 14)):
            corners = cv2.boxPoints(((start + n * stride).tolist(), tuple(size), angle)).astype(np.int32)
            cv2.fillConvexPoly(image, corners, (paint + rng.normal(0, 10)).tolist(), cv2.LINE_AA)
    return image * (1 + fractal(rng, BACKDROP, 1.0)[..., None] * rng.uniform(0.02, 0.15))


def _ground(rng: Random) -> np.ndarray:
    return _relief(rng) if rng.random() < 0.5 else _mottled(rng, BACKDROP)


def backdrop(rng: Random, busy: bool) -> np.ndarray:
    """Sky, a skyline, ground, clutter or streets, often with poles, wires or twigs."""
    kinds = {"sky": _sky, "skyline": _sky, "ground": _ground, "clutter": _clutter, "streets": _streets}
    kind = rng.choice(list(kinds), p=[0, 0, 0.3, 0.4, 0.3] if busy else [0.45, 0.35, 0.2, 0, 0])
    image = kinds[kind](rng)
    if kind.startswith("sky") and rng.random() < 0.25:  # dusk or night
        image *= rng.uniform(0.1, 0.7)
    if kind == "skyline":
        for level in np.sort(rng.uniform(70, 200, rng.integers(1, 4))):
            depth = (
                np.arange(BACKDROP)[:, None]
                - level
                + fractal(rng, BACKDROP, rng.uniform(0.6, 1.2)) * rng.uniform(0, 18)
            )
            image += np.clip(depth / 2, 0, 1)[..., None] * (_ground(rng) * rng.uniform(0.3, 1) - image)
    picture = np.clip(image, 0, 255).astype(np.uint8)
    paint, lean = colour(rng), rng.uniform(0, np.pi)
    for _ in range(rng.choice([0, 0, 0, 0, 4, 12, 40])):
        start, angle = rng.uniform(0, BACKDROP, 2), lean + rng.normal(0, 0.4)
        end = start + rng.uniform(15, 200) * np.array([np.cos(angle), np.sin(angle)])
        ends = np.array([start, end], np.int32)
        cv2.polylines(
            picture, [ends], False, (paint + rng.normal(0, 12)).tolist(), rng.choice([1, 1, 2, 4]), cv2.LINE_AA
        )
    return picture


def _parts(rng: Random) -> np.ndarray:
    """Rows of x, y, length, width, angle: a body, then limbs or wings, then markings."""
    length, heading = rng.uniform(20, 60), rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)])
    solid = rng.random() < 0.4
    width = length * (rng.uniform(0.5, 1) if solid else rng.uniform(0.15, 0.55))
    parts = [np.array([0, 0, length, width, heading])]
    for _ in range(rng.integers(0, 3) if solid else rng.integers(2, 8)):
        x, y, reach, _width, angle = parts[0 if rng.random() < 0.6 else rng.integers(len(parts))]
        joint = np.array([x, y]) + rng.uniform(-0.55, 0.55) * reach * np.array([np.cos(angle), np.sin(angle)])
        turn, span = rng.uniform(0, 2 * np.pi), rng.uniform(10, 40)
        middle = joint + rng.choice([0, 0.5, 0.5]) * span * np.array([np.cos(turn), np.sin(turn)])
        parts.append(np.array([*middle, span, np.exp(rng.uniform(0.7, 2.8)), turn]))
    for _ in range(rng.integers(0, 10 if solid else 4)):
        parts.append(np.array([*rng.normal(0, width / 4, 2), *(width * rng.uniform(0.1, 0.7, 2)), heading]))
    return np.array(parts)


def shrunk(image: np.ndarray, light: np.ndarray) -> Sprite:
    """The sprite of a drawing of twice its size."""
    lit = image.astype(np.float32)
    lit[..., :3] *= light[..., None]
    small = cv2.resize(np.clip(lit, 0, image[..., 3:]), (SPRITE, SPRITE), interpolation=cv2.INTER_AREA)
    hull = cv2.convexHull(cv2.findNonZero((small[..., 3] > 80).astype(np.uint8))).reshape(-1, 2)
    return Sprite(small.astype(np.uint8), hull.astype(float))


def poses(rng: Random) -> list[Sprite]:
    """One object, a little more changed in each pose."""
    parts, side = _parts(rng), 2 * SPRITE
    colours = [colour(rng) for _ in range(rng.integers(1, 5))]
    paints = np.array([colours[rng.integers(len(colours))] + rng.normal(0, 10) for _ in parts])
    rounded, limber = rng.random(len(parts)) < 0.6, rng.choice([0.2, 0.6, 1.2])
    grain, shade = fractal(rng, side, rng.uniform(0.6, 1.1)) * rng.uniform(0, 0.25), rng.uniform(0, 0.2)
    sprites = []
    for _ in range(POSES):
        image = np.zeros((side, side, 4), np.uint8)
        fit = (side / 2 - 4) / (np.abs(parts[:, :2]).max(1) + parts[:, 2:4].max(1) * 0.6).max()
        for (x, y, length, width, angle), paint, is_round in zip(parts, paints, rounded, strict=True):
            shape = ((side / 2 + fit * x, side / 2 + fit * y), (fit * length, max(fit * width, 1.5)), np.degrees(angle))
            if is_round:
                cv2.ellipse(image, shape, (*paint, 255), -1, cv2.LINE_AA)
            else:
                cv2.fillConvexPoly(image, cv2.boxPoints(shape).astype(np.int32), (*paint, 255), cv2.LINE_AA)
        sprites.append(shrunk(image, 1 + grain + shade * fractal(rng, side, 0.4)))
        change = rng.normal(0, limber, parts.shape)
        parts = parts + change * (2, 2, 0, 0, 0.2)
        parts[:, 2:4] *= np.exp(0.13 * change[:, 2:4])
        paints = paints + rng.normal(0, 7 * limber, (len(parts), 1))
    return sprites
