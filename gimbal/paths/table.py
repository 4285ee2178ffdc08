"""Tables of time and position, from a logger, a rocket simulator or a spreadsheet."""

import math
import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from drivers.cues.fix import NO_FIX
from gimbal.errors import InputError
from gimbal.paths import altos
from gimbal.paths.clocks import read_times
from gimbal.paths.columns import Column, Columns, is_header
from gimbal.paths.degrees import read_degrees, read_pairs
from gimbal.paths.options import PathOptions
from gimbal.paths.samples import Samples
from gimbal.storage.tables import NoHeader, Table, parse_table
from gimbal.storage.units import UNITS

# Each maker's name, the columns that show it, and the unit of its lengths where its files name none.
_MAKERS = (
    ("FlySight", {"hmsl", "veln", "hacc"}, "m"),
    ("AltOS", {"serial", "flight", "time", "state_name"}, "m"),
    ("AltOS", {"serial", "flight", "time", "pad_dist"}, "m"),
    ("Featherweight GPS", {"fix", "horzv", "vertv", "head"}, "ft"),
    ("RASAero", {"stage_time", "mach_number", "distance"}, None),
)
_OPENROCKET = {"position_east_of_launch", "position_upwind", "lateral_distance", "total_velocity"}
_OWN_NAMES = ("east", "north", "up", "height", "e", "n", "u", "easting", "northing", "hmsl", "ele")  # in metres
_NO_FIX = ("no", "none", "no fix", "2d", "false")
_FEET = re.compile(r"\b(ft|feet|foot|imperial)\b", re.IGNORECASE)
_EVENT = re.compile(r"Event (\w+) occurred at t=([-+]?\d+(?:[.,]\d+)?(?:e-?\d+)?)", re.IGNORECASE)


def read(text: str, path: Path, options: PathOptions) -> Samples:
    table = _table(text, path, options)
    columns, names = Columns(table, options), set(table.names)
    format, unit = next(((name, unit) for name, shown, unit in _MAKERS if shown <= names), ("Table", None))
    if format == "AltOS" and "latitude" in names and not options.vertical:
        return altos.read(table)
    samples = _Reader(table, columns, options, "OpenRocket" if _OPENROCKET & names else format, unit).samples()
    for note in table.notes:
        if event := _EVENT.match(note):
            samples.events.append((float(event[2].replace(",", ".")), event[1].lower().replace("_", " ")))
    return samples


def _table(text: str, path: Path, options: PathOptions) -> Table:
    if re.search(r'^"?\$FLYS', text[:2000], re.MULTILINE):
        text = _flysight_2(text)
    if text.startswith("%"):  # MATLAB's sign for a note, which OpenRocket also offers
        text = re.sub(r"(?m)^%", "#", text)
    text = _without_last_line(text)
    try:
        return parse_table(text, path, header_with=lambda names: is_header(names, options))
    except NoHeader:
        pass
    try:
        table = parse_table(text, path)
    except InputError:
        raise InputError("this is not a telemetry log, GPX, KML, NMEA, or a table of times and positions") from None
    if table.has_header:
        return table
    if any(note.count("(") >= 3 for note in table.notes):  # OpenRocket's names, in another language
        with suppress(NoHeader):
            return parse_table(text, path, header_with=lambda names: sum(map(_has_words, names)) == len(table.names))
    if not options.columns:
        raise InputError("the table has no header row; add one, or give --column time=1 --column east=2 and so on")
    return table


def _has_words(text: str) -> bool:
    return bool(re.match(r"[^\W\d]", text)) and text != "nan"


def _without_last_line(text: str) -> str:
    """If it is a logger's closing words, or was cut short when the logger lost its power."""
    rest, _, last = text.rstrip().rpartition("\n")
    before = [line for line in rest[-20_000:].split("\n")[-10:] if re.search(r"\d", line) and line[0] != "#"]
    if not before:
        return text
    separator = next((sign for sign in "\t;" if sign in before[-1]), ",")
    usual = min(line.rstrip(separator).count(separator) for line in before)
    is_cut, is_words = not text.endswith("\n") and last.count(separator) < usual, not re.search(r"\d", last)
    return rest if (is_cut or is_words) and not last.startswith("#") else text


def _flysight_2(text: str) -> str:
    """Its lines start with what they are. Those of the track are kept, each on its own line still."""
    kept = re.sub(r'(?mi)^(?:"?\$(?:(?:COL|UNIT)"?[,;\t] *"?)?GNSS"?[,;\t]|.*)', "", text)
    if not kept.strip():
        raise InputError("this FlySight file has no positions; give the TRACK.CSV beside it")
    return kept


class _Reader:
    def __init__(self, table: Table, columns: Columns, options: PathOptions, format: str, unit: str | None) -> None:
        self.table, self.columns, self.options, self.format, self.makers_unit = table, columns, options, format, unit
        self.notes: list[str] = []

    def samples(self) -> Samples:
        times = read_times(self.table, self.columns, self.options)
        level, on_earth = self._level()
        column, heights_from = self.columns.height(on_earth)
        if not (source := column or self.columns.find("down")):
            raise InputError(f"no column is the height; name it with --column height=NAME, of {self._names}")
        heights = self._metres(source) * (1 if column else -1)
        samples = Samples(
            self.format,
            times.seconds,
            np.column_stack([level, heights]),
            on_earth,
            heights_from or ("ground" if self.format == "OpenRocket" else None),
            times.zero_utc,
            notes=self.notes,
        )
        if track := self.columns.find("track"):
            tracks = np.unique(self.table.text(track.place), return_inverse=True)[1]
            samples.tracks = tracks if 0 < tracks.max(initial=0) < 50 and self._is_label(track) else None
        if on_earth and (sigma := self.columns.find("sigma")):
            samples.sigma_m = self._if_numbers(sigma)
        if on_earth and (fix := self.columns.find("fix")):
            samples.drop(self._has_no_fix(fix), NO_FIX)
        return samples

    def _level(self) -> tuple[np.ndarray, bool]:
        """The two level coordinates, and whether they are latitude and longitude."""
        find, bearing = self.columns.find, self.options.bearing
        if self.options.vertical:
            return np.zeros((len(self.table), 2)), False
        # OpenRocket rounds its latitudes to a hundred metres, so its metres come first.
        simulated = self.format == "OpenRocket" and any(map(find, ("east", "upwind", "downrange")))
        in_metres = "east" in self.columns.given or (simulated and "latitude" not in self.columns.given)
        if not in_metres and (latitude := find("latitude")) and (longitude := find("longitude")):
            return read_degrees(self.table, latitude, longitude), True
        if (east := find("east")) and (north := find("north")):
            return np.column_stack([self._metres(east), self._metres(north)]), False
        if upwind := find("upwind"):
            if bearing is None:
                self.notes.append("Upwind is east, as OpenRocket has it; --bearing gives the wind's true source.")
            across = find("crosswind")
            return _turned(self._metres(upwind), self._metres(across) if across else 0.0, bearing), False
        if (pair := find("pair")) and (degrees := read_pairs(self.table, pair)) is not None:
            return degrees, True
        if downrange := find("downrange"):
            if direction := find("direction"):
                return self._polar(self._metres(downrange), direction), False
            if bearing is None:
                raise InputError("it gives a distance downrange but no direction; give --bearing DEGREES from north")
            return _turned(self._metres(downrange), 0.0, bearing), False
        raise InputError(
            "it has no columns of latitude and longitude, or of east and north. Name them, as in --column east=x "
            f"--column north=y or --column latitude=NAME, or give --vertical for a flight straight up and down. "
            f"Its columns are {self._names}"
        )

    def _polar(self, distances: np.ndarray, direction: Column) -> np.ndarray:
        """OpenRocket counts from -180° to 180° anticlockwise from east; newer ones from 0° to 360° on the compass."""
        angles = self.table.numbers(direction.place, gaps=True, unit="deg")
        is_new, is_old = (angles > 180.1).any(), (angles < 0).any()
        bearings = angles if is_new else 90 - angles
        if self.options.bearing is not None:
            bearings = bearings - bearings[np.isfinite(bearings)][-1:].sum() + self.options.bearing
        elif is_new == is_old:
            raise InputError(
                "OpenRocket's versions count the lateral direction in two ways; export the position east and north "
                "of launch too, or give the landing's --bearing DEGREES from north"
            )
        return distances[:, None] * np.column_stack([np.sin(np.radians(bearings)), np.cos(np.radians(bearings))])

    def _metres(self, column: Column) -> np.ndarray:
        values = self.table.numbers(column.place, gaps=True, unit="m")
        if self.table.units[column.place]:
            return values
        unit = column.suffix or self.options.unit or self.makers_unit
        if not unit:
            stated = {UNITS.get(unit) for unit in self.table.units} | {
                UNITS.get(self.columns.at(place).suffix) for place in range(len(self.table.names))
            }
            in_feet = stated & {UNITS["ft"], UNITS["ft/s"], UNITS["mph"]} or any(map(_FEET.search, self.table.notes))
            if column.name not in _OWN_NAMES or in_feet:
                raise InputError(f"{column.name} has no unit, and may be in feet; give --unit m or --unit ft")
            unit = "m"
        if UNITS[unit].base != "m":
            raise InputError(f"column {column.name} must be a length")
        return values * UNITS[unit].factor

    def _has_no_fix(self, column: Column) -> np.ndarray:
        """Some count dimensions, so that 3 is a fix; others count NMEA's quality, or say only yes or no."""
        codes = self._if_numbers(column)
        if codes is None or not len(codes):
            return np.array([cell.lower() in _NO_FIX for cell in self.table.text(column.place)], bool)
        return codes < (3 if self.format != "Table" or (codes == 3).any() else 1)

    def _if_numbers(self, column: Column) -> np.ndarray | None:
        try:
            return self.table.numbers(column.place, gaps=True)
        except InputError:
            return None

    def _is_label(self, column: Column) -> bool:
        """`track` may also be the course over the ground."""
        codes = self._if_numbers(column)
        return codes is None or column.name != "track" or bool(np.isin(codes, range(10)).all())

    @property
    def _names(self) -> str:
        return f"{', '.join(self.table.names):.300}"


def _turned(along: np.ndarray, left: np.ndarray | float, bearing: float | None) -> np.ndarray:
    angle = math.radians(90 if bearing is None else bearing)
    sin, cos = math.sin(angle), math.cos(angle)
    return np.column_stack([along * sin - left * cos, along * cos + left * sin])
