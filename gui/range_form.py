"""Where the range comes from, for Report, Measure and the events that the desk shows."""

from collections.abc import Callable
from pathlib import Path

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtWidgets import QDialog, QFormLayout, QWidget

from gimbal.analysis.events_server import Ranging
from gui.widgets import STRETCH, Chooser, Number, ask_for_path, button, column, label, row

_RECORDED, _STATIONS, _SIZE, _PLANE = _WAYS = (
    "This recording's telemetry, if it has any",
    "Other stations' recordings",
    "The target's size",
    "A vertical plane that it flies in",
)
_NOTE = "Places are metres east, north and up, as in the rig file. With no range, you get angles and no metres."


class RangeForm(QDialog):
    """Not modal, so that the stop button stays within reach."""

    changed = pyqtSignal(Ranging)

    def __init__(self, parent: QWidget, folder: Callable[[], Path | None]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Range")
        self._others: tuple[Path, ...] = ()
        self.way, self.names = Chooser(*_WAYS), label(wrap=True)
        self.way.setMinimumContentsLength(28)
        self.length = Number(0.01, 1000, 1, decimals=2, suffix=" m")
        self.plane = *(Number(-1e6, 1e6, suffix=" m") for _ in range(2)), Number(0, 360, suffix="°")
        self.ground_known, self.ground = Chooser("Not known", "Up at"), Number(-1e4, 1e4, suffix=" m")
        self.ground_known.setMinimumContentsLength(9)
        add = button("Add…", lambda: ask_for_path(self, "Another station's recording", self.add, start=folder()))
        self._form = QFormLayout()
        self._rows = {
            _STATIONS: ("Stations", column(self.names, row(add, button("Clear", self._clear), STRETCH))),
            _SIZE: ("Longest side", row(self.length)),
            _PLANE: ("East, north, course", row(*self.plane)),
        }
        self._form.addRow("Range from", self.way)
        for title, fields in self._rows.values():
            self._form.addRow(title, fields)
        ground = row(self.ground_known, self.ground)
        ground.setStretchFactor(self.ground, 1)
        self._form.addRow("Ground where it lands", ground)
        closing = row(STRETCH, button("Done", self.close, role="primary"))
        self.setLayout(column(self._form, label(_NOTE, "note", wrap=True), STRETCH, closing, margin=12))
        for chooser in (self.way, self.ground_known):
            chooser.currentIndexChanged.connect(self._refresh)
        for number in (self.length, *self.plane, self.ground):
            number.valueChanged.connect(self._refresh)
        self._refresh()

    @property
    def ranging(self) -> Ranging:
        way, (east, north, course) = self.way.currentText(), (number.value() for number in self.plane)
        return Ranging(
            others=self._others if way == _STATIONS else (),
            size=self.length.value() if way == _SIZE else None,
            plane=(east, north, course) if way == _PLANE else None,
            ground=self.ground.value() if self.ground_known.currentIndex() else None,
        )

    def add(self, recording: Path) -> None:
        self._others = tuple(dict.fromkeys([*self._others, recording.resolve()]))
        self._refresh()

    def forget(self) -> None:
        """What held for one shot must not pass for another's."""
        self.way.setCurrentIndex(0)
        self.ground_known.setCurrentIndex(0)
        self._clear()

    def _clear(self) -> None:
        self._others = ()
        self._refresh()

    def _refresh(self) -> None:
        for way, (_, fields) in self._rows.items():
            self._form.setRowVisible(fields, way == self.way.currentText())
        self.ground.setEnabled(bool(self.ground_known.currentIndex()))
        self.names.setText("\n".join(path.name for path in self._others) or "None yet")
        self.changed.emit(self.ranging)
