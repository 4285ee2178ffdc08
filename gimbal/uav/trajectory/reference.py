"""What a controller is asked to fly: the desired state, and smooth endless paths for training and judging."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gimbal.uav.arrays import Array, length
from gimbal.uav.attitude import attitude_for
from gimbal.uav.quadrotor import GRAVITY, MASS, UP


class Desired(NamedTuple):
    """One row a vehicle, or one row an instant."""

    position: Array
    velocity: Array
    acceleration: Array
    jerk: Array
    yaw: Array
    yaw_rate: Array

    @property
    def rotation(self) -> Array:
        return attitude_for(self.acceleration, self.yaw)

    @property
    def thrust(self) -> Array:
        return MASS * length(self.acceleration + GRAVITY * UP)


@dataclass(frozen=True)
class Sinusoids:
    """One path a row: x, y, z and yaw are each a sum of sines. The arrays are (path, term, coordinate)."""

    amplitude: Array
    frequency: Array  # rad/s
    phase: Array

    def at(self, times: Array) -> Desired:
        angle = self.frequency * times[..., None, None] + self.phase
        sine, cosine = self.amplitude * np.sin(angle), self.amplitude * self.frequency * np.cos(angle)
        fall = -(self.frequency**2)
        position, velocity, acceleration, jerk = (
            np.einsum("...tc->...c", terms) for terms in (sine, cosine, fall * sine, fall * cosine)
        )
        return Desired(
            position[..., :3],
            velocity[..., :3],
            acceleration[..., :3],
            jerk[..., :3],
            position[..., 3],
            velocity[..., 3],
        )

    @classmethod
    def random(cls, count: int, rng: np.random.Generator) -> "Sinusoids":
        """From hovering to about 5 m/s and 6 m/s²."""
        shape = (count, 2, 4)
        frequency = np.exp(rng.uniform(np.log(0.4), np.log(3.0), shape))
        peak_speed = np.minimum(2.8, 3.6 / frequency) * rng.random(shape) * [1, 1, 0.5, 0.3]
        vigour = rng.uniform(-0.1, 2, (count, 1, 1)).clip(0, 1)
        return cls(vigour * peak_speed / frequency, frequency, rng.uniform(0, 2 * np.pi, shape))


def _level_path(amplitude: tuple[float, float], frequency: tuple[float, float], x_phase: float) -> Sinusoids:
    return Sinusoids(
        np.array([[[*amplitude, 0, 0]]]), np.array([[[*frequency, 0, 0]]]), np.array([[[x_phase, 0, 0, 0]]])
    )


CIRCLE = _level_path((2.0, 2.0), (1.25, 1.25), np.pi / 2)  # radius 2 m, 2.5 m/s
FIGURE_EIGHT = _level_path((1.0, 0.5), (2 * np.pi / 5.5, 4 * np.pi / 5.5), 0.0)  # 2 × 1 m in 5.5 s
