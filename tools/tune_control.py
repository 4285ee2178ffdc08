"""Searches the constants of gimbal/control/tuning.py, and prints them. It takes about an hour on two cores.

An evolution strategy with a variance for each logarithm, which draws new rigs and flights for every generation.
"""

import argparse
import math
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pprint import pprint
from typing import Any

import numpy as np

from gimbal.control.controller import Controller
from gimbal.control.scales import pixel
from gimbal.control.tuning import TUNED, Tuning
from gimbal.learning import spread
from gimbal.learning.spread import log_uniform
from gimbal.sim import fast
from gimbal.sim.scenario import Scenario

SECONDS, SCORED_FROM_S, GAMMA = 7.0, 0.5, 0.6
SHAKE, STEPPED_SHAKE = 0.08, 0.25  # the weight of its logarithm, against the error's
SHIPPED = ("weave", "rocket", "flyby")
_START = np.concatenate([np.ravel(value) for value in TUNED.values()])


def constants(logs: np.ndarray) -> dict[str, Any]:
    values = iter(float(f"{value:.2g}") for value in _START * np.exp(logs))
    return {name: np.reshape([next(values) for _ in np.ravel(v)], np.shape(v)).tolist() for name, v in TUNED.items()}


def costs(candidates: list[dict[str, Any]], seed: tuple[int, int]) -> list[float]:
    """Of one flight. Some rigs are misdescribed, some targets stand still, and some trackers are nearly flawless."""
    rng, kind = np.random.default_rng([*seed, *b"tuning"]), seed[1] % 12
    rig = spread.random_rig(rng, "rig", flawless=kind < 4)
    flight = spread.weaving_flight(rig, rng.uniform(1, 10), rng)
    if kind in (0, 2, 3, 4, 8, 9):
        flight = spread.darting_flight(rig, rng)
    elif kind == 5:
        flight = spread.paper_flight(rig, rng.uniform(1, 10))
    elif kind == 1:
        flight = Scenario.load(rng.choice(SHIPPED))
    elif kind == 7:
        flight = spread.hover(rig)
    sharp = fast.Vision(log_uniform(rng, 0.015, 0.06), 0.02)
    vision = sharp if kind in (0, 1, 2, 3, 4, 7, 8) else spread.random_vision(rng)
    across, up = rng.uniform(-30, 30, 2) * pixel(rig) * (kind > 8)
    rig, weight = spread.misdescribed(rig, rng) if kind == 11 else rig, STEPPED_SHAKE if rig.head.speed_step else SHAKE
    result = []
    for candidate in candidates:
        controller = Controller(rig, gamma=GAMMA, tuning=Tuning(candidate))
        flown = fast.fly(controller, flight.positions, SECONDS, vision=vision, start_off=(across, up), seed=seed[1])
        error, shake = min(flown.rms_px(SCORED_FROM_S), 100.0), flown.shake(SCORED_FROM_S)
        result.append(math.log(error + 0.02) + weight * math.log(shake + 0.1))
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--generations", type=int, default=40)
    parser.add_argument("--flights", type=int, default=72)
    parser.add_argument("--candidates", type=int, default=20)
    arguments = parser.parse_args()
    rng, mean, sigma = np.random.default_rng(0), np.zeros(len(_START)), np.full(len(_START), 0.35)
    weights = np.maximum(np.log(arguments.candidates / 2 + 0.5) - np.log(1 + np.arange(arguments.candidates)), 0)
    weights /= weights.sum()
    with ProcessPoolExecutor() as pool:
        for generation in range(arguments.generations):
            steps = rng.normal(size=(arguments.candidates // 2, len(mean)))
            steps = np.vstack([steps, -steps])
            candidates = [TUNED, constants(mean), *(constants(mean + sigma * step) for step in steps)]
            seeds = [(generation, n) for n in range(arguments.flights)]
            first, present, *others = np.mean(list(pool.map(partial(costs, candidates), seeds)), axis=0)
            ranked = steps[np.argsort(others)]
            mean += sigma * (weights @ ranked) * (1 - 0.7 * generation / arguments.generations)
            sigma *= np.exp(0.05 * (weights @ ranked**2 - 1))
            print(f"generation {generation}: {math.exp(present - first):.3f} of the cost at the start", flush=True)
            if generation % 10 == 9:
                pprint(constants(mean), sort_dicts=False, width=120)


if __name__ == "__main__":
    main()
