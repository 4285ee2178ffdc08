"""A FLIR pan-tilt unit. It starts with echo, long replies and position mode, and has no watchdog."""

import math
import re
from typing import Any

from drivers.emulators.device import Device
from drivers.emulators.plant import Plant

ARC_SECONDS_PER_STEP = 23.142857
_STEP = ARC_SECONDS_PER_STEP / 3600
_MODES = {
    "ED": ("echo", False),
    "EE": ("echo", True),
    "FT": ("terse", True),
    "FV": ("terse", False),
    "CV": ("speed", True),
    "CI": ("speed", False),
}


class PtuDevice(Device):
    driver = "ptu"
    medium = "serial"
    reply_delay = 0.001
    added_delay_ms = 18.0
    slowest_steps = 1

    def __init__(self, plant: Plant, patience: float = 1.0) -> None:
        super().__init__(plant, patience)
        self._modes = {"echo": True, "terse": False, "speed": False}
        self._fastest_steps = [math.ceil(axis.max_speed / _STEP) for axis in plant.axes]

    def table(self, ports: list[Any]) -> dict[str, Any]:
        return {"port": ports[0]} | self._timeouts(reply_ms=80, timeout_ms=500)

    def request_length(self, received: bytes) -> int:
        end = re.search(rb"[ \r\n]", received)
        return end.end() if end else 0

    def answer(self, request: bytes, unit: int) -> list[bytes]:
        echo = request if self._modes["echo"] else b""
        command = request.strip().upper().decode("latin-1")
        return [echo + self._obey(command).encode() + b"\r\n"] if command else []

    def _obey(self, command: str) -> str:
        if command in _MODES:
            name, is_on = _MODES[command]
            self._modes[name] = is_on
        elif command == "H":
            self.plant.speeds = [0.0, 0.0]
        elif match := re.fullmatch(r"([PT])S(-?[0-9]{1,9})", command):
            return self._set_speed("PT".index(match[1]), int(match[2]))
        elif match := re.fullmatch(r"([PT])([PRLU])", command):
            axis = "PT".index(match[1])
            value = {
                "P": round(self.plant.angle(axis) / _STEP),
                "R": ARC_SECONDS_PER_STEP,
                "L": self.slowest_steps,
                "U": self._fastest_steps[axis],
            }[match[2]]
            return f"* {value}" if self._modes["terse"] else f"* Current {('Pan', 'Tilt')[axis]} value is {value}"
        else:
            return "! Illegal command"
        return "*"

    def _set_speed(self, axis: int, steps: int) -> str:
        if steps and not self.slowest_steps <= abs(steps) <= self._fastest_steps[axis]:
            return "! Speed is outside its limits"
        if self._modes["speed"]:
            self.plant.speeds[axis] = steps * _STEP
        return "*"
