"""Times the path reader beside each format's usual library, and checks `gimbal plan` against the simulator."""

import argparse
import datetime
import struct
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from gimbal.cli.console import print_table
from gimbal.paths.flight_path import FlightPath
from gimbal.paths.reading import read_path

START = datetime.datetime(2026, 6, 1, 12, tzinfo=datetime.UTC)
Fixes = list[tuple[datetime.datetime, float, float, float]]


def circling(count: int) -> Fixes:
    return [
        (
            START + datetime.timedelta(seconds=t),
            47 + np.sin(t / 20) / 400,
            8 + np.cos(t / 20) / 300,
            500 + t / 99,
        )
        for t in np.arange(count) / 5
    ]


def tlog(fixes: Fixes) -> bytes:
    """With ten other messages for each position, as an autopilot sends them."""
    from pymavlink.dialects.v20 import common

    link = common.MAVLink(None, 1, 1)
    other, records = link.attitude_encode(1, *[0.1] * 6).pack(link), []
    for n, (when, lat, lon, height) in enumerate(fixes):
        place = link.global_position_int_encode(200 * n, int(lat * 1e7), int(lon * 1e7), int(height * 1e3), *[0] * 5)
        stamp = struct.pack(">Q", int(when.timestamp() * 1e6))
        records.append(stamp + place.pack(link) + (stamp + other) * 10)
    return b"".join(records)


def nmea(fixes: Fixes) -> bytes:
    from pynmeagps import GET, NMEAMessage

    other = b"$GPGSA,A,3,04,05,,09,12,,,24,,,,,2.5,1.3,2.1*39\r\n"
    return b"".join(
        NMEAMessage("GP", "GGA", GET, time=t.time(), lat=lat, lon=lon, quality=1, numSV=9, alt=round(h, 1)).serialize()
        + other * 3
        for t, lat, lon, h in fixes
    )


def gpx(fixes: Fixes) -> bytes:
    points = (f'<trkpt lat="{a}" lon="{o}"><ele>{h}</ele><time>{t.isoformat()}</time></trkpt>' for t, a, o, h in fixes)
    return f'<gpx version="1.1"><trk><trkseg>{"".join(points)}</trkseg></trk></gpx>'.encode()


def kml(fixes: Fixes) -> bytes:
    points = "".join(f"<when>{t.isoformat()}</when><gx:coord>{o} {a} {h}</gx:coord>" for t, a, o, h in fixes)
    spaces = 'xmlns="http://www.opengis.net/kml/2.2" xmlns:gx="http://www.google.com/kml/ext/2.2"'
    return f"<kml {spaces}><Document><Placemark><gx:Track>{points}</gx:Track></Placemark></Document></kml>".encode()


def table(fixes: Fixes) -> bytes:
    return ("time,lat,lon,alt (m)\n" + "".join(f"{t.isoformat()},{a},{o},{h}\n" for t, a, o, h in fixes)).encode()


def with_pymavlink(file: Path) -> Any:
    from pymavlink import mavutil

    log = mavutil.mavlink_connection(str(file), dialect="common")
    return list(iter(lambda: log.recv_match(type="GLOBAL_POSITION_INT"), None))


def with_pynmeagps(file: Path) -> Any:
    from pynmeagps import NMEAReader

    with file.open("rb") as stream:
        return [sentence for _, sentence in NMEAReader(stream) if sentence.msgID == "GGA"]


def with_gpxpy(file: Path) -> Any:
    import gpxpy

    return gpxpy.parse(file.read_text())


def with_fastkml(file: Path) -> Any:
    from fastkml import KML

    return KML.parse(file, validate=False)


def cpu_seconds(work: Callable[[Path], Any], file: Path) -> float:
    began = time.process_time()
    work(file)
    return time.process_time() - began


def time_readers(sizes: list[int]) -> None:
    rows = []
    peers = {tlog: with_pymavlink, nmea: with_pynmeagps, gpx: with_gpxpy, kml: with_fastkml, table: None}
    with tempfile.TemporaryDirectory() as folder:
        for write, peer in peers.items():
            for count in (50, *sizes):  # the first only imports
                (file := Path(folder, f"flight.{write.__name__}")).write_bytes(write(circling(count)))
                ours, theirs = cpu_seconds(read_path, file), cpu_seconds(peer, file) if peer else None
                beside = (peer.__name__[5:], f"{theirs:.3f}", f"{theirs / ours:.1f}") if peer and theirs else [""] * 3
                if count in sizes:
                    rows.append((write.__name__, count, f"{file.stat().st_size / 1e6:.1f}", f"{ours:.3f}", *beside))
    print_table(("format", "points", "MB", "read_path, s", "library", "its s", "ratio"), rows)


def check_plans(shots: int) -> None:
    """Shipped flights from random places, on each shipped rig."""
    from gimbal import Rig
    from gimbal.analysis.plan_site import Standpoint
    from gimbal.analysis.plan_view import Shot, View
    from gimbal.control.controller import Controller
    from gimbal.rig import Alignment
    from gimbal.sim.fast import fly
    from gimbal.sim.scenario import Scenario

    rng, counts = np.random.default_rng(1), Counter[tuple[str, bool]]()
    rigs = [Rig.load(name) for name in ("demo", "ptz", "tripod", "mast")]
    flights = [Scenario.load(name) for name in ("rocket", "flyby", "weave", "overhead", "uav")]
    for n in range(shots):
        rig, scenario = rigs[n % len(rigs)], flights[n % len(flights)]
        times = np.arange(0, scenario.seconds, 0.02)
        points = scenario.positions(times)
        camera = np.array([0, points[:, 1].min() - 10 ** rng.uniform(0.7, 2.5), 0])
        level = Alignment(heading=0, latitude=0, longitude=0)
        view = View(Shot.of(FlightPath(times, points), rig, from_s=0), Standpoint(camera, None, level))
        flown = fly(Controller(rig), scenario.seen_from(tuple(camera)).positions, scenario.seconds, seed=n)
        counts[view.verdict, flown.held] += 1
    rows = [(verdict, counts[verdict, True], counts[verdict, False]) for verdict in ("holds", "tight", "fails")]
    print_table(("the plan says", "simulator held", "simulator lost"), rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, nargs="*", default=[3000, 30_000])
    parser.add_argument("--shots", type=int, default=200)
    arguments = parser.parse_args()
    if arguments.points:
        time_readers(arguments.points)
    if arguments.shots:
        check_plans(arguments.shots)
