"""Pulses for the recording camera."""

import math
from contextlib import suppress

import serial

from drivers import DeviceError
from gimbal.rig import Trigger

_SHORTEST_ON_HEAD_S = 0.05  # its level goes with the commands, and a shorter pulse could fall between two


class TriggerOutput:
    """The head's trigger bit, or a serial port's RTS or TXD line."""

    def __init__(self, settings: Trigger | None) -> None:
        self._settings, self._until = settings, -math.inf
        self._port: serial.Serial | None = None
        if settings and settings.output == "serial":
            # Linux raises RTS on opening a port, unless it was left at 0 baud. It never touches TXD.
            self._port = serial.Serial(baudrate=0 if settings.line == "rts" else 9600, exclusive=True)
            self._port.port, self._port.rts = settings.port, False
            try:
                self._port.open()
            except OSError as error:
                raise DeviceError(f"The trigger's port did not open: {error}") from None

    def wired_to(self, occasion: str) -> bool:
        return self._settings is not None and occasion in self._settings.on

    def fire(self, now: float, *, head_answers: bool) -> None:
        assert self._settings
        if not (self._port or head_answers):
            raise DeviceError("The trigger did not fire, because the link to the head is down.")
        self._set_line(True)
        self._until = now + max(self._settings.pulse_ms / 1000, 0.0 if self._port else _SHORTEST_ON_HEAD_S)

    def head_level(self, now: float) -> bool:
        """Ends a pulse that is over, and gives the level for the head's own output."""
        if now >= self._until > -math.inf:
            self._until = -math.inf
            self._set_line(False)
        return self._port is None and now < self._until

    def close(self) -> None:
        if self._port:
            with suppress(DeviceError):
                self._set_line(False)
            self._port.close()

    def _set_line(self, high: bool) -> None:
        if self._port and self._settings:
            try:
                setattr(self._port, "rts" if self._settings.line == "rts" else "break_condition", high)
            except OSError as error:
                raise DeviceError(f"The trigger's port failed: {error}") from None
