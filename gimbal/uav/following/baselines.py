"""Classical pilots: the particle tracker finds the target, the attitude takes the tilt out, and a linear law steers."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from gimbal.uav.arrays import Array
from gimbal.uav.following.camera import FOCAL_PIXELS, IMAGE_SIZE, TARGET_RADIUS_M, ground_point, project
from gimbal.uav.following.pilots import PilotMaker
from gimbal.uav.following.targets import PERIOD
from gimbal.uav.following.world import ALTITUDE, BODY_FIXED, MAX_SPEED, View
from tracker import ParticleTracker

# From the pictures and the pixels where the target is expected, to whether it was found and its pixels.
Eyes = Callable[[Array, Array], tuple[Array, Array]]


class Gains(NamedTuple):
    proportional: float
    integral: float = 0.0
    smoothing: float = 0.0  # the share of each measured target velocity taken into the estimate; 0 is no feed-forward
    lead: float = 0.0  # on the difference between the target's velocity and the vehicle's


# `tuning.py` finds these.
GAINS = {
    "P": Gains(6.27),
    "PI": Gains(3.59, 3.15),
    "feed-forward": Gains(7.82, smoothing=1.66, lead=1.87),
}


class TrackerEyes:
    """Starts on the middle of the picture, as every flight starts above its target."""

    def __init__(self, count: int) -> None:
        self._trackers = [ParticleTracker(seed=n) for n in range(count)]
        self._started = False

    def __call__(self, images: Array, expected: Array) -> tuple[Array, Array]:
        if not self._started:
            self._started = True
            side = 2 * TARGET_RADIUS_M * FOCAL_PIXELS / ALTITUDE
            for tracker, image in zip(self._trackers, images, strict=True):
                tracker.init(image, ((IMAGE_SIZE - side) / 2, (IMAGE_SIZE - side) / 2, side, side))
            return np.ones(len(images), bool), np.full((len(images), 2), IMAGE_SIZE / 2)
        inputs = zip(self._trackers, images, expected, strict=True)
        found, boxes = zip(*(tracker.update(image, expected=(x, y)) for tracker, image, (x, y) in inputs), strict=True)
        return np.array(found), np.array([box.centre for box in boxes])


class LinearPilot:
    """`gains` may have one row a vehicle."""

    mount = BODY_FIXED

    def __init__(self, gains: Gains | Array, count: int, eyes: Eyes | None = None) -> None:
        self._gains = np.broadcast_to(gains, (count, len(Gains._fields))).T[..., None]
        self._eyes = eyes or TrackerEyes(count)
        self._point: Array | None = None
        self._target_velocity = np.zeros((count, 2))
        self._integral = np.zeros((count, 2))

    def speeds(self, view: View) -> Array:
        proportional, integral, smoothing, lead = self._gains
        last = view.position[:, :2] if self._point is None else self._point
        pose = view.camera_position, view.camera_rotation
        found, pixels = self._eyes(view.image, project(last + self._target_velocity * PERIOD, *pose))
        self._point = np.where(found[:, None], ground_point(pixels, *pose), last)
        self._target_velocity += smoothing * ((self._point - last) / PERIOD - self._target_velocity)
        # The picture is one period old.
        error = self._point + self._target_velocity * PERIOD - view.position[:, :2]
        self._integral = (self._integral + integral * error * PERIOD).clip(-MAX_SPEED, MAX_SPEED)
        feed_forward = self._target_velocity + lead * (self._target_velocity - view.velocity[:, :2])
        return proportional * error + self._integral + feed_forward


BASELINES: dict[str, PilotMaker] = {name: partial(LinearPilot, gains) for name, gains in GAINS.items()}
