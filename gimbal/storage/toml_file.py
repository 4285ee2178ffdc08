"""Reads hand-written TOML into a pydantic model, naming the file, the key and what was expected."""

import re
import shutil
import tomllib
import unicodedata
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from itertools import count
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from gimbal.errors import InputError
from gimbal.storage.files import read_text, write_atomically

MAX_BYTES = 1_000_000
_MAY_HOLD_A_PASSWORD = re.compile("://|@|password")
Model = TypeVar("Model", bound=BaseModel)


def load(path: Path, model: type[Model], newest_version: int = 1) -> Model:
    try:
        return parse(read_text(path, MAX_BYTES), model, str(path), newest_version)
    except InputError as error:
        if path.suffix.lower() in (".toml", ".bak", ""):
            raise
        raise InputError(f"{error}. Is it the wrong file? A {model.__name__.lower()} is a .toml file") from None


def parse(text: str, model: type[Model], source: str, newest_version: int = 1) -> Model:
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{source}: not valid TOML: {error}{_lookalike(text, str(error))}") from None
    version = table.get("version", 1)
    if isinstance(version, int) and version > newest_version:
        raise InputError(f"{source}: format version {version} is newer than this release reads; upgrade Gimbal")
    return validate(table, model, source)


def validate(table: Mapping[str, Any], model: type[Model], source: str) -> Model:
    try:
        return model.model_validate(table)
    except ValidationError as error:
        raise InputError(f"{source}: {describe(error, model)}") from None


def describe(error: ValidationError, model: type[BaseModel], prefix: str = "") -> str:
    problems = error.errors()
    # A misspelt key also leaves the right one missing; the misspelling is the cause.
    problems = [problem for problem in problems if problem["type"] == "extra_forbidden"] or problems
    by_key: dict[str, str] = {}
    for problem in problems:
        by_key.setdefault((prefix + _key(problem)).rstrip("."), _expected(problem, model))
    return "; ".join(f"{key}: {text}" if key else text for key, text in list(by_key.items())[:5])


def set_dotted(table: dict[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """Sets keys such as `camera.fps` in `table`, making any sub-table that is missing or None, and returns it."""
    for dotted, value in values.items():
        *sections, key = dotted.split(".")
        inner = table
        for section in sections:
            inner[section] = inner.get(section) or {}
            inner = inner[section]
        inner[key] = value
    return table


def set_in_document(document: Any, values: Mapping[str, Any]) -> None:
    """Sets dotted keys in a tomlkit document. None takes a key out."""
    for dotted, value in values.items():
        *sections, key = dotted.split(".")
        table = document
        for section in sections:
            table = table.setdefault(section, {})
        if value is None:
            table.pop(key, None)
        else:
            table[key] = value


def update(path: Path, values: Mapping[str, Any], model: type[BaseModel]) -> Path:
    """Sets dotted keys in a user's file, keeping its comments, and returns the backup that was made first."""
    import tomlkit

    set_in_document(document := tomlkit.parse(read_text(path, MAX_BYTES)), values)
    text = tomlkit.dumps(document)
    parse(text, model, f"{path} (not changed)")
    backup = next(name for n in count(1) if not (name := path.with_name(f"{path.name}.{n}.bak")).exists())
    shutil.copy2(path, backup)
    write_atomically(path, text)
    return backup


def _lookalike(text: str, error: str) -> str:
    """Text pasted from a document has spaces, quotes and dashes that only look like TOML's."""
    if not (place := re.search(r"line (\d+), column (\d+)", error)):
        return ""
    found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
    return "" if found.isascii() else f"; there is a {unicodedata.name(found, 'symbol').lower()} there, so retype it"


def _key(problem: ErrorDetails) -> str:
    key = ""
    for part in problem["loc"]:
        if isinstance(part, int):
            key += f"[{part + 1}]"
        elif "[" in part:  # pydantic's label for one branch of a union
            break
        else:
            key += ".(a URL)" if re.search("://|@", part) else f".{part}"
    return key.lstrip(".")


def _expected(problem: ErrorDetails, model: type[BaseModel]) -> str:
    match problem["type"]:
        case "extra_forbidden":
            known = _keys_at(model, problem["loc"][:-1])
            close = get_close_matches(str(problem["loc"][-1]).lower(), known, n=1)
            hint = f"did you mean {close[0]}?" if close else f"expected one of {', '.join(known)}"
            return f"unknown key, {hint}" if known else "unknown key"
        case "missing":
            return "missing"
        case "value_error":
            return str(problem["ctx"]["error"])
        case _:
            secret = _MAY_HOLD_A_PASSWORD.search(f"{problem['loc']} {problem['input']}")
            found = "what may be a URL or a password" if secret else f"{problem['input']!r:.60}"
            return f"{problem['msg'].replace('Input should be', 'expected')}, found {found}"


def _keys_at(model: type[BaseModel], location: tuple[int | str, ...]) -> list[str]:
    models = [model]
    for part in location:
        fields = [m.model_fields[part] for m in models if isinstance(part, str) and part in m.model_fields]
        models = [inner for field in fields for inner in _models_in(field.annotation)] or models
    return list(dict.fromkeys(k for m in models for k, field in m.model_fields.items() if not field.exclude))


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if not get_args(annotation) and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
