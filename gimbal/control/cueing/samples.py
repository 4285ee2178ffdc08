"""Screens a cue's samples for staleness and jumps, on their way to its course."""

import math

import numpy as np

from gimbal.control.cueing.course import Course

SHORTEST_GAP_S = 0.04  # closer samples add nothing but work
OLDEST_S, FURTHEST_AHEAD_S = 3.0, 10.0
OVERDUE_GAPS, OVERDUE_S, FIRST_GAP_S = 2.5, 0.4, 0.5
JUMP_SIGMAS = 4.0
# Beyond its noise, a sample may leave the course by these shares of a hard manoeuvre.
MOST_ACCELERATION, MOST_SWERVE, SPEED_SHARE = 60.0, 10.0, 0.7  # deg/s², deg/s, and of the speed
FASTEST_START = 60.0  # deg/s


class Samples:
    def __init__(self, time: float, point: np.ndarray, sigma: float, now: float) -> None:
        self.course, self.sigma = Course(time, point, sigma), sigma
        self.jump: np.ndarray | None = None  # while the samples lie this far from their old course
        self._count, self._gap, self._came, self._newest = 1, FIRST_GAP_S, now, (time, point)

    def take(self, time: float, point: np.ndarray, sigma: float, now: float) -> bool:
        """False if the sample was of no use."""
        course, seconds = self.course, time - self.course.time
        if seconds < SHORTEST_GAP_S or time - now > FURTHEST_AHEAD_S:
            return False
        self._gap += (min(seconds, OLDEST_S) - self._gap) / min(self._count, 4)
        self._came, self._newest = now, (time, point)
        if seconds > OLDEST_S and self.jump is None:
            self.course, self.sigma, self._count = Course(time, point, sigma), sigma, 1
            return True
        miss = point - course.at(time)
        swerve = min(MOST_ACCELERATION * seconds / 2, MOST_SWERVE) + SPEED_SHARE * course.speed
        reach = JUMP_SIGMAS * max(sigma, self.sigma) + seconds * (swerve if self._count > 1 else FASTEST_START)
        if math.hypot(*miss) <= reach:
            self.jump = None
        elif self.jump is None or math.dist(miss, self.jump) > reach:
            self.jump = miss
        # Less its jump, the cue still traces the old course, so that its return can be told.
        course.take(time, point if self.jump is None else point - self.jump, sigma)
        self.sigma, self._count = sigma, self._count + 1
        return True

    def accept_jump(self) -> None:
        self.course, self.jump, self._count = Course(*self._newest, self.sigma), None, 1

    def is_stale(self, now: float) -> bool:
        self._came = now if math.isnan(self._came) else self._came
        overdue = now - max(self._came, self.course.time) > OVERDUE_GAPS * self._gap + OVERDUE_S
        return overdue or not self.course.began - OLDEST_S < now < self.course.time + OLDEST_S
