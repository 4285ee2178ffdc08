"""The controller's state is one NumPy record, which compiled functions change in place."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit

Record = Any
Function = TypeVar("Function", bound=Callable[..., Any])


def layout(**fields: Any) -> np.dtype:
    """A record type. A field is a type, or a (type, shape) pair."""
    return np.dtype(list(fields.items()), align=True)


def compiled(function: Function) -> Function:
    return cast(Function, njit(cache=True, error_model="numpy")(function))


@compiled
def clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@compiled
def bound(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)
