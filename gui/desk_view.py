"""The desk's picture: a frame of a recording or video, with every object's box."""

from dataclasses import dataclass

from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QPainter

from drivers import Frame
from gimbal.analysis.edits import TARGET
from gimbal.rig import Pair
from gui import symbols
from gui.picture_view import PictureView
from gui.symbols import Scene
from gui.video_view import paint_optics, paint_station
from gui.viewport import Viewport
from tracker.boxes import Box


@dataclass(frozen=True, kw_only=True)
class Still:
    frame: Frame
    boxes: dict[str, Box]  # of the objects that are seen
    box: Box | None  # of the one that is being worked on
    interest: Pair  # where that is, or was last seen
    offered: Box | None = None  # round what was clicked
    station: Scene | None = None  # of a recording, as on the day
    corrected: bool = False  # so the station's marks no longer hold, and might hide the target
    blank: bool = False  # the object has no box in any frame

    @property
    def aim(self) -> Pair:
        return self.interest


class DeskView(PictureView[Still]):
    def _has_inset(self, scene: Still) -> bool:
        """With nothing to show, it would only cover a part of the picture in which the object may be."""
        return self.inset_shown and not scene.blank

    def _paint_marks(self, painter: QPainter, scene: Still, view: Viewport, *, inset: bool) -> None:
        if as_recorded := None if scene.corrected else scene.station:
            paint_station(painter, as_recorded, view, inset=inset)
        for name, box in scene.boxes.items():
            if name != TARGET or not as_recorded:
                colour = symbols.LOCKED if name == TARGET else symbols.WATCHED
                _paint_box(painter, view.box_to_screen(box), colour, "" if inset or name == TARGET else name)
        if scene.offered:
            _paint_box(painter, view.box_to_screen(scene.offered), symbols.WHITE, "")

    def _paint_readouts(self, painter: QPainter, scene: Still, bottom: int) -> None:
        if scene.station:
            paint_optics(painter, scene.station, self, bottom)
        elif self.zoom > 1:
            symbols.plate(painter, QPointF(8, bottom), f"ZOOM ×{self.zoom:.1f}", align=Qt.AlignmentFlag.AlignBottom)


def _paint_box(painter: QPainter, area: QRectF, colour: str, name: str) -> None:
    area = area.adjusted(-2, -2, 2, 2)
    symbols.stroke(painter, symbols.sides(area), colour, 2)
    if name:
        corner = Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignRight
        symbols.plate(painter, area.topLeft() - QPointF(5, 3), name, colour, size=11, align=corner)
