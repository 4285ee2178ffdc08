"""Notices when the head, and not the target, swings the target to and fro in the frame."""

import math

from gimbal.control.records import Record, layout
from tracker.compiling import compiled

SWINGS = layout(
    backwards=bool,  # which way the error is swinging
    began=float,
    start=float,
    farthest=float,
    last_size=float,
    target_speeds=(float, 2),  # the lowest and highest in this swing
    error_speeds=(float, 2),
    count=int,
    caution=float,
)
RINGING_SWINGS = 5
SLOWEST_SWING = 4.0  # dead times
MOST_CAUTION = 6.0
RECOVERY = 8.0  # seconds over which caution wears off


@compiled
def watch(
    swings: Record, time: float, error: float, error_speed: float, head_speed: float, least: float, dead_time: float
) -> bool:
    """Counts quick swings, larger than `least`, that do not die away. Each past the first few raises `caution`."""
    target_speeds, error_speeds = swings.target_speeds, swings.error_speeds
    if time - swings.began > SLOWEST_SWING * dead_time:
        swings.count = 0
    swings.farthest = min(swings.farthest, error) if swings.backwards else max(swings.farthest, error)
    size = abs(swings.farthest - swings.start)
    if abs(error - swings.farthest) > max(least, size / 4):
        own_doing = error_speeds[1] - error_speeds[0] > 1.3 * (target_speeds[1] - target_speeds[0])
        lasting = own_doing and size > 0.7 * swings.last_size
        swings.count = min(swings.count + 1, RINGING_SWINGS + 1) if lasting else max(swings.count - 1, 0)
        if lasting and swings.count >= RINGING_SWINGS:
            swings.caution = min(swings.caution + 0.7, MOST_CAUTION)
        swings.backwards, swings.began, swings.last_size = not swings.backwards, time, size
        swings.start, swings.farthest = swings.farthest, error
        target_speeds[0] = error_speeds[0] = math.inf
        target_speeds[1] = error_speeds[1] = -math.inf
    for span, speed in ((target_speeds, head_speed + error_speed), (error_speeds, error_speed)):
        span[0], span[1] = min(span[0], speed), max(span[1], speed)
    return swings.count >= RINGING_SWINGS


@compiled
def relax(swings: Record, seconds: float) -> None:
    swings.caution *= math.exp(-seconds / RECOVERY)
