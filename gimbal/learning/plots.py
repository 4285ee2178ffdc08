"""Pictures of the experiments, and of what a net has learned."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gimbal.control.qnet import GAMMAS, LoadedNet, QNet
from gimbal.learning.experiments import FAST, NAMES, SLOW, SMALL_GAMMA, Results
from gimbal.learning.plan import LAWS, SPEEDS
from gimbal.sim.fast import Flight
from gimbal.storage.files import write_atomically

COLOURS = {"literal": "#c2410c", "paper": "#2563eb", "predictive": "#15803d"}
LABELLED_PX = (0, 1, 10, 100)


def gamma_map(nets: Sequence[QNet]) -> Figure:
    """γ over θ and ω, at α = 0."""
    figure, panels = _panels(len(nets), 3.8)
    thetas, omegas = np.linspace(0, np.arcsinh(300), 120), np.linspace(-np.arcsinh(30), np.arcsinh(30), 121)
    record = LoadedNet()
    for panel, net in zip(panels, nets, strict=True):
        net.install(record)
        chosen = [[record.choose(t, w, 0.0, 1.0, 1.0) for t in np.sinh(thetas)] for w in np.sinh(omegas)]
        colours = colormaps["viridis"].resampled(len(GAMMAS))
        mesh = panel.pcolormesh(thetas, omegas, chosen, cmap=colours, vmin=0.05, vmax=1.05)
        panel.set(title=NAMES[net.law], xlabel="|θ| (px)", ylabel="ω (px per T; below 0 is closing)")
        panel.set_xticks(np.arcsinh(LABELLED_PX), map(str, LABELLED_PX))
        panel.set_yticks(np.arcsinh(ticks := (-10, -1, 0, 1, 10)), map(str, ticks))
        panel.grid(False)
    figure.colorbar(mesh, ax=panels, ticks=GAMMAS, label="γ")
    return figure


def save(figure: Figure, path: Path) -> None:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=90)
    write_atomically(path, image.getvalue())


def _traces(results: Results) -> Figure:
    figure, panels = _panels(3, 3.2)
    cases = (
        ("1. Still target", 1.0, 0.0),
        ("2. Still target", SMALL_GAMMA, 0.0),
        (f"3. UAV at {FAST:g} m/s", SMALL_GAMMA, FAST),
    )
    for panel, (title, gamma, speed) in zip(panels, cases, strict=True):
        for law, name in NAMES.items():
            _trace(panel, results.flights[law, gamma, speed], color=COLOURS[law], label=name)
        panel.set_title(f"{title}, γ = {gamma:g}")
    panels[1].legend()
    return figure


def _sweeps(results: Results) -> Figure:
    figure, panels = _panels(3, 3.2)
    for law, name in NAMES.items():
        style: dict[str, Any] = {"color": COLOURS[law], "marker": "o", "markersize": 4, "label": name}
        for panel, number, speed in zip(panels, (4, 5), (SLOW, FAST), strict=False):
            errors = [results.error_px(law, gamma, speed) for gamma in GAMMAS.tolist()]
            panel.semilogy(GAMMAS, np.minimum(errors, results.rig.camera.width), **style)
            panel.set(title=f"{number}. UAV at {speed:g} m/s", xlabel="γ", ylabel="RMS error (px)")
        panels[2].plot(SPEEDS, [results.best_gamma(law, speed) for speed in SPEEDS], **style)
    panels[2].set(title="The best γ", xlabel="speed (m/s)", ylabel="γ", ylim=(0, 1.05))
    panels[2].legend()
    return figure


def _final(results: Results) -> Figure:
    figure, panels = _panels(3, 3.2)
    for panel, law in zip(panels, reversed(LAWS), strict=False):
        for speed, shade in ((FAST, 1.0), (SPEEDS[0], 0.4)):
            _trace(panel, results.flights[law, None, speed], color=COLOURS[law], alpha=shade, label=f"{speed:g} m/s")
        panel.set_title(f"Q-net, {NAMES[law]}")
        panel.legend()
        with_net = [results.error_px(law, None, speed) for speed in SPEEDS]
        best = [results.error_px(law, results.best_gamma(law, speed), speed) for speed in SPEEDS]
        panels[2].plot(SPEEDS, with_net, "o-", color=COLOURS[law], markersize=4, label=NAMES[law])
        panels[2].plot(SPEEDS, best, ":", color=COLOURS[law])
    panels[2].set(title="Q-net; dotted: the best γ", xlabel="speed (m/s)", ylabel="RMS error (px)")
    panels[2].set_ylim(bottom=0)
    panels[2].legend()
    return figure


def _trace(panel: Axes, flight: Flight, **style: object) -> None:
    """Up to where the target leaves the frame."""
    offset = flight.frames["offset"][:, 0]
    in_frame = np.logical_and.accumulate(np.abs(offset) < flight.rig.camera.width / 2)
    (line,) = panel.plot(flight.time[in_frame], offset[in_frame], linewidth=1)
    line.set(**style)
    panel.set(xlabel="time (s)", ylabel="azimuth error (px)")


def _panels(count: int, height: float) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(11, height), layout="constrained")
    panels = list(figure.subplots(1, count, squeeze=False)[0])
    for panel in panels:
        panel.grid(alpha=0.25)
        panel.spines[["top", "right"]].set_visible(False)
    return figure, panels


EXPERIMENT_FIGURES = {"experiments-1-3.png": _traces, "experiments-4-5.png": _sweeps, "experiment-final.png": _final}
