"""A measurement's results in words, for the terminal and the report, and as plain data."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from gimbal.analysis.measure.figures import Figure, Fix
from gimbal.analysis.measure.measurement import Measurement
from gimbal.analysis.measure.sightings import length
from gimbal.geodesy import to_places

NONE = "–"
FOR_METRES = "For heights and speeds, add a second station, or give --size, --plane or --ground."


class Result(NamedTuple):
    name: str
    value: str
    unit: str
    detail: str


def results(measurement: Measurement) -> Iterator[Result]:
    if not (figures := measurement.figures):
        return
    times = {event.name: event.time for event in measurement.events}
    above = f"above {figures.zero_name}"

    def result(name: str, figure: Figure, unit: str, detail: str) -> Result:
        value, sigma = rounded(figure)
        return Result(name, value, f"± {sigma} {unit}", detail)

    if "apogee" in times or "release" not in times:
        name = "Apogee" if "apogee" in times else "Highest"
        yield result(name, figures.height(figures.highest), "m", f"{above}, at {figures.highest.time:.2f} s")
    for name, title in (("release", "Height at release"), ("canopy full", "Height with the canopy full")):
        if name in times and (fix := figures.at(name, times[name])):
            yield result(title, figures.height(fix), "m", above)
    if "canopy opening" in times and (start := next((name for name in ("release", "lift-off") if name in times), "")):
        full = f"; full after {times['canopy full'] - times[start]:.2f} s" if "canopy full" in times else ""
        yield Result("Canopy opening", f"{times['canopy opening'] - times[start]:.2f}", "s", f"after {start}{full}")
    if descent := figures.descent:
        yield result("Descent rate", descent.rate, "m/s", f"steady from {descent.start:.1f} to {descent.end:.1f} s")
        towards = f"towards {_course(measurement, descent.course)}" if descent.drift.value > descent.drift.sigma else ""
        yield result("Drift", descent.drift, "m/s", f"in that descent {towards}".strip())
    yield result("Top speed", figures.top_speed, "m/s", f"since {figures.start[0]}" if figures.start else "")
    if figures.start and (carry := figures.carry):
        detail = f"from {figures.start[0]} to landing, towards {_course(measurement, carry[1])}"
        yield result("Distance over the ground", carry[0], "m", detail)
    if landing := figures.landing:
        value, doubt = _level_place(measurement, landing)
        place = _on_earth(measurement, landing)
        detail = f"; {place['latitude']:.6f}°, {place['longitude']:.6f}°" if place else ""
        yield Result(
            "Landing point" + ", projected" * figures.projected,
            value,
            "",
            f"metres from {measurement.origin_name}, ± {doubt}{detail}",
        )


def event_table(measurement: Measurement) -> tuple[list[str], list[list[str]]]:
    """A heading, and a row for each event."""
    figures, angles = measurement.figures, measurement.angles
    recorded = measurement.stations[0].sightings.recording is not None
    heading = ["Event", "Seconds", *["UTC", "Frame"] * recorded]
    heading += ["Height, m", "Speed, m/s"] if figures else [f"{name}, °" for name in measurement.angle_titles]
    rows = []
    for event in measurement.events:
        row = [event.title, f"{event.time:.2f}"]
        if utc := measurement.utc(event.time):
            row += [f"{utc:%H:%M:%S.%f}"[:-4], " / ".join(NONE if n is None else str(n) for n in event.frames)]
        if figures:
            fix = figures.at(event.name, event.time)
            row += ["{} ± {}".format(*rounded(figures.height(fix))), f"{fix.speed:.1f}"] if fix else [NONE] * 2
        else:
            seen = angles.at(event.time)
            row += [f"{angle:.2f}" for angle in seen] if seen else [NONE] * 2
        rows.append([*row, event.how])
    return [*heading, "Found"], rows


def as_data(measurement: Measurement) -> dict[str, Any]:
    """What `--json` prints. A figure is its value and its σ."""
    figures, descent = measurement.figures, measurement.figures and measurement.figures.descent

    def figure(each: Figure | None) -> dict[str, float] | None:
        return {"value": round(each.value, 4), "sigma": round(each.sigma, 4)} if each else None

    def place(fix: Fix | None) -> dict[str, float] | None:
        if not fix or not figures:
            return None
        metres = dict(zip(measurement.axis_names, fix.position.tolist(), strict=True))
        metres |= {"height": figures.height(fix).value, "sigma_m": float(length(fix.sigma)), "speed": fix.speed}
        return {name: round(value, 4) for name, value in metres.items()} | _on_earth(measurement, fix)

    return {
        "range_from": measurement.range_from or None,
        "basis": measurement.basis,
        "warnings": measurement.warnings,
        "stations": [
            {"name": each.sightings.name, "clock_ahead": figure(Figure(each.clock_ahead, each.offset_sigma))}
            for each in measurement.stations
        ],
        "events": [
            {
                "name": event.name,
                "time": round(event.time, 4),
                "frames": event.frames,
                "found": event.how,
                "place": place(figures.at(event.name, event.time)) if figures else None,
            }
            for event in measurement.events
        ],
        "highest": place(figures.highest) if figures else None,
        "top_speed": figure(figures.top_speed) if figures else None,
        "descent_rate": figure(descent.rate if descent else None),
        "drift": figure(descent.drift if descent else None),
        "drift_course": round(descent.course, 2) if descent else None,
        "landing": place(figures.landing) if figures else None,
        "landing_projected": bool(figures and figures.projected),
    }


def clock_lines(measurement: Measurement) -> Iterator[str]:
    first, *others = measurement.stations
    for station in others:
        seconds, sigma = rounded(Figure(abs(station.clock_ahead), station.offset_sigma), 4)
        way = "ahead of" if station.clock_ahead > 0 else "behind"
        yield f"The clock of {station.sightings.name} is {seconds} ± {sigma} s {way} that of {first.sightings.name}."


def rounded(figure: Figure, most: int = 3) -> tuple[str, str]:
    """To the first digit of σ, or to two where that is a 1 or a 2. No σ reads as zero."""
    sigma = max(figure.sigma, 10.0**-most)
    decimals = min(max(-math.floor(math.log10(sigma / 2.95)), 0), most)
    return f"{figure.value:z,.{decimals}f}".replace("-", "−"), f"{sigma:,.{decimals}f}"


def _course(measurement: Measurement, degrees: float) -> str:
    return f"{round(degrees) % 360:03d}° " + ("true" if measurement.aligned else "from the head's zero")


def _level_place(measurement: Measurement, fix: Fix) -> tuple[str, str]:
    ways = (("W", "E"), ("S", "N")) if measurement.aligned else (("left", "right"), ("behind", "ahead"))
    sigma = float(length(fix.sigma[:2]))
    parts = [(rounded(Figure(abs(x), sigma)), way[x >= 0]) for x, way in zip(fix.position.tolist(), ways, strict=False)]
    return ", ".join(f"{value} {way}" for (value, _), way in parts), parts[0][0][1]


def _on_earth(measurement: Measurement, fix: Fix) -> dict[str, float]:
    if not measurement.origin:
        return {}
    latitude, longitude, _ = to_places(measurement.origin, fix.position).round(8).tolist()
    return {"latitude": latitude, "longitude": longitude}
