"""The doctor's look at a rig's cue. A vehicle that is not yet switched on is a caution, and no failure."""

import math
from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np

from gimbal.cues.predicted import Predicted
from gimbal.cues.reported import Reported
from gimbal.cues.site import towards
from gimbal.errors import InputError
from gimbal.messages.cues import Cue
from gimbal.rig import Rig
from gimbal.sim.clock import Clock
from gimbal.station.opening import Parts
from gimbal.station.readiness import Check, Level

Findings = Iterator[tuple[str, Check]]
_LISTEN_S, _ENOUGH = 4.0, 5
_SLOWEST_HZ = 1.8
_BELOW_LEVEL = -3.0  # degrees


def check_cue(parts: Parts) -> Findings:
    with ExitStack() as stack:
        try:
            cue = parts.cue(stack)
        except InputError as error:
            yield "Cue", Check(Level.NO_GO, "unusable", str(error))
            return
        if isinstance(cue, Predicted):
            yield from _predicted(cue, parts.setup.rig, parts.clock.now())
        elif cue:
            yield from _reported(cue, parts.clock)


def _predicted(cue: Predicted, rig: Rig, now: float) -> Findings:
    assert rig.alignment
    cue.poll(now)
    point = cue.point(-math.inf)
    azimuth, pitch = towards(rig.alignment, point)
    where = f"it begins {math.hypot(*point):,.0f} m away, at azimuth {azimuth:.1f}°, pitch {pitch:.1f}°; {cue.note}"
    if problem := cue.problem(now):
        yield "Cue", Check(Level.NO_GO, problem, "Correct the time in cue.path.start.")
    elif any(rig.within_travel(azimuth + turn, pitch) for turn in (-360, 0, 360)):
        yield "Cue", Check(Level.GO, where)
    else:
        yield "Cue", Check(Level.CAUTION, where, "That is outside the travel limits. Check where the path is placed.")


def _reported(cue: Reported, clock: Clock) -> Findings:
    heard, end = list[Cue](), clock.now() + _LISTEN_S
    while clock.now() < end and (len(heard) < _ENOUGH or cue.silence(clock.now())):
        clock.sleep(0.02)
        heard += cue.poll(clock.now())
    if why := cue.silence(clock.now()):
        yield "Cue", Check(Level.CAUTION, "bad", f"{cue.name}: {why}.")
        return
    rate = 1 / max(float(np.median(np.diff([each.time for each in heard]))), 1e-3) if len(heard) > 1 else 1 / _LISTEN_S
    slow = "That is slow for a target that turns. Have it send its position 4 times a second or more."
    level, advice = (Level.GO, "") if rate >= _SLOWEST_HZ else (Level.CAUTION, slow)
    yield "Cue", Check(level, f"{cue.name}, {rate:.1f} positions a second", advice)
    if (last := heard[-1]).problem:
        yield "Cue's target", Check(Level.CAUTION, "not placed", f"{last.problem.capitalize()}.")
        return
    where = (
        f"{last.range:,.0f} m away and {last.up:+,.0f} m up, at azimuth {last.azimuth:.1f}°, pitch {last.pitch:.1f}°"
    )
    if last.up < min(-10, last.range * math.radians(_BELOW_LEVEL)):
        yield "Cue's target", Check(Level.CAUTION, where, "Is it really that far below? If not, zero the cue.")
    else:
        yield "Cue's target", Check(Level.GO, where)
