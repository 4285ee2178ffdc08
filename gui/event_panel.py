"""The desk's list of a trial's events, and the controls that add, move and remove them."""

from collections.abc import Callable

from PyQt6.QtCore import Qt, pyqtSignal
from PyQt6.QtWidgets import QListWidget, QListWidgetItem, QSizePolicy, QWidget

from gimbal.analysis.edits import EVENT_NAMES, TrialEvent
from gui import theme
from gui.corrector import Corrector
from gui.track_panel import name_field
from gui.widgets import Chooser, button, column, label, plain_tip, row


class EventPanel(QWidget):
    sought = pyqtSignal(int)  # a frame's number

    def __init__(self, corrector: Corrector, position: Callable[[], int]) -> None:
        super().__init__()
        self._corrector, self._position = corrector, position
        self._listed: list[TrialEvent] = []
        self.list, self.names, self.another = QListWidget(), Chooser(*EVENT_NAMES), name_field("Another event")
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setFont(theme.font(12))
        self.list.setMinimumHeight(40)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.note = label(role="note", wrap=True)
        self.note.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.put = button("", self.place, "Puts this event in the frame on show (E)")
        self.remove = button("Remove", lambda: corrector.remove_event(self.names.currentText()))
        self.list.itemClicked.connect(self._clicked)
        self.names.activated.connect(self.refresh)
        self.another.textChanged.connect(self.refresh)
        self.another.returnPressed.connect(self.place)
        controls = row(self.names, self.put, self.remove, spacing=4)
        controls.setStretchFactor(self.names, 1)
        self.setLayout(column(self.list, self.note, controls, self.another, spacing=4))
        corrector.changed.connect(self.refresh)
        self.refresh()

    def place(self) -> None:
        if self._corrector.take:
            name = self._name
            self._corrector.place_event(name, self._position())
            self.names.setCurrentIndex(self.names.findText(name, Qt.MatchFlag.MatchFixedString))
            self.another.clear()
            self.refresh()

    def refresh(self) -> None:
        take, events = self._corrector.take, self._corrector.events
        self.setEnabled(take is not None)
        if take and events != self._listed:
            self._listed, chosen = events, self.names.currentText()
            self.list.clear()
            for event in events:
                time = take.times[take.reel.position_of(event.frame)]
                self.list.addItem(f"{event.name}: {time:.2f} s, frame {event.frame}" + " (found)" * (not event.edited))
            self.names.clear()
            self.names.addItems(dict.fromkeys([*EVENT_NAMES, *(event.name for event in events)]))
            self.names.setCurrentText(chosen)
        problem = self._corrector.events_problem
        self.note.setText("Finding events…" if self._corrector.finder.busy else problem and "None could be found.")
        self.note.setToolTip(plain_tip(problem))
        self.note.setVisible(bool(self.note.text()))
        rows = [n for n, event in enumerate(events) if event.name.casefold() == self._name.casefold()]
        self.list.setCurrentRow(rows[0] if rows else -1)
        self.put.setText("Move here" if rows else "Add here")
        self.remove.setEnabled(bool(rows) and not self.another.text())

    @property
    def _name(self) -> str:
        return " ".join(self.another.text().split()) or self.names.currentText()

    def _clicked(self, item: QListWidgetItem) -> None:
        event = self._listed[self.list.row(item)]
        self.names.setCurrentText(event.name)
        self.another.clear()
        self.refresh()
        self.sought.emit(event.frame)
