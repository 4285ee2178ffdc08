"""A table's latitudes and longitudes: signed or with N, S, E and W, in degrees or with minutes and seconds."""

import re

import numpy as np
import polars as pl

from gimbal.errors import InputError
from gimbal.paths.columns import Column
from gimbal.storage.tables import Table
from gimbal.storage.units import UNITS

_PART = r"([0-9]+(?:[.,][0-9]*)?)"
_ANGLE = rf"(?i)^([-+−NSEW])? ?{_PART}(?:[^\w.,]+{_PART})?(?:[^\w.,]+{_PART})?[^\w.,]*([NSEW])?$"
_PAIR = r"^\(?([-+]?\d+\.\d+)[,; ]+([-+]?\d+\.\d+)\)?$"
_SIDE = re.compile(r"^(n.?s|e.?w)|hemi|^(lat|lon).*(dir|ref)")
_LARGEST = np.array([90, 360])
_MAVLINK_SCALE = 1e7


def read_degrees(table: Table, latitude: Column, longitude: Column) -> np.ndarray:
    angles = np.column_stack([_angles(table, latitude, "NS"), _angles(table, longitude, "EW")])
    known = np.abs(angles[np.isfinite(angles).all(axis=1) & angles.any(axis=1)])
    if not len(known) or (np.median(known, axis=0) <= _LARGEST).all():
        return angles
    if (known % 1 == 0).all() and np.median(known, axis=0).max() > 100 * _LARGEST.max():
        return angles / _MAVLINK_SCALE
    if (known % 100 < 60).all():  # as in NMEA, 4730.5 is 47° 30.5'
        return np.trunc(angles / 100) + np.fmod(angles, 100) / 60
    return angles


def read_pairs(table: Table, column: Column) -> np.ndarray | None:
    """Both from one cell, the latitude first, as radio transmitters and flight trackers log them."""
    parts = table.series(column.place).str.extract_groups(_PAIR).struct.unnest().cast(pl.Float64, strict=False)
    return parts.to_numpy() if parts.drop_nulls().height else None


def _angles(table: Table, column: Column, sides: str) -> np.ndarray:
    try:
        values = table.numbers(column.place, gaps=True, unit="deg")
    except InputError:
        if (spelt := _spelt_out(table.series(column.place), sides)) is None:
            raise
        values = spelt
    if column.suffix in UNITS and UNITS[column.suffix].base == "deg":
        values = values * UNITS[column.suffix].factor
    negative = _on_the_far_side(table, column, sides) | (table.units[column.place] == f"°{sides[1].lower()}")
    return np.where(negative, -np.abs(values), values)


def _on_the_far_side(table: Table, column: Column, sides: str) -> np.ndarray:
    """South or west, by a column of letters that stands beside the angles or is named for them."""
    named = [place for place, name in enumerate(table.names) if _SIDE.search(name)]
    for place in (column.place + 1, column.place - 1, *named):
        letters = table.series(place % len(table.names)).str.to_uppercase()
        if letters.count() and letters.is_in(list(sides)).all():
            return (letters == sides[1]).fill_null(False).to_numpy()
    return np.zeros(len(table), bool)


def _spelt_out(cells: pl.Series, sides: str) -> np.ndarray | None:
    """Such as 33.5S or N 47°30'15.2"; None if any cell is something else."""
    before, *parts, after = cells.str.extract_groups(_ANGLE).struct.unnest().get_columns()
    degrees, minutes, seconds = (part.str.replace(",", ".").cast(pl.Float64).to_numpy() for part in parts)
    side = (before.fill_null("") + after.fill_null("")).str.to_uppercase()
    marked = (side.is_in(list(sides)) | parts[1].is_not_null()).any()
    sound = side.is_in([*sides, "", "+", "-", "−"]).all() and parts[0].null_count() == cells.null_count()
    if not (marked and sound) or (minutes >= 60).any() or (seconds > 60).any():
        return None
    sign = np.where(side.is_in([sides[1], "-", "−"]), -1, 1)
    return sign * (degrees + np.nan_to_num(minutes) / 60 + np.nan_to_num(seconds) / 3600)
