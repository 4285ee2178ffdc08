"""A USB camera or capture card, through Video4Linux."""

import time
from pathlib import Path
from typing import Any

from pydantic import Field

from drivers.cameras.live import Capture, Captures, LiveCamera
from drivers.specs import CameraSpec, Settings
from drivers.zoom import ZoomTable, focal_length_mm

_MANUAL_EXPOSURE = 1  # V4L2_EXPOSURE_MANUAL
_EXPOSURE_UNIT_MS = 0.1
_ZOOM_PERIOD = 0.1  # asking is a USB transfer of its own


class UvcSettings(Settings):
    device: Path = Field(description="A name in /dev/v4l/by-id survives replugging", examples=["/dev/video0"])
    fourcc: str = Field(default="MJPG", pattern=r"^[ -~]{4}$", description="The format on the wire, such as YUYV")
    gain_steps_per_db: float | None = Field(
        default=None, gt=0, description="UVC gain has no unit; with this, gain_db can be set", examples=[4.0]
    )
    zoom_table: ZoomTable = Field(
        default=(), description="[zoom control, focal length in mm] pairs", examples=[[[100, 4.3], [1000, 43.0]]]
    )


class UvcCamera(LiveCamera):
    Settings = UvcSettings

    def __init__(self, settings: UvcSettings, spec: CameraSpec) -> None:
        super().__init__(spec, f"camera at {settings.device}", start_s=15)
        self._settings = settings
        self._sets_exposure = True

    def _refusal(self, exposure_ms: float | None, gain_db: float | None) -> str | None:
        if gain_db is not None and not self._settings.gain_steps_per_db:
            return "its gain has no known unit without gain_steps_per_db"
        return "it has no manual exposure" if exposure_ms is not None and not self._sets_exposure else None

    def _captures(self) -> Captures:
        import cv2

        if not self._settings.device.exists():
            raise self._error("no such device; is it plugged in?")
        camera = cv2.VideoCapture(str(self._settings.device), cv2.CAP_V4L2)
        try:
            if not camera.isOpened():
                raise self._error("cannot open it; is it in use, and are you in the group video?")
            camera.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*self._settings.fourcc))
            camera.set(cv2.CAP_PROP_FRAME_WIDTH, self._spec.width)
            camera.set(cv2.CAP_PROP_FRAME_HEIGHT, self._spec.height)
            camera.set(cv2.CAP_PROP_FPS, self._spec.fps)
            camera.set(cv2.CAP_PROP_BUFFERSIZE, 2)  # with one, every other frame is missed while the last is decoded
            self._sets_exposure = camera.get(cv2.CAP_PROP_EXPOSURE) > 0
            yield from self._frames(camera)
        except cv2.error:
            raise self._error("it sent a frame that cannot be decoded") from None
        finally:
            camera.release()

    def _frames(self, camera: Any) -> Captures:
        import cv2

        applied, exposure, zoom_read_at = None, None, 0.0
        while camera.grab():
            arrival, stamp = time.monotonic(), camera.get(cv2.CAP_PROP_POS_MSEC) / 1000
            (decoded, image), focal_length = camera.retrieve(), None
            if self._settings.zoom_table and arrival > zoom_read_at + _ZOOM_PERIOD:
                zoom_read_at, zoom = arrival, camera.get(cv2.CAP_PROP_ZOOM)
                focal_length = focal_length_mm(self._settings.zoom_table, zoom) if zoom >= 0 else None
            if applied != self._wanted:
                applied = self._wanted
                exposure = self._apply(camera, *applied)
            if not decoded:
                yield None
                continue
            if self._spec.pixel_format != "bgr" and image.ndim == 3:
                image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
            yield Capture(
                image=image,
                arrival=arrival,
                device_time=stamp if stamp > 0 else None,
                exposure=exposure,
                focal_length_mm=focal_length,
            )
        raise self._error("no frames come; was it unplugged?")

    def _apply(self, camera: Any, exposure_ms: float | None, gain_db: float | None) -> float | None:
        """Returns the exposure in seconds, if it is fixed."""
        import cv2

        if gain_db is not None and self._settings.gain_steps_per_db:
            camera.set(cv2.CAP_PROP_GAIN, round(gain_db * self._settings.gain_steps_per_db))
        if exposure_ms is None or not self._sets_exposure:
            return None
        camera.set(cv2.CAP_PROP_AUTO_EXPOSURE, _MANUAL_EXPOSURE)
        camera.set(cv2.CAP_PROP_EXPOSURE, max(round(min(exposure_ms, 1000 * self._spec.period) / _EXPOSURE_UNIT_MS), 1))
        return camera.get(cv2.CAP_PROP_EXPOSURE) * _EXPOSURE_UNIT_MS / 1000
