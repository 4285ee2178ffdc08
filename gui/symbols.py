"""What is drawn over the video. Every line has a dark edge, so that it shows against sky and ground alike."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from PyQt6.QtCore import QLineF, QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QPen

from drivers import Frame
from gimbal.messages.cues import CueStatus
from gimbal.messages.telemetry import Row
from gimbal.rig import Pair, Rig
from gui import theme
from gui.viewport import Viewport
from tracker.boxes import Box

WHITE, LOCKED, UNSURE, RECORDED, WATCHED = "#ffffff", "#2bff6e", "#ffc21a", "#4fe3ff", "#ff7bf2"
CUED, BAD = "#ff9d3c", "#ff6b72"
_EDGE, _PLATE = QColor(0, 0, 0, 150), QColor(11, 20, 32, 205)
_Align = Qt.AlignmentFlag


@dataclass(frozen=True)
class Scene:
    """A frame, and what was known at that frame."""

    rig: Rig
    frame: Frame
    row: Row
    corners: Sequence[Pair] = ()  # of the recording camera's field, at the rig file's focal length
    nudge: Pair = (0.0, 0.0)
    path: Sequence[Pair] = ()
    watched: Box | None = None  # where automatic acquisition looks
    cue: CueStatus | None = None
    head_answers: bool = True  # otherwise the row's angles are a guess

    @property
    def box(self) -> Box | None:
        row = self.row
        return None if math.isnan(row.box_x) else Box(row.box_x, row.box_y, row.box_w, row.box_h)

    @property
    def aim(self) -> Pair:
        return self.rig.camera.width / 2 + self.row.aim_x, self.rig.camera.height / 2 + self.row.aim_y

    @property
    def interest(self) -> Pair:
        """The target, or where it should be, or the aim point."""
        if box := self.box:
            return box[0] + box[2] / 2, box[1] + box[3] / 2
        return self.path[0] if self.path else self.aim

    @property
    def focal_px(self) -> float:
        camera = self.rig.camera
        return (self.frame.focal_length_mm or camera.focal_length_mm) * 1000 / camera.pixel_size_um

    @property
    def field(self) -> float:
        """Degrees across the frame."""
        return 2 * math.degrees(math.atan(self.rig.camera.width / 2 / self.focal_px))

    @property
    def recorded(self) -> list[Pair]:
        """The corners of the recording camera's field at this frame's focal length."""
        camera = self.rig.camera
        zoom, across, down = self.focal_px / camera.focal_px, camera.width / 2, camera.height / 2
        return [(across + (x - across) * zoom, down + (y - down) * zoom) for x, y in self.corners]


def draw_scene(painter: QPainter, view: Viewport, scene: Scene) -> None:
    if corners := [view.to_screen(*corner) for corner in scene.recorded]:
        stroke(painter, outline(corners), RECORDED, 2)
        lowest_left = min(corners, key=lambda corner: corner.x() - corner.y())
        plate(painter, lowest_left + QPointF(-1, 2), "RECORDING CAMERA", RECORDED, size=10)
    if scene.watched:
        region = view.box_to_screen(scene.watched).intersected(QRectF(view.target).adjusted(2, 2, -2, -2))
        stroke(painter, sides(region), WATCHED, 2)
        plate(painter, QPointF(region.center().x(), region.top() + 2), "ACQUIRING", WATCHED, align=_Align.AlignHCenter)
    draw_crosshair(painter, view, scene)
    if scene.cue and scene.head_answers:
        draw_cue(painter, view, scene.cue)
    if len(scene.path) > 1:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(_EDGE, 1))
        clear = 12 + (max(scene.box[2:]) * view.scale[0] / 2 if scene.box else 22)
        painter.setBrush(QColor(LOCKED if scene.box else UNSURE))
        for point in scene.path[1:]:
            if math.dist(point, scene.path[0]) * view.scale[0] > clear:  # never on top of the target
                painter.drawEllipse(view.to_screen(*point), 3, 3)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    if area := draw_target(painter, view, scene):
        words = f"{scene.row.confidence:.0%}" if scene.box else scene.row.status.upper()
        plate(
            painter, area.topRight() + QPointF(5, -3), words, LOCKED if scene.box else UNSURE, align=_Align.AlignBottom
        )


def draw_cue(painter: QPainter, view: Viewport, cue: CueStatus) -> None:
    """A diamond where it puts the target, or an arrow at the edge if that is out of the picture."""
    area, colour = QRectF(view.target), BAD if cue.problem else CUED
    if not cue.pixel:
        plate(painter, QPointF(area.center().x(), area.top() + 8), "CUE BAD", BAD, align=_Align.AlignHCenter)
        return
    away = view.to_screen(*cue.pixel) - area.center()
    outside = max(abs(away.x()) / max(area.width() / 2 - 24, 1), abs(away.y()) / max(area.height() / 2 - 60, 1))
    at, words = area.center() + away / max(outside, 1.0), f"CUE {cue.range:,.0f} m"
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    if area.contains(view.to_screen(*cue.pixel)):
        at = view.to_screen(*cue.pixel)
        stroke(painter, outline([at + QPointF(*tip) for tip in ((0, -26), (26, 0), (0, 26), (-26, 0))]), colour, 2)
    else:
        along = away * (14 / math.hypot(away.x(), away.y()))
        across = QPointF(-along.y(), along.x()) * 0.7
        stroke(painter, outline([at + along, at - along + across, at - along * 0.4, at - along - across]), colour, 2)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    words += "" if cue.startable else f" {max(cue.age, 0):.1f} s"
    below = QPointF(min(max(at.x(), area.left() + 64), area.right() - 64), at.y() + 28)
    plate(painter, below, words, colour, size=10, align=_Align.AlignHCenter)


def draw_readout(painter: QPainter, at: QPointF, scene: Scene) -> None:
    """Where the camera points, on plates whose bottom left corner is at this point."""
    if not scene.head_answers:
        plate(painter, at, "NO ANGLES FROM THE HEAD", UNSURE, size=14, align=_Align.AlignBottom)
        return
    row, reckoned = scene.row, "" if scene.rig.reports_position else " (reckoned)"
    head = f"HEAD AZ {row.head_azimuth:+z8.3f}°  PITCH {row.head_pitch:+z7.3f}°{reckoned}"
    if math.isnan(row.head_bearing):
        plate(painter, at, head, size=14, align=_Align.AlignBottom)
        return
    plate(painter, at - QPointF(0, 23), head, size=10, align=_Align.AlignBottom)
    true = f"BEARING {row.head_bearing:07.3f}°  ELEV {row.head_elevation:+z7.3f}°{reckoned}"
    plate(painter, at, true, size=14, align=_Align.AlignBottom)


def draw_target(painter: QPainter, view: Viewport, scene: Scene) -> QRectF | None:
    if scene.box:
        area = view.box_to_screen(scene.box).adjusted(-2, -2, 2, 2)
        stroke(painter, sides(area), LOCKED, 2)
        return area
    if scene.path:
        area = QRectF(-22, -22, 44, 44).translated(view.to_screen(*scene.path[0]))
        corners = [
            QLineF(end, side.pointAt(at)) for side in sides(area) for end, at in ((side.p1(), 0.25), (side.p2(), 0.75))
        ]
        stroke(painter, corners, UNSURE, 2)
        return area
    return None


def draw_crosshair(painter: QPainter, view: Viewport, scene: Scene) -> None:
    """Its arms stand back, so that they never hide a centred target."""
    at, box = view.to_screen(*scene.aim), view.box_to_screen(scene.box or Box(0, 0, 0, 0))
    across, down = (min(4 * round(side / 8) + 10, 60) for side in (box.width(), box.height()))
    arms = ((QPointF(1, 0), across), (QPointF(-1, 0), across), (QPointF(0, 1), down), (QPointF(0, -1), down))
    stroke(painter, [QLineF(at + arm * gap, at + arm * (gap + 20)) for arm, gap in arms], WHITE, 2)


def sides(area: QRectF) -> list[QLineF]:
    return outline([area.topLeft(), area.topRight(), area.bottomRight(), area.bottomLeft()])


def outline(corners: list[QPointF]) -> list[QLineF]:
    return [QLineF(corners[index - 1], corner) for index, corner in enumerate(corners)]


def stroke(painter: QPainter, lines: list[QLineF], colour: str, width: int) -> None:
    for pen in (QPen(_EDGE, width + 2), QPen(QColor(colour), width)):
        painter.setPen(pen)
        painter.drawLines(lines)


def plate(
    painter: QPainter, at: QPointF, text: str, colour: str = WHITE, *, size: int = 12, align: _Align = _Align.AlignTop
) -> None:
    """Text on a dark plate, whose top left corner is at this point unless `align` names another."""
    painter.setFont(theme.font(size, bold=True, fixed=True))
    metrics = painter.fontMetrics()
    width, height = metrics.horizontalAdvance(text) + size * 0.8, metrics.height() + size * 0.3
    left = at.x() - width * (1 if align & _Align.AlignRight else 0.5 if align & _Align.AlignHCenter else 0)
    area = QRectF(left, at.y() - (height if align & _Align.AlignBottom else 0), width, height)
    painter.fillRect(area, _PLATE)
    painter.setPen(QColor(colour))
    painter.drawText(area, _Align.AlignCenter, text)
