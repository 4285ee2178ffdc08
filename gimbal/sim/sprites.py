"""Draws an object into a frame.

Its parts are shaded on a grid centred on the object, which is blurred and then resampled into the frame. The
picture of the object therefore does not depend on where it falls between pixels, and its position is exact.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from gimbal.sim.models import CENTRE, COLOUR, DOME, FLAME, KIND, OPACITY, SHAPE
from tracker.compiling import compiled_with

SUN = np.array([-0.5, -0.45, 0.74])
_CELLS = 100  # across the grid, unless the object has more pixels than that
_MOST_CELLS = 256
_MOST_SMEAR_SAMPLES = 12
_BLUE = COLOUR.start


@dataclass(frozen=True)
class Sprite:
    """An object as one camera sees it."""

    centre: tuple[float, float]
    distance: float
    parts: np.ndarray  # in pixels about the centre: right, down and away
    sun: np.ndarray  # likewise

    @classmethod
    def of(cls, parts: np.ndarray, position: np.ndarray, projection: np.ndarray) -> "Sprite":
        """`projection` takes a position to the image's homogeneous coordinates. The object is in front of it."""
        x, y, depth = (projection @ position).tolist()
        distance = math.hypot(*position)
        to_pixels = (projection - np.outer((x / depth, y / depth, 0.0), projection[2])) / depth
        to_pixels[2] = position * (math.hypot(*to_pixels[0]) / distance)
        seen = parts.copy()
        seen[:, CENTRE] = parts[:, CENTRE] @ to_pixels.T
        seen[:, SHAPE] = (to_pixels @ parts[:, SHAPE].reshape(-1, 3, 3)).reshape(-1, 9)
        sun = to_pixels @ SUN
        return cls((x / depth, y / depth), distance, seen, sun / math.hypot(*sun))

    def reach(self, with_flame: bool = False) -> np.ndarray:
        """Half the width and height of the smallest box about the centre that holds the object."""
        parts = self.parts if with_flame else self.parts[self.parts[:, KIND] != FLAME]
        shapes = parts[:, SHAPE].reshape(-1, 3, 3)[:, :2]
        return (np.abs(parts[:, :2]) + np.sqrt((shapes * shapes).sum(axis=2))).max(axis=0)

    def draw(
        self, image: np.ndarray, response: np.ndarray, blur: float, smear: tuple[float, float], cover: np.ndarray
    ) -> None:
        """`response[row % 2, column % 2]` maps BGR to the image's channels. `cover` is a canvas that hides it."""
        reach = self.reach(with_flame=True) + 3 * blur + 1
        extent = reach + np.abs(smear) / 2
        size = np.array([image.shape[1], image.shape[0]])
        if (np.abs(self.centre - size / 2) > size / 2 + extent).any():
            return
        longest = 2 * reach.max()
        density = min(max(_CELLS / longest, 1.0), 4.0, _MOST_CELLS / longest)
        columns, rows = 2 * np.ceil(reach * density).astype(int) + 3
        grid = np.zeros((rows, columns, 4), np.float32)
        _shade(grid, self.parts, density, self.sun)
        # The lens's spot and the pixel's own area, less what shading and resampling already spread.
        spread = math.sqrt(max((blur**2 + 1 / 12) * density**2 - 1 / 4, 0.0))
        if spread > 0.3:
            cv2.GaussianBlur(grid, (0, 0), spread, dst=grid, borderType=cv2.BORDER_CONSTANT)
        samples = min(1 + int(math.hypot(*smear) * min(density, 1.5)), _MOST_SMEAR_SAMPLES)
        _composite(image, response, grid, density, self.centre, smear, samples, cover)


@compiled_with(nogil=True, fastmath=True)
def _shade(grid: np.ndarray, parts: np.ndarray, density: float, sun: np.ndarray) -> None:
    """Premultiplied BGRA of the parts, by the exact outline and surface of each ellipsoid."""
    rows, columns = grid.shape[:2]
    nearest = np.full((rows, columns), 1e30)
    for index in range(len(parts)):
        part = parts[index]
        x, y, z = part[0] * density + columns / 2, part[1] * density + rows / 2, part[2] * density
        across = (part[3] * density, part[4] * density, part[5] * density)
        down = (part[6] * density, part[7] * density, part[8] * density)
        away = (part[9] * density, part[10] * density, part[11] * density)
        by_x, by_y, sight = _cross(down, away), _cross(away, across), _cross(across, down)
        area = math.sqrt(_dot(sight, sight)) + 1e-12
        handed = 1.0 if _dot(sight, away) > 0.0 else -1.0
        # What is thinner than a cell is drawn a little wider and fainter.
        xx, xy, yy = _dot(across, across) + 0.25, _dot(across, down), _dot(down, down) + 0.25
        spread = xx * yy - xy * xy
        opacity = part[OPACITY] * min(1.15 * area / math.sqrt(spread), 1.0)
        for row in range(max(int(y - math.sqrt(yy) - 1), 0), min(int(y + math.sqrt(yy) + 2), rows)):
            dy = row + 0.5 - y
            middle = x + dy * xy / yy
            half = math.sqrt(spread / yy * max(1.0 - max(abs(dy) - 0.5, 0.0) ** 2 / yy, 0.0)) + 1 + abs(xy / yy) / 2
            for column in range(max(int(middle - half), 0), min(int(middle + half) + 1, columns)):
                dx = column + 0.5 - x
                gx, gy = (yy * dx - xy * dy) / spread, (xx * dy - xy * dx) / spread
                radius = math.sqrt(gx * dx + gy * dy) + 1e-9
                cover = min(0.5 + (1.0 - radius) * radius / (math.sqrt(gx * gx + gy * gy) + 1e-12), 1.0) * opacity
                if cover <= 0.0:
                    continue
                # The point of the unit ball that is seen here.
                bulge = -handed * math.sqrt(max(1.0 - radius * radius, 0.0)) / area
                point = _sum(across, gx, down, gy, sight, bulge)
                light = 1.0
                if part[KIND] == DOME and point[2] < 0.0:
                    point, light = _sum(across, gx, down, gy, sight, -bulge), 0.8
                    if point[2] < 0.0:
                        continue
                if part[KIND] != FLAME:
                    normal = (_dot(by_x, point), _dot(by_y, point), _dot(sight, point))
                    facing = handed * _dot(normal, (sun[0], sun[1], sun[2])) / math.sqrt(_dot(normal, normal) + 1e-30)
                    light *= 0.72 + 0.36 * (abs(facing) if part[KIND] == DOME else facing)
                pale = part[KIND] == DOME and int(math.atan2(point[1], point[0]) * 6 / math.pi + 12) % 2 == 1
                depth, under = z + _dot(away, point), grid[row, column, 3]
                keep = 1.0
                if depth < nearest[row, column]:
                    keep = 1.0 - cover
                    nearest[row, column] = depth
                else:
                    cover *= 1.0 - under
                for channel in range(3):
                    level = min((240.0 if pale else part[_BLUE + channel]) * light, 255.0)
                    grid[row, column, channel] = grid[row, column, channel] * keep + level * cover
                grid[row, column, 3] = under * keep + cover


Vector = tuple[float, float, float]


@compiled_with(fastmath=True)
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compiled_with(fastmath=True)
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@compiled_with(fastmath=True)
def _sum(a: Vector, p: float, b: Vector, q: float, c: Vector, r: float) -> Vector:
    return a[0] * p + b[0] * q + c[0] * r, a[1] * p + b[1] * q + c[1] * r, a[2] * p + b[2] * q + c[2] * r


@compiled_with(nogil=True, fastmath=True)
def _composite(
    image: np.ndarray,
    response: np.ndarray,
    grid: np.ndarray,
    density: float,
    centre: tuple[float, float],
    smear: tuple[float, float],
    samples: int,
    cover: np.ndarray,
) -> None:
    rows, columns = grid.shape[:2]
    reach_x, reach_y = (columns / density + abs(smear[0])) / 2, (rows / density + abs(smear[1])) / 2
    shrink = 1 if cover.shape[1] >= image.shape[1] else 2
    for y in range(max(int(centre[1] - reach_y), 0), min(int(centre[1] + reach_y) + 1, image.shape[0])):
        for x in range(max(int(centre[0] - reach_x), 0), min(int(centre[0] + reach_x) + 1, image.shape[1])):
            blue = green = red = alpha = 0.0
            for sample in range(samples):
                along = (sample + 0.5) / samples - 0.5
                u = (x + 0.5 - centre[0] - along * smear[0]) * density + (columns - 1) / 2
                v = (y + 0.5 - centre[1] - along * smear[1]) * density + (rows - 1) / 2
                if 0.0 <= u < columns - 1 and 0.0 <= v < rows - 1:
                    for corner in range(4):
                        row, column = int(v) + corner // 2, int(u) + corner % 2
                        weight = (1.0 - abs(v - row)) * (1.0 - abs(u - column))
                        at = np.uint32(row), np.uint32(column)
                        blue += weight * grid[at[0], at[1], 0]
                        green += weight * grid[at[0], at[1], 1]
                        red += weight * grid[at[0], at[1], 2]
                        alpha += weight * grid[at[0], at[1], 3]
            if alpha > 0.0:
                shown = (1.0 - (cover[y // shrink, x // shrink] >> 24) / 255 if cover.size else 1.0) / samples
                for channel in range(image.shape[2]):
                    mix = response[y % 2, x % 2, channel]
                    level = blue * mix[0] + green * mix[1] + red * mix[2]
                    image[y, x, channel] = min(image[y, x, channel] * (1.0 - alpha * shown) + level * shown + 0.5, 255)
