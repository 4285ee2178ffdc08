"""Writes into the rig file what the operator has pointed at: limits, presets, keep-outs, boresight and landmarks."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from gimbal import geometry
from gimbal.errors import InputError
from gimbal.rig import Pair, Rig
from gimbal.routines.bringup import alignment
from gimbal.routines.bringup.cue_alignment import pinned_truth
from gimbal.station.requests import Spot
from gimbal.station.routine import Routine
from gimbal.station.spots import direction_of
from gimbal.station.station import Station
from gimbal.storage import toml_file

Lesson = tuple[dict[str, Any], str]  # dotted keys of the rig file, and what to tell the operator
_LEAST_TRAVEL = 2.0


def teach(station: Station, what: str, **given: Any) -> Routine[str]:
    if not (file := None if station.setup.via else station.setup.rig_file):
        raise InputError("This rig has no file of its own to keep that in. Make one in the guide's first step.")
    rig = yield partial(Rig.load, file)  # the Station's own may have its limits lifted
    values, words = yield partial(_LESSONS[what], rig, **given)
    values |= pinned_truth(station) if what == "landmarks" else {}
    backup = yield partial(toml_file.update, file, values, Rig)
    return f"{words}\nThe old file is {backup.name}."


def _limits(rig: Rig, azimuth: Pair | None, pitch: Pair | None) -> Lesson:
    """None for an axis that turns without end."""
    values: dict[str, Any] = {}
    for name, ends in (("azimuth", azimuth), ("pitch", pitch)):
        if ends and ends[1] - ends[0] < _LEAST_TRAVEL:
            raise InputError(f"The {name} would run from {ends[0]:g}° to {ends[1]:g}°. Set its limits again.")
        values[f"head.{name}.limits"] = [round(end, 2) for end in ends] if ends else "continuous"
    narrowed = rig.changed(values | {"presets": {}})
    outside = [name for name, angles in rig.presets.items() if not narrowed.within_travel(*angles)]
    dropped = f" These presets lay outside them and are gone: {', '.join(outside)}." if outside else ""
    return values | ({"presets": _presets_without(rig, outside)} if outside else {}), f"The limits are saved.{dropped}"


def _preset(rig: Rig, name: str, angles: Pair) -> Lesson:
    presets = _presets_without(rig, []) | {name: [round(angle, 3) for angle in angles]}
    return {"presets": presets}, f"The preset {name} is saved."


def _keep_out(rig: Rig, name: str, spot: Spot, radius: float) -> Lesson:
    azimuth, pitch = geometry.angles(direction_of(spot, rig.camera))
    cone = {"name": name, "azimuth": round(azimuth, 2), "pitch": round(pitch, 2), "radius": radius}
    return {"keep_out": [*(each.model_dump() for each in rig.keep_out), cone]}, f"The keep-out {name} is saved."


def _forget(rig: Rig, preset: str | None = None, keep_out: int | None = None) -> Lesson:
    if preset is not None:
        return {"presets": _presets_without(rig, [preset])}, "The preset is gone."
    return {"keep_out": [each.model_dump() for n, each in enumerate(rig.keep_out) if n != keep_out]}, "It is gone."


def _boresight(rig: Rig, spot: Spot, field: Pair) -> Lesson:
    right, up = geometry.angles(direction_of(spot._replace(head=(0.0, 0.0)), rig.camera))
    values = {"recording_camera.field": list(field), "recording_camera.boresight": [round(right, 3), round(up, 3)]}
    return values, f"The recording camera looks {right:+.2f}° right and {up:+.2f}° up."


def _landmarks(rig: Rig, site: Sequence[float], landmarks: Sequence[tuple[Spot, Sequence[float]]]) -> Lesson:
    """Each has its bearing and elevation, or its latitude, longitude and height."""
    if not rig.reports_position or len(landmarks) < 2:
        raise InputError("Aligning needs two landmarks or more, and a head that reports its position.")
    here, names = alignment.Site(*site), [f"landmark {n + 1}" for n in range(len(landmarks))]
    toml_file.validate({"heading": 0, **here._asdict()}, alignment.Alignment, "The camera's place")
    seen = np.array([direction_of(spot, rig.camera) for spot, _ in landmarks])
    world = [
        geometry.direction(*where) if len(where) == 2 else alignment.towards(here, [name], np.array([where]))[0]
        for name, (_, where) in zip(names, landmarks, strict=True)
    ]
    found, misses = alignment.align(alignment.Landmarks(names, seen, np.array(world)), here)
    words = f"{alignment.describe(found, len(misses))}\nThe worst landmark misses by {misses.max():.2f}°."
    return alignment.as_values(found, rig), words


def _presets_without(rig: Rig, names: Sequence[str]) -> dict[str, list[float]]:
    return {name: list(angles) for name, angles in rig.presets.items() if name not in names}


_LESSONS: dict[str, Callable[..., Lesson]] = {
    "limits": _limits,
    "preset": _preset,
    "keep-out": _keep_out,
    "forget": _forget,
    "boresight": _boresight,
    "landmarks": _landmarks,
}
