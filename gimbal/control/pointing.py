"""The head angles that put a direction at the aim point, within the travel limits."""

import math

from gimbal.control.records import Record, clip
from gimbal.geometry import Vector, angles, wrap
from gimbal.rig import Pair
from tracker.compiling import compiled

ZENITH_PX = 1.5  # this close to the zenith, azimuth has nothing to gain by turning
LEAD_HEIGHT = math.sin(math.radians(45))
LEAD_SPEED = 0.9  # of the top speed
SLOWEST_PASS_PX = 30.0  # px/s; a slower target near the zenith may be hovering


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
def way_round(axis: Record, azimuth: float, reach: float) -> float:
    """Whole turns to add to an azimuth that lies more than `reach` beyond a limit, if that brings it within travel."""
    if azimuth > axis.high + reach and azimuth - 360.0 >= axis.low:
        return -360.0
    if azimuth < axis.low - reach and azimuth + 360.0 <= axis.high:
        return 360.0
    return 0.0


@compiled
def zenith_lead(state: Record, towards: Vector, later: Vector, seconds: float) -> float:
    """Degrees by which azimuth should run ahead of a target that will pass the zenith faster than it can turn.

    The head then reaches the azimuth of the closest approach together with the target, which leaves a third of the
    error of waiting for it. The side, once chosen, is kept, so that a pass dead overhead turns the head only once.
    """
    axis, (x, y, z) = state.axes[0], towards
    speed_x, speed_y = (later[0] - x) / seconds, (later[1] - y) / seconds
    speed = math.hypot(speed_x, speed_y) + 1e-12
    to_go, miss = -(x * speed_x + y * speed_y) / speed, (y * speed_x - x * speed_y) / speed
    if z < LEAD_HEIGHT or to_go <= 0.0 or speed < SLOWEST_PASS_PX / state.focal_px:
        state.lead_side = 0.0
        return 0.0
    side = state.lead_side if state.lead_side else math.copysign(1.0, miss)
    end = state.output.head[0] + side * (math.degrees(math.atan2(to_go, abs(miss))) + 90.0)
    barred = not axis.low < end < axis.high and axis.low < end - 360.0 * side < axis.high
    if barred and not state.lead_side and abs(miss) < state.frame_size[1] / state.focal_px / 3:
        side = -side  # the other way round still keeps the target in the frame
    lead = max(math.degrees(math.atan2(to_go, side * miss)) - LEAD_SPEED * axis.max_speed * to_go / speed, 0.0)
    state.lead_side = side if lead else 0.0
    return side * lead


@compiled
def pitch_meanwhile(pitch: float, azimuth_error: float) -> float:
    """The pitch that comes closest to a goal while azimuth is still this far from it."""
    level = math.cos(math.radians(pitch)) * math.cos(math.radians(azimuth_error))
    closest = math.degrees(math.atan2(math.sin(math.radians(pitch)), level))
    # Far from the zenith a slew is better made on both axes at once.
    return pitch + clip((pitch - 70.0) / 10.0, 0.0, 1.0) * (min(closest, max(pitch, 90.0)) - pitch)
