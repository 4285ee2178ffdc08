"""The simulated UAV following a ground target, which the user may steer: the camera, both tracks and the errors."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import Qt, QTimer
from PyQt6.QtGui import QFocusEvent, QHideEvent, QKeyEvent, QShowEvent
from PyQt6.QtWidgets import QSizePolicy, QWidget

from gimbal.uav.following.live import PILOTS, LiveFlight
from gimbal.uav.following.targets import CASES, PERIOD
from gui import theme
from gui.background import in_background
from gui.widgets import STRETCH, Chooser, Number, button, column, heading, label, row

_STEERED = "steered by you"
_KEYS = {
    **dict.fromkeys((Qt.Key.Key_Left, Qt.Key.Key_A), (-1, 0)),
    **dict.fromkeys((Qt.Key.Key_Right, Qt.Key.Key_D), (1, 0)),
    **dict.fromkeys((Qt.Key.Key_Up, Qt.Key.Key_W), (0, 1)),
    **dict.fromkeys((Qt.Key.Key_Down, Qt.Key.Key_S), (0, -1)),
}
_ERROR_PERIODS = 200
_MAP_MARGIN_M = 3.0


def _plot(bottom: str = "", left: str = "") -> pg.PlotWidget:
    plot = pg.PlotWidget(background=theme.PANEL)
    plot.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # it would keep the arrow keys for scrolling
    plot.setMouseEnabled(False, False)
    plot.setMenuEnabled(False)
    plot.hideButtons()
    for side, text in (("bottom", bottom), ("left", left)):
        plot.getAxis(side).enableAutoSIPrefix(False)
        plot.setLabel(side, text)
        plot.showAxis(side, bool(text))
    return plot


def _warmed_up(pilot: str, case: str | None, seed: int) -> LiveFlight:
    """The first step compiles the simulator, so it is taken here, off the window's thread."""
    flight = LiveFlight(PILOTS[pilot](), case, seed)
    flight.step()
    return flight


class UavTab(QWidget):
    """Flies only while it can be seen. It never touches the head."""

    def __init__(self) -> None:
        super().__init__()
        self.flight: LiveFlight | None = None
        self._starts = 0
        self._held: set[int] = set()
        self.timer = QTimer(self)
        self.timer.setTimerType(Qt.TimerType.PreciseTimer)
        self.timer.setInterval(round(1000 * PERIOD))
        self.timer.timeout.connect(self.advance)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

        self.pilot, self.path = Chooser(*PILOTS), Chooser(*CASES, _STEERED)
        self.pilot.setMinimumContentsLength(26)
        self.path.setMinimumContentsLength(12)
        self.wind = Number(0, 8, suffix=" m/s")
        self.wind.setFixedWidth(80)
        self.wind.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.pilot.activated.connect(self.restart)
        self.path.activated.connect(self.restart)
        self.wind.editingFinished.connect(self.setFocus)
        self.status = label("Starting the simulator…")
        self.status.setMinimumWidth(1)
        controls = row(
            *(label("Pilot"), self.pilot, label("Target"), self.path, label("Wind"), self.wind),
            button("Restart", self.restart, "Start again, over new ground"),
            STRETCH,
            label("Steer the target with the arrow keys, or click the map.", "note"),
        )
        views = row(*self._build_views())
        title = heading("RESEARCH SIMULATOR: NO REAL VEHICLE, AND NOTHING FROM THE STATION")
        self.setLayout(column(title, controls, views, self.status, margin=8))

    def _build_views(self) -> list[Any]:
        camera, self.map, errors = _plot(), _plot("x (m)", "y (m)"), _plot("time (s)", "target − UAV (m)")
        self.picture = pg.ImageItem(axisOrder="row-major")
        camera.addItem(self.picture)
        camera.invertY()
        camera.setAspectLocked()
        self.map.setAspectLocked()
        for plot in (self.map, errors):
            plot.addLegend(offset=(6, 6), labelTextColor=theme.INK)
            plot.showGrid(True, True, 0.15)
        self.target_track = self.map.plot(pen=pg.mkPen(theme.RED, width=3), name="target")
        self.uav_track = self.map.plot(pen=pg.mkPen(theme.BLUE), name="UAV")
        self._markers = pg.ScatterPlotItem()
        self.map.addItem(self._markers)
        self.map.scene().sigMouseClicked.connect(self._map_clicked)
        colours = {"x": theme.AZIMUTH, "y": theme.PITCH, "distance": theme.INK}
        self._error_curves = [errors.plot(pen=pg.mkPen(colour), name=name) for name, colour in colours.items()]
        titled = {"CAMERA": camera, "TRACKS": self.map, "ERRORS": errors}
        return [column(heading(title), view) for title, view in titled.items()]

    def restart(self) -> None:
        self.flight = None
        self._starts += 1
        self.status.setText("Starting the simulator…")
        start, pilot, path = self._starts, self.pilot.currentText(), self.path.currentText()

        def begin(flight: LiveFlight) -> None:
            if start == self._starts:  # a later choice may have overtaken this one
                self.flight = flight

        case = None if path == _STEERED else path
        in_background(self, lambda: _warmed_up(pilot, case, start - 1), begin, self.status.setText)

    def advance(self) -> None:
        if (flight := self.flight) is None:
            return
        flight.set_wind(self.wind.value())
        flight.step()
        history = np.array(flight.history)
        time, target, uav = history[:, 0], history[:, 1:3], history[:, 3:5]
        self.picture.setImage(flight.picture[..., ::-1], levels=(0, 255))
        self.target_track.setData(target)
        self.uav_track.setData(uav)
        brushes = [theme.RED, theme.BLUE]
        self._markers.setData(pos=[target[-1], uav[-1]], symbol=["o", "+"], size=[12, 18], brush=brushes, pen=None)
        x_range, y_range = zip(target.min(axis=0) - _MAP_MARGIN_M, target.max(axis=0) + _MAP_MARGIN_M, strict=True)
        self.map.setRange(xRange=x_range, yRange=y_range, padding=0)
        error = (target - uav)[-_ERROR_PERIODS:]
        for curve, values in zip(self._error_curves, (*error.T, np.hypot(*error.T)), strict=True):
            curve.setData(time[-_ERROR_PERIODS:], values)
        sight = "" if flight.target_in_view else "    Target out of view"
        self.status.setText(f"Simulated    Error {flight.error:.3f} m    Mean {flight.mean_error:.3f} m{sight}")

    def showEvent(self, event: QShowEvent | None) -> None:
        if not self._starts:
            self.restart()
        self.timer.start()
        self.setFocus()

    def hideEvent(self, event: QHideEvent | None) -> None:
        self.timer.stop()

    def focusOutEvent(self, event: QFocusEvent | None) -> None:
        if self._held:  # the releases will go to another widget
            self._held.clear()
            self._steer()

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        self._key(event, pressed=True)

    def keyReleaseEvent(self, event: QKeyEvent | None) -> None:
        self._key(event, pressed=False)

    def _key(self, event: QKeyEvent | None, pressed: bool) -> None:
        assert event
        if event.key() not in _KEYS:
            event.ignore()
        elif not event.isAutoRepeat():
            self._held = self._held | {event.key()} if pressed else self._held - {event.key()}
            self._steer()

    def _steer(self) -> None:
        if self.flight:
            x, y = np.sum([(0, 0), *(_KEYS[Qt.Key(key)] for key in self._held)], axis=0)
            self.flight.steer((x, y))
            self.path.setCurrentText(_STEERED)

    def _map_clicked(self, click: Any) -> None:
        if self.flight:
            point = self.map.getViewBox().mapSceneToView(click.scenePos())
            self.flight.drive_to((point.x(), point.y()))
            self.path.setCurrentText(_STEERED)
            self.setFocus()
