"""Where in the frame the target should sit."""

import numpy as np

from gimbal.control.arithmetic import bound, clip
from gimbal.platform.structs import Struct, array
from gimbal.rig import Pair
from tracker.compiling import compiled


class Aim(Struct):
    offset: np.ndarray = array(float, 2)  # pixels right of and below the centre
    before: np.ndarray = array(float, 2)
    slope: np.ndarray = array(float, 2)  # px/s, over the last step
    speed: np.ndarray = array(float, 2)  # px/s, if it has been moving steadily
    time: float
    shift: float  # px to the right, for a probe

    @compiled
    def step(self, now: float, period: float) -> None:
        seconds, self.time = now - self.time, now
        for axis in range(2):
            if seconds > period / 4:
                # An aim that moved the same way twice running is in motion. One that moved once has jumped.
                slope, last = (self.offset[axis] - self.before[axis]) / seconds, self.slope[axis]
                self.speed[axis] = clip(slope, min(2 * last, 0.0), max(2 * last, 0.0))
                self.slope[axis], self.before[axis] = slope, self.offset[axis]

    @compiled
    def at(self, time: float) -> Pair:
        since = bound(time - self.time, 2.0)
        return self.offset[0] + self.shift + self.speed[0] * since, self.offset[1] + self.speed[1] * since
