"""A point in a picture as a direction."""

import math

import numpy as np

from gimbal import geometry
from gimbal.distortion import undistorted
from gimbal.rig import CameraRig
from gimbal.station.requests import Spot


def direction_of(spot: Spot, camera: CameraRig) -> geometry.Vector:
    middle = camera.width / 2, camera.height / 2
    dx, dy = undistorted(np.subtract(spot.pixel, middle), camera.distortion, math.hypot(*middle)).tolist()
    optics, (azimuth, pitch) = geometry.Optics.of(camera, spot.focal_length_mm), spot.head
    return geometry.unproject(optics, float(azimuth), float(pitch), dx, dy)
