"""A plan's plots, on one page."""

import io
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from gimbal import geometry
from gimbal.analysis.charts import AZIMUTH, INK, MODE_COLOURS, MUTED, PITCH, STYLE, compass, thinned
from gimbal.analysis.markup import printable
from gimbal.analysis.plan import Plan
from gimbal.analysis.plan_text import headline, setting
from gimbal.analysis.plan_view import SMALLEST_PX, TIGHT, View
from gimbal.rig import KeepOut

_RED = MODE_COLOURS["fault"]
_VERDICTS = {"holds": MODE_COLOURS["tracking"], "tight": MODE_COLOURS["searching"], "fails": _RED}
_LIMIT: dict[str, Any] = {"linestyle": "--", "linewidth": 0.8}
_CLOSE_UP_S = 6.0  # on each side of the hardest moment
_PATH_POINTS = 4000


def draw(plan: Plan, title: str, format: str) -> bytes:
    view, page = plan.view, io.BytesIO()
    verdict = printable(f"{title}. {headline(plan)}")
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(14, 9))
        figure.text(0.04, 0.968, verdict, size=12, weight="bold", color=_VERDICTS[view.verdict])
        figure.text(0.04, 0.945, printable(setting(plan)), size=10, color=MUTED)
        edges = {"left": 0.04, "right": 0.985, "top": 0.9, "bottom": 0.055, "hspace": 0.5, "wspace": 0.2}
        grid = figure.add_gridspec(6, 3, width_ratios=(3, 1.6, 2.5), **edges)
        strain = np.abs(view.speeds) / [axis.max_speed for axis in view.shot.rig.head.axes]
        hardest = view.shot.times[np.argmax(np.maximum(strain.max(axis=1).clip(max=0.99), view.off_centre).clip(max=1))]
        close = slice(*np.searchsorted(view.shot.times, (hardest - _CLOSE_UP_S, hardest + _CLOSE_UP_S)))
        for column, rows in enumerate((slice(None), close)):
            plots = [figure.add_subplot(grid[row, column]) for row in range(6)]
            _history(plots, view, rows, titled=not column)
            plots[-1].set_xlabel("Seconds in the file")
        plots[0].set_title("Close-up of the hardest moment")
        _sky(figure.add_subplot(grid[:3, 2], projection="polar"), view)
        _ground(figure.add_subplot(grid[3:, 2]), plan)
        figure.savefig(page, format=format, dpi=100)
    return page.getvalue()


def _history(plots: list[Axes], view: View, rows: slice, titled: bool) -> None:
    bearing, elevation, speed, acceleration, framing, size = plots
    times, axes = view.shot.times[rows], view.shot.rig.head.axes

    def line(plot: Axes, values: np.ndarray, colour: str, label: str = "") -> None:
        plot.plot(*thinned(times, values[rows]), color=colour, label=label)

    line(bearing, view.compass[:, 0], AZIMUTH)
    bearing.yaxis.set_major_formatter(compass)
    line(elevation, view.compass[:, 1], PITCH)
    for n, (plot, colour, name) in enumerate(((bearing, AZIMUTH, "azimuth"), (elevation, PITCH, "pitch"))):
        shown, offset = plot.get_ylim(), np.median(view.compass[:, n] - view.pointing.target[:, n])
        for limit in filter(np.isfinite, axes[n].travel):
            plot.axhline(limit + offset, color=colour, **_LIMIT)
        plot.set_ylim(shown)
        for rates, values, limit in (
            (speed, view.speeds, axes[n].max_speed),
            (acceleration, view.accelerations, axes[n].max_acceleration),
        ):
            line(rates, np.abs(values[:, n]), colour, name)
            rates.axhline(limit, color=colour, linestyle=(4 * n, (4, 4)), linewidth=0.9)
    for plot, most in ((speed, max(a.max_speed for a in axes)), (acceleration, max(a.max_acceleration for a in axes))):
        plot.set_ylim(0, min(plot.get_ylim()[1], 3 * most))
    line(framing, 100 * view.off_centre, INK)
    framing.axhline(100, color=_RED, **_LIMIT)
    framing.axhline(100 * TIGHT, color=MUTED, **_LIMIT)
    framing.set_ylim(0, min(framing.get_ylim()[1], 200))
    line(size, view.size_px, INK)
    size.axhline(SMALLEST_PX, color=_RED, **_LIMIT)
    size.set_yscale("log")
    size.yaxis.set(major_locator=LogLocator(subs=(1, 3)), major_formatter="{x:g}", minor_formatter=NullFormatter())
    size.minorticks_off()
    titles = ("Bearing, °", "Elevation, °", "Speed, °/s", "Acceleration, °/s²")
    for plot, title in zip(plots, (*titles, "Off centre, % of the way to the edge", "Size, px"), strict=True):
        plot.set(xlim=(times[0], times[-1]), title=title if titled else "")
        for failure in view.failures[:40]:
            if (failure.cause in ("small", "large")) == (plot is size):
                plot.axvspan(failure.from_s, failure.to_s, color=_RED, alpha=0.15, linewidth=0.5)
    if titled:
        speed.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2)


def _failing(view: View) -> np.ndarray:
    failing = np.zeros(len(view.ranges), bool)
    for failure in view.failures:
        failing[slice(*np.searchsorted(view.shot.times, (failure.from_s, failure.to_s + 1e-6)))] = True
    return failing


def _track(plot: Axes, view: View, points: np.ndarray) -> None:
    stride = max(len(points) // _PATH_POINTS, 1)
    plot.plot(*points[::stride].T, color=INK)
    if view.failures:
        plot.plot(*np.where(_failing(view)[:, None], points, np.nan)[::stride].T, color=_RED, lw=1.6, label="fails")
    plot.plot(*points[0], "o", color=AZIMUTH, markersize=5, label="start")


def _sky(plot: Axes, view: View) -> None:
    """Seen from above, with north up and the zenith in the middle."""
    plot.set(theta_direction=-1, theta_offset=np.pi / 2, ylim=(0, 95), title="On the sky")
    plot.set_xticks(np.radians([0, 90, 180, 270]), ["N", "E", "S", "W"])
    plot.set_yticks([30, 60, 90], ["60°", "30°", "0°"])
    shot = view.shot
    sun = None if shot.start_utc is None else view.sun(shot.start_utc + (shot.times[-1] - shot.times[0]) / 2)
    for n, cone in enumerate(shot.rig.keep_out):
        plot.fill(*_outline(view, cone), color=MUTED, alpha=0.3, label="" if n else "keep-out")
    if sun:
        plot.fill(*_outline(view, sun), color=MODE_COLOURS["coasting"], alpha=0.5, label="the sun")
    _track(plot, view, np.column_stack([np.radians(view.compass[:, 0]), 90 - view.compass[:, 1]]))
    plot.legend(loc="upper left", bbox_to_anchor=(0.88, 1.08))


def _outline(view: View, cone: KeepOut) -> tuple[np.ndarray, np.ndarray]:
    across, down, axis = np.array(geometry.camera_axes(geometry.Optics(1.0), cone.azimuth, cone.pitch))
    around, radius = np.linspace(0, 2 * np.pi, 90)[:, None], np.radians(cone.radius)
    rim = np.cos(radius) * axis + np.sin(radius) * (np.cos(around) * across + np.sin(around) * down)
    bearing, elevation = np.array([geometry.angles(geometry.to_world(view.alignment, tuple(ray))) for ray in rim]).T
    return np.radians(bearing), 90 - elevation


def _ground(plot: Axes, plan: Plan) -> None:
    view = plan.view
    _track(plot, view, view.shot.points[:, :2])
    plot.plot(*view.standpoint.offset[:2], "^", color=INK, markersize=8, label="camera")
    if plan.distances.nearest and not view.standpoint.chosen:
        back = view.standpoint.at(plan.distances.nearest).offset[:2]
        plot.plot(*back, "^", color=_VERDICTS["holds"], markersize=8, fillstyle="none", label="nearest that keeps up")
    plot.set(title="On the ground", xlabel=f"Metres east of {plan.anchor}", ylabel="Metres north")
    plot.set_aspect("equal", adjustable="datalim")
    plot.legend()
