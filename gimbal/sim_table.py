"""The `[sim]` table of a rig file: what is true of the simulated rig, which the controller is never told."""

from pydantic import Field

from drivers.specs import Positive, Settings


class SimAxis(Settings):
    reversed: bool | None = None  # None: as the rig file states
    encoder_reversed: bool = False  # the encoder counts against the command
    speeds: tuple[Positive, ...] = ()  # the true deg/s of each speed code
    speed_scale: Positive = 1.0  # true speed over commanded speed
    stalled: bool = False


class SimSettings(Settings):
    # None: as the rig file states.
    latency_ms: float | None = Field(default=None, ge=0, le=2000)
    command_delay_ms: float | None = Field(default=None, ge=0, le=2000)
    response_time_ms: float | None = Field(default=None, ge=0, le=2000)
    focal_length_mm: float | None = Field(default=None, ge=0.1, le=100_000)
    roll: float | None = Field(default=None, ge=-360, le=360)
    mirrored: bool | None = None
    heading: float | None = Field(default=None, ge=-360, le=360)
    base_pitch: float | None = Field(default=None, ge=-90, le=90)
    base_roll: float | None = Field(default=None, ge=-180, le=180)

    ceiling: bool = False  # hung upside down, so that both axes turn the other way and the picture is inverted
    azimuth: SimAxis = SimAxis()
    pitch: SimAxis = SimAxis()
    report_period_ms: float = Field(default=10, ge=1, le=1000)
    encoder_step: float = Field(default=0.0002, ge=0)
    backlash: float = Field(default=0, ge=0)
    reports_position: bool = True
    reports_speed: bool = True

    jitter_ms: float = Field(default=0.3, ge=0, le=1000)  # of delivery
    stamped_on_arrival: bool = False  # the camera has no clock, so the jitter gets into Frame.time
    dropped_frames: float = Field(default=0, ge=0, lt=1)
    noise: float = Field(default=1.5, ge=0, le=30)  # grey levels RMS at 0 dB
    blur_px: float = Field(default=0.6, ge=0, le=20)  # σ of the lens's spot, on the objects

    @property
    def axes(self) -> tuple[SimAxis, SimAxis]:
        return self.azimuth, self.pitch


def true_value(hidden: float | None, stated: float) -> float:
    return float(stated if hidden is None else hidden)
