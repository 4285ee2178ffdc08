"""Tunes the baselines on the same kind of paths and conditions that the actor trains on."""

import numpy as np

from gimbal.uav.arrays import Array
from gimbal.uav.search import search_gains
from gimbal.uav.trajectory.baselines import Geometric, VelocityPid
from gimbal.uav.trajectory.flight import fly, random_conditions
from gimbal.uav.trajectory.reference import Sinusoids

_ATTITUDE_RANGES = [(50.0, 1500.0), (10.0, 80.0)]
_RANGES = {
    VelocityPid: [(0.3, 20.0), (1.0, 60.0), (0.5, 150.0), (0.02, 4.0), *_ATTITUDE_RANGES],
    Geometric: [(5.0, 150.0), (3.0, 30.0), (2.0, 150.0), *_ATTITUDE_RANGES],
}


def tune(law: type[VelocityPid] | type[Geometric], flights: int = 48, generations: int = 30) -> Array:
    """The gains with the least mean L1 position error, once the start has died away."""
    rng = np.random.default_rng(0)
    paths, conditions = Sinusoids.random(flights, rng), random_conditions(flights, rng)

    def cost(gains: Array) -> Array:
        flight = np.tile(np.arange(flights), len(gains))
        repeated = Sinusoids(paths.amplitude[flight], paths.frequency[flight], paths.phase[flight])
        log = fly(lambda count: law(count, gains.repeat(flights, axis=0)), repeated.at, 4.5, conditions[flight], seed=0)
        error = np.nan_to_num(np.abs(log.position_error[log.time > 1.5]).sum(axis=2), nan=1.0).clip(max=1.0)
        return error.mean(axis=0).reshape(len(gains), flights).mean(axis=1)

    return search_gains(cost, _RANGES[law], generations)
