"""Pulses for the recording camera."""

import math

import serial

from drivers import DeviceError
from gimbal.rig import Trigger

_SHORTEST_ON_HEAD_S = 0.05  # its level goes with the commands, and a shorter pulse could fall between two


class TriggerOutput:
    """The head's trigger bit, or a serial port's RTS line."""

    def __init__(self, settings: Trigger | None) -> None:
        self._settings, self._until = settings, -math.inf
        self._port: serial.Serial | None = None
        if settings and settings.output == "serial":
            self._port = serial.Serial(exclusive=True)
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
            self._port.close()

    def _set_line(self, high: bool) -> None:
        if self._port:
            try:
                self._port.rts = high
            except OSError as error:
                raise DeviceError(f"The trigger's port failed: {error}") from None
