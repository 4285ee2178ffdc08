"""What the user tells a measurement, beside its sources."""

import math
from dataclasses import dataclass

from gimbal.errors import InputError

Triple = tuple[float, float, float]
ALIGNMENT_SIGMA = 0.05  # degrees, for a station that does not say
_FURTHEST_M = 1e6


@dataclass(frozen=True, kw_only=True)
class Options:
    """Metres, degrees and seconds. Places are east, north and up."""

    at: tuple[Triple, ...] = ()  # of each source, or of each table; a recording's is otherwise in its rig
    origin: Triple | None = None  # latitude, longitude and height of 0,0,0
    size: float | None = None  # the target's longest side
    plane: Triple | None = None  # a point east and north, and the course through it, of the flight's vertical plane
    ground: float | None = None  # up, of the ground where the target lands
    track: str = "target"
    start: float = -math.inf  # on the first source's clock
    end: float = math.inf
    alignment_sigma: float | None = None  # None: the rig's own, or ALIGNMENT_SIGMA
    survey_sigma: float = 0.1  # of each station's place
    clock_sigma: float | None = None  # given if the stations' clocks are known to agree

    def __post_init__(self) -> None:
        for name, value, low, high in (
            *(("--at", metres, -_FURTHEST_M, _FURTHEST_M) for place in self.at for metres in place),
            *(("--plane", value, -_FURTHEST_M, _FURTHEST_M) for value in self.plane or ()),
            *zip(["--origin"] * 3, self.origin or (), (-90, -180, -500), (90, 180, 9000), strict=False),
            ("--size", self.size, 0.001, 1000),
            ("--ground", self.ground, -10_000, 10_000),
            ("--alignment-sigma", self.alignment_sigma, 0, 10),
            ("--survey-sigma", self.survey_sigma, 0, 100),
            ("--clock-sigma", self.clock_sigma, 0, 10),
        ):
            if value is not None and not low <= value <= high:
                raise InputError(f"{name}: {value:g} is not between {low:g} and {high:g}")
        if not self.start < self.end:
            raise InputError("--start must come before --end")
        if self.size and self.plane:
            raise InputError("--size and --plane each give the range; give one of them")
