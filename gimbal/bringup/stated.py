"""What a rig file states, by dotted key."""

from functools import reduce
from typing import Any

from gimbal.rig import Rig

# In a simulated rig, what `[sim]` leaves out follows these keys. It must not follow their correction.
_TRUTH_OF = {
    "camera.latency_ms": "sim.latency_ms",
    "camera.focal_length_mm": "sim.focal_length_mm",
    "camera.roll": "sim.roll",
    "camera.mirrored": "sim.mirrored",
    "head.command_delay_ms": "sim.command_delay_ms",
    "head.response_time_ms": "sim.response_time_ms",
    "alignment.heading": "sim.heading",
    "alignment.pitch": "sim.base_pitch",
    "alignment.roll": "sim.base_roll",
    **{f"head.{axis}.{key}": f"sim.{axis}.{key}" for axis in ("azimuth", "pitch") for key in ("reversed", "speeds")},
}


def stated(rig: Rig, dotted: str) -> Any:
    """None under a table that the rig lacks."""
    return reduce(lambda table, key: table and getattr(table, key), dotted.split("."), rig)


def pinned_truth(rig: Rig, values: dict[str, Any]) -> dict[str, Any]:
    """The `[sim]` keys that keep a simulated rig physically the same when these values are set."""
    changed = [key for key in values if key in _TRUTH_OF and values[key] != stated(rig, key)]
    following = [key for key in changed if rig.simulated and stated(rig, _TRUTH_OF[key]) in (None, ())]
    return {_TRUTH_OF[key]: 0.0 if stated(rig, key) is None else stated(rig, key) for key in following}
