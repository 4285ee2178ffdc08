"""The hardware seam: what a camera and a head are, and one module for each device."""

from drivers.protocols import Camera, DeviceError, Frame, Head, HeadCommand, HeadState, Lens
from drivers.specs import AxisSpec, CameraSpec, HeadSettings, Settings

__all__ = [
    "AxisSpec",
    "Camera",
    "CameraSpec",
    "DeviceError",
    "Frame",
    "Head",
    "HeadCommand",
    "HeadSettings",
    "HeadState",
    "Lens",
    "Settings",
]
