"""A picture, with its zoom and its inset, and the mouse on it."""

import math
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import cv2
from PyQt6.QtCore import QPointF, QRect, QRectF, QSize, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QRegion, QWheelEvent
from PyQt6.QtWidgets import QWidget

from drivers import Frame
from gimbal.preview import cut_out
from gimbal.rig import Pair
from gui import symbols, theme
from gui.viewport import Viewport
from tracker.boxes import Box

MOST_ZOOM = 16.0
_CLICK_PX = 5  # a drag shorter than this is a click
_Align, _Button, _Modifier = Qt.AlignmentFlag, Qt.MouseButton, Qt.KeyboardModifier


class Sight(Protocol):
    @property
    def frame(self) -> Frame: ...

    @property
    def box(self) -> Box | None: ...

    @property
    def aim(self) -> Pair:
        """What a zoomed view is centred on."""

    @property
    def interest(self) -> Pair:
        """What the inset is centred on."""


Shown = TypeVar("Shown", bound=Sight)


@dataclass
class _Drag(Generic[Shown]):
    """Begun on this scene, which stays on screen until the button is let go."""

    scene: Shown
    view: Viewport
    modifiers: Qt.KeyboardModifier
    start: QPointF
    end: QPointF


class PictureView(QWidget, Generic[Shown]):
    selected = pyqtSignal(tuple, int)  # a box or a point, and the index of the frame that was on screen
    region_drawn = pyqtSignal(tuple)
    aim_pointed = pyqtSignal(tuple)

    def __init__(self) -> None:
        super().__init__()
        self.scene: Shown | None = None
        self.painted: Shown | None = None
        self.caption = self.warning = ""
        self.zoom, self.inset_shown = 1.0, True
        self._centre: Pair | None = None  # None follows the aim point
        self._drag: _Drag[Shown] | None = None
        self._pan_from: QPointF | None = None
        self.setMinimumSize(400, 225)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.CrossCursor)

    def show_scene(self, scene: Shown | None) -> None:
        self.scene = scene
        if scene is None:
            self._drag = self.painted = None
        self.update()

    def warn(self, warning: str) -> None:
        """Dims the picture and says why it is not to be trusted, or why there is none."""
        if warning != self.warning:
            self.warning = warning
            self.update()

    def zoom_by(self, factor: float, about: QPointF | None = None) -> None:
        if self._drag:
            return
        zoom = min(max(self.zoom * factor, 1.0), MOST_ZOOM)
        if about is not None and self.painted:
            view = self.viewport(self.painted)
            (x, y), centre, keep = view.to_frame(about), QRectF(view.source).center(), self.zoom / zoom
            self._centre = x + (centre.x() - x) * keep, y + (centre.y() - y) * keep
        self.zoom, self._centre = zoom, None if zoom == 1 else self._centre
        self.update()

    def toggle_inset(self) -> None:
        self.inset_shown = not self.inset_shown
        self.update()

    def cancel_drag(self) -> None:
        self._drag = self._pan_from = None
        self.update()

    def viewport(self, scene: Shown) -> Viewport:
        size = _size(scene)
        scale = self.zoom * min(self.width() / size.width(), self.height() / size.height())
        return Viewport.showing(size, self._centre or scene.aim, scale, self.rect())

    def inset(self, scene: Shown) -> Viewport:
        side = min(max(min(self.height(), self.width()) * 3 // 8, 120), 300)
        span = max(*scene.box[2:], 1.0) if scene.box else side / 10
        # Powers of two, so that the inset does not breathe with the box. A large target gets less margin.
        roomy, tight = (2.0 ** math.floor(math.log2(side / span / margin)) for margin in (2.5, 1.15))
        scale = min(max(roomy, min(tight, 2)), 8)
        view = self.viewport(scene)
        area = QRect(self.width() - side - 8, view.target.top() + 8, side, side)
        if QRectF(area).adjusted(-20, -20, 20, 20).contains(view.to_screen(*scene.interest)):
            area.moveLeft(8)  # out of the target's way
        return Viewport.showing(_size(scene), scene.interest, scale, area)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        scene = self.painted = self._drag.scene if self._drag else self.scene
        with QPainter(self) as painter:
            if scene:
                self._paint_scene(painter, scene)
            else:
                painter.fillRect(self.rect(), QColor(theme.SLATE))
            if self.warning:
                painter.fillRect(self.rect(), QColor(20, 29, 40, 150))
                middle = QRectF(self.rect()).center() - QPointF(0, 60 if scene else 14)
                colour = symbols.UNSURE if scene else symbols.WHITE
                symbols.plate(painter, middle, self.warning, colour, size=18, align=_Align.AlignHCenter)

    def _paint_scene(self, painter: QPainter, scene: Shown) -> None:
        view = self.viewport(scene)
        painter.setClipRegion(QRegion(self.rect()).subtracted(QRegion(view.target)))
        painter.fillRect(self.rect(), QColor(theme.SLATE))
        self._paint_pixels(painter, scene, view)
        self._paint_marks(painter, scene, view, inset=False)
        if self._has_inset(scene):
            inset = self.inset(scene)
            self._paint_pixels(painter, scene, inset)
            self._paint_marks(painter, scene, inset, inset=True)
            painter.setClipping(False)
            symbols.stroke(painter, symbols.sides(QRectF(inset.target)), symbols.WHITE, 1)
            ratio = f"{inset.scale[0]:.0f}:1" if inset.scale[0] > 0.7 else f"1:{1 / inset.scale[0]:.0f}"
            symbols.plate(painter, QRectF(inset.target).topLeft() + QPointF(2, 2), ratio, size=10)
        painter.setClipping(False)
        self._paint_readouts(painter, scene, view.target.bottom() - 7)
        self._paint_notes(painter, scene, view.target)
        if drag := self._drag:
            colour = symbols.WATCHED if drag.modifiers & _Modifier.ShiftModifier else symbols.WHITE
            symbols.stroke(painter, symbols.sides(QRectF(drag.start, drag.end).normalized()), colour, 2)

    def _paint_pixels(self, painter: QPainter, scene: Shown, view: Viewport) -> None:
        size = view.target.size() * self.devicePixelRatioF()
        picture = cut_out(scene.frame, view.region, (size.width(), size.height()))
        pixels = cv2.cvtColor(picture, cv2.COLOR_BGR2BGRA)  # Qt's own layout, which it copies without converting
        image = QImage(pixels.data, size.width(), size.height(), QImage.Format.Format_RGB32)  # type: ignore[call-overload]
        painter.setClipRect(view.target)
        painter.drawImage(view.target, image)

    def _paint_notes(self, painter: QPainter, scene: Shown, picture: QRect) -> None:
        notes = [self.caption, self._note(scene), "PICTURE HELD WHILE YOU DRAW" if self._drag else ""]
        for line, note in enumerate(filter(None, notes)):
            symbols.plate(painter, QPointF(8, picture.top() + 8 + 21 * line), note)

    def _paint_marks(self, painter: QPainter, scene: Shown, view: Viewport, *, inset: bool) -> None:
        raise NotImplementedError

    def _paint_readouts(self, painter: QPainter, scene: Shown, bottom: int) -> None:
        raise NotImplementedError

    def _has_inset(self, scene: Shown) -> bool:
        return self.inset_shown

    def _note(self, scene: Shown) -> str:
        return ""

    def _held(self, scene: Shown) -> Shown:
        """The same, to stay on screen during a drag."""
        return scene

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if not event or not (scene := self.painted):
            return
        at = event.position()
        if event.button() != _Button.LeftButton:
            self._drag, self._pan_from = None, at
            return
        views = [self.inset(scene)] * self._has_inset(scene) + [self.viewport(scene)]
        if view := next((view for view in views if QRectF(view.target).contains(at)), None):
            self._drag = _Drag(self._held(scene), view, event.modifiers(), at, at)

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        assert event
        if self._drag:
            self._drag.end = event.position()
        elif self._pan_from is not None and self.painted and self.zoom > 1:
            view = self.viewport(self.painted)
            centre = QRectF(view.source).center() - (event.position() - self._pan_from) / view.scale[0]
            self._centre, self._pan_from = (centre.x(), centre.y()), event.position()
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        drag = self._drag
        self.cancel_drag()
        if not event or not drag:
            return
        point, moved = drag.view.to_frame(drag.start), event.position() - drag.start
        box = _box_between(point, drag.view.to_frame(event.position()))
        clicked = max(abs(moved.x()), abs(moved.y())) < _CLICK_PX
        if drag.modifiers & _Modifier.ControlModifier:
            self.aim_pointed.emit(point)
        elif not drag.modifiers & _Modifier.ShiftModifier:
            self.selected.emit(point if clicked else box, drag.scene.frame.index)
        elif not clicked:
            self.region_drawn.emit(box)

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        assert event
        self.zoom_by(2 ** (event.angleDelta().y() / 360), event.position())


def _size(scene: Sight) -> QSize:
    return QSize(scene.frame.image.shape[1], scene.frame.image.shape[0])


def _box_between(a: Pair, b: Pair) -> Box:
    return Box(min(a[0], b[0]), min(a[1], b[1]), abs(a[0] - b[0]), abs(a[1] - b[1]))
