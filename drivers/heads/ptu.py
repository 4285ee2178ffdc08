"""A FLIR (Directed Perception) pan-tilt unit, in its ASCII protocol."""

import math
import re
import time
from functools import partial

from pydantic import Field

from drivers.heads.polled import Baud, PolledHead, PolledSettings, Query, Readings
from drivers.heads.speeds import AXIS_NAMES
from drivers.heads.wire import SerialWire, Wire, serial_address
from drivers.specs import AxisSpec

_LETTERS = (b"P", b"T")
# Halt, no echo, terse replies, speed mode. The first space ends whatever a killed program left half sent.
_SETUP = b" H ED FT CV PS0 TS0 "
_INTEGER = re.compile(rb"\* (-?\d{1,7})")
_DECIMAL = re.compile(rb"\* (\d{1,4}\.\d{1,12})")
_LIMIT_HIT = re.compile(rb"![PT]")


class PtuSettings(PolledSettings):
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
        self._step = [1.0, 1.0]  # degrees; these three are read from the unit
        self._slowest, self._fastest = [0.0, 0.0], [0.0, 0.0]  # steps per second
        self._both = tuple(Query(_LETTERS[axis] + b"P ", partial(self._position, axis)) for axis in (0, 1))
        self._resolution = Query(b"PR ", lambda packet: {} if _DECIMAL.fullmatch(packet) else None)

    def _connect(self) -> Wire:
        return SerialWire(self._settings.port, self._settings.baud)

    def _prepare(self) -> None:
        self._write(_SETUP)
        for index, (name, letter, axis) in enumerate(zip(AXIS_NAMES, _LETTERS, self._axes, strict=True)):
            step = self._ask(letter + b"R ", _DECIMAL) / 3600
            self._slowest[index] = self._ask(letter + b"L ", _INTEGER)
            self._fastest[index] = self._ask(letter + b"U ", _INTEGER)
            if axis.max_speed > (self._fastest[index] + 1) * step:
                raise self._error(f"its upper speed limit lets {name}.max_speed be {self._fastest[index] * step:.4g}")
            self._step[index] = step

    def _ask(self, request: bytes, reply: re.Pattern[bytes]) -> float:
        deadline = self._write(request) + 2 * self._settings.timeout_ms / 1000
        while time.monotonic() < deadline:
            for packet in self._read(deadline):
                if match := reply.fullmatch(packet):
                    return float(match[1])
        raise self._error(f"no reply to {request.decode().strip()}; {self._silence_advice()}")

    def _move(self, azimuth_speed: float, pitch_speed: float) -> bytes:
        return b"PS%d TS%d " % (self._steps(0, azimuth_speed), self._steps(1, pitch_speed))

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
        lines = [_LIMIT_HIT.sub(b"", line) for line in lines]
        # What stands before a star is an echo, or a reply that was cut off.
        return [line[max(line.rfind(b"*"), 0) :].strip() for line in lines], rest

    def _silence_advice(self) -> str:
        return "check power, wiring and baud"
