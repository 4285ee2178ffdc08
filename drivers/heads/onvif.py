"""An ONVIF Profile S pan-tilt head and its lens, in the generic spaces, which run from -1 to 1."""

import time
from dataclasses import replace
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from drivers.heads.onvif_link import OnvifLink, Speeds, Times
from drivers.heads.positions import Angles, newest_time, report
from drivers.heads.speeds import clamped, spread_speeds, table_index
from drivers.onvif_session import CONNECT_S, OnvifAddress
from drivers.protocols import DeviceError, HeadCommand, HeadState
from drivers.specs import AxisSpec, HeadSettings
from drivers.timing import Silence
from drivers.zoom import ZoomTable, zoom_report


class OnvifSettings(OnvifAddress, HeadSettings):
    needs_speed_table = True
    example_speeds = (spread_speeds(80, 32), spread_speeds(60, 32))

    pan_degrees: tuple[float, float] = Field(default=(-180, 180), description="The azimuths at positions -1 and 1")
    tilt_degrees: tuple[float, float] = Field(description="The pitches at positions -1 and 1", examples=[[-15, 90]])
    zoom_table: ZoomTable = Field(
        default=(), description="[zoom position, focal length in mm] pairs", examples=[[[0, 4.7], [1, 94]]]
    )
    run_on_ms: float = Field(default=1000, ge=300, le=10_000, description="The timeout of each move")
    poll_ms: float = Field(default=30, ge=5, le=300, description="Between two readings of the position")
    reply_ms: float = Field(default=300, ge=5, le=5000, description="A reply that takes longer counts as lost")
    timeout_ms: float = Field(default=1000, ge=50, le=10_000, description="No position for this long is a fault")

    @model_validator(mode="after")
    def _spans(self) -> Self:
        for name, (first, last) in (("pan_degrees", self.pan_degrees), ("tilt_degrees", self.tilt_degrees)):
            if not 1 <= abs(last - first) <= 720:
                raise ValueError(f"{name} must be two angles that are 1 to 720 degrees apart")
        return self

    @property
    def address(self) -> str:
        return self.shown

    @property
    def period(self) -> float:
        return 0.005

    @property
    def run_on_s(self) -> float:
        return self.run_on_ms / 1000

    def with_pitch_scaled(self, factor: float) -> dict[str, Any] | None:
        return {"tilt_degrees": [round(factor * end, 2) for end in self.tilt_degrees]}


class OnvifHead:
    Settings = OnvifSettings
    angles_wrap = True

    def __init__(self, settings: OnvifSettings, azimuth: AxisSpec, pitch: AxisSpec) -> None:
        self._settings, self._axes = settings, (azimuth, pitch)
        self._angles = Angles(azimuth, 0.0, wraps=True), Angles(pitch, 0.0)
        self._link: OnvifLink | None = None
        self._enabled, self._lens = False, (0.0, 0.0)
        self._zoom: dict[str, Any] = {}

    def open(self) -> None:
        self.close()
        settings, opened = self._settings, time.monotonic()
        times = Times(settings.poll_ms / 1000, settings.reply_ms / 1000, settings.run_on_s)
        self._link = OnvifLink(settings, times, bool(settings.zoom_table))
        try:
            self._link.ready.wait(2 * CONNECT_S)
            self._silence = Silence(2 * settings.timeout_ms / 1000)
            while self._take_readings(self._link) < opened:
                time.sleep(0.002)
        except DeviceError:
            self.close()
            raise
        self._silence = Silence(settings.timeout_ms / 1000)

    def close(self) -> None:
        link, self._link, self._enabled, self._lens = self._link, None, False, (0.0, 0.0)
        if link:
            link.close()

    def enable(self) -> None:
        self._enabled = True

    def disable(self) -> None:
        self._enabled = False
        self.stop()

    reset = disable

    def stop(self) -> None:
        if self._link:
            self._link.stop()

    def drive_lens(self, zoom_speed: float, focus_speed: float) -> None:
        self._lens = round(zoom_speed, 1), round(focus_speed, 1)

    def exchange(self, command: HeadCommand) -> HeadState:
        if not (link := self._link):
            raise self._error("not connected")
        speeds = clamped(command, self._axes) if self._enabled else (0.0, 0.0)
        (pan, azimuth), (tilt, pitch) = (_coded(*each) for each in zip(speeds, self._axes, strict=True))
        link.want(Speeds(pan, tilt, *self._lens, (azimuth, pitch)))
        try:
            self._take_readings(link)
        except DeviceError:
            self.disable()
            raise
        return link.sent.added_to(replace(report(self._angles, enabled=self._enabled), **self._zoom))

    def _take_readings(self, link: OnvifLink) -> float:
        """Returns when both angles were last known."""
        settings, before = self._settings, newest_time(self._angles)
        while link.readings:
            when, pan, tilt, zoom = link.readings.popleft()
            self._angles[0].add(when, _degrees(pan, settings.pan_degrees))
            self._angles[1].add(when, _degrees(tilt, settings.tilt_degrees))
            if settings.zoom_table and zoom is not None:
                self._zoom = zoom_report(settings.zoom_table, zoom, when)
        if newest_time(self._angles) > before:
            self._silence.broken()
        if link.problem:
            raise self._error(link.problem)
        if self._silence.too_long():
            raise self._error(f"no position for {settings.timeout_ms:g} ms; check its power and cable")
        return newest_time(self._angles)

    def _error(self, problem: str) -> DeviceError:
        return DeviceError(f"head at {self._settings.address}: {problem}")


def _coded(speed: float, axis: AxisSpec) -> tuple[float, float]:
    """The velocity to send, and the speed that it gives. A table of n speeds is for the velocities 1/n to 1."""
    if (index := table_index(speed, axis)) is None:
        return 0.0, 0.0
    sign = float(np.sign(speed))
    return sign * (index + 1) / len(axis.speeds), sign * axis.speeds[index]


def _degrees(position: float, ends: tuple[float, float]) -> float:
    return ends[0] + (position + 1) / 2 * (ends[1] - ends[0])
