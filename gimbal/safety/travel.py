"""How far an axis has been told to go."""

import numpy as np

from gimbal.platform.structs import Struct, array
from gimbal.rig import Pair
from tracker.compiling import compiled

_KEPT = 8192  # entries: 8 s at a thousand commands a second


class Travel(Struct):
    """Running totals of one axis's commands. Each direction counts apart, so that they bound the true motion."""

    acceleration: float
    command: float
    speed: float  # of a drive that follows the commands at its acceleration limit
    log: np.ndarray = array(float, _KEPT, 3)  # a ring of time, degrees downwards (negative) and degrees upwards
    count: int

    def __init__(self, max_acceleration: float) -> None:
        self.acceleration = max_acceleration

    @compiled
    def advance(self, now: float) -> None:
        """Accounts for the standing command up to `now`."""
        last, entry = (self.count - 1) % _KEPT, self.count % _KEPT
        elapsed = now - self.log[last, 0] if self.count else 0.0
        if self.count and elapsed <= 0:
            return
        before, most = self.speed, self.acceleration * elapsed
        self.speed += max(-most, min(most, self.command - before))
        self.log[entry, 0] = now
        self.log[entry, 1] = self.log[last, 1] + min(before, self.speed, 0.0) * elapsed
        self.log[entry, 2] = self.log[last, 2] + max(before, self.speed, 0.0) * elapsed
        self.count += 1

    @compiled
    def totals(self, time: float) -> Pair:
        """Degrees commanded downwards and upwards until `time`."""
        log, number = self.log, self.count - 1
        while number > max(self.count - _KEPT, 0) and log[number % _KEPT, 0] > time:
            number -= 1
        a, b = number % _KEPT, min(number + 1, self.count - 1) % _KEPT
        share = 0.0 if a == b else max((time - log[a, 0]) / (log[b, 0] - log[a, 0]), 0.0)
        return log[a, 1] + share * (log[b, 1] - log[a, 1]), log[a, 2] + share * (log[b, 2] - log[a, 2])

    @compiled
    def between(self, start: float, end: float) -> Pair:
        (down, up), (later_down, later_up) = self.totals(start), self.totals(end)
        return later_down - down, later_up - up
