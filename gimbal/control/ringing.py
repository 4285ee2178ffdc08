"""Notices when the target swings from side to side of the aim point at the pace of the loop's own delay."""

import math

from gimbal.control.records import Record, compiled, layout

SWINGS = layout(side=float, began=float, peak=float, last_peak=float, count=int, caution=float)
RINGING_SWINGS = 6
RECOVERY = 8.0  # seconds over which caution wears off


@compiled
def watch(swings: Record, time: float, error: float, threshold: float, dead_time: float, seconds: float) -> bool:
    """Counts quick swings beyond `threshold` that do not die away. Each one past the first few raises `caution`."""
    swings.caution *= math.exp(-seconds / RECOVERY)
    if time - swings.began > 3.0 * dead_time:
        swings.count = 0
    if abs(error) > threshold and error * swings.side <= 0.0:
        swings.count = swings.count + 1 if swings.peak > 0.7 * swings.last_peak else swings.count // 2
        swings.side, swings.began = math.copysign(1.0, error), time
        swings.last_peak, swings.peak = swings.peak, 0.0
        if swings.count >= RINGING_SWINGS:
            swings.caution = min(swings.caution + 0.5, 6.0)
    swings.peak = max(swings.peak, abs(error))
    return swings.count >= RINGING_SWINGS
