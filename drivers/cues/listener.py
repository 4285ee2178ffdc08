"""What all live cues share: a line that is only listened to, and a thread that reads it and reconnects."""

import errno
import select
import socket
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import closing
from typing import NamedTuple, Protocol, Self

from pydantic import Field, model_validator

from drivers.cues.fix import Fix
from drivers.heads.wire import SerialWire, TcpWire
from drivers.specs import Host, Settings

Decoder = Callable[[bytes], Iterable[Fix]]
_RETRY_S, _WAIT_S, _CONNECT_S = 0.5, 0.05, 1.0
_SILENT_S = 3.0
_DEAD_S = 10.0  # a TCP peer that has lost power never says so
_MOST_UNREAD = 256


class Heard(NamedTuple):
    arrival: float
    fix: Fix


class Source(Protocol):
    """Says where the target is. A driver class has a `Settings` attribute, and is built as `Driver(settings)`."""

    @property
    def name(self) -> str:
        """For the operator."""

    @property
    def problem(self) -> str:
        """Why no fixes come, if it knows."""

    def open(self) -> None:
        """Never waits or raises: a shot can do without its cue."""

    def close(self) -> None: ...

    def read(self) -> list[Heard]:
        """What has come since the last call. Never waits."""


class LineSettings(Settings):
    port: str | None = Field(default=None, description="A serial port", examples=["/dev/ttyUSB1"])
    baud: int = Field(default=57600, ge=300, le=4_000_000, description="Its bits per second, 8N1")
    tcp_port: int | None = Field(default=None, ge=1, le=65535, description="Connect to this port", examples=[5760])
    udp_port: int | None = Field(default=None, ge=1, le=65535, description="Listen on this port", examples=[14550])
    host: Host = Field(default="127.0.0.1", description="For TCP, the sender's address; for UDP, one of our own")

    @model_validator(mode="after")
    def _one_line(self) -> Self:
        if sum(map(bool, (self.port, self.tcp_port, self.udp_port))) > 1:
            raise ValueError("give only one of port (serial), tcp_port and udp_port")
        return self


class Listener(ABC):
    protocol: str
    usual_udp_port: int

    def __init__(self, settings: LineSettings) -> None:
        self._settings, self._udp_port = settings, settings.udp_port or self.usual_udp_port
        network = f"TCP {settings.host}:{settings.tcp_port}" if settings.tcp_port else None
        self.line = settings.port or network or f"UDP {settings.host}:{self._udp_port}"
        self._unread: deque[Heard] = deque(maxlen=_MOST_UNREAD)
        self._closing = threading.Event()
        self._thread: threading.Thread | None = None
        self._failure, self._bytes_at, self._fix_at = "", -_SILENT_S, -_SILENT_S

    @abstractmethod
    def _decoder(self) -> Decoder:
        """For a new connection."""

    @abstractmethod
    def _why_no_fix(self) -> str:
        """While bytes do come."""

    @property
    def name(self) -> str:
        return self.protocol

    @property
    def problem(self) -> str:
        long_ago = time.monotonic() - _SILENT_S
        if self._failure or self._fix_at > long_ago:
            return self._failure
        return self._why_no_fix() if self._bytes_at > long_ago else f"nothing arrives on {self.line}"

    def open(self) -> None:
        self.close()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(self._closing,), name="cue", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        if self._thread:
            self._thread.join(2 * _CONNECT_S)

    def read(self) -> list[Heard]:
        return [self._unread.popleft() for _ in range(len(self._unread))]

    def _run(self, closing_now: threading.Event) -> None:
        while not closing_now.is_set():
            try:
                self._listen(closing_now)
            except OSError as error:
                cause = "another program listens there" if error.errno == errno.EADDRINUSE else error.strerror
                self._failure = f"{self.line}: {(cause or 'the connection has ended').lower()}"
            except Exception as error:  # whatever a decoder throws, the line is tried again
                self._failure = f"{self.line}: failed with {type(error).__name__}"
            closing_now.wait(_RETRY_S)

    def _listen(self, closing_now: threading.Event) -> None:
        decode = self._decoder()
        with closing(self._connect()) as wire:
            self._failure, heard_at = "", time.monotonic()
            while not closing_now.is_set():
                data, now = wire.read(_WAIT_S), time.monotonic()
                if data:
                    self._bytes_at = heard_at = now
                    for fix in decode(data):
                        self._fix_at = now
                        self._unread.append(Heard(now, fix))
                elif self._settings.tcp_port and now - heard_at > _DEAD_S:
                    return

    def _connect(self) -> "SerialWire | TcpWire | _Datagrams":
        settings = self._settings
        if settings.port:
            return SerialWire(settings.port, settings.baud)
        if settings.tcp_port:
            return TcpWire(settings.host, settings.tcp_port, _CONNECT_S)
        return _Datagrams(settings.host, self._udp_port)


class _Datagrams:
    """The port is not shared: that would take packets away from a ground station which listens there."""

    def __init__(self, host: str, port: int) -> None:
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        try:
            self._socket.bind((host, port))
        except OSError:
            self._socket.close()
            raise

    def read(self, timeout: float) -> bytes:
        return self._socket.recv(65535) if select.select([self._socket], [], [], timeout)[0] else b""

    def close(self) -> None:
        self._socket.close()
