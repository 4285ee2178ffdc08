"""The gain search that tunes every classical baseline."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import differential_evolution

from gimbal.uav.arrays import Array


def search_gains(cost: Callable[[Array], Array], ranges: Sequence[tuple[float, float]], generations: int) -> Array:
    """Differential evolution on a log scale. `cost` takes one row of gains a candidate and flies them all at once."""
    result = differential_evolution(
        lambda logs: cost(np.exp(logs.T)),
        np.log(ranges),
        popsize=6,
        maxiter=generations,
        tol=0.001,
        vectorized=True,
        updating="deferred",
        polish=False,
        rng=0,
    )
    return np.exp(result.x)
