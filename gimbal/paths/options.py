"""What a path's file may leave unsaid."""

from typing import Literal

from pydantic import Field

from drivers.specs import Settings

HeightsFrom = Literal["sea", "ellipsoid", "ground"]
Role = Literal["time", "latitude", "longitude", "height", "east", "north"]


class PathOptions(Settings):
    """Each is an option of `gimbal path`, and a key beside `file` in a rig or scenario file."""

    unit: Literal["m", "ft", "km", "mm"] | None = None  # of a table's lengths that name none
    time_unit: Literal["s", "ms", "us"] | None = None
    bearing: float | None = Field(default=None, ge=-360, le=360)  # of a distance downrange, or upwind
    vertical: bool = False  # take a table of heights alone as a flight straight up and down
    heights: HeightsFrom | None = None
    vehicle: int | None = Field(default=None, ge=1, le=255)  # the MAVLink system
    track: int | None = Field(default=None, ge=1)  # of several flights in one file
    columns: dict[Role, str] = Field(default_factory=dict)
