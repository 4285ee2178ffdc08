"""Puts the stations into one frame of east, north and up."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from gimbal.analysis.measure.options import Options
from gimbal.analysis.measure.sightings import Sightings, length, unit
from gimbal.errors import InputError
from gimbal.geodesy import Place, to_local, to_places

_CLOSEST_M = 0.1


def sited(stations: Sequence[Sightings], options: Options) -> tuple[list[Sightings], Place | None]:
    """The stations with their places, and where on the Earth 0,0,0 is, if that is known."""
    tables = [n for n, station in enumerate(stations) if station.recording is None]
    placed = range(len(stations)) if len(options.at) == len(stations) else tables
    if len(options.at) != len(placed) and (options.at or len(stations) > 1):
        raise InputError(
            f"give one --at EAST,NORTH,UP for each {'table' if tables else 'source'}, in their order: "
            f"there are {len(tables) or len(stations)}, and {len(options.at)} --at"
        )
    at = {n: np.array(place, float) for n, place in zip(placed, options.at, strict=False)}
    sites = {n: site for n, station in enumerate(stations) if (site := _site(station, len(stations) > 1, n in at))}
    origin = Place(*options.origin) if options.origin else None
    if sites and not origin:
        first = min(sites)
        origin = Place(*to_places(sites[first], -at[first]).tolist()) if first in at else sites[first]

    result = []
    for n, station in enumerate(stations):
        if origin and n in sites and n not in at:
            # Each station has its own north and its own level, which turn by 0.009° in a kilometre.
            place, *ends = to_local(origin, to_places(sites[n], np.vstack([np.zeros(3), 1000 * np.eye(3)])))
            station = replace(station, place=place, directions=station.directions @ unit(np.array(ends) - place))
        result.append(replace(station, place=at.get(n, station.place)))
    for a, b in combinations(result, 2):
        if length(a.place - b.place) < _CLOSEST_M:
            raise InputError(f"{a.name} and {b.name} are at the same place, so their lines of sight give no range")
    return result, origin


def _site(station: Sightings, needed: bool, placed: bool) -> Place | None:
    if station.recording is None:
        return None
    alignment = station.recording.rig.alignment
    if needed and not alignment:
        raise InputError(
            f"{station.name}: its rig was not aligned, so it has no true bearings to cross with another station's; "
            "run gimbal align, and copy the [alignment] table into the recording's rig.toml"
        )
    if alignment and alignment.height is None and needed and not placed:
        raise InputError(
            f"{station.name}: the camera's height is not known; add height to [alignment] in the recording's "
            "rig.toml, or give each station's place with --at EAST,NORTH,UP"
        )
    return Place(alignment.latitude, alignment.longitude, alignment.height or 0.0) if alignment else None
