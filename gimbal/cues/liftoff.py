"""Sees a target leave its pad, and says how long ago that began."""

import math
from collections import deque

import numpy as np

from gimbal.geometry import Vector
from gimbal.paths.flight_path import FlightPath

_MOVED, _OVERDUE = 3.0, 20.0  # grains
_REST_S = 0.5  # for which a target must stand still to show where the pad is
_GAP_S = 0.3
_SLOWEST = 0.4  # of the path's speed at that height; what is slower is a box that creeps
_NEAR_PAD = 5.0  # degrees; what stands further from where the pad should be is something else
_FIRST_DEGREES = 1.0  # of the path, which give the direction of the launch


class LiftOff:
    LONGEST_S = 10.0  # of the path, within which it must have been noticed

    def __init__(self, path: FlightPath) -> None:
        self._times = np.linspace(0, self.LONGEST_S, 2001)
        points = path.position(path.liftoff_s + self._times)
        self._range = math.hypot(*points[0])
        directions = points / np.linalg.norm(points, axis=1, keepdims=True).clip(1e-9)
        self._pad, away = directions[0], directions - directions[0]
        first = away[np.argmax(np.linalg.norm(away, axis=1).clip(max=math.radians(_FIRST_DEGREES)))]
        self._launch = math.degrees(1.0) * first / max(math.hypot(*first), 1e-9)  # its dot product is in degrees
        self._risen = np.maximum.accumulate(away @ self._launch)
        self._rest, self._resting = self._pad, False
        self._seen: deque[tuple[float, np.ndarray]] = deque()

    @property
    def shift(self) -> np.ndarray:
        """Metres from where the path begins to where the target was seen to stand."""
        return self._range * (self._rest - self._pad)

    def take(self, time: float, direction: Vector, grain: float) -> float | None:
        """The seconds for which it has been flying, if it is."""
        seen, here, moved = self._seen, np.array(direction), _MOVED * grain
        if seen and time - seen[-1][0] > _GAP_S:
            seen.clear()
        seen.append((time, here))
        while len(seen) > 3 and seen[1][0] < time - _REST_S:
            seen.popleft()
        heights = [float((each - self._rest) @ self._launch) for _, each in seen]
        self._resting = time - seen[0][0] >= _REST_S and max(heights) - min(heights) < moved
        if self._resting and math.degrees(math.dist(here, self._pad)) < _NEAR_PAD:
            self._rest = seen[0][1]
        if len(heights) < 3 or heights[-1] < max(moved, heights[0] + moved):
            return None
        # Twice running, so that a click on another part of it is no launch.
        if min(heights[-1] - heights[-2], heights[-2] - heights[-3]) < grain / 4:
            return None
        flown_s = float(np.interp(heights[-1], self._risen, self._times))
        due = np.diff(np.interp([flown_s - (time - seen[-2][0]), flown_s], self._times, self._risen))[0]
        if heights[-1] - heights[-2] < _SLOWEST * due:
            return None
        aside = math.sqrt(max(math.degrees(math.dist(here, self._rest)) ** 2 - heights[-1] ** 2, 0.0))
        return flown_s if aside < _NEAR_PAD else None

    def is_overdue(self, flown_s: float, grain: float) -> bool:
        """Whether it still stands on the pad, when by the path it is well clear."""
        standing = self._resting and math.degrees(math.dist(self._seen[-1][1], self._rest)) < _MOVED * grain
        return standing and float(np.interp(flown_s, self._times, self._risen)) > _OVERDUE * grain
