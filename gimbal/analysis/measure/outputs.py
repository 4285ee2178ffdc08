"""Writes a measurement as CSV, KML or GPX, by the file's suffix."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from gimbal.analysis.markup import printable
from gimbal.analysis.measure.figures import fix_at
from gimbal.analysis.measure.flight import BRIDGED_S
from gimbal.analysis.measure.measurement import Measurement
from gimbal.analysis.measure.sightings import NEAR_S, angles_of, length, nearest
from gimbal.errors import InputError
from gimbal.geodesy import to_places

SUFFIXES = (".csv", ".kml", ".gpx", ".html")
_MOST_MAPPED = 20_000  # points; a map's viewer slows to a crawl on many more


class _Marker(NamedTuple):
    name: str
    place: list[float]  # latitude, longitude and height
    time: float | None


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: the name must end in {', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]}")


def rendered(measurement: Measurement, path: Path) -> str:
    suffix = path.suffix.lower()
    if suffix == ".csv":
        return table(measurement).write_csv()
    if not measurement.flight:
        raise InputError(f"{path}: a map needs a range; add a second station, or give --size, --plane or --ground")
    if not measurement.origin:
        cure = "give --origin LATITUDE,LONGITUDE,HEIGHT" if measurement.aligned else "the rig was not aligned"
        raise InputError(f"{path}: a map needs a place on the Earth, and north; {cure}")
    return _kml(measurement) if suffix == ".kml" else _gpx(measurement)


def table(measurement: Measurement) -> pl.DataFrame:
    """One row a moment, as docs/measuring.md describes it."""
    flight, angles, axes = measurement.flight, measurement.angles, measurement.axis_names
    across, up = measurement.angle_names
    columns: dict[str, np.ndarray]
    if flight:
        times = flight.times
        columns = dict(zip(axes, flight.positions.T, strict=True)) | {"sigma_m": flight.sigma}
        columns |= {f"{axis}_speed": speeds for axis, speeds in zip(axes, flight.velocities.T, strict=True)}
        columns["speed"] = flight.speeds
        columns["speed_sigma"] = np.hypot(length(flight.velocity_noise), length(flight.velocity_bias))
        sigmas = np.hypot(flight.noise, flight.bias).T
        columns |= {f"sigma_{axis}_m": sigma for axis, sigma in zip(axes, sigmas, strict=True)}
        offsets = flight.positions - measurement.stations[0].place
        bearings, elevations = angles_of(offsets)
        columns |= {across: bearings if measurement.aligned else (bearings + 180) % 360 - 180, up: elevations}
        columns |= {"range_m": length(offsets), "stations": flight.stations, "poor_geometry": flight.poor.astype(int)}
        if measurement.origin:
            names = ("latitude", "longitude", "altitude")[: 2 + measurement.above_sea]
            columns |= dict(zip(names, to_places(measurement.origin, flight.positions).T, strict=False))
    else:
        times = angles.times
        columns = {across: angles.bearings, up: angles.elevations, "sigma_deg": angles.sigma}
        columns |= {f"{across}_rate": angles.bearing_rates, f"{up}_rate": angles.elevation_rates}
    decimals = {"latitude": 8, "longitude": 8, across: 5, up: 5, "sigma_deg": 6}
    frame = pl.DataFrame({"time": times.round(6)} | {n: v.round(decimals.get(n, 4)) for n, v in columns.items()})
    if flight:
        frame = frame.with_columns(range_from=pl.lit(measurement.range_from))
    return frame.hstack([*_recorded(measurement, times), _event_names(measurement, times)])


def _recorded(measurement: Measurement, times: np.ndarray) -> Iterator[pl.Series]:
    if (recording := measurement.stations[0].sightings.recording) is None:
        return
    rows = nearest(recording.telemetry["time"], times)
    far = np.abs(recording.telemetry["time"][rows] - times) > NEAR_S
    yield pl.Series("frame", recording.telemetry["frame"][rows]).scatter(np.flatnonzero(far), None)
    moments = np.datetime64(recording.started.replace(tzinfo=None), "us") + (times * 1e6).astype("timedelta64[us]")
    yield pl.Series("utc", moments).dt.strftime("%Y-%m-%dT%H:%M:%S%.6fZ")


def _event_names(measurement: Measurement, times: np.ndarray) -> pl.Series:
    names: dict[int, list[str]] = {}
    for event in measurement.events:
        if abs(times[row := int(nearest(times, np.array(event.time)))] - event.time) <= BRIDGED_S / 2:
            names.setdefault(row, []).append(event.name)
    cells = ["; ".join(each) for each in names.values()]
    if any(event.edited for event in measurement.events):
        from gimbal.recording.layout import as_cell

        cells = [as_cell(cell) for cell in cells]
    return pl.Series("event", [None] * len(times), pl.String).scatter(list(names), cells)


def _mapped(measurement: Measurement) -> tuple[list[np.ndarray], list[_Marker]]:
    """The path's unbroken pieces, as rows of latitude, longitude, height and time; and its events and stations."""
    flight, origin = measurement.flight, measurement.origin
    assert flight and origin
    rows = np.column_stack([to_places(origin, flight.positions).round(8), flight.times])
    rows[:, 2] = rows[:, 2].round(3)
    gap = max(BRIDGED_S / 4, 2.5 * np.median(np.diff(flight.times))) if len(rows) > 1 else 0
    stride = math.ceil(len(rows) / _MOST_MAPPED)
    pieces = np.split(rows, 1 + np.flatnonzero(np.diff(flight.times) > gap))
    pieces = [np.vstack([piece[:-1:stride], piece[-1:]]) for piece in pieces]
    points = [(e.name, fix.position, e.time) for e in measurement.events if (fix := fix_at(flight, e.time))]
    if (figures := measurement.figures) and figures.landing and figures.projected:
        points.append(("landing, projected", figures.landing.position, figures.landing.time))
    stations = [(each.sightings.name, each.place, None) for each in measurement.stations]
    markers = [
        _Marker(printable(name), to_places(origin, at).round(8).tolist(), t) for name, at, t in points + stations
    ]
    return pieces, markers


def _title(measurement: Measurement) -> str:
    first = measurement.stations[0].sightings
    trial = first.recording is not None and first.recording.manifest.trial
    return printable(trial or first.name) + " (SIMULATED)" * measurement.simulated


def _kml(measurement: Measurement) -> str:
    import fastkml
    from fastkml.enums import AltitudeMode
    from pygeoif import LineString, Point

    pieces, markers = _mapped(measurement)
    mode = AltitudeMode.absolute if measurement.above_sea else AltitudeMode.relative_to_ground
    style = fastkml.Style(styles=[fastkml.LineStyle(color="ff0060e0", width=3)])
    features = [
        fastkml.Placemark(
            name="Path",
            styles=[style],
            kml_geometry=fastkml.LineString(geometry=LineString(piece[:, [1, 0, 2]].tolist()), altitude_mode=mode),
        )
        for piece in pieces
        if len(piece) > 1
    ]
    for name, (latitude, longitude, height), _ in markers:
        point = fastkml.Point(geometry=Point(longitude, latitude, height), altitude_mode=mode)
        features.append(fastkml.Placemark(name=name, kml_geometry=point))
    document = fastkml.Document(name=_title(measurement), description=measurement.basis, features=features)
    return str(fastkml.KML(features=[document]).to_string())


def _gpx(measurement: Measurement) -> str:
    from gpxpy import gpx

    pieces, markers = _mapped(measurement)
    document, track = gpx.GPX(), gpx.GPXTrack(_title(measurement), measurement.basis)
    document.creator = "Gimbal"
    document.tracks.append(track)
    for piece in pieces:
        points = [
            gpx.GPXTrackPoint(latitude, longitude, height if measurement.above_sea else None, measurement.utc(time))
            for latitude, longitude, height, time in piece.tolist()
        ]
        track.segments.append(gpx.GPXTrackSegment(points))
    for name, (latitude, longitude, height), time in markers:
        when = None if time is None else measurement.utc(time)
        document.waypoints.append(
            gpx.GPXWaypoint(latitude, longitude, height if measurement.above_sea else None, when, name)
        )
    return document.to_xml()
