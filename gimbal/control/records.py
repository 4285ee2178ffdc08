"""The controller's state is one NumPy record, which compiled functions change in place."""

from typing import Any

import numpy as np

from tracker.compiling import compiled

Record = Any


def layout(**fields: Any) -> np.dtype:
    """A record type. A field is a type, or a (type, shape) pair."""
    return np.dtype(list(fields.items()), align=True)


@compiled
def clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@compiled
def bound(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)
