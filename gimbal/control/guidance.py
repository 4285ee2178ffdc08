"""Where each axis should be, and how it should be moving, when the next command acts."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from gimbal.control.aim import Aim
from gimbal.control.arithmetic import bound
from gimbal.control.coasting import LONGEST_WAIT_S
from gimbal.control.estimator import Estimator
from gimbal.control.limits import Limits
from gimbal.control.output import SEARCHING, TRACKING
from gimbal.control.parking import Parking
from gimbal.control.pointing import goal, pitch_meanwhile, way_round
from gimbal.control.search import Search
from gimbal.control.zenith import LEAD_SPEED, ZenithPass
from gimbal.geometry import direction
from gimbal.platform.structs import Struct, array
from gimbal.rig import Pair, Rig
from gimbal.safety.detour import Detour
from tracker.compiling import compiled

ZENITH_PX = 1.5  # this close to the zenith, azimuth has nothing to gain by turning
LOOK_AHEAD_S = 0.3  # along the head's own motion, which settles the way round once it has begun to turn
EXIT_STEP_S = 0.1


class Goal(NamedTuple):
    angle: float
    speed: float
    acceleration: float
    on_sky: float  # degrees that the line of sight moves for one of the axis


class Guidance(Struct):
    limits: Sequence[Limits] = array(Limits, 2)
    aim: Aim
    parking: Parking
    search: Search
    zenith: ZenithPass
    detour: Detour
    diverted: bool  # the last goal was not the target, because of a cable wrap or a keep-out

    def __init__(self, rig: Rig) -> None:
        self.limits, self.detour = [Limits(rig, spec) for spec in rig.head.axes], Detour(rig)

    @compiled
    def goals(self, estimator: Estimator, status: int, time: float, hold: float, lead: bool) -> tuple[Goal, Goal]:
        """With `lead`, azimuth may run ahead near the zenith."""
        model, across, up = estimator.model, self.limits[0], self.limits[1]
        head, pitch = model.heads[0].motion_at(time), model.heads[1].motion_at(time).angle
        middle = self._angles(estimator, status, time, head.angle + LOOK_AHEAD_S * head.speed)
        level = abs(math.cos(math.radians(middle[1])))
        reach = min(model.field(0) / 2 / max(level, 1e-6), 30.0)
        turns = 0.0 if status == SEARCHING else way_round(across.low, across.high, middle[0], reach)
        middle = middle[0] + turns, middle[1]
        before = self._angles(estimator, status, time - hold, middle[0])
        after = self._angles(estimator, status, time + hold, middle[0])
        self.diverted = turns != 0.0
        if self.detour.count:
            before, middle, after = self._round_cones(
                estimator, status, time, (head.angle, pitch), before, middle, after
            )
        azimuth, off = _through(before[0], middle[0], after[0], hold, across, level), middle[0] - head.angle
        if not model.over_the_top:
            path = direction(*before), direction(*middle), direction(*after)
            ahead = self.zenith.lead(model, across, head.angle, path, hold) if lead else 0.0
            if ahead:
                azimuth = Goal(middle[0] + ahead, math.copysign(LEAD_SPEED * across.max_speed, ahead), 0.0, level)
            before, after = (0.0, pitch_meanwhile(before[1], off)), (0.0, pitch_meanwhile(after[1], off))
            middle = middle[0], pitch_meanwhile(middle[1], off)
        if level < ZENITH_PX / model.focal_px and not (lead and self.zenith.side):
            azimuth = Goal(head.angle, 0.0, 0.0, level)
        return azimuth, _through(before[1], middle[1], after[1], hold, up, 1.0)

    @compiled
    def _angles(self, estimator: Estimator, status: int, time: float, azimuth: float) -> Pair:
        model, (x, y) = estimator.model, self.aim.at(time)
        x, y = x / model.focal_px, y / model.focal_px
        if status == SEARCHING:
            x, y = self.search.offset(time - self.aim.time, (model.field(0), model.field(1)))
        bearing = estimator.target.bearing_at(time + time - model.exposure(time))
        if self.parking.parked and status == TRACKING:
            bearing = self.parking.bearing()
        return goal(bearing, model.ray(x, y), azimuth, model.over_the_top)

    @compiled
    def _round_cones(
        self, estimator: Estimator, status: int, time: float, head: Pair, before: Pair, middle: Pair, after: Pair
    ) -> tuple[Pair, Pair, Pair]:
        """Slides along a cone's edge while that keeps the target in view, and otherwise goes to where it comes out."""
        depth, model = -self.detour.clearance(middle), estimator.model
        if status not in (TRACKING, SEARCHING) and depth > 0.4 * min(model.field(0), model.field(1)):
            for n in range(1, round(LONGEST_WAIT_S / EXIT_STEP_S)):
                later = self._angles(estimator, status, time + n * EXIT_STEP_S, middle[0])
                if self.detour.clearance(later) > 0.0:
                    before = middle = after = later
                    break
        before, middle, after = self.detour.outside(before), self.detour.outside(middle), self.detour.outside(after)
        waypoint = self.detour.towards(head, middle)
        self.diverted |= depth > 0.0 or waypoint != middle
        return (before, middle, after) if waypoint == middle else (waypoint, waypoint, waypoint)


@compiled
def _through(before: float, middle: float, after: float, seconds: float, limits: Limits, on_sky: float) -> Goal:
    speed, acceleration = (after - before) / (2 * seconds), (after - 2 * middle + before) / seconds**2
    return Goal(middle, bound(speed, limits.max_speed), bound(acceleration, limits.max_acceleration / 2), on_sky)
