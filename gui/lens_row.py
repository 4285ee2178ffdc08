"""The lens's buttons, which act while they are held, and the choice of automatic zoom."""

from PyQt6.QtCore import pyqtSignal
from PyQt6.QtWidgets import QWidget

from gimbal.rig import Pair
from gimbal.station import requests as r
from gui.session import Session
from gui.widgets import Chooser, button, column, heading, row

_PUSHES = {"Wide": (-1, 0), "Tele": (1, 0), "Near": (0, -1), "Far": (0, 1)}
_SHARES = {"Zoom by hand": None, **{f"Keep the target at {share:.0%}": share for share in (0.05, 0.1, 0.2, 0.3)}}


class LensRow(QWidget):
    pushed = pyqtSignal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        tip = "Hold to zoom (Page Up, Page Down) or to focus (comma, full stop)"
        self.buttons = {name: button(name, self.pushed.emit, tip) for name in _PUSHES}
        for each in self.buttons.values():
            each.pressed.connect(self.pushed)
        self.auto = Chooser(*_SHARES)
        self.auto.setToolTip("Automatic zoom: the target's share of the frame, while the head follows it")
        self.auto.activated.connect(lambda: session.send(r.AutoZoom(_SHARES[self.auto.currentText()])))
        self.setLayout(column(heading("LENS"), row(*self.buttons.values(), spacing=4), self.auto, spacing=5))

    @property
    def push(self) -> Pair:
        return next((push for name, push in _PUSHES.items() if self.buttons[name].isDown()), (0.0, 0.0))

    def refresh(self) -> None:
        welcome, snapshot = self._session.welcome, self._session.snapshot
        self.setVisible(bool(welcome and welcome.setup.rig.zoom_table))
        shares = list(_SHARES.values())
        if snapshot and snapshot.auto_zoom in shares:
            self.auto.setCurrentIndex(shares.index(snapshot.auto_zoom))
