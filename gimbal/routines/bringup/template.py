"""Writes a first rig file. The drivers' tables come from their own settings models, other people's included."""

import math
import re
import textwrap
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import tomlkit
from pydantic import BaseModel, SecretStr, ValidationError
from pydantic.fields import FieldInfo

from drivers.registry import Kind, driver_class
from gimbal.errors import InputError

_EXAMPLE_ADDRESS = re.compile(r"(?<![\d.])192\.0\.2\.\d")  # a network that is reserved for documentation

_RIG = """\
# {title}
# Degrees, seconds and pixels, unless a key names its unit. Azimuth grows to the right, and pitch upwards.
version = 1

[camera]
{camera_driver}width = {width}
height = {height}
fps = {fps}
pixel_format = "{pixel_format}"  # bgr, mono, or a Bayer mosaic: rggb, grbg, gbrg, bggr
pixel_size_um = {pixel_size_um}
# exposure_ms = 2
# gain_db = 0
# gimbal calibrate measures these four.
focal_length_mm = {focal_length_mm}
latency_ms = {latency_ms}  # mid-exposure to delivery
roll = 0  # the camera is turned this far clockwise, seen from behind
mirrored = false
{camera_table}
[head]
{head_driver}# gimbal calibrate measures these two.
command_delay_ms = {command_delay_ms}  # command sent to the drive acting on it
response_time_ms = {response_time_ms}  # time constant of the speed loop
{own_limits}{head_table}
# The limits start narrow and slow. Widen them to what the mount and its cables allow, then run gimbal commission.
[head.azimuth]
limits = [-45.0, 45.0]  # or "continuous"
max_speed = 30
max_acceleration = 60  # no more than the drive can really brake at
reversed = false  # true if the drive counts leftwards
{azimuth_speeds}
[head.pitch]
limits = [-15.0, 45.0]
max_speed = 30
max_acceleration = 60
reversed = false  # true if the drive counts downwards
{pitch_speeds}
[presets]
home = [0.0, 0.0]

# A cone that the camera's axis never enters. There may be several.
# [[keep_out]]
# name = "tower"
# azimuth = 30.0
# pitch = 5.0
# radius = 8.0

# The camera that the rig aims.
# [recording_camera]
# field = [4.0, 2.5]
# boresight = [0.0, 0.0]

# Telemetry that says where the target is: mavlink or nmea.
# [cue]
# driver = "mavlink"
# mavlink = {{ udp_port = 14550 }}
"""
_OWN_LIMITS = """\
# This head keeps its speed if its cable is cut. It can be armed once end stops or drive limits make that safe.
has_own_limits = false
"""
_WEBCAM = {"width": 1280, "height": 720, "fps": 30, "pixel_format": "bgr", "pixel_size_um": 3.0, "focal_length_mm": 12}
_GRASSHOPPER = {"width": 2048, "height": 2048, "fps": 50, "pixel_format": "rggb", "pixel_size_um": 5.5}
_CAMERAS: dict[str | None, dict[str, Any]] = {
    "genicam": _GRASSHOPPER | {"focal_length_mm": 50, "latency_ms": 20},
    "stream": {"fps": 25, "latency_ms": 150},
    "onvif": {"fps": 25, "latency_ms": 150},
}


def rig_text(head: str | None, camera: str | None, *, filled: bool = True) -> str:
    """A simulated rig if neither driver is named. If `filled`, the drivers' tables hold examples that are valid."""
    if (head is None) != (camera is None):
        raise InputError("give both --head and --camera, or neither for a simulated rig")
    values = _WEBCAM | {"latency_ms": 50} | _CAMERAS.get(camera, {})
    values |= {"title": "A simulated rig.", "command_delay_ms": 10, "response_time_ms": 15}
    values |= dict.fromkeys(("camera_driver", "camera_table", "head_driver", "head_table", "own_limits"), "")
    values |= {"azimuth_speeds": "", "pitch_speeds": ""}
    if head and camera:
        head_model, camera_model = _settings("heads", head), _settings("cameras", camera)
        values |= {
            "title": "Fill in the addresses and the camera's figures. Then run gimbal doctor and gimbal calibrate.",
            "camera_driver": f'driver = "{camera}"\n',
            "camera_table": _table(f"camera.{camera}", camera_model, filled),
            "head_driver": f'driver = "{head}"\n',
            "head_table": _table(f"head.{head}", head_model, filled),
        }
        if not head_model.has_watchdog:
            values |= {"command_delay_ms": 30, "response_time_ms": 50}
        if math.isinf(head_model.model_construct().run_on_s):
            values["own_limits"] = _OWN_LIMITS
        if head_model.needs_speed_table:
            values["azimuth_speeds"], values["pitch_speeds"] = map(_speeds, head_model.example_speeds)
    return _RIG.format(**values)


def example_addresses(settings: Any, prefix: str) -> Iterator[str]:
    """The keys of a driver's table that still hold an address from the template."""
    for key, value in settings or ():
        if isinstance(value, BaseModel):
            yield from example_addresses(value, f"{prefix}.{key}")
        elif _EXAMPLE_ADDRESS.search(value.get_secret_value() if isinstance(value, SecretStr) else str(value)):
            yield f"{prefix}.{key}"


def _settings(kind: Kind, name: str) -> Any:
    try:
        return driver_class(kind, name).Settings
    except ValueError as error:
        raise InputError(f"--{kind[:-1]}: {error}") from None


def _table(title: str, model: type[BaseModel], filled: bool) -> str:
    given = _example(model) if filled else {}
    lines, tables = [f"\n[{title}]\n"], []
    for key, field in model.model_fields.items():
        if inner := inner_model(field):
            tables.append(_table(f"{title}.{key}", inner, filled))
        elif (value := given.get(key, shown_value(field))) is not None:
            remark = f"  # {field.description}" if field.description else ""
            lines.append(f"{'' if key in given else '# '}{key} = {_toml(value)}{remark}\n")
    return "".join(lines + tables)


def _example(model: type[BaseModel]) -> dict[str, Any]:
    """The required keys, and the fewest others that make the table valid."""
    fields = model.model_fields
    required = {
        key: _example(inner) if (inner := inner_model(field)) else shown_value(field) or ""
        for key, field in fields.items()
        if field.is_required()
    }
    optional = [key for key, field in fields.items() if field.default is None and field.examples]
    for count in range(4):
        for keys in combinations(optional, count):
            table = required | {key: shown_value(fields[key]) for key in keys}
            try:
                model.model_validate(table)
            except ValidationError:
                continue
            return table
    return required


def inner_model(field: FieldInfo) -> type[BaseModel] | None:
    kind = field.annotation
    return kind if isinstance(kind, type) and issubclass(kind, BaseModel) else None


def shown_value(field: FieldInfo) -> Any:
    value = None if field.is_required() else field.get_default(call_default_factory=True)
    value = field.examples[0] if value in (None, (), {}) and field.examples else value
    return value if value is None or isinstance(value, bool | int | float | list | tuple | dict) else str(value)


def _toml(value: Any) -> str:
    return tomlkit.item([0, value]).as_string()[4:-1]  # within an array, a table stays on one line


def _speeds(speeds: tuple[float, ...]) -> str:
    rows = textwrap.fill(
        ", ".join(f"{speed:g}" for speed in speeds or (1,)), 110, initial_indent="    ", subsequent_indent="    "
    )
    return f"# The deg/s of each speed code: a guess, until gimbal calibrate measures them.\nspeeds = [\n{rows},\n]\n"
