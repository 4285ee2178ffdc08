"""A measured path."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from gimbal.analysis.measure.sightings import length

BRIDGED_S = 4.0  # a longer gap in what is known is left as a gap


@dataclass(frozen=True, kw_only=True)
class Flight:
    """One row a moment, on the first source's clock. Vectors are (n, 3), in metres and seconds."""

    times: np.ndarray
    positions: np.ndarray
    velocities: np.ndarray
    noise: np.ndarray  # σ of the position, from errors that are new at each moment
    bias: np.ndarray  # ... and from those that last, such as the alignment's
    velocity_noise: np.ndarray
    velocity_bias: np.ndarray
    stations: np.ndarray  # how many saw the target
    poor: np.ndarray  # where the geometry gives the range badly

    @cached_property
    def sigma(self) -> np.ndarray:
        """The distance from the truth that is to be expected, as an RMS."""
        return np.hypot(length(self.noise), length(self.bias))

    @cached_property
    def speeds(self) -> np.ndarray:
        return length(self.velocities)

    def only(self, chosen: np.ndarray) -> "Flight":
        return Flight(**{each.name: getattr(self, each.name)[chosen] for each in fields(self)})

    def spans(self, chosen: np.ndarray) -> list[tuple[float, float]]:
        edges = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2)
        return [(float(self.times[a]), float(self.times[b - 1])) for a, b in edges]
