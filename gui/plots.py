"""θ, ω, speed and γ against time, for both axes."""

import math
from collections.abc import Mapping, Sequence
from itertools import cycle
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QPointF, Qt, pyqtSignal
from PyQt6.QtGui import QColor
from PyQt6.QtWidgets import QGraphicsItem, QLabel, QSizePolicy

from gimbal.messages.telemetry import Row
from gui import theme
from gui.widgets import Card, column, label, row

SPAN_S = 10.0
Columns = Mapping[str, np.ndarray]
_AXES = {"azimuth": theme.AZIMUTH, "pitch": theme.PITCH}


class _Quantity(NamedTuple):
    title: str
    field: str
    least: float  # the plot reaches at least this far from zero
    behind: str = ""  # drawn pale, under the field
    signed: bool = True
    of_target: bool = True  # means nothing without one


_QUANTITIES = (
    _Quantity("θ  deviation, °", "deviation_{}", 0.005),
    _Quantity("ω  relative speed, °/s", "omega_{}", 0.2),
    _Quantity("Speed, °/s (pale: command)", "head_{}_speed", 1.0, behind="command_{}", of_target=False),
    _Quantity("γ  gain", "gamma_{}", 1.0, signed=False),
)
FIELDS = [name.format(axis) for q in _QUANTITIES for name in (q.field, q.behind) if name for axis in _AXES]
_values = attrgetter(*FIELDS)


class Plot(Card):
    def __init__(self, quantity: _Quantity) -> None:
        self._quantity, self._reach = quantity, 0.0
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
        for field, lightness, width in ((quantity.behind, 205, 5), (quantity.field, 105, 2)):
            for name, colour in _AXES.items() if field else ():
                ink = QColor.fromHsl(QColor(colour).hslHue(), 240, lightness)
                # The two γ are often equal, and the one underneath must still show.
                pen = pg.mkPen(ink, width=4 if field == "gamma_{}" and name == "azimuth" else width)
                self.curves[field.format(name)] = self.chart.plot(pen=pen, connect="finite")
        title = label(quantity.title)
        title.setFont(theme.font(12, bold=True))
        self._readouts = {name: _readout(colour) for name, colour in _AXES.items()}
        for part in (title, *self._readouts.values()):
            part.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        super().__init__(column(title, row(*self._readouts.values()), self.chart, spacing=1, margin=4))
        self._scale(0.0)

    def draw(self, times: np.ndarray, columns: Columns) -> None:
        for field, curve in self.curves.items():
            curve.setData(
                times, np.where(columns["idle"], np.nan, columns[field]) if self._quantity.of_target else columns[field]
            )
        self.fit(-math.inf, math.inf)

    def read_out(self, latest: Row | None) -> None:
        for axis, readout in self._readouts.items():
            value = getattr(latest, self._quantity.field.format(axis), math.nan)
            if latest and latest.status == "lost" and self._quantity.of_target:
                value = math.nan
            style = ".1f" if not self._quantity.signed else "+z.3f" if self._quantity.least < 0.1 else "+z.2f"
            readout.setText(f"{axis.removesuffix('imuth')} {format(value, style) if math.isfinite(value) else '–'}")

    def fit(self, start: float, end: float) -> None:
        """Scales to what lies between these times."""
        largest = 0.0
        for curve in self.curves.values():
            times, values = curve.getOriginalDataset()
            if times is not None:
                first, last = np.searchsorted(times, (start, end))
                largest = np.fmax.reduce(np.abs(values[first:last]), initial=largest)
        self._scale(largest)

    def _scale(self, largest: float) -> None:
        """In steps of 1, 2 and 5, so that the axis holds still and need not be drawn again."""
        wanted = min(max(largest, self._quantity.least), 1e9)
        decade = 10.0 ** math.floor(math.log10(wanted))
        reach = next(step * decade for step in (1, 2, 5, 10) if step * decade >= wanted * (1 - 1e-6))
        if reach != self._reach:
            self._reach, low = reach, -reach if self._quantity.signed else 0.0
            self.chart.setYRange(low, reach, padding=0.09)
            self.chart.getAxis("left").setTicks([[(value, f"{value:g}") for value in (low, (low + reach) / 2, reach)]])


def _readout(colour: str) -> QLabel:
    made = label()
    made.setFont(theme.font(12, bold=True, fixed=True))
    made.setStyleSheet(f"color: {colour};")
    return made


class _Plots(Card):
    def __init__(self) -> None:
        self.plots = [Plot(quantity) for quantity in _QUANTITIES]
        super().__init__(row(*self.plots, spacing=2, margin=2))


class LivePlots(_Plots):
    """The last ten seconds."""

    def __init__(self) -> None:
        super().__init__()
        self._turns = cycle(self.plots)
        for plot in self.plots:
            plot.chart.setXRange(-SPAN_S + 0.3, 0, padding=0.03)
            plot.chart.getAxis("bottom").setTicks([[(-8, "−8 s"), (-6, "−6"), (-4, "−4"), (-2, "−2"), (0, "0")]])
        self.clear()

    def clear(self) -> None:
        self._table = np.empty((0, 2 + len(FIELDS)))
        self._fresh: list[Row] = []
        self._latest: Row | None = None

    def add(self, rows: Sequence[Row]) -> None:
        self._fresh += rows
        if len(self._fresh) > 500:  # hidden, so not being drawn
            self._file()

    def draw_next(self) -> None:
        """Draws one plot, so that the work is spread evenly between video frames."""
        self._file()
        plot, times = next(self._turns), self._table[:, 0]
        plot.draw(times - times[-1:].sum(), dict(zip(("idle", *FIELDS), self._table.T[1:], strict=True)))
        plot.read_out(self._latest)

    def pause(self) -> None:
        """Blanks the figures until another row comes: without video they would pass for the present."""
        self._file()
        self._latest = None

    def _file(self) -> None:
        if self._fresh:
            fresh = [(each.time, each.status == "lost", *_values(each)) for each in self._fresh]
            self._latest, self._fresh = self._fresh[-1], []
            table = np.vstack([self._table, fresh])
            self._table = table[table[:, 0] >= table[-1, 0] - SPAN_S]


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
            if plot is not self.plots[0]:
                chart.setXLink(self.plots[0].chart)
            for curve in plot.curves.values():
                curve.curve.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)
            cursor = pg.InfiniteLine(0, pen=pg.mkPen(theme.INK, width=2), movable=True)
            cursor.sigDragged.connect(lambda line: self.sought.emit(line.value()))
            chart.addItem(cursor, ignoreBounds=True)
            chart.sigXRangeChanged.connect(lambda _, span, plot=plot: plot.fit(*span))
            chart.scene().sigMouseClicked.connect(lambda click, chart=chart: self._clicked(chart, click.scenePos()))
            self.cursors.append(cursor)

    def _clicked(self, chart: pg.PlotWidget, at: QPointF) -> None:
        self.sought.emit(chart.getViewBox().mapSceneToView(at).x())

    def load(self, times: np.ndarray, columns: Columns) -> None:
        end, columns = max(float(times[-1]), 0.1), {**columns, "idle": columns["status"] == "lost"}
        for plot in self.plots:
            plot.chart.setLimits(xMin=0, xMax=end, minXRange=0.05)
            plot.chart.setXRange(0, end, padding=0)
            plot.draw(times, columns)

    def point_at(self, time: float, current: Row) -> None:
        start, end = self.plots[0].chart.viewRange()[0]
        if not start <= time <= end:
            self.plots[0].chart.setXRange(time - (end - start) / 10, time + (end - start) * 0.9, padding=0)
        for plot, cursor in zip(self.plots, self.cursors, strict=True):
            cursor.setValue(time)
            plot.read_out(current)
