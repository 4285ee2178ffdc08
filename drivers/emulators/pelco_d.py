"""A Pelco-D head at address 1. It has no watchdog, and answers only position queries."""

from typing import Any

from drivers.emulators.device import CodedDevice
from drivers.heads.pelco_d import DOWN, FRAME_LENGTH, LEFT, QUERIES, REPLIES, RIGHT, UP, frame, is_frame


class PelcoDDevice(CodedDevice):
    driver = "pelco-d"
    medium = "serial"
    reply_delay = 0.002
    added_delay_ms = 17.0
    speed_codes = (64, 64)

    def table(self, ports: list[Any]) -> dict[str, Any]:
        return {"port": ports[0], "pause_ms": 1} | self._common_table()

    def request_length(self, received: bytes) -> int:
        if len(received) < FRAME_LENGTH:
            return 0
        return FRAME_LENGTH if is_frame(received[:FRAME_LENGTH]) else 1

    def answer(self, request: bytes, unit: int) -> list[bytes]:
        if not is_frame(request) or request[1] != 1:
            return []
        command = request[3]
        if command in QUERIES and self.plant.reports_position:
            axis = QUERIES.index(command)
            hundredths = round(self.plant.angle(axis) * (100, -100)[axis]) % 36000  # tilt counts downwards
            return [frame(1, REPLIES[axis], hundredths.to_bytes(2, "big"))]
        if not command & 1:
            for axis, (less, more) in enumerate(((LEFT, RIGHT), (DOWN, UP))):
                speeds = self.speed_tables[axis]
                sign = bool(command & more) - bool(command & less)
                self.plant.speeds[axis] = sign * speeds[min(request[4 + axis], len(speeds) - 1)]
        return []
