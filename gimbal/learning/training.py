"""Offline Q-learning, with replay and a target network."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import nn

from gimbal.control.qnet import GAMMAS, SIZES, Scaling
from gimbal.errors import InputError
from gimbal.learning import experience
from gimbal.learning.experience import Experience
from gimbal.learning.logs import Log
from gimbal.messages.progress import Progress, unreported

TARGET_STEPS = 100  # between copies to the target network
FEWEST_STEPS = 500
NEVER = -1e9  # the Q-value of a γ that the logs do not show
Layers = list[tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True, kw_only=True)
class Recipe:
    transitions: Callable[[Log], Iterator[Experience]]
    prefers_draws: bool = False  # runs at one γ mix up what γ does with what led to the state; they are a last resort
    scaling: Scaling
    discount: float
    steps: int
    most_passes: float = math.inf  # over the pool; beyond a few, a net learns its noise
    batch: int
    optimiser: type[torch.optim.Adam | torch.optim.SGD]
    rate: float
    anneal: bool = False  # the rate falls to zero by the last step
    degree: int | None = None  # Q is a polynomial of this degree in γ, so that each γ learns from its neighbours

    def steps_for(self, pool: Experience) -> int:
        return round(min(self.steps, max(self.most_passes * len(pool.actions) / self.batch, FEWEST_STEPS)))


RECIPES = {
    "default": Recipe(
        transitions=experience.delayed_steps,
        prefers_draws=True,
        scaling="rig",
        discount=experience.DISCOUNT,
        steps=10_000,
        most_passes=6,
        batch=512,
        optimiser=torch.optim.Adam,
        rate=2e-3,
        anneal=True,
        degree=2,
    ),
    "paper": Recipe(
        transitions=experience.paper_steps,
        scaling="degrees",
        discount=experience.PAPER_DISCOUNT,
        steps=1_000_000,
        batch=50,
        optimiser=torch.optim.SGD,
        rate=1e-5,
    ),
}


def fit(pool: Experience, recipe: Recipe, seed: int, report: Progress = unreported) -> Layers:
    torch.set_num_threads(1)  # the layers are too small to share out, and one thread repeats exactly
    torch.manual_seed(seed)
    states, actions, rewards, next_states = (torch.as_tensor(part, dtype=torch.float32) for part in pool)
    actions, basis = actions.long(), _basis(recipe.degree)
    untried = NEVER * (torch.bincount(actions, minlength=len(GAMMAS)) == 0)
    linears = [nn.Linear(before, after) for before, after in pairwise((*SIZES[:-1], len(basis)))]
    net = nn.Sequential(*(part for linear in linears[:-1] for part in (linear, nn.ReLU())), linears[-1])
    optimiser = recipe.optimiser(net.parameters(), lr=recipe.rate, fused=True)

    for step in range(0, recipe.steps, TARGET_STEPS):
        # The target network is the net as it stands now, so it values all the batches until the next copy at once.
        batches = torch.randint(len(states), (min(TARGET_STEPS, recipe.steps - step), recipe.batch))
        with torch.no_grad():
            values = torch.cat([net(rows) for rows in next_states[batches.flatten()].split(1024)]) @ basis + untried
            targets = rewards[batches] + recipe.discount * values.amax(1).view_as(batches)
        optimiser.param_groups[0]["lr"] = recipe.rate * (1 - recipe.anneal * step / recipe.steps)
        for state, taken, target in zip(states[batches], basis.T[actions[batches]], targets, strict=True):
            loss = nn.functional.mse_loss((net(state) * taken).sum(1), target)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        if not all(weights.isfinite().all() for weights in net.parameters()):
            raise InputError(f"training diverged within {step + len(batches):,} steps: the logs' values are too large")
        report((step + len(batches)) / recipe.steps)

    *layers, (weight, bias) = [(linear.weight.detach().numpy(), linear.bias.detach().numpy()) for linear in linears]
    return [*layers, (basis.numpy().T @ weight, basis.numpy().T @ bias + untried.numpy())]


def _basis(degree: int | None) -> torch.Tensor:
    """Turns the last layer's outputs into ten Q-values. It is multiplied into that layer when training ends."""
    if degree is None:
        return torch.eye(len(GAMMAS))
    polynomials = np.polynomial.legendre.legvander(np.linspace(-1, 1, len(GAMMAS)), degree).T
    return torch.tensor(polynomials * 0.4 ** np.arange(degree + 1)[:, None], dtype=torch.float32)
