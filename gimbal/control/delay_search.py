"""Finds a video delay that is too far from the rig file's for `mismatch` to close in on.

A target's path is smooth and a head's is not. So, of a row of candidate delays, the true one is that which leaves
the smoothest bearing when the head's angles at that moment are added to the offsets in the frames.
"""

import math

from gimbal.control.head_model import motion_at
from gimbal.control.records import Record, layout
from tracker.compiling import compiled

MOST_CANDIDATES = 65
MEMORY = 2.0  # seconds
CLEARLY_SMOOTHER = 0.4  # of the roughness that the candidates next to the delay in use leave

SEARCH = layout(
    count=int,
    spacing=float,
    seen=int,
    stamps=(float, 3),  # newest first
    bearings=(float, (MOST_CANDIDATES, 2, 3)),
    roughness=(float, MOST_CANDIDATES),
)


@compiled
def candidate(search: Record, index: int) -> float:
    return (index - search.count // 2) * search.spacing


@compiled
def look(
    search: Record, axes: Record, stamp: float, offsets: tuple[float, float], level: float, in_use: float, noise: float
) -> int:
    """Takes the target's angles from the head's, and their variance. Returns a far better candidate, or -1."""
    t0, t1, t2 = search.stamps[0] - stamp, search.stamps[1] - stamp, search.stamps[2] - stamp
    w0, w1, w2 = t1 * t2 / (t1 - t0) / (t2 - t0), t0 * t2 / (t0 - t1) / (t2 - t1), t0 * t1 / (t0 - t2) / (t1 - t2)
    amplification, kept = 1.0 + w0**2 + w1**2 + w2**2, math.exp(t0 / MEMORY)
    best, nearby = 0, math.inf
    for index in range(search.count):
        delay, rough = candidate(search, index), 0.0
        for axis in range(2):
            past = search.bearings[index, axis]
            bearing = motion_at(axes[axis], stamp - delay).angle + offsets[axis]
            rough += ((bearing - w0 * past[0] - w1 * past[1] - w2 * past[2]) * (1.0 if axis else level)) ** 2
            past[0], past[1], past[2] = bearing, past[0], past[1]
        search.roughness[index] = search.roughness[index] * kept + rough / amplification if search.seen >= 3 else 0.0
        if search.roughness[index] < search.roughness[best]:
            best = index
        if abs(delay - in_use) <= search.spacing:
            nearby = min(nearby, search.roughness[index])
    search.stamps[0], search.stamps[1], search.stamps[2] = stamp, search.stamps[0], search.stamps[1]
    search.seen += 1
    return best if search.roughness[best] + 2.0 * noise < CLEARLY_SMOOTHER * nearby else -1


@compiled
def speed(search: Record, index: int, axis: int) -> float:
    """The target's recent speed, if this candidate is right."""
    past = search.bearings[index, axis]
    return (past[0] - past[2]) / (search.stamps[0] - search.stamps[2])
