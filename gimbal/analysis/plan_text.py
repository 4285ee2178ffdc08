"""A plan in words, and as data."""

import datetime
import math
import time
from typing import Any

import numpy as np

from gimbal.analysis.plan import FURTHEST_M, NEAREST_M, Plan
from gimbal.analysis.plan_view import SMALLEST_PX, TIGHT, View

_POINTS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")
_MOST_FAILURES = 8
_STEEP = 75.0  # degrees of elevation
_STEEP_CLIMB = 30.0  # m/s, which only a rocket reaches
_POINTING = ("speed", "acceleration", "delay")


def headline(plan: Plan) -> str:
    view = plan.view
    worst = int(view.off_centre.argmax())
    if view.failures:
        first = view.failures[0]
        opening = "The head keeps up, but the" if view.keeps_up else "The"
        return f"{opening} shot fails at {first.from_s:,.1f} s: {first.detail}."
    reach = f"{view.off_centre[worst]:.0%} of the way to the frame's edge, at {view.shot.times[worst]:,.1f} s"
    if view.verdict == "tight":
        row = int(view.at_a_limit.argmax()) if view.off_centre[worst] <= TIGHT else worst
        return f"The shot is tight: {view.cause_at(row)[1]}, and the target gets {reach}."
    return f"The shot holds: the target gets at most {reach}."


def setting(plan: Plan) -> str:
    view, shot, standpoint = plan.view, plan.view.shot, plan.view.standpoint
    lens = " to ".join(dict.fromkeys(f"{mm:g}" for mm in shot.focal_mm))
    assumed = "" if shot.size_is_given else " (--size changes that, and has it judged)"
    side = _POINTS[round(standpoint.bearing / 45) % 8]
    return (
        f"Rig {shot.rig.name} with a {lens} mm lens, {standpoint.distance:,.0f} m {side} of {plan.anchor}, "
        f"its zero towards {view.alignment.heading % 360:.0f}°; a target of {shot.size_m:g} m{assumed}."
    )


def demands(view: View) -> list[tuple[str, str, str]]:
    """What the flight asks, beside what the rig has."""
    rows = []
    for n, (name, axis) in enumerate(zip(("Azimuth", "Pitch"), view.shot.rig.head.axes, strict=True)):
        angles = view.pointing.target[:, n]
        travel = "any" if axis.limits == "continuous" else "{:g} to {:g}".format(*axis.travel)
        rows += [
            (f"{name}, °", f"{round(angles.min())} to {round(angles.max())}", travel),
            (f"{name} speed, °/s", _peak(view, view.speeds[:, n]), f"{axis.max_speed:g}"),
            (f"{name} acceleration, °/s²", _peak(view, view.accelerations[:, n]), f"{axis.max_acceleration:g}"),
        ]
    return [
        *rows,
        ("Range, m", f"{view.ranges.min():,.0f} to {view.ranges.max():,.0f}", ""),
        ("Size, px", f"{view.size_px.min():,.1f} to {view.size_px.max():,.0f}", f"{SMALLEST_PX:g} or more"),
    ]


def _peak(view: View, values: np.ndarray) -> str:
    row = np.abs(values).argmax()
    return f"{abs(values[row]):,.1f} at {view.shot.times[row]:,.1f} s"


def failures(view: View) -> list[str]:
    lines = [f"Fails from {f.from_s:,.1f} to {f.to_s:,.1f} s: {f.detail}." for f in view.failures[:_MOST_FAILURES]]
    return lines + ([f"And {more} more."] if (more := len(view.failures) - len(lines)) else [])


def advice(plan: Plan) -> list[str]:
    view, (nearest, furthest), shot = plan.view, plan.distances, plan.view.shot
    causes, lines = {failure.cause for failure in view.failures}, []
    if nearest is None:
        lines.append(f"The head does not keep up from any distance in this direction, up to {FURTHEST_M:,.0f} m.")
    elif nearest <= NEAREST_M:
        lines.append("The head keeps up from any distance in this direction.")
    else:
        lines.append(f"Stand at least {nearest:,.0f} m from {plan.anchor}, for the head to keep up with room to spare.")
    if furthest is not None and furthest >= (nearest or 0):
        lines.append(f"Beyond {furthest:,.0f} m the target would be too small for this lens.")
    if view.size_px.min() < SMALLEST_PX:
        needed = math.ceil(shot.focal_mm[1] * SMALLEST_PX / view.size_px.min())
        lines.append(
            f"From here a lens of {needed} mm would keep the target large enough; try --focal-length {needed}."
        )
    if view.off_centre.max() > TIGHT and causes <= {*_POINTING, "small", "sun", "keep-out"}:
        if view.cued_off_centre < min(1, 0.7 * view.off_centre.max()):
            lines.append("A head that has this path as its cue leads the target, and could hold it from here.")
        shorter = math.floor(shot.focal_mm[0] * TIGHT / view.off_centre.max())
        large_enough = view.size_px.min() * shorter / shot.focal_mm[1] >= SMALLEST_PX
        if large_enough and not shot.rig.recording_camera and not view.at_a_limit.any():
            lines.append(f"A lens of {shorter} mm would leave room from here; try --focal-length {shorter}.")
    return [*lines, *_overhead(view), *_end_on(view), _sun(view)]


def _overhead(view: View) -> list[str]:
    """No flight keeps to its prediction, and at the zenith no azimuth axis keeps up."""
    row = int(view.compass[:, 1].argmax())
    if view.compass[row, 1] < _STEEP or not view.keeps_up:
        return []
    aside = view.ranges[row] * math.cos(math.radians(view.compass[row, 1]))
    return [
        f"It climbs to {view.compass[row, 1]:.0f}° at {view.shot.times[row]:,.1f} s: a flight that strays "
        f"{aside:,.0f} m towards the camera would pass overhead, where azimuth cannot keep up."
    ]


def _end_on(view: View) -> list[str]:
    """The plan takes the longest side to face the camera, but a rocket points where it flies."""
    shot = view.shot
    velocities = np.gradient(shot.points, shot.step_s, axis=0)
    speeds = np.maximum(np.linalg.norm(velocities, axis=1), 1e-9)
    across = np.linalg.norm(np.cross(velocities, shot.points - view.standpoint.offset), axis=1) / speeds / view.ranges
    hidden = (velocities[:, 2] > _STEEP_CLIMB) & (view.size_px >= SMALLEST_PX) & (view.size_px * across < SMALLEST_PX)
    if not (shot.size_is_given and hidden.any()):
        return []
    return [
        f"From {shot.times[hidden.argmax()]:,.1f} s a rocket is seen so nearly end on that its length is under "
        f"{SMALLEST_PX:g} px. Stand further back, or have this path as the cue."
    ]


def _sun(view: View) -> str:
    if view.standpoint.spot is None:
        return "The sun was not checked: give --pad LAT,LON and --time."
    if not view.alignment.sun_margin:
        return "The sun was not checked: the rig's sun_margin is 0."
    start = view.shot.start_utc
    day = time.time() + 86_400 if start is None else start
    date = f"{_utc(day + view.standpoint.spot[1] * 240):%Y-%m-%d}"  # by the sun, as the crew counts days
    spells = " or ".join(f"from {_on(date, a)} to {_on(date, b)}" for a, b in view.sunny_starts(day))
    that_day = f"the sun is in the way of a start {spells} UTC" if spells else "the sun is never in the way"
    if start is None:
        return f"Tomorrow, {date}, {that_day}; --time checks another day."
    return f"On {date} {that_day}. This plan starts at {_on(date, start + 30)} UTC; --time changes that."


def _on(date: str, unix_time: float) -> str:
    """With its own date, if by UTC that is another."""
    return f"{_utc(unix_time):%Y-%m-%d %H:%M}".removeprefix(f"{date} ")


def _utc(unix_time: float) -> datetime.datetime:
    return datetime.datetime.fromtimestamp(unix_time, datetime.UTC)


def as_data(plan: Plan) -> dict[str, Any]:
    view, clearance = plan.view, float(plan.view.sun_clearance.min())
    return {
        "verdict": view.verdict,
        "summary": headline(plan),
        "failures": [failure._asdict() for failure in view.failures],
        "off_centre": float(view.off_centre.max()),
        "camera_at_m": view.standpoint.offset.tolist(),
        "distance_m": view.standpoint.distance,
        "heading": view.alignment.heading,
        "stand_back_m": plan.distances.nearest,
        "stand_within_m": plan.distances.furthest,
        "max_speed": np.abs(view.speeds).max(axis=0).tolist(),
        "max_acceleration": np.abs(view.accelerations).max(axis=0).tolist(),
        "highest_elevation": float(view.compass[:, 1].max()),
        "range_m": [float(view.ranges.min()), float(view.ranges.max())],
        "size_px": [float(view.size_px.min()), float(view.size_px.max())],
        "sun_clearance": clearance if math.isfinite(clearance) else None,
        "advice": advice(plan),
    }
