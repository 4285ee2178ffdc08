"""Buttons for `gimbal report`, `measure` and `export`, run in a process that yields to the control loop."""

import os
import re
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import platformdirs
from PyQt6.QtCore import QProcess, QProcessEnvironment, Qt, QUrl
from PyQt6.QtGui import QDesktopServices
from PyQt6.QtWidgets import QSizePolicy, QWidget

from gimbal.analysis.edits import TARGET
from gimbal.recording.disk import numbered
from gui.corrector import Corrector
from gui.range_form import RangeForm
from gui.widgets import button, column, label, plain_tip, row

_GIMBAL = ("-P", "-c", "import os; os.nice(10); from gimbal.cli.main import main; main()")
_PRODUCTS = {
    "Report": ("report.html", "report"),
    "Measure": ("path.csv", "measure"),
    "KML": ("path.kml", "measure"),
    "Boxes": ("boxes.csv", "export", "--view", "boxes"),
    "Video": ("annotated.mp4", "export"),
    "Stabilised": ("stabilised.mp4", "export", "--view", "stabilised"),
}
_OF_RECORDINGS = ("Report", "Measure", "KML", "Range…")
_STYLING = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Exports(QWidget):
    def __init__(self, corrector: Corrector) -> None:
        super().__init__()
        self._corrector = corrector
        self._process: QProcess | None = None
        self.written: Path | None = None
        self._errors = b""
        self.buttons = {
            title: button(title, partial(self._write, *product), f"Write {product[0]}, with your edits")
            for title, product in _PRODUCTS.items()
        }
        self.outcome = label(role="note", wrap=True)
        self.outcome.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.outcome.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.open = button("Open it", lambda: self._show(self.written), role="primary")
        self.open_folder = button("Show its folder", lambda: self._show(self.written and self.written.parent))
        self.cancel = button("Cancel", lambda: self._process.terminate() if self._process else None)
        buttons = list(self.buttons.values())
        self.range_form = RangeForm(self, lambda: corrector.take.reel.path.parent if corrector.take else None)
        self.range_form.changed.connect(corrector.set_ranging)
        self.buttons["Range…"] = ranging = button(
            "Range…", self.range_form.show, "What gives Report and Measure metres"
        )
        rows = row(*buttons[:3], ranging, spacing=4), row(*buttons[3:], spacing=4)
        self.setLayout(column(*rows, self.outcome, row(self.open, self.open_folder, self.cancel, spacing=4), spacing=4))
        self.reset()

    @property
    def busy(self) -> bool:
        return self._process is not None

    def reset(self) -> None:
        """For another take."""
        self.range_form.forget()
        self.written = self.written if self.busy else None
        self._say(self.outcome.text() if self.busy else "")

    def end(self) -> None:
        """The command takes its unfinished file away."""
        if process := self._process:
            process.terminate()
            process.waitForFinished(3000)

    def _write(self, name: str, *command: str) -> None:
        take, track = self._corrector.take, self._corrector.name
        if not take or not self._corrector.save():
            return
        options = [] if take.fps is None else [f"--fps={take.fps}"]
        options += self._corrector.ranging.arguments if command[0] != "export" else []
        if track != TARGET and name != "annotated.mp4":
            name, options = re.sub(r"\W+", "-", track) + f"-{name}", [*options, f"--track={track}"]
        try:
            out = _free_path(take.reel.output(name).absolute(), take.name if take.recording else "")
        except OSError as error:
            self._say(f"Cannot write in {error.filename}: {error.strerror}.")
            return
        self._start([*command, str(take.reel.path.resolve()), *options, "--out", str(out)], out)

    def _start(self, arguments: Sequence[str], out: Path) -> None:
        process = self._process = QProcess(self)
        environment = QProcessEnvironment.systemEnvironment()
        for name, value in {"FORCE_COLOR": "1", "TERM": "xterm"}.items():  # so that it tells of its progress
            environment.insert(name, value)
        process.setProcessEnvironment(environment)
        process.readyReadStandardError.connect(partial(self._listen, process, out))
        process.finished.connect(lambda code, _: self._finished(process, code, out))
        self.written, self._errors = None, b""
        process.start(sys.executable, [*_GIMBAL, *arguments])
        self._say(f"Writing {out.name}…")

    def _listen(self, process: QProcess, out: Path) -> None:
        self._errors = (self._errors + process.readAllStandardError().data())[-4000:]
        if shares := re.findall(rb"\d+%", self._errors):
            self.outcome.setText(f"Writing {out.name}… {shares[-1].decode()}")

    def _finished(self, process: QProcess, code: int, out: Path) -> None:
        process.deleteLater()
        self._process, self.written = None, out if out.exists() else None
        _, failed, why = _STYLING.sub("", self._errors.decode(errors="replace")).rpartition("error: ")
        why = why.strip().removeprefix(f"{out}: ").replace("give --size, --plane or --ground", "choose one in Range…")
        said = process.readAllStandardOutput().data().decode(errors="replace")
        basis = said.partition("\n")[0].partition(". ")[0].rstrip(".") + "." if "measure" in process.arguments() else ""
        wrote = f"Wrote {out.name}. {basis}" if self.written else "Wrote nothing:" * bool(code and failed)
        self.outcome.setToolTip(plain_tip(str(self.written or "")))
        self._say(f"{wrote} {why if code and failed else ''}".strip() or "It was stopped, and wrote nothing.")

    def _show(self, path: Path | None) -> None:
        if path and not QDesktopServices.openUrl(QUrl.fromLocalFile(str(path))):
            self._say(f"No program here opens {path}.")

    def _say(self, text: str) -> None:
        take = self._corrector.take
        self.outcome.setText(text)
        self.outcome.setVisible(bool(text))
        self.cancel.setVisible(self.busy)
        for each in (self.open, self.open_folder):
            each.setVisible(self.written is not None)
        for title, each in self.buttons.items():
            each.setEnabled(take is not None and not self.busy)
            each.setVisible(not take or bool(take.recording) or title not in _OF_RECORDINGS)


def _free_path(wanted: Path, recording: str) -> Path:
    """A name that is not taken, there or, if that folder is read-only, among the user's documents."""
    if not os.access(wanted.parent, os.W_OK):
        wanted = platformdirs.user_documents_path() / "Gimbal" / "Exports" / recording / wanted.name
        wanted.parent.mkdir(parents=True, exist_ok=True)
    named = (path.with_name(path.name + wanted.suffix) for path in numbered(wanted.with_name(wanted.stem)))
    return next(path for path in named if not path.exists())
