"""The parts of a rig file or a scenario that place a cue on the Earth."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AwareDatetime, ConfigDict, Field, field_validator, model_validator

from drivers.specs import Settings

Coordinates = tuple[  # latitude, longitude and metres above the sea
    Annotated[float, Field(ge=-90, le=90)],
    Annotated[float, Field(ge=-180, le=180)],
    Annotated[float, Field(ge=-500, le=100_000)],
]


class PredictedPath(Settings):
    model_config = ConfigDict(extra="allow")  # the options of `gimbal path`, which are checked when the file is read

    file: Path
    origin: Coordinates | None = None  # where it begins: the pad or the drop point
    offset_m: tuple[float, float, float] | None = None  # the same, east and north of and above the camera
    start: Literal["key", "lift-off"] | AwareDatetime = "lift-off"

    @field_validator("start", mode="wrap")
    @classmethod
    def _says_what_it_takes(cls, value: Any, validate: Any) -> Any:
        try:
            if not isinstance(value, int | float):
                return validate(value.lower() if isinstance(value, str) and not value[:1].isdigit() else value)
        except ValueError:
            pass
        raise ValueError('expected "key", "lift-off", or a time with its zone, such as 2027-05-01T14:30:00Z')

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if self.origin and self.offset_m:
            raise ValueError("give either origin or offset_m")
        return self
