"""The speeds that an axis can run at."""

import math

import numpy as np

from drivers import AxisSpec
from gimbal.platform.structs import Struct, array
from gimbal.rig import HeadRig
from tracker.compiling import compiled

_MOST = 512  # of a longer table, every so many are used


class SpeedLevels(Struct):
    """Any speed up to `fastest`, or multiples of a step, or those of a table."""

    fastest: float
    slowest: float  # above zero; 0 if the axis can run at any speed
    table: np.ndarray = array(float, _MOST)
    count: int

    def __init__(self, head: HeadRig, axis: AxisSpec) -> None:
        levels = head.speed_levels(axis)
        self.slowest, self.fastest = (levels[1], levels[-1]) if len(levels) else (0.0, axis.max_speed)
        if axis.speeds:
            self.count = min(len(levels), _MOST)
            self.table[: self.count] = levels[np.linspace(0, len(levels) - 1, self.count).round().astype(int)]

    @compiled
    def around(self, speed: float) -> tuple[float, float]:
        """The level that is no faster than `speed`, and the next faster one, if there is one."""
        size = slower = faster = min(abs(speed), self.fastest)
        if self.count:
            above = 1
            while above < self.count and self.table[above] <= size + 1e-9:
                above += 1
            slower, faster = self.table[above - 1], self.table[min(above, self.count - 1)]
        elif self.slowest:
            steps = int(size / self.slowest + 1e-9)
            slower, faster = steps * self.slowest, min((steps + 1) * self.slowest, self.fastest)
        return math.copysign(slower, speed) + 0.0, math.copysign(faster, speed)

    @compiled
    def nearest(self, speed: float) -> float:
        slower, faster = self.around(speed)
        return slower if abs(slower - speed) <= abs(faster - speed) else faster
