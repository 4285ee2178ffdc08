"""A path that is known ahead, while it bends too hard for a loop that waits to see: as when a rocket leaves its pad.

The picture says where the target is and how fast, and the path how that is about to change.
"""

import math
from collections import deque

import numpy as np

from gimbal.control.cueing.course import Course

LEAST_STRIDE_S = 0.25
HARD_BEND = 0.1  # of the field, by which the course leaves a straight line in two strides
SPEED_OVER_S, SPEED_KEPT_S = 0.2, 0.5  # in which a miss shows its speed, and for which that is trusted
MOST_SPEED_SHARE = 0.15  # of the course's speed; more is likelier a slip of the tracker than of the prediction


class Launch:
    def __init__(self) -> None:
        self._misses: deque[tuple[float, np.ndarray]] = deque()  # of the last sightings from the course

    def is_on(self, course: Course, stamp: float, now: float, dead_time: float, field: float) -> bool:
        stride = max(dead_time, LEAST_STRIDE_S)
        if course.time > now + dead_time and stamp > now - 2 * dead_time:
            first, middle, last = (course.at(stamp + n * stride) for n in range(3))
            if math.dist(first + last, 2 * middle) > HARD_BEND * field:
                return True
        self._misses.clear()
        return False

    def see(self, course: Course, stamp: float, point: np.ndarray) -> None:
        self._misses.append((stamp, point - course.at(stamp)))
        while self._misses[0][0] < stamp - SPEED_OVER_S:
            self._misses.popleft()

    def at(self, course: Course, time: float) -> np.ndarray:
        if not self._misses:
            return course.at(time)
        (earlier, first), (later, last) = self._misses[0], self._misses[-1]
        speed = (last - first) / max(later - earlier, SPEED_OVER_S / 2)
        most = MOST_SPEED_SHARE * math.dist(course.at(later), course.at(later + SPEED_OVER_S)) / SPEED_OVER_S
        speed *= min(most / max(math.hypot(*speed), 1e-9), 1.0)
        return course.at(time) + last + speed * min(time - later, SPEED_KEPT_S)
