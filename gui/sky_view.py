"""The sky from above, with the zenith in the middle. At the top is true north, or the zero of a head not aligned."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QPainterPath, QPaintEvent, QPen, QPixmap, QPolygonF, QResizeEvent
from PyQt6.QtWidgets import QWidget

from gimbal.messages.compass import compass_angles
from gimbal.messages.cues import CueStatus
from gimbal.rig import KeepOut, Pair, Rig
from gui import theme

_NOWHERE = (math.nan, math.nan)
_QUARTERS = {"N": (0, 0, -8), "E": (90, 15, 0), "S": (180, 0, 8), "W": (-90, -18, 0)}  # azimuth, and the label's shift


def cone_outline(cone: KeepOut) -> tuple[np.ndarray, np.ndarray]:
    """Azimuths and pitches round the edge of a cone."""
    turn, pitch, radius = np.linspace(0, 2 * np.pi, 73), math.radians(cone.pitch), math.radians(cone.radius)
    aside, above = math.sin(radius) * np.sin(turn), math.sin(radius) * np.cos(turn)
    ahead = math.cos(radius) * math.cos(pitch) - above * math.sin(pitch)
    up = math.cos(radius) * math.sin(pitch) + above * math.cos(pitch)
    return cone.azimuth + np.degrees(np.arctan2(aside, ahead)), np.degrees(np.arctan2(up, np.hypot(aside, ahead)))


class SkyView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(150, 150)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setToolTip("White: the travel. Red: keep-outs. Green: the track. Blue: the head. Orange: the cue.")
        self._rig: Rig | None = None
        self._cones: Sequence[KeepOut] = ()
        self._chart: QPixmap | None = None
        self.track = np.empty((0, 2))
        self._head: Pair = _NOWHERE
        self._goal: Pair | None = None
        self._cue: CueStatus | None = None

    def set_site(self, rig: Rig | None, cones: Sequence[KeepOut] = ()) -> None:
        if rig is not self._rig or cones != self._cones:
            self._rig, self._cones, self._chart = rig, cones, None
            self.update()

    def show_state(self, head: Pair, track: ArrayLike, goal: Pair | None = None, cue: CueStatus | None = None) -> None:
        self._head, self.track, self._goal, self._cue = head, np.reshape(track, (-1, 2)), goal, cue
        self.update()

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        self._chart = None

    def paintEvent(self, event: QPaintEvent | None) -> None:
        self._chart = self._chart or self._draw_chart()
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._chart)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(theme.GREEN), 1))
            track = self._path(*self.track.T)
            for shift in ((0, 0), (1, 0), (0, 1)):  # three hairlines cost far less than one wide line
                painter.drawPath(track.translated(*shift))
            if self._goal:
                painter.setPen(QPen(QColor(theme.PURPLE), 2))
                painter.drawRect(QRectF(-4, -4, 8, 8).translated(self._point(*self._goal)))
            if self._cue and self._cue.angles:
                painter.setPen(QPen(QColor(theme.RED if self._cue.problem else theme.PITCH), 2))
                at = self._point(*self._cue.angles)
                painter.drawPolygon(QPolygonF([at + QPointF(*tip) for tip in ((0, -9), (9, 0), (0, 9), (-9, 0))]))
            if all(map(math.isfinite, self._head)):
                painter.setPen(QPen(QColor(theme.BLUE), 1))
                painter.drawLine(self._point(0, 90), self._point(*self._head))
                painter.setPen(QPen(QColor(theme.BLUE), 2))
                painter.drawEllipse(self._point(*self._head), 5, 5)

    @property
    def _rim_pitch(self) -> float:
        return max(min(self._rig.head.pitch.travel[0], 0.0), -90.0) if self._rig else 0.0

    def _xy(self, azimuth: ArrayLike, pitch: ArrayLike, of_chart: bool) -> tuple[np.ndarray, np.ndarray]:
        """The angles are the head's, unless they are `of_chart`."""
        if self._rig and self._rig.alignment and not of_chart:
            azimuth, pitch = compass_angles(self._rig.alignment, azimuth, pitch)
        scale = min(self.width() / 2 - 34, self.height() / 2 - 16) / (90 - self._rim_pitch)
        radius, turn = scale * (90 - np.maximum(pitch, self._rim_pitch)), np.radians(azimuth)
        return self.width() / 2 + radius * np.sin(turn), self.height() / 2 - radius * np.cos(turn)

    def _point(self, azimuth: float, pitch: float, of_chart: bool = False) -> QPointF:
        return QPointF(*map(float, self._xy(azimuth, pitch, of_chart)))

    def _path(self, azimuths: ArrayLike, pitches: ArrayLike, of_chart: bool = False) -> QPainterPath:
        return pg.arrayToQPath(*self._xy(azimuths, pitches, of_chart), connect="finite")

    def _draw_chart(self) -> QPixmap:
        chart = QPixmap(self.size() * self.devicePixelRatioF())
        chart.setDevicePixelRatio(self.devicePixelRatioF())
        chart.fill(QColor(theme.PANEL))
        circle, aligned = np.linspace(0, 360, 121), bool(self._rig and self._rig.alignment)
        point, ring = partial(self._point, of_chart=True), partial(self._path, circle, of_chart=True)
        with QPainter(chart) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(theme.font(11))
            painter.fillPath(ring(self._rim_pitch), QColor("#b4bdc7"))
            if self._rig:
                painter.fillPath(self._travel(self._rig), QColor(theme.PANEL))
            painter.setPen(QColor("#c5cdd5"))
            for azimuth in range(0, 360, 30):
                painter.drawLine(point(azimuth, 60), point(azimuth, self._rim_pitch))
            for pitch, colour in ((60, "#c5cdd5"), (30, "#c5cdd5"), (0, theme.MUTED), (self._rim_pitch, theme.MUTED)):
                painter.strokePath(ring(pitch), QColor(colour))
            painter.setPen(QColor(theme.MUTED))
            for name, (azimuth, *shift) in _QUARTERS.items():
                _centred(painter, point(azimuth, self._rim_pitch) + QPointF(*shift), name if aligned else f"{azimuth}°")
            for pitch in (0, 30, 60):
                _centred(painter, point(-135, pitch), str(pitch))
            for cone in self._cones:
                outline = self._path(*cone_outline(cone))
                painter.fillPath(outline, QColor(208, 17, 27, 70))
                painter.strokePath(outline, QColor(theme.RED))
                painter.setPen(QColor(theme.INK))
                _centred(
                    painter,
                    QPointF(outline.boundingRect().center().x(), outline.boundingRect().top() - 7),
                    cone.name[:16],
                )
            painter.setFont(theme.font(11, bold=True))
            painter.setPen(QColor(theme.MUTED))
            painter.drawText(8, 16, "SKY")
            painter.setFont(theme.font(10))
            painter.drawText(8, 28, "true" if aligned else "head angles")
        return chart

    def _travel(self, rig: Rig) -> QPainterPath:
        (left, right), (low, high) = (axis.travel for axis in rig.head.axes)
        sweep = np.linspace(left, right, 121) if right - left < 360 else np.linspace(0, 360, 121)
        reach = self._path(np.r_[sweep, sweep[::-1]], np.repeat([max(low, -90), min(high, 90)], len(sweep)))
        if high > 90:  # over the top, it looks the other way
            beyond = np.full(len(sweep), min(high, 180 - self._rim_pitch))
            reach = reach.united(self._path(np.r_[sweep, 0], np.r_[beyond, 90]))
        return reach


def _centred(painter: QPainter, at: QPointF, text: str) -> None:
    painter.drawText(QRectF(at.x() - 60, at.y() - 10, 120, 20), Qt.AlignmentFlag.AlignCenter, text)
