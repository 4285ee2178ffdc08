"""Scores a way of choosing γ in closed loop, on simulated runs that no sweep contains."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from gimbal.control.controller import Controller
from gimbal.control.qnet import QNet
from gimbal.control.scales import dead_time, pixel
from gimbal.learning import spread
from gimbal.rig import Rig
from gimbal.sim import fast
from gimbal.sim.scenario import Scenario

SECONDS, SETTLING_SECONDS = 15.0, 1.0  # of a flight, and at its start that are not scored
JUMP_SECONDS, JUMP_PX = 5.0, 2.0
JUMP_VISION = fast.Vision(noise_px=0.1)
FEWEST_FLIGHTS = 24


class Score(NamedTuple):
    error_px: float  # RMS
    shake: float  # RMS of needless acceleration, deg/s²
    jump_s: float  # to settle a quarter of the field; JUMP_SECONDS if it never does


class Trial(NamedTuple):
    flight: Scenario
    vision: fast.Vision
    seed: int


@dataclass(frozen=True)
class Course:
    """One rig's runs: the paper's flight, weaving flights, and a jump."""

    rig: Rig
    trials: list[Trial]
    hover: Scenario

    def score(self, make: Callable[[Rig], Controller]) -> Score:
        off = (jump_degrees(self.rig), 0.0)
        jump = fast.fly(make(self.rig), self.hover.positions, JUMP_SECONDS, vision=JUMP_VISION, start_off=off)
        return Score(*self.tracking(make), min(jump.settled_at(JUMP_PX), JUMP_SECONDS))

    def tracking(self, make: Callable[[Rig], Controller]) -> tuple[float, float]:
        """Mean error and shake. A lost flight counts as an error of at most the frame's width."""
        flights = [
            fast.fly(make(self.rig), trial.flight.positions, SECONDS, vision=trial.vision, seed=trial.seed)
            for trial in self.trials
        ]
        errors = [min(flight.rms_px(SETTLING_SECONDS), self.rig.camera.width) for flight in flights]
        return float(mean(errors)), float(mean([flight.shake(SETTLING_SECONDS) for flight in flights]))


def courses(rigs: Sequence[Rig], seed: int) -> list[Course]:
    rng, flights = np.random.default_rng([seed, *b"courses"]), max(3, math.ceil(FEWEST_FLIGHTS / len(rigs)))

    def trial(rig: Rig, n: int) -> Trial:
        speed = rng.uniform(1, 10)
        flight = spread.weaving_flight(rig, speed, rng) if n % 3 else spread.paper_flight(rig, speed)
        return Trial(flight, spread.random_vision(rng), int(rng.integers(2**31)))

    return [Course(rig, [trial(rig, n) for n in range(flights)], spread.hover(rig)) for rig in rigs]


def unseen_rigs(count: int, seed: int, size: tuple[int, int] | None = None) -> list[Rig]:
    """From the spread that sweeps draw on, but from a stream of random numbers that no sweep uses."""
    return [spread.random_rig(np.random.default_rng([seed, n, *b"unseen"]), f"rig {n}", size) for n in range(count)]


def scores(on: Sequence[Course], law: str, choice: float | QNet) -> np.ndarray:
    """A Score for each course, as a row."""
    gamma, net = (None, choice) if isinstance(choice, QNet) else (choice, None)
    return np.array([course.score(partial(Controller, law=law, gamma=gamma, net=net)) for course in on])


def mean(values: np.ndarray | list, axis: int = 0) -> np.ndarray:
    """Geometric, so that a sluggish rig does not outweigh a sharp one."""
    return np.exp(np.log(np.maximum(values, 1e-9)).mean(axis))


def jump_degrees(rig: Rig) -> float:
    return rig.camera.width / 4 * pixel(rig)


def least_jump_s(rig: Rig) -> float:
    """The axis's minimum time for the jump, at full acceleration and full braking, plus the loop's delay."""
    axis, distance = rig.head.azimuth, jump_degrees(rig)
    peak = min(axis.max_speed, math.sqrt(distance * axis.max_acceleration))
    return distance / peak + peak / axis.max_acceleration + dead_time(rig)
