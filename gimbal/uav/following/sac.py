"""Soft actor-critic as the paper has it: an actor, two Q-nets, a value net and its slow copy."""

import copy
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from gimbal.uav.arrays import Array
from gimbal.uav.training import dense, descend


class Batch(NamedTuple):
    state: Tensor
    action: Tensor
    reward: Tensor
    next_state: Tensor
    ended: Tensor  # a true ending; a time-out is not one


class Replay:
    """The newest `capacity` transitions."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._columns: list[Array] = []
        self.added = 0

    def add(self, *columns: Array) -> None:
        """Takes the fields of `Batch`, one row a transition."""
        self._columns = self._columns or [np.empty((self._capacity, *c.shape[1:]), c.dtype) for c in columns]
        rows = (self.added + np.arange(len(columns[0]))) % self._capacity
        for stored, column in zip(self._columns, columns, strict=True):
            stored[rows] = column
        self.added += len(rows)

    def sample(self, size: int, rng: np.random.Generator, device: torch.device) -> Batch:
        rows = rng.integers(min(self.added, self._capacity), size=size)
        return Batch(*(torch.as_tensor(column.take(rows, axis=0), device=device) for column in self._columns))


class Actor(nn.Module):
    """A Gaussian squashed into ±1. Its mean and log-deviation are two branches from the last hidden layer."""

    def __init__(self, encoder: nn.Module, mean: nn.Sequential) -> None:
        super().__init__()
        self.encoder = encoder
        self.mean = mean
        last = mean[-1]
        assert isinstance(last, nn.Linear)
        self.log_deviation = nn.Linear(last.in_features, last.out_features)

    def forward(self, state: Tensor) -> tuple[Tensor, Tensor]:
        """A sampled action and its log-probability."""
        hidden = self.encoder(state)
        *trunk, last = self.mean
        for layer in trunk:
            hidden = layer(hidden)
        # abs() leaves ReLU units as they are, and gives an odd network the same spread on both sides.
        log_deviation = self.log_deviation(hidden.abs()).clamp(-6, 1)
        noise = torch.randn_like(log_deviation)
        raw = last(hidden) + noise * log_deviation.exp()
        log_slope = 2 * (math.log(2) - raw - nn.functional.softplus(-2 * raw))
        log_density = -0.5 * noise**2 - log_deviation - 0.5 * math.log(2 * math.pi) - log_slope
        return raw.tanh(), log_density.sum(dim=1)


class Critic(nn.Module):
    def __init__(self, encoder: nn.Module, inputs: int, hidden: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = dense([inputs, hidden, hidden, 1])

    def forward(self, state: Tensor) -> Tensor:
        return self.head(self.encoder(state))[:, 0]


class SoftActorCritic(nn.Module):
    """`encoder()` makes each critic's own backbone, which gives `features` numbers. The temperature starts at
    `temperature`, and is steered towards `target_entropy` if one is given."""

    def __init__(
        self,
        actor: Actor,
        encoder: Callable[[], nn.Module],
        features: int,
        hidden: int,
        discount: float,
        temperature: float,
        target_entropy: float | None = None,
        target_rate: float = 0.005,
    ) -> None:
        super().__init__()
        self.actor = actor
        self.q1, self.q2 = (Critic(encoder(), features + actor.log_deviation.out_features, hidden) for _ in range(2))
        self.value = Critic(encoder(), features, hidden)
        self.target_value = copy.deepcopy(self.value).requires_grad_(False)
        self.log_temperature = nn.Parameter(torch.tensor([math.log(temperature)]), target_entropy is not None)
        self._discount = discount
        self._target_entropy = target_entropy
        self._target_rate = target_rate
        self._slow, self._fast = list(self.target_value.parameters()), list(self.value.parameters())
        self._q_heads = [*self.q1.head.parameters(), *self.q2.head.parameters()]

    def new_optimiser(self, learning_rate: float) -> torch.optim.Adam:
        """Adam treats each weight apart, so one optimiser equals one a network."""
        return torch.optim.Adam([p for p in self.parameters() if p.requires_grad], learning_rate, fused=True)

    def update(self, batch: Batch, optimiser: torch.optim.Optimizer) -> None:
        """Equations 7, 15 and 16, in one backward pass. Each backbone sees the batch once."""
        temperature = self.log_temperature.detach().exp()
        with torch.no_grad():
            wanted_q = batch.reward + self._discount * ~batch.ended * self.target_value(batch.next_state)
        action, log_density = self.actor(batch.state)
        features = [(q.head, q.encoder(batch.state)) for q in (self.q1, self.q2)]
        loss = sum(((head(torch.cat([f, batch.action], 1))[:, 0] - wanted_q) ** 2).mean() for head, f in features)

        self._let_q_learn(False)  # the actor's loss passes through the Q-nets and must not move them
        first, second = (head(torch.cat([f.detach(), action], 1))[:, 0] for head, f in features)
        self._let_q_learn(True)
        soft_value = torch.minimum(first, second) - temperature * log_density
        total = 0.5 * (loss + ((self.value(batch.state) - soft_value.detach()) ** 2).mean()) - soft_value.mean()
        if self._target_entropy is not None:
            total = total - self.log_temperature[0] * (log_density.detach().mean() + self._target_entropy)
        descend(optimiser, total)
        with torch.no_grad():
            for slow, fast in zip(self._slow, self._fast, strict=True):
                slow.lerp_(fast, self._target_rate)

    def _let_q_learn(self, learn: bool) -> None:
        for parameter in self._q_heads:
            parameter.requires_grad_(learn)
