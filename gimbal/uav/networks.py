"""Trained networks, run with numpy alone: importing torch would take longer than a whole flight."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gimbal.uav.arrays import Array

Tensors = Mapping[str, Array]
Layer = tuple[Array, Array]


def relu(values: Array) -> Array:
    return np.maximum(values, 0)


def layers(tensors: Tensors, prefix: str) -> list[Layer]:
    """The weight and bias of each layer of the torch `Sequential` that was saved under `prefix`."""
    indices = sorted({int(name.split(".")[-2]) for name in tensors if name.startswith(f"{prefix}.")})
    weights = [tensors[f"{prefix}.{index}.weight"] for index in indices]
    return [
        (weight, tensors.get(f"{prefix}.{index}.bias", np.zeros(len(weight), np.float32)))
        for index, weight in zip(indices, weights, strict=True)
    ]


def perceptron(stack: list[Layer], inputs: Array, activation: Callable[[Array], Array] = relu) -> Array:
    """Dense layers, with `activation` after all but the last."""
    values = inputs.astype(np.float32, copy=False)
    for weight, bias in stack[:-1]:
        values = activation(values @ weight.T + bias)
    return values @ stack[-1][0].T + stack[-1][1]


def patches(images: Array, size: int) -> Array:
    """Fold each square of pixels into channels, so that a convolution whose stride is its size becomes 1×1."""
    count, height, width, channels = images.shape
    folded = images.reshape(count, height // size, size, width // size, size * channels).swapaxes(2, 3)
    return folded.reshape(count, height // size, width // size, -1)


def convolve(layer: Layer, maps: Array, padding: int = 0) -> Array:
    """A convolution of stride 1 over (count, height, width, channels)."""
    weight, bias = layer
    if padding:
        maps = np.pad(maps, [(0, 0), (padding, padding), (padding, padding), (0, 0)])
    windows = sliding_window_view(maps, weight.shape[2:], axis=(1, 2)).transpose(0, 1, 2, 4, 5, 3)
    kernel = weight.transpose(2, 3, 1, 0).reshape(-1, len(weight))
    return (windows.reshape(-1, len(kernel)) @ kernel + bias).reshape(*windows.shape[:3], -1)
