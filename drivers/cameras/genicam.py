"""A USB3 Vision or GigE Vision camera such as the Grasshopper3, through its maker's GenTL producer."""

import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from drivers.cameras.genicam_features import Features
from drivers.cameras.live import Capture, Captures, LiveCamera
from drivers.protocols import DeviceError
from drivers.specs import CameraSpec, Settings

_POLL_S = 0.1
_LENS_PERIOD = 0.1  # reading a feature is a round trip to the camera


class GenicamSettings(Settings):
    producer: Path = Field(
        description="The maker's GenTL producer", examples=["/opt/spinnaker/lib/spinnaker-gentl/Spinnaker_GenTL.cti"]
    )
    serial: str | int | None = Field(default=None, description="Which camera, if there are several", examples=["1623"])
    features: dict[str, bool | int | float | str] = Field(
        default={}, description="Further GenICam features to set, in order", examples=[{"BlackLevel": 2.0}]
    )
    focal_length_feature: str | None = Field(
        default=None, description="The feature in which a zoom lens reports millimetres", examples=["FocalLength"]
    )
    timeout_ms: float = Field(default=2000, ge=100, le=60_000, description="Reconnect after this long with no frame")


class GenicamCamera(LiveCamera):
    Settings = GenicamSettings

    def __init__(self, settings: GenicamSettings, spec: CameraSpec) -> None:
        super().__init__(spec, "GenICam camera", start_s=30)
        self._settings = settings
        self._serial = None if settings.serial is None else str(settings.serial)
        self._has_exposure = self._has_gain = True

    def _refusal(self, exposure_ms: float | None, gain_db: float | None) -> str | None:
        if exposure_ms is not None and not self._has_exposure:
            return "it has no ExposureTime"
        return "it has no Gain" if gain_db is not None and not self._has_gain else None

    def _captures(self) -> Captures:
        try:
            from genicam import genapi, gentl

            from drivers.cameras.gentl import open_camera
        except ImportError:
            raise self._error('support is not installed; in a clone of Gimbal, run pip install ".[genicam]"') from None
        try:
            # The serial number is kept, so that a reconnection cannot pick up another camera.
            with open_camera(self._settings.producer, self._serial) as (acquirer, self._serial):
                yield from self._frames(acquirer)
        except DeviceError as error:
            raise self._error(str(error)) from None
        except (genapi.GenericException, gentl.GenericException) as error:
            raise self._error(re.sub(r"\s+", " ", re.split(r" : \w+Exception thrown", str(error))[0])) from None

    def _frames(self, acquirer: Any) -> Captures:
        features, spec = Features(acquirer.remote_device.node_map), self._spec
        features.configure(spec, self._settings.features)
        self._has_exposure, self._has_gain = features.exposure is not None, features.gain is not None
        # The exposure bounds the frame rate, and the frame rate bounds the exposure.
        self._apply(features)
        features.set_frame_rate(spec.fps)
        applied = self._apply(features)
        lens = self._lens(features)
        Features(acquirer.data_streams[0].node_map).offer("NewestOnly", "StreamBufferHandlingMode")
        acquirer.timeout_period_on_update_event_data_call = round(_POLL_S * 1000)
        acquirer.start()

        heard_at, read_at = time.monotonic(), 0.0
        exposure = focal_length = None
        while time.monotonic() < heard_at + self._settings.timeout_ms / 1000 + spec.period:
            if applied != self._wanted:
                applied, read_at = self._apply(features), 0.0
            if not read_at or (lens is not None and heard_at > read_at + _LENS_PERIOD):
                read_at = heard_at
                exposure = features.exposure.value / 1e6 if self._has_exposure else None
                focal_length = float(lens.value) if lens is not None and lens.value > 0 else None
            buffer = acquirer.try_fetch(timeout=_POLL_S)
            if buffer is None:
                yield None
                continue
            heard_at = time.monotonic()
            with buffer:
                image, number, stamp = _image(buffer.payload.components[0]), buffer.module.frame_id, _stamp(buffer)
            yield Capture(
                image=image,
                arrival=heard_at,
                device_time=stamp,
                number=number,
                exposure=exposure,
                focal_length_mm=focal_length,
            )
            focal_length = None
        raise DeviceError("no frames come; check the cable, and usbfs_memory_mb or the network's MTU")

    def _apply(self, features: Features) -> tuple[float | None, float | None]:
        exposure_ms, gain_db = wanted = self._wanted
        features.expose(exposure_ms and min(exposure_ms, 1000 * self._spec.period), gain_db)
        return wanted

    def _lens(self, features: Features) -> Any:
        name = self._settings.focal_length_feature
        lens = features.find(name, to_write=False) if name else None
        if name and not isinstance(getattr(lens, "value", None), int | float):
            raise DeviceError(f"it has no numeric feature {name}")
        return lens


def _stamp(buffer: Any) -> float | None:
    from genicam.gentl import GenericException

    with suppress(GenericException):
        return buffer.module.timestamp_ns / 1e9 or None
    return None


def _image(component: Any) -> np.ndarray:
    """A copy, since the buffer goes back to the camera."""
    name: str = component.data_format
    channels = 1 if name.startswith(("Mono", "Bayer")) else 4 if name.endswith("a8") else 3
    rows = component.data.reshape(component.height, -1)[:, : component.width * channels]  # less any padding
    if channels == 1:
        return rows.copy()
    import cv2

    pixels = rows.reshape(component.height, component.width, channels)
    if name.startswith("RGB"):
        return cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.cvtColor(pixels, cv2.COLOR_BGRA2BGR) if channels == 4 else pixels.copy()
