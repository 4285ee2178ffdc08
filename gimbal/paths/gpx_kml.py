"""GPX and KML tracks, and KML in a KMZ archive."""

import datetime
import io
import math
import zipfile
import zlib
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from gimbal.errors import InputError
from gimbal.paths.options import HeightsFrom
from gimbal.paths.samples import Samples

MAX_BYTES = 100_000_000
Point = tuple[int, str | None, str | None, str | None, str | None]  # track, time, latitude, longitude, height


def unzipped(content: bytes) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for name in archive.namelist():
                if name.lower().endswith(".kml"):
                    return archive.open(name).read(MAX_BYTES + 1)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError) as error:
        raise InputError(f"the archive cannot be read: {error}") from None
    raise InputError("this archive holds no KML file; unpack it, or save a spreadsheet as CSV")


def read(content: bytes) -> Samples:
    if len(content) > MAX_BYTES:
        raise InputError(f"a GPX or KML file may have at most {MAX_BYTES / 1e6:.0f} MB")
    try:
        root = ElementTree.fromstring(content.lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"the XML is damaged or cut short: {error}") from None
    for element in root.iter():  # writers differ in their namespaces
        element.tag = element.tag.rpartition("}")[2]
    if root.tag == "gpx":
        return _samples("GPX", list(_gpx_points(root)), "sea")
    if root.tag not in ("kml", "Document", "Folder", "Placemark"):
        raise InputError(f"this XML is neither GPX nor KML; it starts with <{root.tag:.40}>")
    tracks = [mark for mark in root.iter("Placemark") if mark.find(".//Track/when") is not None]
    marks = tracks or [mark for mark in root.iter("Placemark") if mark.find("Point") is not None and _when(mark)]
    relative = any((mark.findtext(".//altitudeMode") or "").strip() == "relativeToGround" for mark in marks[:1])
    points = _kml_tracks(marks) if tracks else (_kml_point(mark) for mark in marks)
    return _samples("KML", list(points), "ground" if relative else "sea")


def _gpx_points(root: Element) -> Iterator[Point]:
    tracks = [list(track.iter("trkpt")) for track in root.iter("trk")]
    if not any(tracks):
        tracks = [route.findall("rtept") for route in root.iter("rte")] or [root.findall("wpt")]
    for number, track in enumerate(tracks):
        for point in track:
            height = None if point.findtext("fix") in ("none", "2d") else point.findtext("ele")
            yield number, point.findtext("time"), point.get("lat"), point.get("lon"), height


def _kml_tracks(marks: list[Element]) -> Iterator[Point]:
    for number, mark in enumerate(marks):
        for track in mark.iter("Track"):
            whens, coordinates = track.findall("when"), track.findall("coord")
            if len(whens) != len(coordinates):
                raise InputError(f"a track has {len(whens):,} times but {len(coordinates):,} positions")
            for when, coordinate in zip(whens, coordinates, strict=True):
                yield number, when.text, *_kml_place(coordinate.text)


def _kml_point(mark: Element) -> Point:
    return 0, _when(mark), *_kml_place(mark.findtext("Point/coordinates"))


def _when(mark: Element) -> str | None:
    return mark.findtext("TimeStamp/when") or mark.findtext("TimeSpan/begin")


def _kml_place(text: str | None) -> tuple[str, str, str]:
    longitude, latitude, height, *_ = *(text or "").replace(",", " ").split(), "", "", ""
    return latitude, longitude, height


def _samples(format: str, points: list[Point], heights_from: HeightsFrom) -> Samples:
    if not any(point[1] for point in points):
        raise InputError(f"this {format} file has no points with times; save it as a track, not as a line or a route")
    try:
        table = np.array([(track, _unix(time), *(float(n or "nan") for n in place)) for track, time, *place in points])
    except ValueError as error:
        raise InputError(f"a point has a bad time or number: {error!s:.100}") from None
    return Samples(format, table[:, 1], table[:, 2:], heights_from=heights_from, zero_utc=0.0, tracks=table[:, 0])


def _unix(text: str | None) -> float:
    if not text or not text.strip():
        return math.nan
    time = datetime.datetime.fromisoformat(text.strip())
    return (time if time.tzinfo else time.replace(tzinfo=datetime.UTC)).timestamp()
