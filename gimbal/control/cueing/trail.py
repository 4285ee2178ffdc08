"""The last unbroken run of the camera's bearings, to hold a cue against."""

import math
from collections import deque

import numpy as np

KEPT_S, LONGEST_GAP_S = 5.0, 0.25
SPAN_S = 0.1  # on each side, for a speed


class Trail:
    def __init__(self) -> None:
        self._rows: deque[tuple[float, ...]] = deque()

    def clear(self) -> None:
        self._rows.clear()

    def add(self, stamp: float, point: np.ndarray, leap: float) -> bool:
        """False if it begins a new run: after a gap, or more than `leap` degrees off the old one's line."""
        rows = self._rows
        if rows and (stamp - rows[-1][0] > LONGEST_GAP_S or self._off_line(stamp, point) > leap):
            rows.clear()
        rows.append((stamp, *point.tolist()))
        while rows[0][0] < stamp - KEPT_S:
            rows.popleft()
        return len(rows) > 1

    @property
    def began(self) -> float:
        return self._rows[0][0]

    def velocity(self, seconds: float) -> np.ndarray:
        """The mean, over the last of these."""
        last = self._rows[-1]
        first = next((row for row in reversed(self._rows) if row[0] <= last[0] - seconds), self._rows[0])
        return np.subtract(last[1:], first[1:]) / max(last[0] - first[0], 1e-3)

    def motion_at(self, time: float) -> np.ndarray:
        """The place, velocity and acceleration."""
        stamps, *coordinates = np.array(self._rows).T
        times = time + SPAN_S * np.array([-1.0, 0.0, 1.0])
        before, point, after = np.transpose([np.interp(times, stamps, each) for each in coordinates])
        return np.array([point, (after - before) / (2 * SPAN_S), (after + before - 2 * point) / SPAN_S**2])

    def _off_line(self, stamp: float, point: np.ndarray) -> float:
        if len(self._rows) < 2:
            return 0.0
        (earlier, *first), (later, *second) = self._rows[-2], self._rows[-1]
        ahead = (stamp - later) / (later - earlier)
        return math.dist(point, [b + (b - a) * ahead for a, b in zip(first, second, strict=True)])
