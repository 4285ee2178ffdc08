"""VISCA over UDP, with Sony's numbered header or without."""

import errno
import select
import socket
import struct

HEADER = struct.Struct(">HHI")  # type, length, sequence number
COMMAND, INQUIRY, REPLY, CONTROL, CONTROL_REPLY = 0x0100, 0x0110, 0x0111, 0x0200, 0x0201
RESET, SEQUENCE_ERROR = b"\x01", b"\x0f\x01"


class UdpWire:
    byte_time = 0.0

    def __init__(self, host: str, port: int, local_port: int, header: bool) -> None:
        self._header = header
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        try:
            if local_port:
                self._socket.bind(("", local_port))
            self._socket.connect((host, port))  # only the camera is heard from now on
            self._socket.setblocking(False)
            self._restart()
        except OSError as error:
            self.close()
            if error.errno == errno.EADDRINUSE:
                raise OSError(error.errno, f"local_port {local_port} is in use; close its program, or try 0") from None
            raise

    def write(self, data: bytes) -> None:
        for packet in (body + b"\xff" for body in data.split(b"\xff")[:-1]):  # one to a datagram
            if not self._header:
                self._socket.send(packet)
            elif packet[1] == 0x09:
                self._inquired = self._send(INQUIRY, packet)
            else:
                self._send(COMMAND, packet)

    def read(self, timeout: float) -> bytes:
        if not select.select([self._socket], [], [], timeout)[0]:
            return b""
        payload = self._socket.recv(256)
        if self._header:
            payload = self._unwrap(payload)
        return payload if payload.endswith(b"\xff") else b""

    def close(self) -> None:
        self._socket.close()

    def _unwrap(self, datagram: bytes) -> bytes:
        if len(datagram) < HEADER.size:
            return b""
        (kind, length, sequence), payload = HEADER.unpack_from(datagram), datagram[HEADER.size :]
        if kind in (CONTROL, CONTROL_REPLY) and payload == SEQUENCE_ERROR:
            self._restart()
        # Datagrams can overtake each other, so data counts only as the answer to the last inquiry.
        stale = payload[1:2] == b"\x50" and sequence != self._inquired
        return payload if kind == REPLY and length == len(payload) and not stale else b""

    def _restart(self) -> None:
        self._sequence, self._inquired = 0, -1
        if self._header:
            self._send(CONTROL, RESET)

    def _send(self, kind: int, payload: bytes) -> int:
        self._sequence = (self._sequence + 1) % 2**32
        self._socket.send(HEADER.pack(kind, len(payload), self._sequence) + payload)
        return self._sequence
