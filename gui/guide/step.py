"""What the guide's steps share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

from PyQt6.QtWidgets import QLabel, QLayout, QLineEdit, QSizePolicy, QWidget

from gimbal.rig import Pair, Rig
from gimbal.station import requests as r
from gui import theme
from gui.session import Session
from gui.widgets import column, label


class Guide(Protocol):
    session: Session

    def say(self, text: str) -> None: ...

    def run(self, job: str, **options: Any) -> None:
        """Starts a job on the Station, and opens the rig again if that has written its file."""

    def point(self, then: Callable[[r.Spot], object]) -> None:
        """Takes the next click on the picture."""

    def open_rig(self, *, lifted: bool = False) -> None: ...

    def examine(self) -> None: ...

    def adopt(self, file: Path) -> None: ...


class Step(QWidget):
    title = advice = ""
    needs_station = True

    def __init__(self, guide: Guide) -> None:
        super().__init__()
        self.guide = guide

    def lay_out(self, *parts: QWidget | QLayout) -> None:
        self.setLayout(column(note(self.advice), *parts, spacing=5))

    def take_rig(self, rig: Rig) -> None:
        """It has been opened."""

    def leave(self) -> None:
        """Another step or panel is on show."""

    def head(self) -> Pair | None:
        snapshot = self.guide.session.snapshot
        if snapshot and (head := snapshot.head) and head.azimuth is not None and head.pitch is not None:
            return head.azimuth, head.pitch
        self.guide.say("The head reports no position.")
        return None


def note(text: str = "") -> QLabel:
    made = label(text, wrap=True)
    made.setFont(theme.font(12))
    made.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    return made


def field(hint: str, tip: str = "") -> QLineEdit:
    made = QLineEdit()
    made.setPlaceholderText(hint)
    made.setToolTip(tip)
    made.setMaxLength(1000)
    return made
