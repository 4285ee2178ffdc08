"""The learned likelihood: where in a window a remembered object is, how large, and which pixels are its own."""

import functools
from importlib import resources
from importlib.resources.abc import Traversable
from typing import NamedTuple

import numpy as np
from safetensors import safe_open

from tracker.compiling import compiled_with
from tracker.convolution import Convolution

STRIDE = 8  # window pixels between two votes
_VERSION = "1"
WEIGHTS = resources.files("tracker") / "likelihood.safetensors"


class Features(NamedTuple):
    fine: np.ndarray
    coarse: np.ndarray
    embedded: np.ndarray  # unit vectors, which are matched against a look


class Reading(NamedTuple):
    votes: np.ndarray  # per cell: log likelihood ratio, centre offset (2), log size (2), log error of each
    fine: np.ndarray
    head: np.ndarray


@compiled_with(fastmath=True)
def _match(embedded: np.ndarray, look: np.ndarray) -> np.ndarray:
    """Each channel of `embedded` correlated with the same channel of the 4×4 `look`."""
    height, width, depth = embedded.shape
    out = np.zeros((height, width, depth), np.float32)
    for y in range(height):
        for x in range(width):
            match = out[y, x]
            for row in range(max(y - 1, 0), min(y + 3, height)):
                for column in range(max(x - 1, 0), min(x + 3, width)):
                    here, wanted = embedded[row, column], look[row - y + 1, column - x + 1]
                    for channel in range(depth):
                        match[channel] += np.float32(4) * here[channel] * wanted[channel]
    return out


def _unfold(cells: np.ndarray) -> np.ndarray:
    """Twice the height and width, a quarter of the channels."""
    height, width = cells.shape[:2]
    return cells.reshape(height, width, -1, 2, 2).transpose(0, 3, 1, 4, 2).reshape(2 * height, 2 * width, -1)


class Net:
    """Runs the weights that tools/train_tracker.py writes."""

    def __init__(self, weights: Traversable = WEIGHTS) -> None:
        with safe_open(str(weights), "numpy") as file:
            if file.metadata()["version"] != _VERSION:
                raise ValueError(f"{weights} has format version {file.metadata()['version']}, not {_VERSION}")

            def layer(name: str, stride: int = 1, rectified: bool = True) -> Convolution:
                return Convolution(
                    file.get_tensor(f"{name}.kernel"), file.get_tensor(f"{name}.bias"), stride, rectified
                )

            self._fine = [layer("fine.0", 2), layer("fine.1", 2), layer("fine.2")]
            self._coarse = [layer("coarse.0", 2), layer("coarse.1")]
            self._motion = [layer("motion.0", 2), layer("motion.1", 2)]
            self._head = [layer(f"head.{n}") for n in range(3)]
            self._embed, self._votes, self._mask_coarse, self._mask_fine, self._mask = (
                layer(name, rectified=False) for name in ("embed", "votes", "mask_coarse", "mask_fine", "mask")
            )

    def features(self, cues: np.ndarray) -> Features:
        fine = _through(self._fine, cues)
        coarse = _through(self._coarse, fine)
        embedded = self._embed(coarse)
        return Features(
            fine, coarse, embedded / np.sqrt(np.einsum("yxc,yxc->yx", embedded, embedded) + 1e-12)[..., None]
        )

    def look(self, template_cues: np.ndarray) -> np.ndarray:
        """What to remember of the object in the middle of a template. Looks can be averaged."""
        return self.features(template_cues).embedded[1:5, 1:5].copy()

    def read(self, features: Features, first_look: np.ndarray, recent_look: np.ndarray, motion: np.ndarray) -> Reading:
        matches = [_match(features.embedded, look) for look in (first_look, recent_look)]
        head = _through(self._head, np.concatenate([features.coarse, *matches, _through(self._motion, motion)], 2))
        return Reading(self._votes(head), features.fine, head)

    def mask(self, reading: Reading) -> np.ndarray:
        """The chance that each 2×2 block of the window is part of the object."""
        mixed = np.maximum(_unfold(self._mask_coarse(reading.head)) + self._mask_fine(reading.fine), 0)
        return 0.5 + 0.5 * np.tanh(0.5 * _unfold(self._mask(mixed))[..., 0])


def _through(layers: list[Convolution], image: np.ndarray) -> np.ndarray:
    for layer in layers:
        image = layer(image)
    return image


shipped_net = functools.cache(Net)
