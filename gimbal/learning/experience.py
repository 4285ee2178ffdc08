"""Turns logs into what Q-learning replays: state, action, reward and next state."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gimbal.control.qnet import GAMMAS, scaled_inputs
from gimbal.control.scales import dead_time, pace, pixel
from gimbal.learning.logs import Log

LONGEST_GAP = 3.5  # frame periods; no transition spans a longer one

# The paper's text has lost these two.
PAPER_THRESHOLD_PX = 1.0
PAPER_DISCOUNT = 0.9

DISCOUNT = 0.2  # for each half window


@dataclass(frozen=True, kw_only=True)
class Reward:
    window: float  # dead times after a choice of γ, over which it is judged
    before: float = 1.0  # dead times before it that it is compared with, where the run has no twin
    knee: float = 2.0  # errors under this many times the run's usual one count as squares, larger ones as logarithms
    shake: float  # the weight of the command's jerk
    limit: float  # clips the reward where large swings, which γ cannot help, would drown the rest
    restraint: float  # times the square of the step away from the usual γ
    scale: float  # brings rewards near 1


REWARDS = {
    "predictive": Reward(window=4, shake=0.005, limit=0.5, restraint=0.02, scale=5),
    # The paper's law is lightly damped, so a choice shows for longer and a bold one is riskier.
    "paper": Reward(window=10, before=3, shake=0.005, limit=0.5, restraint=0.1, scale=2),
}
TWIN_REWARD = Reward(window=5, knee=1.5, shake=0.012, limit=0.25, restraint=0.0075, scale=3.3)


class Experience(NamedTuple):
    states: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    next_states: np.ndarray


def paper_steps(log: Log) -> Iterator[Experience]:
    """From each frame to the next, in degrees, rewarded by the paper's equation 18."""
    starts = _unbroken(log, np.arange(len(log.time)), 1)
    for axis in range(log.actions.shape[1]):
        states, error = log.states[:, axis], np.abs(log.deviations[starts + 1, axis])
        rewards = np.where(error < PAPER_THRESHOLD_PX * pixel(log.rig), 100.0, -10.0 * error)
        yield Experience(states[starts], log.actions[starts, axis], rewards, states[starts + 1])


def delayed_steps(log: Log) -> Iterator[Experience]:
    """From each choice of γ to when its effects have been seen, with the rig scaled out."""
    rig, period, reward = log.rig, log.rig.camera.period, TWIN_REWARD if log.twin else REWARDS[log.law]
    delay = max(int((dead_time(rig) - rig.head.response_time_ms / 1000) / period), 1)
    window, before = (max(round(length * dead_time(rig) / period), 2) for length in (reward.window, reward.before))
    choices = np.flatnonzero(log.drawn) if log.drawn.any() else np.arange(len(log.time))
    starts = _unbroken(log, choices, delay + window)

    def gain(values: np.ndarray, twin: np.ndarray | None, least: float, rows: np.ndarray) -> np.ndarray:
        """A ratio of mean squares, which counts the same on a sharp rig and on a sluggish one."""
        floor = (reward.knee * np.quantile(np.abs(values if twin is None else twin), 0.8) + least) ** 2
        without = _square_before(values, rows, before) if twin is None else _square_after(twin, rows, window)
        return np.log((without + floor) / (_square_after(values, rows, window) + floor))

    for axis in range(log.actions.shape[1] if len(starts) else 0):
        states = scaled_inputs(log.states[:, axis].astype(float), pixel(rig), pace(rig, log.law))
        actions = log.actions[starts, axis]
        twin_errors, twin_jerks = (log.twin[0][:, axis], _jerks(log.twin[1][:, axis])) if log.twin else (None, None)
        rewards = gain(log.deviations[:, axis], twin_errors, 0.01 * pixel(rig), starts + delay)
        rewards += reward.shake * gain(_jerks(log.commands[:, axis]), twin_jerks, rig.head.speed_step + 1e-6, starts)
        rewards = np.clip(rewards, -reward.limit, reward.limit)
        # One bold γ among cautious ones can pay, where the same γ in every frame would make the loop ring.
        rewards -= reward.restraint * (GAMMAS[actions] - log.usual[starts, axis]) ** 2
        yield Experience(states[starts], actions, reward.scale * rewards, states[starts + window // 2])


def _jerks(commands: np.ndarray) -> np.ndarray:
    return np.diff(commands, 2, prepend=[commands[0]] * 2)


def _square_before(values: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    totals, first = np.append(0.0, np.cumsum(values**2)), np.maximum(rows - count, 0)
    return np.where(rows > first, (totals[rows] - totals[first]) / np.maximum(rows - first, 1), values[0] ** 2)


def _square_after(values: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    """The window fades out. Cut short, it would see a swing towards the target and miss the overshoot."""
    fading = np.cos(np.linspace(0, np.pi / 2, count, endpoint=False)) ** 2
    return np.correlate(values**2, fading / fading.sum())[rows]


def _unbroken(log: Log, starts: np.ndarray, span: int) -> np.ndarray:
    """The rows among `starts` that are followed by `span` more without a gap."""
    gaps = np.cumsum(np.diff(log.time, prepend=log.time[:1]) > LONGEST_GAP * log.rig.camera.period)
    starts = starts[starts + span < len(log.time)]
    return starts[gaps[starts] == gaps[starts + span]]
