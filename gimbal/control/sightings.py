"""The last few seconds of sightings, so that they can be judged again with hindsight."""

from collections.abc import Sequence

import numpy as np

from gimbal.geometry import Vector
from gimbal.platform.structs import Struct, array
from tracker.compiling import compiled

KEPT = 512
MOST_DOUBTED = 24
MARGIN = 2  # frames; the error starts before the tracker notices it
UNSURE = 2.0  # times its usual σ


class Sighting(Struct):
    stamp: float
    x: float  # in focal lengths, right of and below the centre
    y: float
    sigma: float  # degrees, at the least
    direction: np.ndarray = array(float, 3)  # the bearing, under the present model of the rig
    head: np.ndarray = array(float, 2)  # beyond the gears, at exposure
    speeds: np.ndarray = array(float, 2)
    plays: np.ndarray = array(float, 2)
    forecast: np.ndarray = array(float, 2)  # the target's mean speed over the next dead time, as then expected

    @compiled
    def bearing(self) -> Vector:
        return self.direction[0], self.direction[1], self.direction[2]


class Sightings(Struct):
    """Numbered from the selection of the target."""

    ring: Sequence[Sighting] = array(Sighting, KEPT)
    count: int
    oldest: int
    first: int  # of the unbroken run that the newest belongs to

    @compiled
    def add(self, stamp: float, x: float, y: float, sigma: float) -> None:
        new = self.ring[self.count % KEPT]
        new.stamp, new.x, new.y, new.sigma = stamp, x, y, sigma
        new.forecast[:] = 0.0
        self.count += 1
        self.oldest = max(self.oldest, self.count - KEPT)
        self.first = max(self.first, self.oldest)

    @compiled
    def at(self, number: int) -> Sighting:
        return self.ring[number % KEPT]

    @compiled
    def newest(self) -> Sighting:
        return self.at(self.count - 1)

    @compiled
    def before(self, stamp: float) -> int:
        """The number of the last at or before `stamp`, or of the oldest."""
        number = self.count - 1
        while number > self.oldest and self.at(number).stamp > stamp:
            number -= 1
        return number

    @compiled
    def first_doubted(self) -> int:
        """Where the tracker began to be unsure, as when the target slides behind something; or `count`."""
        usual, since = 0.0, max(self.first, self.count - 3 * MOST_DOUBTED)
        for number in range(since, self.count):
            usual += self.at(number).sigma / (self.count - since)
        number = self.count
        while number > self.count - MOST_DOUBTED + MARGIN and self.at(number - 1).sigma > UNSURE * usual:
            number -= 1
        return number - MARGIN if number < self.count and number - self.first > MOST_DOUBTED // 2 else self.count
