"""The window's end of the process that re-tracks."""

from collections.abc import Sequence

from PyQt6.QtCore import QObject, QTimer, pyqtSignal

from gimbal.analysis.retrack_server import Job, Open, Report, serve
from gimbal.platform.log import log_path
from gimbal.platform.processes import Child


class Retracker(QObject):
    reported = pyqtSignal(Report)  # of the last job, unless that was cancelled

    def __init__(self) -> None:
        super().__init__()
        self._child: Child | None = None
        self._source: Open | None = None
        self._number = 0
        self._timer = QTimer(self)
        self._timer.setInterval(10)
        self._timer.timeout.connect(self._poll)

    def open(self, source: Open) -> None:
        self._source = source
        if self._child:
            self._child.channel.send(source)

    def prepare(self) -> Child:
        """Starts the process, which takes a second or two to be ready."""
        if self._child and self._child.process.poll() is not None:
            self.close()
        if not self._child:
            self._child = Child(serve)
            self._child.channel.send(self._source)
        return self._child

    def start(self, positions: range, where: Sequence[float]) -> None:
        self._number += 1
        self.prepare().channel.send(Job(self._number, positions, where))
        self._timer.start()

    def cancel(self) -> None:
        if self._child and self._timer.isActive():
            self._child.channel.send(None)
        self._number += 1
        self._timer.stop()

    def close(self) -> None:
        self.cancel()
        if self._child:
            self._child.close(patience=0.0)
        self._child = None

    def _poll(self) -> None:
        assert self._child
        channel = self._child.channel
        reports: list[Report] = [each for each in channel.receive() if each.number == self._number]
        if channel.closed:
            reports.append(Report(self._number, [], True, f"The tracker ended unexpectedly (log: {log_path()})."))
        if reports:
            if reports[-1].done:
                self._timer.stop()
            self.reported.emit(reports[-1]._replace(rows=[row for each in reports for row in each.rows]))
