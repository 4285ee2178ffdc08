"""The default recipe's encoder: three convolutions and a spatial softmax that find the target in a picture."""

import numpy as np

from gimbal.uav.arrays import Array
from gimbal.uav.networks import Tensors, convolve, layers, patches, relu

CELL = 4  # pixels; each cell gives a score for "the target is here" and an offset to it
REACH = 1.5 * CELL  # cells within this many pixels of the target have a say in where it is


def cells_of(images: Array) -> Array:
    return patches(images, CELL).astype(np.float32) / 64 - 2


def cell_centres(size: int) -> Array:
    """The (x, y) pixel of each cell of a square picture, row by row."""
    rows, columns = np.indices((size // CELL, size // CELL), dtype=np.float32).reshape(2, -1)
    return CELL * (np.stack([columns, rows], axis=1) + 0.5)


class Locator:
    def __init__(self, tensors: Tensors) -> None:
        self._layers = layers(tensors, "locator")

    def __call__(self, images: Array) -> tuple[Array, Array]:
        """Whether each picture shows the target, and at which pixel."""
        found, pixels = zip(*(self._locate(image) for image in images), strict=True)
        return np.array(found), np.array(pixels)

    def _locate(self, image: Array) -> tuple[bool, Array]:
        first, second, third = self._layers
        maps = relu(convolve(second, relu(convolve(first, cells_of(image[None]))), padding=1))
        cells = convolve(third, maps, padding=1).reshape(-1, 3)
        centres = cell_centres(len(image))
        scores, votes = cells[:, 0], centres + CELL * cells[:, 1:]
        best = scores.argmax()
        near = np.abs(centres - votes[best]).max(axis=1) < REACH
        near[best] = True
        say = np.exp(scores[near] - scores[best])
        return bool(scores[best] > 0), say @ votes[near] / say.sum()
