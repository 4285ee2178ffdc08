"""Calibration as the command line and the window run it: measure, write the rig file, and say what changed."""

from datetime import UTC, datetime
from typing import Any

from gimbal import toml_file
from gimbal.bringup import calibration
from gimbal.bringup.motion import Report
from gimbal.bringup.stated import pinned_truth, stated
from gimbal.rig import Rig
from gimbal.station.station import Station


def calibrate(station: Station, report: Report, **options: Any) -> str:
    """Writes `station.setup.rig_file`, if there is one. The options are those of `calibration.calibrate`."""
    rig, file = station.rig, None if station.setup.via else station.setup.rig_file
    result = calibration.calibrate(station, report, **options)
    lines = [line for key, value in result.values.items() if (line := _change(key, stated(rig, key), value))]
    if file:
        stamp = {"calibrated": datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC")}
        backup = toml_file.update(file, result.values | stamp | pinned_truth(rig, result.values), Rig)
        outcome = f"Wrote {file}; the old file is {backup.name}. The new values apply when the rig is next opened."
    else:
        outcome = "No file was changed."
    report(1.0, "Done")
    return "\n".join([*lines, *result.remarks, outcome])


def _change(key: str, old: Any, new: Any) -> str | None:
    if isinstance(new, dict) or (isinstance(new, bool) and new == old):
        return None
    return f"{key}: {_shown(new)} (was {_shown(old)})"


def _shown(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"{value[0]:g} to {value[-1]:g}"
    return str(value).lower() if isinstance(value, bool) else f"{value:g}"
