"""The motors behind an emulated device: any `Head`, with mechanical faults added on request."""

import time
from dataclasses import replace
from typing import Any, cast

from drivers.protocols import Head, HeadCommand, HeadState, Lens
from drivers.specs import AxisSpec
from drivers.zoom import Points

_LONGEST_EXTRAPOLATION = 0.1


class Plant:
    def __init__(self, head: Head, axes: tuple[AxisSpec, AxisSpec], zoom_table: Points = ()) -> None:
        self.axes, self._zoom_table = axes, zoom_table
        self.lens = [0.0, 0.0]  # the speeds of zoom and focus
        self.speeds = [0.0, 0.0]  # held until the device changes them
        self.changed_at = time.monotonic()  # when the motors were last given other speeds
        self.trigger = False
        self.faults: frozenset[str] = frozenset()
        self._head, self._given = head, (0.0, 0.0)
        self._latched: str | None = None
        head.enable()
        self.state: HeadState = head.exchange(HeadCommand())

    def tick(self) -> None:
        faults, speeds = self.faults, (self.speeds[0], self.speeds[1])
        if speeds != self._given:
            self._given, self.changed_at = speeds, time.monotonic()
        if "drive-fault" in faults:
            self._latched = "injected drive fault"
        gain = 0 if self._latched or "stalled" in faults else -1 if "reversed" in faults else 1
        azimuth, pitch = (gain * speed for speed in speeds)
        if self._zoom_table:
            cast(Lens, self._head).drive_lens(*self.lens)
        state = self._head.exchange(HeadCommand(azimuth_speed=azimuth, pitch_speed=pitch, trigger=self.trigger))
        if not state.enabled and not state.fault:
            self._head.enable()  # only the emulated device's own watchdog may show
        if self._latched or "not-homed" in faults:
            state = replace(state, fault=state.fault or self._latched, homed=state.homed and "not-homed" not in faults)
        self.state = state

    def reset(self) -> None:
        self._latched = None
        self._head.reset()
        self.tick()

    @property
    def reports_position(self) -> bool:
        return self.state.azimuth is not None

    @property
    def zoom_share(self) -> float:
        """From 0 at the wide end to 1."""
        return self._share(self.state.zoom_position or 0.0) if self._zoom_table else 0.0

    def zoom_settings(self, top: float) -> dict[str, Any]:
        """For a device whose zoom positions run from 0 to `top`."""
        table = [[top * self._share(position), focal_mm] for position, focal_mm in self._zoom_table]
        return {"zoom_table": table} if table else {}

    def _share(self, position: float) -> float:
        return (position - self._zoom_table[0][0]) / (self._zoom_table[-1][0] - self._zoom_table[0][0])

    def speed(self, axis: int) -> float:
        return (self.state.azimuth_speed, self.state.pitch_speed)[axis] or 0.0

    def angle(self, axis: int, now: float | None = None) -> float:
        """A device reads its encoder when asked, so the head's last report is brought up to date."""
        age = min(max((now or time.monotonic()) - self.state.time, 0.0), _LONGEST_EXTRAPOLATION)
        return ((self.state.azimuth, self.state.pitch)[axis] or 0.0) + age * self.speed(axis)
