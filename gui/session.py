"""The window's one connection to a Station, as Qt signals."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from PyQt6.QtCore import QObject, Qt, QTimer, pyqtSignal

from gimbal.messages.telemetry import Snapshot
from gimbal.station.calls import Hello, Welcome
from gimbal.station.requests import WindowRequest
from gimbal.station.setup import Setup
from gui.background import in_background
from gui.client import StationClient

_POLL_MS = 20
_SILENT_S = 1.0
_BRIEF = 130  # characters that fit in the header
_HANDOVER_S = 15.0  # for the last Station to let go of its devices


class Session(QObject):
    changed = pyqtSignal()  # a Station began to start, came up or ended
    updated = pyqtSignal(Snapshot)  # with all rows and events since the last
    ticked = pyqtSignal()
    told = pyqtSignal(str)  # a remark of the window's own for the operator

    def __init__(self, clients: type[StationClient] = StationClient) -> None:
        super().__init__()
        self._clients = clients
        self._client: StationClient | None = None
        self.starting: Setup | None = None
        self.welcome: Welcome | None = None
        self.snapshot: Snapshot | None = None
        self.failure = ""
        self._heard_at = time.monotonic()
        self.timer = QTimer(self)
        self.timer.setTimerType(Qt.TimerType.PreciseTimer)
        self.timer.timeout.connect(self.poll)
        self.timer.start(_POLL_MS)

    @property
    def silence(self) -> float:
        """Seconds since the Station last spoke, or began to start."""
        return time.monotonic() - self._heard_at

    @property
    def silent(self) -> bool:
        return self.welcome is not None and self.silence > _SILENT_S

    def take_over(self, hello: Hello) -> bool:
        """Attaches to a Station that has lost its window, if there is one."""
        self._client = self._clients.attach(hello)
        if self._client:
            self.poll()
            self.told.emit("A station was running without a window. This window has taken it over.")
        return self._client is not None

    def open(self, setup: Setup) -> None:
        """Ends the present Station, and starts one."""

        def launch() -> None:
            if self.starting is setup:
                self._client = self._clients.launch(setup)

        self.vacate(launch, starting=setup)

    def vacate(self, then: Callable[[], object], starting: Setup | None = None) -> None:
        """Ends the present Station, and calls `then` once it has let go of its devices."""
        old, self._client = self._client, None
        self._become(starting=starting)
        if old:
            in_background(self, lambda: old.close(_HANDOVER_S), lambda _: then(), lambda _: then())
        else:
            then()

    def close(self, patience: float = 0.0) -> None:
        """Stops the head and ends the Station, waiting up to `patience` seconds for it to finish."""
        if self._client:
            self._client.close(patience)
        self._client = None
        self._become()

    def send(self, request: WindowRequest) -> None:
        if self._client and self.welcome:
            self._client.send(request)

    def poll(self) -> None:
        if client := self._client:
            snapshots = client.poll()
            if client.welcome is not self.welcome:
                self._become(welcome=client.welcome)
            if snapshots:
                rows = [row for snapshot in snapshots for row in snapshot.rows]
                events = [event for snapshot in snapshots for event in snapshot.events]
                before, self._heard_at = self.snapshot, time.monotonic()
                self.snapshot = replace(snapshots[-1], rows=rows, events=events)
                self.updated.emit(self.snapshot)
                for text in _news(before, self.snapshot) if before else ():
                    self.told.emit(text)
            if client.failure:
                client.close()
                self._client = None
                self._become(failure=client.failure)
        self.ticked.emit()

    def _become(self, *, starting: Setup | None = None, welcome: Welcome | None = None, failure: str = "") -> None:
        self.starting, self.welcome, self.failure, self.snapshot = starting, welcome, failure, None
        self._heard_at = time.monotonic()
        self.changed.emit()


def _news(before: Snapshot, now: Snapshot) -> Iterator[str]:
    """Changes that the operator must hear of, and that come with no event."""
    if before.recording and now.recording and before.recording.active > now.recording.active:
        yield now.recording.problem or f"The recording is in {now.recording.path}"
    if now.job and now.job.outcome != "running" and now.job != before.job:
        brief = now.job.outcome == "failed" and len(now.job.text) < _BRIEF
        name = "Saving" if now.job.name == "teach" else now.job.name.capitalize()
        yield f"{name} {now.job.outcome}. {now.job.text if brief else 'See Set up or the guide.'}"
