"""What a measurement gives."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from gimbal.analysis.measure.figures import Figures
from gimbal.analysis.measure.flight import Flight
from gimbal.analysis.measure.sightings import NEAR_S, Sightings, nearest
from gimbal.geodesy import Place


class TimedEvent(NamedTuple):
    name: str
    time: float  # on the first source's clock
    frames: tuple[int | None, ...]  # of each source; None for a table, or where it has no frame so near
    how: str
    edited: bool

    @property
    def title(self) -> str:
        return self.name[:1].upper() + self.name[1:]


class Station(NamedTuple):
    sightings: Sightings
    place: np.ndarray
    offset: float  # seconds to add to its times, to get the first source's
    offset_sigma: float
    stated_offset: float  # the same, by the clocks alone
    alignment_sigma: float  # degrees

    @property
    def clock_ahead(self) -> float:
        """Seconds ahead of the first source's clock."""
        return self.stated_offset - self.offset


class Angles(NamedTuple):
    """The first station's smoothed line of sight, in degrees."""

    times: np.ndarray
    bearings: np.ndarray
    elevations: np.ndarray
    bearing_rates: np.ndarray
    elevation_rates: np.ndarray
    sigma: np.ndarray

    def at(self, time: float) -> tuple[float, float] | None:
        row = nearest(self.times, np.array(time))
        return (self.bearings[row], self.elevations[row]) if abs(self.times[row] - time) <= NEAR_S else None


@dataclass(frozen=True, kw_only=True)
class Measurement:
    stations: list[Station]
    angles: Angles
    figures: Figures | None  # None where nothing gives the range
    events: list[TimedEvent]
    range_from: str  # "stations", "cue", "size", "plane", "ground", or "" for none
    basis: str  # in words: what it rests on, and what it assumed
    warnings: list[str]
    origin: Place | None
    origin_name: str
    above_sea: bool  # whether the origin's height is known

    @property
    def flight(self) -> Flight | None:
        return self.figures.flight if self.figures else None

    @property
    def simulated(self) -> bool:
        """If any source was."""
        return any(each.sightings.recording.simulated for each in self.stations if each.sightings.recording is not None)

    @property
    def aligned(self) -> bool:
        """If not, angles are the head's own, and metres are right of, ahead of and above its zero."""
        return self.stations[0].sightings.aligned

    @property
    def angle_names(self) -> tuple[str, str]:
        return ("bearing", "elevation") if self.aligned else ("head_azimuth", "head_pitch")

    @property
    def angle_titles(self) -> tuple[str, str]:
        return ("True bearing", "Elevation") if self.aligned else ("Head azimuth", "Head pitch")

    @property
    def axis_names(self) -> tuple[str, str, str]:
        return ("east", "north", "up") if self.aligned else ("right", "ahead", "up")

    def utc(self, time: float) -> datetime | None:
        recording = self.stations[0].sightings.recording
        return recording.started + timedelta(seconds=time) if recording is not None else None
