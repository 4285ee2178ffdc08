"""A FLIR pan-tilt unit. It starts with echo, long replies and position mode, and has no watchdog."""

import math
import re
from typing import Any

from drivers.emulators.device import Device
from drivers.emulators.plant import Plant
from drivers.emulators.positioner import Positioner

ARC_SECONDS_PER_STEP = 23.142857
_STEP = ARC_SECONDS_PER_STEP / 3600
_MODES = {
    "ED": ("echo", False),
    "EE": ("echo", True),
    "FT": ("terse", True),
    "FV": ("terse", False),
    "CV": ("speed", True),
    "CI": ("speed", False),
    "I": ("slaved", False),
}
_LIMIT_MODES = {
    "LE": "Limit bounds are ENABLED (soft limits enabled)",
    "LD": "Limit bounds are DISABLED",
    "LU": "User limits are enabled",
}
_USER_ENDS = ("NU", "XU")
_ILLEGAL = "! Illegal command"
_BEYOND_THE_RIG = 2.0  # degrees by which its factory limits are wider


class PtuDevice(Device):
    driver = "ptu"
    medium = "serial"
    reply_delay = 0.001
    added_delay_ms = 18.0
    slowest_steps = 1
    has_user_limits = True  # as the E series has

    def __init__(self, plant: Plant, patience: float = 1.0) -> None:
        super().__init__(plant, patience)
        self._modes = {"echo": True, "terse": False, "speed": False}
        self._fastest_steps = [math.ceil(axis.max_speed / _STEP) for axis in plant.axes]
        self._positioners = [Positioner(plant, axis) for axis in (0, 1)]
        self.limit_mode = "LD" if any(axis.limits == "continuous" for axis in plant.axes) else "LE"
        self._factory_limits = [
            [round((low - _BEYOND_THE_RIG) / _STEP), round((high + _BEYOND_THE_RIG) / _STEP)]
            for low, high in ((-170, 170) if axis.limits == "continuous" else axis.limits for axis in plant.axes)
        ]
        self.user_limits = [[0, 0], [0, 0]]
        self.unasked = b""  # goes out ahead of the next reply

    def cycle(self, now: float, elapsed: float) -> None:
        for positioner in self._positioners:
            positioner.cycle(now)

    def table(self, ports: list[Any]) -> dict[str, Any]:
        return {"port": ports[0]} | self._timeouts(reply_ms=80, timeout_ms=500, run_on_ms=300)

    def request_length(self, received: bytes) -> int:
        end = re.search(rb"[ \r\n]", received)
        return end.end() if end else 0

    def answer(self, request: bytes, unit: int) -> list[bytes]:
        echo = request if self._modes["echo"] else b""
        command = request.strip().upper().decode("latin-1")
        if not command:
            return []
        unasked, self.unasked = self.unasked, b""
        return [unasked + echo + self._obey(command).encode() + b"\r\n"]

    def _obey(self, command: str) -> str:
        if command in _MODES:
            name, is_on = _MODES[command]
            self._modes[name] = is_on
        elif command in _LIMIT_MODES and (self.has_user_limits or command != "LU"):
            self.limit_mode = command
        elif command == "L":
            return f"* {_LIMIT_MODES[self.limit_mode]}"
        elif match := re.fullmatch(r"H([PT]?)", command):
            for letter in match[1] or "PT":
                self._positioners["PT".index(letter)].halt()
        elif match := re.fullmatch(r"([PT])([A-Z]{1,2})(-?[0-9]{1,9})?", command):
            axis, name = "PT".index(match[1]), match[2]
            return self._set(axis, name, int(match[3])) if match[3] else self._tell(axis, name)
        else:
            return _ILLEGAL
        return "*"

    def _tell(self, axis: int, name: str) -> str:
        values: dict[str, float] = {
            "P": round(self.plant.angle(axis) / _STEP),
            "R": ARC_SECONDS_PER_STEP,
            "L": self.slowest_steps,
            "U": self._fastest_steps[axis],
            "A": math.ceil(self.plant.axes[axis].max_acceleration / _STEP),
        }
        values |= zip("NX", self._limits(axis), strict=True)
        if self.has_user_limits:
            values |= zip(_USER_ENDS, self.user_limits[axis], strict=True)
        if name not in values:
            return _ILLEGAL
        return f"* {values[name]}" if self._modes["terse"] else f"* Current value is {values[name]}"

    def _set(self, axis: int, name: str, steps: int) -> str:
        low, high = (-math.inf, math.inf) if self.limit_mode == "LD" else self._limits(axis)
        if name in _USER_ENDS and self.has_user_limits:
            self.user_limits[axis][_USER_ENDS.index(name)] = steps
        elif name == "P":
            if not low <= steps <= high:
                return "! Position is outside its limits"
            self._go(axis, steps)
        elif name != "S":
            return _ILLEGAL
        elif self._modes["speed"] and not steps:
            self._positioners[axis].halt()
        elif not self.slowest_steps <= (abs(steps) if self._modes["speed"] else steps) <= self._fastest_steps[axis]:
            return "! Speed is outside its limits"
        else:
            self._positioners[axis].rate = abs(steps) * _STEP
            if self._modes["speed"]:
                self._go(axis, high if steps > 0 else low)
        return "*"

    def _go(self, axis: int, steps: float) -> None:
        self._positioners[axis].go(steps, steps * _STEP - self.plant.angle(axis))

    def _limits(self, axis: int) -> list[int]:
        return (self.user_limits if self.limit_mode == "LU" else self._factory_limits)[axis]
