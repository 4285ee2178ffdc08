"""Where something other than the camera says that the target is."""

from typing import NamedTuple

from gimbal.rig import Pair

_NAN = float("nan")


class Cue(NamedTuple):
    """One position of the target. Degrees, metres and seconds; NaN where there is no value."""

    received: float
    time: float  # at which the target was there; a predicted path's lies ahead
    azimuth: float = _NAN  # in the head's angles
    pitch: float = _NAN
    sigma: float = _NAN
    range: float = _NAN
    east: float = _NAN  # of the camera
    north: float = _NAN
    up: float = _NAN
    latitude: float = _NAN
    longitude: float = _NAN
    height: float = _NAN  # as the source gave it
    first: bool = False  # of a new series: those before it no longer hold
    followed: bool = False  # the operator had asked for that
    problem: str = ""  # why it moves nothing


class CueStatus(NamedTuple):
    source: str  # in words
    problem: str = ""  # why it is bad
    followed: bool = False  # the operator has asked for that
    age: float = _NAN
    range: float = _NAN
    angles: Pair | None = None  # the head's, that point at it
    pixel: Pair | None = None  # in the newest frame, or beyond its edge
    note: str = ""  # such as the state of a predicted path
    startable: bool = False  # it is a predicted path
    sightings: int = 0  # kept for aligning
