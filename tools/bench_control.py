"""Pointing on modelled vision: the three laws, wrong delays in the rig file, zenith passes, and the cost of a frame."""

import math
import time
from typing import Annotated

import numpy as np
import typer

from gimbal.cli.console import new_app, print_table, run_app
from gimbal.control.controller import LAWS, Controller
from gimbal.rig import Rig
from gimbal.sim import fast
from gimbal.sim.scenario import Scenario

RIGS = ("paper", "ptz")
SCENARIOS = ("uav", "weave", "flyby", "rocket")
VISION = fast.Vision(noise_px=0.05, wander_px=0.05)
app = new_app()


def error_px(rig: Rig, scenario: Scenario, law: str, seeds: int) -> float:
    flights = (
        fast.fly(Controller(rig, law), scenario.positions, scenario.seconds, vision=VISION, seed=seed)
        for seed in range(seeds)
    )
    return float(np.mean([flight.rms_px(1) for flight in flights]))


def misstated(rig: Rig, factor: float) -> Rig:
    changes: dict[str, float] = {}
    for table, key in (("camera", "latency_ms"), ("head", "command_delay_ms"), ("head", "response_time_ms")):
        true = getattr(getattr(rig, table), key)
        changes |= {f"{table}.{key}": true * factor, f"sim.{key}": true}
    return rig.changed(changes)


def overhead(speed: float, miss: float) -> fast.Path:
    closest, velocity = np.array([0, math.tan(math.radians(miss)), 1]), np.array([math.radians(speed), 0, 0])
    return lambda times: closest + (times[:, None] - 4) * velocity


def fastest_passes(rig: Rig, miss: float) -> tuple[int, int]:
    """In deg/s: the fastest pass that stays in the frame, and the fastest that is regained."""
    held = 0
    for speed in range(1, 100):
        flight = fast.fly(Controller(rig), overhead(speed, miss), 12, vision=VISION)
        held = speed if flight.held and held == speed - 1 else held
        if flight.error_px[-1] > 5:
            break
    return held, speed - 1


@app.command()
def main(quick: Annotated[bool, typer.Option("--quick", help="One seed and one scenario.")] = False) -> None:
    rigs, seeds = [Rig.load(name) for name in RIGS], 1 if quick else 5
    scenarios, weave = [Scenario.load(name) for name in SCENARIOS[: 1 if quick else None]], Scenario.load("weave")
    rows = [[r.name, s.name, *(f"{error_px(r, s, law, seeds):.2f}" for law in LAWS)] for r in rigs for s in scenarios]
    print_table(["Rig", "Scenario", *LAWS], rows, "RMS error in px")

    factors = (0.7, 0.85, 1.0, 1.15, 1.4)
    rows = [[r.name, *(f"{error_px(misstated(r, f), weave, LAWS[0], seeds):.2f}" for f in factors)] for r in rigs]
    print_table(["Rig", *(f"{factor:.0%}" for factor in factors)], rows, "RMS error in px, by the delays stated")

    misses = (0,) if quick else (0, 2, 5, 10)
    rows = [[r.name, *("{} / {}".format(*fastest_passes(r, miss)) for miss in misses)] for r in rigs]
    print_table(["Rig", *(f"{miss}°" for miss in misses)], rows, "Fastest zenith pass held / regained, in deg/s")

    for rig in rigs:
        began = time.process_time()
        frames = len(fast.fly(Controller(rig), scenarios[0].positions, 60 if quick else 2000).time)
        print(
            f"{rig.name}: {(time.process_time() - began) / frames * 1e6:.1f} µs a frame, with the Q-net and the plant"
        )


if __name__ == "__main__":
    run_app(app)
