"""The operator's requests as JSON, so that a replay can make them again."""

import json
from dataclasses import asdict, fields
from functools import cache
from pathlib import Path
from typing import get_args

from pydantic import TypeAdapter

from gimbal.station.requests import Request

_KINDS = {kind.__name__: kind for kind in get_args(Request)}
_reader = cache(TypeAdapter)


def dump_request(request: Request) -> str:
    return json.dumps({"type": type(request).__name__, **asdict(request)}, default=_plain, ensure_ascii=False)


def parse_request(text: str) -> Request:
    """Raises ValueError for anything that `dump_request` would not write."""
    values = json.loads(text)
    name = str(values.pop("type", None)) if isinstance(values, dict) else ""
    if name not in _KINDS:
        raise ValueError("not a known request")
    return _reader(_KINDS[name]).validate_python(values)


def in_words(request: Request) -> str:
    """Its name, and the fields that are not at their defaults."""
    given = [field.name for field in fields(request) if getattr(request, field.name) != field.default]
    details = "; ".join(f"{name.replace('_', ' ')} {_short(getattr(request, name))}" for name in given)
    return f"{type(request).__name__}: {details}" if details else type(request).__name__


def _short(value: object) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(_short, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.5g}" if isinstance(value, float) else value.name if isinstance(value, Path) else str(value)


def _plain(value: object) -> object:
    return str(value) if isinstance(value, Path) or not hasattr(value, "tolist") else value.tolist()
