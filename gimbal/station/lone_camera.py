"""A rig that is one camera and no head, so that anyone can try a webcam."""

import time
from contextlib import closing
from typing import Any

from drivers import DeviceError
from drivers.registry import driver_class
from gimbal.rig import Rig
from gimbal.storage.toml_file import validate

_ASKED = {"width": 1280, "height": 720, "fps": 30}  # a camera gives the nearest that it can
_FOCAL_WIDTHS = 0.87  # a field of 60°, as most webcams have
_WATCH_S = 1.0


def rig_for_camera(source: str) -> Rig:
    """`source` is a USB camera's number or device, or a stream's URL. It is opened, to learn its size and rate."""
    device = f"/dev/video{source}" if source.isdecimal() else source
    driver, table = ("uvc", {"device": device}) if device.startswith("/") else ("stream", {"url": source})
    camera: dict[str, Any] = {"driver": driver, driver: table, "pixel_size_um": 3.0, "focal_length_mm": 3.0, **_ASKED}
    rig = validate({"camera": camera, "head": {"driver": "none"}}, Rig, "--camera")
    with closing(driver_class("cameras", driver)(rig.camera.settings, rig.camera)) as opened:
        opened.open()
        stamps, frame, until = list[float](), None, time.monotonic() + _WATCH_S
        while time.monotonic() < until or len(stamps) < 2:
            if not (frame := opened.read(2 * _WATCH_S)):
                raise DeviceError(opened.problem or "The camera gives less than a frame a second.")
            stamps.append(frame.time)
    assert frame
    (height, width), later = frame.image.shape[:2], stamps[(len(stamps) - 1) // 3 :]  # the first come in a burst
    fps = min(max(round((len(later) - 1) / (later[-1] - later[0])), 1), 1000)
    found = {"width": width, "height": height, "fps": fps, "focal_length_mm": _FOCAL_WIDTHS * width * 0.003}
    name = device if driver == "uvc" else rig.camera.settings.shown.partition("://")[2]
    return rig.changed({f"camera.{key}": value for key, value in found.items()} | {"name": f"camera at {name}"})
