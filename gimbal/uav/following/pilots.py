"""The learned pilots: a view in, two horizontal speeds out."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from gimbal.uav.arrays import Array
from gimbal.uav.following.camera import ground_point
from gimbal.uav.following.locator import Locator
from gimbal.uav.following.targets import PERIOD
from gimbal.uav.following.world import BODY_FIXED, LEVEL, MAX_ACCELERATION, MAX_SPEED, SPEED_LAG, Mount, View
from gimbal.uav.networks import Tensors, convolve, layers, patches, perceptron, relu
from gimbal.uav.recipes import Part, Recipe
from gimbal.uav.trained import load_trained

# The paper's reward asks for full speed up to the target. At 2 m/s the vehicle then swings 0.4 m past it for ever.
PAPER_MAX_SPEED = 1.4
PAPER_INPUT_SCALE = 1 / 128
PAPER_LOGIT_GAIN = 20.0  # without it, a fresh spatial softmax is almost blind

_LAGS = np.array([0, 1, 2, 3, 5, 9])  # in periods; the target's speed is measured between each pair
AXIS_FEATURES = len(_LAGS) + 3


class Pilot(Protocol):
    """Flies a fixed number of vehicles through one flight."""

    mount: Mount

    def speeds(self, view: View) -> Array: ...


class AxisSenses:
    """What the default actor sees on each axis, made from located pixels and the vehicle's own state alone."""

    def __init__(self, count: int, locator: Locator) -> None:
        self._locator = locator
        self._trail = np.zeros((count, 2, _LAGS[-1] + 1))  # where on the ground the target was seen, newest first
        self._seen = np.zeros(count, bool)
        self._ever_seen = np.zeros(count, bool)
        self._last_action = np.zeros((count, 2))

    def forget(self, index: int) -> None:
        self._seen[index] = self._ever_seen[index] = False
        self._last_action[index] = 0.0

    def features(self, view: View) -> Array:
        """As (vehicle, axis, feature). While the target is hidden, it is taken to stand where it was last seen."""
        found, pixels = self._locator(view.image)
        remembered = np.where(self._ever_seen[:, None], self._trail[..., 0], view.position[:, :2])
        point = np.where(found[:, None], ground_point(pixels, view.camera_position, view.camera_rotation), remembered)
        self._trail = np.where((found & self._seen)[:, None, None], np.roll(self._trail, 1, axis=2), point[..., None])
        self._trail[..., 0] = point
        self._seen = found
        self._ever_seen |= found
        velocity = view.velocity[:, :2, None]
        closing = -np.diff(self._trail[..., _LAGS]) / (np.diff(_LAGS) * PERIOD) - velocity
        offset = (point - view.position[:, :2])[..., None]
        own = [velocity / MAX_SPEED, view.acceleration[:, :2, None] / 2, 2 * self._last_action[..., None]]
        return np.concatenate([np.arcsinh(5 * offset), 2 * closing.clip(-3, 3), *own], axis=2, dtype=np.float32)

    def speeds_for(self, action: Array, view: View) -> Array:
        """An action of ±1 asks for the change of speed at which the autopilot accelerates its hardest."""
        self._last_action = action.copy()
        return (view.velocity[:, :2] + action * MAX_ACCELERATION * SPEED_LAG).clip(-MAX_SPEED, MAX_SPEED)


class DefaultPilot:
    """The locator, then one small actor that serves both axes."""

    mount = BODY_FIXED

    def __init__(self, tensors: Tensors, count: int) -> None:
        self._senses = AxisSenses(count, Locator(tensors))
        self._actor = layers(tensors, "actor.mean")

    def speeds(self, view: View) -> Array:
        action = np.tanh(perceptron(self._actor, self._senses.features(view), np.tanh))
        return self._senses.speeds_for(action[..., 0], view)


class PaperPilot:
    """The picture straight to speeds, with no memory and no knowledge of the vehicle."""

    mount = LEVEL

    def __init__(self, tensors: Tensors, count: int) -> None:
        self._convolutions = layers(tensors, "actor.encoder.convolutions")
        self._actor = layers(tensors, "actor.mean")

    def speeds(self, view: View) -> Array:
        first, second, third = self._convolutions
        maps = relu(convolve(first, paper_state(view.image).astype(np.float32) * PAPER_INPUT_SCALE))
        logits = PAPER_LOGIT_GAIN * convolve(third, relu(convolve(second, maps)))
        weight = np.exp(logits - logits.max(axis=(1, 2), keepdims=True))
        weight /= weight.sum(axis=(1, 2), keepdims=True)
        keypoints = weight.reshape(len(weight), -1, weight.shape[3]).swapaxes(1, 2) @ softmax_grid(weight.shape[1])
        return PAPER_MAX_SPEED * np.tanh(perceptron(self._actor, keypoints.reshape(len(weight), -1)))


def paper_state(images: Array) -> Array:
    """The fixed front of the paper's networks: 2×2 mean pooling, less the mean colour, folded for a 5×5 stride.

    Pooling makes an update twice as cheap. Centring leaves the ground near zero, so that the target stirs the softmax.
    """
    halved = [cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for image in images]
    centred = np.array([(image - np.array(cv2.mean(image)[:3])) / 2 for image in halved])
    return patches(centred.round().astype(np.int8), 5)


def softmax_grid(side: int) -> Array:
    """The (x, y) of each cell of a square map, row by row, with the picture's edges near ±3."""
    return np.stack(np.meshgrid(*[np.linspace(-3, 3, side, dtype=np.float32)] * 2), axis=-1).reshape(-1, 2)


PilotMaker = Callable[[int], Pilot]  # from the number of vehicles


def pilot_maker(recipe: Recipe, tensors: Tensors) -> PilotMaker:
    return lambda count: PaperPilot(tensors, count) if recipe is Recipe.PAPER else DefaultPilot(tensors, count)


def load_pilot(source: Recipe | Path = Recipe.DEFAULT) -> PilotMaker:
    tensors, details = load_trained(Part.FOLLOWING, source)
    return pilot_maker(Recipe(details["recipe"]), tensors)
