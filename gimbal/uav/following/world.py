"""Quadrotors that hold 5 m and take speed commands, each above its own ground and target."""

from dataclasses import dataclass

import numpy as np

from gimbal.uav.arrays import Array, heading
from gimbal.uav.attitude import DisturbanceObserver, wrench_for
from gimbal.uav.following.camera import Camera, in_view, project
from gimbal.uav.following.targets import PERIOD
from gimbal.uav.quadrotor import CONTROL_PERIOD, GRAVITY, MASS, Quadrotors
from gimbal.uav.wind import Wind

ALTITUDE = 5.0
MAX_SPEED = 2.0  # on each axis
MAX_ACCELERATION = 5.0  # on each axis
SPEED_LAG = 0.3  # the autopilot's time constant
_TILT_STIFFNESS, _TILT_DAMPING = 400.0, 40.0  # a lag of 0.1 s
_HEIGHT_GAIN = 1.5
_OBSERVER_BANDWIDTH = 10.0


@dataclass(frozen=True)
class Mount:
    """How the camera is carried."""

    level: bool  # held level, as on a gimbal; otherwise it tilts with the body
    delayed: bool  # a picture arrives one period after it was taken


BODY_FIXED = Mount(level=False, delayed=True)
LEVEL = Mount(level=True, delayed=False)


@dataclass(frozen=True)
class View:
    """All that a pilot is told, one row a vehicle: the newest picture and the vehicle's own state."""

    image: Array
    camera_position: Array  # when the picture was taken
    camera_rotation: Array
    position: Array  # now
    velocity: Array
    acceleration: Array


class World:
    def __init__(self, count: int, mount: Mount, rng: np.random.Generator) -> None:
        self.count = count
        self.mount = mount
        self.vehicles = Quadrotors(count)
        self.wind = Wind(count, rng)
        self.target = np.zeros((count, 2))
        self._grounds: dict[int, Array] = {}
        self._camera = Camera(rng)
        self._observer = DisturbanceObserver(count, _OBSERVER_BANDWIDTH)
        self._thrust = np.zeros(count)
        self._pictured_from = np.zeros((count, 3))
        self._pictured_rotation = np.tile(np.eye(3), (count, 1, 1))
        self._pictured_target = np.zeros((count, 2))

    def place(self, index: int, ground: Array, target: Array, offset: Array | float = 0.0) -> None:
        """Start one vehicle again, hovering `offset` away from above its target."""
        which = np.array([index])
        self._grounds[index] = ground
        self.target[index] = target
        self.vehicles.place(which, np.append(target + offset, ALTITUDE))
        self._observer.estimate[index] = 0.0
        self._thrust[index] = MASS * GRAVITY
        self._expose(which)

    def step(self, speeds: Array, target: Array) -> None:
        """Fly one period at the commanded horizontal `speeds`, while the targets move to `target`."""
        if self.mount.delayed:
            self._expose(slice(None))
        wanted_velocity = np.zeros((self.count, 3))
        wanted_velocity[:, :2] = np.clip(speeds, -MAX_SPEED, MAX_SPEED)
        wind = self.wind.step(PERIOD)
        for _ in range(round(PERIOD / CONTROL_PERIOD)):
            self.vehicles.step(self._autopilot(wanted_velocity), wind)
        self.target[:] = target
        if not self.mount.delayed:
            self._expose(slice(None))

    def pictures(self) -> Array:
        poses = zip(self._pictured_from, self._pictured_rotation, self._pictured_target, strict=True)
        return np.stack([self._camera.picture(self._grounds[i], *pose) for i, pose in enumerate(poses)])

    def view(self) -> View:
        return View(
            image=self.pictures(),
            camera_position=self._pictured_from.copy(),
            camera_rotation=self._pictured_rotation.copy(),
            position=self.vehicles.position.copy(),
            velocity=self.vehicles.velocity.copy(),
            acceleration=self.vehicles.acceleration.copy(),
        )

    @property
    def error(self) -> Array:
        """The true horizontal offset from each vehicle to its target."""
        return self.target - self.vehicles.position[:, :2]

    @property
    def target_pixels(self) -> Array:
        """Where each target truly is in the newest picture."""
        return project(self._pictured_target, self._pictured_from, self._pictured_rotation)

    @property
    def target_in_view(self) -> Array:
        return in_view(self.target_pixels)

    def _expose(self, which: Array | slice) -> None:
        self._pictured_from[which] = self.vehicles.position[which]
        self._pictured_target[which] = self.target[which]
        if not self.mount.level:
            self._pictured_rotation[which] = self.vehicles.rotation[which]

    def _autopilot(self, wanted_velocity: Array) -> Array:
        craft = self.vehicles
        wanted_velocity[:, 2] = _HEIGHT_GAIN * (ALTITUDE - craft.position[:, 2])
        acceleration = ((wanted_velocity - craft.velocity) / SPEED_LAG).clip(-MAX_ACCELERATION, MAX_ACCELERATION)
        acceleration -= self._observer.update(craft.acceleration, craft.rotation, self._thrust)
        wrench = wrench_for(
            acceleration, -heading(craft.rotation), craft.rotation, -craft.body_rates, _TILT_STIFFNESS, _TILT_DAMPING
        )
        self._thrust = wrench[:, 0]
        return wrench
