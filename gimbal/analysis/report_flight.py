"""The report's first part: what the target did."""

from collections.abc import Iterator

from gimbal.analysis import flight_charts
from gimbal.analysis.markup import figures, image, pairs, paragraphs, table, tiles
from gimbal.analysis.measure import summary
from gimbal.analysis.measure.measurement import Measurement, Station
from gimbal.analysis.stills import event_stills

_MOST_EVENTS = 200


def flight_part(measurement: Measurement) -> str:
    parts = []
    if measurement.figures:
        parts += [tiles(summary.results(measurement)), paragraphs([f"± is one σ. {measurement.basis}"], "note")]
    else:
        parts.append(paragraphs([f"{measurement.basis} {summary.FOR_METRES}"], "notes"))
    if measurement.events:
        heading, rows = summary.event_table(measurement)
        parts += ["<h2>Events</h2>", table(heading, rows[:_MOST_EVENTS], "figures")]
        if len(rows) > _MOST_EVENTS:
            parts.append(paragraphs([f"{len(rows) - _MOST_EVENTS:,} more are in what gimbal measure writes."], "note"))
        if stills := figures(event_stills(measurement)):
            parts += [
                f'<div class="moments">{stills}</div>',
                paragraphs(["The ticks show the measured point."], "note"),
            ]
    parts.append("<h2>The flight</h2>")
    if measurement.figures:
        parts.append(image("svg+xml", flight_charts.path(measurement), "Height and speeds against time, and a plan"))
    parts.append(image("svg+xml", flight_charts.angles(measurement), "The line of sight against time"))
    stations = [(each.sightings.name, "; ".join(_station(measurement, each))) for each in measurement.stations]
    parts += ["<h2>Stations</h2>", pairs(stations), paragraphs(summary.clock_lines(measurement), "note")]
    return f'<div class="flight">{"".join(parts)}</div>'


def _station(measurement: Measurement, station: Station) -> Iterator[str]:
    yield ", ".join(f"{x:z,.1f} m {axis}" for x, axis in zip(station.place, measurement.axis_names, strict=True))
    yield f"{len(station.sightings.times):,} sightings"
    if (recording := station.sightings.recording) is None:
        return
    manifest = recording.manifest
    if manifest.clock_synchronised is None:
        yield "simulated clock" if recording.simulated else "clock's state not recorded"
    elif manifest.clock_synchronised:
        yield "clock synchronised" + ("" if manifest.clock_error_ms is None else f" to {manifest.clock_error_ms:g} ms")
    else:
        yield "clock not synchronised, so UTC may be wrong"
