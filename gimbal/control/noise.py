"""Measures the noise in the bearings, by how far each lies from the cubic through four before it.

White noise scatters alike whichever four are taken. Shimmer, wind and a wandering centre scatter more as the four lie
further apart.
"""

import math

import numpy as np

from gimbal.control.sightings import Sightings
from gimbal.control.target import Target
from gimbal.platform.structs import Struct, array
from tracker.compiling import compiled

LEAST_PX = 0.01
LONG_STRIDE_S = 0.06
RATE = 0.04  # per sighting
OUTLIER = 9.0  # times the variance


class NoiseMeter(Struct):
    short: np.ndarray = array(float, 2)  # variances in square degrees, right and up, from neighbouring frames
    long: np.ndarray = array(float, 2)

    @compiled
    def start(self, sigma: float) -> None:
        self.short[:] = self.long[:] = sigma**2

    @compiled
    def take(self, sightings: Sightings, number: int, since: int, target: Target, period: float) -> None:
        """Uses the sightings from `since` to `number`."""
        least = (LEAST_PX * target.axes[0].pixel) ** 2
        for variances, stride in ((self.short, 1), (self.long, max(round(LONG_STRIDE_S / period), 1))):
            samples = number - since - 4 * stride
            if samples >= 0:
                misses, rate = _misses(sightings, number, stride, target), max(RATE, 1.0 / (samples + 4))
                for axis in range(2):
                    sample = min(misses[axis] ** 2, OUTLIER * variances[axis])
                    variances[axis] = max(variances[axis] + rate * (sample - variances[axis]), least)


@compiled
def _misses(sightings: Sightings, number: int, stride: int, target: Target) -> tuple[float, float]:
    """In degrees, and scaled to the σ of white noise."""
    newest = sightings.at(number)
    (x, y, z), amplification = newest.bearing(), 1.0
    for n in range(1, 5):
        earlier, weight = sightings.at(number - n * stride), 1.0
        for other in range(1, 5):
            if other != n:
                stamp = sightings.at(number - other * stride).stamp
                weight *= (newest.stamp - stamp) / (earlier.stamp - stamp)
        x, y, z = (
            x - weight * earlier.direction[0],
            y - weight * earlier.direction[1],
            z - weight * earlier.direction[2],
        )
        amplification += weight**2
    b, scale = target.basis, math.degrees(1.0) / math.sqrt(amplification)
    return (x * b[0, 0] + y * b[0, 1] + z * b[0, 2]) * scale, (x * b[1, 0] + y * b[1, 1] + z * b[1, 2]) * scale
