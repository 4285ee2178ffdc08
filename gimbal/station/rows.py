"""One frame's row of telemetry."""

import math

from drivers import Frame, HeadState
from gimbal.follower import Follower
from gimbal.messages.telemetry import SKIPPED, Cycle, Row

_NO_PAIR = (math.nan, math.nan)


def row_of(
    cycle: Cycle, frame: Frame, follower: Follower, head: HeadState | None, now: float, step_ms: float | None
) -> Row:
    """`step_ms` is None for a frame that was skipped."""
    step, head = None if step_ms is None else cycle.step, head or HeadState(time=now)
    arrival = now if frame.arrival is None else frame.arrival
    timing = frame.index, frame.time, arrival, now, cycle.time, math.nan if step_ms is None else step_ms
    speeds = [math.nan if speed is None else speed for speed in (head.azimuth_speed, head.pitch_speed)]
    seen: tuple[object, ...]
    law: tuple[float, ...]
    if step:
        seen = step.status, step.confidence, *step.head, *speeds, *(step.box or _NO_PAIR * 2)
        law = *(step.deviation or _NO_PAIR), *step.theta, *step.omega, *step.alpha, *step.gamma
        law += step.azimuth_speed, step.pitch_speed
    else:
        seen = SKIPPED if step_ms is None else "lost", 0.0, *follower.head_at(frame.time), *speeds, *_NO_PAIR * 2
        law = _NO_PAIR * 6
    sent = cycle.command.azimuth_speed, cycle.command.pitch_speed, *((step and step.bearing) or _NO_PAIR)
    limits = cycle.limited_by, step.gamma_override if step else ""
    return Row._make((*timing, cycle.mode.value, *seen, *follower.aim, *law, *sent, *limits))
