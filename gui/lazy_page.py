"""A page whose module is imported, in the background, when it is first shown."""

from collections.abc import Callable
from pkgutil import resolve_name

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QShowEvent
from PyQt6.QtWidgets import QWidget

from gui.background import in_background
from gui.widgets import column, label


class LazyPage(QWidget):
    def __init__(self, class_name: str) -> None:
        super().__init__()
        self._class_name, self._asked = class_name, False
        self.page: QWidget | None = None
        self._note = label("Loading…", wrap=True)
        self._note.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._layout = column(self._note)
        self.setLayout(self._layout)

    def showEvent(self, event: QShowEvent | None) -> None:
        if not self._asked:
            self._asked = True
            in_background(self, lambda: resolve_name(self._class_name), self._build, self._note.setText)

    def _build(self, make: Callable[[], QWidget]) -> None:
        self.page = make()
        self._note.hide()
        self._layout.addWidget(self.page)
        self.setFocusProxy(self.page)
        if self.isVisible():
            self.page.setFocus()
