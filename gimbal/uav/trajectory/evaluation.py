"""The standard test of a controller: a circle and a figure-eight in wind, and under three kinds of stress."""

import statistics

from gimbal.uav.quadrotor import Quadrotors
from gimbal.uav.trajectory.flight import Condition, ControllerMaker, fly
from gimbal.uav.trajectory.reference import CIRCLE, FIGURE_EIGHT

PATHS = {"circle": CIRCLE, "eight": FIGURE_EIGHT}
STRESSES = {
    "wind": Condition(wind=3.0),
    "noise": Condition(wind=3.0, noise=0.01),
    "mass": Condition(wind=3.0, mass_factor=1.2),
    "delay": Condition(wind=3.0, delay=0.02),
}
_SETTLED_S, _FLIGHT_S = 3.0, 8.5


def stress_test(
    make_controller: ControllerMaker, seed: int = 0, plant: type[Quadrotors] = Quadrotors
) -> dict[str, dict[str, float]]:
    """Position RMSE in metres from 3 to 8.5 s, by path and stress."""
    scores = {}
    for name, path in PATHS.items():
        log = fly(make_controller, path.at, _FLIGHT_S, list(STRESSES.values()), seed, plant)
        scores[name] = dict(zip(STRESSES, log.rmse(_SETTLED_S).round(6).tolist(), strict=True))
    return scores


def mean_rmse(scores: dict[str, dict[str, float]]) -> float:
    return statistics.fmean(rmse for by_stress in scores.values() for rmse in by_stress.values())
