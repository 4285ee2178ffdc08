"""A window's handle on a Station that runs in another process, and outlives the window."""

import time
from contextlib import suppress
from typing import Self

from gimbal.messages.telemetry import Snapshot
from gimbal.platform.doors import knock
from gimbal.platform.log import log_path
from gimbal.platform.processes import Channel, Child
from gimbal.station.calls import Failed, Heartbeat, Hello, Quit, Stamped, Welcome
from gimbal.station.requests import WindowRequest
from gimbal.station.setup import Setup

GRACE_S = 60.0  # tracking and recording go on this long without a window
_BEAT_S = 0.1


class StationClient:
    """Call `poll` from the thread that draws: it doubles as the sign that the window is alive."""

    def __init__(self, channel: Channel, child: Child | None = None) -> None:
        self._channel, self._child = channel, child
        self.welcome: Welcome | None = None  # None while the Station starts
        self.failure: str | None = None  # why the Station is gone
        self._beat_at = 0.0

    @classmethod
    def launch(cls, setup: Setup, grace_s: float = GRACE_S) -> Self:
        """Starts a Station and returns at once."""
        child = Child(_serve, setup, grace_s)
        return cls(child.channel, child)

    @classmethod
    def attach(cls, hello: Hello) -> Self | None:
        """Takes over a Station whose window has crashed or frozen, if there is one that suits."""
        for channel in knock():
            channel.send(hello)
            (client := cls(channel))._read(timeout=2.0)
            if client.welcome:
                return client
            channel.close()
        return None

    def send(self, request: WindowRequest) -> None:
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
            self.failure = (
                f"The station has ended, and the head was told to stop. Open the rig again. Log: {log_path()}"
            )
        return [message for message in messages if isinstance(message, Snapshot)]


def _serve(channel: Channel, setup: Setup, grace_s: float) -> None:
    from gimbal.routines.jobs import serve  # here, so that the window never loads the loop

    serve(channel, setup, grace_s)
