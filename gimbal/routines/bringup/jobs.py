"""Calibration and commissioning as the command line and the window run them, each ending in words."""

from datetime import UTC, datetime
from functools import partial, reduce
from typing import Any

import numpy as np

from gimbal.errors import InputError
from gimbal.learning.plots import save
from gimbal.messages.progress import Progress
from gimbal.rig import Rig
from gimbal.routines.bringup import calibration, commissioning
from gimbal.station.readiness import Level, in_lines, verdict
from gimbal.station.routine import Routine
from gimbal.station.station import Station
from gimbal.storage import toml_file

# In a simulated rig, what `[sim]` leaves out follows these keys. It must not follow their correction.
_TRUTH_OF = {
    "camera.latency_ms": "sim.latency_ms",
    "camera.focal_length_mm": "sim.focal_length_mm",
    "camera.roll": "sim.roll",
    "camera.distortion": "sim.distortion",
    "camera.mirrored": "sim.mirrored",
    "head.command_delay_ms": "sim.command_delay_ms",
    "head.response_time_ms": "sim.response_time_ms",
    "sim.zoom_table": "sim.true_zoom_table",
    **{f"head.{axis}.{key}": f"sim.{axis}.{key}" for axis in ("azimuth", "pitch") for key in ("reversed", "speeds")},
}


def calibrate(station: Station, report: Progress, **options: Any) -> Routine[str]:
    """Writes `station.setup.rig_file`, if there is one. The options are those of `calibration.calibrate`."""
    rig, file = station.rig, None if station.setup.via else station.setup.rig_file
    result = yield from calibration.calibrate(station, report, **options)
    lines = [line for key, value in result.values.items() if (line := _change(key, _stated(rig, key), value))]
    if file:
        stamp = {"calibrated": datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC")}
        backup = yield partial(toml_file.update, file, result.values | stamp | _pinned_truth(rig, result.values), Rig)
        picture = file.with_name(f"{backup.stem}.response.png")
        yield lambda: save(result.plot(), picture)
        lines.append(f"The mount's response is plotted in {picture}.")
        outcome = f"Wrote {file}; the old file is {backup.name}. The new values apply when the rig is next opened."
    else:
        outcome = "No file was changed."
    report(1.0, "Done")
    return "\n".join([*lines, *result.remarks, outcome])


def commission(station: Station, report: Progress, ask: commissioning.Ask) -> Routine[str]:
    checks = yield from commissioning.commission(station, report, ask=ask)
    if verdict(checks) == Level.NO_GO:
        raise InputError(in_lines(checks))
    return in_lines(checks)


def _stated(rig: Rig, dotted: str) -> Any:
    return reduce(getattr, dotted.replace(f"head.{rig.head.driver}.", "head.settings.").split("."), rig)


def _pinned_truth(rig: Rig, values: dict[str, Any]) -> dict[str, Any]:
    changed = [key for key in values if rig.simulated and key in _TRUTH_OF and values[key] != _stated(rig, key)]
    return {_TRUTH_OF[key]: _stated(rig, key) for key in changed if _stated(rig, _TRUTH_OF[key]) in (None, ())}


def _change(key: str, old: Any, new: Any) -> str | None:
    if isinstance(new, dict) or (isinstance(new, bool) and new == old):
        return None
    return f"{key}: {_shown(new)} (was {'not set' if old is None else _shown(old)})"


def _shown(value: Any) -> str:
    if isinstance(value, list | tuple):
        ends = np.reshape(value, (len(value), -1))[:, -1]  # of a zoom table, the focal lengths
        return f"{ends[0]:g} to {ends[-1]:g}"
    return str(value).lower() if isinstance(value, bool) else f"{value:g}"
