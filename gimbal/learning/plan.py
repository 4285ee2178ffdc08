"""What a γ sweep consists of, and when one of its runs must end early."""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from gimbal.control.output import TRACKING
from gimbal.control.qnet import GAMMAS, QNet, shipped_net
from gimbal.control.scales import pace, pixel
from gimbal.errors import InputError
from gimbal.learning import spread
from gimbal.rig import Pair, Rig
from gimbal.sim.paths import Shuttle
from gimbal.sim.scenario import Scenario

VisionKind = Literal["modelled", "rendered", "real"]
Ending = Literal["complete", "rang", "lost"]
LAWS = ("predictive", "paper")
SPEEDS = tuple(map(float, range(1, 11)))
MAX_RUNS, MAX_SECONDS, MAX_SPEED = 100_000, 3600.0, 100.0

START_OFF = 0.25  # of the frame, at most
AIM_REACH = 0.2  # of the frame, each way
UNSEEN_SECONDS = 1.0
STRAYED = 0.42  # of the frame

# The share of frames with a random γ. A loop that is kicked all the time rings, and a net then learns only to damp it.
DRAWN_SHARE = 0.2


@dataclass(frozen=True, kw_only=True)
class Sweep:
    """Each of `gammas` at each of `speeds` (m/s at 100 m), then `switching` runs that start off target."""

    rig: Rig
    law: str = "predictive"
    vision: VisionKind = "modelled"
    gammas: tuple[float, ...] = tuple(GAMMAS.tolist())
    speeds: tuple[float, ...] = SPEEDS
    switching: int = 200
    seconds: float = 60.0
    landmark: bool = False  # the target stands still and the aim point moves
    random_rigs: bool = False  # each run has a rig of its own
    net: Path | None = None  # chooses γ between the random draws; None is the shipped net
    seed: int = 0

    def __post_init__(self) -> None:
        if self.law not in LAWS:
            raise InputError(f"only the {' and '.join(LAWS)} laws have a γ to sweep, not {self.law!r}")
        for gamma in self.gammas:
            action_of(gamma)
        if not self.speeds or not all(0 < speed <= MAX_SPEED for speed in self.speeds):
            raise InputError(f"speeds must be above 0 and at most {MAX_SPEED:g} m/s")
        if not 1 <= self.seconds <= MAX_SECONDS:
            raise InputError(f"a run must last from 1 to {MAX_SECONDS:g} s, not {self.seconds:g}")
        if self.switching < 0 or not 1 <= len(self.gammas) * len(self.speeds) + self.switching <= MAX_RUNS:
            raise InputError(f"a sweep must have from 1 to {MAX_RUNS:,} runs")
        if self.random_rigs and self.vision != "modelled":
            raise InputError("random rigs need modelled vision")

    @cached_property
    def usual(self) -> QNet:
        net = QNet.load(self.net, self.law) if self.net else shipped_net(self.law)
        if net is None:
            raise InputError(f"no net is installed for the {self.law} law; name one with --net")
        return net

    @property
    def runs(self) -> list["Run"]:
        speeds = sorted(set(self.speeds))
        fixed = [
            Run(self, f"gamma{gamma:.1f}-speed{speed:02g}", speed, gamma, round(speed * 1000))
            for gamma in sorted(set(self.gammas))
            for speed in speeds
        ]
        switching = [
            Run(self, f"switching{n + 1:04}", speeds[n % len(speeds)], None, 10**6 + n) for n in range(self.switching)
        ]
        return fixed + switching

    @property
    def fingerprint(self) -> str:
        """Equal for two sweeps whose runs may share a folder."""
        rig = self.rig.model_dump_json(include={"camera", "head", "sim"})
        what = rig, self.law, self.vision, float(self.seconds), self.landmark, self.random_rigs, self.seed
        return "s" + hashlib.sha256(repr(what).encode()).hexdigest()[:11]


@dataclass(frozen=True)
class Run:
    sweep: Sweep
    name: str
    speed: float
    gamma: float | None  # None switches
    number: int  # seeds the run; fixed runs at one speed share it, and so meet the same noise

    def __str__(self) -> str:
        return f"{'switching γ' if self.gamma is None else f'γ {self.gamma:g}'} at {self.speed:g} m/s"

    def rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng([self.sweep.seed, self.number, *purpose.encode()])

    @property
    def seed(self) -> int:
        return int(self.rng("seed").integers(2**31))

    def rig(self) -> Rig:
        return spread.random_rig(self.rng("rig"), self.name) if self.sweep.random_rigs else self.sweep.rig

    def flight(self, rig: Rig) -> Scenario:
        """What the target does in a simulation."""
        rng = self.rng("flight")
        if self.sweep.landmark:
            return spread.hover(rig)
        if self.gamma is None and rng.random() < 0.7:
            return spread.weaving_flight(rig, self.speed, rng)
        return spread.paper_flight(rig, self.speed)

    def start_off(self, rig: Rig) -> Pair:
        """Pixels from the aim point at which the target starts."""
        reach = START_OFF * (self.gamma is None) * np.array([rig.camera.width, rig.camera.height])
        x, y = (self.rng("start").uniform(-1, 1, 2) * reach).tolist()
        return x, y

    def gammas(self, rig: Rig, frames: int) -> tuple[np.ndarray, np.ndarray]:
        """γ for each frame (NaN asks the net), and whether it was drawn at random in that frame."""
        if self.gamma is not None:
            return np.full(frames, self.gamma), np.zeros(frames, bool)
        rng, law = self.rng("gammas"), self.sweep.law
        spell, into = np.divmod(np.arange(frames), round(pace(rig, law) * rig.camera.fps))
        drawn = (rng.random(frames) < DRAWN_SHARE)[spell]
        return np.where(drawn, rng.choice(GAMMAS, frames)[spell], np.nan), drawn & (into == 0)

    def aims(self, rig: Rig, times: np.ndarray) -> np.ndarray:
        """The aim point at these times. On a landmark it shuttles, so that the head turns as for the paper's UAV."""
        if not self.sweep.landmark:
            return np.zeros((len(times), 2))
        corner = AIM_REACH * np.array([rig.camera.width, rig.camera.height])
        speed = math.degrees(self.speed / 100) / pixel(rig)
        gentlest = 4 * speed * pixel(rig) / min(axis.max_acceleration for axis in rig.head.axes)
        leg = float(np.hypot(*corner)) / speed
        ramp = max(min(leg / 2, 4.0), gentlest, 0.01)
        shuttle = Shuttle(centre=(0, 0, 0), speed=1, rest_s=0.3, speed_up_s=ramp, cruise_s=max(leg - ramp, 0))
        along = shuttle.positions(times)[:, 0] / (shuttle.speed_up_s + shuttle.cruise_s) + 0.5
        return along[:, None] * corner


def action_of(gamma: float) -> int:
    matches = np.flatnonzero(np.abs(GAMMAS - gamma) < 1e-6)
    if not len(matches):
        raise InputError(f"γ must be one of 0.1, 0.2, … 1.0, not {gamma:g}")
    return int(matches[0])


def patience(rig: Rig) -> int:
    """Frames for which the target may go unseen."""
    return math.ceil(UNSEEN_SECONDS * rig.camera.fps)


def ending(outputs: np.ndarray, rig: Rig) -> tuple[int, Ending]:
    """How many of these controller outputs a run may keep, and why it ends there."""
    index = np.arange(len(outputs))
    unseen_for = index - np.maximum.accumulate(np.where(outputs["status"] == TRACKING, index, -1))
    edge = STRAYED * pixel(rig) * np.array([rig.camera.width, rig.camera.height])
    lost = (unseen_for >= patience(rig)) | (np.abs(outputs["deviation"]) > edge).any(axis=1)
    ends = np.flatnonzero(lost | outputs["ringing"])
    if not len(ends):
        return len(outputs), "complete"
    return int(ends[0]) + 1, "lost" if lost[ends[0]] else "rang"
