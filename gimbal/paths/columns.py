"""Which of a table's columns mean what, by the names that loggers, simulators and people give them."""

import re
from typing import NamedTuple, get_args

from gimbal.errors import InputError
from gimbal.paths.options import HeightsFrom, PathOptions, Role
from gimbal.storage.tables import Table
from gimbal.storage.units import UNITS, split_unit

_HEIGHT = "(alt|altitude|height|ele|elev|elevation|h|z)"
_GROUND = "(agl|rel|relative|above(the)?(ground(level)?|takeoff|home|launch|pad|start))"
_SEA = "(a?msl|asl|abs|absolute|(above)?(mean)?sealevel)"
_ELLIPSOID = "(hae|wgs84|ell|(above)?ellipsoid(al)?)"
# For each role, the names in lower case and without spaces or signs, the likeliest first.
_NAMES = {
    "time": [
        "time|t|(flight|fly|elapsed|sim|simulation|mission)time|elapsed|offsettime",
        "timestamp|(unix|epoch)(time|timestamp)?|time(unix|epoch|boot|offset)|timesince(launch|start|boot)",
        "seconds|secs?|millis|milliseconds|timems|timeus|tow|itow",
    ],
    "clock": ["(utc|iso)(date)?time(stamp)?|(date)?time(stamp)?(utc|z)|utc|datetime|localtime|timelocal|when"],
    "date": ["(utc|local)?date(utc|local)?"],
    "hour": ["hours?|hh|hr"],
    "minute": ["minutes?|mins?|mm"],
    "second": ["seconds?|secs?|ss"],
    "pair": ["position|location|coordinates|gps|latlo?ng?"],
    "latitude": ["lat|latitude"],
    "longitude": ["lon|lng|long|longitude"],
    "east": ["east|easting|e|xeast|eastoflaunch"],
    "north": ["north|northing|n|ynorth|northoflaunch"],
    "upwind": ["upwind"],
    "crosswind": ["paralleltowind"],
    "downrange": ["downrange(distance)?|distancedownrange|(lateral|horizontal|ground)distance", "distance"],
    "direction": ["lateraldirection"],
    "sea": [f"{_HEIGHT}{_SEA}|{_SEA}{_HEIGHT}?"],
    "height": ["up|u|zup", "alt|altitude", "height", "ele|elev|elevation", "z|h", "baro(metric)?alt(itude)?"],
    "ground": [f"{_HEIGHT}{_GROUND}|{_GROUND}{_HEIGHT}?|ascent"],
    "ellipsoid": [f"{_HEIGHT}{_ELLIPSOID}|{_ELLIPSOID}{_HEIGHT}|hae"],
    "down": ["down"],
    "fix": ["fix|fixtype|gpsfix"],
    "sigma": ["hacc|horizontalaccuracy|accuracy"],
    "track": ["tracker|vehicle(id)?|sysid|track(id)?"],
}
_PREFIX = "(gps|gnss|tracker|osd|position|pos|target)?"
_PATTERNS = {role: [re.compile(f"{_PREFIX}({name})") for name in names] for role, names in _NAMES.items()}
_DATUM = re.compile(f"{_GROUND}|{_SEA}|{_ELLIPSOID}")
_JOINED = re.compile(
    "(time|lat|latitude|lon|lng|longitude|alt|altitude|height|east|north|up)(secs?|seconds|ms|us|deg|ft|feet|meters|metres)"
)
_DATUMS: dict[str, HeightsFrom | None] = {"sea": "sea", "height": None, "ground": "ground", "ellipsoid": "ellipsoid"}


class Column(NamedTuple):
    place: int
    name: str
    suffix: str = ""  # a unit at the end of its name, as in `alt_ft`


def _key(name: str) -> tuple[str, str]:
    """The name without its unit, and the unit: of `alt_ft`, `AltFt` or `Altitude (ft MSL)`."""
    words = re.findall(r"[^\W_]+", re.sub(r"[\W_](n/s|e/w)\b", "", name[:100]))
    for n in reversed(range(1, len(words))):
        if words[n] in UNITS and (n == len(words) - 1 or _DATUM.fullmatch("".join(words[n + 1 :]))):
            return "".join(word for word in words[:n] + words[n + 1 :] if word != "in"), words[n]
    if joined := _JOINED.fullmatch("".join(words)):
        return joined[1], joined[2]
    return "".join(words), ""


def is_header(names: list[str], options: PathOptions) -> bool:
    given = {split_unit(name.strip())[0] for name in options.columns.values()}
    keys = {_key(name)[0] for name in names[:500] if name not in given}
    known = sum(any(pattern.fullmatch(key) for rank in _PATTERNS.values() for pattern in rank) for key in keys)
    return known + len(given & set(names)) >= 2


class Columns:
    def __init__(self, table: Table, options: PathOptions) -> None:
        self._table = table
        self._keys = [_key(name) for name in table.names]
        self.given: dict[str, Column] = {role: self._named(name) for role, name in options.columns.items()}

    def find(self, role: str) -> Column | None:
        if role in self.given:
            return self.given[role]
        for pattern in _PATTERNS[role]:
            found = [self.at(place) for place, (key, _) in enumerate(self._keys) if pattern.fullmatch(key)]
            # One quantity in two units is no choice to make.
            if len(found) > len({(c.suffix, self._table.units[c.place]) for c in found}) and role in get_args(Role):
                names = " and ".join(column.name for column in found[:4])
                raise InputError(f"{names} could each be the {role}; choose with --column {role}=NAME")
            if found:
                return max(found, key=lambda column: bool(column.suffix or self._table.units[column.place]))
        return None

    def height(self, on_earth: bool) -> tuple[Column | None, HeightsFrom | None]:
        """Above the sea for places on the Earth, if the table has that; otherwise above the origin."""
        if chosen := self.given.get("height"):
            key = self._keys[chosen.place][0]
            return chosen, next((_DATUMS[role] for role in _DATUMS if _PATTERNS[role][0].fullmatch(key)), None)
        for role in _DATUMS if on_earth else ("height", "ground", "sea"):
            if column := self.find(role):
                return column, _DATUMS[role]
        return None, None

    def at(self, place: int) -> Column:
        return Column(place, self._table.names[place], self._keys[place][1])

    def _named(self, typed: str) -> Column:
        names, name = self._table.names, split_unit(typed.strip())[0]
        if names.count(name) == 1:
            return self.at(names.index(name))
        if name.isdecimal() and 1 <= int(name[:9]) <= len(names):
            return self.at(int(name[:9]) - 1)
        problem = "several columns are" if name in names else "no column is"
        raise InputError(f"{problem} called {typed:.40}; give a number from 1, or one of {', '.join(names):.300}")
