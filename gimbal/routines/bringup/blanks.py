"""A first rig file as a form: the blanks that its drivers leave, and the file once they are filled in."""

import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit
from pydantic import BaseModel, TypeAdapter, ValidationError

from drivers.registry import driver_class
from gimbal.errors import InputError
from gimbal.rig import Rig
from gimbal.routines.bringup.template import inner_model, rig_text, shown_value
from gimbal.storage import toml_file

_FIGURES = {
    "camera.width": "Of the picture, in pixels",
    "camera.height": "Of the picture, in pixels",
    "camera.fps": "Frames a second",
    "camera.pixel_format": "bgr, mono, or a Bayer mosaic: rggb, grbg, gbrg, bggr",
    "camera.pixel_size_um": "Micrometres. Only its ratio to the focal length matters",
    "camera.focal_length_mm": "Roughly; calibration measures it",
    "head.has_own_limits": "true once end stops or drive limits make it safe to run on after a cut cable",
    **{f"head.{axis}.max_speed": "°/s" for axis in ("azimuth", "pitch")},
    **{f"head.{axis}.max_acceleration": "°/s²; no more than it can brake at" for axis in ("azimuth", "pitch")},
}


class Devices(NamedTuple):
    """Drivers' names. With none, the rig is simulated."""

    head: str | None = None
    camera: str | None = None
    cue: str | None = None

    @property
    def tables(self) -> dict[str, type[BaseModel]]:
        kinds = zip(self._fields, ("heads", "cameras", "cues"), self, strict=True)
        return {f"{part}.{name}": driver_class(kind, name).Settings for part, kind, name in kinds if name}  # type: ignore[arg-type]


class Blank(NamedTuple):
    hint: str  # what stands if it is left empty, or an example
    meaning: str
    usual: bool = True  # most rigs need it filled in
    kind: Any = None  # its type, for a driver's setting


def blanks(devices: Devices) -> dict[str, Blank]:
    """By dotted key."""
    found = {key: blank for table, model in devices.tables.items() for key, blank in _of_model(table, model)}
    template = tomllib.loads(rig_text(devices.head, devices.camera))
    for dotted, meaning in _FIGURES.items():
        value: Any = template
        for key in dotted.split("."):
            value = value.get(key) if value else None
        if value is not None:
            found[dotted] = Blank(str(value).lower(), meaning)
    return found


def write_rig(file: Path, devices: Devices, typed: Mapping[str, str]) -> None:
    """Never replaces a file. Only its owner may read it, since it may hold a password."""
    document, known = tomlkit.parse(rig_text(devices.head, devices.camera, filled=False)), blanks(devices)
    values = {key: _value(text.strip(), known[key]) for key, text in typed.items() if text.strip()}
    toml_file.set_in_document(document, ({"cue.driver": devices.cue} if devices.cue else {}) | values)
    toml_file.parse(text := tomlkit.dumps(document), Rig, "Not saved")
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        file.touch(0o600, exist_ok=False)
    except FileExistsError:
        raise InputError(f"{file} exists already. Choose another name.") from None
    file.write_text(text, "utf-8")


def _of_model(table: str, model: type[BaseModel]) -> Iterator[tuple[str, Blank]]:
    for key, field in model.model_fields.items():
        if inner := inner_model(field):
            yield from _of_model(f"{table}.{key}", inner)
        else:
            example = field.is_required() or (field.default is None and bool(field.examples))
            hint = "" if (shown := shown_value(field)) is None else f"{'such as ' * example}{shown}"
            usual = example or key in ("user", "password", "device")
            yield f"{table}.{key}", Blank(hint, field.description or "", usual, field.annotation)


def _value(text: str, blank: Blank) -> Any:
    """Text where the setting takes text, so that a password of digits stays as typed."""
    try:
        if blank.kind and not isinstance(TypeAdapter(blank.kind).validate_python(text), int | float):
            return text
    except ValidationError:
        pass
    try:
        return tomllib.loads(f"v = {text.lower()}")["v"]
    except tomllib.TOMLDecodeError:
        return text
