"""The head's angles as true bearing and elevation. It needs no compiler, so that a window can load it quickly."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from gimbal.rig import Alignment


def compass_angles(alignment: Alignment, azimuth: ArrayLike, pitch: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Bearings run from 0 to 360°. NaN stays NaN."""
    across, above = np.radians(azimuth), np.radians(pitch)
    right, forward, upward = np.sin(across) * np.cos(above), np.cos(across) * np.cos(above), np.sin(above)
    east, north, up = (x * right + y * forward + z * upward for x, y, z in _to_world(alignment))
    return np.degrees(np.arctan2(east, north)) % 360, np.degrees(np.arctan2(up, np.hypot(east, north)))


@lru_cache(maxsize=8)
def _to_world(alignment: Alignment) -> list[list[float]]:
    angles = np.radians([alignment.heading, alignment.pitch, alignment.roll])
    (ch, cp, cr), (sh, sp, sr) = np.cos(angles), np.sin(angles)
    yaw, pitch = np.array([[ch, sh, 0], [-sh, ch, 0], [0, 0, 1]]), np.array([[1, 0, 0], [0, cp, -sp], [0, sp, cp]])
    return (yaw @ pitch @ np.array([[cr, 0, sr], [0, 1, 0], [-sr, 0, cr]])).tolist()
