"""What a path's file may leave unsaid."""

from typing import Literal

from pydantic import Field

from drivers.specs import Settings

HeightsFrom = Literal["sea", "ellipsoid", "ground"]
Role = Literal["time", "latitude", "longitude", "height", "east", "north"]


class PathOptions(Settings):
    """Each is an option of `gimbal path`, and a key beside `file` in a rig or scenario file."""

    unit: Literal["m", "ft"] | None = None  # of a table's lengths that name none
    time_unit: Literal["s", "ms", "us"] | None = None
    bearing: float | None = Field(default=None, ge=-360, le=360)  # of a flight that is given as a distance downrange
    heights: HeightsFrom | None = None
    vehicle: int | None = Field(default=None, ge=1, le=255)  # the MAVLink system
    track: int | None = Field(default=None, ge=1)  # of several in a GPX or KML file
    columns: dict[Role, str] = Field(default_factory=dict)
