"""What a Q-net has to beat: a two-level rule on |θ|, and a PID tuned for its rig."""

from collections.abc import Callable, Sequence
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from gimbal.control.controller import Controller
from gimbal.control.laws.pid import PidLaw
from gimbal.control.qnet import GAMMAS, SIZES, QNet
from gimbal.learning import scoring
from gimbal.learning.scoring import Course
from gimbal.rig import Rig

PID_GAINS = ("kp", "ki", "kd", "smoothing")
_GRIDS = {
    "predictive": ((0.3, 0.5, 0.7), (0.3, 0.5, 0.7, 1.0), (0.5, 2.0, 8.0)),
    "paper": ((0.3, 0.4, 0.5), (0.1, 0.2, 0.4, 0.5), (1.0, 8.0, 40.0)),
}


class TwoLevel(NamedTuple):
    near: float
    far: float
    threshold_px: float

    def __str__(self) -> str:
        return f"γ = {self.near:g} within {self.threshold_px:g} px, else {self.far:g}"

    def as_net(self, law: str) -> QNet:
        """The rule written into a net's weights, so that it runs in the very same loop."""
        layers = [(np.eye(after, before), np.zeros(after)) for before, after in pairwise(SIZES)]
        layers[0][1][0] = -np.arcsinh(self.threshold_px)  # the first unit is now positive only beyond the threshold
        weight = np.zeros_like(layers[-1][0])
        weight[:, 0] = 1e6 * np.isclose(GAMMAS, self.far)
        return QNet(law, [*layers[:-1], (weight, 1.0 * np.isclose(GAMMAS, self.near))])


def tuned_two_level(on: Sequence[Course], law: str) -> TwoLevel:
    rules = [TwoLevel(*values) for values in product(*_GRIDS[law]) if values[0] != values[1]]
    return min(rules, key=lambda rule: scoring.mean(scoring.scores(on, law, rule.as_net(law)))[0])


def tuned_pid(on: Course, evaluations: int = 120) -> Callable[[Rig], Controller]:
    """The pid law, which has anti-windup and rate feed-forward, with its gains searched for the least error."""
    start = np.log([getattr(PidLaw(), name) for name in PID_GAINS])

    def with_gains(logs: np.ndarray) -> Callable[[Rig], Controller]:
        def make(rig: Rig) -> Controller:
            controller = Controller(rig, "pid")
            for name, value in zip(PID_GAINS, np.exp(logs), strict=True):
                for steering in controller.loop.axes:
                    setattr(steering.pid, name, value)
            return controller

        return make

    simplex = start + np.vstack([np.zeros(len(start)), 0.5 * np.eye(len(start))])
    options = {"maxfev": evaluations, "initial_simplex": simplex}
    return with_gains(minimize(lambda x: on.tracking(with_gains(x))[0], start, method="Nelder-Mead", options=options).x)
