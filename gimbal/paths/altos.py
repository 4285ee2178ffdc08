"""The CSV files of Altus Metrum's AltOS.

Its GPS loses lock under thrust, and its rows repeat the last fix. So the height is the barometer's, if it has one.
"""

import math

import numpy as np

from drivers.cues.fix import NO_FIX
from gimbal.errors import InputError
from gimbal.paths.cleaning import without_holds
from gimbal.paths.samples import Samples
from gimbal.storage.tables import Table

_MISSING = 2**31 - 1
_ON_THE_PAD_S = 1.0  # after launch, a fix is still the pad's


def read(table: Table) -> Samples:
    rows = np.argsort(table.numbers("time"), kind="stable")

    def column(name: str | int) -> np.ndarray:
        values = table.numbers(name, gaps=True)[rows] if isinstance(name, int) or name in table.names else rows * np.nan
        return np.where(np.abs(values) >= _MISSING, np.nan, values)

    # There are two columns called altitude, and the GPS's stands beside the position.
    altitudes = [n for n, name in enumerate(table.names) if name in ("altitude", "gps_altitude")]
    if not altitudes:
        raise InputError("no column is called altitude")
    altitude = min(altitudes, key=lambda n: abs(n - table.names.index("latitude")))
    times, heights = column("time"), column("height")
    gps = np.column_stack([column("latitude"), column("longitude"), column(altitude)])
    located = (column("locked") != 0) & ~(column("nsat") < 4) & np.isfinite(gps).all(axis=1) & gps[:, :2].any(axis=1)
    if not located.any():
        raise InputError("its GPS never had a fix; give --vertical to use its heights alone")
    year, month, day, hour, minute, second = map(column, ("year", "month", "day", "hour", "minute", "second"))
    samples = Samples("AltOS", times, gps)
    if (dated := located & (year >= 2000) & np.isfinite(month + day + hour + minute + second)).any():
        months = ((year - 1970) * 12 + month - 1)[dated].astype("datetime64[M]").astype("datetime64[s]")
        offsets = months.astype(float) + ((day - 1) * 86_400 + hour * 3600 + minute * 60 + second - times)[dated]
        samples.zero_utc = float(np.percentile(offsets, 95))  # the freshest fixes
    if not (located & np.isfinite(heights)).any():
        samples.drop(~located, NO_FIX)
        return samples
    if "state_name" in table.names:
        heights = _through_boost(times, heights, column("speed"), np.array(table.text("state_name"))[rows])
    first = np.argmax(located & np.isfinite(heights))
    pad = gps[first, 2] - (heights[first] if times[first] > _ON_THE_PAD_S else 0)
    level = without_holds(times[located], gps[located, :2], math.inf)
    samples.coordinates = np.column_stack(
        [*(np.interp(times, times[located], axis) for axis in level.T), pad + heights]
    )
    samples.notes.append("The heights are the barometer's, counted from the GPS's height of the pad.")
    return samples


def _through_boost(times: np.ndarray, heights: np.ndarray, speeds: np.ndarray, states: np.ndarray) -> np.ndarray:
    """Shock waves upset the barometer by hundreds of metres, so the speed carries the height until the coast."""
    trusted = (~np.isin(np.char.lower(states), ("boost", "fast")) | (times <= 0)) & np.isfinite(heights)
    if not trusted.any() or not np.isfinite(speeds).all():
        return heights
    climbed = np.cumsum(np.diff(times, prepend=times[0]) * speeds)
    return climbed + np.interp(times, times[trusted], (heights - climbed)[trusted])
