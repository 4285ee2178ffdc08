"""Moves a serial head's bytes, on a port or over TCP. Failures are OSError."""

import errno
import os
import select
import socket
from pathlib import Path
from typing import Protocol

import serial

_WORDS = {
    None: "not a serial port",
    errno.EAGAIN: "another program has the port",
    errno.EACCES: "permission denied; join the group dialout",
}


class Wire(Protocol):
    byte_time: float  # seconds that one byte takes

    def write(self, data: bytes) -> None: ...

    def read(self, timeout: float) -> bytes:
        """What has arrived, waiting up to `timeout` for the first of it."""

    def close(self) -> None: ...


def serial_address(port: str) -> str:
    """The same for /dev/ttyUSB0 and its link in /dev/serial/by-id."""
    return str(Path(port).resolve())


class SerialWire:
    def __init__(self, port: str, baud: int) -> None:
        self.byte_time = 10 / baud  # 8N1
        try:
            self._serial = serial.Serial(port, baud, timeout=0, write_timeout=0.05, exclusive=True)
        except serial.SerialException as error:
            raise OSError(error.errno, _WORDS.get(error.errno) or os.strerror(error.errno or 0)) from None

    def write(self, data: bytes) -> None:
        self._serial.write(data)

    def read(self, timeout: float) -> bytes:
        ready, _, _ = select.select([self._serial], [], [], timeout)
        return self._serial.read(4096) if ready else b""

    def close(self) -> None:
        self._serial.close()


class TcpWire:
    byte_time = 0.0

    def __init__(self, host: str, port: int, timeout: float) -> None:
        self._socket = socket.create_connection((host, port), timeout)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket.setblocking(False)

    def write(self, data: bytes) -> None:
        self._socket.sendall(data)

    def read(self, timeout: float) -> bytes:
        if not select.select([self._socket], [], [], timeout)[0]:
            return b""
        if not (data := self._socket.recv(4096)):
            raise ConnectionResetError
        return data

    def close(self) -> None:
        self._socket.close()
