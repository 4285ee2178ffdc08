"""A FLIR (Directed Perception) pan-tilt unit, in its ASCII protocol."""

import math
import re
import time
from dataclasses import replace
from functools import partial

from pydantic import Field

from drivers.heads.polled import Baud, GoalSettings, Pair, PolledHead, Query, Readings
from drivers.heads.speeds import AXIS_NAMES
from drivers.heads.wire import SerialWire, Wire, serial_address
from drivers.protocols import HeadCommand, HeadState
from drivers.specs import AxisSpec

_LETTERS = (b"P", b"T")
# Halt, no echo, long replies, act at once. The first space ends whatever a killed program left half sent.
_SETUP = b" H ED FV I "
_INTEGER = re.compile(rb"\* (-?\d{1,7})")
_DECIMAL = re.compile(rb"\* (\d{1,4}\.\d{1,12})")
_LIMIT_MODE = re.compile(rb"\* (.*abled.*)", re.IGNORECASE)
_INTEGER_OR_REFUSAL = re.compile(rb"\* (-?\d{1,7})|! .+")
_LIMIT_HIT = re.compile(rb"![PT]")
_UNENDED_HITS = re.compile(rb"(?:![PT])*")


class PtuSettings(GoalSettings):
    port: str = Field(min_length=1, description="The serial port", examples=["/dev/ttyUSB0"])
    baud: Baud = Field(default=9600, description="Bits per second, 8N1")

    @property
    def address(self) -> str:
        return serial_address(self.port)


class PtuHead(PolledHead):
    Settings = PtuSettings

    def __init__(self, settings: PtuSettings, azimuth: AxisSpec, pitch: AxisSpec) -> None:
        super().__init__(settings, azimuth, pitch)
        self._settings = settings
        self._zeros = (settings.azimuth_zero, settings.pitch_zero)
        self._slowest, self._fastest = [0, 0], [0, 0]  # steps per second, read from the unit
        self._limits_on = True
        self._lost_axis: str | None = None  # these two outlive a connection
        self._restoring = b""
        self._both = tuple(Query(_LETTERS[axis] + b"P ", partial(self._position, axis)) for axis in (0, 1))
        self._resolution = Query(b"PR ", lambda packet: {} if _DECIMAL.fullmatch(packet) else None)

    def exchange(self, command: HeadCommand) -> HeadState:
        state = super().exchange(command)
        if not self._lost_axis:
            return state
        if self._enabled:
            self.disable()
        fault = f"the {self._lost_axis} axis hit its end, so the unit has lost its position; switch it off and on"
        return replace(state, enabled=False, homed=False, fault=fault)

    def enable(self) -> None:
        self._enabled = not self._lost_axis

    def reset(self) -> None:
        """The unit's own reset finds its position again, and leaves it at its zero."""
        super().reset()
        counted = (angles.at(angles.time) + angles.device_zero for angles in self._angles)
        if self._lost_axis and all(abs(angle) < step for angle, step in zip(counted, self._step, strict=True)):
            self._lost_axis = None

    def _connect(self) -> Wire:
        return SerialWire(self._settings.port, self._settings.baud)

    def _prepare(self) -> None:
        self._write(_SETUP)
        mode = self._ask(b"L ", _LIMIT_MODE).lower()
        self._limits_on = b"disabled" not in mode
        self._write(b"FT CI " if self._self_limiting else b"FT CV PS0 TS0 ")
        for axis in (0, 1):
            self._check_speeds(axis)
        travel = [self._travel_steps(axis) for axis in (0, 1)]
        too_wide = [problem for axis in (0, 1) if (problem := self._beyond_its_limits(axis, *travel[axis]))]
        if self._limits_on and too_wide:
            raise self._error(too_wide[0])
        if not (self._limits_on or too_wide):
            raise self._error("its limits are off, so it cannot tell that it has lost its position; send it LE")
        if self._limits_on and b"user" not in mode:
            self._set_user_limits(travel)

    def _check_speeds(self, axis: int) -> None:
        name, letter, spec = AXIS_NAMES[axis], _LETTERS[axis], self._axes[axis]
        self._step[axis] = step = float(self._ask(letter + b"R ", _DECIMAL)) / 3600
        self._slowest[axis], self._fastest[axis], braking = (
            int(self._ask(letter + query)) for query in (b"L ", b"U ", b"A ")
        )
        for key, what, steps in (
            ("max_speed", "upper speed limit", self._fastest[axis]),
            ("max_acceleration", "acceleration", braking),
        ):
            if getattr(spec, key) > (steps + 1) * step:
                raise self._error(f"its {what} lets {name}.{key} be {steps * step:.4g}")

    def _travel_steps(self, axis: int) -> Pair:
        low, high = ((limit + self._zeros[axis]) / self._step[axis] for limit in self._axes[axis].travel)
        return (round(low), round(high)) if math.isfinite(low) else (low, high)

    def _beyond_its_limits(self, axis: int, low: float, high: float) -> str | None:
        least, most = (int(self._ask(_LETTERS[axis] + end)) for end in (b"N ", b"X "))
        if least <= low and high <= most:
            return None
        ends = " to ".join(f"{steps * self._step[axis] - self._zeros[axis]:.2f}°" for steps in (least, most))
        return f"its own limits are {ends}, in its own signs; keep {AXIS_NAMES[axis]}.limits within them"

    def _set_user_limits(self, travel: list[Pair]) -> None:
        """Only the E series has them. Nothing is saved, and closing puts back what was there."""
        here = [int(self._ask(query.request)) for query in self._both]
        if not all(low <= steps <= high and low <= 0 <= high for steps, (low, high) in zip(here, travel, strict=True)):
            return  # the unit might move to get inside them, or be unable to go home
        names, before = [letter + end for letter in _LETTERS for end in (b"NU", b"XU")], []
        for name in names:
            if not (steps := self._ask(name + b" ", _INTEGER_OR_REFUSAL)):
                return
            before.append(name + steps + b" ")
        self._restoring = b"LE " + b"".join(before)
        ours = (b"%s%d " % each for each in zip(names, (*travel[0], *travel[1]), strict=True))
        self._write(b"".join(ours) + b"LU ")
        self._ask(self._resolution.request, _DECIMAL)  # answered once it has taken them all

    def _parting(self) -> None:
        if self._restoring:
            self._write(self._restoring)

    def _ask(self, request: bytes, reply: re.Pattern[bytes] = _INTEGER) -> bytes:
        deadline = self._write(request) + 2 * self._settings.timeout_ms / 1000
        while time.monotonic() < deadline:
            for packet in self._read(deadline):
                if match := reply.fullmatch(packet):
                    return match[1] or b""
        raise self._error(f"no reply to {request.decode().strip()}; {self._silence_advice()}")

    def _read(self, until: float) -> list[bytes]:
        packets = super()._read(until)
        for packet in filter(_LIMIT_HIT.fullmatch, packets):
            if self._limits_on:  # with them off, it only marks the passing of a sensor
                self._lost_axis = AXIS_NAMES[_LETTERS.index(packet[1:])]
        return packets

    def _move(self, azimuth_speed: float, pitch_speed: float) -> bytes:
        return b"PS%d TS%d " % (self._steps(0, azimuth_speed), self._steps(1, pitch_speed))

    def _move_to(self, speeds: Pair, goals: list[int], renewed: list[bool]) -> bytes:
        """The speeds go first, as they are what the loop is waiting for."""
        rates, aims = b"", b""
        for axis, letter in enumerate(_LETTERS):
            steps = abs(self._steps(axis, speeds[axis]))
            rates += b"%sS%d " % (letter, steps) if steps else b"H%s " % letter
            aims += b"%sP%d " % (letter, goals[axis]) if steps and renewed[axis] else b""
        return rates + aims

    def _halt(self) -> bytes:
        return b"H " if self._self_limiting else self._move(0, 0)

    def _runs_at(self, axis: int, speed: float) -> float:
        return self._steps(axis, speed) * self._step[axis]

    def _steps(self, axis: int, speed: float) -> float:
        steps, slowest = round(abs(speed) / self._step[axis]), self._slowest[axis]
        # The unit refuses a speed below its lower limit, and would run on at the one before.
        return math.copysign(min(max(steps, slowest), self._fastest[axis]), speed) if steps > slowest / 2 else 0

    def _queries(self) -> tuple[Query, ...]:
        return self._both

    def _fence(self) -> Query:
        return self._resolution

    def _position(self, axis: int, packet: bytes) -> Readings | None:
        match = _INTEGER.fullmatch(packet)
        return {axis: int(match[1]) * self._step[axis]} if match else None

    def _is_acknowledgement(self, packet: bytes) -> bool:
        return packet == b"*"

    def _refusal(self, packet: bytes) -> str | None:
        return f"it refuses a command: {packet[2:].decode()}" if re.fullmatch(rb"! [ -~]+", packet) else None

    @staticmethod
    def split(received: bytes) -> tuple[list[bytes], bytes]:
        *lines, rest = received.split(b"\r\n")
        # A limit hit comes at any moment, with no line end of its own.
        unended = _UNENDED_HITS.findall(rest)[0]
        hits = _LIMIT_HIT.findall(b" ".join((*lines, unended)))
        lines = [_LIMIT_HIT.sub(b"", line) for line in lines]
        # What stands before a star is an echo, or a reply that was cut off.
        return hits + [line[max(line.rfind(b"*"), 0) :].strip() for line in lines], rest[len(unended) :]

    def _silence_advice(self) -> str:
        return "check power, wiring and baud"
