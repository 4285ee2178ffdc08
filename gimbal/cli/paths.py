"""`gimbal path` and `gimbal plan`."""

import datetime
import json
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gimbal.cli.console import numbers_in, print_table, say
from gimbal.errors import InputError

if TYPE_CHECKING:
    from gimbal.paths.flight_path import FlightPath

File = Annotated[Path, typer.Argument(help="A .tlog, a GPX, KML, KMZ or NMEA track, or a table such as OpenRocket's.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Unit = Annotated[str | None, typer.Option(metavar="m|ft|km|mm", help="Of a table's lengths that name none.")]
TimeUnit = Annotated[str | None, typer.Option(metavar="s|ms|us", help="Of a table's time, if it names none.")]
Bearing = Annotated[float | None, typer.Option(metavar="DEGREES", help="The direction of downrange, or of upwind.")]
Vertical = Annotated[bool, typer.Option("--vertical", help="Take a table's heights as a flight straight up and down.")]
Heights = Annotated[str | None, typer.Option(metavar="sea|ellipsoid|ground", help="What the heights are above.")]
Vehicle = Annotated[int | None, typer.Option(metavar="N", help="The MAVLink system, of several in a log.")]
Track = Annotated[int | None, typer.Option(metavar="N", help="The flight, of several in a file.")]
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="ROLE=NAME", help="Which is time, latitude, longitude, height, east or north."),
]
_READING = ("unit", "time_unit", "bearing", "vertical", "heights", "vehicle", "track")
_ABOVE = {"sea": "the sea", "ellipsoid": "the ellipsoid", "ground": "the ground"}


def path(
    context: typer.Context,
    file: File,
    as_json: AsJson = False,
    unit: Unit = None,
    time_unit: TimeUnit = None,
    bearing: Bearing = None,
    vertical: Vertical = False,
    heights: Heights = None,
    vehicle: Vehicle = None,
    track: Track = None,
    columns: Columns = None,
) -> None:
    """Read a flight log or a simulation, and say what is in it."""
    flight = _read(file, context.params)
    facts = _facts(flight)
    if as_json:
        print(json.dumps(facts))
        return
    lines = [
        f"{flight.format}: {facts['points']:,} points over {flight.seconds:,.1f} s.",
        f"Heights from {round(facts['lowest_m']):,} to {round(facts['highest_m']):,} m above "
        f"{_ABOVE[flight.heights_from]}, the highest at {facts['highest_at_s']:,.1f} s.",
        f"It covers {facts['east_m']:,.0f} m from west to east and {facts['north_m']:,.0f} m from south to north, "
        f"at up to {facts['fastest_mps']:,.0f} m/s.",
    ]
    if flight.origin:
        when = f", at {facts['start_utc']}" if facts["start_utc"] else ""
        lines.append(f"It starts at {flight.origin.latitude:.6f},{flight.origin.longitude:.6f}{when}.")
    if flight.liftoff_s >= 1:
        lines.append(f"It gets under way at {flight.liftoff_s:,.1f} s.")
    if flight.events:
        lines.append(f"Events: {', '.join(f'{name} at {time:,.1f} s' for time, name in flight.events[:20])}.")
    print("\n".join([*lines, *flight.notes]))


def plan(
    context: typer.Context,
    file: File,
    rig: Annotated[str, typer.Option(help="A rig file, or a shipped rig's name.")],
    site: Annotated[
        str | None, typer.Option(metavar="LAT,LON[,HEIGHT]", help="Where the camera stands. Default: the rig's site.")
    ] = None,
    pad: Annotated[
        str | None, typer.Option(metavar="LAT,LON[,HEIGHT]", help="Move the flight to this pad or drop point.")
    ] = None,
    at: Annotated[
        str | None, typer.Option(metavar="EAST,NORTH[,UP]", help="Or the camera, in metres from the pad or landing.")
    ] = None,
    size: Annotated[float | None, typer.Option(metavar="METRES", help="The target's longest side.")] = None,
    focal_length: Annotated[float | None, typer.Option(metavar="MM", help="Try another lens.")] = None,
    time: Annotated[
        str | None, typer.Option(metavar="WHEN", help="Of lift-off, for the sun, as in 2027-06-30T14:00Z.")
    ] = None,
    from_s: Annotated[float | None, typer.Option("--from", metavar="SECONDS", help="Default: lift-off.")] = None,
    to_s: Annotated[float | None, typer.Option("--to", metavar="SECONDS", help="Default: the end.")] = None,
    out: Annotated[Path | None, typer.Option(help="The plots: PNG, SVG or PDF. Default: a new plan-N.png.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the output file if it exists.")] = False,
    as_json: AsJson = False,
    unit: Unit = None,
    time_unit: TimeUnit = None,
    bearing: Bearing = None,
    vertical: Vertical = False,
    heights: Heights = None,
    vehicle: Vehicle = None,
    track: Track = None,
    columns: Columns = None,
) -> None:
    """Say whether a rig can film a flight from its site, where the shot would fail, and how far back to stand."""
    from gimbal.rig import Rig
    from gimbal.storage.files import refuse_existing, write_atomically

    for name, value, least, most in (
        ("--size", size, 0.001, 1000),
        ("--focal-length", focal_length, 0.1, 100_000),
        ("--from", from_s, -60, 1e9),
        ("--to", to_s, 0, 1e9),
    ):
        if value is not None and not least <= value <= most:
            raise InputError(f"{name} must be from {least:g} to {most:,.0f}")
    if out and out.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{out}: the name must end in .png, .svg or .pdf")
    refuse_existing(out, force, inputs=[file, Path(rig)])
    places = _spot("--site", site), _spot("--pad", pad), _numbers("--at", at, (2e5, 2e5, 1e4))
    liftoff_utc, the_rig, flight = _unix_time(time), Rig.load(rig), _read(file, context.params)

    from gimbal.analysis import plan_text
    from gimbal.analysis.plan import make_plan
    from gimbal.analysis.plan_site import stand
    from gimbal.analysis.plan_view import Shot

    flight, standpoint = stand(flight, the_rig, *places)
    made = make_plan(flight, Shot.of(flight, the_rig, size, focal_length, from_s, to_s, liftoff_utc), standpoint)
    for note in flight.notes:
        say(note)
    if standpoint.chosen:
        say("Nothing places the camera beside this flight, so the plan chose a place. See --at, --site and --pad.")
    if as_json:
        print(json.dumps(plan_text.as_data(made)))
    else:
        print(plan_text.headline(made), plan_text.setting(made), sep="\n")
        print_table(("", "The flight needs", "The rig has"), plan_text.demands(made.view))
        for line in plan_text.failures(made.view):
            print(line)
        print(*plan_text.advice(made), sep="\n", flush=True)
    if out or not as_json:
        from gimbal.analysis.plan_charts import draw

        out = out or next(new for new in (Path(f"plan-{n}.png") for n in count(1)) if not new.exists())
        write_atomically(out, draw(made, file.name, out.suffix.lower()[1:]))
        say(f"Wrote {out}")


def _read(file: Path, given: dict[str, Any]) -> "FlightPath":
    from pydantic import ValidationError

    from gimbal.paths.options import PathOptions
    from gimbal.paths.reading import read_path
    from gimbal.storage.toml_file import describe

    values = {key: given[key].lower() if isinstance(given[key], str) else given[key] for key in _READING}
    pairs = [text.partition("=") for text in given["columns"] or ()]
    if not all(name for _, _, name in pairs):
        raise InputError("--column takes a role and a name, as in --column height=alt")
    roles = {role.strip().lower(): name for role, _, name in pairs}
    try:
        options = PathOptions(**values, columns={"height" if role == "up" else role: roles[role] for role in roles})
    except ValidationError as error:
        raise InputError(describe(error, PathOptions, "--").replace("_", "-").replace("columns.", "column ")) from None
    return read_path(file, options)


def _facts(flight: "FlightPath") -> dict[str, Any]:
    import numpy as np

    times, points, heights = flight.times, flight.points, flight.heights
    later = np.minimum(np.searchsorted(times, times[:-1] + 1), len(times) - 1)  # over a second, which evens out noise
    speeds = np.linalg.norm(points[later] - points[:-1], axis=1) / (times[later] - times[:-1])
    start = flight.start_utc and datetime.datetime.fromtimestamp(flight.start_utc, datetime.UTC)
    figures = {
        "seconds": flight.seconds,
        "lowest_m": heights.min(),
        "highest_m": heights.max(),
        "highest_at_s": times[heights.argmax()],
        "east_m": np.ptp(points[:, 0]),
        "north_m": np.ptp(points[:, 1]),
        "fastest_mps": speeds.max(),
        "liftoff_s": flight.liftoff_s,
    }
    return {
        "format": flight.format,
        "points": len(times),
        **{key: round(float(value), 3) for key, value in figures.items()},
        "heights_from": flight.heights_from,
        "start": flight.origin and flight.origin._asdict(),
        "start_utc": f"{start:%Y-%m-%dT%H:%M:%SZ}" if start else None,
        "events": [{"time_s": round(time, 3), "name": name} for time, name in flight.events],
        "notes": flight.notes,
    }


def _numbers(option: str, text: str | None, limits: tuple[float, float, float]) -> tuple[float, ...] | None:
    if text is None:
        return None
    if len(values := numbers_in(text)) not in (2, 3):
        raise InputError(f"{option} takes two or three numbers with commas between them, not {text!r:.60}")
    for value, limit in zip(values, limits, strict=False):
        if abs(value) > limit:
            raise InputError(f"{option}: {value:g} is beyond ±{limit:,.0f}")
    return values


def _spot(option: str, text: str | None) -> tuple[float, float, float | None] | None:
    values = _numbers(option, text, (90, 180, 1e5))
    return (values[0], values[1], values[2] if len(values) > 2 else None) if values else None


def _unix_time(text: str | None) -> float | None:
    if text is None:
        return None
    try:
        when = datetime.datetime.fromisoformat(text.upper().replace("UTC", "Z").replace(" Z", "Z").strip())
    except ValueError:
        when = None
    if when is None or when.tzinfo is None or not 1980 < when.year < 2100:
        raise InputError("--time takes a date, a time and its zone, as in 2027-06-30T14:00Z or 2027-06-30T16:00+02:00")
    return when.timestamp()
