"""A batch of quadrotors: rigid body, four lagging motors, rotor and frame drag, and wind.

SI units. World z points up; the body has x forward, y left and z along the thrust. The constants are those that
RotorPy publishes for the AscTec Hummingbird, so that a controller trained here can be judged there.
"""

import math

import numpy as np

from gimbal.uav.arrays import Array
from tracker.compiling import compiled

GRAVITY = 9.81
UP = np.array([0.0, 0.0, 1.0])
MASS = 0.5
INERTIA = np.array([3.65e-3, 3.68e-3, 7.03e-3])
THRUST_COEFFICIENT = 5.57e-6  # N per (rad/s)²
TORQUE_COEFFICIENT = 1.36e-7  # N m per (rad/s)²
ROTOR_DRAG = 1.19e-4  # N per (rad/s · m/s), in the rotor's plane
INFLOW_DRAG = 2.32e-4  # the same, along its axis
TRANSLATIONAL_LIFT = 3.39e-3  # N per (m/s)², each rotor
FRAME_DRAG = (0.005, 0.005, 0.01)  # N per (m/s)²
MOTOR_LAG = 0.005
MAX_ROTOR_SPEED = 1500.0

_ARM = 0.17 / math.sqrt(2)
_ROTOR_X = np.array([_ARM, _ARM, -_ARM, -_ARM])
_ROTOR_Y = np.array([_ARM, -_ARM, -_ARM, _ARM])
_SPIN = np.array([1.0, -1.0, 1.0, -1.0])
# Thrust and torques to the squares of the rotor speeds.
_MIXER = np.linalg.inv(
    THRUST_COEFFICIENT * np.array([np.ones(4), _ROTOR_Y, -_ROTOR_X, _SPIN * TORQUE_COEFFICIENT / THRUST_COEFFICIENT])
)

CONTROL_PERIOD = 0.01
_SUBSTEPS = 2


class Quadrotors:
    """`count` independent vehicles, hovering at the origin until placed. The arrays are updated in place."""

    def __init__(self, count: int) -> None:
        self._motion = np.zeros((count, 13))
        self.position = self._motion[:, 0:3]
        self.velocity = self._motion[:, 3:6]
        self.quaternion = self._motion[:, 6:10]  # x, y, z, w
        self.body_rates = self._motion[:, 10:13]
        self.rotation = np.zeros((count, 3, 3))  # body to world
        self.acceleration = np.zeros((count, 3))
        self.rotor_speeds = np.zeros((count, 4))
        self.mass = np.full(count, MASS)
        self.motor_lag = np.full(count, MOTOR_LAG)
        self.place(np.arange(count), np.zeros(3))

    def place(self, which: Array, position: Array, velocity: Array | float = 0.0, yaw: Array | float = 0.0) -> None:
        """Put the chosen vehicles level at `position`, with their rotors at hover speed."""
        self._motion[which] = 0.0
        self.position[which] = position
        self.velocity[which] = velocity
        self.quaternion[which, 2] = np.sin(yaw / 2)
        self.quaternion[which, 3] = np.cos(yaw / 2)
        self.acceleration[which] = 0.0
        self.rotor_speeds[which] = np.sqrt(self.mass[which] * GRAVITY / (4 * THRUST_COEFFICIENT))[:, None]
        self.refresh_rotation()

    def step(self, wrench: Array, wind: Array) -> None:
        """Fly one control period. A row of `wrench` is the commanded thrust (N) and three body torques (N m)."""
        wanted_speeds = np.sqrt(np.clip(wrench @ _MIXER.T, 0.0, MAX_ROTOR_SPEED**2))
        _integrate(self._motion, self.rotor_speeds, wanted_speeds, wind, self.mass, self.motor_lag, self.acceleration)
        self.refresh_rotation()

    def refresh_rotation(self) -> None:
        _update_rotations(self._motion, self.rotation)


def shaft_power(rotor_speeds: Array) -> Array:
    """Watts delivered to the four rotors."""
    return TORQUE_COEFFICIENT * (rotor_speeds**3).sum(axis=-1)


@compiled
def _rotation(x: float, y: float, z: float, w: float) -> tuple[float, ...]:
    """The rotation matrix of a quaternion of any length, row by row."""
    s = 2.0 / (x * x + y * y + z * z + w * w)
    return (
        1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w),
        s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w),
        s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y),
    )  # fmt: skip


@compiled
def _update_rotations(motion: Array, rotation: Array) -> None:
    for n in range(len(motion)):
        r = _rotation(motion[n, 6], motion[n, 7], motion[n, 8], motion[n, 9])
        for i in range(9):
            rotation[n, i // 3, i % 3] = r[i]


@compiled
def _derivative(motion: Array, speeds: Array, wind: Array, mass: float, out: Array) -> None:
    x, y, z, w = motion[6], motion[7], motion[8], motion[9]
    p, q, r = motion[10], motion[11], motion[12]
    m = _rotation(x, y, z, w)
    east, north, up = motion[3] - wind[0], motion[4] - wind[1], motion[5] - wind[2]
    air_x = m[0] * east + m[3] * north + m[6] * up
    air_y = m[1] * east + m[4] * north + m[7] * up
    air_z = m[2] * east + m[5] * north + m[8] * up
    airspeed = math.sqrt(air_x * air_x + air_y * air_y + air_z * air_z)
    force_x = -FRAME_DRAG[0] * airspeed * air_x
    force_y = -FRAME_DRAG[1] * airspeed * air_y
    force_z = -FRAME_DRAG[2] * airspeed * air_z
    torque_x = torque_y = torque_z = 0.0
    for rotor in range(4):
        arm_x, arm_y, speed = _ROTOR_X[rotor], _ROTOR_Y[rotor], speeds[rotor]
        local_x, local_y, local_z = air_x - r * arm_y, air_y + r * arm_x, air_z + p * arm_y - q * arm_x
        drag_x, drag_y = -ROTOR_DRAG * speed * local_x, -ROTOR_DRAG * speed * local_y
        lift = speed * (THRUST_COEFFICIENT * speed - INFLOW_DRAG * local_z)
        lift += TRANSLATIONAL_LIFT * (local_x * local_x + local_y * local_y)
        force_x += drag_x
        force_y += drag_y
        force_z += lift
        torque_x += arm_y * lift
        torque_y -= arm_x * lift
        torque_z += arm_x * drag_y - arm_y * drag_x + _SPIN[rotor] * TORQUE_COEFFICIENT * speed * speed
    for i in range(3):
        out[i] = motion[3 + i]
        out[3 + i] = (m[3 * i] * force_x + m[3 * i + 1] * force_y + m[3 * i + 2] * force_z) / mass
    out[5] -= GRAVITY
    out[6] = 0.5 * (w * p + y * r - z * q)
    out[7] = 0.5 * (w * q + z * p - x * r)
    out[8] = 0.5 * (w * r + x * q - y * p)
    out[9] = -0.5 * (x * p + y * q + z * r)
    out[10] = (torque_x - (INERTIA[2] - INERTIA[1]) * q * r) / INERTIA[0]
    out[11] = (torque_y - (INERTIA[0] - INERTIA[2]) * r * p) / INERTIA[1]
    out[12] = (torque_z - (INERTIA[1] - INERTIA[0]) * p * q) / INERTIA[2]


@compiled
def _integrate(
    motion: Array, speeds: Array, wanted: Array, wind: Array, mass: Array, lag: Array, acceleration: Array
) -> None:
    """Midpoint steps for the body. The motors are too stiff for that, so their lag is solved exactly."""
    dt = CONTROL_PERIOD / _SUBSTEPS
    slope, middle, mean_speeds = np.empty(13), np.empty(13), np.empty(4)
    for n in range(len(motion)):
        state = motion[n]
        decay = math.exp(-dt / lag[n])
        for _ in range(_SUBSTEPS):
            for rotor in range(4):
                gap = speeds[n, rotor] - wanted[n, rotor]
                mean_speeds[rotor] = wanted[n, rotor] + gap * (1 - decay) * lag[n] / dt
                speeds[n, rotor] = wanted[n, rotor] + gap * decay
            _derivative(state, mean_speeds, wind[n], mass[n], slope)
            for i in range(13):
                middle[i] = state[i] + 0.5 * dt * slope[i]
            _derivative(middle, mean_speeds, wind[n], mass[n], slope)
            for i in range(13):
                state[i] += dt * slope[i]
        norm = math.sqrt(state[6] ** 2 + state[7] ** 2 + state[8] ** 2 + state[9] ** 2)
        for i in range(6, 10):
            state[i] /= norm
        _derivative(state, speeds[n], wind[n], mass[n], slope)
        for i in range(3):
            acceleration[n, i] = slope[3 + i]
