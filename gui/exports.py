"""Buttons for `gimbal report` and `gimbal export`, run in a process that yields to the control loop."""

import subprocess
import sys
from functools import partial
from pathlib import Path

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QSizePolicy, QWidget

from gimbal.errors import InputError
from gimbal.recording.disk import numbered
from gui.background import in_background
from gui.widgets import button, column, label, row

_GIMBAL = (sys.executable, "-P", "-c", "import os; os.nice(10); from gimbal.cli.main import main; main()")
_PRODUCTS = {
    "Report": ("report.html", "report"),
    "Video": ("annotated.mp4", "export"),
    "Stabilised": ("stabilised.mp4", "export", "--view", "stabilised"),
}


class Exports(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._folder: Path | None = None
        self.busy = False
        self.buttons = {
            title: button(title, partial(self._write, *product), f"Write {product[0]} in the recording's folder")
            for title, product in _PRODUCTS.items()
        }
        self.outcome = label(role="note", wrap=True)
        self.outcome.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.outcome.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.setLayout(column(row(*self.buttons.values(), spacing=4), self.outcome, spacing=3))
        self._say("")

    def offer(self, folder: Path) -> None:
        self._folder = folder.resolve()
        if not self.busy:
            self._say("")

    def _write(self, name: str, *command: str) -> None:
        assert self._folder
        named = (path.with_name(path.name + Path(name).suffix) for path in numbered(self._folder / Path(name).stem))
        out = next(path for path in named if not path.exists())
        self._say(f"Writing {out.name}…", busy=True)
        work = partial(_run, *command, str(self._folder), "--out", str(out))
        in_background(self, work, lambda _: self._say(f"Wrote {out.name} in the recording's folder."), self._say)

    def _say(self, text: str, *, busy: bool = False) -> None:
        self.busy = busy
        self.outcome.setText(text)
        self.outcome.setVisible(bool(text))
        for each in self.buttons.values():
            each.setEnabled(self._folder is not None and not busy)


def _run(*arguments: str) -> None:
    done = subprocess.run([*_GIMBAL, *arguments], capture_output=True, text=True)
    if done.returncode:
        raise InputError(done.stderr.strip().rpartition("\n")[2] or "It was stopped.")
