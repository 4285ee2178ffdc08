"""Pre-trains the actor on pairs labelled by the geometric controller, then improves it by actor-critic (PPO)."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from gimbal.uav.arrays import Array, length
from gimbal.uav.networks import layers, perceptron
from gimbal.uav.training import TrainingRun, arrays_of, dense, descend, set_learning_rate
from gimbal.uav.trajectory.actor import ACTION_LIMIT, ACTION_UNIT, FEATURES
from gimbal.uav.trajectory.baselines import Geometric, geometric_wrench
from gimbal.uav.trajectory.flight import HOVER_WRENCH
from gimbal.uav.trajectory.task import EPISODE_PERIODS, TRUTH_SIZE, TrackingTask

_VEHICLES = 512
_HORIZON = 64
_DISCOUNT = 0.98
_TRACE_DECAY = 0.9
_EPOCHS = 2
_MINIBATCH = 1024
_CLIP = 0.2
_LEARNING_RATE = 1.2e-3
_FIRST_DEVIATION, _LAST_DEVIATION = 0.25, 0.12
_CRITIC_ONLY_SHARE = 0.03  # of the run; an untaught critic would undo the pre-training
_VALUE_SCALE = 0.2


class Rollout(NamedTuple):
    state: Tensor  # the actor's features, then the truth
    action: Tensor
    noise: Tensor  # the action's distance from the mean, in deviations
    advantage: Tensor
    value: Tensor


class ActorCritic(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.actor = dense([FEATURES, 64, 64, 4])
        self.critic = dense([FEATURES + TRUTH_SIZE, 64, 64, 1])


def _restart_ended(task: TrackingTask, ended: Array) -> None:
    if ended.any():
        task.restart(np.flatnonzero(ended))


def _pretrain(actor: nn.Module, task: TrackingTask, run: TrainingRun) -> None:
    """The teacher flies with noise added, so that the pairs also show how to recover."""
    gains = np.tile(Geometric.GAINS, (_VEHICLES, 1)).T
    features, labels = [], []
    for _ in range(min(EPISODE_PERIODS, 1 + run.steps // (10 * _VEHICLES))):
        features.append(task.observe())
        wrench = geometric_wrench(task.desired, task.sensed, task.senses.observer.estimate, gains)
        labels.append(((wrench - HOVER_WRENCH) / ACTION_UNIT).clip(-ACTION_LIMIT, ACTION_LIMIT))
        _, crashed, timed_out = task.step(labels[-1] + run.rng.normal(0, 0.3, wrench.shape))
        _restart_ended(task, crashed | timed_out)
    inputs, outputs = run.tensor(np.concatenate(features)), run.tensor(np.concatenate(labels, dtype=np.float32))
    optimiser, updates = torch.optim.Adam(actor.parameters(), fused=True), 10 * len(features)
    for update in range(updates):
        set_learning_rate(optimiser, 4e-3 * (1 - update / updates))
        rows = run.tensor(run.rng.integers(len(inputs), size=512))
        descend(optimiser, nn.functional.smooth_l1_loss(actor(inputs[rows]), outputs[rows], beta=0.05))
        if update % 200 == 0:
            run.report(0, f"pre-training: {update / updates:.0%}")


def advantages(reward: Array, value: Array, crashed: Array, timed_out: Array) -> Array:
    """Generalised advantage estimates over (period, vehicle); `value` has one period more.

    A time-out is no fault of the actor's, so the state's own value stands in for what would have followed.
    """
    following = np.where(crashed, 0, np.where(timed_out, value[:-1], value[1:]))
    estimate = reward + _DISCOUNT * following - value[:-1]
    for period in reversed(range(len(reward) - 1)):
        estimate[period] += _DISCOUNT * _TRACE_DECAY * ~(crashed | timed_out)[period] * estimate[period + 1]
    return estimate


def _state(task: TrackingTask) -> Array:
    return np.concatenate([task.observe(), task.truth()], axis=1)


def _roll_out(
    model: ActorCritic, task: TrackingTask, state: Array, deviation: float, run: TrainingRun
) -> tuple[Rollout, Array]:
    """Fly from `state` for a horizon. Gives the experience and the state reached."""
    actor = layers(arrays_of(model), "actor")
    noise = run.rng.standard_normal((_HORIZON, _VEHICLES, 4), np.float32)
    states, actions, outcomes = [state], [], []
    for period in range(_HORIZON):
        actions.append(perceptron(actor, states[-1][:, :FEATURES]) + deviation * noise[period])
        outcomes.append(task.step(actions[-1]))
        _restart_ended(task, outcomes[-1][1] | outcomes[-1][2])
        states.append(_state(task))
    reward, crashed, timed_out = map(np.array, zip(*outcomes, strict=True))
    visited = run.tensor(np.array(states))
    with torch.no_grad():
        value = torch.stack([model.critic(rows)[:, 0] for rows in visited]).cpu().numpy()
    # Centring the reward on its best keeps values near zero; a crash then has to cost what it forfeits.
    reward = _VALUE_SCALE * (reward / task.best_reward - 1 - crashed / (1 - _DISCOUNT))
    advantage = advantages(reward.astype(np.float32), value, crashed, timed_out)
    columns = map(run.tensor, (np.array(actions), noise, advantage, advantage + value[:-1]))
    return Rollout(*(column.flatten(0, 1) for column in (visited[:-1], *columns))), states[-1]


def _improve(model: ActorCritic, optimiser: torch.optim.Optimizer, rollout: Rollout, deviation: float | None) -> None:
    """Clipped policy steps and value regression. Without a `deviation`, only the critic learns."""
    rollout = rollout._replace(advantage=(rollout.advantage - rollout.advantage.mean()) / rollout.advantage.std())
    for _ in range(_EPOCHS):
        for rows in torch.randperm(len(rollout.state), device=rollout.state.device).split(_MINIBATCH):
            batch = Rollout(*(column.index_select(0, rows) for column in rollout))
            loss = nn.functional.smooth_l1_loss(model.critic(batch.state)[:, 0], batch.value, beta=0.5)
            if deviation is not None:
                noise = (batch.action - model.actor(batch.state[:, :FEATURES])) / deviation
                ratio = (0.5 * (batch.noise**2 - noise**2).sum(dim=1)).clamp(max=2).exp()
                advantage = batch.advantage.clamp(-5, 5)
                loss = loss - torch.minimum(ratio * advantage, ratio.clamp(1 - _CLIP, 1 + _CLIP) * advantage).mean()
            descend(optimiser, loss)


def train(run: TrainingRun) -> dict[str, Array]:
    """Gives the actor's weights. The recipes differ in their reward alone."""
    model = ActorCritic().to(run.device)
    optimiser = torch.optim.Adam(model.parameters(), fused=True)
    task = TrackingTask(_VEHICLES, run.recipe, run.rng)
    task.stagger()
    if not run.restore(model, optimiser):
        _pretrain(model.actor, task, run)
    state = _state(task)
    while run.done < run.steps:
        share = run.done / run.steps
        deviation = _FIRST_DEVIATION * (_LAST_DEVIATION / _FIRST_DEVIATION) ** share
        rollout, state = _roll_out(model, task, state, deviation, run)
        set_learning_rate(optimiser, _LEARNING_RATE * (1 - share))
        _improve(model, optimiser, rollout, deviation if share >= _CRITIC_ONLY_SHARE else None)
        note = f"median error {1000 * np.median(length(task.position_error)):.1f} mm"
        run.advance(_HORIZON * _VEHICLES, note, model, optimiser)
    return {name: array for name, array in arrays_of(model).items() if name.startswith("actor.")}
