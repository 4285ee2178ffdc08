"""A VISCA camera's pan-tilt head at address 1, on a serial line, UDP or TCP. It has no watchdog."""

import math
from typing import Any, ClassVar

from drivers.emulators.device import CodedDevice, Medium
from drivers.emulators.plant import Plant
from drivers.emulators.ports import LOOPBACK
from drivers.emulators.positioner import Positioner
from drivers.heads import visca, visca_lens
from drivers.heads.visca import ADDRESS_SET, DIRECTIONS, DRIVE, POSITION_INQUIRY, POWER_INQUIRY, ZOOM_INQUIRY
from drivers.heads.visca_udp import CONTROL, CONTROL_REPLY, HEADER, REPLY, RESET

DEGREES_PER_COUNT, TELEPHOTO = 0.01, 0x4000
_SYNTAX_ERROR, _NOT_NOW = b"\x90\x60\x02\xff", b"\x90\x61\x41\xff"
_TAKEN, _DONE = b"\x90\x41\xff", b"\x90\x51\xff"


class ViscaDevice(CodedDevice):
    driver = "visca"
    medium: ClassVar[Medium] = "serial"
    reply_delay = 0.002
    added_delay_ms = 27.0
    speed_codes = (24, 20)
    manual_focus = False
    focus_position: int | None = None  # the last that it was told
    digits = 4  # of each angle

    def __init__(self, plant: Plant, patience: float = 1.0) -> None:
        super().__init__(plant, patience)
        self._positioners = [Positioner(plant, axis) for axis in (0, 1)]

    def table(self, ports: list[Any]) -> dict[str, Any]:
        table = self._address(ports[0]) | {"degrees_per_count": DEGREES_PER_COUNT} | self.plant.zoom_settings(TELEPHOTO)
        return table | self._common_table() | self._timeouts(run_on_ms=300)

    def _address(self, port: Any) -> dict[str, Any]:
        return {"port": port}

    def cycle(self, now: float, elapsed: float) -> None:
        for positioner in self._positioners:
            positioner.cycle(now)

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
            return [b"\x90\x50" + visca.nibbles(round(TELEPHOTO * self.plant.zoom_share), 4) + b"\xff"]
        if body == POSITION_INQUIRY and self.plant.reports_position:
            return [b"\x90\x50" + b"".join(visca.nibbles(self._counts(axis), self.digits) for axis in (0, 1)) + b"\xff"]
        if body == visca_lens.MANUAL_FOCUS:
            self.manual_focus = True
            return [_TAKEN, _DONE]
        if body[:-4] == visca_lens.FOCUS_DIRECT:
            if self.manual_focus:
                self.focus_position = visca.signed(body[-4:]) % 0x10000
            return self._drive_lens(True, 0)
        if body[:-1] in (visca_lens.ZOOM, visca_lens.FOCUS):
            return self._drive_lens(body[:-1] == visca_lens.FOCUS, body[-1])
        if body in visca.CANCELS:
            return [self._cancel(socket=body[0] & 15)]
        if body.startswith(DRIVE) and len(body) == 7 and (rates := self._rates(body[3:5])):
            return self._drive(rates, body[5:7])
        if body.startswith(visca.MOVE_TO) and len(body) == 5 + 2 * self.digits and (rates := self._rates(body[3:5])):
            return self._move_to(rates, body[5:])
        return [_SYNTAX_ERROR]

    @property
    def _on_its_way(self) -> bool:
        return any(positioner.busy for positioner in self._positioners)

    def _rates(self, codes: bytes) -> list[float] | None:
        pairs = list(zip(codes, self.speed_tables, strict=True))
        return [speeds[code - 1] for code, speeds in pairs] if all(0 < c <= len(s) for c, s in pairs) else None

    def _drive(self, rates: list[float], directions: bytes) -> list[bytes]:
        if self._on_its_way:  # as in Sony's table of when each command can be executed
            return [_NOT_NOW]
        for axis, (less, more) in enumerate(DIRECTIONS):
            self._positioners[axis].halt()
            self.plant.speeds[axis] = ((directions[axis] == more) - (directions[axis] == less)) * rates[axis]
        return [_TAKEN, _DONE]

    def _move_to(self, rates: list[float], digits: bytes) -> list[bytes]:
        if max(digits) > 15:
            return [_SYNTAX_ERROR]
        replaced = self._on_its_way
        for axis, positioner in enumerate(self._positioners):
            goal, positioner.rate = visca.signed(digits[axis * self.digits :][: self.digits]), rates[axis]
            positioner.go(goal, self._on_one_turn(axis, (goal - self._counts(axis)) * DEGREES_PER_COUNT))
        return [_TAKEN, _DONE] if replaced else [_TAKEN]

    def _drive_lens(self, focus: bool, code: int) -> list[bytes]:
        if focus and not self.manual_focus:
            return [_NOT_NOW]
        way = {visca_lens.ONWARDS: 1, visca_lens.BACKWARDS: -1}.get(code & 0xF0, 0)
        self.plant.lens[focus] = way * ((code & 15) + 1) / visca_lens.SPEEDS
        return [_TAKEN, _DONE]

    def _cancel(self, socket: int) -> bytes:
        cancelled = socket == 1 and self._on_its_way
        for positioner in self._positioners if cancelled else ():
            positioner.halt()
        return bytes([0x90, 0x60 + socket, 0x04 if cancelled else 0x05, 0xFF])

    def _counts(self, axis: int) -> int:
        return round(self._on_one_turn(axis, self.plant.angle(axis)) / DEGREES_PER_COUNT)

    def _on_one_turn(self, axis: int, angle: float) -> float:
        """Sixteen bits hold ±327°, so a head that turns further has to wrap."""
        return math.remainder(angle, 360) if max(map(abs, self.plant.axes[axis].travel)) > 320 else angle


class ViscaTcpDevice(ViscaDevice):
    medium = "tcp"
    added_delay_ms = 5.0

    def _address(self, port: Any) -> dict[str, Any]:
        return {"host": LOOPBACK, "tcp_port": port}


class ViscaUdpDevice(ViscaDevice):
    medium = "udp"
    added_delay_ms = 5.0

    def _address(self, port: Any) -> dict[str, Any]:
        return {"host": LOOPBACK, "udp_port": port, "local_port": 0}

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
