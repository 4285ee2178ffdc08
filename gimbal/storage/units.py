"""The units that a table's columns may be in."""

import math
import re
from typing import NamedTuple


class Unit(NamedTuple):
    base: str  # the product's own unit for this quantity
    factor: float


_RADIAN = 180 / math.pi
_SPELLINGS = {
    "m metre metres meter meters": Unit("m", 1),
    "km": Unit("m", 1000),
    "cm": Unit("m", 0.01),
    "mm": Unit("m", 0.001),
    "ft feet foot": Unit("m", 0.3048),
    "kft": Unit("m", 304.8),
    "in": Unit("m", 0.0254),
    "yd": Unit("m", 0.9144),
    "mi miles": Unit("m", 1609.344),
    "nmi": Unit("m", 1852),
    "s sec secs second seconds": Unit("s", 1),
    "ms msec millis millisecond milliseconds": Unit("s", 1e-3),
    "us µs μs usec micros microseconds": Unit("s", 1e-6),
    "ns": Unit("s", 1e-9),
    "min minutes": Unit("s", 60),
    "h hr hours": Unit("s", 3600),
    "deg degree degrees ° °n °e \ufffd \ufffdn \ufffde": Unit("deg", 1),  # U+FFFD is ° from another encoding
    "°s °w": Unit("deg", -1),
    "rad radians": Unit("deg", _RADIAN),
    "deg/s °/s": Unit("deg/s", 1),
    "rad/s": Unit("deg/s", _RADIAN),
    "deg/s² deg/s2 deg/s^2 °/s² °/s2 °/s^2": Unit("deg/s²", 1),
    "rad/s² rad/s2 rad/s^2": Unit("deg/s²", _RADIAN),
    "m/s": Unit("m/s", 1),
    "km/h kmh": Unit("m/s", 1 / 3.6),
    "ft/s ft/sec": Unit("m/s", 0.3048),
    "mph": Unit("m/s", 0.44704),
    "px pixel pixels": Unit("px", 1),
}
UNITS = {word: unit for words, unit in _SPELLINGS.items() for word in words.split()}
_BRACKETED = re.compile(r"(.*?)\s*[(\[]([^()\[\]]*)[)\]]")


def split_unit(heading: str) -> tuple[str, str]:
    """`Height (ft)` gives `height` and `ft`. Brackets that hold no known unit stay in the name."""
    name, unit = heading.lower(), ""
    if (match := _BRACKETED.fullmatch(name[:200])) and match[1] and bare(match[2]) in UNITS:
        name, unit = match[1], bare(match[2])
    return re.sub(r"\s+", "_", name), unit


def bare(unit: str) -> str:
    return re.sub(r"[\s()\[\]]", "", unit.lower()).strip("-")


def is_units_row(cells: list[str]) -> bool:
    """Such as `,(deg),(deg),(m)` or `s,m,m,-`."""
    words = [bare(cell) for cell in cells if bare(cell)]
    known = sum(bare(cell) in UNITS or bool(re.fullmatch(r"[(\[].*[^\W\d].*[)\]]", cell[:40])) for cell in cells)
    known += sum(cell == "-" for cell in cells)
    return (
        known > 0
        and 2 * known >= len(words)
        and not any(re.fullmatch(r"[-+−]?\d*[.,]?\d+", word[:40]) for word in words)
    )
