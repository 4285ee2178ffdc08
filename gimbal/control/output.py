"""What a step decides, as compiled code leaves it. `Decision` is the same for Python."""

import numpy as np

from gimbal.platform.structs import Struct, array

STATUSES = ("lost", "tracking", "coasting", "searching", "cued")
LOST, TRACKING, COASTING, SEARCHING, CUED = range(5)

OVERRIDES = ("", "braking", "speed limit", "travel limit", "ringing", "target unseen")
NONE, BRAKING, SPEED_LIMIT, TRAVEL_LIMIT, RINGING, UNSEEN = range(6)

CAUSES = (
    "",
    "the loop rang and could not be calmed; stiffen the mount, or calibrate the rig",
    "the target stayed put in the picture while the head turned; it may be dust, a hot pixel or a caption",
    "the head drove the target out of the picture; check the camera's roll, mirrored, focal length and latency",
)
NO_CAUSE, RANG, STUCK, DRIVEN_OUT = range(4)


class Output(Struct):
    speeds: np.ndarray = array(float, 2)
    gamma: np.ndarray = array(float, 2)  # as chosen, before any override
    theta: np.ndarray = array(float, 2)  # the law's state, in degrees on the sky
    omega: np.ndarray = array(float, 2)
    alpha: np.ndarray = array(float, 2)
    deviation: np.ndarray = array(float, 2)  # θ as measured in the frame; NaN if the target was not seen
    head: np.ndarray = array(float, 2)  # at exposure
    bearing: np.ndarray = array(float, 2)
    override: np.ndarray = array(np.int64, 2)
    status: int
    cause: int  # why the controller itself gave up
    ringing: bool
