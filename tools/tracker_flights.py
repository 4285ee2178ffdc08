"""The whole Station on a shipped scenario, started as an operator would start it, and judged by the truth."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from gimbal.messages.telemetry import Cycle
from gimbal.rig import Rig
from gimbal.sim.simulation import Truth
from gimbal.station.opening import open_station
from gimbal.station.requests import Acquire, Arm, Select
from gimbal.station.setup import Setup
from tracker import Box

Start = Literal["true box", "loose box", "click", "none"]


class Flown(NamedTuple):
    """One row for each frame in which the target could be seen."""

    times: np.ndarray
    misses: np.ndarray  # x and y of the box's centre from the target's; NaN while it was not found
    lengths: np.ndarray  # of the target's longer side
    confidences: np.ndarray

    @property
    def held(self) -> np.ndarray:
        return np.abs(self.misses).max(1) <= np.maximum(self.lengths / 2, 6)

    @property
    def false(self) -> np.ndarray:
        return np.isfinite(self.misses[:, 0]) & ~self.held

    @property
    def wander(self) -> float:
        """RMS of the centre's error in pixels, while the target was held."""
        return float(np.sqrt((self.misses[self.held] ** 2).sum(1).mean())) if self.held.any() else np.nan


def selection(box: Box, start: Start, rng: np.random.Generator) -> Box | tuple[float, float]:
    """A loose box is 1.3 to 1.8 times too large. It and a click are up to 15% off centre."""
    size = np.array(box[2:])
    centre = box.centre + rng.uniform(-0.15, 0.15, 2) * size
    if start == "click":
        return float(centre[0]), float(centre[1])
    return Box.around(centre, size * rng.uniform(1.3, 1.8, 2) + 4) if start == "loose box" else box


def fly(
    rig: Rig,
    scenario: str,
    start: Start,
    seed: int,
    seconds: float,
    acquire: bool = False,
    watch: Callable[[Cycle, Truth], None] = lambda _cycle, _truth: None,
) -> Flown:
    """`acquire` leaves automatic acquisition on beside the selection."""
    rows = []
    with open_station(Setup(rig=rig, scenario=scenario, lockstep=True, seed=seed)) as station:
        station.wait_until_ready()
        simulation, first = station.simulation, station.feed.newest
        assert simulation and first
        station.require(Arm())
        if start != "none":
            station.require(Select(selection(simulation.truth(first).box, start, np.random.default_rng(seed))))
            while station.supervisor.selecting:
                station.cycle()
        if start == "none" or acquire or len(simulation.scenario.handovers) > 1:
            station.require(Acquire())
        simulation.start(began := station.clock.now())
        while station.clock.now() < began + min(seconds, simulation.scenario.seconds):
            cycle = station.cycle()
            if cycle.frame and (truth := simulation.truth(cycle.frame)).visible:
                watch(cycle, truth)
                box, confidence = (cycle.step.box, cycle.step.confidence) if cycle.step else (None, 0)
                miss = np.subtract(box.centre, truth.centre) if box else (np.nan, np.nan)
                rows.append((truth.time, *miss, max(truth.box[2:]), confidence))
    table = np.array(rows)
    return Flown(table[:, 0], table[:, 1:3], table[:, 3], table[:, 4])
