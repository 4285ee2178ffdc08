"""The station's picture, with the aim point, the target and the head's angles."""

from dataclasses import replace
from functools import partial

from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtGui import QPainter

from gui import symbols
from gui.keys import Binding, Key
from gui.picture_view import PictureView
from gui.symbols import Scene
from gui.viewport import Viewport


class VideoView(PictureView[Scene]):
    def _paint_marks(self, painter: QPainter, scene: Scene, view: Viewport, *, inset: bool) -> None:
        paint_station(painter, scene, view, inset=inset)

    def _paint_readouts(self, painter: QPainter, scene: Scene, bottom: int) -> None:
        paint_optics(painter, scene, self, bottom)

    def _note(self, scene: Scene) -> str:
        return "AIM {:+.0f}, {:+.0f} px".format(*scene.nudge) if any(scene.nudge) else ""

    def _held(self, scene: Scene) -> Scene:
        return replace(scene, frame=replace(scene.frame, image=scene.frame.image.copy()))  # the ring moves on


def paint_station(painter: QPainter, scene: Scene, view: Viewport, *, inset: bool) -> None:
    if inset:
        symbols.draw_crosshair(painter, view, scene)
        symbols.draw_target(painter, view, scene)
    else:
        symbols.draw_scene(painter, view, scene)


def paint_optics(painter: QPainter, scene: Scene, view: PictureView, bottom: int) -> None:
    symbols.draw_readout(painter, QPointF(8, bottom), scene)
    optics = f"FIELD {scene.field:.1f}°" + (f"  ZOOM ×{view.zoom:.1f}" if view.zoom > 1 else "")
    if scene.frame.exposure and view.width() > 700:
        optics = f"EXP {1000 * scene.frame.exposure:.3g} ms  {optics}"
    corner = Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignRight
    symbols.plate(painter, QPointF(view.width() - 8, bottom), optics, align=corner)


def view_bindings(view: PictureView) -> list[Binding]:
    factors = {Key.Key_Plus: 2**0.5, Key.Key_Equal: 2**0.5, Key.Key_Minus: 2**-0.5, Key.Key_0: 0.0}
    zooms = [Binding(key, partial(view.zoom_by, factor), repeats=True) for key, factor in factors.items()]
    return [*zooms, Binding(Key.Key_I, view.toggle_inset)]
