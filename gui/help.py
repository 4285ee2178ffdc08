"""The keys, on one card."""

from collections.abc import Callable

from PyQt6.QtWidgets import QDialog, QGridLayout, QWidget

from gui import theme
from gui.widgets import STRETCH, button, column, heading, label, row

_SECTIONS = {
    "HEAD": {
        "Space, Esc": "Stop and disarm. In an open list, Esc only closes it",
        "A": "Arm",
        "Arrows": "Jog; with Shift, four times as fast",
        "H": "Go home",
        "Page Up, Page Down": "Zoom the lens in; out",
        "Comma, full stop": "Focus nearer; farther",
    },
    "TARGET": {
        "Drag, click": "Track this",
        "S": "Track what is under the crosshair",
        "T, X": "Resume; release",
        "Z": "Undo a stray click, and take the old target back",
        "Q, Shift-drag": "Acquire automatically; in one region",
        "Ctrl+arrows, Ctrl-click": "Move the aim point",
        "C": "Put the aim point back",
        "F5": "Restart the scenario",
    },
    "CUE": {"G, L, K": "Follow it, or stop; start a predicted path; keep a sighting"},
    "RECORDING": {"R, Shift+R": "Start; end", "M": "Mark", "F": "Fire the recording camera"},
    "VIEW": {
        "Wheel, +, −, 0": "Zoom; drag with the right button to pan",
        "I": "Show or hide the inset",
        "F11": "Full screen",
    },
    "REPLAY": {
        "Ctrl+O, P": "Open a recording; play or pause",
        "Left, Right": "One frame; with Shift, one second",
        "T, B": "Track forwards; backwards",
        "E, Ctrl+Z, Ctrl+Y": "Put the event here; undo; redo",
    },
    "GAMEPAD": {
        "Left stick": "Jog; with the right bumper, four times as fast",
        "Right stick": "Zoom; sideways, focus",
        "B, Start": "Stop; arm",
        "A, X": "Track what is under the crosshair; mark",
    },
}


class HelpCard(QDialog):
    def __init__(self, parent: QWidget, reset_layout: Callable[[], object]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Keys")
        grid = QGridLayout()
        grid.setHorizontalSpacing(18)
        grid.setVerticalSpacing(3)
        for title, keys in _SECTIONS.items():
            top = grid.rowCount()
            grid.addWidget(heading(title), top, 0)
            for line, (key, meaning) in enumerate(keys.items(), top):
                name = label(key)
                name.setFont(theme.font(13, bold=True))
                grid.addWidget(name, line, 1)
                grid.addWidget(label(meaning), line, 2)
            grid.setRowMinimumHeight(grid.rowCount(), 6)
        buttons = row(button("Reset the layout", reset_layout), STRETCH, button("Close", self.close))
        self.setLayout(column(grid, buttons, margin=14))
