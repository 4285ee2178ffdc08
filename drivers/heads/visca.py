"""A Sony VISCA camera or head, on a serial line, UDP or TCP."""

import re
import time
from typing import Literal, Self

from pydantic import Field, model_validator

from drivers.focus import FocusTable, focus_position
from drivers.heads.polled import ZOOM, Baud, GoalSettings, Pair, PolledHead, Query, Readings
from drivers.heads.speeds import table_index
from drivers.heads.visca_lens import LensCommands
from drivers.heads.visca_udp import UdpWire
from drivers.heads.wire import SerialWire, TcpWire, Wire, serial_address
from drivers.specs import AxisSpec, Host
from drivers.zoom import ZoomTable

DRIVE, POSITION_INQUIRY, POWER_INQUIRY = b"\x01\x06\x01", b"\x09\x06\x12", b"\x09\x04\x00"
ZOOM_INQUIRY = b"\x09\x04\x47"
MOVE_TO = b"\x01\x06\x02"
CANCELS = (b"\x21", b"\x22")  # of the command in each of its two sockets
ADDRESS_SET = b"\x88\x30\x01\xff"
DIRECTIONS = ((0x01, 0x02), (0x02, 0x01))  # (left, right), (down, up)
STILL = 0x03
_LONGEST_BRAKING = 2.0  # seconds
_PACKET = re.compile(rb"[\x80-\xfe][\x00-\x7f]{1,14}\xff")
_ERRORS = {
    0x02: (
        "it does not know a command; is a speed table too long or a limit beyond its travel, "
        "or does it need self_limiting = false or position_queries = false?"
    ),
    0x03: "it refuses commands because it is busy; does it need self_limiting = false?",
    0x41: "it refuses to move; is it in standby or showing its menu, or does it need self_limiting = false?",
}
_EVI_D100 = (
    2.0,
    2.4,
    3.0,
    3.7,
    4.7,
    6.1,
    7.4,
    9.1,
    11,
    14,
    18,
    22,
    27,
    34,
    42,
    52,
    65,
    81,
    100,
    125,
    155,
    190,
    240,
    300,
)


class ViscaSettings(GoalSettings):
    needs_speed_table = True
    most_speeds = 0x18
    example_speeds = (_EVI_D100, _EVI_D100[:20])

    port: str | None = Field(default=None, description="The serial port; or give host", examples=["/dev/ttyUSB0"])
    baud: Baud = Field(default=9600, description="Bits per second, 8N1")
    host: Host | None = Field(default=None, description="For VISCA over IP; or give port", examples=["192.0.2.30"])
    udp_port: int = Field(default=52381, ge=1, le=65535, description="The camera's UDP port")
    tcp_port: int | None = Field(default=None, ge=1, le=65535, description="Use TCP in place of UDP", examples=[5678])
    local_port: int = Field(default=52381, ge=0, le=65535, description="Our UDP port, to which it replies; 0 is any")
    udp_header: bool = Field(default=True, description="false for a camera that takes bare VISCA, as on port 1259")
    device_address: int = Field(default=1, ge=1, le=7, description="Its place in the daisy chain")
    degrees_per_count: float | None = Field(
        default=None, gt=0, le=10, description="The unit of positions, from the manual", examples=[0.075]
    )
    tilt_degrees_per_count: float | None = Field(
        default=None, gt=0, le=10, description="The same for tilt, if it differs", examples=[0.075]
    )
    pan_digits: Literal[4, 5] = Field(default=4, description="Hexadecimal digits of a reported pan position")
    tilt_digits: Literal[4, 5] = Field(default=4, description="The same for tilt")
    pan_counts_left: bool = Field(default=False, description="The reported pan falls when it is told to go right")
    position_queries: bool = Field(default=True, description="false for a head that does not report its position")
    acknowledges: bool = Field(default=True, description="false for a camera that does not answer commands")
    zoom_table: ZoomTable = Field(
        default=(), description="[zoom position, focal length in mm] pairs", examples=[[[0, 4.1], [16384, 73.8]]]
    )
    focus_table: FocusTable = Field(
        default=(), description="[focus position, distance in m] pairs", examples=[[[4096, 10000], [8192, 8]]]
    )

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if bool(self.port) == bool(self.host):
            raise ValueError("give either port (serial) or host (UDP or TCP)")
        if self.tcp_port and not self.host:
            raise ValueError("tcp_port needs host")
        if self.position_queries and self.degrees_per_count is None:
            raise ValueError("degrees_per_count is missing; it differs by model (0.075 on an EVI-D70)")
        if self.zoom_table and not self.position_queries:
            raise ValueError("zoom_table needs position_queries")
        return self

    @property
    def address(self) -> str:
        if self.port:
            return serial_address(self.port)
        return f"tcp://{self.host}:{self.tcp_port}" if self.tcp_port else f"udp://{self.host}:{self.udp_port}"

    @property
    def reports_position(self) -> bool:
        return self.position_queries


class ViscaHead(PolledHead):
    Settings = ViscaSettings

    def __init__(self, settings: ViscaSettings, azimuth: AxisSpec, pitch: AxisSpec) -> None:
        self._settings = settings
        self._pan_sign = -1 if settings.pan_counts_left else 1
        super().__init__(
            settings.model_copy(update={"azimuth_zero": self._pan_sign * settings.azimuth_zero}), azimuth, pitch
        )
        self.acknowledges_moves = settings.acknowledges
        self._digits = (settings.pan_digits, settings.tilt_digits)
        if settings.degrees_per_count:
            self._step = [settings.degrees_per_count, settings.tilt_degrees_per_count or settings.degrees_per_count]
        self._aimed_at = 0.0  # when it may last have been given a goal
        self._sender = 0x80 + 0x10 * settings.device_address
        self._zoom_table, self._lens = settings.zoom_table, LensCommands()
        where = Query(self._packet(POSITION_INQUIRY), self._position)
        zoom = Query(self._packet(ZOOM_INQUIRY), self._zoom_position)
        self._round = (zoom, where, where, where) if settings.zoom_table else (where,)
        self._power = Query(self._packet(POWER_INQUIRY), self._power_state)

    def _connect(self) -> Wire:
        settings = self._settings
        if settings.host and settings.tcp_port:
            return TcpWire(settings.host, settings.tcp_port, settings.timeout_ms / 1000)
        if settings.host:
            return UdpWire(settings.host, settings.udp_port, settings.local_port, settings.udp_header)
        return SerialWire(str(settings.port), settings.baud)

    def _prepare(self) -> None:
        if self._settings.port:
            self._write(ADDRESS_SET)  # a chain has no addresses until it is given them
        self._aimed_at = time.monotonic()  # by a program that has died
        self.stop()

    def drive_lens(self, zoom_speed: float, focus_speed: float) -> None:
        self._lens.want(zoom_speed, focus_speed)

    def focus_at(self, metres: float | None) -> None:
        table = self._settings.focus_table
        position = min(round(focus_position(table, metres)), 0xFFFF) if table and metres else None
        self._lens.focus = None if position is None else bytes(int(digit, 16) for digit in f"{position:04x}")

    def _lens_command(self, now: float) -> bytes | None:
        body = self._lens.due(now)
        return body and self._packet(body)

    def _parting(self) -> None:
        self.drive_lens(0, 0)
        self.focus_at(None)
        while command := self._lens_command(time.monotonic()):
            self._write(command)

    def _packet(self, body: bytes) -> bytes:
        return bytes([0x80 + self._settings.device_address]) + body + b"\xff"

    def _move(self, azimuth_speed: float, pitch_speed: float) -> bytes:
        codes, directions = [1, 1], [STILL, STILL]
        for axis, speed in enumerate((azimuth_speed, pitch_speed)):
            if (index := table_index(speed, self._axes[axis])) is not None:
                codes[axis], directions[axis] = index + 1, DIRECTIONS[axis][speed > 0]
        return self._packet(DRIVE + bytes(codes + directions))

    def _move_to(self, speeds: Pair, goals: list[int], renewed: list[bool]) -> bytes:
        self._aimed_at = time.monotonic()
        codes = bytes((table_index(speed, axis) or 0) + 1 for speed, axis in zip(speeds, self._axes, strict=True))
        pan, tilt = map(nibbles, (goals[0] * self._pan_sign, goals[1]), self._digits)
        return self._packet(MOVE_TO + codes + pan + tilt)

    def _halt(self) -> bytes:
        """Sony's cameras refuse a stop on the way to a goal, so that move is cancelled first."""
        on_its_way = time.monotonic() < self._aimed_at + self._settings.run_on_s + _LONGEST_BRAKING
        return b"".join(map(self._packet, CANCELS if self._self_limiting and on_its_way else ())) + self._move(0, 0)

    def _queries(self) -> tuple[Query, ...]:
        return self._round

    def _fence(self) -> Query:
        return self._power

    def _position(self, packet: bytes) -> Readings | None:
        digits, cut = packet[2:-1], self._digits[0]
        if packet[:2] != bytes([self._sender, 0x50]) or len(digits) != sum(self._digits) or max(digits) > 15:
            return None
        return {0: signed(digits[:cut]) * self._step[0] * self._pan_sign, 1: signed(digits[cut:]) * self._step[1]}

    def _zoom_position(self, packet: bytes) -> Readings | None:
        digits = packet[2:-1]
        if packet[:2] != bytes([self._sender, 0x50]) or len(digits) != 4 or max(digits) > 15:
            return None
        return {ZOOM: signed(digits) % 0x10000}

    def _power_state(self, packet: bytes) -> Readings | None:
        return {} if len(packet) == 4 and packet[:2] == bytes([self._sender, 0x50]) else None

    def _is_acknowledgement(self, packet: bytes) -> bool:
        return len(packet) == 3 and packet[0] == self._sender and packet[1] >> 4 in (4, 5)

    def _refusal(self, packet: bytes) -> str | None:
        is_error = len(packet) == 4 and packet[0] == self._sender and packet[1] >> 4 == 6
        return _ERRORS.get(packet[2]) if is_error else None

    @staticmethod
    def split(received: bytes) -> tuple[list[bytes], bytes]:
        return _PACKET.findall(received), received[received.rfind(b"\xff") + 1 :]

    def _silence_advice(self) -> str:
        settings = self._settings
        line = "baud" if settings.port else "tcp_port" if settings.tcp_port else "local_port, udp_header"
        if not settings.position_queries:
            return f"check power, {line} and the cable, or set acknowledges = false if it never answers"
        return f"check power, {line}, pan_digits and tilt_digits"


def nibbles(value: int, count: int) -> bytes:
    """A value that does not fit becomes the nearest that does, so it keeps its sign."""
    half = 16**count // 2
    return bytes(int(digit, 16) for digit in f"{min(max(value, -half), half - 1) % (2 * half):0{count}x}")


def signed(digits: bytes) -> int:
    value, bits = int("".join(f"{digit:x}" for digit in digits), 16), 4 * len(digits)
    return value - (value >> (bits - 1) << bits)
