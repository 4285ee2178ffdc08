"""Vehicles in given conditions: what their sensors read, how late commands act, and whole logged flights."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from gimbal.messages.progress import Progress, unreported
from gimbal.uav.arrays import Array, length
from gimbal.uav.quadrotor import CONTROL_PERIOD, GRAVITY, MASS, MOTOR_LAG, Quadrotors, shaft_power
from gimbal.uav.trajectory.reference import Desired
from gimbal.uav.wind import Wind

HOVER_WRENCH = np.array([MASS * GRAVITY, 0.0, 0.0, 0.0])
MAX_DELAY_PERIODS = 5
TRAINED_WIND, TRAINED_NOISE = 7.0, 0.03  # the most, in m/s and m
_BLOCK = 100  # periods of the reference worked out at a time
# For each metre of position noise: velocity (m/s), acceleration (m/s²), attitude (rad) and body rates (rad/s).
_NOISE_SHARES = np.array([1.0, 0.5, 10.0, 0.2, 2.0])[:, None, None]


class Condition(NamedTuple):
    """The world that one vehicle flies in. Controllers are told none of it."""

    wind: float = 0.0  # m/s
    wind_direction: float = 0.0  # radians from x
    gust: float = 0.0  # standard deviation, m/s
    noise: float = 0.0  # standard deviation of the measured position, m; the other sensors are in proportion
    mass_factor: float = 1.0
    delay: float = 0.0  # s, from a command to the motors
    motor_lag: float = MOTOR_LAG


def random_conditions(count: int, rng: np.random.Generator) -> Array:
    """The conditions of training and tuning, one row a `Condition`."""

    def sometimes(share: float) -> Array:
        return rng.random(count) * (rng.random(count) < share)

    wind = TRAINED_WIND * sometimes(0.85)
    columns = [
        wind,
        rng.uniform(0, 2 * np.pi, count),
        0.3 * wind * sometimes(0.6),
        TRAINED_NOISE * sometimes(0.6) ** 2,
        rng.uniform(0.85, 1.3, count),
        CONTROL_PERIOD * rng.choice(4, count, p=[0.4, 0.25, 0.25, 0.1]),
        MOTOR_LAG + 0.025 * sometimes(0.5),
    ]
    return np.stack(columns, axis=1)


class Sensed(NamedTuple):
    position: Array
    velocity: Array
    acceleration: Array
    rotation: Array
    body_rates: Array


class Controller(Protocol):
    """Flies a fixed number of vehicles through one flight."""

    def wrench(self, desired: Desired, sensed: Sensed) -> Array:
        """Thrust (N) and body torques (N m) for the next control period."""


ControllerMaker = Callable[[int], Controller]  # from the number of vehicles


class Airspace:
    def __init__(self, vehicles: Quadrotors, rng: np.random.Generator) -> None:
        count = len(vehicles.mass)
        self.vehicles = vehicles
        self._rng = rng
        self._wind = Wind(count, rng)
        self._noise = np.zeros((count, 1))
        self._delay = np.zeros(count, int)
        self._sent = np.zeros((MAX_DELAY_PERIODS + 1, count, 4))
        self._period = 0

    def place(self, which: Array, conditions: Array, position: Array, velocity: Array, yaw: Array) -> None:
        wind, direction, gust, noise, mass_factor, delay, motor_lag = conditions.T
        self._wind.set(which, wind, direction, gust)
        self._noise[which, 0] = noise
        self._delay[which] = np.round(delay / CONTROL_PERIOD)
        self._sent[:, which] = HOVER_WRENCH
        self.vehicles.mass[which] = MASS * mass_factor
        self.vehicles.motor_lag[which] = motor_lag
        self.vehicles.place(which, position, velocity, yaw)

    def sense(self) -> Sensed:
        craft = self.vehicles
        position, velocity, acceleration, turn, rates = (
            _NOISE_SHARES * self._noise * self._rng.standard_normal((5, *craft.position.shape), np.float32)
        )
        skew = np.zeros_like(craft.rotation)
        skew[:, (2, 0, 1), (1, 2, 0)] = turn
        return Sensed(
            craft.position + position,
            craft.velocity + velocity,
            craft.acceleration + acceleration,
            craft.rotation + craft.rotation @ (skew - skew.swapaxes(1, 2)),
            craft.body_rates + rates,
        )

    def step(self, wrench: Array) -> None:
        self._sent[self._period % len(self._sent)] = wrench
        arrived = self._sent[(self._period - self._delay) % len(self._sent), np.arange(len(wrench))]
        self._period += 1
        self.vehicles.step(arrived, self._wind.step(CONTROL_PERIOD))


@dataclass(frozen=True)
class FlightLog:
    """True values as (period, vehicle, ...)."""

    time: Array
    position: Array
    position_error: Array
    velocity_error: Array
    power: Array  # at the rotor shafts, W

    def rmse(self, after: float = 0.0) -> Array:
        return np.sqrt((length(self.position_error[self.time >= after]) ** 2).mean(axis=0))


def fly(
    make_controller: ControllerMaker,
    reference: Callable[[Array], Desired],
    seconds: float,
    conditions: Sequence[Condition] | Array,
    seed: int,
    plant: type[Quadrotors] = Quadrotors,
    report: Progress = unreported,
) -> FlightLog:
    """Fly one vehicle in each of `conditions`, starting level with the reference's position and velocity."""
    count = len(conditions)
    controller, airspace = make_controller(count), Airspace(plant(count), np.random.default_rng(seed))
    craft, start = airspace.vehicles, reference(np.zeros(count))
    airspace.place(np.arange(count), np.array(conditions), start.position, start.velocity, start.yaw)
    times = np.arange(0, seconds, CONTROL_PERIOD)
    position, position_error, velocity_error = np.empty((3, len(times), count, 3))
    power = np.empty((len(times), count))
    for first in range(0, len(times), _BLOCK):
        report(first / len(times))
        block = [
            np.broadcast_to(rows, (len(rows), count, *rows.shape[2:]))
            for rows in reference(times[first : first + _BLOCK, None])
        ]
        for n, desired in enumerate(map(Desired, *block), first):
            position[n], power[n] = craft.position, shaft_power(craft.rotor_speeds)
            position_error[n], velocity_error[n] = craft.position - desired.position, craft.velocity - desired.velocity
            airspace.step(controller.wrench(desired, airspace.sense()))
    return FlightLog(times, position, position_error, velocity_error, power)
