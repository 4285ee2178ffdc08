"""Where to look for a target that has not come back: two rings round its predicted path, and then the path again."""

import math

import numpy as np

from gimbal.platform.structs import Struct
from gimbal.rig import Pair
from tracker.compiling import compiled

# Radii in fields, by turns. With half a field in view, the outer ring shows all within 1.5 fields.
TURNS = np.array([0.0, 0.2, 0.95, 1.2, 2.2, 2.45])
RADII = np.array([0.0, 0.65, 0.65, 1.25, 1.25, 0.0])
FIELDS_A_SECOND = 3.0  # a place is then in view for a third of a second
SPEED_SHARE, ACCELERATION_SHARE = 0.6, 0.6  # of what the head can do
WIDEST_REACH = 60.0
LONGEST_S = 20.0


class Search(Struct):
    turns: float
    rate: float  # turns a second
    heading: float  # in the frame, of the first leg

    @compiled
    def begin(self, heading: float) -> None:
        self.turns, self.heading = 0.0, heading

    @compiled
    def advance(self, seconds: float, field: float, max_speed: float, max_acceleration: float) -> None:
        """`field` is in degrees of the head's axes."""
        radius = max(_radius(self.turns), RADII[1]) * field
        speed = min(
            FIELDS_A_SECOND * field, SPEED_SHARE * max_speed, math.sqrt(ACCELERATION_SHARE * max_acceleration * radius)
        )
        self.rate = max(speed / radius / math.tau, TURNS[-1] / LONGEST_S)
        self.turns += self.rate * seconds

    @compiled
    def finished(self) -> bool:
        return self.turns > TURNS[-1] + 0.1

    @compiled
    def offset(self, later: float, fields: Pair) -> Pair:
        """Where the predicted path should be in the frame this much later, in focal lengths."""
        turns = self.turns + self.rate * later
        phase, radius = self.heading + math.tau * (turns - TURNS[1]), _radius(turns)
        across, down = min(radius * fields[0], WIDEST_REACH), min(radius * fields[1], WIDEST_REACH)
        return -math.tan(math.radians(across * math.cos(phase))), -math.tan(math.radians(down * math.sin(phase)))


@compiled
def _radius(turns: float) -> float:
    for n in range(1, len(TURNS)):
        if turns < TURNS[n]:
            share = max(turns - TURNS[n - 1], 0.0) / (TURNS[n] - TURNS[n - 1])
            return RADII[n - 1] + (RADII[n] - RADII[n - 1]) * share**2 * (3 - 2 * share)
    return 0.0
