"""Where an emulated device can be reached: a loopback socket or a pseudo-terminal. None of them blocks."""

import os
import socket
import tempfile
import tty
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

LOOPBACK = "127.0.0.1"


@dataclass(eq=False)
class Peer:
    """One client, and what it has sent that is not yet a whole request."""

    write: Callable[[bytes], object]
    received: bytes = b""

    def send(self, data: bytes) -> None:
        with suppress(OSError):
            self.write(data)


class Port(Protocol):
    name: int | str  # stays the same after unplugging

    def plug(self) -> None: ...
    def unplug(self) -> None: ...
    def files(self) -> list[int]: ...
    def read(self, file: int) -> Peer | None: ...


class TcpPort:
    def __init__(self, number: int, max_clients: int) -> None:
        self.name: int | str = number
        self._max_clients = max_clients
        self._clients: dict[int, tuple[socket.socket, Peer]] = {}
        self.plug()

    def plug(self) -> None:
        self._listener = socket.create_server((LOOPBACK, int(self.name)))
        self._listener.setblocking(False)
        self.name = self._listener.getsockname()[1]

    def unplug(self) -> None:
        self._listener.close()
        for file in list(self._clients):
            self._drop(file)

    def files(self) -> list[int]:
        return [*self._clients, self._listener.fileno()]

    @property
    def peers(self) -> list[Peer]:
        return [peer for _, peer in self._clients.values()]

    def read(self, file: int) -> Peer | None:
        if file not in self._clients:
            with suppress(OSError):
                self._accept()
            return None
        client, peer = self._clients[file]
        with suppress(OSError):
            if data := client.recv(4096):
                peer.received += data
                return peer
        self._drop(file)
        return None

    def _accept(self) -> None:
        client, _ = self._listener.accept()
        client.setblocking(False)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._clients[client.fileno()] = (client, Peer(client.send))
        if len(self._clients) > self._max_clients:
            self._drop(next(iter(self._clients)))

    def _drop(self, file: int) -> None:
        self._clients.pop(file)[0].close()


class UdpPort:
    def __init__(self, number: int) -> None:
        self.name: int | str = number
        self.plug()

    def plug(self) -> None:
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        self._socket.bind((LOOPBACK, self.name))
        self.name = self._socket.getsockname()[1]

    def unplug(self) -> None:
        self._socket.close()

    def files(self) -> list[int]:
        return [self._socket.fileno()]

    def read(self, file: int) -> Peer | None:
        with suppress(OSError):
            data, sender = self._socket.recvfrom(4096)
            return Peer(lambda reply: self._socket.sendto(reply, sender), data)
        return None


class SerialPort:
    """Named by a link, which comes back after unplugging as those in /dev/serial/by-id do."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="gimbal-emulator-")
        self.name: int | str = str(Path(self._folder.name) / "tty")
        self.plug()

    def plug(self) -> None:
        # Holding the client's end open too keeps ours readable between clients.
        ours, theirs = os.openpty()
        tty.setraw(theirs)
        os.set_blocking(ours, False)
        Path(str(self.name)).symlink_to(os.ttyname(theirs))
        self._ends = (ours, theirs)
        self._peer = Peer(lambda data: os.write(ours, data))

    def unplug(self) -> None:
        Path(str(self.name)).unlink()
        for end in self._ends:
            os.close(end)

    def files(self) -> list[int]:
        return [self._ends[0]]

    @property
    def peers(self) -> list[Peer]:
        return [self._peer]

    def read(self, file: int) -> Peer | None:
        with suppress(OSError):
            self._peer.received += os.read(file, 4096)
        return self._peer
