"""The replay's time slider: events above, the station's mode in the middle, and an object's track below."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPixmap, QResizeEvent
from PyQt6.QtWidgets import QSizePolicy, QSlider

from gimbal.analysis.edits import Track
from gimbal.messages.telemetry import Event
from gui import theme

_MODES = {
    "manual": theme.BLUE,
    "tracking": theme.GREEN,
    "cued": theme.PURPLE,
    "coasting": theme.AMBER,
    "searching": theme.AMBER,
    "fault": theme.RED,
    "hiccup": theme.AMBER,
}
_FLAGS = {"mark": theme.BLUE, "trigger": theme.PURPLE, "fault": theme.RED}
_CORRECTED = "#00a5c4"
_MARGIN, _TOP, _MIDDLE, _BOTTOM = 5, 14, 23, 34
_TIP = """Upper band, the station: green tracking, amber unseen, blue manual, red fault.
Lower band, the object: green seen, cyan corrected, grey unseen; black, your boxes."""


class Timeline(QSlider):
    """Its value is in milliseconds."""

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setFixedHeight(_BOTTOM + 4)
        self.describe(np.zeros(1))

    def describe(self, times: np.ndarray, modes: np.ndarray | None = None, log: Sequence[Event] = ()) -> None:
        """A plain video has no modes."""
        self._times, self._stretches = times, []
        if modes is not None:
            self._stretches = [(times[n], modes[n]) for n in np.flatnonzero(np.r_[True, modes[1:] != modes[:-1]])]
        self._flags = [event for event in log if event.kind in _FLAGS]
        self.setToolTip(_TIP if self._stretches else "Green: seen. Grey: unseen. Black: your boxes.")
        self.blockSignals(True)
        self.setRange(0, min(max(round(1000 * times[-1]), 1), 2**31 - 1))
        self.blockSignals(False)
        self.setSingleStep(100)
        self.setPageStep(1000)
        self.show_track(None, {})

    def show_track(self, track: Track | None, events: dict[str, float]) -> None:
        self._track, self._events = track, events
        self._strip: QPixmap | None = None
        self.update()

    def show_time(self, seconds: float) -> None:
        self.blockSignals(True)
        self.setValue(min(round(1000 * seconds), self.maximum()))
        self.blockSignals(False)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        if event and event.buttons():
            share = (event.position().x() - _MARGIN) / (self.width() - 2 * _MARGIN)
            self.setValue(round(self.maximum() * min(max(share, 0.0), 1.0)))

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        self._strip = None

    def paintEvent(self, event: QPaintEvent | None) -> None:
        self._strip = self._strip or self._draw_strip()
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._strip)
            x = self._x(self.value() / 1000)
            painter.fillRect(QRectF(x - 3, _TOP - 2, 6, _BOTTOM - _TOP + 6), QColor(theme.PANEL))
            painter.fillRect(QRectF(x - 2, _TOP - 2, 4, _BOTTOM - _TOP + 6), QColor(theme.INK))

    def _x(self, seconds: float) -> float:
        return _MARGIN + (self.width() - 2 * _MARGIN) * max(1000 * seconds / self.maximum(), 0.0)

    def _draw_strip(self) -> QPixmap:
        strip, right = QPixmap(self.size() * self.devicePixelRatioF()), self.width() - _MARGIN
        strip.setDevicePixelRatio(self.devicePixelRatioF())
        strip.fill(QColor(theme.PANEL))
        with QPainter(strip) as painter:
            ends = [*(self._x(start) for start, _ in self._stretches[1:]), right]
            for (start, mode), end in zip(self._stretches, ends, strict=False):
                area = QRectF(self._x(start), _TOP, max(end - self._x(start), 1), _MIDDLE - _TOP - 1)
                painter.fillRect(area, QColor(_MODES.get(mode, theme.LINE)))
            self._draw_track(painter, _MIDDLE if self._stretches else _TOP)
            for flag in self._flags:
                painter.fillRect(QRectF(self._x(flag.time) - 2, _TOP - 7, 4, 7), QColor(_FLAGS[flag.kind]))
            self._draw_events(painter)
        return strip

    def _draw_track(self, painter: QPainter, top: int) -> None:
        """A column of pixels shows the most notable of its frames, so that no gap is too short to see."""
        width = self.width() - 2 * _MARGIN
        painter.fillRect(QRectF(_MARGIN, top, width, _BOTTOM - top), QColor(theme.LINE))
        if not (track := self._track) or width < 1:
            return
        kinds = np.select([track.drawn, np.isnan(track.boxes[:, 0]), track.edited], [3, 2, 1], 0)
        colours = theme.GREEN, _CORRECTED if self._stretches else theme.GREEN, theme.LINE, theme.INK
        firsts = np.searchsorted(self._times, np.arange(width) * self.maximum() / 1000 / width, "right") - 1
        columns = np.maximum.reduceat(kinds, firsts.clip(0))
        edges = np.flatnonzero(np.diff(columns, prepend=-1, append=-1))
        for left, right in pairwise(edges.tolist()):
            painter.fillRect(QRectF(_MARGIN + left, top, right - left, _BOTTOM - top), QColor(colours[columns[left]]))

    def _draw_events(self, painter: QPainter) -> None:
        painter.setFont(theme.font(10))
        painter.setPen(QColor(theme.INK))
        places = [*map(self._x, self._events.values()), self.width()]
        for name, (x, following) in zip(self._events, pairwise(places), strict=True):
            painter.fillRect(QRectF(x - 1, 1, 2, _TOP - 1), QColor(theme.INK))
            words = painter.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, int(following - x - 6))
            painter.drawText(QPointF(x + 3, _TOP - 4), words)
