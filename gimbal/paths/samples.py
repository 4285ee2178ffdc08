"""What a reader finds in a file, and how that becomes a path: in order of time, and without the bad fixes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from drivers.cues.fix import Fix
from gimbal.errors import InputError
from gimbal.geodesy import Place, to_local
from gimbal.paths.flight_path import FlightPath
from gimbal.paths.options import HeightsFrom


@dataclass
class Samples:
    format: str
    times: np.ndarray  # seconds; NaN where one is missing, here and below
    coordinates: np.ndarray  # latitude, longitude and height; or east, north and up
    on_earth: bool = True
    heights_from: HeightsFrom = "sea"
    zero_utc: float | None = None  # the Unix time at which `times` is 0
    sigma_m: np.ndarray | None = None
    events: list[tuple[float, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)  # how many points, for each reason

    def drop(self, bad: np.ndarray, reason: str) -> None:
        if bad.any():
            self.left_out[reason] += int(bad.sum())
            self.keep(~bad)

    def keep(self, rows: np.ndarray) -> None:
        self.times, self.coordinates = self.times[rows], self.coordinates[rows]
        self.sigma_m = None if self.sigma_m is None else self.sigma_m[rows]


def from_fixes(format: str, fixes: Sequence[Fix], times: np.ndarray, faults: Counter[str]) -> Samples:
    offsets = [fix.utc - time for fix, time in zip(fixes, times.tolist(), strict=True) if fix.utc is not None]
    return Samples(
        format,
        times,
        np.array([fix[:3] for fix in fixes], float).reshape(-1, 3),
        zero_utc=float(np.median(offsets)) if offsets else None,
        sigma_m=np.array([fix.sigma_m for fix in fixes], float),
        left_out=faults,
    )


def to_path(samples: Samples) -> FlightPath:
    samples.drop(~np.isfinite(samples.times), "no time")
    samples.drop(~np.isfinite(samples.coordinates).all(axis=1), "no position or height")
    samples.keep(np.unique(samples.times, return_index=True)[1])
    left_out = ", ".join(f"{count:,} with {reason}" for reason, count in samples.left_out.most_common())
    if len(samples.times) < 2:
        raise InputError("a path needs two points at different times" + (f"; found {left_out}" if left_out else ""))
    origin = Place(*samples.coordinates[0].tolist()) if samples.on_earth else None
    start = float(samples.times[0])
    return FlightPath(
        samples.times - start,
        samples.coordinates if origin is None else to_local(origin, samples.coordinates),
        origin,
        samples.heights_from,
        None if samples.zero_utc is None else samples.zero_utc + start,
        samples.format,
        tuple((time - start, name) for time, name in samples.events),
        (*samples.notes, *([f"Points left out: {left_out}."] if left_out else [])),
    )
