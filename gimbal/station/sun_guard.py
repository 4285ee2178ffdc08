"""Where the sun is for this head and this lens, kept up to date."""

import math
import time

from gimbal.rig import KeepOut, Pair, Rig
from gimbal.safety.cones import holding, keep_outs, minutes_to_sun

_REFRESH_S = 2.0  # the sun moves 0.008° in this time
_ZOOM_AHEAD = 1.4  # by which the field may still widen before a frame shows it and the lens stops


class SunGuard:
    """It reads the wall clock each time: the Station's stands still while the computer sleeps."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self.cones: tuple[KeepOut, ...] = rig.keep_out  # the rig file's, then the sun's
        self.minutes: float | None = None  # until it would be in view, were the head to stand still
        self._focal_length_mm: float | None = None
        self._refreshed_at = -math.inf
        if rig.alignment:
            minutes_to_sun(rig, 0.0, (0.0, 0.0), None)  # compiles now what a moving head must not wait for

    def zoom(self, focal_length_mm: float | None) -> None:
        """A wider field must stay further from the sun."""
        if focal_length_mm != self._focal_length_mm:
            self._focal_length_mm, self._refreshed_at = focal_length_mm, -math.inf

    def due(self, now: float) -> bool:
        return now - self._refreshed_at > _REFRESH_S

    def refresh(self, now: float, aim: Pair | None) -> None:
        self.cones, self._refreshed_at = keep_outs(self._rig, time.time(), self._focal_length_mm), now
        if self._rig.alignment and aim:
            self.minutes = minutes_to_sun(self._rig, time.time(), aim, self._focal_length_mm)

    def forbids_widening(self, aim: Pair | None) -> bool:
        if not (self._focal_length_mm and aim):
            return False
        cones = keep_outs(self._rig, time.time(), self._focal_length_mm / _ZOOM_AHEAD)
        return bool(holding(cones[len(self._rig.keep_out) :], *aim))
