"""The go/no-go list."""

from collections import deque

from PyQt6.QtCore import QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QPaintEvent
from PyQt6.QtWidgets import QWidget

from gimbal.messages.telemetry import Row, Snapshot
from gimbal.station import readiness
from gimbal.station.readiness import Check, Level
from gui import theme
from gui.session import Session

_LINE_PX, _TITLE_PX, _ADVICE_PX = 19, 34, 34
_LEVELS = {
    Level.UNKNOWN: ("–", "#8794a1"),
    Level.GO: ("GO", theme.GREEN),
    Level.CAUTION: ("CHECK", theme.AMBER),
    Level.NO_GO: ("NO-GO", theme.RED),
}
_NOTHING_KNOWN = dict.fromkeys(readiness.NAMES, Check(Level.UNKNOWN, ""))
_Align = Qt.AlignmentFlag


class ReadinessPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._rows: deque[Row] = deque()
        self.checks = _NOTHING_KNOWN
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumWidth(230)
        self._fit()
        session.updated.connect(self._take)
        session.changed.connect(self._rows.clear)

    def refresh(self) -> None:
        welcome, snapshot, checks = self._session.welcome, self._session.snapshot, _NOTHING_KNOWN
        if welcome and snapshot and not self._session.silent:
            row = self._rows[-1] if self._rows and not snapshot.video.problem else None
            frame = row and welcome.ring.read(row.frame, copy=False)
            look = readiness.look_at(frame, row) if frame else readiness.Look()
            recent = [each.frame for each in self._rows]
            checks = readiness.assess(welcome.setup.rig, welcome.simulated, snapshot, recent, look)
            if not welcome.has_head:
                checks |= dict.fromkeys(("Link", "Homed", "Calibration"), Check(Level.UNKNOWN, "no head"))
        if checks != self.checks:
            self.checks = checks
            self._fit()
            self.update()

    def _fit(self) -> None:
        self.setFixedHeight(_TITLE_PX + _LINE_PX * len(self.checks) + _ADVICE_PX + 2)

    def _take(self, snapshot: Snapshot) -> None:
        self._rows.extend(snapshot.rows)
        while self._rows and self._rows[0].time < snapshot.time - readiness.RECENT_S:
            self._rows.popleft()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        width, worst = self.width() - 16, max(self.checks.values(), key=lambda check: check.level)
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.PANEL))
            painter.setFont(theme.font(11, bold=True))
            painter.setPen(QColor(theme.MUTED))
            painter.drawText(QRectF(8, 6, width, 24), _Align.AlignVCenter, "GO / NO-GO")
            _chip(painter, QRectF(width - 122, 6, 130, 24), readiness.verdict(self.checks), 15)
            for line, (name, check) in enumerate(self.checks.items()):
                top = _TITLE_PX + line * _LINE_PX
                _chip(painter, QRectF(8 + width - 52, top + 1, 52, _LINE_PX - 2), check.level, 11)
                painter.setPen(QColor(theme.INK))
                painter.setFont(theme.font(13))
                painter.drawText(QRectF(8, top, width, _LINE_PX), _Align.AlignVCenter, name)
                painter.setFont(theme.font(12, bold=True, fixed=True))
                painter.drawText(
                    QRectF(8, top, width - 60, _LINE_PX), _Align.AlignVCenter | _Align.AlignRight, check.value
                )
            painter.setFont(theme.font(11))
            below = QRectF(8, self.height() - _ADVICE_PX, width, _ADVICE_PX)
            painter.drawText(below, Qt.TextFlag.TextWordWrap, worst.advice)


def _chip(painter: QPainter, area: QRectF, level: Level, size: int) -> None:
    word, colour = _LEVELS[level]
    painter.fillRect(area, QColor(colour))
    painter.setPen(QColor(theme.text_on(colour)))
    painter.setFont(theme.font(size, bold=True))
    painter.drawText(area, _Align.AlignCenter, word)
