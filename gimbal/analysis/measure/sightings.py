"""What one station saw: directions to one point of the target, on the station's own clock."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from gimbal.errors import InputError
from gimbal.storage.tables import read_table

if TYPE_CHECKING:
    from gimbal.recording.reader import Recording

MAX_SIGHTINGS = 500_000
MAX_SECONDS = 86_400
NEAR_S = 0.25  # a frame further than this from a moment does not show it
_MAX_BYTES = 100_000_000


class Event(NamedTuple):
    name: str
    time: float
    how: str


@dataclass(frozen=True, kw_only=True)
class Sightings:
    name: str
    times: np.ndarray
    directions: np.ndarray  # unit vectors: east, north and up if `aligned`, otherwise the head's right, ahead and up
    place: np.ndarray = field(default_factory=lambda: np.zeros(3))
    aligned: bool = True
    alignment_sigma: float | None = None  # degrees
    sizes: np.ndarray | None = None  # radians across the target's longest side; NaN where not known
    ranges: np.ndarray | None = None  # metres, from a cue; likewise
    events: tuple[Event, ...] = ()  # those that its pictures show
    remarks: tuple[str, ...] = ()
    recording: "Recording | None" = None
    boxes: np.ndarray | None = None  # of what was measured, for each row of its telemetry

    def only(self, chosen: np.ndarray | slice) -> Self:
        sizes, ranges = (None if each is None else each[chosen] for each in (self.sizes, self.ranges))
        return replace(self, times=self.times[chosen], directions=self.directions[chosen], sizes=sizes, ranges=ranges)


def read_bearings(path: Path) -> Sightings:
    """A table of time, bearing and elevation. A row with no angles is a moment when the target was not seen."""
    table = read_table(path, _MAX_BYTES)
    if len(table) > MAX_SIGHTINGS:
        raise InputError(f"{path}: has {len(table):,} rows; the limit is {MAX_SIGHTINGS:,}")
    rows = table.columns(("time", "bearing", "elevation"), gaps=True)
    for column, name, largest in ((1, "bearing", 720), (2, "elevation", 90)):
        if (beyond := np.abs(rows[:, column]) > largest).any():
            row = int(beyond.argmax())
            raise InputError(f"{path}, line {table.line_of(row)}: {name} {rows[row, column]:g} is beyond ±{largest}°")
    seen = np.flatnonzero(np.isfinite(rows[:, 1:]).all(axis=1))
    if not len(seen):
        raise InputError(f"{path}: no row has both a bearing and an elevation")
    if (untimed := np.isnan(rows[seen, 0])).any():
        raise InputError(f"{path}, line {table.line_of(seen[untimed.argmax()])}: has angles but no time")
    seen = seen[np.argsort(rows[seen, 0], kind="stable")]
    steps = np.diff(rows[seen], axis=0, prepend=np.nan)
    if (twice := (steps[:, 0] == 0) & steps.any(axis=1)).any():
        row = seen[twice.argmax()]
        raise InputError(
            f"{path}, line {table.line_of(row)}: time {rows[row, 0]:.15g} comes twice, with different angles; "
            "give each station a file of its own, with times to enough decimals"
        )
    times, bearings, elevations = rows[seen[steps[:, 0] != 0]].T
    if (span := times[-1] - times[0]) > MAX_SECONDS:
        raise InputError(f"{path}: its times span {span:,.0f}; they must be seconds, and span a day at most")
    return Sightings(name=path.name, times=times, directions=directions_of(bearings, elevations))


def directions_of(bearings: np.ndarray | float, elevations: np.ndarray | float) -> np.ndarray:
    across, up = np.radians(bearings), np.radians(elevations)
    return np.stack([np.sin(across) * np.cos(up), np.cos(across) * np.cos(up), np.sin(up)], axis=-1)


def angles_of(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bearings from 0 to 360, and elevations."""
    east, north, up = np.moveaxis(vectors, -1, 0)
    return np.degrees(np.arctan2(east, north)) % 360, np.degrees(np.arctan2(up, np.hypot(east, north)))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(length(vectors), 1e-300)[..., None]


def length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))


def across(directions: np.ndarray) -> np.ndarray:
    """For each direction, the unit vectors to its right and above it: (..., 2, 3)."""
    right = unit(np.cross(directions, (1e-12, 0.0, 1.0)))
    return np.stack([right, np.cross(right, directions)], axis=-2)


def interpolated(times: np.ndarray, known_times: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.column_stack([np.interp(times, known_times, axis) for axis in vectors.T])


def nearest(known_times: np.ndarray, times: np.ndarray) -> np.ndarray:
    return np.searchsorted((known_times[1:] + known_times[:-1]) / 2, times)
