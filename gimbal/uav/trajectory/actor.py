"""The actor: desired and actual state in, thrust and torques out."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from gimbal.uav.arrays import Array, heading, limit_length, wrap_angle
from gimbal.uav.attitude import DisturbanceObserver
from gimbal.uav.networks import Layer, layers, perceptron
from gimbal.uav.quadrotor import GRAVITY, INERTIA, MASS, UP
from gimbal.uav.recipes import Part, Recipe
from gimbal.uav.trained import load_trained
from gimbal.uav.trajectory.flight import HOVER_WRENCH, ControllerMaker, Sensed
from gimbal.uav.trajectory.reference import Desired

FEATURES = 37
FEATURE_LIMIT = 8.0
ACTION_LIMIT = 3.0
ACTION_UNIT = np.array([4.0 * MASS, *(INERTIA * [40.0, 40.0, 10.0])])  # N and N m, about hover
_OBSERVER_BANDWIDTH = 25.0

Network = Callable[[Array], Array]


class ActorSenses:
    """Turns the two states into the actor's inputs: differences in the body frame, each of order one."""

    def __init__(self, count: int) -> None:
        self.observer = DisturbanceObserver(count, _OBSERVER_BANDWIDTH)
        self._actions = np.zeros((count, 8))  # the last two, which may still be on their way to the motors

    def forget(self, which: Array) -> None:
        self.observer.estimate[which] = self._actions[which] = 0.0

    def features(self, desired: Desired, sensed: Sensed) -> Array:
        thrust = HOVER_WRENCH[0] + ACTION_UNIT[0] * self._actions[:, 0]
        disturbance = self.observer.update(sensed.acceleration, sensed.rotation, thrust)
        world_vectors = [
            15 * limit_length(desired.position - sensed.position, 0.25),
            4 * limit_length(desired.velocity - sensed.velocity, 1.5),
            0.5 * (desired.acceleration - sensed.acceleration),
            desired.acceleration + GRAVITY * UP - disturbance,
            0.3 * disturbance,
            0.15 * desired.jerk,
            0.25 * sensed.velocity,
            np.broadcast_to(2 * UP, disturbance.shape),
        ]
        body_vectors = np.stack(world_vectors, axis=1) @ sensed.rotation
        body_vectors[:, 3] = 0.6 * (body_vectors[:, 3] - GRAVITY * UP)
        body_vectors[:, 7] -= 2 * UP
        yaw = np.stack([2 * wrap_angle(desired.yaw - heading(sensed.rotation)), desired.yaw_rate], axis=1)
        parts = [body_vectors.reshape(len(yaw), -1), 0.7 * sensed.body_rates, yaw, 0.5 * self._actions]
        return np.concatenate(parts, axis=1, dtype=np.float32).clip(-FEATURE_LIMIT, FEATURE_LIMIT)

    def wrench_for(self, action: Array) -> Array:
        self._actions[:, 4:] = self._actions[:, :4]
        self._actions[:, :4] = action.clip(-ACTION_LIMIT, ACTION_LIMIT)
        return HOVER_WRENCH + ACTION_UNIT * self._actions[:, :4]


class Actor:
    def __init__(self, network: Network, count: int) -> None:
        self._network = network
        self._senses = ActorSenses(count)

    def wrench(self, desired: Desired, sensed: Sensed) -> Array:
        return self._senses.wrench_for(self._network(self._senses.features(desired, sensed)))


def load_actor_layers(source: Recipe | Path = Recipe.DEFAULT) -> list[Layer]:
    return layers(load_trained(Part.TRAJECTORY, source)[0], "actor")


def actor_maker(stack: list[Layer]) -> ControllerMaker:
    return partial(Actor, partial(perceptron, stack))
