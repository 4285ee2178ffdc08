"""What the trainers share: seeding, the device, progress and checkpoints."""

import time
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn

from gimbal import weights
from gimbal.errors import InputError
from gimbal.messages.progress import Progress, unreported
from gimbal.uav.arrays import Array
from gimbal.uav.recipes import Part, Recipe

_CHECKPOINT_KIND = "uav-checkpoint"
_CHECKPOINT_EVERY_S = 20.0


def dense(sizes: Sequence[int], activation: type[nn.Module] = nn.ReLU, bias: bool = True) -> nn.Sequential:
    """Dense layers with `activation` between them: the counterpart of `networks.perceptron`."""
    stack = [part for pair in pairwise(sizes) for part in (nn.Linear(*pair, bias=bias), activation())]
    return nn.Sequential(*stack[:-1])


def arrays_of(module: nn.Module) -> dict[str, Array]:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in module.state_dict().items()}


def descend(optimiser: torch.optim.Optimizer, loss: torch.Tensor) -> None:
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()


def set_learning_rate(optimiser: torch.optim.Optimizer, rate: float) -> None:
    for group in optimiser.param_groups:
        group["lr"] = rate


class TrainingRun:
    """One seeded run of `steps` environment steps.

    A checkpoint holds the networks, the optimiser and the step count. Experience is gathered afresh on resuming,
    so a resumed run is repeatable but does not equal an unbroken one.
    """

    def __init__(
        self,
        part: Part,
        recipe: Recipe,
        seed: int,
        steps: int,
        checkpoint: Path | None = None,
        resume: bool = False,
        report: Progress = unreported,
    ) -> None:
        self.recipe = recipe
        self.steps = steps
        self.report = report
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.settings = {"part": str(part), "recipe": str(recipe), "seed": seed, "steps": steps}
        self.done = 0
        self._checkpoint = checkpoint
        self._saved: dict[str, Array] = {}
        self._cpu_origin = time.process_time()
        self._saved_at = time.monotonic()
        if resume and checkpoint is not None:
            self._read(checkpoint)
        self.rng = np.random.default_rng([seed, self.done])
        torch.manual_seed(int(self.rng.integers(2**31)))
        # These networks are too small to gain from more threads, and one thread repeats exactly.
        torch.set_num_threads(1)
        cv2.setNumThreads(1)

    @property
    def cpu_seconds(self) -> float:
        return time.process_time() - self._cpu_origin

    def tensor(self, array: Array) -> torch.Tensor:
        return torch.as_tensor(array, device=self.device)

    def restore(self, model: nn.Module, optimiser: torch.optim.Optimizer) -> bool:
        """Load the checkpoint, if this run resumes one."""
        if not self._saved:
            return False
        model.load_state_dict(
            {name: self.tensor(self._saved[name]).view_as(like) for name, like in model.state_dict().items()}
        )
        for index, parameter in enumerate(optimiser.param_groups[0]["params"]):
            if f"adam.{index}.step" in self._saved:
                state = optimiser.state[parameter]
                state["step"] = self.tensor(self._saved[f"adam.{index}.step"]).reshape(())
                for moment in ("exp_avg", "exp_avg_sq"):
                    saved = self.tensor(self._saved[f"adam.{index}.{moment}"]).view_as(parameter)
                    state[moment] = torch.empty_like(parameter).copy_(saved)
        return True

    def advance(self, steps: int, note: str, model: nn.Module, optimiser: torch.optim.Optimizer) -> None:
        """Count `steps` as done, and write a checkpoint if one is due."""
        self.done += steps
        if self._checkpoint is not None and time.monotonic() - self._saved_at >= _CHECKPOINT_EVERY_S:
            tensors = arrays_of(model)
            for index, state in optimiser.state_dict()["state"].items():
                tensors |= {f"adam.{index}.{name}": value.cpu().numpy() for name, value in state.items()}
            details = {"settings": self.settings, "done": self.done, "cpu_seconds": self.cpu_seconds}
            weights.save(self._checkpoint, _CHECKPOINT_KIND, {k: np.atleast_1d(v) for k, v in tensors.items()}, details)
            self._saved_at = time.monotonic()
        self.report(self.done / self.steps, note)

    def _read(self, checkpoint: Path) -> None:
        self._saved, details = weights.load(checkpoint, _CHECKPOINT_KIND)
        for name, wanted in self.settings.items():
            if (saved := details["settings"][name]) != wanted:
                raise InputError(f"{checkpoint}: was started with {name} {saved}, not {wanted}")
        self.done = details["done"]
        self._cpu_origin -= details["cpu_seconds"]
