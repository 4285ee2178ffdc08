"""The waypoint and obstacle files that users bring."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gimbal.errors import InputError
from gimbal.storage.tables import LABELS, Table, read_table
from gimbal.storage.units import UNITS
from gimbal.uav.arrays import Array
from gimbal.uav.trajectory.obstacles import Obstacles

MAX_WAYPOINTS = 5000
MAX_OBSTACLES = 500
MAX_COORDINATE_M = 1e7  # room for map grid coordinates
_MAX_BYTES = 5_000_000
_UNITS = {"x": "m", "y": "m", "z": "m", "radius": "m", "top": "m", "time": "s", "yaw": "deg"}
_COUNTERS = ("#", "index", "number", "no", "waypoint")


@dataclass(frozen=True)
class Route:
    points: Array  # (waypoint, xyz), metres, z up from the ground
    yaws: Array | None = None  # radians
    times: Array | None = None  # seconds; without them the planner flies as fast as its limits allow


def _read_columns(path: Path, needed: list[str], optional: list[str], most: int) -> tuple[dict[str, Array], list[int]]:
    """The columns by name, and the line of each row. A heading may carry its unit, as in `x (m)` or `x_m`."""
    table = read_table(path, _MAX_BYTES, usual=needed)
    if len(table) > most:
        raise InputError(f"{path}: has {len(table):,} rows; the limit is {most:,}")
    lines = [table.line_of(row) for row in range(len(table))]
    columns = {} if table.has_header else dict(zip(needed, table.columns(needed).T, strict=True))
    for heading in table.names if table.has_header else []:
        name, *unit = re.findall(r"[^\W_]+", heading) or [""]
        if name not in needed + optional:
            # Words are remarks. Numbers, such as a heading or a speed, were meant to be flown.
            if name in LABELS or not any(re.fullmatch(r"[-+]?[\d.,]+", cell) for cell in table.text(heading)):
                continue
            raise InputError(f"{path}: unknown column {heading!r:.40}; use {', '.join(needed + optional)} or name")
        stated = ["".join(unit), table.units[table.names.index(heading)]]
        if any(word and UNITS.get(word) != UNITS[_UNITS[name]] for word in stated):
            raise InputError(f"{path}: column {heading!r:.40} must be in {_UNITS[name]}")
        if name in columns:
            raise InputError(f"{path}: more than one column is called {name}")
        columns[name] = table.numbers(heading, gaps=name == "top")
    if missing := [name for name in needed if name not in columns]:
        raise InputError(f"{path}: no column is called {missing[0]}")
    if "time" in optional:
        _require_in_order(table, lines)
    for name, values in columns.items():
        _require(~(np.abs(values) > MAX_COORDINATE_M), path, lines, f"{name} is beyond {MAX_COORDINATE_M:,.0f}")
    return columns, lines


def _require_in_order(table: Table, lines: list[int]) -> None:
    """Numbered waypoints that a spreadsheet has sorted by another column must not be flown in that order."""
    for name in set(_COUNTERS) & set(table.names):
        if all(cell.lstrip("#").isdecimal() for cell in table.text(name)):
            rising = np.diff([int(cell.lstrip("#")[:15]) for cell in table.text(name)]) >= 0
            _require(rising, table.path, lines[1:], f"{name} falls; sort the rows by it, or delete that column")


def _require(holds: Array, path: Path, lines: list[int], problem: str) -> None:
    if not holds.all():
        raise InputError(f"{path}, line {lines[int(holds.argmin())]}: {problem}")


def read_route(path: Path) -> Route:
    columns, lines = _read_columns(path, ["x", "y", "z"], ["yaw", "time"], MAX_WAYPOINTS)
    if len(lines) < 2:
        raise InputError(f"{path}: a route needs at least two waypoints")
    _require(columns["z"] >= 0, path, lines, "z is below the ground; it is the height, and points up")
    if "time" in columns:
        _require(np.diff(columns["time"]) >= 0.001, path, lines[1:], "time must be later than on the row before")
    yaws = np.radians(columns["yaw"]) if "yaw" in columns else None
    return Route(np.column_stack([columns[name] for name in "xyz"]), yaws, columns.get("time"))


def read_obstacles(path: Path) -> Obstacles:
    columns, lines = _read_columns(path, ["x", "y", "z", "radius"], ["top"], MAX_OBSTACLES)
    top = columns.get("top", columns["z"])
    top = np.where(np.isnan(top), columns["z"], top)
    _require(columns["radius"] > 0, path, lines, "radius must be above 0")
    _require(top >= columns["z"], path, lines, "top is below z")
    return Obstacles(np.column_stack([columns[name] for name in "xyz"]), top - columns["z"], columns["radius"])
