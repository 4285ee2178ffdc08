"""The rig file: one camera, one head, and what surrounds them."""

import math
import re
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator

from drivers.cues.tables import PredictedPath
from drivers.registry import Kind, available, driver_class
from drivers.specs import AxisSpec, CameraSpec, HeadSettings, Positive, Settings
from drivers.zoom import Points
from gimbal.errors import InputError
from gimbal.sim_table import SimSettings
from gimbal.storage import toml_file
from gimbal.storage.files import file_or_shipped

VERSION = 1
MOST_KEEP_OUTS = 64
Pair = tuple[float, float]
_UNMOVING = {"limits": (-1.0, 1.0), "max_speed": 1, "max_acceleration": 1}


class _Device(Settings):
    """A table that may name a driver, whose own settings are in a sub-table of the same name."""

    kind: ClassVar[Kind]
    driver: str | None = None
    settings: Any = Field(default=None, exclude=True, repr=False)  # never dumped: it may hold a password

    @model_validator(mode="before")
    @classmethod
    def _with_driver_settings(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        table = dict(table)
        if "settings" in table:
            raise ValueError("a driver's settings go in a table named after the driver")
        if not isinstance(table.get("driver"), str):
            if tables := [
                key for key, value in table.items() if isinstance(value, dict) and key in available(cls.kind)
            ]:
                raise ValueError(f'there is a table for {tables[0]}, but no driver = "{tables[0]}"')
            return table
        name = table["driver"].lower()
        model = driver_class(cls.kind, name).Settings
        try:
            settings = model.model_validate(table.pop(name, {}))
        except ValidationError as error:
            raise ValueError(toml_file.describe(error, model, f"{name}.")) from None
        return table | {"driver": name, "settings": settings}


class CameraRig(CameraSpec, _Device):
    kind = "cameras"
    pixel_size_um: float = Field(ge=0.1, le=1000)
    focal_length_mm: float = Field(ge=0.1, le=100_000)
    roll: float = Field(default=0, ge=-360, le=360)  # degrees that the camera is turned clockwise, seen from behind
    mirrored: bool = False  # the image is flipped left to right
    distortion: float = Field(default=0, ge=-0.2, le=0.2)  # the share by which the lens moves its corners outwards

    @property
    def focal_px(self) -> float:
        return self.focal_length_mm * 1000 / self.pixel_size_um


class HeadRig(_Device):
    kind = "heads"
    settings: HeadSettings | None = Field(default=None, exclude=True, repr=False)
    command_delay_ms: float = Field(default=10, ge=0, le=2000)
    response_time_ms: float = Field(default=15, ge=0, le=2000)
    speed_step: float = Field(default=0, ge=0)
    resume_within_s: float = Field(default=2, ge=0, le=10)  # a shot goes on by itself after a shorter hiccup
    has_own_limits: bool = False  # end stops or limits in the drives make it safe for the head to run on
    azimuth: AxisSpec
    pitch: AxisSpec

    @model_validator(mode="before")
    @classmethod
    def _no_head_needs_no_axes(cls, table: Any) -> Any:
        absent = isinstance(table, dict) and str(table.get("driver")).lower() == "none"
        return {"azimuth": _UNMOVING, "pitch": _UNMOVING} | table if absent else table

    @model_validator(mode="after")
    def _speeds_are_known(self) -> Self:
        for name, axis in zip(("azimuth", "pitch"), self.axes, strict=True):
            if self.settings and self.settings.needs_speed_table and not axis.speeds:
                raise ValueError(f"{name}.speeds is missing; {self.driver} needs the deg/s of each speed code")
            if self.speed_step and not 1 <= axis.max_speed / self.speed_step <= 1e6:
                raise ValueError(f"speed_step must be 0, or between {name}.max_speed and a millionth of it")
        if self.settings:
            self.settings.check_axes(*self.axes)
        return self

    @property
    def axes(self) -> tuple[AxisSpec, AxisSpec]:
        return self.azimuth, self.pitch

    @property
    def absent(self) -> bool:
        return self.driver == "none"

    @property
    def runs_on(self) -> bool:
        """Whether it keeps its last speed when its cable is cut."""
        return bool(self.settings and math.isinf(self.settings.run_on_s))

    def speed_levels(self, axis: AxisSpec) -> np.ndarray:
        """The speeds that this axis can run at, rising from 0; empty if it can run at any."""
        if axis.speeds:
            return np.unique([0.0, *(speed for speed in axis.speeds if speed <= axis.max_speed)])
        if self.speed_step:
            return self.speed_step * np.arange(int(axis.max_speed / self.speed_step + 1e-9) + 1)
        return np.empty(0)


class Alignment(Settings):
    """How the head stands in the world: the yaw, then pitch, then roll that turn north and level into its zero."""

    heading: float = Field(ge=-360, le=360)  # compass bearing of the head's zero azimuth
    pitch: float = Field(default=0, ge=-90, le=90)  # its zero direction is this far above level
    roll: float = Field(default=0, ge=-180, le=180)  # its right side is this far down
    latitude: float = Field(ge=-90, le=90)
    longitude: float = Field(ge=-180, le=180)  # east is positive
    height: float | None = Field(default=None, ge=-500, le=9000)  # of the camera, in metres above the sea
    sigma: float | None = Field(default=None, gt=0, le=10)  # degrees by which all this may be wrong, 1σ
    sun_margin: float = Field(default=5, ge=0, lt=90)  # degrees kept between the sun and the field; 0 switches it off


class CueRig(_Device):
    """What says where the target is: a driver, or a predicted path."""

    kind = "cues"
    path: PredictedPath | None = None
    heights: Literal["sea", "ellipsoid", "home"] = "sea"  # which of the target's heights to use
    camera_height_m: float | None = Field(default=None, ge=-1e4, le=1e4)  # above that same level
    delay_ms: float = Field(default=0, ge=0, le=5000)  # what is known of it; the rest is learned
    sigma_m: float = Field(default=3, ge=0.01, le=1000)  # where the source states none
    stale_s: float = Field(default=2.5, ge=0.2, le=10)
    size_m: float | None = Field(default=None, ge=0.01, le=1000)  # of the target, to zoom by before it is seen

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.driver and self.path:
            raise ValueError("give either a driver or a path")
        return self


class KeepOut(Settings):
    """A cone, in the head's own angles, that the camera's axis never enters."""

    name: str = "keep-out"
    azimuth: float
    pitch: float = Field(ge=-90, le=90)
    radius: float = Field(gt=0, lt=90)


class Trigger(Settings):
    output: Literal["head", "serial"]  # the PLC's trigger bit, or a line of a serial port
    port: str | None = None
    line: Literal["rts", "txd"] = "rts"
    on: tuple[Literal["lock", "mark", "key"], ...] = ("key",)
    pulse_ms: float = Field(default=100, ge=1, le=10_000)

    @model_validator(mode="after")
    def _has_port(self) -> Self:
        if self.output == "serial" and not self.port:
            raise ValueError('port is missing; output = "serial" needs one')
        return self


class RecordedCamera(CameraSpec, _Device):
    kind = "cameras"


class RecordingCamera(Settings):
    """The second camera, which the rig exists to aim."""

    field: tuple[Positive, Positive]  # degrees wide and high
    boresight: Pair = (0.0, 0.0)  # degrees that it looks right of and above the tracking camera
    trigger: Trigger | None = None
    camera: RecordedCamera | None = None  # given if we record it


class RecordingSettings(Settings):
    folder: Path | None = None  # None: Gimbal in the user's documents
    start_at_lock: bool = True  # on real devices
    preroll_s: float = Field(default=5, ge=0, le=60)
    memory_mb: float = Field(default=2000, ge=16, le=64_000)  # cap on the frames held for pre-roll
    jpeg_quality: int | None = Field(default=None, ge=50, le=100)  # None keeps the exact pixels


class Rig(Settings):
    version: Literal[1] = 1
    name: str = ""
    camera: CameraRig
    head: HeadRig
    alignment: Alignment | None = None
    cue: CueRig | None = None
    keep_out: tuple[KeepOut, ...] = Field(default=(), max_length=MOST_KEEP_OUTS)
    presets: dict[str, Pair] = Field(default_factory=dict)
    recording_camera: RecordingCamera | None = None
    recording: RecordingSettings = RecordingSettings()
    calibrated: str | None = None  # when `gimbal calibrate` last wrote this file
    sim: SimSettings = SimSettings()

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Reads a rig file, or the shipped rig of that name."""
        if re.search(r"\w\w:/.*[@?]|://", str(path)) and not Path(path).is_file():  # it may hold a password
            raise InputError("a rig is a file, not a stream's address; to try a stream, give it to --camera")
        file = file_or_shipped(path, "rigs")
        rig = toml_file.load(file, cls, VERSION)
        if rig.cue and rig.cue.path:
            rig = rig.changed({"cue.path.file": file.resolve().parent / rig.cue.path.file.expanduser()})
        return rig if rig.name else rig.model_copy(update={"name": file.stem})

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.camera.driver is None) != (self.head.driver is None):
            missing = "camera" if self.camera.driver is None else "head"
            advice = ', and head.driver = "none" for a camera with no head' if missing == "head" else ""
            raise ValueError(f"{missing}.driver is missing; name both drivers, or neither for the simulator{advice}")
        if self.cue and not self.reports_position:
            raise ValueError("a cue needs a head that reports its position, and this one does not")
        if self.cue and not (self.simulated or self.cue.driver or self.cue.path):
            raise ValueError("cue.driver is missing; name one, or give a cue.path")
        if not self.reports_position and (self.keep_out or (self.alignment and self.alignment.sun_margin)):
            raise ValueError("keep-outs (the sun's too) need a head that reports its position, and this one does not")
        if self.head.settings and not self.reports_position and any(a.limits != "continuous" for a in self.head.axes):
            raise ValueError(
                'travel limits need a head that reports its position; write limits = "continuous" for both axes '
                "and rely on the head's own end stops"
            )
        trigger = self.recording_camera and self.recording_camera.trigger
        if trigger and trigger.output == "head" and self.head.settings and not self.head.settings.has_trigger:
            raise ValueError(f'recording_camera.trigger.output: {self.head.driver} has no trigger; use "serial"')
        for name, angles in self.presets.items():
            if not self.within_travel(*angles):
                raise ValueError(f"presets.{name}: {list(angles)} is outside the travel limits")
        return self

    @property
    def simulated(self) -> bool:
        return self.head.driver is None

    @property
    def reports_position(self) -> bool:
        return self.head.settings.reports_position if self.head.settings else self.sim.reports_position

    @property
    def zoom_table(self) -> Points:
        """Of the lens that the head drives; empty if it drives none."""
        return getattr(self.head.settings or self.sim, "zoom_table", ())

    def within_travel(self, azimuth: float, pitch: float) -> bool:
        return all(
            a.travel[0] <= angle <= a.travel[1] for a, angle in zip(self.head.axes, (azimuth, pitch), strict=True)
        )

    def changed(self, values: dict[str, Any]) -> Self:
        """A validated copy with some dotted keys set, such as `{"camera.fps": 30}`."""
        table = self.model_dump()
        for dotted, device in self._devices().items():
            if device.driver:
                toml_file.set_dotted(table, {f"{dotted}.{device.driver}": device.settings.model_dump()})
        return toml_file.validate(toml_file.set_dotted(table, values), type(self), self.name or "rig")

    def without_drivers(self) -> Self:
        """The same rig as a simulation. Nothing in it can reach a device, and it holds no address or password."""
        table = toml_file.set_dotted(self.model_dump(), {f"{dotted}.driver": None for dotted in self._devices()})
        table["sim"] |= {"reports_position": self.reports_position, "zoom_table": self.zoom_table}
        if self.recording_camera and self.recording_camera.trigger:
            table["recording_camera"]["trigger"] |= {"output": "head", "port": None}
        return type(self).model_validate(table)

    @property
    def cameras(self) -> dict[str, CameraRig | RecordedCamera]:
        """The tracking camera, then any that is recorded beside it, by the dotted names of their tables."""
        second = self.recording_camera and self.recording_camera.camera
        return {"camera": self.camera} | ({"recording_camera.camera": second} if second else {})

    def _devices(self) -> dict[str, _Device]:
        return {"head": self.head, **self.cameras, **({"cue": self.cue} if self.cue else {})}
