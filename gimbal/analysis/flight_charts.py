"""Plots of a measured flight, as SVG."""

import numpy as np
from matplotlib.axes import Axes

from gimbal.analysis.charts import AZIMUTH, INK, MUTED, PITCH, compass, figure_as_svg, legend, thinned
from gimbal.analysis.markup import printable
from gimbal.analysis.measure.figures import Figures
from gimbal.analysis.measure.measurement import Measurement
from gimbal.analysis.measure.sightings import length

_EVENT, _POOR = "#7429b8", "#ffb300"
_MOST_NAMED, _MOST_POINTS = 12, 4000


def path(measurement: Measurement) -> bytes:
    """Height and speeds against time, beside a plan."""
    figures = measurement.figures
    assert figures
    flight = figures.flight
    bridged = flight.stations < min(len(measurement.stations), 2)
    with figure_as_svg(10.6, 6.0) as (figure, svg):
        spacing = {"left": 0.055, "right": 0.99, "top": 0.95, "bottom": 0.08, "hspace": 0.26, "wspace": 0.2}
        grid = figure.add_gridspec(3, 2, width_ratios=(1.45, 1), height_ratios=(1.6, 1, 0.8), **spacing)
        height = figure.add_subplot(grid[0, 0])
        climb, level = (figure.add_subplot(grid[row, 0], sharex=height) for row in (1, 2))
        sigmas, rate_sigmas = np.hypot(flight.noise, flight.bias), np.hypot(flight.velocity_noise, flight.velocity_bias)
        for plot, title, values, sigma in (
            (height, f"Height above {figures.zero_name}, m", flight.positions[:, 2] - figures.zero, sigmas[:, 2]),
            (climb, "Rate of climb, m/s", flight.velocities[:, 2], rate_sigmas[:, 2]),
            (level, "Speed over the ground, m/s", length(flight.velocities[:, :2]), length(rate_sigmas[:, :2])),
        ):
            _against_time(plot, measurement, title, flight.times, values, sigma)
            plot.tick_params(labelbottom=plot is level)
            for label, chosen, colour in (("poor geometry", flight.poor, _POOR), ("bridged", bridged, MUTED)):
                if chosen.any():
                    times, shaded = thinned(flight.times, chosen.astype(float))
                    shade: dict = {"color": colour, "alpha": 0.15, "linewidth": 0, "label": label}
                    plot.fill_between(times, 0, 1, where=shaded > 0, transform=plot.get_xaxis_transform(), **shade)
        if descent := figures.descent:
            rate = climb.hlines(-descent.rate.value, descent.start, descent.end, PITCH, label="descent rate", zorder=1)
            rate.set(linewidth=5, alpha=0.4)
            legend(climb, 1, [rate])
        legend(height, 3)
        _name_events(height, measurement)
        level.set_xlabel("Seconds")
        plans = grid[:, 1].subgridspec(2, 1, height_ratios=(1.5, 1), hspace=0.38)
        _plan(figure.add_subplot(plans[0]), measurement, figures)
        _site(figure.add_subplot(plans[1]), measurement, figures)
    return svg.getvalue()


def angles(measurement: Measurement) -> bytes:
    """The first station's line of sight against time."""
    seen, where = (
        measurement.angles,
        f" from {measurement.stations[0].sightings.name}" * (len(measurement.stations) > 1),
    )
    with figure_as_svg(10.6, 2.4 if measurement.figures else 3.6) as (figure, svg):
        spacing = {"left": 0.055, "right": 0.99, "top": 0.88, "bottom": 0.19, "wspace": 0.14}
        plots = figure.subplots(1, 2, gridspec_kw=spacing)
        curves = np.unwrap(seen.bearings, period=360), seen.elevations
        for plot, title, values in zip(plots, measurement.angle_titles, curves, strict=True):
            _against_time(plot, measurement, f"{title}{where}, °", seen.times, values, seen.sigma)
            plot.set_xlabel("Seconds")
        if measurement.aligned:
            plots[0].yaxis.set_major_formatter(compass)
        if not measurement.figures:
            _name_events(plots[1], measurement)
    return svg.getvalue()


def _against_time(
    plot: Axes, measurement: Measurement, title: str, times: np.ndarray, values: np.ndarray, sigma: np.ndarray
) -> None:
    times, values, sigma = _broken(times, np.column_stack([times, values, sigma])).T
    plot.plot(*thinned(times, values), color=AZIMUTH, linewidth=1.2)
    limits, every = plot.get_ylim(), slice(None, None, len(times) // _MOST_POINTS + 1)
    band = (values - 2 * sigma)[every], (values + 2 * sigma)[every]
    plot.fill_between(times[every], *band, color=AZIMUTH, alpha=0.18, linewidth=0, label="±2σ", rasterized=True)
    moments = [event.time for event in measurement.events[: 5 * _MOST_NAMED]]
    plot.vlines(moments, 0, 1, _EVENT, "dotted", transform=plot.get_xaxis_transform())
    plot.set(title=title, ylim=limits)


def _broken(times: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """With a row of NaN in each gap, so that no line is drawn across it."""
    steps = np.diff(times)
    return np.insert(rows, 1 + np.flatnonzero(steps > 5 * np.median(steps)), np.nan, axis=0) if len(steps) else rows


def _name_events(plot: Axes, measurement: Measurement) -> None:
    style: dict = {"color": _EVENT, "size": 8, "rotation": 90, "ha": "right", "va": "bottom"}
    for event in measurement.events[:_MOST_NAMED]:
        plot.text(event.time, 0.12, _short(event.name), transform=plot.get_xaxis_transform(), **style)


def _plan(plot: Axes, measurement: Measurement, figures: Figures) -> None:
    _ground_track(plot, measurement, figures, "Plan")
    fixes = [(e.name, fix) for e in measurement.events[:_MOST_NAMED] if (fix := figures.at(e.name, e.time))]
    fixes += [("landing, projected", figures.landing)] if figures.landing and figures.projected else []
    for n, (name, fix) in enumerate(fixes):
        marker, colour, size = (
            ("X", PITCH, 8) if name == "touchdown" or fix is figures.landing else ("osDvP*"[n % 6], _EVENT, 5)
        )
        plot.plot(*fix.position[:2], marker, label=_short(name), color=colour, markersize=size)
    if fixes:
        plot.legend(loc="best", borderaxespad=0.6)


def _site(plot: Axes, measurement: Measurement, figures: Figures) -> None:
    _ground_track(plot, measurement, figures, "With the stations")
    for n, station in enumerate(measurement.stations):
        plot.plot(*station.place[:2], "^", color=INK)
        rightmost = n == np.argmax([each.place[0] for each in measurement.stations])
        side, place = ("left", (6, -3)) if rightmost else ("right", (-6, -3))
        name, spot = _short(station.sightings.name), tuple(station.place[:2])
        plot.annotate(name, spot, place, textcoords="offset points", size=8, ha=side, color=MUTED)


def _ground_track(plot: Axes, measurement: Measurement, figures: Figures, title: str) -> None:
    flight = figures.flight
    every = slice(None, None, len(flight.times) // _MOST_POINTS + 1)
    plot.plot(*_broken(flight.times[every], flight.positions[every, :2]).T, color=AZIMUTH, linewidth=1.4)
    across, along, _ = measurement.axis_names
    plot.set(title=title, xlabel=f"{across.capitalize()}, m", ylabel=f"{along.capitalize()}, m")
    plot.margins(0.12)
    plot.set_aspect("equal", adjustable="datalim")


def _short(name: str) -> str:
    """A legend leaves out a label that starts with an underscore."""
    name = printable(name).lstrip("_")
    return name if len(name) <= 28 else f"{name[:27]}…"
