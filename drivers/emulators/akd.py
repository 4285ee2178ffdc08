"""A pair of AKD drives on Modbus TCP. They have no watchdog: an axis keeps its last speed."""

import struct
from typing import Any

from drivers.emulators.device import Device
from drivers.emulators.plant import Plant
from drivers.emulators.ports import LOOPBACK

COUNTS_PER_TURN = 2**20
_HEADER = struct.Struct(">HHHB")  # transaction, protocol, length, unit
_READ, _WRITE = 3, 16
_BAD_FUNCTION, _BAD_ADDRESS = 1, 2
_CLEAR_FAULTS, _COMMAND_SOURCE, _DISABLE, _ENABLE, _MOTION_STATUS, _MODE = 224, 226, 236, 254, 268, 270
_POSITION, _SPEED_COMMAND, _SPEED, _STATUS, _FAULT = 588, 852, 856, 944, 954
_SCALE_IN, _SCALE_OUT, _SCALE_BITS = 974, 976, 978
_FOLLOWING_ERROR = 439
_HOME_FOUND, _HOMING_FINISHED, _TORQUE_ALLOWED = 2, 4, 2


class AkdDevice(Device):
    driver = "akd"
    medium = "tcp"
    units = 2
    max_clients = 3
    reply_delay = 0.001
    added_delay_ms = 11.0  # messages are 20 ms apart
    has_drive_status = True
    counts_per_turn = speed_counts_per_turn = COUNTS_PER_TURN  # they differ under MODBUS.SCALING 0

    def __init__(self, plant: Plant, patience: float = 1.0) -> None:
        super().__init__(plant, patience)
        self.active = [False, False]
        self._counts = [0, 0]

    def table(self, ports: list[Any]) -> dict[str, Any]:
        azimuth, pitch = ({"host": LOOPBACK, "tcp_port": port, "counts_per_turn": COUNTS_PER_TURN} for port in ports)
        return self._timeouts(reply_ms=40, timeout_ms=400) | {"azimuth": azimuth, "pitch": pitch}

    def cycle(self, now: float, elapsed: float) -> None:
        if self.plant.state.fault:
            self.active[0] = False
        self.plant.speeds = [
            active * counts * 360 / self.speed_counts_per_turn
            for active, counts in zip(self.active, self._counts, strict=True)
        ]

    def request_length(self, received: bytes) -> int:
        length = 6 + int.from_bytes(received[4:6], "big")
        return length if len(received) >= length else 0

    def answer(self, request: bytes, unit: int) -> list[bytes]:
        if len(request) < _HEADER.size + 5:
            return []
        transaction, _, _, unit_id = _HEADER.unpack_from(request)
        reply = self._serve(request[_HEADER.size :], unit)
        return [_HEADER.pack(transaction, 0, len(reply) + 1, unit_id) + reply]

    def _serve(self, request: bytes, axis: int) -> bytes:
        function, register, count = struct.unpack_from(">BHH", request)
        if function not in (_READ, _WRITE):
            return bytes([function | 0x80, _BAD_FUNCTION])
        if count == (4 if register == _POSITION else 2):  # a value is taken whole or not at all
            if function == _READ and (value := self._values(axis).get(register)) is not None:
                return bytes([function, 2 * count]) + value.to_bytes(2 * count, "big", signed=True)
            if function == _WRITE and self._write(axis, register, int.from_bytes(request[6:10], "big", signed=True)):
                return request[:5]
        return bytes([function | 0x80, _BAD_ADDRESS])

    def _values(self, axis: int) -> dict[int, int]:
        plant = self.plant
        return {
            _MODE: 1,
            _COMMAND_SOURCE: 0,
            _POSITION: round(plant.angle(axis) * self.counts_per_turn / 360),
            _SPEED: round(plant.speed(axis) * self.speed_counts_per_turn / 360),
            _SPEED_COMMAND: self._counts[axis],
            _STATUS: self.active[axis] | _TORQUE_ALLOWED,
            _MOTION_STATUS: _HOME_FOUND | _HOMING_FINISHED * plant.state.homed,
            _SCALE_IN: 1,
            _SCALE_OUT: 1,
            _SCALE_BITS: 20,
            _FAULT: _FOLLOWING_ERROR if plant.state.fault and axis == 0 else 0,
        }

    def _write(self, axis: int, register: int, value: int) -> bool:
        if register == _SPEED_COMMAND:
            self._counts[axis] = value
        elif register in (_ENABLE, _DISABLE):
            self.active[axis] = register == _ENABLE and not self._values(axis)[_FAULT]
        elif register == _CLEAR_FAULTS:
            self.plant.reset()
        else:
            return False
        return True
