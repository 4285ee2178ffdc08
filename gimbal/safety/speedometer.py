"""How fast an axis really turns, against what it is told."""

import math

from gimbal.platform.structs import Struct
from gimbal.safety.travel import Travel
from tracker.compiling import compiled

WINDOW_S = 0.08
WORST_SCALE = 10.0
_SLACK, _SLACK_SHARE = 0.12, 1.2  # for coarse encoders, and for reports whose times are rough
_ENOUGH = 0.4  # degrees of gentle travel that show the scale
_ROUNDED_BELOW, _MARGIN_POWER = 1.08, 1.3
_UNSEEN_SCALE = 2.0  # until the axis has been seen to turn


class Speedometer(Struct):
    """An axis that outruns its commands may be at its acceleration limit, which hides by how much.

    So the worst is assumed until it has been seen to turn gently.
    """

    scale: float  # the most that true speed over commanded may be; at least 1
    seen: float  # the same, without the margin
    excess: float  # the speed, if it was more than the commands explain; else 0
    time: float  # at which this window began
    angle: float
    speed: float  # in the last one
    moved: float  # degrees, in the gentle windows since the scale was set
    told: float

    def __init__(self) -> None:
        self.scale, self.angle, self.seen = _UNSEEN_SCALE, math.nan, 1.0

    @compiled
    def take(self, time: float, angle: float, travel: Travel, lag: float) -> None:
        start, seconds, moved = self.time, time - self.time, angle - self.angle
        if seconds < WINDOW_S and not math.isnan(moved):
            return
        before, self.speed, self.time, self.angle = self.speed, moved / max(seconds, WINDOW_S), time, angle
        most, side = 0.0, 1 if moved > 0 else 0
        for delay in (0.0, lag, 2 * lag + 0.02):
            most = max(most, abs(travel.between(start - delay, time - delay)[side]))
        self.excess = self.speed if abs(moved) > _SLACK_SHARE * self.seen * most + _SLACK else 0.0
        if self.excess:
            self.scale, self.seen, self.moved, self.told = WORST_SCALE, WORST_SCALE, 0.0, 0.0
        elif abs(self.speed - before) < travel.acceleration * seconds / 3:
            down, up = travel.between(start - lag, time - lag)
            self.moved, self.told = self.moved + abs(moved), self.told + abs(down + up)
            if min(self.told, self.moved) > _ENOUGH + abs(moved):
                ratio, self.moved, self.told = self.moved / self.told, 0.0, 0.0
                self.seen = min(ratio, WORST_SCALE) if ratio > _ROUNDED_BELOW else 1.0
                self.scale = self.seen**_MARGIN_POWER
