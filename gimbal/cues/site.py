"""Metres from the camera as a cue in the head's angles, and back."""

import math

from gimbal import geometry
from gimbal.errors import InputError
from gimbal.geodesy import Place, to_local
from gimbal.messages.cues import Cue
from gimbal.rig import Alignment, Pair

NOT_ALIGNED = "the rig is not aligned"
_ALIGNMENT_SIGMA = 0.5  # degrees, where the rig file gives none


def towards(alignment: Alignment, point: geometry.Vector) -> Pair:
    """The head's angles to a point that is east of, north of and above the camera."""
    return geometry.angles(geometry.from_world(alignment, point))


def in_world(alignment: Alignment, angles: Pair) -> geometry.Vector:
    return geometry.to_world(alignment, geometry.direction(float(angles[0]), float(angles[1])))


def pointed(cue: Cue, alignment: Alignment, point: geometry.Vector, sigma_m: float) -> Cue:
    """The same cue with all that follows from its point."""
    (azimuth, pitch), (east, north, up), distance = towards(alignment, point), point, math.hypot(*point)
    sigma = math.hypot(math.degrees(math.atan2(sigma_m, distance)), alignment.sigma or _ALIGNMENT_SIGMA)
    return cue._replace(azimuth=azimuth, pitch=pitch, sigma=sigma, range=distance, east=east, north=north, up=up)


def point_of(alignment: Alignment | None, place: Place) -> geometry.Vector:
    if not alignment:
        raise InputError("The rig is not aligned, so it does not know where that place is.")
    if alignment.height is None:
        raise InputError("The camera's height is not known. Put it in the rig file as alignment.height.")
    if not (abs(place.latitude) <= 90 and abs(place.longitude) <= 180 and abs(place.height) < 1e6):
        raise InputError("A place is a latitude within ±90°, a longitude within ±180° and a height in metres.")
    east, north, up = to_local(Place(alignment.latitude, alignment.longitude, alignment.height), place).tolist()
    return east, north, up
