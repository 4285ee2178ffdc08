"""Plots against time: the operator's, and behind a button the servo's."""

import math
from collections.abc import Sequence
from itertools import cycle
from operator import attrgetter

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QPointF, Qt, pyqtSignal
from PyQt6.QtGui import QColor
from PyQt6.QtWidgets import QGraphicsItem, QLabel, QSizePolicy

from gimbal.messages.telemetry import Row
from gimbal.rig import Rig
from gui import theme
from gui.plotted import FIELDS, OPERATOR, SERVO, Columns, Quantity, plotted
from gui.widgets import Card, button, column, label, row

SPAN_S = 10.0
_values = attrgetter(*FIELDS)


class Plot(Card):
    def __init__(self, quantity: Quantity) -> None:
        self.quantity, self._range = quantity, (0.0, 0.0)
        self.chart = pg.PlotWidget(enableMenu=False)
        self.chart.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.chart.setMinimumSize(120, 80)
        self.chart.hideButtons()
        self.chart.disableAutoRange()
        self.chart.setMouseEnabled(x=False, y=False)
        self.chart.showGrid(x=False, y=True, alpha=0.15)
        for side in ("left", "bottom"):
            axis = self.chart.getAxis(side)
            axis.setStyle(tickFont=theme.font(11), maxTickLevel=0, maxTextLevel=0)
            axis.setPen(theme.MUTED)
            axis.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)
        self.chart.getAxis("left").setWidth(44)
        self.curves: dict[str, pg.PlotDataItem] = {}
        for curve in quantity.curves:
            ink = QColor.fromHsl(QColor(curve.colour).hslHue(), 240, 205 if curve.pale else 105)
            pen = pg.mkPen(ink, width=5 if curve.pale else curve.width)
            self.curves[curve.field] = self.chart.plot(pen=pen, connect="finite")
        self.title = label(quantity.title)
        self.title.setFont(theme.font(12, bold=True))
        self.readouts = {curve: _readout(curve.colour) for curve in quantity.curves if curve.name}
        for part in (self.title, *self.readouts.values()):
            part.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        super().__init__(column(self.title, row(*self.readouts.values()), self.chart, spacing=1, margin=4))
        self._compass = False
        self._scale(0.0, 0.0)

    def name_for(self, aligned: bool) -> None:
        self.title.setText(self.quantity.title if aligned else self.quantity.unaligned or self.quantity.title)
        self._compass, self._range = aligned and self.quantity.wraps, (0.0, 0.0)

    def draw(self, times: np.ndarray, columns: Columns) -> None:
        for field, curve in self.curves.items():
            curve.setData(times, columns[field])
        self.fit(-math.inf, math.inf)

    def read_out(self, latest: Columns | None) -> None:
        for curve, readout in self.readouts.items():
            value = self._shown(latest[curve.field][-1]) if latest else math.nan
            readout.setText(f"{curve.name} {format(value, self.quantity.style) if math.isfinite(value) else '–'}")

    def fit(self, start: float, end: float) -> None:
        """Scales to what lies between these times."""
        low, high = math.inf, -math.inf
        for curve in self.curves.values():
            times, values = curve.getOriginalDataset()
            if times is not None:
                shown = values[slice(*np.searchsorted(times, (start, end)))]
                low, high = np.fmin.reduce(shown, initial=low), np.fmax.reduce(shown, initial=high)
        self._scale(*(np.clip((low, high), -1e9, 1e9).tolist() if low <= high else (0.0, 0.0)))

    def _scale(self, low: float, high: float) -> None:
        """In steps of 1, 2 and 5, so that the axis holds still and need not be drawn again."""
        quantity = self.quantity
        if quantity.axis == "floating":
            reach = _round_up(max(0.8 * (high - low), quantity.least))
            grain = 10.0 ** math.floor(math.log10(reach / 2))
            middle = grain * round((low + high) / 2 / grain)
            bottom, top = self._range
            holds = bottom <= low and high <= top and 0 < top - bottom < 2.01 * reach
            wanted = self._range if holds else (middle - reach, middle + reach)
        else:
            reach = _round_up(max(-low, high, quantity.least))
            wanted = -reach if quantity.axis == "signed" else 0.0, reach
        if wanted != self._range:
            self._range = wanted
            self.chart.setYRange(*wanted, padding=0.09)
            ticks = wanted[0], sum(wanted) / 2, wanted[1]
            self.chart.getAxis("left").setTicks([[(value, f"{self._shown(value):zg}") for value in ticks]])

    def _shown(self, value: float) -> float:
        return round(value, 6) % 360 if self._compass else round(value, 6)


def _round_up(value: float) -> float:
    decade = 10.0 ** math.floor(math.log10(value))
    return next(step * decade for step in (1, 2, 5, 10) if step * decade >= value * (1 - 1e-6))


def _readout(colour: str) -> QLabel:
    made = label()
    made.setFont(theme.font(12, bold=True, fixed=True))
    made.setStyleSheet(f"color: {colour};")
    return made


class _Plots(Card):
    def __init__(self) -> None:
        self.plots = [Plot(quantity) for quantity in (*OPERATOR, *SERVO)]
        self.servo = button("θ\nω\nγ", self._turn, "Show the servo's plots, or the operator's")
        self.servo.setCheckable(True)
        self.servo.setFixedWidth(26)
        self._rig: Rig | None = None
        super().__init__(row(*self.plots, self.servo, spacing=2, margin=2))
        self._turn()

    def set_rig(self, rig: Rig) -> None:
        self._rig = rig
        for plot in self.plots:
            plot.name_for(aligned=rig.alignment is not None)

    def _turn(self) -> None:
        self._shown = [plot for plot in self.plots if (plot.quantity in SERVO) == self.servo.isChecked()]
        self._turns = cycle(self._shown)
        for plot in sorted(self.plots, key=self._shown.__contains__):  # hiding first, or the window would widen
            plot.setVisible(plot in self._shown)


class LivePlots(_Plots):
    """The last ten seconds."""

    def __init__(self) -> None:
        super().__init__()
        for plot in self.plots:
            plot.chart.setXRange(-SPAN_S + 0.3, 0, padding=0.03)
            plot.chart.getAxis("bottom").setTicks([[(-8, "−8 s"), (-6, "−6"), (-4, "−4"), (-2, "−2"), (0, "0")]])
        self.clear()

    def clear(self) -> None:
        self._table = np.empty((0, 2 + len(FIELDS)))
        self._fresh: list[Row] = []
        self._paused = True

    def add(self, rows: Sequence[Row]) -> None:
        self._fresh += rows
        if len(self._fresh) > 500:  # hidden, so not being drawn
            self._file()

    def draw_next(self) -> None:
        """Draws one plot, so that the work is spread evenly between video frames."""
        self._file()
        if self._rig:
            plot, (times, lost, *values) = next(self._turns), self._table.T
            columns = plotted(self._rig, dict(zip(FIELDS, values, strict=True)), lost > 0)
            plot.draw(times - times[-1:].sum(), columns)
            plot.read_out(None if self._paused else columns)

    def pause(self) -> None:
        """Blanks the figures until another row comes: without video they would pass for the present."""
        self._file()
        self._paused = True

    def _file(self) -> None:
        if self._fresh:
            table = np.vstack(
                [self._table, [(each.time, each.status == "lost", *_values(each)) for each in self._fresh]]
            )
            self._table, self._fresh, self._paused = table[table[:, 0] >= table[-1, 0] - SPAN_S], [], False


class ReplayPlots(_Plots):
    """A whole recording. The plots share their time axis and a cursor; the wheel zooms and a drag pans."""

    sought = pyqtSignal(float)

    def __init__(self) -> None:
        super().__init__()
        self.cursors: list[pg.InfiniteLine] = []
        for plot in self.plots:
            chart = plot.chart
            chart.setMouseEnabled(x=True, y=False)
            chart.setDownsampling(auto=True, mode="peak")
            chart.setClipToView(True)
            for curve in plot.curves.values():
                curve.curve.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)
            cursor = pg.InfiniteLine(0, pen=pg.mkPen(theme.INK, width=2), movable=True)
            cursor.sigDragged.connect(lambda line: self.sought.emit(line.value()))
            chart.addItem(cursor, ignoreBounds=True)
            chart.sigXRangeChanged.connect(lambda _, span, plot=plot: self._share(plot, span))
            chart.scene().sigMouseClicked.connect(lambda click, chart=chart: self._clicked(chart, click.scenePos()))
            self.cursors.append(cursor)

    def _share(self, moved: Plot, span: list[float]) -> None:
        """pyqtgraph's own link lines plots up by their places on screen, which a hidden one does not have."""
        moved.fit(*span)
        for plot in self.plots:
            if plot.chart.viewRange()[0] != list(span):
                plot.chart.setXRange(*span, padding=0)

    def _clicked(self, chart: pg.PlotWidget, at: QPointF) -> None:
        self.sought.emit(chart.getViewBox().mapSceneToView(at).x())

    def load(self, rig: Rig, times: np.ndarray, telemetry: Columns) -> None:
        self.set_rig(rig)
        end, columns = max(float(times[-1]), 0.1), plotted(rig, telemetry, telemetry["status"] == "lost")
        for plot in self.plots:
            plot.chart.setLimits(xMin=0, xMax=end, minXRange=0.05)
            plot.chart.setXRange(0, end, padding=0)
            plot.draw(times, columns)

    def point_at(self, time: float, current: Row) -> None:
        assert self._rig
        start, end = self._shown[0].chart.viewRange()[0]
        if not start <= time <= end:
            self._shown[0].chart.setXRange(time - (end - start) / 10, time + (end - start) * 0.9, padding=0)
        values = dict(zip(FIELDS, np.array([_values(current)]).T, strict=True))
        latest = plotted(self._rig, values, np.array([current.status == "lost"]))
        for plot, cursor in zip(self.plots, self.cursors, strict=True):
            cursor.setValue(time)
            plot.read_out(latest)
