"""The report's plots, as SVG."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Polygon

from gimbal.analysis.review import Review
from gimbal.geometry import field_corners

AZIMUTH, PITCH, INK, MUTED = "#0a58ca", "#e06000", "#0b1420", "#5a6673"
MODE_COLOURS = {
    "disarmed": "#d5dbe1",
    "manual": "#8fb4ea",
    "tracking": "#1d9a50",
    "coasting": "#ffb300",
    "searching": "#e06000",
    "fault": "#d0111b",
}
_POINTS = 1200  # about one for each pixel of a plot
_MAX_LINES = 60
STYLE = {
    "font.size": 9,
    "font.family": "sans-serif",
    "svg.fonttype": "path",
    "svg.hashsalt": "gimbal",
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#aab4bf",
    "axes.labelcolor": MUTED,
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titlepad": 4,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8ecf0",
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "lines.linewidth": 0.9,
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.borderaxespad": 0.2,
    "legend.handlelength": 1.4,
    "legend.columnspacing": 1.2,
}


def history(review: Review) -> bytes:
    """Everything against time, under a strip that shows the mode."""
    columns, times = review.recording.telemetry, review.times
    both = (("azimuth", AZIMUTH), ("pitch", PITCH))
    off_aim = [("as seen", review.as_mrad(review.off_aim_px(measured=True)), {"color": AZIMUTH})]
    if review.recording.has_truth:
        off_aim.append(("true", np.where(review.shot, review.as_mrad(review.off_aim_px()), np.nan), {"color": INK}))
    speeds = []
    for axis, colour in both:
        speeds.append((f"{axis} sent", columns[f"command_{axis}"], {"color": colour, "alpha": 0.35}))
        speeds.append((f"{axis} actual", columns[f"head_{axis}_speed"], {"color": colour}))

    def per_axis(name: str) -> list[tuple[str, np.ndarray, dict]]:
        with_target = columns["status"] != "lost"
        return [(axis, np.where(with_target, columns[f"{name}_{axis}"], np.nan), {"color": c}) for axis, c in both]

    panels = {
        "Distance from the aim point, mrad": off_aim,
        "Deviation θ as measured, °": per_axis("deviation"),
        "Relative speed ω, °/s": per_axis("omega"),
        "Head speed, °/s": speeds,
        "Gain γ": per_axis("gamma"),
        "Tracker confidence": [("", columns["confidence"], {"color": INK})],
        f"{review.delay[0]}, ms": [("", review.delay[1], {"color": INK})],
    }
    with figure_as_svg(10.6, 10.6) as (figure, svg):
        spacing = {"left": 0.055, "right": 0.99, "top": 0.97, "bottom": 0.045, "hspace": 0.36}
        heights = (0.16, 1.25, 1, 1, 1.25, 0.7, 0.6, 0.7)
        strip, *plots = figure.subplots(len(heights), sharex=True, height_ratios=heights, gridspec_kw=spacing)
        _mode_strip(strip, review)
        moments = [event.time for event in review.recording.events if event.kind in ("mark", "trigger")]
        for plot, (title, curves) in zip(plots, panels.items(), strict=True):
            plot.set_title(title)
            for label, values, style in curves:
                plot.plot(*thinned(times, values), label=label, **style)
            if len(moments) <= _MAX_LINES:
                plot.vlines(moments, 0, 1, "#7429b8", "dotted", transform=plot.get_xaxis_transform())
            if len(curves) > 1:
                legend(plot, len(curves))
        # Linear near zero and logarithmic above, so that one large swing does not flatten all the rest.
        linear = 10.0 ** np.round(np.log10(1000 / review.recording.rig.camera.focal_px))
        plots[0].set_yscale("symlog", linthresh=linear)
        plots[0].yaxis.set_major_formatter("{x:g}")
        plots[0].set_ylim(0, max(linear, 1.5 * np.nan_to_num([values for _, values, _ in off_aim]).max()))
        plots[-1].set_ylim(bottom=0)
        plots[-2].set_ylim(-0.03, 1.03)
        plots[-3].set_ylim(0, max(1.05, plots[-3].get_ylim()[1]))
        plots[-1].set(xlabel="Seconds from the start", xlim=(min(times[0], 0), times[-1] + review.period))
    return svg.getvalue()


def whereabouts(review: Review) -> bytes:
    """The target in the picture, and on the sky."""
    recording = review.recording
    with figure_as_svg(10.6, 3.9) as (figure, svg):
        spacing = {"left": 0.065, "right": 0.99, "top": 0.93, "bottom": 0.12, "wspace": 0.17}
        picture, sky = figure.subplots(1, 2, gridspec_kw=spacing)

        def degrees(points: np.ndarray) -> np.ndarray:
            return np.degrees(np.arctan((points - review.middle) * (1, -1) / recording.rig.camera.focal_px))

        frame = degrees(2 * review.middle * np.array([(0, 0), (1, 0), (1, 1), (0, 1)]))
        picture.add_patch(Polygon(frame, fill=False, edgecolor=MUTED, label="tracking camera"))
        if (corners := field_corners(recording.rig)) is not None:
            picture.add_patch(Polygon(degrees(corners), facecolor="#d9f1fb", ec="#1598c9", label="recording camera"))
        seen = degrees(review.unzoomed(review.centres))[review.shot]
        picture.plot(*seen.T, ".", color=INK, markersize=2.5, markeredgewidth=0, alpha=0.5, rasterized=True)
        picture.set(title="In the picture", xlabel="Right, °", ylabel="Up, °")
        legend(picture, 2)

        stride = max(len(recording) // (4 * _POINTS), 1)
        across, up = ("bearing", "elevation") if recording.rig.alignment else ("azimuth", "pitch")
        head, target = (recording.stack(f"{of}_{across}", f"{of}_{up}")[::stride] for of in ("head", "target"))
        if alignment := recording.rig.alignment:
            unbroken = recording.telemetry["head_azimuth"][::stride] + alignment.heading  # also through north
            for each in (head, target):
                each[:, 0] += 360 * np.round((unbroken - each[:, 0]) / 360)
            sky.xaxis.set_major_formatter(compass)
        sky.plot(*head.T, color="#b8c2cc", linewidth=4, solid_capstyle="round", label="head")
        sky.plot(*target.T, color=INK, label="target")
        sky.plot(*head[0], "o", color=AZIMUTH, markersize=5, label="start")
        titles = ("True bearing", "Elevation") if recording.rig.alignment else ("Head azimuth", "Head pitch")
        sky.set(title="On the sky", xlabel=f"{titles[0]}, °", ylabel=f"{titles[1]}, °")
        legend(sky, 3)
        for plot in (picture, sky):
            plot.set_aspect("equal", adjustable="datalim")
    return svg.getvalue()


@contextmanager
def figure_as_svg(width: float, height: float) -> Iterator[tuple[Figure, io.BytesIO]]:
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        figure, svg = Figure(figsize=(width, height)), io.BytesIO()
        yield figure, svg
        figure.savefig(svg, format="svg", dpi=200, metadata={"Date": None, "Creator": None})


def compass(degrees: float, _: float) -> str:
    """A tick's label, from 0 to 360."""
    return f"{round(degrees, 6) % 360:g}"


def legend(plot: Axes, columns: int, handles: Sequence[Artist] | None = None) -> None:
    plot.legend(handles=handles, loc="lower right", bbox_to_anchor=(1, 1), ncols=columns)


def _mode_strip(strip: Axes, review: Review) -> None:
    modes, handles = review.recording.telemetry["mode"], []
    for mode, colour in MODE_COLOURS.items():
        if spans := review.spans(modes == mode):
            bars = [(start, end - start) for start, end in spans]
            strip.broken_barh(bars, (0, 1), color=colour, linewidth=0.3, rasterized=len(bars) > _POINTS)
            handles.append(Patch(color=colour, label=mode))
    strip.set(title="Mode", ylim=(0, 1))
    strip.set_axis_off()
    legend(strip, max(len(handles), 1), handles)


def thinned(times: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and highest value of each stretch, so that a one-frame spike in an hour still shows."""
    if len(times) <= 2 * _POINTS:
        return times, values
    starts = np.linspace(0, len(times), _POINTS, endpoint=False).astype(int)
    extremes = np.column_stack([np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)])
    return np.repeat(times[starts], 2), extremes.ravel()
