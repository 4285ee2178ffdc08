"""The replay's time slider, coloured by mode and flagged with events."""

from collections.abc import Sequence

import numpy as np
from PyQt6.QtCore import QRectF, Qt
from PyQt6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPixmap, QResizeEvent
from PyQt6.QtWidgets import QSizePolicy, QSlider

from gimbal.messages.telemetry import Event
from gui import theme

_MODES = {
    "manual": theme.BLUE,
    "tracking": theme.GREEN,
    "coasting": theme.AMBER,
    "searching": theme.AMBER,
    "fault": theme.RED,
    "hiccup": theme.AMBER,
}
_FLAGS = {"mark": theme.BLUE, "trigger": theme.PURPLE, "fault": theme.RED}
_MARGIN = 5


class Timeline(QSlider):
    """Its value is in milliseconds."""

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setFixedHeight(28)
        self.setToolTip("Green: tracking. Amber: target unseen. Blue: manual. Red: fault. Flags: marks and triggers.")
        self.describe(np.zeros(1), np.array([""]), ())

    def describe(self, times: np.ndarray, modes: np.ndarray, events: Sequence[Event]) -> None:
        changes = np.flatnonzero(np.r_[True, modes[1:] != modes[:-1]])
        self._stretches = [(times[first], modes[first]) for first in changes]
        self._flags = [event for event in events if event.kind in _FLAGS]
        self._strip: QPixmap | None = None
        self.blockSignals(True)
        self.setRange(0, max(round(1000 * times[-1]), 1))
        self.blockSignals(False)
        self.setSingleStep(100)
        self.setPageStep(1000)
        self.update()

    def show_time(self, seconds: float) -> None:
        self.blockSignals(True)
        self.setValue(round(1000 * seconds))
        self.blockSignals(False)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        if event and event.buttons():
            self.setValue(round(self.maximum() * (event.position().x() - _MARGIN) / (self.width() - 2 * _MARGIN)))

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        self._strip = None

    def paintEvent(self, event: QPaintEvent | None) -> None:
        self._strip = self._strip or self._draw_strip()
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._strip)
            x = self._x(self.value() / 1000)
            painter.fillRect(QRectF(x - 4, 3, 8, 24), QColor(theme.PANEL))
            painter.fillRect(QRectF(x - 2, 3, 4, 24), QColor(theme.INK))

    def _x(self, seconds: float) -> float:
        return _MARGIN + (self.width() - 2 * _MARGIN) * max(1000 * seconds / self.maximum(), 0.0)

    def _draw_strip(self) -> QPixmap:
        strip, right = QPixmap(self.size()), self.width() - _MARGIN
        strip.fill(QColor(theme.PANEL))
        with QPainter(strip) as painter:
            ends = [*(self._x(start) for start, _ in self._stretches[1:]), right]
            for (start, mode), end in zip(self._stretches, ends, strict=True):
                area = QRectF(self._x(start), 10, max(end - self._x(start), 1), 12)
                painter.fillRect(area, QColor(_MODES.get(mode, theme.LINE)))
            for flag in self._flags:
                painter.fillRect(QRectF(self._x(flag.time) - 2, 1, 4, 8), QColor(_FLAGS[flag.kind]))
        return strip
