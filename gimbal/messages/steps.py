"""What the Controller and the Follower make of one frame."""

from dataclasses import dataclass
from typing import Literal

from gimbal.rig import Pair
from tracker.boxes import Box

Status = Literal["tracking", "coasting", "searching", "cued", "lost"]


@dataclass(frozen=True, kw_only=True, slots=True)
class Decision:
    """What one step decided. Pairs are (azimuth, pitch), in degrees and seconds."""

    azimuth_speed: float
    pitch_speed: float
    status: Status
    gamma: Pair  # as chosen; for the pid law, its proportional gain times the frame period
    gamma_override: str  # what took precedence over γ, if anything
    theta: Pair  # the state that γ was chosen for; the predictive law's is for when the command will act
    omega: Pair
    alpha: Pair
    deviation: Pair | None  # from the aim point, as measured in this frame
    bearing: Pair | None  # the target's, at exposure
    head: Pair  # at exposure
    ringing: bool


@dataclass(frozen=True, kw_only=True, slots=True)
class Step(Decision):
    box: Box | None  # None unless tracking
    confidence: float
    reason: str  # why not tracking
    acquired: bool  # automatic acquisition took a new target in this frame
    slip: Pair = (0.0, 0.0)  # pixels by which the box's centre was moved on the target, as when a canopy opens
