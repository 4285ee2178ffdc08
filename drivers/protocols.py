"""What every camera and head does. Degrees and seconds; live times are `time.monotonic()` at sampling."""

from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

import numpy as np

Bayer = Literal["rggb", "grbg", "gbrg", "bggr"]
PixelFormat = Literal["bgr", "mono", "rggb", "grbg", "gbrg", "bggr"]


class DeviceError(Exception):
    """A device failed. The text is one line for the operator: what happened, and what to do."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Frame:
    image: np.ndarray  # uint8: BGR, grey, or a raw mosaic
    time: float  # mid-exposure
    index: int = 0  # rises with every exposure, so a gap is a dropped frame
    arrival: float | None = None
    exposure: float | None = None
    focal_length_mm: float | None = None  # None: as in the rig file
    pixel_format: PixelFormat | None = None  # None: BGR or grey, by the image's shape

    @property
    def bayer(self) -> Bayer | None:
        layout = self.pixel_format
        return None if layout is None or layout == "bgr" or layout == "mono" else layout


@dataclass(frozen=True, kw_only=True, slots=True)
class HeadState:
    """Azimuth is unwrapped. What a head does not report is None."""

    time: float
    azimuth: float | None = None
    pitch: float | None = None
    azimuth_speed: float | None = None
    pitch_speed: float | None = None
    enabled: bool = True
    homed: bool = True
    fault: str | None = None  # in words
    timed_out: bool = False  # that fault is only the head's watchdog, which `enable` clears
    focal_length_mm: float | None = None  # of a zoom lens that the head controls
    zoom_position: float | None = None  # the same, in the lens's own unit
    zoom_time: float | None = None  # when that was read, if not at `time`
    # Of a head whose axes are read in turn: the one that was not read at `time`, whose angle is too rough to steer by.
    interpolated_axis: int | None = None  # 0 is azimuth, 1 pitch
    # A slow line skips some commands and holds others back, so its driver says which speeds really went last.
    # The time is when they went, less the usual wait for the line, which is part of the rig's command delay.
    sent_time: float | None = None
    sent_azimuth_speed: float | None = None
    sent_pitch_speed: float | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class HeadCommand:
    azimuth_speed: float = 0.0
    pitch_speed: float = 0.0
    trigger: bool = False  # level of the recording camera's trigger output, on heads that have one


class Head(Protocol):
    """A pan-tilt head, used from one thread. Each call returns or raises DeviceError within the driver's timeout.

    A driver class has a `Settings` attribute (a `HeadSettings` model) and is built as
    `Driver(settings, azimuth, pitch)`, with an `AxisSpec` for each axis. Building it touches no device.
    """

    def open(self) -> None:
        """Connect, leaving the head at rest and disabled. May follow `close`, to reconnect."""

    def close(self) -> None:
        """Stop and disconnect, as far as the link allows. Never raises; may be called twice."""

    def enable(self) -> None:
        """Accept motion from now on, starting from zero speed. Re-arms a latched watchdog."""

    def disable(self) -> None:
        """Stop, and ignore speeds until `enable`."""

    def reset(self) -> None:
        """Clear drive faults. Does not enable."""

    def exchange(self, command: HeadCommand) -> HeadState:
        """Send these speeds, feed any watchdog, and return the newest report."""

    def stop(self) -> None:
        """Send zero speed now, ahead of anything queued and without waiting for a reply."""


@runtime_checkable
class Lens(Protocol):
    """What a Head also does if it drives a zoom lens, whose position it then reports in each HeadState."""

    def drive_lens(self, zoom_speed: float, focus_speed: float) -> None:
        """From -1 to 1, towards telephoto and far. They hold, enabled or not, until changed or `close`."""


class Camera(Protocol):
    """A source of frames.

    A driver class has a `Settings` attribute (a `Settings` model) and is built as `Driver(settings, spec)`,
    with a `CameraSpec`. Building it touches no device.
    """

    def open(self) -> None:
        """Start the stream, or raise DeviceError. Once open, a lost camera reconnects by itself."""

    def close(self) -> None:
        """Never raises; may be called twice."""

    def read(self, timeout: float) -> Frame | None:
        """The newest frame not yet read, waiting up to `timeout` for one. The image is the caller's to keep."""

    def adjust(self, exposure_ms: float | None, gain_db: float | None) -> None:
        """Set what is not None, without blocking the caller. DeviceError if this camera cannot."""
