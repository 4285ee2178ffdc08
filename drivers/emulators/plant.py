"""The motors behind an emulated device: any `Head`, with mechanical faults added on request."""

import time
from dataclasses import replace

from drivers.protocols import Head, HeadCommand, HeadState
from drivers.specs import AxisSpec

_LONGEST_EXTRAPOLATION = 0.1


class Plant:
    def __init__(self, head: Head, axes: tuple[AxisSpec, AxisSpec]) -> None:
        self.axes = axes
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

    def speed(self, axis: int) -> float:
        return (self.state.azimuth_speed, self.state.pitch_speed)[axis] or 0.0

    def angle(self, axis: int, now: float | None = None) -> float:
        """A device reads its encoder when asked, so the head's last report is brought up to date."""
        age = min(max((now or time.monotonic()) - self.state.time, 0.0), _LONGEST_EXTRAPOLATION)
        return ((self.state.azimuth, self.state.pitch)[axis] or 0.0) + age * self.speed(axis)
