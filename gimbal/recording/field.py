"""Where the recording camera's field lies in the tracking camera's picture."""

import math

import numpy as np

from gimbal import geometry
from gimbal.rig import Rig

_WIDEST = 170.0  # degrees; a pinhole has no edges at 180


def field_corners(rig: Rig, focal_length_mm: float | None = None) -> np.ndarray | None:
    """Its four corners in order, in pixels of the frame; None for a rig with no recording camera."""
    if not rig.recording_camera:
        return None
    right, up = map(float, rig.recording_camera.boresight)
    across, down = (math.tan(math.radians(min(side, _WIDEST)) / 2) for side in rig.recording_camera.field)
    level, optics = geometry.Optics(1.0), geometry.Optics.of(rig.camera, focal_length_mm)
    corners = [(-across, -down), (across, -down), (across, down), (-across, down)]
    offsets = [geometry.project(optics, 0.0, 0.0, geometry.unproject(level, right, up, *c)) for c in corners]
    return np.array(offsets) + np.array([rig.camera.width, rig.camera.height]) / 2


def inside(corners: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Which of these (n, 2) points lie within the corners. NaN lies outside."""
    edges = np.roll(corners, -1, axis=0) - corners
    away = points[:, None] - corners
    sides = edges[:, 0] * away[..., 1] - edges[:, 1] * away[..., 0]
    return (sides >= 0).all(axis=1) | (sides <= 0).all(axis=1)
