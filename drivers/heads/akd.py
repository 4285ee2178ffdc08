"""Two Kollmorgen AKD drives in speed mode, over Modbus TCP."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from drivers.heads.akd_drive import Drive
from drivers.heads.akd_settings import AkdSettings
from drivers.heads.positions import newest_time, report
from drivers.heads.speeds import SentSpeeds, clamped
from drivers.protocols import DeviceError, HeadCommand, HeadState
from drivers.specs import AxisSpec


class AkdHead:
    """Whatever goes wrong with one drive, both are told to stop."""

    Settings = AkdSettings

    def __init__(self, settings: AkdSettings, azimuth: AxisSpec, pitch: AxisSpec) -> None:
        self._settings = settings
        settings.check_axes(azimuth, pitch)
        self._axes = (azimuth, pitch)
        self._drives = (
            Drive("azimuth", settings.azimuth, settings, azimuth),
            Drive("pitch", settings.pitch, settings, pitch),
        )
        self._angles = (self._drives[0].angles, self._drives[1].angles)
        self._open = self._enabled = False
        self._at_rest_by = -math.inf
        self._sent = SentSpeeds()

    def open(self) -> None:
        self.close()
        errors = []
        for drive in self._drives:  # a drive that can be reached is stopped even if the other cannot
            try:
                drive.connect()
            except DeviceError as error:
                errors.append(error)
        try:
            if errors:
                raise errors[0]
            for drive in self._drives:
                drive.inspect()
            self._open, opened = True, time.monotonic()
            while newest_time(self._angles) < opened:
                time.sleep(self._settings.period)
                self._advance((0.0, 0.0))
        except DeviceError:
            self.close()
            raise

    def close(self) -> None:
        if self._open:
            self.disable()
            for drive in self._drives:
                drive.stop_for_good()
            if self._settings.release_on_close:
                time.sleep(max(self._at_rest_by - time.monotonic(), 0))  # a drive that is off cannot brake
                for drive in self._drives:
                    drive.release()
        for drive in self._drives:
            drive.disconnect()
        self._open = False

    def enable(self) -> None:
        with self._stopping_on_error():
            for drive in self._drives:
                drive.enable()
        self._enabled = True

    def disable(self) -> None:
        """The drives keep their torque: a direct-drive axis that is switched off drops the camera."""
        if self._enabled:
            self._at_rest_by = time.monotonic() + max(axis.max_speed / axis.max_acceleration for axis in self._axes)
        self._enabled = False
        self.stop()

    def reset(self) -> None:
        self.disable()
        with self._stopping_on_error():
            for drive in self._drives:
                drive.clear_faults()

    def exchange(self, command: HeadCommand) -> HeadState:
        speeds = clamped(command, self._axes) if self._enabled else (0.0, 0.0)
        with self._stopping_on_error():
            self._advance(speeds)
        fault = next((f"{drive.name} drive: {drive.fault}" for drive in self._drives if drive.fault), None)
        if fault and self._enabled:
            self.disable()
        homed = all(drive.homed for drive in self._drives)
        return self._sent.added_to(report(self._angles, enabled=self._enabled, homed=homed, fault=fault))

    def stop(self) -> None:
        if self._open:
            for drive in sorted(self._drives, key=lambda drive: not drive.connected):  # reconnecting may take time
                drive.stop()
            self._note_sent(time.monotonic())

    def _advance(self, speeds: tuple[float, float]) -> None:
        """The drives take new speeds in the same turn, so that one time describes both."""
        began, pairs = time.monotonic(), list(zip(self._drives, speeds, strict=True))
        in_turn = all(drive.may_write for drive in self._drives)
        writing = in_turn or any(drive.wants_to_write(speed) for drive, speed in pairs if not speed)
        for drive, speed in pairs:
            drive.advance(speed if writing else None, self._enabled)
        self._note_sent(began)

    def _note_sent(self, when: float) -> None:
        self._sent.note(when - self._settings.period / 2, (self._drives[0].speed, self._drives[1].speed))

    @contextmanager
    def _stopping_on_error(self) -> Iterator[None]:
        if not self._open:
            raise DeviceError("AKD drives: not connected")
        try:
            yield
        except DeviceError:
            self.disable()
            raise
