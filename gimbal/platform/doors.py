"""How one user's running stations are found again: abstract local sockets, with no network port or stale file."""

import os
import socket
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from gimbal.errors import InputError
from gimbal.platform.processes import Channel

_MOST_STATIONS = 64


class Door:
    """A station's end."""

    def __init__(self) -> None:
        self._listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK)
        self._waiting: list[Channel] = []
        for address in _addresses():
            with suppress(OSError):
                self._listener.bind(address)
                self._listener.listen()
                return
        self.close()
        raise InputError("Too many stations are running. Close one first.")

    def callers(self) -> list[tuple[Channel, Any]]:
        """Those who have spoken since the last call, each with its first message. Never waits."""
        with suppress(BlockingIOError):
            if channel := _if_ours(self._listener.accept()[0]):
                self._waiting.append(channel)
        heard = [(channel, channel.receive()) for channel in self._waiting]
        self._waiting = [channel for channel, messages in heard if not messages and not channel.closed]
        return [(channel, messages[0]) for channel, messages in heard if messages]

    def close(self) -> None:
        self._listener.close()


def knock() -> Iterator[Channel]:
    """A channel to each station."""
    for address in _addresses():
        connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK)
        if connection.connect_ex(address):
            connection.close()
        elif channel := _if_ours(connection):
            yield channel


def _addresses() -> list[str]:
    group = os.environ.get("GIMBAL_GROUP", "")  # keeps tests and benchmarks away from a real station
    return [f"\0gimbal-station-{group}-{os.getuid()}-{slot}" for slot in range(_MOST_STATIONS)]


def _if_ours(connection: socket.socket) -> Channel | None:
    """Both ends check whose the other is before they unpickle anything."""
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("3i"))
    if struct.unpack("3i", credentials)[1] == os.getuid():
        return Channel(connection)
    connection.close()
    return None
