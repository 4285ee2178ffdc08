"""A Pelco-D head on RS-485 or RS-422."""

from functools import partial
from typing import Self

from pydantic import Field, model_validator

from drivers.heads.polled import Baud, PolledHead, PolledSettings, Query, Readings
from drivers.heads.speeds import spread_speeds, table_index
from drivers.heads.wire import SerialWire, Wire, serial_address
from drivers.specs import AxisSpec

RIGHT, LEFT, UP, DOWN = 0x02, 0x04, 0x08, 0x10
QUERIES, REPLIES = (0x51, 0x53), (0x59, 0x5B)  # pan, tilt
FRAME_LENGTH = 7
_TOP_CODE = 0x3F


def frame(address: int, command: int, data: bytes = b"\0\0") -> bytes:
    body = bytes([address, 0, command]) + data
    return b"\xff" + body + bytes([sum(body) % 256])


def is_frame(data: bytes) -> bool:
    return len(data) == FRAME_LENGTH and data[0] == 0xFF and sum(data[1:6]) % 256 == data[6]


class PelcoDSettings(PolledSettings):
    needs_speed_table = True
    most_speeds = _TOP_CODE + 1
    example_speeds = (spread_speeds(60, 64), spread_speeds(30, 64))

    port: str = Field(min_length=1, description="The serial port", examples=["/dev/ttyUSB0"])
    baud: Baud = Field(default=9600, description="Bits per second, 8N1")
    device_address: int = Field(default=1, ge=0, le=254, description="The head's address on the bus")
    position_queries: bool = Field(default=True, description="false for a head that does not report its position")
    pan_counts_left: bool = Field(default=False, description="The reported pan falls when it is told to go right")
    tilt_counts_down: bool = Field(default=True, description="The reported tilt falls when it is told to go up")
    slowest_code: int = Field(default=0, ge=0, le=1, description="1 for a head that stands still at speed code 0")
    pause_ms: float = Field(default=80, ge=0, le=100, description="Quiet after a move; less if the head keeps up")

    @model_validator(mode="after")
    def _line_is_quick_enough(self) -> Self:
        if self.timeout_ms < 2 * 5 * FRAME_LENGTH * 10_000 / self.baud:
            raise ValueError(f"timeout_ms is too short for {self.baud} baud")
        return self

    @property
    def address(self) -> str:
        return serial_address(self.port)

    @property
    def reports_position(self) -> bool:
        return self.position_queries


class PelcoDHead(PolledHead):
    Settings = PelcoDSettings
    acknowledges_moves = False
    angles_wrap = True

    def __init__(self, settings: PelcoDSettings, azimuth: AxisSpec, pitch: AxisSpec) -> None:
        self._settings = settings
        self._signs = (-1 if settings.pan_counts_left else 1, -1 if settings.tilt_counts_down else 1)
        # Zeros are given as the head shows them, and readings are turned to our signs before they are subtracted.
        zeros = {"azimuth_zero": self._signs[0] * settings.azimuth_zero}
        zeros["pitch_zero"] = self._signs[1] * settings.pitch_zero
        super().__init__(settings.model_copy(update=zeros), azimuth, pitch)
        self._move_pause = settings.pause_ms / 1000
        self._both = tuple(
            Query(frame(settings.device_address, QUERIES[axis]), partial(self._position, axis)) for axis in (0, 1)
        )

    def _connect(self) -> Wire:
        return SerialWire(self._settings.port, self._settings.baud)

    def _move(self, azimuth_speed: float, pitch_speed: float) -> bytes:
        command, codes = 0, bytearray(2)
        for axis, (speed, bits) in enumerate(((azimuth_speed, (LEFT, RIGHT)), (pitch_speed, (DOWN, UP)))):
            if (index := table_index(speed, self._axes[axis])) is not None:
                command |= bits[speed > 0]
                codes[axis] = min(index + self._settings.slowest_code, _TOP_CODE)
        return frame(self._settings.device_address, command, bytes(codes))

    def _queries(self) -> tuple[Query, ...]:
        return self._both

    def _fence(self) -> Query:
        return self._both[self._query is self._both[0]]

    def _position(self, axis: int, packet: bytes) -> Readings | None:
        hundredths = int.from_bytes(packet[4:6], "big")
        if packet[1:4] != bytes([self._settings.device_address, 0, REPLIES[axis]]) or hundredths > 36000:
            return None
        return {axis: self._signs[axis] * hundredths / 100}

    @staticmethod
    def split(received: bytes) -> tuple[list[bytes], bytes]:
        # FF can also be data, so only the checksum shows where a frame starts.
        packets, start = [], 0
        while len(candidate := received[start : start + FRAME_LENGTH]) == FRAME_LENGTH:
            if is_frame(candidate):
                packets.append(candidate)
            start += FRAME_LENGTH if is_frame(candidate) else 1
        return packets, received[start:]

    def _silence_advice(self) -> str:
        return "check power, wiring, baud and device_address, or set position_queries = false if it has none"
