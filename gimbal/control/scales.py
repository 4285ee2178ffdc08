"""The lengths and times by which a rig's loop is measured."""

import math

from gimbal.rig import Rig
from tracker.compiling import compiled

LAWS = ("predictive", "paper", "pid", "literal")  # the last is the paper's Algorithm 1, for experiments
PREDICTIVE, PAPER, PID, LITERAL = range(4)


def pixel(rig: Rig) -> float:
    """Degrees that a pixel spans at the centre of the image."""
    return math.degrees(1 / rig.camera.focal_px)


def dead_time(rig: Rig) -> float:
    """Seconds from the target moving to the head answering it."""
    delays_ms = rig.camera.latency_ms + rig.head.command_delay_ms + rig.head.response_time_ms
    return delays_ms / 1000 + rig.camera.period / 2


def pace(rig: Rig, law: str) -> float:
    return paced(LAWS.index(law), rig.camera.period, dead_time(rig))


@compiled
def paced(law: int, period: float, dead_time: float) -> float:
    """The T of γθ/T: the frame period, stretched on rigs so slow that every γ would otherwise be too high."""
    return period if law == LITERAL else max(period, dead_time / (10 if law == PREDICTIVE else 3))
