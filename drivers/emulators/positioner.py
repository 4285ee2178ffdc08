"""A device's own moves to a goal."""

import math

from drivers.emulators.plant import Plant


class Positioner:
    """One axis. As in a stepper's controller, the way is measured once and then counted off."""

    def __init__(self, plant: Plant, axis: int) -> None:
        self._plant, self._axis = plant, axis
        self.goal: float | None = None
        self.rate = 0.0  # deg/s, which may change on the way
        self._left = 0.0
        self._counted_to: float | None = None

    @property
    def busy(self) -> bool:
        return self._left != 0

    def go(self, goal: float, distance: float) -> None:
        if goal != self.goal:
            self.goal, self._left, self._counted_to = goal, distance, None

    def halt(self) -> None:
        self.goal, self._left = None, 0.0
        self._plant.speeds[self._axis] = 0.0

    def cycle(self, now: float) -> None:
        if self.goal is None:
            return
        gone = 0.0 if self._counted_to is None else self._plant.speeds[self._axis] * (now - self._counted_to)
        self._left, self._counted_to = (self._left - gone if abs(gone) < abs(self._left) else 0.0), now
        stoppable = math.sqrt(2 * self._plant.axes[self._axis].max_acceleration * abs(self._left))
        self._plant.speeds[self._axis] = math.copysign(min(self.rate, stoppable), self._left) + 0.0
