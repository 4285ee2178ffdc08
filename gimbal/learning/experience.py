"""Turns logs into what Q-learning replays: state, action, reward and next state."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gimbal.control.qnet import scaled_inputs
from gimbal.control.state import dead_time, pace, pixel
from gimbal.learning.logs import Log
from gimbal.learning.plan import frames_held

LONGEST_GAP = 3.5  # frame periods; no transition spans a longer one

# The paper's text has lost these two.
PAPER_THRESHOLD_PX = 1.0
PAPER_DISCOUNT = 0.9

WINDOW = 4.0  # dead times over which a choice of γ is judged
DISCOUNT = 0.3  # for each window
KNEE = 4.0  # the cost is a square up to this many times the run's usual value, and a logarithm beyond
SHAKE_WEIGHT = {"predictive": 0.1, "paper": 0.02}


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
    """From each choice of γ to when its effects have been seen, with the rig scaled out.

    A command shows in the frames only after the loop's delay, and a command that helps at first may overshoot later.
    So the reward is the mean over a window that opens after that delay.
    """
    rig, period = log.rig, log.rig.camera.period
    delay = max(int((dead_time(rig) - rig.head.response_time_ms / 1000) / period), 1)
    window = max(round(WINDOW * dead_time(rig) / period), frames_held(rig, log.law) + 1)
    # Only a random draw shows what γ causes. A run at one γ gives one choice a window, so as not to outvote the draws.
    choices = np.flatnonzero(log.drawn) if log.drawn.any() else np.arange(0, len(log.time), window)
    starts = _unbroken(log, choices, delay + window)
    for axis in range(log.actions.shape[1] if len(starts) else 0):
        states = scaled_inputs(log.states[:, axis].astype(float), pixel(rig), pace(rig, log.law))
        jerks = np.diff(log.commands[:, axis], 2, prepend=[log.commands[0, axis]] * 2)
        costs = _cost(log.deviations[:, axis], 0.01 * pixel(rig))[delay:]
        costs += SHAKE_WEIGHT[log.law] * _cost(jerks, rig.head.speed_step + 1e-6)[:-delay]
        totals = np.append(0.0, np.cumsum(costs))
        rewards = (totals[starts] - totals[starts + window]) / window
        yield Experience(states[starts], log.actions[starts, axis], rewards, states[starts + window])


def _cost(values: np.ndarray, least: float) -> np.ndarray:
    """Relative to the run, so that a tenth less counts the same on a sharp rig and on a sluggish one."""
    return np.log1p((values / (KNEE * np.quantile(np.abs(values), 0.7) + least)) ** 2)


def _unbroken(log: Log, starts: np.ndarray, span: int) -> np.ndarray:
    """The rows among `starts` that are followed by `span` more without a gap."""
    gaps = np.cumsum(np.diff(log.time, prepend=log.time[:1]) > LONGEST_GAP * log.rig.camera.period)
    starts = starts[starts + span < len(log.time)]
    return starts[gaps[starts] == gaps[starts + span]]
