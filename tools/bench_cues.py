"""Flies cued shots on the simulator, beside the camera alone and the cue alone, and judges them by the truth."""

import math
import socket
from collections import Counter, deque
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from typer import Argument, Option

from drivers.cues.listener import Heard, Source
from drivers.cues.mavlink import MavlinkSettings, MavlinkSource
from drivers.cues.mavlink_messages import MavlinkFixes
from gimbal import Rig, geometry
from gimbal.cli.console import new_app, print_table, run_app
from gimbal.cues.reported import Reported
from gimbal.geodesy import to_places
from gimbal.paths import tlog
from gimbal.paths.reading import read_path
from gimbal.rig import CueRig
from gimbal.sim.scenario import Scenario
from gimbal.station import requests as r
from gimbal.station.opening import open_station
from gimbal.station.setup import Setup
from gimbal.station.station import Station

app = new_app()
Way = Literal["camera", "cue", "both"]
WAYS: dict[Way, str] = {"camera": "camera alone", "cue": "cue alone", "both": "both"}
COLUMNS = ["Shot", "With", "First lock, s", "In frame", "Locked", "Median error, °", "Worst, °"]
RADIO_S = 0.3  # added to a log's own delay
JUDGED_FROM_S = 5.0  # of a shot that starts out of frame


@app.command()
def shots(seeds: Annotated[int, Option(min=1)] = 1, only: str = "") -> None:
    """The shipped scenarios. The camera alone is given its target in the middle of the first frame."""
    rocket, rows = "objects.rocket.ballistic.", []
    kinds: list[tuple[str, str, str, dict[str, Any]]] = [
        ("UAV, demo", "demo", "cued", {}),
        ("UAV, ptz", "ptz", "cued", {}),
        ("Rocket, ptz", "ptz", "launch", {}),
        ("Rocket, tripod", "tripod", "launch", {}),
        ("Stronger rocket, ptz", "ptz", "launch", {f"{rocket}thrust": 126, f"{rocket}lean": (-1, 2)}),
    ]
    for name, rig, shipped, changes in kinds:
        for way in (way for way in WAYS if only in name and (way, shipped) != ("cue", "launch")):
            scenario = Scenario.load(shipped).changed(changes | ({"offset": (0, 0)} if way == "camera" else {}))
            flown = []
            for seed in range(seeds):
                with open_station(Setup(rig=_rig(rig), scenario=scenario, lockstep=True, seed=seed)) as station:
                    flown.append(_fly(station, way, JUDGED_FROM_S * (shipped == "cued")))
            rows.append((name, WAYS[way], *_cells(np.mean(flown, axis=0))))
    print_table(COLUMNS, rows)


@app.command()
def log(
    file: Annotated[Path, Argument(help="A .tlog, which the simulator flies and whose own messages are the cue.")],
    rig: str = "demo",
    model: str = "multirotor",
    size: float = 0.6,
    camera: Annotated[tuple[float, float], Option(help="Metres east and north of its first point.")] = (0, -150),
    start: Annotated[float, Option(help="Seconds into the log.")] = 0,
    seconds: float = 60,
    live: Annotated[bool, Option("--live", help="In real time, over UDP on loopback.")] = False,
    alone: Annotated[bool, Option("--alone", help="Also fly the camera alone and the cue alone.")] = False,
) -> None:
    """A real flight. The head starts 35° away from it."""
    path = read_path(file)
    assert path.origin and path.places is not None
    site = to_places(path.origin, path.points[0] + (*camera, 0)).tolist()
    site[2] = float(path.heights[path.ground_index]) + 2
    alignment = dict(zip(("latitude", "longitude", "height"), site, strict=True)) | {"heading": 0, "sun_margin": 0}
    flight = {"file": file, "camera": site, "from_s": start}
    table = {"seconds": seconds, "cue": {}, "objects": {"it": {"model": model, "size": size, "flight": flight}}}
    messages, rows = _timed_messages(file, path.times, path.places, start), []
    for way in list(WAYS)[0 if alone else -1 :]:
        scenario = Scenario.model_validate(table | {"offset": (0 if way == "camera" else -35, 0)})
        setup = Setup(rig=_rig(rig).changed({"alignment": alignment}), scenario=scenario, lockstep=not live)
        with open_station(setup) as station, ExitStack() as stack:
            assert station.cueing
            station.wait_until_ready()
            radio = _Radio(station, messages, stack if live else None)
            station.cueing.source = Reported(radio, CueRig(), station.rig.alignment)
            rows.append((file.name, WAYS[way], *_cells(_fly(station, way, JUDGED_FROM_S, radio.zero))))
    print_table(COLUMNS, rows)


class _Radio:
    """Plays a log's messages at their own times: to the real driver over UDP, or in lock-step to its decoder."""

    name, problem = "log", ""

    def __init__(self, station: Station, messages: list[tuple[float, Any]], live: ExitStack | None) -> None:
        self._now, self._messages, self._fixes = station.clock.now, deque(messages), MavlinkFixes()
        self.zero, self._driver = station.clock.now() + 2, None
        if live:
            self._socket = live.enter_context(socket.socket(type=socket.SOCK_DGRAM))
            with socket.socket(type=socket.SOCK_DGRAM) as probe:
                probe.bind(("127.0.0.1", 0))
                self._address = probe.getsockname()
            self._driver = live.enter_context(closing(MavlinkSource(MavlinkSettings(udp_port=self._address[1]))))
            self._driver.open()

    def open(self) -> None:
        pass

    close = open

    def read(self) -> list[Heard]:
        heard = []
        while self._messages and self.zero + self._messages[0][0] <= self._now():
            due, message = self._messages.popleft()
            if self._driver:
                self._socket.sendto(message.get_msgbuf(), self._address)
            elif fix := self._fixes.take(message):
                heard.append(Heard(self.zero + due, fix))
        driver: Source | None = self._driver
        return driver.read() if driver else heard


def _timed_messages(file: Path, times: np.ndarray, places: np.ndarray, start: float) -> list[tuple[float, Any]]:
    """With the scenario's time at which each arrives."""
    messages = list(tlog.messages(file.read_bytes()))
    flown = {(round(1e7 * north), round(1e7 * east)): at for at, (north, east, _) in zip(times, places, strict=True)}
    fixes = [(at, (each.lat, each.lon)) for at, each in messages if each.get_type() == "GLOBAL_POSITION_INT"]
    visits = Counter(place for _, place in fixes)  # a vehicle at rest repeats its place, which then tells no time
    offsets = [at - flown[place] for at, place in fixes if place in flown and visits[place] == 1]
    zero = float(np.median(offsets)) + start - RADIO_S
    return [(at - zero, message) for at, message in messages if at - zero > -2]


def _rig(name: str) -> Rig:
    wide_open = {"head.azimuth.limits": "continuous", "keep_out": []}
    return Rig.load(name).without_drivers().changed({"camera.pixel_format": "mono"} | wide_open)


def _fly(station: Station, way: Way, judged_from_s: float, zero: float | None = None) -> list[float]:
    simulation, camera = station.simulation, station.rig.camera
    assert simulation
    station.wait_until_ready()
    simulation.start(zero := zero or station.clock.now() + 1)
    while station.clock.now() < zero:
        station.cycle()
    station.require(r.Arm())
    assert station.feed.newest
    if way == "cue":
        simulation.lose_video()
    elif (truth := simulation.truth(station.feed.newest)).in_frame:
        station.require(r.Select(truth.box))
    if way != "camera":
        station.require(r.FollowCue())
    first, errors, framed, locked, judged_at = math.nan, [], [], [], -math.inf
    while (now := station.clock.now()) < zero + simulation.scenario.seconds:
        cycle = station.cycle()
        if cycle.frame and cycle.step and (truth := simulation.truth(cycle.frame)).visible:
            on_it = bool(cycle.step.box and math.dist(cycle.step.box.centre, truth.centre) < max(*truth.box[2:], 5))
            first = now - zero if on_it and math.isnan(first) else first
            locked += [on_it] * (now - zero >= judged_from_s)
        if now - zero >= judged_from_s and now - judged_at > 0.039:
            axes, judged_at = simulation.mount.tracking_axes(*simulation.true_angles(now)), now
            right, down, ahead = (axes @ simulation.scenario.positions(now - zero)[0]).tolist()
            errors.append(geometry.separation((right, down, ahead), (0.0, 0.0, 1.0)))
            framed.append(max(abs(right) / camera.width, abs(down) / camera.height) * camera.focal_px < ahead / 2)
    return [
        first,
        float(np.mean(framed)),
        float(np.mean(locked)) if locked else math.nan,
        float(np.median(errors)),
        max(errors),
    ]


def _cells(figures: Any) -> list[str]:
    formats = (".1f", ".1%", ".1%", ".3f", ".2f")
    return ["" if math.isnan(figure) else format(figure, spec) for figure, spec in zip(figures, formats, strict=True)]


if __name__ == "__main__":
    run_app(app)
