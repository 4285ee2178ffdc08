"""One frame's row of telemetry."""

import math

import numpy as np

from drivers import Frame, HeadState
from gimbal.follower import Follower
from gimbal.messages.compass import compass_angles
from gimbal.messages.telemetry import SKIPPED, Cycle, Row

_NO_PAIR = (math.nan, math.nan)


def row_of(
    cycle: Cycle,
    frame: Frame,
    follower: Follower,
    head: HeadState | None,
    now: float,
    step_ms: float | None,
    cue: tuple[float, ...],
) -> Row:
    """`step_ms` is None for a frame that was skipped. `cue` has the last four columns."""
    known = head is not None or not follower.rig.reports_position
    step, head = None if step_ms is None else cycle.step, head or HeadState(time=now)
    arrival = now if frame.arrival is None else frame.arrival
    timing = frame.index, frame.time, arrival, now, cycle.time, math.nan if step_ms is None else step_ms
    speeds = [math.nan if speed is None else speed for speed in (head.azimuth_speed, head.pitch_speed)]
    pointing = step.head if step else follower.head_at(frame.time)
    seen: tuple[object, ...]
    law: tuple[float, ...]
    if step:
        seen = step.status, step.confidence, *pointing, *speeds, *(step.box or _NO_PAIR * 2)
        law = *(step.deviation or _NO_PAIR), *step.theta, *step.omega, *step.alpha, *step.gamma
        law += step.azimuth_speed, step.pitch_speed
    else:
        seen = SKIPPED if step_ms is None else "lost", 0.0, *pointing, *speeds, *_NO_PAIR * 2
        law = _NO_PAIR * 6
    sent = cycle.command.azimuth_speed, cycle.command.pitch_speed, *((step and step.bearing) or _NO_PAIR)
    limits = cycle.limited_by, step.gamma_override if step else ""
    true = _NO_PAIR * 2
    if known and (alignment := follower.rig.alignment):
        true = tuple(np.transpose(compass_angles(alignment, *np.transpose([sent[2:], pointing]))).ravel().tolist())
    slip = step.slip if step and step.box else _NO_PAIR
    return Row._make((*timing, cycle.mode.value, *seen, *follower.aim, *law, *sent, *limits, *true, *slip, *cue))
