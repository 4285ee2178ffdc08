"""Where in the picture the target is held, in pixels from the centre."""

import math

from gimbal import geometry
from gimbal.errors import InputError
from gimbal.rig import Pair, Rig

_GLIDE_S = 1.0


class AimPoint:
    """The recording camera's boresight plus the operator's nudge."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._half = rig.camera.width / 2, rig.camera.height / 2
        self.nudge: Pair = (0.0, 0.0)
        self._glide_from: Pair = (0.0, 0.0)
        self._glide_start = -math.inf

    def nudge_to(self, offset: Pair) -> None:
        if abs(offset[0]) >= self._half[0] or abs(offset[1]) >= self._half[1]:
            raise InputError("The aim point must stay inside the frame.")
        self.nudge = offset

    def glide_from(self, offset: Pair, now: float) -> None:
        """Starts on the target and eases home, so that the head does not lunge when an override ends."""
        self._glide_from, self._glide_start = offset, now

    def at(self, now: float, focal_length_mm: float | None) -> Pair:
        home = self.nudge
        if second := self._rig.recording_camera:
            x, y = geometry.boresight_offset(geometry.Optics.of(self._rig.camera, focal_length_mm), second.boresight)
            home = x + home[0], y + home[1]
        away = (1 + math.cos(math.pi * min((now - self._glide_start) / _GLIDE_S, 1))) / 2
        x, y = (
            max(-half, min(half, end + away * (start - end)))
            for start, end, half in zip(self._glide_from, home, self._half, strict=True)
        )
        return x, y
