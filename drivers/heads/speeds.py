"""Turns a wanted speed into one that a head may be sent."""

import math
import time
from dataclasses import replace

from drivers.protocols import HeadCommand, HeadState
from drivers.specs import AxisSpec

AXIS_NAMES = ("azimuth", "pitch")


class SentSpeeds:
    """The last change of speed that went out."""

    def __init__(self) -> None:
        self._time, self._speeds = time.monotonic(), (0.0, 0.0)

    def note(self, when: float, speeds: tuple[float, float]) -> None:
        if speeds != self._speeds:
            self._time, self._speeds = max(when, self._time + 1e-6), speeds

    def added_to(self, state: HeadState) -> HeadState:
        azimuth, pitch = self._speeds
        return replace(state, sent_time=self._time, sent_azimuth_speed=azimuth, sent_pitch_speed=pitch)


def clamped(command: HeadCommand, axes: tuple[AxisSpec, AxisSpec]) -> tuple[float, float]:
    """Both speeds within each axis's maximum. One that is not a number stops both axes."""
    wanted = (command.azimuth_speed, command.pitch_speed)
    if not all(map(math.isfinite, wanted)):
        return 0.0, 0.0
    azimuth, pitch = (max(-a.max_speed, min(speed, a.max_speed)) for speed, a in zip(wanted, axes, strict=True))
    return azimuth, pitch


def table_index(speed: float, axis: AxisSpec) -> int | None:
    """The entry of the axis's speed table that is nearest to this speed, or None if standing still is nearer."""
    allowed = [0.0, *(level for level in axis.speeds if level <= axis.max_speed)]
    nearest = min(range(len(allowed)), key=lambda index: abs(allowed[index] - abs(speed)))
    return nearest - 1 if nearest else None


def on_table(speed: float, axis: AxisSpec) -> float:
    index = table_index(speed, axis)
    return 0.0 if index is None else math.copysign(axis.speeds[index], speed)


def spread_speeds(fastest: float, count: int) -> tuple[float, ...]:
    """A likely speed table: even steps from a crawl at first, then each a fixed share above the last."""
    return (*(round(fastest * math.sinh(4 * code / count) / math.sinh(4), 3) for code in range(1, count)), fastest)
