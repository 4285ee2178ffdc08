"""Which frames a user means by --start and --end."""

import math

import numpy as np

from gimbal.errors import InputError

_ROUNDING_S = 0.0005  # of a time as the user read it


def between(times: np.ndarray, start: float, end: float) -> range:
    """The positions from one time to another."""
    slack = min(_ROUNDING_S, float(np.ptp(times)) / len(times) / 4)
    chosen = range(times.clip(0).searchsorted(start - slack), times.searchsorted(end + slack, "right"))
    if not chosen or math.isnan(end):
        span = f"from {start:g} s" + (f" to {end:g} s" if end != math.inf else " on")
        raise InputError(f"there are no frames {span}; the video runs from {times[0]:.2f} to {times[-1]:.2f} s")
    return chosen
