"""A window's handle on a Station that runs in another process, and outlives the window."""

import os
import socket
import struct
import time
from contextlib import suppress
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Self

from gimbal.messages.telemetry import Snapshot
from gimbal.platform.processes import Channel, Child
from gimbal.recording.ring import FrameRing
from gimbal.rig import Pair
from gimbal.station.requests import Request, RunJob
from gimbal.station.setup import Setup

GRACE_S = 60.0  # tracking and recording go on this long without a window
DEFAULT_NAME = "gimbal-station"
_SLOTS = 8  # Stations of one user that can be found again at one time
_BEAT_S = 0.1


@dataclass(frozen=True)
class Welcome:
    """The Station is up. Its setup names no drivers, so `simulated` here is the one to believe."""

    setup: Setup
    scenario: str | None
    simulated: bool
    ring: FrameRing
    field: tuple[Pair, ...] = ()  # corners of the recording camera's, in pixels at the rig file's focal length


@dataclass(frozen=True)
class Hello:
    simulated_only: bool


@dataclass(frozen=True)
class Heartbeat:
    pass


@dataclass(frozen=True)
class Quit:
    pass


@dataclass(frozen=True)
class Failed:
    text: str


@dataclass(frozen=True)
class Stamped:
    time: float
    request: Request | RunJob


class StationClient:
    """Call `poll` from the thread that draws: it doubles as the sign that the window is alive."""

    def __init__(self, channel: Channel, child: Child | None = None) -> None:
        self._channel, self._child = channel, child
        self.welcome: Welcome | None = None  # None while the Station starts
        self.failure: str | None = None  # why the Station is gone
        self._beat_at = 0.0

    @classmethod
    def launch(cls, setup: Setup, name: str = DEFAULT_NAME, grace_s: float = GRACE_S) -> Self:
        """Starts a Station and returns at once."""
        child = Child(_serve, setup, name, grace_s)
        return cls(child.channel, child)

    @classmethod
    def attach(cls, name: str = DEFAULT_NAME, *, simulated_only: bool = False) -> Self | None:
        """Takes over a Station whose window has crashed or frozen, if there is one."""
        for address in addresses(name):
            connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
            connection.settimeout(1.0)
            if connection.connect_ex(address) == 0 and is_ours(connection):
                client = cls(Channel(connection))
                client._channel.send(Hello(simulated_only))
                client._read(timeout=2.0)
                if client.welcome:
                    return client
            connection.close()
        return None

    def send(self, request: Request | RunJob) -> None:
        self._channel.send(Stamped(time.monotonic(), request))

    def poll(self) -> list[Snapshot]:
        """The snapshots since the last call, oldest first. Never waits."""
        if self.welcome and time.monotonic() - self._beat_at > _BEAT_S:
            self._beat_at = time.monotonic()
            self._channel.send(Heartbeat())
        return self._read()

    def close(self, patience: float = 0.0) -> None:
        """Stops the head and ends the Station, which finishes its recording by itself. Waits up to `patience`."""
        self._channel.send(Quit(), timeout=1.0)
        give_up = time.monotonic() + patience
        while not self._channel.closed and time.monotonic() < give_up:
            with suppress(OSError):  # a Welcome whose ring has gone
                self._channel.receive(0.05)
        self._channel.close()
        if self._child:
            self._child.process.poll()

    def _read(self, timeout: float = 0.0) -> list[Snapshot]:
        messages = self._channel.receive(timeout)
        for message in messages:
            if isinstance(message, Welcome):
                self.welcome = message
            elif isinstance(message, Failed):
                self.failure = message.text
        if self._channel.closed and not self.failure:
            self.failure = "The station has ended, and the head was told to stop. Open the rig again."
        return [message for message in messages if isinstance(message, Snapshot)]


def addresses(name: str) -> list[str]:
    """Abstract local sockets: no network port, and no file to go stale."""
    return [f"\0{name}-{os.getuid()}-{slot}" for slot in range(_SLOTS)]


def is_ours(connection: socket.socket) -> bool:
    """Both ends check this before they unpickle anything."""
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("3i"))
    return struct.unpack("3i", credentials)[1] == os.getuid()


def _serve(channel: Channel, *arguments: object) -> None:
    resolve_name("gimbal.station.server:serve")(channel, *arguments)  # by name: the window never loads the loop
