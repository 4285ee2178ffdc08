"""A VISCA camera's pan-tilt head at address 1, on a serial line or UDP. It has no watchdog."""

import math
from typing import Any, ClassVar

from drivers.emulators.device import CodedDevice, Medium
from drivers.emulators.ports import LOOPBACK
from drivers.heads.visca import ADDRESS_SET, DIRECTIONS, DRIVE, POSITION_INQUIRY, POWER_INQUIRY, ZOOM_INQUIRY
from drivers.heads.visca_udp import CONTROL, CONTROL_REPLY, HEADER, REPLY, RESET

DEGREES_PER_COUNT = 0.01
_SYNTAX_ERROR = b"\x90\x60\x02\xff"


class ViscaDevice(CodedDevice):
    driver = "visca"
    medium: ClassVar[Medium] = "serial"
    reply_delay = 0.002
    added_delay_ms = 20.0
    speed_codes = (24, 20)
    zoom_position = 0

    def table(self, ports: list[Any]) -> dict[str, Any]:
        return {"port": ports[0], "degrees_per_count": DEGREES_PER_COUNT} | self._common_table()

    def request_length(self, received: bytes) -> int:
        return received.find(b"\xff") + 1

    def answer(self, request: bytes, unit: int) -> list[bytes]:
        body = request[1:-1]
        if request == ADDRESS_SET:
            return [b"\x88\x30\x02\xff"]
        if request[:1] != b"\x81":
            return []
        if body == POWER_INQUIRY:
            return [b"\x90\x50\x02\xff"]
        if body == ZOOM_INQUIRY:
            return [b"\x90\x50" + _nibbles(self.zoom_position) + b"\xff"]
        if body == POSITION_INQUIRY and self.plant.reports_position:
            return [b"\x90\x50" + self._digits(0) + self._digits(1) + b"\xff"]
        if body.startswith(DRIVE) and len(body) == 7 and self._drive(body[3:5], body[5:7]):
            return [b"\x90\x41\xff", b"\x90\x51\xff"]
        return [_SYNTAX_ERROR]

    def _drive(self, codes: bytes, directions: bytes) -> bool:
        if not all(1 <= code <= len(speeds) for code, speeds in zip(codes, self.speed_tables, strict=True)):
            return False
        for axis, (less, more) in enumerate(DIRECTIONS):
            sign = (directions[axis] == more) - (directions[axis] == less)
            self.plant.speeds[axis] = sign * self.speed_tables[axis][codes[axis] - 1]
        return True

    def _digits(self, axis: int) -> bytes:
        angle = self.plant.angle(axis)
        # Sixteen bits hold ±327°, so a head that turns further has to wrap.
        if max(map(abs, self.plant.axes[axis].travel)) > 320:
            angle = math.remainder(angle, 360)
        return _nibbles(round(angle / DEGREES_PER_COUNT))


class ViscaUdpDevice(ViscaDevice):
    medium = "udp"
    added_delay_ms = 5.0

    def table(self, ports: list[Any]) -> dict[str, Any]:
        return {"host": LOOPBACK, "udp_port": ports[0], "degrees_per_count": DEGREES_PER_COUNT} | self._common_table()

    def request_length(self, received: bytes) -> int:
        return len(received)

    def answer(self, request: bytes, unit: int) -> list[bytes]:
        if len(request) <= HEADER.size:
            return []
        kind, _, sequence = HEADER.unpack_from(request)
        if kind == CONTROL:
            return [HEADER.pack(CONTROL_REPLY, 1, sequence) + RESET]
        replies = super().answer(request[HEADER.size :], unit)
        return [HEADER.pack(REPLY, len(reply), sequence) + reply for reply in replies]


def _nibbles(value: int) -> bytes:
    return bytes(int(digit, 16) for digit in f"{value & 0xFFFF:04x}")
