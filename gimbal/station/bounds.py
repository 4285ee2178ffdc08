"""What no request may hold, whatever state the Station is in."""

import math
from dataclasses import astuple

from gimbal.errors import InputError
from gimbal.station import requests as r

_MAX_MARK, _MAX_DESCRIPTION = 1000, 10_000  # characters


def check_bounds(request: r.Request) -> None:
    if not _finite(astuple(request)):
        raise InputError(f"{type(request).__name__} holds a number that is not finite.")
    match request:
        case r.Adjust() if request.exposure_ms is not None and request.exposure_ms <= 0:
            raise InputError("The exposure must be above 0 ms.")
        case r.Describe() if sum(map(len, astuple(request))) > _MAX_DESCRIPTION:
            raise InputError(f"A trial's name, operator and notes hold at most {_MAX_DESCRIPTION} characters.")
        case r.Mark() if len(request.text) > _MAX_MARK:
            raise InputError(f"A mark holds at most {_MAX_MARK} characters.")


def _finite(value: object) -> bool:
    if isinstance(value, tuple | list):
        return all(map(_finite, value))
    return not isinstance(value, float) or math.isfinite(value)
