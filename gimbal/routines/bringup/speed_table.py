"""Measures the true speed of each code of a head that takes codes, on both axes at once."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from drivers import Frame
from gimbal.errors import InputError
from gimbal.messages.progress import Progress
from gimbal.rig import Pair
from gimbal.routines.bringup.fitting import ResponseFit
from gimbal.routines.bringup.motion import STILL, Mover
from gimbal.routines.bringup.scene_lock import BlankSceneError, SceneLock
from gimbal.safety.gate import AXES
from gimbal.station.routine import Routine

Angles = Callable[[SceneLock], np.ndarray]
_WINDOW_S, _LONGEST_WINDOW_S = 0.4, 2.5
_LEAST_PIXELS = 4  # of travel in a window
_ENCODER_TRAVEL = 2.0  # degrees in a window, above which even a coarse encoder can overrule the picture
_LINGER = 1.5  # degrees from the start within which slow codes keep their direction, to spare the backlash


@dataclass
class _Axis:
    levels: list[float]  # as stated
    response: ResponseFit
    measured: list[float]
    side: float = 1.0
    done: bool = False

    @property
    def ratio(self) -> float:
        return self.measured[-1] / self.levels[len(self.measured) - 1] if self.measured else self.response.gain

    @property
    def expected(self) -> float:
        return self.levels[len(self.measured)] * self.ratio


def measure_speeds(
    mover: Mover,
    report: Progress,
    responses: list[ResponseFit],
    lock_on: Callable[[Frame], SceneLock],
    angles_of: Angles,
    pixel: float,
    swing: float,
) -> Routine[tuple[dict[str, Any], list[str]]]:
    """The rig file's new tables, and remarks.

    `pixel` is the degrees in one measured pixel. A code that needs more than `swing` degrees is not run.
    """
    head = mover.rig.head
    axes = [
        _Axis(head.speed_levels(spec)[1:].tolist() if spec.speeds else [], response, [])
        for spec, response in zip(head.axes, responses, strict=True)
    ]
    latency = mover.rig.camera.latency_ms / 1000
    while True:
        for axis in axes:
            axis.done |= len(axis.measured) == len(axis.levels)
        slowest = min((axis.expected for axis in axes if not axis.done), default=math.inf)
        window = max(_WINDOW_S, 6 * mover.rig.camera.period, min(_LEAST_PIXELS * pixel / slowest, _LONGEST_WINDOW_S))
        waits, speeds = [0.0], [0.0, 0.0]
        for index, axis in enumerate(axes):
            if axis.done:
                continue
            response, speed = axis.response, axis.expected
            # The gate ramps the stated speed; a head that is faster than stated needs longer.
            late_ramp = 2 * abs(speed - speed / axis.ratio) / response.acceleration
            wait = max(response.delay, 0) + 5 * response.lag + late_ramp + min(2 * response.backlash / speed, 2) + 0.05
            travel = speed * (wait + window + latency) + speed**2 / head.axes[index].max_acceleration
            axis.done = travel > swing
            if not axis.done:
                offset = mover.offset()[index]
                if abs(offset + axis.side * travel) > _LINGER:
                    axis.side = -math.copysign(1, offset)
                speeds[index] = axis.side * axis.levels[len(axis.measured)]
                waits.append(wait)
        if all(axis.done for axis in axes):
            break
        code = max(len(axis.measured) for axis in axes)
        report(code / max(len(axis.levels) for axis in axes), f"Measuring speed code {code + 1}")
        true_speeds = yield from _run(mover, (speeds[0], speeds[1]), max(waits), window, lock_on, angles_of)
        for name, axis, true in zip(AXES, axes, true_speeds, strict=True):
            if not axis.done:
                _take(name, axis, true * axis.side)
    yield from mover.run(STILL, 2.0, lambda: mover.sent == STILL)
    return _tables(mover, axes, swing)


def _run(
    mover: Mover, speeds: Pair, wait: float, window: float, lock_on: Callable[[Frame], SceneLock], angles_of: Angles
) -> Routine[np.ndarray]:
    """Each axis's steady speed; NaN where it could not be told."""
    yield from mover.run(speeds, 5.0, lambda: mover.sent == speeds or bool(mover.limited_by))
    steady, changes, reported = mover.now() + wait, len(mover.commands), len(mover.reports)
    yield from mover.run(speeds, wait)
    first = yield from mover.next_frame(speeds, steady)
    lock = None
    with suppress(BlankSceneError):
        lock = lock_on(first)
        mover.on_frame = lock.follow
    yield from mover.next_frame(speeds, first.time + window)
    mover.on_frame = None

    result = np.full(2, np.nan)
    if lock and len(lock.times) >= 4 and not lock.missed:
        result = np.polyfit(np.subtract(lock.times, steady), angles_of(lock), 1)[0]
    reports = [(r.time - steady, r.azimuth, r.pitch) for r in mover.reports[reported:] if r.time >= steady]
    if mover.home and len(reports) >= 3:
        table = np.array(reports, float)
        counted = np.polyfit(table[:, 0], table[:, 1:], 1)[0]
        misread = (np.abs(counted) * window > _ENCODER_TRAVEL) & (np.abs(result - counted) > 0.03 * np.abs(counted))
        result = np.where(np.isnan(result) | misread, counted, result)
    for axis in range(2):
        if any(command[1 + axis] != speeds[axis] for command in mover.commands[changes - 1 :]):
            result[axis] = np.nan  # the gate braked it
    return result


def _take(name: str, axis: _Axis, speed: float) -> None:
    if not axis.measured and speed < 0.02 * axis.expected:
        raise InputError(
            f"The {name} axis stands still at its slowest speed code. "
            "Leave that code out (slowest_code = 1 for Pelco-D), and calibrate again."
        )
    if speed > 0.5 * (axis.measured[-1] if axis.measured else 0):
        axis.measured.append(speed)
    else:
        axis.done = True


def _tables(mover: Mover, axes: list[_Axis], swing: float) -> tuple[dict[str, Any], list[str]]:
    values, remarks = {}, []
    for name, axis, spec in zip(AXES, axes, mover.rig.head.axes, strict=True):
        if not spec.speeds:
            continue
        count = len(axis.measured)
        known = dict(zip(axis.levels, axis.measured, strict=False))
        table = np.maximum.accumulate([known.get(speed, speed * axis.ratio) for speed in spec.speeds])
        values[f"head.{name}.speeds"] = [float(f"{speed:.4g}") for speed in table]
        if count < len(spec.speeds):
            remarks.append(
                f"{count} of {len(spec.speeds)} {name} speeds were measured. The faster ones are above max_speed, "
                f"or could not be measured within {swing:g}° and the limits, and were scaled like the last."
            )
    return values, remarks
