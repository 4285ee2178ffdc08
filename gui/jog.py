"""Turns keys, the on-screen pad and the gamepad's stick into jog speeds."""

import math

from PyQt6.QtCore import QPointF, QRectF, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF
from PyQt6.QtWidgets import QWidget

from gimbal.rig import Pair, Rig
from gui import theme

DEAD_ZONE = 0.15
FAST = 4.0
_MOST_AZIMUTH_BOOST = 4.0  # near the zenith, azimuth hardly moves the picture
STILL = (0.0, 0.0)


def shaped(stick: Pair) -> Pair:
    """Nothing inside the dead zone, then a curve that rises from zero and leaves most of the travel for fine work."""

    def curve(deflection: float) -> float:
        beyond = min(max(abs(deflection) - DEAD_ZONE, 0.0) / (1 - DEAD_ZONE), 1.0)
        return math.copysign(beyond**2, deflection) if beyond else 0.0

    return curve(stick[0]), curve(stick[1])


def jog_speeds(rig: Rig, push: Pair, speed: float, pitch: float) -> Pair:
    """Axis speeds that move the view `push` (right and up in the picture) times `speed` deg/s."""
    across, up = -push[0] if rig.camera.mirrored else push[0], push[1]
    # Only whole quarter turns of the camera count, so that one key moves one axis.
    for _ in range(round(rig.camera.roll / 90) % 4):
        across, up = up, -across
    level = math.cos(math.radians(pitch))
    across *= math.copysign(1 / max(abs(level), 1 / _MOST_AZIMUTH_BOOST), level)
    azimuth, pitch = (
        max(-axis.max_speed, min(share * speed, axis.max_speed)) + 0.0
        for share, axis in zip((across, up), rig.head.axes, strict=True)
    )
    return azimuth, pitch


class JogPad(QWidget):
    """A stick for the mouse or a finger, which springs back when let go."""

    moved = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self.stick: Pair = STILL
        self._held = False
        self._shown: Pair = STILL
        self.setFixedSize(112, 112)
        self.setToolTip("Hold and drag to jog. The arrow keys do the same, and Shift is four times as fast.")

    def let_go(self) -> None:
        self._held, self.stick = False, STILL
        self.moved.emit()

    def show_stick(self, stick: Pair) -> None:
        if stick != self._shown:
            self._shown = stick
            self.update()

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        self._held = event is not None and event.button() == Qt.MouseButton.LeftButton
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        if event and self._held:
            offset = (event.position() - QRectF(self.rect()).center()) / self._reach
            self.stick = max(-1.0, min(offset.x(), 1.0)), max(-1.0, min(-offset.y(), 1.0))
            self.moved.emit()

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        self.let_go()

    @property
    def _reach(self) -> float:
        return self.width() / 2 - 14

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.translate(QRectF(self.rect()).center())
            half, live = self.width() / 2 - 1, self.isEnabled()
            painter.setPen(QPen(QColor("#8794a1" if live else theme.GRID), 1))
            painter.setBrush(QColor("#f1f4f7"))
            painter.drawRoundedRect(QRectF(-half, -half, 2 * half, 2 * half), 14, 14)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(theme.INK if live else theme.LINE))
            for _ in range(4):
                painter.drawPolygon(QPolygonF([QPointF(half - 7, 0), QPointF(half - 19, -9), QPointF(half - 19, 9)]))
                painter.rotate(90)
            painter.setBrush(QColor(theme.BLUE if live else theme.LINE))
            painter.drawEllipse(QPointF(self._shown[0], -self._shown[1]) * self._reach, 13, 13)
