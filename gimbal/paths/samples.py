"""What a reader finds in a file, before it is put in order and rid of its bad fixes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from drivers.cues.fix import Fix
from gimbal.paths.options import HeightsFrom


@dataclass
class Samples:
    format: str
    times: np.ndarray  # seconds; NaN where one is missing, here and below
    coordinates: np.ndarray  # latitude, longitude and height; or east, north and up
    on_earth: bool = True
    heights_from: HeightsFrom | None = "sea"  # None if the file does not say
    zero_utc: float | None = None  # the Unix time at which `times` is 0
    sigma_m: np.ndarray | None = None
    tracks: np.ndarray | None = None  # a number for each point, where a file holds several flights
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
        self.tracks = None if self.tracks is None else self.tracks[rows]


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
