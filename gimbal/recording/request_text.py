"""The operator's requests as JSON, so that a replay can make them again."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import get_args

from pydantic import TypeAdapter

from gimbal.station.requests import Request

_KINDS = {kind.__name__: kind for kind in get_args(Request)}
_READERS: dict[str, TypeAdapter[Request]] = {}


def dump_request(request: Request) -> str:
    return json.dumps({"type": type(request).__name__, **asdict(request)}, default=_plain, ensure_ascii=False)


def parse_request(text: str) -> Request:
    """Raises ValueError for anything that `dump_request` would not write."""
    fields = json.loads(text)
    name = str(fields.pop("type", None)) if isinstance(fields, dict) else None
    if name not in _KINDS:
        raise ValueError("not a known request")
    if name not in _READERS:
        _READERS[name] = TypeAdapter(_KINDS[name])
    return _READERS[name].validate_python(fields)


def in_words(request: Request) -> str:
    given = (
        f"{name.replace('_', ' ')} {_short(value)}" for name, value in asdict(request).items() if value is not None
    )
    return ": ".join(filter(None, [type(request).__name__, "; ".join(given)]))


def _short(value: object) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(_short, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.5g}" if isinstance(value, float) else value.name if isinstance(value, Path) else str(value)


def _plain(value: object) -> object:
    return str(value) if isinstance(value, Path) or not hasattr(value, "tolist") else value.tolist()
