"""Finds north and level from landmarks whose direction is known both in the world and to the head."""

import math
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from gimbal import geometry
from gimbal.errors import InputError
from gimbal.geodesy import Place, to_local
from gimbal.rig import Alignment, Rig
from gimbal.safety.sun import sun_direction
from gimbal.storage import toml_file
from gimbal.storage.files import read_text
from gimbal.storage.tables import Table, parse_table

MAX_LANDMARKS = 1000
_MAX_BYTES = 1_000_000
_NEAREST_M = 20.0
_SAME_SITE_M = 20.0
_LEAST_SPREAD = 20.0


class Site(NamedTuple):
    latitude: float
    longitude: float
    height: float | None = None  # of the camera, in metres above the sea


@dataclass(frozen=True)
class Landmarks:
    names: list[str]
    seen: np.ndarray  # unit vectors in the head's frame
    world: np.ndarray  # east, north and up


def read_landmarks(path: Path, site: Site) -> Landmarks:
    """Columns: azimuth and pitch; then bearing and elevation, or latitude, longitude and height; and maybe name."""
    table = parse_table(read_text(path, _MAX_BYTES), path, header_with="azimuth")
    if not 2 <= len(table) <= MAX_LANDMARKS:
        raise InputError(f"{path}: has {len(table)} landmarks; expected 2 to {MAX_LANDMARKS}, and 3 or more are better")
    names = table.text("name") if "name" in table.names else [""] * len(table)
    names = [name or f"line {table.line_of(row)}" for row, name in enumerate(names)]
    seen = _directions(table.numbers("azimuth"), _within(table, "pitch", 180))
    if "bearing" in table.names:
        return Landmarks(names, seen, _directions(_within(table, "bearing", 360), _within(table, "elevation", 90)))
    if "latitude" not in table.names:
        raise InputError(f"{path}: needs the columns bearing and elevation, or latitude, longitude and height")
    if site.height is None:
        raise InputError("landmarks with heights need the camera's too: pass --height")
    places = _within(table, "latitude", 90), _within(table, "longitude", 180), table.numbers("height")
    return Landmarks(names, seen, towards(site, names, np.column_stack(places)))


def towards(site: Site, names: list[str], places: np.ndarray) -> np.ndarray:
    """Unit vectors to rows of latitude, longitude and height."""
    assert site.height is not None
    offsets = to_local(Place(site.latitude, site.longitude, site.height), places)
    ranges = np.linalg.norm(offsets, axis=1)
    if ranges.min() < _NEAREST_M:
        raise InputError(f"{names[ranges.argmin()]} is only {ranges.min():.0f} m away; choose a further one")
    return offsets / ranges[:, None]


def align(
    landmarks: Landmarks, site: Site, tolerance: float = 0.5, max_tilt: float = 30
) -> tuple[Alignment, np.ndarray]:
    """The alignment, and by how many degrees each landmark misses under it."""
    seen, world = landmarks.seen, landmarks.world
    if min(_spread(seen), _spread(world)) < _LEAST_SPREAD:
        raise InputError(f"the landmarks lie nearly in one line; two must be {_LEAST_SPREAD:g}° to 160° apart")
    turn, misses = _fit(seen, world)
    if misses.max() > tolerance:
        raise InputError(f"the landmarks disagree by up to {misses.max():.2f}°; {_suspect(landmarks, tolerance)}")
    right, forward, up = turn.as_matrix().T
    if (tilt := math.degrees(math.acos(min(up[2], 1.0)))) > max_tilt:
        raise InputError(
            f"these landmarks would have the head leaning by {tilt:.0f}°. An axis is probably reversed: run "
            "gimbal calibrate and sight them again. If it does lean so, raise --max-tilt"
        )
    heading, pitch = geometry.angles(tuple(forward))
    roll = math.degrees(math.atan2(-right[2], up[2]))
    angles = {"heading": heading % 360, "pitch": pitch, "roll": roll}
    rounded = {key: round(angle, 3) + 0.0 for key, angle in angles.items()}
    sigma = round(max(math.sqrt((misses**2).sum() / (2 * len(misses) - 3)), 0.005), 3) if len(misses) > 2 else None
    return Alignment(**rounded, **site._asdict(), sigma=sigma), misses


def describe(found: Alignment, landmarks: int) -> str:
    """The result, with the sun's place now, which anyone can check by a shadow."""
    sun = sun_direction(time.time(), found.latitude, found.longitude)
    azimuth, pitch = geometry.angles(geometry.from_world(found, sun))
    lines = [
        f"Azimuth 0 is {found.heading:.2f}° from true north and {found.pitch:+.2f}° above level; "
        f"the head's right side is {found.roll:+.2f}° down.",
        f"The sun is now at azimuth {azimuth:.1f}°, pitch {pitch:.1f}°." if sun[2] > 0 else "The sun is now down.",
    ]
    if landmarks == 2:
        lines.append("Two landmarks cannot show a wrong elevation; a third would.")
    return "\n".join(lines)


def save(path: Path, found: Alignment) -> Path:
    """Writes the alignment into the rig file, and returns the backup."""
    return toml_file.update(path, as_values(found, Rig.load(path)), Rig)


def as_values(found: Alignment, rig: Rig) -> dict[str, float | None]:
    stated = found.model_dump(exclude={"sun_margin"}, exclude_none=True)
    values = {f"alignment.{key}": value for key, value in stated.items()}
    return outdated(rig, found.latitude, found.longitude) | values


def outdated(rig: Rig, latitude: float, longitude: float) -> dict[str, float | None]:
    """The keys to take out when the rig is aligned anew at this place: the last site's height would aim it wrongly."""
    keys, last = ["alignment.sigma"], rig.alignment
    if last and math.hypot(*to_local(Place(last.latitude, last.longitude, 0), (latitude, longitude, 0))) > _SAME_SITE_M:
        keys += ["alignment.height", *(["cue.camera_height_m"] if rig.cue and rig.cue.heights != "home" else [])]
    return dict.fromkeys(keys)


def _fit(seen: np.ndarray, world: np.ndarray) -> tuple[Rotation, np.ndarray]:
    turn = Rotation.align_vectors(world, seen)[0]
    return turn, np.degrees(2 * np.arcsin(np.minimum(np.linalg.norm(turn.apply(seen) - world, axis=1) / 2, 1)))


def _suspect(landmarks: Landmarks, tolerance: float) -> str:
    seen, world = landmarks.seen, landmarks.world
    if _fit(seen * (-1, 1, 1), world)[1].max() <= tolerance:
        return "they fit if an axis is reversed, so run gimbal calibrate and sight them again"
    others = (np.arange(len(seen)) != n for n in range(len(seen) if len(seen) > 2 else 0))
    cures = [n for n, kept in enumerate(others) if _fit(seen[kept], world[kept])[1].max() <= tolerance / 2]
    if len(cures) == 1:
        return f"the others agree without {landmarks.names[cures[0]]}, so check that one"
    return "check their figures, that bearings are from true north, and that pitch 0 is square to the azimuth axis"


def _spread(vectors: np.ndarray) -> float:
    """The widest angle between the lines along any two."""
    return math.degrees(math.acos(min(np.abs(vectors @ vectors.T).min(), 1.0)))


def _directions(azimuths: np.ndarray, pitches: np.ndarray) -> np.ndarray:
    return np.array([geometry.direction(*pair) for pair in zip(azimuths.tolist(), pitches.tolist(), strict=True)])


def _within(table: Table, name: str, largest: float) -> np.ndarray:
    values = table.numbers(name)
    if abs(values[row := int(np.abs(values).argmax())]) > largest:
        raise InputError(f"{table.path}, line {table.line_of(row)}: {name} {values[row]:g} is beyond ±{largest:g}°")
    return values
