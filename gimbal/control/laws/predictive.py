"""The paper's equation, on what is predicted for the time when the command will act.

The command that would keep the head on its goal is fed forward. To it is added the one that, held for a short
horizon, takes the drive's model to the closing speed: predictive functional control (Richalet, 1993).
"""

import math
from typing import NamedTuple

from gimbal.control.arithmetic import bound
from gimbal.control.drive_model import GAIN, INERTIA, LAG
from gimbal.control.head_model import HeadModel
from gimbal.control.limits import BRAKING_SHARE, Limits, closing_limit
from gimbal.platform.structs import Struct
from tracker.compiling import compiled


class Lead(NamedTuple):
    """The goal less the head, in angle, speed and acceleration."""

    theta: float
    omega: float
    alpha: float
    acceleration: float  # the goal's own
    feed_forward: float


class PredictiveLaw(Struct):
    pace: float
    hold: float  # seconds for which a command stands
    late: float  # seconds by which braking starts late
    lag_reach: float  # the horizon is the hold, plus this share of the drive's lag
    inertia_reach: float  # plus this share of its inertia times its lag
    patience: float  # commands over which a stepped head makes up for the difference between two steps
    braking: bool  # that set the last command

    @compiled
    def command(self, head: HeadModel, limits: Limits, lead: Lead, gamma: float) -> float:
        lag, limit, inertia = head.drive.values[LAG], limits.acceleration(head), head.drive.values[INERTIA]
        horizon = self.hold + lag * (self.lag_reach + self.inertia_reach * inertia)
        # The paper's γθ/T is a mean over the period. A speed that builds up from nothing must end at twice that.
        closing = 2.0 * gamma * lead.theta / max(self.pace, horizon)
        braked = self._brakeable(limit, closing, lead, self.late + inertia * lag)
        self.braking = braked != closing
        if self.braking:
            horizon = self.hold + lag * self.inertia_reach * inertia
        left = head.drive.speed_after(horizon, -lead.omega, -lead.alpha, 0.0)
        more = (braked - left) / head.drive.speed_after(horizon, 0.0, 0.0, 1.0)
        return (lead.feed_forward + braked + bound(more - braked, limit * lag)) / head.drive.values[GAIN]

    @compiled
    def resting_command(self, head: HeadModel, lead: Lead) -> float:
        """The command after which the feed-forward alone would leave no error."""
        lag = head.drive.values[LAG]
        left = lead.theta + lag * (lead.omega + head.drive.values[INERTIA] * lag * lead.alpha)
        return (lead.feed_forward + left / self.hold / self.patience) / head.drive.values[GAIN]

    @compiled
    def _brakeable(self, limit: float, closing: float, lead: Lead, late: float) -> float:
        """`closing`, cut to what lets the axis stop on a goal that is itself accelerating."""
        side = math.copysign(1.0, lead.theta)
        braking = BRAKING_SHARE * (limit + min(side * bound(lead.acceleration, limit / 2), 0.0))
        most = closing_limit(abs(lead.theta), -side * lead.omega, braking, self.hold, late + self.hold / 4)
        return bound(closing, max(most, braking * self.hold / 4))
