"""The plots and tables that `gimbal uav fly` writes."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from gimbal.storage.files import replacing, write_atomically
from gimbal.uav.quadrotor import CONTROL_PERIOD
from gimbal.uav.trajectory.comparison import Comparison
from gimbal.uav.trajectory.obstacles import Obstacles
from gimbal.uav.trajectory.planner import Trajectory
from gimbal.uav.trajectory.route import Route

FILES = ("flight.png", "scores.csv", "trajectory.csv")


def write_report(folder: Path, comparison: Comparison, route: Route, obstacles: Obstacles) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    picture, scores, trajectory = (folder / name for name in FILES)
    with replacing(picture) as scratch:
        _figure(comparison, route, obstacles).savefig(scratch, format="png", dpi=110)
    rows = [dataclasses.asdict(score) for score in comparison.scores()]
    write_atomically(scores, pl.DataFrame(rows, infer_schema_length=None).write_csv(float_precision=5))
    write_atomically(trajectory, _desired_states(comparison.trajectory).write_csv(float_precision=6))


def _desired_states(trajectory: Trajectory) -> pl.DataFrame:
    times = np.arange(0, trajectory.duration + CONTROL_PERIOD, CONTROL_PERIOD)
    desired = trajectory.at(times)
    names = [
        "time",
        *(prefix + axis for prefix in ("", "v", "a") for axis in "xyz"),
        *(f"r{row}{column}" for row in "123" for column in "123"),
        "thrust",
    ]
    columns = [times, *desired[:3], desired.rotation.reshape(-1, 9), desired.thrust]
    return pl.DataFrame(np.column_stack(columns), schema=names, orient="row")


def _figure(comparison: Comparison, route: Route, obstacles: Obstacles) -> Figure:
    """The flights in the hardest condition, and the scores in all."""
    figure = Figure(figsize=(15, 8.5), layout="constrained")
    panels = figure.subplot_mosaic(
        [["map", "position", "position_l1_m"], ["map", "velocity", "velocity_l1_mps"], ["height", "power", "energy_j"]]
    )
    conditions = comparison.conditions
    hardest = conditions.index(max(conditions))
    figure.suptitle(
        f"Tracks in {conditions[hardest].wind:g} m/s of gusty wind with {100 * conditions[hardest].noise:g} cm of noise"
    )
    _draw_route(panels["map"], comparison.trajectory, route, obstacles)
    for n, (name, log) in enumerate(comparison.logs.items()):
        style: dict[str, Any] = {"color": f"C{n}", "linewidth": 1.0, "zorder": 10 - n}
        panels["map"].plot(*log.position[:, hardest, :2].T, label=name, **style)
        curves = {
            "height": log.position[:, hardest, 2],
            "position": np.abs(log.position_error[:, hardest]).sum(axis=1),
            "velocity": np.abs(log.velocity_error[:, hardest]).sum(axis=1),
            "power": log.power[:, hardest],
        }
        for panel, curve in curves.items():
            panels[panel].plot(log.time, curve, **style)
        width = 0.8 / len(comparison.logs)
        for measure in ("position_l1_m", "velocity_l1_mps", "energy_j"):
            heights = [getattr(comparison.score(name, k), measure) for k in range(len(conditions))]
            panels[measure].bar(np.arange(len(conditions)) - 0.4 + (n + 0.5) * width, heights, width, color=f"C{n}")
    figure.legend(loc="outside lower center", ncols=6)
    over_time = {
        "height": "height (m)",
        "position": "L1 position error (m)",
        "velocity": "L1 velocity error (m/s)",
        "power": "shaft power (W)",
    }
    for panel, label in over_time.items():
        panels[panel].set(xlabel="time (s)", ylabel=label)
    means = {
        "position_l1_m": "mean L1 position error (m)",
        "velocity_l1_mps": "mean L1 velocity error (m/s)",
        "energy_j": "energy (J)",
    }
    for panel, label in means.items():
        panels[panel].set_xticks(range(len(conditions)), [f"{c.wind:g}\n{100 * c.noise:g}" for c in conditions])
        panels[panel].set(xlabel="wind (m/s) over noise (cm)", ylabel=label)
    return figure


def _draw_route(axes: Axes, trajectory: Trajectory, route: Route, obstacles: Obstacles) -> None:
    for base, radius in zip(obstacles.base, obstacles.radius, strict=True):
        axes.add_patch(Circle(base[:2], radius, color="0.8"))
    planned = trajectory.at(np.arange(0, trajectory.duration, 0.05)).position
    axes.plot(*planned[:, :2].T, color="0.6", linewidth=4, label="planned")
    axes.plot(*route.points[:, :2].T, "k.", label="waypoints", zorder=11)
    axes.set(xlabel="x (m)", ylabel="y (m)")
    axes.set_aspect("equal", adjustable="datalim")
