"""The `[sim]` table of a rig file: what is true of the simulated rig, which the controller is never told."""

from pydantic import Field

from drivers.specs import Positive, Settings


class SimSettings(Settings):
    # None: as the rig file states.
    latency_ms: float | None = Field(default=None, ge=0, le=2000)
    command_delay_ms: float | None = Field(default=None, ge=0, le=2000)
    response_time_ms: float | None = Field(default=None, ge=0, le=2000)
    focal_length_mm: Positive | None = None

    report_period_ms: float = Field(default=10, ge=1, le=1000)
    encoder_step: float = Field(default=0.0002, ge=0)
    backlash: float = Field(default=0, ge=0)
    reports_position: bool = True
    jitter_ms: float = Field(default=0.3, ge=0)
    dropped_frames: float = Field(default=0, ge=0, lt=1)
