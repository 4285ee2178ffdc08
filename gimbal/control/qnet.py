"""The Q-net that picks γ: its inputs, its compiled forward pass, and its file."""

import math
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, Self, get_args

import numpy as np

from gimbal import weights
from gimbal.errors import InputError
from gimbal.platform.structs import Struct, array
from gimbal.storage.files import shipped
from tracker.compiling import compiled, compiled_with

GAMMAS = np.arange(1, 11) / 10
HIDDEN = 100
SIZES = (3, HIDDEN, HIDDEN, HIDDEN, len(GAMMAS))
KIND = "q-net"
Scaling = Literal["rig", "degrees"]


@compiled
def inputs(theta: float, omega: float, alpha: float, pixel: float, pace: float) -> tuple[float, float, float]:
    """A state with the rig scaled out: pixels and control periods, squashed, and mirrored so that θ is positive."""
    scale = math.copysign(1.0 / pixel, theta)
    return math.asinh(theta * scale), math.asinh(omega * pace * scale), math.asinh(alpha * pace**2 * scale)


@compiled
def scaled_inputs(states: np.ndarray, pixel: float, pace: float) -> np.ndarray:
    """`inputs` for each row of θ, ω, α."""
    result = np.empty((len(states), 3), np.float32)
    for row in range(len(states)):
        result[row, 0], result[row, 1], result[row, 2] = inputs(
            states[row, 0], states[row, 1], states[row, 2], pixel, pace
        )
    return result


class LoadedNet(Struct):
    scaled: bool
    matrices: np.ndarray = array(np.float32, 4, HIDDEN, HIDDEN)  # layer, input, output
    biases: np.ndarray = array(np.float32, 4, HIDDEN)
    values: np.ndarray = array(np.float32, 5, HIDDEN)  # scratch: each layer's input, then the Q-values

    @compiled_with(fastmath=True)
    def choose(self, theta: float, omega: float, alpha: float, pixel: float, pace: float) -> float:
        values = self.values
        state = inputs(theta, omega, alpha, pixel, pace) if self.scaled else (theta, omega, alpha)
        values[0, 0], values[0, 1], values[0, 2] = state
        for layer in range(4):
            matrix, result = self.matrices[layer], values[layer + 1]
            for n in range(HIDDEN):
                result[n] = self.biases[layer, n]
            for source in range(SIZES[layer]):
                value = values[layer, source]
                if value > 0 or layer == 0:  # ReLU
                    for n in range(HIDDEN):
                        result[n] += value * matrix[source, n]
        best = 0
        for action in range(len(GAMMAS)):
            if values[4, action] > values[4, best]:
                best = action
        return GAMMAS[best]


@dataclass(frozen=True, eq=False)
class QNet:
    law: str
    layers: list[tuple[np.ndarray, np.ndarray]]  # weight (outputs × inputs, as in torch) and bias
    scaling: Scaling = "rig"  # "rig": through `inputs`; "degrees": θ, ω, α as they are
    details: dict[str, Any] = field(default_factory=dict)  # how it was made, and its scores

    def __post_init__(self) -> None:
        shapes = [(weight.shape, bias.shape) for weight, bias in self.layers]
        if shapes != [((after, before), (after,)) for before, after in pairwise(SIZES)]:
            raise InputError(f"a Q-net must be {'-'.join(map(str, SIZES))}")
        if self.scaling not in get_args(Scaling):
            raise InputError(f"a Q-net's scaling must be rig or degrees, not {self.scaling!r}")

    @classmethod
    def load(cls, path: str | Path, law: str | None = None) -> Self:
        """Reads a net. With `law`, refuses one that was trained for another."""
        tensors, details = weights.load(Path(path), KIND)
        try:
            layers = [(tensors[f"weight{n}"], tensors[f"bias{n}"]) for n in range(len(SIZES) - 1)]
            net = cls(details.pop("law"), layers, details.pop("scaling"), details)
        except KeyError as missing:
            raise InputError(f"{path}: not a complete Q-net; {missing} is missing") from None
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        if law is not None and net.law != law:
            raise InputError(f"{path}: trained for the {net.law} law, so it cannot serve the {law} law")
        return net

    def save(self, path: Path) -> None:
        tensors: dict[str, np.ndarray] = {}
        for n, (weight, bias) in enumerate(self.layers):
            tensors |= {f"weight{n}": weight.astype(np.float32), f"bias{n}": bias.astype(np.float32)}
        weights.save(path, KIND, tensors, self.details | {"law": self.law, "scaling": self.scaling})

    def install(self, net: LoadedNet) -> None:
        net.scaled = self.scaling == "rig"
        for n, (weight, bias) in enumerate(self.layers):
            net.matrices[n, : weight.shape[1], : weight.shape[0]] = weight.T
            net.biases[n, : len(bias)] = bias


@lru_cache
def shipped_net(law: str) -> QNet | None:
    path = shipped("nets", f"{law}.safetensors")
    return QNet.load(path, law) if path.is_file() else None
