"""The down-looking camera: its geometry, and the picture that it takes of the ground and the target.

The image's right is the body's x and its top is the body's y, so that a level vehicle sees a map.
Pixel coordinates span 0..IMAGE_SIZE.
"""

import math

import cv2
import numpy as np

from gimbal.uav.arrays import Array, to_body
from gimbal.uav.following.ground import TEXEL_M
from tracker.compiling import compiled

IMAGE_SIZE = 120
FIELD_OF_VIEW_DEG = 70.0
FOCAL_PIXELS = IMAGE_SIZE / 2 / math.tan(math.radians(FIELD_OF_VIEW_DEG / 2))
TARGET_RADIUS_M = 0.25
SENSOR_NOISE = 3.0  # grey levels

_PIXEL_TO_RAY = np.array([[1, 0, -IMAGE_SIZE / 2], [0, -1, IMAGE_SIZE / 2], [0, 0, -FOCAL_PIXELS]]) / FOCAL_PIXELS
_INDEX_TO_PIXEL = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
_RED, _WHITE = (35.0, 35.0, 215.0), (240.0, 240.0, 240.0)
_HUB_SHARE = 0.35
_MIN_DOWNWARD = 0.05  # a ray at or above the horizon meets no ground


def project(points: Array, position: Array, rotation: Array) -> Array:
    """The pixels at which cameras see ground points (x, y)."""
    offset = np.concatenate([points - position[..., :2], -position[..., 2:]], axis=-1)
    ray = to_body(rotation, offset)
    depth = np.maximum(-ray[..., 2:], 1e-6)
    return IMAGE_SIZE / 2 + FOCAL_PIXELS * ray[..., :2] * [1, -1] / depth


def ground_point(pixels: Array, position: Array, rotation: Array) -> Array:
    """The ground points that cameras see at `pixels`. Using the attitude here is what takes the tilt out."""
    ray = np.einsum("...ij,...j->...i", rotation, pixels @ _PIXEL_TO_RAY[:, :2].T + _PIXEL_TO_RAY[:, 2])
    return position[..., :2] + ray[..., :2] * position[..., 2:] / np.maximum(-ray[..., 2:], _MIN_DOWNWARD)


def in_view(pixels: Array) -> Array:
    return np.all((pixels >= 0) & (pixels <= IMAGE_SIZE), axis=-1)


class Camera:
    """Draws pictures. The target is a red disc with a white hub."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        # Each picture takes a window of this at random: far cheaper than fresh noise.
        self._noise = rng.normal(0, SENSOR_NOISE, (2 * IMAGE_SIZE, 2 * IMAGE_SIZE, 3)).round().astype(np.int16)

    def picture(self, ground: Array, position: Array, rotation: Array, target: Array) -> Array:
        x, y, height = position
        ray_to_ground = np.array([[height, 0, -x], [0, height, -y], [0, 0, -1]])
        index_to_ground = ray_to_ground @ rotation @ _PIXEL_TO_RAY @ _INDEX_TO_PIXEL
        image = cv2.warpPerspective(
            ground,
            np.diag([1 / TEXEL_M, -1 / TEXEL_M, 1]) @ index_to_ground,
            (IMAGE_SIZE, IMAGE_SIZE),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_WRAP,
        )
        column, row = project(target, position, rotation)
        _paint_target(image, index_to_ground, target[0], target[1], column, row, height / FOCAL_PIXELS)
        top, left = self._rng.integers(0, IMAGE_SIZE, 2)
        return cv2.add(image, self._noise[top : top + IMAGE_SIZE, left : left + IMAGE_SIZE], dtype=cv2.CV_8U)


@compiled
def _paint_target(
    image: Array, to_ground: Array, x: float, y: float, column: float, row: float, pixel_m: float
) -> None:
    """Shade each nearby pixel by its distance on the ground from the target, which is exact to a fraction of one."""
    reach = 2.5 * TARGET_RADIUS_M / pixel_m
    for i in range(int(max(row - reach, 0.0)), int(min(row + reach, IMAGE_SIZE))):
        for j in range(int(max(column - reach, 0.0)), int(min(column + reach, IMAGE_SIZE))):
            scale = to_ground[2, 0] * j + to_ground[2, 1] * i + to_ground[2, 2]
            east = (to_ground[0, 0] * j + to_ground[0, 1] * i + to_ground[0, 2]) / scale - x
            north = (to_ground[1, 0] * j + to_ground[1, 1] * i + to_ground[1, 2]) / scale - y
            distance = math.sqrt(east * east + north * north)
            disc = min(max(0.5 + (TARGET_RADIUS_M - distance) / pixel_m, 0.0), 1.0)
            hub = min(max(0.5 + (_HUB_SHARE * TARGET_RADIUS_M - distance) / pixel_m, 0.0), 1.0)
            for channel in range(3):
                paint = _RED[channel] + hub * (_WHITE[channel] - _RED[channel])
                image[i, j, channel] = int(image[i, j, channel] * (1 - disc) + paint * disc + 0.5)
