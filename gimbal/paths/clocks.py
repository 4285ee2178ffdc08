"""A table's times: elapsed, Unix, or a clock's, with or without a date."""

import datetime
import re
import warnings
from typing import NamedTuple

import numpy as np
import polars as pl

from gimbal.errors import InputError
from gimbal.paths.columns import Column, Columns
from gimbal.paths.options import PathOptions
from gimbal.storage.tables import Table
from gimbal.storage.units import UNITS

_DAY = 86_400
_CLOCK = r"(?i)^(.*?)T?(?:(\d{1,2}):)?(\d{1,2}):(\d\d(?:[.,]\d+)?) ?([ap]m)?(.*)$"
_RESPELT = {
    r"^((?:19|20)\d\d)([01]\d)([0-3]\d)[T_ ]?([0-2]\d)([0-5]\d)([0-6]\d(?:\.\d+)?Z?)$": "$1-$2-$3 $4:$5:$6",
    r"(^|[ T])(\d\d?:\d\d:\d\d):(\d{3})$": "${1}$2.$3",  # milliseconds after a colon
    r"^\d{3}[: ](\d\d:\d\d:\d\d)": "$1",  # IRIG's day of the year
}
_MOST_DATES = 1000
_UNIX = (6e8, 4.2e9)  # 1989 to 2103
_SPREADSHEET_1970 = 25_569  # a spreadsheet counts days from 1900


class Times(NamedTuple):
    seconds: np.ndarray
    zero_utc: float | None = None


def read_times(table: Table, columns: Columns, options: PathOptions) -> Times:
    """From the finest of the table's clocks, with UTC from the one that is surest of it."""
    date = columns.find("date")
    chosen = [columns.given["time"]] if "time" in columns.given else [columns.find("clock"), columns.find("time")]
    parts = [part for role in ("hour", "minute", "second") if (part := columns.find(role))]
    if len(parts) == 3 and all(column in (None, parts[2]) for column in chosen):
        hour, minute, second = (table.numbers(part.place, gaps=True) for part in parts)
        return Times(_unwrapped(hour * 3600 + minute * 60 + second, _DAY))
    if not (present := [column for column in chosen if column] or ([date] if date else [])):
        raise InputError(f"no column is the time; name it with --column time=NAME, of {', '.join(table.names):.300}")
    found = [_times(table, column, None if column == date else date, options) for column in present]
    finest = max(found, key=lambda times: len(np.unique(times.seconds)))
    for times in found:
        if times.zero_utc is not None and np.isfinite(offsets := times.seconds - finest.seconds).any():
            return Times(finest.seconds, times.zero_utc + float(np.nanmedian(offsets)))
    return finest


def _times(table: Table, column: Column, date: Column | None, options: PathOptions) -> Times:
    cells = table.series(column.place)
    for spelling, usual in _RESPELT.items():
        if cells.drop_nulls().head(20).str.contains(spelling).all():
            cells = cells.str.replace(spelling, usual)
    if not cells.str.contains(":", literal=True).any():
        return _counted(table, column, options)
    parts = cells.str.extract_groups(_CLOCK).struct.unnest()
    before, hours, minutes, seconds, half, after = parts.get_columns()
    if (bad := cells.is_not_null() & seconds.is_null()).any():
        row = bad.arg_true()[0]
        raise InputError(f"line {table.line_of(row)}, column {column.name}: expected a time, found {cells[row]!r:.40}")
    hour, minute, second = (
        part.str.replace(",", ".").cast(pl.Float64, strict=False).to_numpy() for part in (hours, minutes, seconds)
    )
    half = half.str.to_lowercase()
    hour = np.where(half.is_null(), hour, hour % 12 + 12 * (half == "pm").fill_null(False).to_numpy())
    clock = np.nan_to_num(hour) * 3600 + minute * 60 + second
    if date:
        before = table.series(date.place).fill_null("") + " " + before
    dates = before.str.strip_chars() + "\n" + after.str.strip_chars()
    if not before.str.contains(r"\d").any():  # a sign before a clock counts down to the launch
        clock = np.where(before.str.ends_with("-").fill_null(False), -clock, clock)
        return Times(_unwrapped(clock, 3600 if np.isnan(hour).all() else _DAY))
    if np.isnan(hour).all():
        raise InputError(f"column {column.name} gives the time only to the minute; save it with its seconds")
    return _dated(clock, dates, says_utc=bool(re.search("utc|gps", column.name)))


def _unwrapped(clock: np.ndarray, period: float) -> np.ndarray:
    """Through midnight, in whatever order the rows are."""
    known = np.unique(clock[np.isfinite(clock)])
    if len(known) < 2 or (steps := np.diff(known)).max() < period / 2 or known[-1] > period:
        return clock
    return clock + period * (clock <= known[steps.argmax()])


def _dated(clock: np.ndarray, dates: pl.Series, says_utc: bool) -> Times:
    texts = dates.drop_nulls().unique().sort().to_list()
    if len(texts) > _MOST_DATES:
        raise InputError(f"the times have more than {_MOST_DATES:,} dates")
    index = dates.replace_strict(texts, range(len(texts)), default=0).fill_null(0).to_numpy()
    readings = [[_midnight(text, day_first) for text in texts] for day_first in (False, True)]
    starts = [np.array([day.replace(tzinfo=day.tzinfo or datetime.UTC).timestamp() for day in r]) for r in readings]
    # 01/02/2024 can be read two ways. A flight is short either way, but its date is then unknown.
    likelier = min(starts, key=np.ptp)
    is_utc = says_utc or all(day.tzinfo for day in readings[0])
    is_sure = np.array_equal(starts[0], starts[1]) or np.ptp(starts[0]) != np.ptp(starts[1])
    return Times(clock + likelier[index], 0.0 if is_utc and is_sure else None)


def _midnight(text: str, day_first: bool) -> datetime.datetime:
    from dateutil import parser

    date, zone = text.split("\n")
    zone = re.sub(r"(?i)(utc|gmt)(?=[-+])", "", zone)  # dateutil would turn the sign round, as POSIX does
    try:
        with warnings.catch_warnings(action="ignore"):  # of a zone such as PDT, which is then not used
            day = parser.parse(f"{date} 00:00:00 {zone}", dayfirst=day_first and not re.match(r"\d{4}", date))
            day.utcoffset()
    except (ValueError, OverflowError):
        raise InputError(f"{f'{date} {zone}'.strip()!r:.60} is not a date; write it as in 2024-06-30") from None
    return day


def _counted(table: Table, column: Column, options: PathOptions) -> Times:
    values = table.numbers(column.place, gaps=True, unit="s")
    known = np.unique(values[np.isfinite(values)])
    if len(known) < 2:
        return Times(values)
    middle, step = np.median(known), np.median(np.diff(known))
    unit = column.suffix or (column.name if column.name in UNITS else options.time_unit)
    if table.units[column.place]:
        pass
    elif unit and UNITS[unit].base == "s":
        values = values * UNITS[unit].factor
    elif scale := next((scale for scale in (1, 1e3, 1e6, 1e9) if _is_unix(middle / scale, step / scale)), None):
        values = values / scale
    elif 30_000 < middle < 70_000 and np.ptp(known) < 0.5:
        return Times((values - _SPREADSHEET_1970) * _DAY)
    elif step >= (10 if len(known) > 30 else 200):
        raise InputError(f"{column.name} has no unit, and rises by {step:g} a row; give --time-unit s, ms or us")
    elif _is_hhmmss(known):
        return Times(_unwrapped(values // 10_000 * 3600 + values // 100 % 100 * 60 + values % 100, _DAY))
    return Times(values, 0.0 if _is_unix(np.nanmedian(values), 1) else None)


def _is_unix(seconds: float, step: float) -> bool:
    return _UNIX[0] < seconds < _UNIX[1] and step < 600


def _is_hhmmss(known: np.ndarray) -> bool:
    """As in NMEA: the count leaps by 40 at the end of each minute."""
    minutes = np.flatnonzero(np.diff(known // 100))
    on_a_clock = known[0] >= 0 and known[-1] < 240_000 and (known % 100 < 60).all() and (known % 10_000 < 6000).all()
    return bool(on_a_clock and len(minutes) and len(known) > 6 * len(minutes) and (known[minutes] % 100 >= 55).all())
