"""The classical controllers that the actor is compared with. `tuning.py` finds their gains."""

import numpy as np

from gimbal.uav.arrays import Array, heading, limit_length, to_body, wrap_angle
from gimbal.uav.attitude import DisturbanceObserver, wrench_for
from gimbal.uav.quadrotor import CONTROL_PERIOD, GRAVITY
from gimbal.uav.trajectory.flight import HOVER_WRENCH, Sensed
from gimbal.uav.trajectory.reference import Desired

_MAX_CORRECTION = 8.0  # m/s²; far from the path, asking for more would only tip the vehicle over


class VelocityPid:
    """The paper's baseline: a PID on each component of velocity, with position fed back into the wanted velocity.

    Gains: position, P, I, D, attitude stiffness, attitude damping. They may have one row a vehicle.
    """

    GAINS = (2.4, 13.61, 96.05, 1.14, 165.45, 22.78)

    def __init__(self, count: int, gains: Array | tuple[float, ...] = GAINS) -> None:
        self._gains = np.broadcast_to(gains, (count, 6)).T
        self._integral = np.zeros((count, 3))

    def wrench(self, desired: Desired, sensed: Sensed) -> Array:
        position, proportional, integral, derivative = self._gains[:4, :, None]
        lag = desired.velocity - sensed.velocity
        error = lag + position * (desired.position - sensed.position)
        error_rate = desired.acceleration - sensed.acceleration + position * lag
        self._integral = limit_length(self._integral + integral * error * CONTROL_PERIOD, _MAX_CORRECTION)
        acceleration = self._integral + limit_length(proportional * error + derivative * error_rate, _MAX_CORRECTION)
        rate_error = np.outer(desired.yaw_rate, [0, 0, 1]) - sensed.body_rates
        yaw_error = wrap_angle(desired.yaw - heading(sensed.rotation))
        return wrench_for(acceleration, yaw_error, sensed.rotation, rate_error, *self._gains[4:])


class Geometric:
    """A geometric controller with acceleration and body-rate feed-forward and a disturbance observer.

    Gains: position, velocity, observer bandwidth, attitude stiffness, attitude damping.
    """

    GAINS = (28.1, 8.59, 20.16, 215.4, 24.03)

    def __init__(self, count: int, gains: Array | tuple[float, ...] = GAINS) -> None:
        self._gains = np.broadcast_to(gains, (count, 5)).T
        self._observer = DisturbanceObserver(count, self._gains[2])
        self._thrust = np.full(count, HOVER_WRENCH[0])

    def wrench(self, desired: Desired, sensed: Sensed) -> Array:
        disturbance = self._observer.update(sensed.acceleration, sensed.rotation, self._thrust)
        wrench = geometric_wrench(desired, sensed, disturbance, self._gains)
        self._thrust = wrench[:, 0]
        return wrench


def geometric_wrench(desired: Desired, sensed: Sensed, disturbance: Array, gains: Array) -> Array:
    """The geometric law for a given disturbance estimate. It also labels the actor's pre-training pairs."""
    position, velocity, _, stiffness, damping = gains
    correction = position[:, None] * (desired.position - sensed.position)
    correction += velocity[:, None] * (desired.velocity - sensed.velocity)
    acceleration = desired.acceleration - disturbance + limit_length(correction, _MAX_CORRECTION)
    jerk = to_body(sensed.rotation, desired.jerk) / GRAVITY
    rate_error = np.stack([-jerk[:, 1], jerk[:, 0], desired.yaw_rate], axis=1) - sensed.body_rates
    yaw_error = wrap_angle(desired.yaw - heading(sensed.rotation))
    return wrench_for(acceleration, yaw_error, sensed.rotation, rate_error, stiffness, damping)
