"""The head angles that put a direction at the aim point, within the travel limits."""

import math

from gimbal.control.arithmetic import clip
from gimbal.geometry import Vector, angles, wrap
from gimbal.rig import Pair
from tracker.compiling import compiled


@compiled
def goal(towards: Vector, aim: Vector, azimuth: float, over_the_top: bool) -> Pair:
    """The azimuth (nearest to the one given) and pitch at which `towards` falls on `aim`, a ray of the camera's."""
    right, forward, up = aim
    bearing, _ = angles(towards)
    raised = math.asin(clip(towards[2] / math.hypot(forward, up), -1.0, 1.0))
    pitch = (math.pi - raised if over_the_top else raised) - math.atan2(up, forward)
    bearing -= math.degrees(math.atan2(right, forward * math.cos(pitch) - up * math.sin(pitch)))
    return azimuth + wrap(bearing - azimuth), math.degrees(pitch)


@compiled
def way_round(low: float, high: float, azimuth: float, reach: float) -> float:
    """Whole turns to add to an azimuth that lies more than `reach` beyond a limit, if that brings it within travel."""
    if azimuth > high + reach and azimuth - 360.0 >= low:
        return -360.0
    if azimuth < low - reach and azimuth + 360.0 <= high:
        return 360.0
    return 0.0


@compiled
def pitch_meanwhile(pitch: float, azimuth_error: float) -> float:
    """The pitch that comes closest to a goal while azimuth is still this far from it."""
    level = math.cos(math.radians(pitch)) * math.cos(math.radians(azimuth_error))
    closest = math.degrees(math.atan2(math.sin(math.radians(pitch)), level))
    # Far from the zenith a slew is better made on both axes at once.
    return pitch + clip((pitch - 70.0) / 10.0, 0.0, 1.0) * (min(closest, max(pitch, 90.0)) - pitch)
