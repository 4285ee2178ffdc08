"""Small compiled helpers."""

import numpy as np

from tracker.compiling import compiled


@compiled
def clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@compiled
def bound(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@compiled
def latest(times: np.ndarray, count: int, time: float) -> int:
    """In a ring that has had `count` entries, the number of the last at or before `time`, or the oldest's less one."""
    low, high = max(count - len(times), 0) - 1, count
    if count > 16 and times[(count - 16) % len(times)] <= time:
        low = count - 16
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if times[middle % len(times)] <= time else (low, middle)
    return low
