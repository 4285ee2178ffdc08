"""Which part of a frame is shown where on the screen."""

import math
from dataclasses import dataclass

from PyQt6.QtCore import QPointF, QRect, QRectF, QSize

from gimbal.rig import Pair
from tracker.boxes import Box


@dataclass(frozen=True)
class Viewport:
    source: QRect  # in the frame's pixels
    target: QRect  # in the widget's

    @classmethod
    def showing(cls, frame: QSize, centre: Pair, scale: float, area: QRect) -> "Viewport":
        """As much of the frame as fills the area at this many screen pixels to one of the frame's."""
        left, width = _span(frame.width(), centre[0], area.width() / scale)
        top, height = _span(frame.height(), centre[1], area.height() / scale)
        size = QSize(max(min(round(width * scale), area.width()), 1), max(min(round(height * scale), area.height()), 1))
        margin = (area.size() - size) / 2
        target = QRect(area.x() + margin.width(), area.y() + margin.height(), size.width(), size.height())
        return cls(QRect(left, top, width, height), target)

    @property
    def region(self) -> Box:
        return Box(self.source.x(), self.source.y(), self.source.width(), self.source.height())

    @property
    def scale(self) -> Pair:
        return self.target.width() / self.source.width(), self.target.height() / self.source.height()

    def to_screen(self, x: float, y: float) -> QPointF:
        across, down = self.scale
        return QPointF(self.target.x() + (x - self.source.x()) * across, self.target.y() + (y - self.source.y()) * down)

    def box_to_screen(self, box: Box) -> QRectF:
        x, y, width, height = box
        return QRectF(self.to_screen(x, y), self.to_screen(x + width, y + height))

    def to_frame(self, point: QPointF) -> Pair:
        """The nearest point of the frame that is on show."""
        (across, down), source = self.scale, self.source
        x, y = (point.x() - self.target.x()) / across, (point.y() - self.target.y()) / down
        return source.x() + min(max(x, 0.0), source.width()), source.y() + min(max(y, 0.0), source.height())


def _span(whole: int, centre: float, wanted: float) -> tuple[int, int]:
    length = max(min(math.floor(wanted + 1e-6), whole), 1)
    return min(max(round(centre - length / 2), 0), whole - length), length
