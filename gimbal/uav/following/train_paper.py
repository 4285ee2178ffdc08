"""The paper's recipe: five networks, each with its own convolutions, learning from pictures and reward alone."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from gimbal.uav.arrays import Array
from gimbal.uav.following.pilots import PAPER_INPUT_SCALE, PAPER_LOGIT_GAIN, PAPER_MAX_SPEED, paper_state, softmax_grid
from gimbal.uav.following.sac import Actor, Replay, SoftActorCritic
from gimbal.uav.following.tasks import FixedTargetTask
from gimbal.uav.training import TrainingRun, arrays_of, dense

# The paper's Table 1.
REPLAY_SIZE = 10_000
BATCH_SIZE = 128
DISCOUNT = 0.99
LEARNING_RATE = 3e-4

_KEYPOINTS = 8
_HIDDEN = 64
_REWARD_SCALE = 0.005
_TEMPERATURE = 0.04
_WARM_UP = 1000


class Backbone(nn.Module):
    """Three convolutions and a spatial softmax, over `paper_state`."""

    grid: Tensor

    def __init__(self) -> None:
        super().__init__()
        stack = [nn.Conv2d(75, 16, 1), nn.Conv2d(16, 16, 2), nn.Conv2d(16, _KEYPOINTS, 1, bias=False)]
        for layer in stack:
            nn.init.kaiming_normal_(layer.weight)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)
        self.convolutions = nn.ModuleList(stack)
        self.register_buffer("grid", torch.as_tensor(softmax_grid(11)), persistent=False)

    def forward(self, pictures: Tensor) -> Tensor:
        first, second, third = self.convolutions
        maps = second(first(pictures).relu_()).relu_()
        # The 1×1 convolution as a product, which keeps the gradient channels-last and so saves copies.
        logits = maps.permute(0, 2, 3, 1).flatten(1, 2) @ (
            PAPER_LOGIT_GAIN * third.get_parameter("weight").flatten(1).T
        )
        return (logits.mT.softmax(dim=2) @ self.grid).flatten(1)


def as_input(states: Tensor) -> Tensor:
    return states.float().mul_(PAPER_INPUT_SCALE).permute(0, 3, 1, 2)


def new_learner() -> SoftActorCritic:
    actor = Actor(Backbone(), dense([2 * _KEYPOINTS, _HIDDEN, _HIDDEN, 2]))
    return SoftActorCritic(actor, Backbone, 2 * _KEYPOINTS, _HIDDEN, DISCOUNT, _TEMPERATURE)


def learn_from(replay: Replay, learner: SoftActorCritic, optimiser: torch.optim.Optimizer, run: TrainingRun) -> None:
    batch = replay.sample(BATCH_SIZE, run.rng, run.device)
    learner.update(batch._replace(state=as_input(batch.state), next_state=as_input(batch.next_state)), optimiser)


@contextmanager
def _without_denormals() -> Iterator[None]:
    """A sharp softmax makes many of them, and some CPUs are very slow at them."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@_without_denormals()
def train(run: TrainingRun) -> dict[str, Array]:
    """Algorithm 1: one update for each step. Gives the actor's weights."""
    learner = new_learner().to(run.device)
    optimiser = learner.new_optimiser(LEARNING_RATE)
    run.restore(learner, optimiser)
    task, replay = FixedTargetTask(1, run.rng), Replay(min(REPLAY_SIZE, run.steps))
    state, earned, note = paper_state(task.world.view().image), 0.0, ""
    while run.done < run.steps:
        with torch.no_grad():
            action = learner.actor(as_input(run.tensor(state)))[0].cpu().numpy()
        reward, lost, timed_out = task.step(PAPER_MAX_SPEED * action)
        next_state = paper_state(task.world.view().image)
        replay.add(state, action, (_REWARD_SCALE * reward).astype(np.float32), next_state, lost)
        state, earned = next_state, earned + reward[0]
        if lost[0] or timed_out[0]:
            task.restart(0)
            state, earned, note = paper_state(task.world.view().image), 0.0, f"return {earned:,.0f}"
        if replay.added > min(_WARM_UP, run.steps // 2):
            learn_from(replay, learner, optimiser, run)
        run.advance(1, note, learner, optimiser)
    return {name: array for name, array in arrays_of(learner).items() if name.startswith("actor.")}
