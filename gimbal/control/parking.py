"""Stops predicting a still target, where chasing gusts through the gears' play would only add to them.

Each sighting judges two forecasts made a dead time before: the estimator's, and that the target would stay where it
was. While the second does better, the head aims where the target was last seen.
"""

import math

import numpy as np

from gimbal.control.estimator import Estimator
from gimbal.control.imm import ANGLE
from gimbal.geometry import Vector
from gimbal.platform.structs import Struct, array
from tracker.compiling import compiled

PARK_SCORE, FOLLOW_SCORE, SCORE_S = -0.05, -0.15, 0.8
SETTING_OFF = 3.0  # times the usual way in a dead time
SMOOTHING_S = 0.07


class Parking(Struct):
    place: np.ndarray = array(float, 3)  # the last bearings, smoothed
    score: float  # from −1, if the estimator's forecast is far better, to 1
    sway: float  # the mean square of the way that the target makes in a dead time
    parked: bool

    @compiled
    def restart(self) -> None:
        self.score, self.parked = -1.0, False

    @compiled
    def bearing(self) -> Vector:
        return self.place[0], self.place[1], self.place[2]

    @compiled
    def take(self, estimator: Estimator, seconds: float) -> None:
        """Call with each sighting, `seconds` after the last."""
        sightings, target = estimator.sightings, estimator.target
        newest, ahead = sightings.newest(), estimator.dead_time()
        earlier = sightings.at(sightings.before(newest.stamp - ahead))
        now, then = target.locate(newest.bearing()), target.locate(earlier.bearing())
        moved, missed = 0.0, 0.0
        for axis in range(2):
            track, way = target.axes[axis], now[axis] - then[axis]
            newest.forecast[axis] = (track.angle_after(ahead) - track.mean[ANGLE]) / ahead
            moved += way**2
            missed += (way - earlier.forecast[axis] * (newest.stamp - earlier.stamp)) ** 2
        steadied = target.bearing_of(now[0] - target.axes[0].ring().real, now[1] - target.axes[1].ring().real)
        kept = math.exp(-seconds / SMOOTHING_S) * self.parked
        for n in range(3):
            self.place[n] = steadied[n] + kept * (self.place[n] - steadied[n])
        if self.parked and moved > SETTING_OFF**2 * self.sway:
            self.restart()
        share = -math.expm1(-seconds / SCORE_S)
        self.score += share * ((missed - moved) / (missed + moved + 1e-18) - self.score)
        self.sway += share * (moved - self.sway)
        self.parked = self.score > (FOLLOW_SCORE if self.parked else PARK_SCORE)
