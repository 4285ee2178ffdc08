"""A TwinCAT 3 runtime with FB_Gimbal in it, as far as AMS/TCP shows it."""

import ctypes
import struct
import time
from typing import Any

from drivers.emulators.device import Device
from drivers.emulators.plant import Plant
from drivers.emulators.plc_program import WATCHDOG_TIME, PlcProgram
from drivers.emulators.ports import LOOPBACK
from drivers.plc import layout

# Length; then target and source (NetId and port each), command, flags, data length, error, invoke id.
_HEADER = struct.Struct("<2xI6sH6sHHHIII")
_READ, _WRITE, _READ_STATE, _READ_WRITE = 2, 3, 4, 9
_HANDLE_BY_NAME, _VALUE_BY_HANDLE, _RELEASE_HANDLE = 0xF003, 0xF005, 0xF006
_NO_PORT, _UNSUPPORTED, _BAD_GROUP, _BAD_SIZE, _NO_SYMBOL, _STALE_HANDLE = 6, 1793, 1794, 1797, 1808, 1809
_PLC_PORT, _RUN, _REPLY = 851, 5, 5
_FOLLOWING_ERROR = 0x4550


class AdsDevice(Device):
    driver = "ads"
    medium = "tcp"
    added_delay_ms = 1.0
    has_drive_status = True

    def __init__(self, plant: Plant, patience: float = 1.0) -> None:
        super().__init__(plant, patience)
        self.program = PlcProgram(plant.axes, WATCHDOG_TIME * patience)
        self._symbols = {b"gvl_gimbal.stcommand": self.program.command, b"gvl_gimbal.ststatus": self.program.status}
        self.handles: dict[int, ctypes.Structure] = {}
        self._last_handle = 0
        self._started = time.monotonic()

    def table(self, ports: list[Any]) -> dict[str, Any]:
        # A process may use each NetId towards only one host, so each emulator has its own.
        net_id = f"{LOOPBACK}.{ports[0] >> 8}.{ports[0] & 255}"
        return {"host": LOOPBACK, "tcp_port": ports[0], "net_id": net_id} | self._timeouts(timeout_ms=250)

    def cycle(self, now: float, elapsed: float) -> None:
        plant, program = self.plant, self.program
        for index, axis in enumerate(program.axis_statuses):
            axis.fPosition, axis.fSpeed = plant.angle(index, now), plant.speed(index)
            axis.nError = _FOLLOWING_ERROR if plant.state.fault and index == 0 else 0
            axis.nFlags = layout.READY * (not axis.nError) | layout.HOMED * plant.state.homed
        was_resetting = program.resetting
        plant.speeds = program.cycle(elapsed)
        plant.trigger = program.trigger
        program.status.fTime = now - self._started
        if program.resetting and not was_resetting:
            plant.reset()

    def request_length(self, received: bytes) -> int:
        length = 6 + int.from_bytes(received[2:6], "little")
        return length if len(received) >= length else 0

    def answer(self, request: bytes, unit: int) -> list[bytes]:
        if len(request) < _HEADER.size:
            return []
        _, target, port, source, source_port, command, _, _, _, invoke_id = _HEADER.unpack_from(request)
        error = 0 if port == _PLC_PORT else _NO_PORT
        data = b"" if error else self._serve(command, request[_HEADER.size :])
        fields = (source, source_port, target, port, command, _REPLY, len(data), error, invoke_id)
        return [_HEADER.pack(_HEADER.size - 6 + len(data), *fields) + data]

    def _serve(self, command: int, data: bytes) -> bytes:
        if command == _READ_STATE:
            return struct.pack("<IHH", 0, _RUN, 0)
        if command not in (_READ, _WRITE, _READ_WRITE) or len(data) < 12:
            return struct.pack("<I", _UNSUPPORTED)
        group, offset, length = struct.unpack_from("<III", data)
        error, value = self._access(command, group, offset, length, data[12:])
        return struct.pack("<I", error) if command == _WRITE else struct.pack("<II", error, len(value)) + value

    def _access(self, command: int, group: int, offset: int, length: int, data: bytes) -> tuple[int, bytes]:
        if (command, group) == (_READ_WRITE, _HANDLE_BY_NAME):
            symbol = self._symbols.get(data[4:].rstrip(b"\0").lower())
            if symbol is None:
                return _NO_SYMBOL, b""
            self._last_handle += 1
            self.handles[self._last_handle] = symbol
            return 0, struct.pack("<I", self._last_handle)
        if (command, group) == (_WRITE, _RELEASE_HANDLE):
            self.handles.pop(int.from_bytes(data, "little"), None)
            return 0, b""
        if command == _READ_WRITE or group != _VALUE_BY_HANDLE:
            return _BAD_GROUP, b""
        if offset not in self.handles:
            return _STALE_HANDLE, b""
        variable = self.handles[offset]
        if (length if command == _READ else len(data)) != ctypes.sizeof(variable):
            return _BAD_SIZE, b""
        if command == _READ:
            return 0, bytes(variable)
        ctypes.memmove(ctypes.addressof(variable), data, len(data))
        return 0, b""
