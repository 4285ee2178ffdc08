"""The window's end of the process that finds a recording's events."""

from pathlib import Path

from PyQt6.QtCore import QObject, QTimer, pyqtSignal

from gimbal.analysis.events_server import Ranging, send_events
from gimbal.platform.log import log_path
from gimbal.platform.processes import Child

_SETTLE_MS = 700  # since one edit often follows another


class EventFinder(QObject):
    found = pyqtSignal(list, str)  # or why none were

    def __init__(self) -> None:
        super().__init__()
        self._child: Child | None = None
        self._asked: tuple[Path, Ranging] | None = None
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._poll)

    @property
    def busy(self) -> bool:
        return self._asked is not None

    def find(self, recording: Path, ranging: Ranging) -> None:
        self.cancel()
        self._asked = recording, ranging
        self._timer.start(_SETTLE_MS)

    def cancel(self) -> None:
        self._timer.stop()
        if self._child:
            self._child.close(patience=0.0)
        self._child = self._asked = None

    def _poll(self) -> None:
        assert self._asked
        if not self._child:
            self._child = Child(send_events, *self._asked)
            self._timer.start(50)
        answers = self._child.channel.receive()
        if answers or self._child.channel.closed:
            self.cancel()
            self.found.emit(*answers[0] if answers else ([], f"measuring failed (log: {log_path()})"))
