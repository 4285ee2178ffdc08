"""How objects move: metres right of, ahead of and above the camera, at any array of times."""

import math
from collections.abc import Callable
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from drivers.specs import Settings
from gimbal.errors import InputError
from gimbal.paths.flight_path import CAMERA_HEIGHT_M, FlightPath
from gimbal.paths.options import PathOptions

GRAVITY = 9.81
GROUND = -CAMERA_HEIGHT_M
_STEP = 0.02
_LONGEST_FLIGHT = 1200.0

Metres = Annotated[float, Field(ge=-1e6, le=1e6)]
Seconds = Annotated[float, Field(ge=0, le=1e6)]
Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-180, le=180)]
Point = tuple[Metres, Metres, Metres]


class Line(Settings):
    start: Point
    velocity: Point = (0.0, 0.0, 0.0)

    def positions(self, times: np.ndarray) -> np.ndarray:
        return np.array(self.start) + times[:, None] * np.array(self.velocity)


class Shuttle(Settings):
    """Rests, speeds up, cruises through `centre`, stops and rests; then flies the same leg back, and so on."""

    centre: Point
    speed: float = Field(ge=0, le=1000)
    course: float = 90  # degrees right of straight ahead
    rest_s: Seconds = 1
    speed_up_s: float = Field(default=4, ge=0.01)
    cruise_s: Seconds = 5

    def positions(self, times: np.ndarray) -> np.ndarray:
        legs, into = np.divmod(times, 2 * (self.rest_s + self.speed_up_s) + self.cruise_s)
        length = self.speed_up_s + self.cruise_s
        flown = self._ramp(into - self.rest_s) - self._ramp(into - self.rest_s - length)
        along = self.speed * (flown - length / 2) * (1 - 2 * (legs % 2))
        course = math.radians(self.course)
        return np.array(self.centre) + along[:, None] * np.array([math.sin(course), math.cos(course), 0.0])

    def _ramp(self, times: np.ndarray) -> np.ndarray:
        """Distance covered when the speed rises smoothly from 0 to 1."""
        share = np.clip(times / self.speed_up_s, 0, 1)
        return self.speed_up_s * share**3 * (1 - share / 2) + np.maximum(times - self.speed_up_s, 0)


class Waypoints(Settings):
    """A smooth curve that starts and ends at rest."""

    points: tuple[tuple[Seconds, Metres, Metres, Metres], ...] = Field(min_length=2)

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if np.any(np.diff([point[0] for point in self.points]) <= 0):
            raise ValueError("the times of the points (each one's first number) must rise")
        return self

    def positions(self, times: np.ndarray) -> np.ndarray:
        return _spline(self)(np.clip(times, self.points[0][0], self.points[-1][0]))


@lru_cache(maxsize=32)
def _spline(path: Waypoints) -> Callable[[np.ndarray], np.ndarray]:
    from scipy.interpolate import CubicSpline

    table = np.array(path.points)
    return CubicSpline(table[:, 0], table[:, 1:], bc_type="clamped")


class Flight(PathOptions):
    """A flight log or a simulation, as `gimbal path` reads it."""

    file: Path
    start: Point | None = None  # where its first point is put
    camera: tuple[Latitude, Longitude, Metres] | None = None  # or where on the Earth it is seen from
    heading: float = Field(default=0, ge=-360, le=360)  # the compass bearing of straight ahead
    from_s: float | None = None  # the time in the file at which the scenario begins

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if self.start and self.camera:
            raise ValueError("give either start or camera")
        return self

    @cached_property
    def path(self) -> FlightPath:
        """In metres right, ahead and up."""
        from gimbal.paths.reading import read_path

        path = read_path(self.file, self)
        if self.start:
            return path.starting_at(self.start, -self.heading)
        if self.camera:
            path = path.seen_from(*self.camera)
        elif not path.is_from_camera:
            raise InputError(f"{self.file}: say where this flight is seen from, with the key start or camera")
        return path.turned(-self.heading)

    @cached_property
    def begins_s(self) -> float:
        return self.path.shot_begins_s if self.from_s is None else self.from_s

    def positions(self, times: np.ndarray) -> np.ndarray:
        return self.path.position(times + self.begins_s)


class Ballistic(Settings):
    """Flight under thrust, gravity and drag, down to the ground: off a launch pad, or out of another object."""

    pad: Point | None = None
    carrier: str | None = None
    release_s: Seconds = 1
    thrust: float = Field(default=0, ge=0, le=1000)  # m/s²
    burn_s: Seconds = 0
    lean: tuple[float, float] = (0.0, 0.0)  # of the thrust: degrees right of and beyond the vertical
    terminal_speed: float = Field(default=50, ge=1, le=1000)
    canopy_s: Seconds | None = None  # when the canopy starts to open
    opening_s: float = Field(default=1.5, ge=0.1)
    descent_speed: float = Field(default=7, ge=1, le=1000)
    wind: Point = (0.0, 0.0, 0.0)

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if (self.pad is None) == (self.carrier is None):
            raise ValueError("give either pad or carrier")
        return self

    def opened(self, time: float) -> float:
        """How far the canopy has opened, from 0 to 1."""
        share = 0.0 if self.canopy_s is None else min(max((time - self.canopy_s) / self.opening_s, 0.0), 1.0)
        return share * share * (3 - 2 * share)

    def positions_after(self, times: np.ndarray, start: Point, velocity: Point, floor: float) -> np.ndarray:
        """Follows the flight from its state at release. It ends at the height `floor`."""
        table = _flight(self, start, velocity, floor)
        steps = np.clip((times - self.release_s) / _STEP, 0, len(table) - 1)
        index = np.minimum(steps.astype(int), len(table) - 2)
        into = ((steps - index) * _STEP)[:, None]
        position, speed, next_speed = table[index, 0], table[index, 1], table[index + 1, 1]
        return position + speed * into + (next_speed - speed) * into**2 / (2 * _STEP)


@lru_cache(maxsize=32)
def _flight(path: Ballistic, start: Point, velocity: Point, floor: float) -> np.ndarray:
    """Position and velocity at every step."""
    right, ahead = (math.sin(math.radians(angle)) for angle in path.lean)
    thrust = path.thrust * np.array([right, ahead, 1.0]) / math.hypot(right, ahead, 1.0)
    gravity, wind = np.array([0.0, 0.0, -GRAVITY]), np.array(path.wind)
    position, speed = np.array(start), np.array(velocity)
    table = [(position, speed)]
    for elapsed in np.arange(0, _LONGEST_FLIGHT, _STEP).tolist():
        opened = path.opened(path.release_s + elapsed)
        drag = GRAVITY * ((1 - opened**2) / path.terminal_speed**2 + opened**2 / path.descent_speed**2)
        airspeed = speed - wind + (gravity + thrust * (elapsed < path.burn_s)) * _STEP
        # Implicit in the drag, which stays stable when a large canopy opens at speed.
        next_speed = wind + airspeed / (1 + drag * math.dist(speed, wind) * _STEP)
        landed = position[2] <= floor and next_speed[2] <= 0
        next_speed *= not landed
        position, speed = position + (speed + next_speed) / 2 * _STEP, next_speed
        table.append((position, speed))
        if landed:
            break
    return np.array(table)


class Sway(Settings):
    """A sine wave on top of a path. It fades in over its first period, so that the object starts undisturbed."""

    amplitude: Point
    period_s: float = Field(ge=0.05)
    phase: float = 0

    def offsets(self, times: np.ndarray) -> np.ndarray:
        share = np.minimum(times / self.period_s, 1)
        fade = share**3 * (10 - 15 * share + 6 * share**2)
        wave = fade * np.sin(2 * np.pi * times / self.period_s + math.radians(self.phase))
        return wave[:, None] * np.array(self.amplitude)
