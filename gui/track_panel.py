"""The desk's controls for tracks: which object, tracking it, erasing, and undo."""

from collections.abc import Callable

import numpy as np
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QLineEdit, QSizePolicy, QWidget

from gimbal.analysis.edits import TARGET
from gui import theme
from gui.corrector import Corrector
from gui.widgets import Chooser, button, column, heading, label, plain_tip, row


class TrackPanel(QWidget):
    def __init__(self, corrector: Corrector, follow: Callable[[int], object], erase: Callable[[int], object]) -> None:
        """`follow` and `erase` take the way to go from the frame on show."""
        super().__init__()
        self._corrector = corrector
        self.objects, self.another = Chooser(), name_field("Another object, such as canopy")
        self.objects.textActivated.connect(corrector.choose)
        self.another.returnPressed.connect(self._add)
        self.remove = button("", corrector.remove_track, "Takes away all your edits of this object")
        self.backwards = button("◀ Track", lambda: follow(-1), "Backwards from this frame (B)", "primary")
        self.forwards = button("Track ▶", lambda: follow(1), "Forwards from this frame (T)", "primary")
        self.halt = button("Stop tracking", corrector.halt, "Keeps what has been tracked (T)", "primary")
        self.keep = button("Keep", corrector.keep, "Keeps the white box, in this frame only (Enter)")
        self.erasers = {
            -1: button("◀ Erase", lambda: erase(-1), "Not seen, back to your last box (Ctrl+Backspace)"),
            0: button("Erase", lambda: erase(0), "Not seen in this frame (Delete)"),
            1: button("Erase ▶", lambda: erase(1), "Not seen, up to your next box (Ctrl+Delete)"),
        }
        self.undo, self.redo = button("Undo", corrector.undo, "Ctrl+Z"), button("Redo", corrector.redo, "Ctrl+Y")
        self.outcome, self.warning = label(role="note", wrap=True), label(role="note", wrap=True)
        self.warning.setStyleSheet(f"color: {theme.RED};")
        self.warning.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        for words in (self.outcome, self.warning):
            words.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        naming = row(heading("TRACK"), self.objects, self.remove, spacing=4)
        naming.setStretchFactor(self.objects, 1)
        rows = (self.backwards, self.keep, self.forwards, self.halt), self.erasers.values(), (self.undo, self.redo)
        buttons = (row(*each, spacing=4) for each in rows)
        self.setLayout(column(naming, self.another, *buttons, self.outcome, self.warning, spacing=4))
        corrector.changed.connect(self.refresh)
        corrector.advanced.connect(lambda _: self.outcome.setText(self._outcome()))
        self.refresh()

    def refresh(self) -> None:
        corrector, take = self._corrector, self._corrector.take
        self.setEnabled(take is not None)
        self.halt.setVisible(bool(corrector.run))
        for each in (self.backwards, self.keep, self.forwards):
            each.setVisible(not corrector.run)
        self.keep.setEnabled(bool(corrector.offer and corrector.offer.box))
        self.remove.setText("Reset" if corrector.name == TARGET else "Remove")
        self.warning.setVisible(bool(take and self._warning()))
        if not take:
            return
        if [self.objects.itemText(index) for index in range(self.objects.count())] != list(corrector.tracks):
            self.objects.clear()
            self.objects.addItems(corrector.tracks)
        self.objects.setCurrentText(corrector.name)
        self.remove.setEnabled(corrector.name != TARGET or bool(corrector.track.edited.any()))
        self.undo.setEnabled(bool(take.edits.file.done or corrector.run or corrector.offer))
        self.redo.setEnabled(bool(take.edits.file.undone))
        self.outcome.setText(self._outcome())
        self.warning.setText(self._warning())

    def _outcome(self) -> str:
        corrector, run, offer = self._corrector, self._corrector.run, self._corrector.offer
        if (run and not run.done) or (offer and not offer.box):
            return "Starting the tracker… The very first start takes a minute."
        if run:
            return f"Tracking: {run.done:,} of {len(run.positions):,} frames"
        seen = np.isfinite(corrector.track.boxes[:, 0])
        return corrector.outcome or f"Seen in {seen.sum():,} of {len(seen):,} frames."

    def _warning(self) -> str:
        assert self._corrector.take
        file = self._corrector.take.edits.file
        if not file.saved:
            return "Your edits are not saved yet. Make room on the disk, and keep this window open."
        self.warning.setToolTip(plain_tip(str(file.path)))
        return "" if file.path == file.beside else "Its folder is read-only, so your edits are kept on this computer."

    def _add(self) -> None:
        self._corrector.choose(self.another.text())
        self.another.clear()


def name_field(placeholder: str) -> QLineEdit:
    field = QLineEdit()
    field.setPlaceholderText(placeholder)
    field.setToolTip("Type a name, then Enter")
    field.setMaxLength(60)
    field.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
    return field
