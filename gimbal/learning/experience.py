"""Turns logs into what Q-learning replays: state, action, reward and next state."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gimbal.control.qnet import GAMMAS, scaled_inputs
from gimbal.control.state import dead_time, pace, pixel
from gimbal.learning.logs import Log

LONGEST_GAP = 3.5  # frame periods; no transition spans a longer one

# The paper's text has lost these two.
PAPER_THRESHOLD_PX = 1.0
PAPER_DISCOUNT = 0.9

DISCOUNT = 0.2  # for each half window
KNEE = 2.0  # errors under this many times the run's usual one count as squares, and larger ones as logarithms


class Reward(NamedTuple):
    before: float  # dead times before and after a choice of γ, over which it is judged
    after: float
    shake: float  # the weight of the command's jerk
    restraint: float  # times the square of the step away from the usual γ


# The paper's law is lightly damped, so a choice shows for longer and a bold one is riskier.
REWARDS = {"predictive": Reward(1, 4, shake=0.005, restraint=0.02), "paper": Reward(3, 10, shake=0.02, restraint=0.1)}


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
    rig, period, reward = log.rig, log.rig.camera.period, REWARDS[log.law]
    delay = max(int((dead_time(rig) - rig.head.response_time_ms / 1000) / period), 1)
    window, before = (max(round(length * dead_time(rig) / period), 2) for length in (reward.after, reward.before))
    # Only a random draw shows what γ causes. A run at one γ gives one choice a window, so as not to outvote the draws.
    choices = np.flatnonzero(log.drawn) if log.drawn.any() else np.arange(0, len(log.time), window)
    starts = _unbroken(log, choices, delay + window)
    for axis in range(log.actions.shape[1] if len(starts) else 0):
        states = scaled_inputs(log.states[:, axis].astype(float), pixel(rig), pace(rig, log.law))
        actions = log.actions[starts, axis]
        jerks = np.diff(log.commands[:, axis], 2, prepend=[log.commands[0, axis]] * 2)
        rewards = _fall(log.deviations[:, axis], 0.01 * pixel(rig), starts + delay, before, window)
        rewards += reward.shake * _fall(jerks, rig.head.speed_step + 1e-6, starts, before, window)
        # One bold γ among cautious ones can pay, where the same γ in every frame would make the loop ring.
        rewards -= reward.restraint * (GAMMAS[actions] - log.usual[starts, axis]) ** 2
        yield Experience(states[starts], actions, rewards, states[starts + window // 2])


def _fall(values: np.ndarray, least: float, rows: np.ndarray, before: int, after: int) -> np.ndarray:
    """The logarithm of the mean square before each of these rows, over the mean square from it on.

    A ratio counts the same on a sharp rig and on a sluggish one. The window after fades out: cut short, it would see
    a swing towards the target and miss the overshoot.
    """
    squares, floor = values**2, (KNEE * np.quantile(np.abs(values), 0.8) + least) ** 2
    totals, first = np.append(0.0, np.cumsum(squares)), np.maximum(rows - before, 0)
    earlier = np.where(rows > first, (totals[rows] - totals[first]) / np.maximum(rows - first, 1), squares[0])
    fading = np.cos(np.linspace(0, np.pi / 2, after, endpoint=False)) ** 2
    later = np.correlate(squares, fading / fading.sum())[rows]
    return np.log((earlier + floor) / (later + floor))


def _unbroken(log: Log, starts: np.ndarray, span: int) -> np.ndarray:
    """The rows among `starts` that are followed by `span` more without a gap."""
    gaps = np.cumsum(np.diff(log.time, prepend=log.time[:1]) > LONGEST_GAP * log.rig.camera.period)
    starts = starts[starts + span < len(log.time)]
    return starts[gaps[starts] == gaps[starts + span]]
