"""The inner loop that every classical controller shares: from a wanted acceleration to thrust and torques."""

import math

import numpy as np

from gimbal.uav.arrays import Array
from gimbal.uav.quadrotor import CONTROL_PERIOD, GRAVITY, INERTIA, MASS, UP
from tracker.compiling import compiled

_YAW_STIFFNESS, _YAW_DAMPING = 30.0, 10.0  # rotor torque has little authority, so yaw is gentler than tilt


def attitude_for(acceleration: Array, yaw: Array) -> Array:
    """The body-to-world rotations whose thrust gives `acceleration` in still air, with the nose towards `yaw`."""
    body_z = acceleration + GRAVITY * UP
    body_z /= np.linalg.norm(body_z, axis=-1, keepdims=True)
    body_y = np.cross(body_z, np.stack([np.cos(yaw), np.sin(yaw), np.zeros_like(yaw)], axis=-1))
    body_y /= np.linalg.norm(body_y, axis=-1, keepdims=True)
    return np.stack([np.cross(body_y, body_z), body_y, body_z], axis=-1)


def wrench_for(
    acceleration: Array,
    yaw_error: Array,
    rotation: Array,
    rate_error: Array,
    stiffness: Array | float,
    damping: Array | float,
) -> Array:
    """Thrust and torques that turn each vehicle towards the wanted `acceleration`.

    Errors are wanted minus actual. `stiffness` (1/s²) and `damping` (1/s) may differ from vehicle to vehicle.
    """
    ones = np.ones(len(acceleration))
    return _wrench_for(acceleration, yaw_error, rotation, rate_error, stiffness * ones, damping * ones)


@compiled
def _wrench_for(
    acceleration: Array, yaw_error: Array, rotation: Array, rate_error: Array, stiffness: Array, damping: Array
) -> Array:
    wrench = np.empty((len(acceleration), 4))
    for n in range(len(acceleration)):
        # Rotors cannot pull downwards: keep some thrust, so that the vehicle stays upright.
        east, north, up = acceleration[n, 0], acceleration[n, 1], max(acceleration[n, 2] + GRAVITY, 0.2 * GRAVITY)
        r = rotation[n]
        forward = r[0, 0] * east + r[1, 0] * north + r[2, 0] * up
        left = r[0, 1] * east + r[1, 1] * north + r[2, 1] * up
        along = r[0, 2] * east + r[1, 2] * north + r[2, 2] * up
        size = math.sqrt(east * east + north * north + up * up)
        wrench[n, 0] = MASS * max(along, 0.0)
        wrench[n, 1] = INERTIA[0] * (-stiffness[n] * left / size + damping[n] * rate_error[n, 0])
        wrench[n, 2] = INERTIA[1] * (stiffness[n] * forward / size + damping[n] * rate_error[n, 1])
        wrench[n, 3] = INERTIA[2] * (_YAW_STIFFNESS * yaw_error[n] + _YAW_DAMPING * rate_error[n, 2])
    return wrench


class DisturbanceObserver:
    """Estimates the acceleration that the nominal model does not explain: drag, wind and extra mass."""

    def __init__(self, count: int, bandwidth: Array | float) -> None:
        self.estimate = np.zeros((count, 3))
        self._share = 1 - np.exp(-CONTROL_PERIOD * np.reshape(bandwidth, (-1, 1)))

    def update(self, acceleration: Array, rotation: Array, thrust: Array) -> Array:
        """Take one control period's measured acceleration and the thrust that was last commanded."""
        explained = rotation[:, :, 2] * (thrust / MASS)[:, None] - GRAVITY * UP
        self.estimate += self._share * (acceleration - explained - self.estimate)
        return self.estimate
