"""A flight, recorded or predicted: where the target is at each time."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from gimbal.errors import InputError
from gimbal.geodesy import Place, to_local, to_places
from gimbal.paths.options import HeightsFrom

CAMERA_HEIGHT_M = 2.0  # above the ground, where nothing says
_AT_REST_MPS = 3.0
_WAITING_S = 60.0
_DROP_M = 50.0
_SELECTING_S = 2.0
IN_SIGHT_M = 200_000.0
_UNDER_WAY_M = {False: 0.05, True: 8.0}  # from the start: of a simulation, and of a log, whose fixes wander


@dataclass(frozen=True, eq=False)
class FlightPath:
    times: np.ndarray  # seconds, rising from 0
    points: np.ndarray  # metres east, north and up from the origin
    origin: Place | None = None  # None if the file does not say where on the Earth it is
    heights_from: HeightsFrom = "ground"  # the ground is that of the pad or of home
    start_utc: float | None = None
    format: str = ""
    events: tuple[tuple[float, str], ...] = ()
    notes: tuple[str, ...] = ()  # what was left out or assumed
    logged: bool = False  # from a GPS receiver, not from a simulation

    @property
    def seconds(self) -> float:
        return float(self.times[-1])

    @cached_property
    def places(self) -> np.ndarray | None:
        """Latitude, longitude and height."""
        return None if self.origin is None else to_places(self.origin, self.points)

    @property
    def heights(self) -> np.ndarray:
        return (self.points if self.places is None else self.places)[:, 2]

    @property
    def is_from_camera(self) -> bool:
        """Whether its origin can be a camera, as in what `gimbal measure` writes; a simulation's is its pad."""
        return self.origin is None and 1 < math.hypot(*self.points[0, :2]) < IN_SIGHT_M

    @property
    def starts_at_rest(self) -> bool:
        return math.dist(self.points[0], self.points[1]) < _AT_REST_MPS * self.times[1] or self.liftoff_s > 0

    @cached_property
    def liftoff_s(self) -> float:
        """When it leaves the place where it last waited; 0 if it is moving from the start, or never moves."""
        under_way, away = _UNDER_WAY_M[self.logged], np.linalg.norm(self.points - self.points[0], axis=1)
        far = int(np.argmax(away > away.max() / 4))
        # A log may begin long before, while its heights settle and the aircraft is carried out.
        earlier = np.searchsorted(self.times, self.times[: far + 1] - _WAITING_S, "right").clip(1) - 1
        still = np.linalg.norm(self.points[: far + 1] - self.points[earlier], axis=1) < under_way / 2
        rest = earlier[np.flatnonzero(still)[-1]]
        times, away = self.times[rest:], np.linalg.norm(self.points[rest:] - self.points[rest], axis=1)
        if not (gone := int(np.argmax(away > under_way))):
            return 0.0
        speeds = np.diff(away[: gone + 1]) / np.diff(times[: gone + 1])
        return float(times[np.flatnonzero(np.append(True, speeds < 0.1 * speeds[-1]))[-1]])

    @property
    def shot_begins_s(self) -> float:
        """Shortly before lift-off, so that there is time to select the target."""
        return self.liftoff_s - _SELECTING_S if self.starts_at_rest else 0.0

    def position(self, times: ArrayLike) -> np.ndarray:
        """On a smooth curve through the points, which the first call fits. It rests at its ends before and after."""
        return self._curve(np.clip(np.asarray(times, float), 0, self.seconds), 0)

    def velocity(self, times: ArrayLike) -> np.ndarray:
        return self._rate(np.asarray(times, float), 1)

    def acceleration(self, times: ArrayLike) -> np.ndarray:
        return self._rate(np.asarray(times, float), 2)

    def turned(self, degrees: float) -> Self:
        """Clockwise about its origin. Like `starting_at`, it gives a path that is no longer tied to the Earth."""
        sin, cos = math.sin(math.radians(degrees)), math.cos(math.radians(degrees))
        return replace(self, points=self.points @ np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]), origin=None)

    def starting_at(self, start: ArrayLike, turn: float = 0.0) -> Self:
        """The same flight from another first point, turned clockwise about it."""
        points = self.turned(turn).points
        return replace(self, points=points - points[0] + np.asarray(start, float), origin=None, heights_from="ground")

    def seen_from(self, latitude: float, longitude: float, height: float | None, pad: Place | None = None) -> Self:
        """The path with a camera as its origin. `pad` moves the first point there: a launch pad or a drop point.

        Without a pad, a path that is not on the Earth is taken to be measured from the camera. Unless both its
        heights and the camera's are above the sea, its ground is taken to be the camera's.
        """
        if pad is not None:
            site = Place(latitude, longitude, pad.height + CAMERA_HEIGHT_M if height is None else height)
            places = to_places(pad, self.points - self.points[0])
        elif self.places is None:
            if not self.is_from_camera:
                raise InputError("the path does not say where on the Earth it starts; give its pad or drop point")
            return replace(self, origin=Place(latitude, longitude, height or 0.0))
        else:
            ground = self.ground_height
            site = Place(latitude, longitude, ground + CAMERA_HEIGHT_M if height is None else height)
            places = self.places
            if self.heights_from != "sea":
                places = places + np.array([0, 0, site.height - CAMERA_HEIGHT_M - ground])
        return replace(self, points=to_local(site, places), origin=site, heights_from="sea")

    @property
    def ground_index(self) -> int:
        """The point that is on the ground: the first, or the last if the flight is a drop."""
        return -1 if self.heights[0] - self.heights[-1] > _DROP_M else 0

    @property
    def ground_height(self) -> float:
        return 0.0 if self.heights_from == "ground" else float(self.heights[self.ground_index])

    def _rate(self, times: np.ndarray, order: int) -> np.ndarray:
        within = np.clip(times, 0, self.seconds)
        return self._curve(within, order) * (within == times)[..., None]

    @cached_property
    def _curve(self) -> Callable[[np.ndarray, int], np.ndarray]:
        from gimbal.paths.smoothing import smooth_curve  # scipy takes half a second to import

        return smooth_curve(self.times, self.points, self.logged)
