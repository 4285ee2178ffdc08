"""What is true of the simulated rig and its cue, which the controller is never told: a rig file's `[sim]` table."""

from pydantic import Field

from drivers.cues.tables import Coordinates, PredictedPath
from drivers.specs import Positive, Settings
from drivers.zoom import ZoomTable

SHIMMER_S = 0.08  # how long the air holds a shape


class SimAxis(Settings):
    reversed: bool | None = None  # None: as the rig file states
    encoder_reversed: bool = False  # the encoder counts against the command
    speeds: tuple[Positive, ...] = ()  # the true deg/s of each speed code
    speed_scale: Positive = 1.0  # true speed over commanded speed
    stalled: bool = False
    mount_hz: float | None = Field(default=None, ge=1, le=100)  # in place of the one for both axes


class SimCue(Settings):
    """A scenario's `[cue]`: the target reports where it is or, with a `path`, has been predicted."""

    rate_hz: float = Field(default=4, ge=0.2, le=50)
    delay_ms: float = Field(default=300, ge=0, le=5000)
    bias_m: tuple[float, float, float] = (0.0, 0.0, 0.0)  # east, north and up
    noise_m: float = Field(default=0.3, ge=0, le=100)  # RMS on each
    silent_s: tuple[tuple[float, float], ...] = ()  # from and until, in the scenario
    path: PredictedPath | None = None


class SimSettings(Settings):
    # None: as the rig file states.
    latency_ms: float | None = Field(default=None, ge=0, le=2000)
    command_delay_ms: float | None = Field(default=None, ge=0, le=2000)
    response_time_ms: float | None = Field(default=None, ge=0, le=2000)
    focal_length_mm: float | None = Field(default=None, ge=0.1, le=100_000)
    roll: float | None = Field(default=None, ge=-360, le=360)
    mirrored: bool | None = None
    distortion: float | None = Field(default=None, ge=-0.2, le=0.2)  # share by which the corners move outwards
    max_acceleration: float | None = Field(default=None, gt=0, le=100_000)
    heading: float | None = Field(default=None, ge=-360, le=360)
    base_pitch: float | None = Field(default=None, ge=-90, le=90)
    base_roll: float | None = Field(default=None, ge=-180, le=180)
    site: Coordinates | None = None

    place: tuple[float, float, float] = (0.0, 0.0, 0.0)  # metres right of, ahead of and above the scenario's own camera
    facing: float = Field(default=0, ge=-360, le=360)  # degrees that the head's zero is right of the scenario's "ahead"
    ceiling: bool = False  # hung upside down, so that both axes turn the other way and the picture is inverted
    azimuth: SimAxis = SimAxis()
    pitch: SimAxis = SimAxis()
    report_period_ms: float = Field(default=10, ge=1, le=1000)
    encoder_step: float = Field(default=0.0002, ge=0)
    backlash: float = Field(default=0, ge=0)
    reports_position: bool = True
    reports_speed: bool = True
    zoom_table: ZoomTable = ()  # gives the head a zoom lens, whose focal length it reports by this table
    true_zoom_table: ZoomTable = ()
    zoom_s: float = Field(default=4, ge=0.2, le=60)  # from end to end at full speed
    nearest_focus_m: float | None = Field(default=None, ge=1, le=1000)  # makes range matter to that lens's focus

    loop_damping: float | None = Field(default=None, ge=0.2, le=1)  # makes the speed loop of second order
    friction: float = Field(default=0, ge=0, le=20)  # deg/s lost at a start or a reversal, until the loop takes it up
    ripple: float = Field(default=0, ge=0, le=0.5)  # share by which the speed varies as the gears turn
    mount_hz: float | None = Field(default=None, ge=1, le=100)  # the camera rings on its mount, beyond the encoder
    mount_damping: float = Field(default=0.05, ge=0.005, le=1)
    gust_deg: float = Field(default=0, ge=0, le=5)  # RMS by which the wind bends that mount

    jitter_ms: float = Field(default=0.3, ge=0, le=1000)  # of delivery
    stamped_on_arrival: bool = False  # the camera has no clock, so the jitter gets into Frame.time
    dropped_frames: float = Field(default=0, ge=0, lt=1)
    noise: float = Field(default=1.5, ge=0, le=30)  # grey levels RMS at 0 dB
    blur_px: float = Field(default=0.6, ge=0, le=20)  # σ of the lens's spot, on the objects
    shimmer_px: float = Field(default=0, ge=0, le=10)  # RMS
    dust: int = Field(default=0, ge=0, le=200)  # specks on the sensor
    rolling_shutter_ms: float = Field(default=0, ge=0, le=100)  # from the top row to the bottom
    auto_exposure: bool = False
    dim_fps: float | None = Field(default=None, ge=1)  # the rate falls to about this, from `dim_from_s` of the scenario
    dim_from_s: float = Field(default=0, ge=0)
    h264_kbit_s: float | None = Field(default=None, ge=10, le=1e6)
    cloud_drift: float = Field(default=0, ge=-20, le=20)  # deg/s to the right

    @property
    def axes(self) -> tuple[SimAxis, SimAxis]:
        return self.azimuth, self.pitch

    def frame_stride(self, fps: float, time: float) -> int:
        """One frame in this many is exposed, at this time in the scenario."""
        return max(round(fps / self.dim_fps), 1) if self.dim_fps and time >= self.dim_from_s else 1


def true_value(hidden: float | None, stated: float) -> float:
    return float(stated if hidden is None else hidden)
