"""Where a head would point along a flight: late by its delays, and within its speeds, accelerations and travel.

It is a sketch of the closed loop that takes milliseconds, so that a plan can try many places to stand.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from drivers.specs import AxisSpec
from gimbal.messages.orders import COMMAND_LIFETIME_S
from gimbal.rig import Rig

_NOTICING_S = 0.03  # how long the estimator takes to see a change of speed, beyond the rig's delays
_QUICKEST_S = 0.2  # even on a quick rig, it takes this long to believe a launch from rest
_BRAKING = 0.8  # share of the acceleration that the controller and the gate count on
_LEADS_ABOVE = 45.0  # degrees of pitch, from which the controller turns azimuth ahead of the target


class Pointing(NamedTuple):
    target: np.ndarray  # azimuth and pitch, in the head's degrees
    head: np.ndarray
    off_centre: np.ndarray  # degrees that the target is right of and above the camera's axis


def delay_s(rig: Rig) -> float:
    """From a change in the target's motion to the head's answer."""
    delays_ms = rig.camera.latency_ms + rig.head.command_delay_ms + rig.head.response_time_ms
    return max(delays_ms / 1000 + rig.camera.period + _NOTICING_S, _QUICKEST_S)


def angles_of(points: np.ndarray) -> np.ndarray:
    """Unwrapped azimuth, and pitch."""
    right, ahead, up = points.T
    return np.degrees([np.unwrap(np.arctan2(right, ahead)), np.arctan2(up, np.hypot(right, ahead))]).T


def point(rig: Rig, points: np.ndarray, step_s: float, *, cued: bool = False) -> Pointing:
    """`points` are right, ahead and up, `step_s` apart. A head that is `cued` knows the flight beforehand."""
    target = angles_of(points)
    wanted = target.copy() if cued else angles_of(_foreseen(points, step_s, delay_s(rig)))
    turns = _turns_into_travel(target[:, 0], rig.head.azimuth)
    target[:, 0] += turns
    wanted[:, 0] += turns
    head = np.column_stack([_follow(wanted[:, n], axis, step_s) for n, axis in enumerate(rig.head.axes)])
    if (high := target[:, 1] > _LEADS_ABOVE).any():  # halfway between a head that lags and one that leads as much
        head[high, 0] += (_follow(wanted[::-1, 0], rig.head.azimuth, step_s)[::-1] - head[:, 0])[high] / 2
    aside, pitch, aim = np.radians([target[:, 0] - head[:, 0], target[:, 1], head[:, 1]])
    level = np.cos(pitch) * np.cos(aside)
    ahead = level * np.cos(aim) + np.sin(pitch) * np.sin(aim)
    across = np.cos(pitch) * np.sin(aside), np.sin(pitch) * np.cos(aim) - level * np.sin(aim)
    return Pointing(target, head, np.degrees(np.arctan2(across, ahead)).T)


def _foreseen(points: np.ndarray, step_s: float, delay: float) -> np.ndarray:
    """Each point as it was expected, from the position and velocity `delay` earlier."""
    rows = np.arange(len(points))
    then = np.maximum(rows - delay / step_s, 0)
    ahead = points + np.gradient(points, step_s, axis=0) * delay
    expected = np.column_stack([np.interp(then, rows, axis) for axis in ahead.T])
    return np.where((then > 0)[:, None], expected, points)


def _turns_into_travel(azimuths: np.ndarray, axis: AxisSpec) -> float:
    low, high = axis.travel
    return min((0.0, -360.0, 360.0), key=lambda turn: np.sum((azimuths + turn < low) | (azimuths + turn > high)))


def _follow(angles: np.ndarray, axis: AxisSpec, step_s: float) -> np.ndarray:
    """Exactly, but for the spells from when a limit bites until the axis has caught up."""
    wanted = np.clip(angles, *axis.travel)
    speeds = np.diff(wanted, prepend=2 * wanted[0] - wanted[1]) / step_s
    fastest, most = axis.max_speed, axis.max_acceleration * step_s
    (low, high), braking = axis.travel, _BRAKING * axis.max_acceleration
    coast = braking * COMMAND_LIFETIME_S

    def approach(room: Any) -> Any:
        """The speed from which the gate can still stop the axis in this many degrees."""
        return (coast**2 + 2 * braking * abs(room)) ** 0.5 - coast

    allowed = np.minimum(approach(np.where(speeds > 0, high, low) - wanted + speeds * step_s), fastest)
    beyond = np.flatnonzero((np.abs(speeds) > allowed) | (np.abs(np.diff(speeds, prepend=speeds[0])) > most))
    head, row = wanted.copy(), 1
    while (spell := np.searchsorted(beyond, row)) < len(beyond):
        start = int(beyond[spell])
        angle, speed = float(head[start - 1]), min(max(float(speeds[start - 1]), -fastest), fastest)
        for row in range(start, len(wanted)):
            goal, rate = wanted.item(row), speeds.item(row)
            behind = goal - rate * step_s - angle
            closing = min(math.sqrt(2 * braking * abs(behind)), abs(behind) / step_s)
            asked = rate + math.copysign(closing, behind)
            asked = math.copysign(min(abs(asked), fastest, approach((high if asked > 0 else low) - angle)), asked)
            speed += min(max(asked - speed, -most), most)
            head[row] = angle = angle + speed * step_s
            if abs(goal - angle) < 1e-3 and abs(rate - speed) < most:
                break
        row += 1
    return np.clip(head, *axis.travel)
