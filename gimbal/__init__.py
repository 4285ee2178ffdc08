"""A pan-tilt camera tracking station."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from drivers import Frame, HeadState
    from gimbal.errors import InputError
    from gimbal.follower import Follower
    from gimbal.rig import Rig

__version__ = "0.1.0"
__all__ = ["Follower", "Frame", "HeadState", "InputError", "Rig"]

# Imported on first use, so that `gimbal --help` does not wait for numba and OpenCV.
_HOMES = {
    "Follower": "gimbal.follower",
    "Frame": "drivers",
    "HeadState": "drivers",
    "InputError": "gimbal.errors",
    "Rig": "gimbal.rig",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gimbal' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
