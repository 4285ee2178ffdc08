"""Flies a trajectory with several controllers in several conditions, and scores each flight as the paper does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gimbal.messages.progress import Progress, unreported
from gimbal.uav.arrays import length
from gimbal.uav.quadrotor import CONTROL_PERIOD, Quadrotors
from gimbal.uav.trajectory.baselines import Geometric, VelocityPid
from gimbal.uav.trajectory.flight import Condition, ControllerMaker, FlightLog, fly
from gimbal.uav.trajectory.planner import Trajectory
from gimbal.uav.wind import GUST_SHARE

ACTOR, PID, GEOMETRIC = "actor", "velocity PID", "geometric + observer"
BASELINES: dict[str, ControllerMaker] = {PID: VelocityPid, GEOMETRIC: Geometric}
ARRIVAL_RADIUS_M = 0.05
_SETTLING_S = 3.0


@dataclass(frozen=True)
class Score:
    """Errors and energy are over the planned duration."""

    controller: str
    noise_m: float
    wind_mps: float
    position_l1_m: float
    velocity_l1_mps: float
    max_error_m: float
    time_to_complete_s: float | None  # until the vehicle is within 5 cm of the end for good
    energy_j: float
    mean_power_w: float


@dataclass(frozen=True)
class Comparison:
    trajectory: Trajectory
    conditions: list[Condition]
    logs: dict[str, FlightLog]

    def score(self, controller: str, n: int) -> Score:
        log, condition = self.logs[controller], self.conditions[n]
        planned = log.time <= self.trajectory.duration
        end = self.trajectory.at(np.array([np.inf])).position
        away = ~(length(log.position[:, n] - end) < ARRIVAL_RADIUS_M)
        arrival = None if away[-1] else round(float(log.time[away].max(initial=0)) + CONTROL_PERIOD, 2)
        return Score(
            controller=controller,
            noise_m=condition.noise,
            wind_mps=condition.wind,
            position_l1_m=float(np.abs(log.position_error[planned, n]).sum(axis=1).mean()),
            velocity_l1_mps=float(np.abs(log.velocity_error[planned, n]).sum(axis=1).mean()),
            max_error_m=float(length(log.position_error[planned, n]).max()),
            time_to_complete_s=arrival,
            energy_j=float(log.power[planned, n].sum() * CONTROL_PERIOD),
            mean_power_w=float(log.power[planned, n].mean()),
        )

    def scores(self) -> list[Score]:
        return [self.score(name, n) for n in range(len(self.conditions)) for name in self.logs]

    def saving(self, measure: str, baseline: str) -> float:
        """The share of a baseline's `measure` that the actor saves, summed over the conditions."""
        ours, theirs = (
            sum(getattr(self.score(name, n), measure) for n in range(len(self.conditions)))
            for name in (ACTOR, baseline)
        )
        return 1 - ours / theirs


def compare(
    trajectory: Trajectory,
    controllers: Mapping[str, ControllerMaker],
    noises: Sequence[float],
    winds: Sequence[float],
    seed: int = 0,
    plant: type[Quadrotors] = Quadrotors,
    report: Progress = unreported,
) -> Comparison:
    """Every controller meets the same gusts and the same sensor noise."""
    conditions = [Condition(wind=wind, gust=GUST_SHARE * wind, noise=noise) for wind in winds for noise in noises]
    seconds = trajectory.duration + _SETTLING_S
    logs: dict[str, FlightLog] = {}

    def report_flight(share: float, note: str = "") -> None:
        report((len(logs) + share) / len(controllers))

    for name, make_controller in controllers.items():
        logs[name] = fly(make_controller, trajectory.at, seconds, conditions, seed, plant, report_flight)
    return Comparison(trajectory, conditions, logs)
