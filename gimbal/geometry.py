"""Pixels, directions and head angles. Directions are unit vectors (right, forward, up) at the head's zero.

The functions are compiled and work on tuples, so that Python and other compiled code can both call them cheaply.
"""

import math
from typing import NamedTuple

import numpy as np

from gimbal.rig import Alignment, CameraRig, Pair, Rig
from tracker.compiling import compiled

Vector = tuple[float, float, float]
_WIDEST = 170.0  # degrees; a pinhole has no edges at 180


class Optics(NamedTuple):
    focal_px: float
    roll: float = 0.0
    mirror: float = 1.0  # -1 flips the image left to right

    @classmethod
    def of(cls, camera: CameraRig, focal_length_mm: float | None = None) -> "Optics":
        focal_px = (focal_length_mm or camera.focal_length_mm) * 1000 / camera.pixel_size_um
        return cls(focal_px, float(camera.roll), -1.0 if camera.mirrored else 1.0)


@compiled
def wrap(angle: float) -> float:
    """The same angle, from -180 up to 180."""
    return (angle + 180.0) % 360.0 - 180.0


@compiled
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compiled
def direction(azimuth: float, pitch: float) -> Vector:
    a, p = math.radians(azimuth), math.radians(pitch)
    return math.sin(a) * math.cos(p), math.cos(a) * math.cos(p), math.sin(p)


@compiled
def angles(towards: Vector) -> Pair:
    """Azimuth (within ±180°) and pitch of a vector of any length."""
    x, y, z = towards
    return math.degrees(math.atan2(x, y)), math.degrees(math.atan2(z, math.hypot(x, y)))


@compiled
def separation(a: Vector, b: Vector) -> float:
    """The angle between two vectors of any length."""
    x, y, z = a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
    return math.degrees(math.atan2(math.sqrt(x * x + y * y + z * z), dot(a, b)))


@compiled
def camera_axes(optics: Optics, azimuth: float, pitch: float) -> tuple[Vector, Vector, Vector]:
    """The directions of the image's x, the image's y and the optical axis."""
    a = math.radians(azimuth)
    right, up = (math.cos(a), -math.sin(a), 0.0), direction(azimuth, pitch + 90.0)
    c, s = math.cos(math.radians(optics.roll)), math.sin(math.radians(optics.roll))
    m = optics.mirror
    x = (m * (c * right[0] - s * up[0]), m * (c * right[1] - s * up[1]), -m * s * up[2])
    y = (-s * right[0] - c * up[0], -s * right[1] - c * up[1], -c * up[2])
    return x, y, direction(azimuth, pitch)


@compiled
def unproject(optics: Optics, azimuth: float, pitch: float, dx: float, dy: float) -> Vector:
    """The direction seen `dx` pixels right of and `dy` below the centre of the image."""
    x, y, axis = camera_axes(optics, azimuth, pitch)
    f = optics.focal_px
    scale = 1.0 / math.sqrt(dx * dx + dy * dy + f * f)
    return (
        (dx * x[0] + dy * y[0] + f * axis[0]) * scale,
        (dx * x[1] + dy * y[1] + f * axis[1]) * scale,
        (dx * x[2] + dy * y[2] + f * axis[2]) * scale,
    )


@compiled
def project(optics: Optics, azimuth: float, pitch: float, towards: Vector) -> Pair:
    """Pixels right of and below the centre. What is behind the camera lands far outside the image, on its side."""
    x, y, axis = camera_axes(optics, azimuth, pitch)
    across, down, ahead = dot(towards, x), dot(towards, y), dot(towards, axis)
    if ahead <= 0.0 and across == 0.0 and down == 0.0:
        across = 1.0
    scale = optics.focal_px / max(ahead, 1e-3 * math.hypot(across, down))
    return across * scale, down * scale


@compiled
def distorted(dx: float, dy: float, distortion: float, corner_px: float) -> Pair:
    """Where a lens that moves its corners outwards by this share puts an offset."""
    scale = 1.0 + distortion * min((dx * dx + dy * dy) / corner_px**2, 1.3)
    return dx * scale, dy * scale


@compiled
def undistorted(dx: float, dy: float, distortion: float, corner_px: float) -> Pair:
    """The offset that `distorted` puts here."""
    x, y = dx, dy
    for _ in range(8 if distortion else 0):
        seen_x, seen_y = distorted(x, y, distortion, corner_px)
        x, y = x + dx - seen_x, y + dy - seen_y
    return x, y


def boresight_offset(optics: Optics, boresight: Pair) -> Pair:
    """Where in the image a line of sight falls that is this many degrees right of and above the camera's."""
    return project(optics, 0.0, 0.0, direction(*boresight))


def to_world(alignment: Alignment, towards: Vector) -> Vector:
    """A direction of the head's as east, north and up."""
    right, down, forward = camera_axes(Optics(1.0, float(alignment.roll)), alignment.heading, alignment.pitch)
    x, y, z = (towards[0] * right[n] + towards[1] * forward[n] - towards[2] * down[n] for n in range(3))
    return x, y, z


def from_world(alignment: Alignment, east_north_up: Vector) -> Vector:
    right, down, forward = camera_axes(Optics(1.0, float(alignment.roll)), alignment.heading, alignment.pitch)
    return dot(east_north_up, right), dot(east_north_up, forward), -dot(east_north_up, down)


def field_corners(rig: Rig, focal_length_mm: float | None = None) -> np.ndarray | None:
    """The four corners of the recording camera's field in order in pixels of the frame; None without one."""
    if not rig.recording_camera:
        return None
    right, up = map(float, rig.recording_camera.boresight)
    across, down = (math.tan(math.radians(min(side, _WIDEST)) / 2) for side in rig.recording_camera.field)
    level, optics = Optics(1.0), Optics.of(rig.camera, focal_length_mm)
    corners = [(-across, -down), (across, -down), (across, down), (-across, down)]
    offsets = [project(optics, 0.0, 0.0, unproject(level, right, up, *c)) for c in corners]
    return np.array(offsets) + np.array([rig.camera.width, rig.camera.height]) / 2


def inside(corners: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Which of these (n, 2) points lie within the corners. NaN lies outside."""
    edges = np.roll(corners, -1, axis=0) - corners
    away = points[:, None] - corners
    sides = edges[:, 0] * away[..., 1] - edges[:, 1] * away[..., 0]
    return (sides >= 0).all(axis=1) | (sides <= 0).all(axis=1)
