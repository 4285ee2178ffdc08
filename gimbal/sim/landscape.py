"""What stands behind the objects: a strip of generated scenery or of a photograph, and a field of clouds."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from gimbal.errors import InputError
from gimbal.sim.raster import CLOUD_TEXELS, SKYLINE_SHIFT, stamp
from gimbal.sim.scenario import Photo, Scene, TallTree

WIDTH, HEIGHT = 4096, 1024
SCALE = WIDTH / 60  # texels a degree
TOP = 8.0
HORIZON = TOP * SCALE
TILE = 256
HAZE = np.array([214.0, 196.0, 176.0])
MAX_PHOTO_BYTES = 200_000_000


@dataclass(frozen=True)
class Landscape:
    """Columns are azimuth and repeat round the horizon. Rows are pitch, and the last `tile` repeat downwards."""

    texels: np.ndarray  # premultiplied BGRA words, with one more row and column than the period
    skyline: np.ndarray  # for each block of columns, a row above which all nearby is sky
    scale: float
    top: float
    tile: int

    def cover(self, azimuth: float, pitch: float) -> float:
        """How opaque it is in this direction, from 0 to 1."""
        rows, period = self.texels.shape[0] - 1, self.texels.shape[1] - 1
        row = min(max(int((self.top - pitch) * self.scale), 0), rows - 1)
        return float(self.texels[row, int(azimuth * self.scale + period / 2) % period] >> 24) / 255


def landscape(scene: Scene, pixels_per_degree: float) -> Landscape | None:
    """The scene's strip, made coarse enough not to shimmer on a canvas of this resolution."""
    if scene.photo:
        image, scale, top = _photograph(scene.photo)
        return _strip(image, scale, top, _halvings(scale, pixels_per_degree))
    if scene.landscape == "none":
        return None
    return _generated(scene.landscape, scene.tall_trees, _halvings(SCALE, pixels_per_degree))


@lru_cache(maxsize=4)
def clouds(blur: int) -> np.ndarray:
    """A tiling fractal field of unit variance, with a repeated last row and column."""
    down, across = np.fft.fftfreq(CLOUD_TEXELS)[:, None], np.fft.rfftfreq(CLOUD_TEXELS)
    squared = (down**2 + across**2).astype(np.float32)
    amplitude = (squared + 0.009**2) ** -0.92 * np.exp(-squared * (2 * np.pi**2 * max(blur, 0.6) ** 2))
    phases = np.random.default_rng(3).standard_normal((*squared.shape, 2), np.float32).view(np.complex64)[..., 0]
    field = np.fft.irfft2(amplitude * phases)
    return np.pad((field - field.mean()) / field.std(), (0, 1), mode="wrap").astype(np.float32)


def _halvings(scale: float, pixels_per_degree: float) -> int:
    return int(np.clip(np.ceil(np.log2(scale / pixels_per_degree / 1.2)), 0, 5))


def _strip(image: np.ndarray, scale: float, top: float, halvings: int) -> Landscape:
    for _ in range(halvings):
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    tile = TILE >> halvings
    image = np.concatenate([image, image[: -tile // 2 - 1 : -1], image[-tile // 2 :][:1]])
    image[:2] = 0
    words = image.view(np.uint32)[..., 0]
    highest = (words > 0).argmax(axis=0).reshape(-1, 1 << SKYLINE_SHIFT).min(axis=1)
    skyline = np.min([np.roll(highest, shift) for shift in (-1, 0, 1)], axis=0) - 2.0
    return Landscape(np.concatenate([words, words[:, :1]], axis=1), skyline, scale / 2**halvings, top, tile)


def _photograph(photo: Photo) -> tuple[np.ndarray, float, float]:
    if not photo.file.is_file():
        raise InputError(f"{photo.file}: no such photo")
    if photo.file.stat().st_size > MAX_PHOTO_BYTES:
        raise InputError(f"{photo.file}: over the limit of {MAX_PHOTO_BYTES // 10**6} MB")
    picture = cv2.imread(str(photo.file))
    if picture is None:
        raise InputError(f"{photo.file}: not a picture that can be read; use JPEG or PNG")
    if not 1 / 20 <= picture.shape[0] / picture.shape[1] <= 2:
        raise InputError(f"{photo.file}: a backdrop is at most twice as tall as wide, and 20 times as wide as tall")
    # The photo and its mirror image repeat a whole number of times round the horizon.
    width = 2048 if picture.shape[1] <= 2048 and picture.shape[0] * 8 > picture.shape[1] else 4096
    scale = width * round(180 / photo.width) / 180
    height = 32 * round(width * picture.shape[0] / picture.shape[1] / 32)
    method = cv2.INTER_AREA if picture.shape[1] > width else cv2.INTER_CUBIC
    image = cv2.cvtColor(cv2.resize(picture, (width, height), interpolation=method), cv2.COLOR_BGR2BGRA)
    fade = height // 10
    image[:fade] = image[:fade] * np.linspace(0, 1, fade, dtype=np.float32)[:, None, None]
    image = np.pad(image, ((0, 0), (width // 2, width // 2), (0, 0)), mode="symmetric")
    return image, scale, photo.pitch + height / 2 / scale


@lru_cache(maxsize=6)
def _generated(kind: str, tall_trees: tuple[TallTree, ...], halvings: int) -> Landscape:
    return _strip(_scenery(kind, tall_trees), SCALE, TOP, halvings)


@lru_cache(maxsize=3)
def _scenery(kind: str, tall_trees: tuple[TallTree, ...]) -> np.ndarray:
    random = np.random.default_rng(7)
    image = np.zeros((HEIGHT - TILE // 2, WIDTH, 4), np.uint8)
    _hills(image, random, height=2.0, haze=0.86)
    _hills(image, random, height=1.35, haze=0.68)
    _meadow(image, random)
    _tree_row(image, random, count=420, height=0.62, base=-0.06, haze=0.42)
    if kind == "town":
        _town(image, random, count=46, height=4.8, haze=0.35)
        _town(image, random, count=40, height=2.6, haze=0.1)
    _tree_row(image, random, count=85, height=1.4, base=-0.2, haze=0.2)
    _tree_row(image, random, count=30, height=1.95, base=-0.36, haze=0.06)
    for tree in tall_trees:
        column, foot = (WIDTH / 2 + tree.azimuth * SCALE) % WIDTH, HORIZON + 0.8 * SCALE
        wide, tall = tree.width * SCALE, (tree.height + 0.8) * SCALE
        _stamp_round(image, _tree(random, column, foot, wide, tall, haze=0.0, leaf=3.6))
    return image


def _wavy(random: np.random.Generator, rows: int, columns: int, height: int) -> np.ndarray:
    """Smooth noise of about unit variance that joins up from right to left."""
    coarse = np.pad(random.standard_normal((rows, columns), np.float32), ((0, 0), (2, 2)), mode="wrap")
    margin = 2 * WIDTH // columns
    return cv2.resize(coarse, (WIDTH + 2 * margin, height), interpolation=cv2.INTER_CUBIC)[:, margin:-margin]


def _hazy(colour: np.ndarray, haze: float) -> np.ndarray:
    return np.clip(colour + (HAZE - colour) * haze, 0, 255)


def _hills(image: np.ndarray, random: np.random.Generator, height: float, haze: float) -> None:
    relief = np.sum([_wavy(random, 1, 8 << n, 1)[0] * 0.42**n for n in range(7)], axis=0)
    ridge = HORIZON - height * SCALE * (1 + 0.2 * relief)
    colour = _hazy(np.array([60.0, 84.0, 62.0]), haze)
    rows = slice(int(ridge.min()) - 2, int(HORIZON) + 4)
    cover = np.clip((np.arange(rows.start, rows.stop, dtype=np.float32)[:, None] - ridge) / 2, 0, 1, dtype=np.float32)
    hill = np.full_like(image[rows], (*colour, 255))
    image[rows] = cv2.blendLinear(hill, image[rows], cover, 1 - cover)


def _meadow(image: np.ndarray, random: np.random.Generator) -> None:
    ground = image[int(HORIZON) :]
    rows = len(ground)
    depth = np.linspace(0, 1, rows, dtype=np.float32)[:, None]
    # Patches are thin near the horizon and fill out towards the camera.
    squeeze = (np.sqrt(depth[:, 0]) * (rows - 1)).astype(int)
    dry = (0.5 + 0.2 * _wavy(random, 22, 16, rows) + 0.13 * _wavy(random, 70, 128, rows))[squeeze]
    grain = 0.04 * _wavy(random, 150, 512, rows)[squeeze] + (0.02 + 0.06 * depth) * _wavy(random, 110, 2048, rows)
    haze = 0.3 * np.exp(-9 * depth)
    for channel, (lush, straw) in enumerate([(52, 96), (112, 158), (76, 158)]):
        level = (lush + (straw - lush) * dry) * (1 + grain)
        ground[..., channel] = np.clip(level + (float(HAZE[channel]) - level) * haze, 0, 255)
    ground[..., 3] = 255


def _tree_row(
    image: np.ndarray, random: np.random.Generator, count: int, height: float, base: float, haze: float
) -> None:
    trees = []
    for column in random.uniform(0, WIDTH, count):
        tall = height * SCALE * random.uniform(0.6, 1.25)
        foot = HORIZON - base * SCALE * random.uniform(0.85, 1.15)
        trees.append(_tree(random, column, foot, tall * random.uniform(0.6, 1.15), tall, haze, leaf=2.6))
    _stamp_round(image, np.concatenate(trees))


def _tree(
    random: np.random.Generator, x: float, foot: float, width: float, height: float, haze: float, leaf: float
) -> np.ndarray:
    """Discs for `stamp`: a trunk, a dark heart, and boughs of leaves that are lit from the upper left."""
    half = np.array([width / 2, 0.48 * height])
    centre = np.array([x, foot - height + half[1]])
    boughs = _in_ball(random, 26 + int(width * height / 700))
    count = int(1.1 * width * height / leaf**2)
    around = _in_ball(random, count)
    leaves = 0.78 * boughs[random.integers(len(boughs), size=count)] + around * min(0.3, 30 / width + 0.1)
    light = 0.82 + (0.3 * around + 0.3 * leaves) @ [-0.6, -1.0, 0.4] + random.normal(0, 0.1, count)
    green = np.array([44, 88, 58]) * random.uniform(0.8, 1.2) + random.uniform(-1, 1) * np.array([-4, 6, 14])

    def discs(points: np.ndarray, radii: np.ndarray | float, colours: np.ndarray) -> np.ndarray:
        rows = np.ones((len(points), 8))
        rows[:, :2], rows[:, 2], rows[:, 3], rows[:, 4:7] = points, radii, 1.5, _hazy(colours, haze)
        return rows

    trunk = np.linspace([x, foot], centre, int(height / 2.5))
    heart = centre + np.linspace([0, -0.75], [0, 0.75], 9) * np.maximum(half - half[0], 0)
    order = np.argsort(leaves[:, 2])
    return np.concatenate([
        discs(trunk, 1 + 0.022 * width, np.array([38.0, 46.0, 54.0])),
        discs(heart, 0.58 * half.min(), 0.45 * green),
        discs(centre + leaves[order, :2] * half, leaf * random.uniform(0.7, 1.3, count), light[order, None] * green),
    ])  # fmt: skip


def _in_ball(random: np.random.Generator, count: int) -> np.ndarray:
    points = random.standard_normal((count, 3))
    return points * (random.uniform(0.2, 1, count) ** (1 / 3) / np.linalg.norm(points, axis=1))[:, None]


def _stamp_round(image: np.ndarray, discs: np.ndarray) -> None:
    """Stamps, carrying what crosses one side of the strip over to the other."""
    stamp(image, discs)
    crossing = discs[np.abs(discs[:, 0] - WIDTH / 2) + discs[:, 2] > WIDTH / 2]
    crossing[:, 0] -= np.sign(crossing[:, 0] - WIDTH / 2) * WIDTH
    stamp(image, crossing)


def _town(image: np.ndarray, random: np.random.Generator, count: int, height: float, haze: float) -> None:
    walls = np.array([(190, 200, 208), (110, 130, 176), (160, 184, 204), (170, 164, 156), (214, 220, 224)], float)
    foot = int(HORIZON + 0.15 * SCALE)
    for _ in range(count):
        wide, tall = int(random.uniform(0.9, 2.2) * SCALE), int(random.uniform(0.4, 1.2) * height * SCALE)
        left = int(random.integers(WIDTH))
        wall = random.choice(walls) * random.uniform(0.8, 1.05)
        front = np.tile(wall, (tall, wide, 1))
        across, down = random.integers(9, 17), random.integers(13, 20)
        rows, columns = np.arange(tall)[:, None], np.arange(wide)
        panes = random.uniform(0.25, 0.75, (tall // down + 1, wide // across + 1))[rows // down, columns // across]
        glass = (rows % down > down * 0.45) & (columns % across > across * 0.4) & (columns < wide - 4)
        front[glass] = panes[glass][:, None] * (170, 140, 115)
        front[:, int(wide * 0.78) :] *= 0.72
        front[:3] *= 0.55
        columns = (left + columns) % WIDTH
        image[foot - tall : foot, columns, :3] = _hazy(front, haze)
        image[foot - tall : foot, columns, 3] = 255
