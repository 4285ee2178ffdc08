"""From recordings or tables of bearings to a path, its events and its figures."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gimbal.analysis.measure import ranging
from gimbal.analysis.measure.events import Motion, find_events
from gimbal.analysis.measure.figures import figures_of
from gimbal.analysis.measure.flight import Flight
from gimbal.analysis.measure.measurement import Angles, Measurement, Station, TimedEvent
from gimbal.analysis.measure.options import Options
from gimbal.analysis.measure.registration import OFFSET, SHIFT, TURN, Registration, alignment_sigma
from gimbal.analysis.measure.sight_line import SightLine
from gimbal.analysis.measure.sightings import NEAR_S, Event, Sightings, across, angles_of, length, read_bearings
from gimbal.analysis.measure.sites import sited
from gimbal.analysis.measure.triangulation import POOR_CUT, triangulate
from gimbal.errors import InputError
from gimbal.messages.progress import Progress, unreported

if TYPE_CHECKING:
    from gimbal.recording.reader import Recording

MAX_SOURCES = 16
PLACED = "placed by the reviewer"
_VAGUE_CLOCK_S = 0.25
_LISTED = 4
_MANY_WILD = 0.1
_ROUGH_GROUND_M = 30.0  # it may land in a tree, or on a slope


def measure(
    sources: "Sequence[str | Path | Recording]", options: Options | None = None, report: Progress = unreported
) -> Measurement:
    """Each source is a recording, or a table of time, bearing and elevation. Times are on the first one's clock."""
    options = options or Options()
    if not 1 <= len(sources) <= MAX_SOURCES:
        raise InputError(f"give 1 to {MAX_SOURCES} sources, not {len(sources)}")
    if len(sources) > 1 and (options.size or options.plane):
        raise InputError("--size and --plane are for one station; two or more give the range themselves")
    seen = []
    for n, source in enumerate(sources):
        seen.append(_sightings(source, options, lambda done, note="", n=n: report((n + done) / len(sources), note)))
    seen, origin = sited(_told_apart(seen), options)
    seen[0] = seen[0].only((seen[0].times >= options.start) & (seen[0].times <= options.end))
    if not len(seen[0].times):
        raise InputError(f"{seen[0].name}: the target was not seen between --start and --end")
    lines = [SightLine(each) for each in seen]
    first, warnings = lines[0], [f"{each.name}: {remark}" for each in seen for remark in each.remarks]
    times = first.lattice(first.times[0], first.times[-1], first.period)
    times = times[first.sees(times)]
    sigma = math.radians(alignment_sigma(first, options)) * first.sightings.aligned

    flight: Flight | None
    if len(lines) > 1:
        registration = Registration(lines, options)
        flight, disputed = triangulate(registration)
        flight = flight.only((flight.times >= options.start) & (flight.times <= options.end))
        stations, range_from = _registered(registration, options), "stations"
        basis = _crossed(stations, registration, options)
        warnings += _doubts(registration, flight, disputed, options)
    else:
        stations = [Station(first.sightings, first.sightings.place, 0.0, 0.0, 0.0, math.degrees(sigma))]
        range_from, ranges = _ranges(stations, first, times, options, sigma)
        flight = ranges and ranging.flight_of(first, ranges, sigma, options.survey_sigma)
        basis = f"One station, with {ranges.assumed}." if ranges else "One station and no range: angles, and no metres."
        if flight and flight.poor.any():
            warnings.append(f"Poor geometry: the range is ill known {_listed(flight.spans(flight.poor))}.")
    if not first.sightings.aligned:
        warnings.append("The rig was not aligned, so angles are the head's own, and its base is taken to be level.")
    for line in lines:
        if line.wild > _MANY_WILD * len(line.times):
            warnings.append(f"{line.sightings.name}: {line.wild:,} wild sightings were left out.")

    motion = Motion.of_flight(flight, stations[0].place) if flight else Motion.of_angles(first, times)
    events = _events(stations, motion, options)
    alignments = [each.recording.rig.alignment for each in seen if each.recording is not None]
    moments, origin_name = {event.name: event.time for event in events}, _origin_name(stations)
    if flight and options.ground is not None:
        _check_ground(flight, options.ground, moments.get("touchdown"), origin_name)
    return Measurement(
        stations=stations,
        angles=_angles(first, times, sigma),
        figures=figures_of(flight, moments, options.ground, origin_name) if flight else None,
        events=events,
        range_from=range_from,
        basis=basis,
        warnings=warnings,
        origin=origin if first.sightings.aligned else None,
        origin_name=origin_name,
        above_sea=bool(options.origin or (alignments and alignments[0] and alignments[0].height is not None)),
    )


def is_table(path: Path) -> bool:
    """Anything else is taken for a recording."""
    if not path.exists():
        raise InputError(f"{path}: no such recording or table")
    return path.is_file() and path.name not in ("recording.toml", "telemetry.csv")


def _sightings(source: "str | Path | Recording", options: Options, report: Progress) -> Sightings:
    if isinstance(source, str | Path) and is_table(path := Path(source).expanduser()):
        return read_bearings(path)
    from gimbal.analysis.measure.recorded import sightings_of  # tables need neither OpenCV nor the tracker
    from gimbal.recording.reader import Recording

    return sightings_of(source if isinstance(source, Recording) else Recording.open(source), options.track, report)


def _told_apart(seen: list[Sightings]) -> list[Sightings]:
    """Several recordings go by their rigs' names, if those differ. Sources of one name are numbered."""
    rigs = [each.name if each.recording is None else each.recording.rig.name or each.name for each in seen]
    names = rigs if len(set(rigs)) == len(seen) > 1 else [each.name for each in seen]
    numbered = [f"{name} ({n})" if names.count(name) > 1 else name for n, name in enumerate(names, 1)]
    return [replace(each, name=name) for each, name in zip(seen, numbered, strict=True)]


def _ranges(
    stations: list[Station], line: SightLine, times: np.ndarray, options: Options, sigma: float
) -> tuple[str, ranging.Ranges | None]:
    if options.size:
        return "size", ranging.from_size(line, times, options.size)
    if options.plane:
        return "plane", ranging.from_plane(line, times, options, sigma)
    if cued := ranging.from_cue(line, times):
        return "cue", cued
    if options.ground is None:
        return "", None
    if not line.sightings.aligned:
        raise InputError(f"{line.sightings.name}: --ground needs true elevations, and the rig was not aligned")
    events = {event.name: event.time for event in _events(stations, Motion.of_angles(line, times), options)}
    return "ground", ranging.from_ground(line, times, options.ground, events.get("touchdown"), sigma)


def _events(stations: list[Station], motion: Motion, options: Options) -> list[TimedEvent]:
    """Where stations differ, the earlier source has the last word."""
    pictured = {
        event.name: event._replace(time=event.time + station.offset)
        for station in reversed(stations)
        for event in station.sightings.events
    }
    events = find_events(motion, list(pictured.values()))
    for station in reversed(stations):
        events = _reviewed(station, events)
    return [
        TimedEvent(name, time, tuple(_frame_at(station, time) for station in stations), how, how == PLACED)
        for name, time, how in sorted(events, key=lambda event: event.time)
        if options.start <= time <= options.end
    ]


def _reviewed(station: Station, events: list[Event]) -> list[Event]:
    if (recording := station.sightings.recording) is None:
        return events
    from gimbal.analysis.edits import Edits, TrialEvent

    found = {event.name: event for event in events}
    merged = Edits.of(recording).events(TrialEvent(name, 0, 0.0) for name in found)
    return [Event(e.name, e.time + station.offset, PLACED) if e.edited else found[e.name] for e in merged]


def _frame_at(station: Station, time: float) -> int | None:
    if (recording := station.sightings.recording) is None:
        return None
    row = recording.position_at(time - station.offset)
    near = abs(recording.telemetry["time"][row] + station.offset - time) <= NEAR_S
    return int(recording.telemetry["frame"][row]) if near else None


def _angles(line: SightLine, times: np.ndarray, alignment_sigma: float) -> Angles:
    directions = line.at(times)
    bearings, elevations = angles_of(directions)
    if not line.sightings.aligned:
        bearings = (bearings + 180) % 360 - 180
    right, up = np.degrees(np.einsum("nki,ni->kn", across(directions), line.rate(times)))
    sigma = np.degrees(np.hypot(line.sigma(times), alignment_sigma))
    return Angles(times, bearings, elevations, right / np.maximum(length(directions[:, :2]), 1e-6), up, sigma)


def _registered(registration: Registration, options: Options) -> list[Station]:
    return [
        Station(
            line.sightings,
            registration.places[n],
            float(registration.corrections[n, OFFSET]),
            registration.clock_sigma(n),
            float(registration.stated[n]),
            alignment_sigma(line, options),
        )
        for n, line in enumerate(registration.lines)
    ]


def _crossed(stations: list[Station], registration: Registration, options: Options) -> str:
    apart = max(float(length(a.place - b.place)) for a in stations for b in stations)
    aligned = " and ".join(dict.fromkeys(f"{station.alignment_sigma:g}°" for station in stations))
    return (
        f"{len(stations)} stations{' up to' * (len(stations) > 2)} {apart:,.0f} m apart, whose lines of sight miss by "
        f"{registration.miss:.4f}°. σ takes their alignment as good to {aligned}, and their places to "
        f"{options.survey_sigma:g} m."
    )


def _doubts(registration: Registration, flight: Flight, disputed: np.ndarray, options: Options) -> Iterator[str]:
    if flight.poor.any():
        yield f"Poor geometry: the lines of sight cross at under {POOR_CUT:g}° {_listed(flight.spans(flight.poor))}."
    if len(disputed) * registration.lines[0].period > 0.2:
        spans = np.split(disputed, 1 + np.flatnonzero(np.diff(disputed) > 1))
        yield f"The stations were not all on the same thing {_listed([(s[0], s[-1]) for s in spans])}."
    for n, line in enumerate(registration.lines):
        name, correction = line.sightings.name, registration.corrections[n]
        if registration.clock_sigma(n) > _VAGUE_CLOCK_S:
            yield (
                f"{name}: this flight shows its clock's offset only to ±{registration.clock_sigma(n):.1f} s. "
                "If the clocks are known to agree, say how well with --clock-sigma."
            )
        turned, moved = math.degrees(length(correction[TURN])), length(correction[SHIFT])
        if turned > 3 * alignment_sigma(line, options) + 0.005 or moved > 3 * options.survey_sigma + 0.05:
            yield f"{name}: turned by {turned:.2f}° and moved by {moved:.1f} m, to make the lines of sight meet."
        if registration.distortion and registration.distortion.station == n:
            yield f"{name}: its misses show lens distortion, which was taken out."
    if registration.refuted:
        yield "The lines of sight missed by more than alignment and survey allow, so σ is wider. Check both."


def _check_ground(flight: Flight, ground: float, touchdown: float | None, origin_name: str) -> None:
    """It is easily given as a height above the sea."""
    landed = touchdown is not None
    row = -1 if touchdown is None else np.abs(flight.times - touchdown).argmin()
    up = float(flight.positions[row, 2])
    if max(ground - up, (up - ground) * landed) > _ROUGH_GROUND_M + 3 * flight.sigma[row]:
        raise InputError(
            f"--ground is in metres above {origin_name}, not the sea: it says {ground:g}, "
            f"but the flight {'lands' if landed else 'ends'} at {up:z.0f}"
        )


def _origin_name(stations: list[Station]) -> str:
    there = [each.sightings.name for each in stations if length(each.sightings.place) < 0.01]
    return "the origin" if not there else "the camera" if len(stations) == 1 else there[0]


def _listed(spans: Sequence[tuple[float, float]]) -> str:
    more = f", and {len(spans) - _LISTED} more times" * (len(spans) > _LISTED)
    return "at " + ", ".join(f"{start:.1f} to {end:.1f} s" for start, end in spans[:_LISTED]) + more
