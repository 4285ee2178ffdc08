"""The parts of a rig file that drivers read."""

import math
import re
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo, field_validator, model_validator

from drivers.protocols import PixelFormat

Positive = Annotated[float, Field(gt=0)]
MAX_FRAME_SIDE = 8192
_ADDRESS = re.compile(r"\s*((rtsps?|https?|rtmp|srt|tcp|udp|rtp)://|[^\s:]+:\S+@[\w.-]+([:/]\S*)?\s*$)", re.IGNORECASE)


def _bare_host(text: str) -> str:
    host = text.strip().lower()
    if not re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*", host, re.ASCII):
        raise ValueError("expected an IPv4 address or a host name, with no port or prefix")
    return host


Host = Annotated[str, AfterValidator(_bare_host)]


class Settings(BaseModel):
    """A table of a settings file: unknown keys, NaN and infinity are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _of_the_right_kind(cls, value: Any, info: ValidationInfo) -> Any:
        key = info.field_name or ""
        if isinstance(value, bool) and "bool" not in str(cls.model_fields[key].annotation):
            raise ValueError(f"expected a number or text, found {str(value).lower()}")
        # Taken for a name, a port or a file, it would be shown with its password.
        if isinstance(value, str) and _ADDRESS.match(value) and not re.search("ur[li]|host|address|password", key):
            raise ValueError("found a URL; a stream's goes in camera.stream.url")
        return value


class HeadSettings(Settings):
    """A head driver's own table, and what that driver can promise."""

    has_watchdog: ClassVar[bool] = False  # the head brakes by itself 0.1 s after commands cease
    has_trigger: ClassVar[bool] = False
    needs_speed_table: ClassVar[bool] = False  # speeds are codes, so each axis must list `speeds`
    example_speeds: ClassVar[tuple[tuple[float, ...], tuple[float, ...]]] = ((), ())  # azimuth, pitch

    @property
    def address(self) -> str:
        """Names the physical device. Two programs may not hold it, or any part of it between plus signs, at once."""
        raise NotImplementedError

    @property
    def reports_position(self) -> bool:
        return True

    @property
    def period(self) -> float:
        """The shortest time from the start of one exchange to the start of the next."""
        return 0.0

    @property
    def run_on_s(self) -> float:
        """How long the head keeps its speed once it hears no more; infinite if nothing in it ends a command."""
        return 0.1 if self.has_watchdog else math.inf

    def check_axes(self, azimuth: "AxisSpec", pitch: "AxisSpec") -> None:
        """Raises ValueError if this head cannot have such axes."""

    def with_pitch_scaled(self, factor: float) -> dict[str, Any] | None:
        """Of a head whose pitch has no unit of its own: the settings that make each degree this many."""
        return None


class AxisSpec(Settings):
    limits: tuple[float, float] | Literal["continuous"]
    max_speed: float = Field(gt=0, le=2000)
    max_acceleration: float = Field(gt=0, le=100_000)
    speeds: tuple[Positive, ...] = ()  # deg/s of each speed code, slowest first
    reversed: bool = False  # the drive counts leftwards or downwards
    resonance_hz: float | None = Field(default=None, ge=1, le=100)  # at which the camera rings on its mount
    resonance_damping: float = Field(default=0.05, ge=0.005, le=0.5)

    @field_validator("limits", mode="before")
    @classmethod
    def _pair_or_continuous(cls, value: Any) -> Any:
        if value != "continuous" and not (isinstance(value, list | tuple) and len(value) == 2):
            raise ValueError('expected [lowest, highest] in degrees, or "continuous"')
        return value

    @model_validator(mode="after")
    def _rising(self) -> Self:
        low, high = self.travel
        if low >= high:
            raise ValueError(f"limits must be [lowest, highest], not [{low:g}, {high:g}]")
        if list(self.speeds) != sorted(self.speeds):
            raise ValueError("speeds must run from slowest to fastest")
        if self.speeds and self.speeds[0] > self.max_speed:
            raise ValueError("max_speed is below the slowest of speeds, so the axis could never move")
        return self

    @property
    def travel(self) -> tuple[float, float]:
        return (-float("inf"), float("inf")) if self.limits == "continuous" else self.limits

    @property
    def as_driven(self) -> Self:
        """The axis in the drive's own signs."""
        limits = self.limits if self.limits == "continuous" else (-self.limits[1], -self.limits[0])
        return self.model_copy(update={"limits": limits, "reversed": False}) if self.reversed else self


class CameraSpec(Settings):
    width: int = Field(ge=32, le=MAX_FRAME_SIDE)
    height: int = Field(ge=32, le=MAX_FRAME_SIDE)
    fps: float = Field(ge=1, le=1000)
    latency_ms: float = Field(default=20, ge=0, le=2000)  # mid-exposure to delivery
    pixel_format: PixelFormat = "bgr"
    exposure_ms: Positive | None = None  # None leaves the camera as it is
    gain_db: float | None = None

    @property
    def period(self) -> float:
        return 1 / self.fps

    @property
    def frame_bytes(self) -> int:
        return self.width * self.height * (3 if self.pixel_format == "bgr" else 1)
