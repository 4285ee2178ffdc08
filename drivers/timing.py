"""Relates a device's clock to ours, and times how long a device has been silent."""

import math
import time
from collections import deque


class ClockMap:
    """Maps device times on to ours by the quickest delivery of the last few seconds.

    Delivery is only ever delayed, so the least `arrival - device_time` is the best guess of the offset.
    The window follows drift between the two clocks.
    """

    def __init__(self, window: float = 2.0) -> None:
        self._window = window
        self._offsets: deque[tuple[float, float]] = deque()  # (arrival, offset), offsets rising
        self._device_time = self._mapped = -math.inf

    def map(self, device_time: float, arrival: float) -> float:
        """The results always rise."""
        offsets, offset = self._offsets, arrival - device_time
        if device_time <= self._device_time:  # the device restarted, or does not stamp at all
            offsets.clear()
        while offsets and offsets[-1][1] >= offset:
            offsets.pop()
        offsets.append((arrival, offset))
        while offsets[0][0] < arrival - self._window:
            offsets.popleft()
        self._device_time = device_time
        self._mapped = max(device_time + offsets[0][1], self._mapped + 1e-6)
        return self._mapped


class Silence:
    """Time spent asking without a good answer. A pause of our own is not held against the device."""

    _LONGEST_STEP = 0.15

    def __init__(self, limit: float) -> None:
        self._limit = limit
        self.broken()

    def broken(self) -> None:
        self._length = 0.0
        self._checked = time.monotonic()

    def too_long(self) -> bool:
        now = time.monotonic()
        self._length += min(now - self._checked, self._LONGEST_STEP)
        self._checked = now
        return self._length > self._limit
