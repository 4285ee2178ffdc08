"""The default recipe: pre-train the encoder on position labels, freeze it, then SAC with privileged critics.

The two axes are nearly independent and alike, so each step of a vehicle gives two transitions to one actor.
"""

import numpy as np
import torch
from torch import Tensor, nn

from gimbal.uav.arrays import Array, length
from gimbal.uav.following.locator import Locator
from gimbal.uav.following.pilots import AXIS_FEATURES, AxisSenses
from gimbal.uav.following.sac import Actor, Replay, SoftActorCritic
from gimbal.uav.following.tasks import MovingTargetTask
from gimbal.uav.following.train_locator import new_locator, pretrain
from gimbal.uav.following.world import View
from gimbal.uav.training import TrainingRun, arrays_of, dense, set_learning_rate

BATCH_SIZE = 256
STATE_SIZE = AXIS_FEATURES + 1 + MovingTargetTask.foresight
_VEHICLES = 32
_UPDATES_A_ROUND = 16
_STEPS_A_LOCATOR_UPDATE = 6
_LEARNING_RATE = 2e-3


class _WithoutTruth(nn.Module):
    def forward(self, state: Tensor) -> Tensor:
        return state[:, :AXIS_FEATURES]


def new_learner() -> SoftActorCritic:
    # With tanh and no biases the actor is odd: it treats left and right alike and rests exactly above the target.
    actor = Actor(_WithoutTruth(), dense([AXIS_FEATURES, 64, 64, 1], nn.Tanh, bias=False))
    return SoftActorCritic(
        actor, nn.Identity, STATE_SIZE, 64, discount=0.9, temperature=0.05, target_entropy=-1.5, target_rate=0.02
    )


def train(run: TrainingRun) -> dict[str, Array]:
    """Gives the weights of the locator and the actor."""
    learner, locator = new_learner(), new_locator()
    learner.add_module("locator", locator)
    locator.requires_grad_(False)
    optimiser = learner.to(run.device).new_optimiser(_LEARNING_RATE)
    if not run.restore(learner, optimiser):
        pretrain(locator.requires_grad_(True), run.steps // _STEPS_A_LOCATOR_UPDATE, run)
    task, replay = MovingTargetTask(_VEHICLES, run.rng), Replay(2 * run.steps + 2 * _VEHICLES)
    senses = AxisSenses(_VEHICLES, Locator(arrays_of(learner)))

    def sense() -> tuple[View, Array]:
        view = task.world.view()
        state = np.concatenate([senses.features(view), task.truth()], axis=2, dtype=np.float32)
        return view, state.reshape(-1, STATE_SIZE)

    view, state = sense()
    error = 0.0
    while run.done < run.steps:
        with torch.no_grad():
            action = learner.actor(run.tensor(state))[0].cpu().numpy()
        reward, lost, timed_out = task.step(senses.speeds_for(action.reshape(-1, 2), view))
        error += 0.02 * (length(task.world.error).mean() - error)
        restarted = lost | timed_out
        for index in np.flatnonzero(restarted):
            task.restart(int(index))
            senses.forget(int(index))
        view, next_state = sense()
        kept = np.repeat(~restarted, 2)  # the state after a restart does not follow from the action
        rewards = reward.astype(np.float32).ravel()
        replay.add(state[kept], action[kept], rewards[kept], next_state[kept], np.zeros(kept.sum(), bool))
        state = next_state
        set_learning_rate(optimiser, _LEARNING_RATE * min(1.0, 1.5 * (1 - run.done / run.steps)))
        for _ in range(_UPDATES_A_ROUND * (replay.added >= min(4000, run.steps))):
            learner.update(replay.sample(BATCH_SIZE, run.rng, run.device), optimiser)
        run.advance(_VEHICLES, f"error {error:.3f} m", learner, optimiser)
    return {name: array for name, array in arrays_of(learner).items() if name.startswith(("actor.", "locator."))}
