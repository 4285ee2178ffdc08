"""Turning azimuth ahead of a target that will pass the zenith faster than it can follow.

The head then reaches the azimuth of the closest approach together with the target, which leaves a third of the error
of waiting for it. The side, once chosen, is kept, so that a pass dead overhead turns the head only once.
"""

import math

from gimbal.control.limits import Limits
from gimbal.control.rig_model import RigModel
from gimbal.geometry import Vector
from gimbal.platform.structs import Struct
from tracker.compiling import compiled

LEAD_HEIGHT = math.sin(math.radians(45))
LEAD_SPEED = 0.9  # of the top speed
LEAD_FIELDS = 0.4  # the lead itself never puts the target out of the picture
SLOWEST_PASS_PX = 30.0  # px/s; a slower target near the zenith may be hovering


class ZenithPass(Struct):
    side: float  # which way azimuth is turning, or 0

    @compiled
    def lead(
        self, model: RigModel, axis: Limits, azimuth: float, path: tuple[Vector, Vector, Vector], seconds: float
    ) -> float:
        """Degrees by which azimuth should run ahead. `path` is the target before, now and later, `seconds` apart."""
        before, (x, y, z), later = path
        speed_x, speed_y = (later[0] - x) / seconds, (later[1] - y) / seconds
        speed = math.hypot(speed_x, speed_y) + 1e-12
        to_go, miss = -(x * speed_x + y * speed_y) / speed, (y * speed_x - x * speed_y) / speed
        slowing = (math.hypot(x - before[0], y - before[1]) / seconds - speed) / seconds
        # A climbing rocket heads for the zenith too, but ever more slowly.
        falls_short = slowing * to_go > speed**2 / 2 and not (self.side and to_go < math.radians(model.field(1)))
        if z < LEAD_HEIGHT or to_go <= 0.0 or falls_short or speed < SLOWEST_PASS_PX / model.focal_px:
            self.side = 0.0
            return 0.0
        side = self.side if self.side else math.copysign(1.0, miss)
        end = azimuth + side * (math.degrees(math.atan2(to_go, abs(miss))) + 90.0)
        barred = not axis.low < end < axis.high and axis.low < end - 360.0 * side < axis.high
        if barred and not self.side and abs(miss) < math.radians(model.field(1)) / 3:
            side = -side  # the other way round still keeps the target in the frame
        lead = max(math.degrees(math.atan2(to_go, side * miss)) - LEAD_SPEED * axis.max_speed * to_go / speed, 0.0)
        self.side = side if lead else 0.0
        sine = math.radians(LEAD_FIELDS * model.field(0)) / 2 / max(math.hypot(x, y), 1e-6)
        return side * (min(lead, 2 * math.degrees(math.asin(sine))) if sine < 1.0 else lead)
