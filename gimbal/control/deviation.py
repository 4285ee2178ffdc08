"""The paper's θ and ω as measured, for the laws that act on the frame as it is."""

import numpy as np

from gimbal.control.aim import Aim
from gimbal.control.estimator import Estimator
from gimbal.control.pointing import goal
from gimbal.geometry import wrap
from gimbal.platform.structs import Struct, array
from tracker.compiling import compiled


class Deviation(Struct):
    in_frame: np.ndarray = array(float, 2)  # degrees from the aim point
    frame_speed: np.ndarray = array(float, 2)  # of that, in degrees of the axes
    theta: np.ndarray = array(float, 2)  # the goal's angles less the head's, without the mount's ringing
    omega: np.ndarray = array(float, 2)
    head: np.ndarray = array(float, 2)
    head_speed: np.ndarray = array(float, 2)  # between the last two sightings
    stamp: float
    gap: float
    replays: int  # of the estimator, by the last sighting

    @compiled
    def take(self, estimator: Estimator, number: int, aim: Aim, literal: bool) -> None:
        model, sighting, target = estimator.model, estimator.sightings.at(number), estimator.target
        x, y = aim.at(sighting.stamp)
        aim_ray = model.ray(x / model.focal_px, y / model.focal_px)
        in_frame = goal(model.ray(sighting.x, sighting.y), aim_ray, 0.0, False)
        right, up = target.locate(sighting.bearing())
        steadied = target.bearing_of(right - target.axes[0].ring().real, up - target.axes[1].ring().real)
        angles, fresh = goal(steadied, aim_ray, sighting.head[0], model.over_the_top), number == estimator.started
        self.gap, self.stamp = max(sighting.stamp - self.stamp, 1e-4), sighting.stamp
        for axis in range(2):
            moved = (in_frame[axis] - self.in_frame[axis]) / max(abs(model.on_sky(axis, target.pitch)), 0.01)
            self.in_frame[axis], self.frame_speed[axis] = in_frame[axis], 0.0 if fresh else moved / self.gap
            theta = in_frame[axis] if literal else angles[axis] - sighting.head[axis]
            self.omega[axis] = 0.0 if fresh else wrap(theta - self.theta[axis]) / self.gap
            self.head_speed[axis] = (
                sighting.speeds[axis] if fresh else (sighting.head[axis] - self.head[axis]) / self.gap
            )
            self.theta[axis], self.head[axis] = theta, sighting.head[axis]
