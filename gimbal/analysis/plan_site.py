"""Where the camera stands for a plan, and so where the flight is as it sees it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from gimbal.errors import InputError
from gimbal.geodesy import Place, to_places
from gimbal.paths.flight_path import CAMERA_HEIGHT_M, IN_SIGHT_M, FlightPath
from gimbal.rig import Alignment, Rig

_LANDED_MPS = 8.0
_HIGH_M = 100.0
Spot = tuple[float, float, float | None]  # latitude, longitude and, if known, height above the sea


@dataclass(frozen=True)
class Standpoint:
    """The camera, in metres east, north and up from the pad, or from where a drop lands."""

    offset: np.ndarray
    spot: tuple[float, float] | None  # latitude and longitude, where they are known
    alignment: Alignment | None = None  # if the head stands as the rig file has it
    chosen: bool = False  # by the plan, since nothing said where

    @property
    def distance(self) -> float:
        return math.hypot(*self.offset[:2])

    @property
    def bearing(self) -> float:
        return math.degrees(math.atan2(*self.offset[:2])) % 360

    def at(self, distance: float) -> "Standpoint":
        """Nearer or further in the same direction."""
        bearing = math.radians(self.bearing)
        return replace(
            self, offset=np.array([distance * math.sin(bearing), distance * math.cos(bearing), self.offset[2]])
        )


def stand(
    path: FlightPath, rig: Rig, site: Spot | None, pad: Spot | None, at: tuple[float, ...] | None
) -> tuple[FlightPath, Standpoint]:
    """The flight from its pad or landing, and the camera. `at` is the camera's offset from there."""
    if at and site:
        raise InputError("give either --site or --at")
    aligned = None if site or at else rig.alignment
    site = (aligned.latitude, aligned.longitude, aligned.height) if aligned else site
    if site and (pad or path.origin or path.is_from_camera):
        height = CAMERA_HEIGHT_M if pad and site[2] is None else site[2]
        path = path.seen_from(site[0], site[1], height, pad and _start(path, pad, site))
        standpoint = Standpoint(-path.points[path.ground_index], site[:2], aligned)
        if (nearest := np.linalg.norm(path.points, axis=1).min()) > IN_SIGHT_M:
            raise InputError(
                f"the flight is {nearest / 1000:,.0f} km from the camera. Move it with --pad LAT,LON, "
                "or say where the camera stands with --site LAT,LON or --at EAST,NORTH"
            )
    elif site and not aligned:
        raise InputError("the file does not say where on the Earth the flight is; give --pad LAT,LON too")
    elif path.is_from_camera and not at:
        standpoint = Standpoint(-path.points[path.ground_index], None)
    else:
        known = pad or (path.origin and to_places(path.origin, path.points[path.ground_index]).tolist())
        known = known or (rig.alignment and (rig.alignment.latitude, rig.alignment.longitude))
        spot = (known[0], known[1]) if known else None
        # With the sun behind the camera, unless told.
        offset = (*at, CAMERA_HEIGHT_M)[:3] if at else (0, 1 if spot and spot[0] < 0 else -1, CAMERA_HEIGHT_M)
        airborne = path.heights[path.ground_index] - path.ground_height
        standpoint = Standpoint(np.array(offset) - np.array([0, 0, airborne]), spot, chosen=not at)
        if path.heights_from != "ground" and np.linalg.norm(path.velocity(path.times[path.ground_index])) > _LANDED_MPS:
            note = (
                f"It is still flying at {path.ground_height:,.0f} m, which was taken for the ground; "
                "--site with a height settles that."
            )
            path = replace(path, notes=(*path.notes, note))
        elif airborne > _HIGH_M:
            note = f"Its first point or its landing is {airborne:,.0f} m up; --heights sea takes that for the ground."
            path = replace(path, notes=(*path.notes, note))
    return replace(path, points=path.points - path.points[path.ground_index], origin=None), standpoint


def _start(path: FlightPath, pad: Spot, site: Spot) -> Place:
    """Without a height, the pad, or the ground under a drop, is level with the camera's."""
    latitude, longitude, height = pad
    above_ground = float(path.heights[0] - path.ground_height)
    if site[2] is None:
        height = above_ground
    elif height is None:
        height = site[2] - CAMERA_HEIGHT_M + above_ground
    return Place(latitude, longitude, height)
