"""Measures flights whose truth is known, and times `gimbal measure`."""

import itertools
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Option

from gimbal import Rig
from gimbal.analysis.measure.flight import Flight
from gimbal.analysis.measure.measurement import Measurement
from gimbal.analysis.measure.measuring import measure
from gimbal.analysis.measure.options import Options
from gimbal.analysis.measure.sightings import angles_of, interpolated, length
from gimbal.cli.console import new_app, print_table, run_app
from gimbal.geodesy import Place, to_places
from gimbal.recording.reader import Recording
from gimbal.routines.shot.runner import Plan, Shot
from gimbal.sim.models import posed
from gimbal.sim.mount import Mount
from gimbal.sim.scenario import Scenario
from gimbal.station.opening import open_station
from gimbal.station.requests import Restart
from gimbal.station.setup import Setup
from gimbal.storage.tables import read_table

app = new_app()
SMALL = {"camera.width": 640, "camera.height": 480, "camera.fps": 25}
_LOAD = "objects.load.ballistic."
# A scenario, changes to it, the second station's place, and changes to both rigs.
FLIGHTS: dict[str, tuple[str, dict[str, Any], tuple[float, float, float], dict[str, Any]]] = {
    "airdrop": ("airdrop", {}, (300, 0, 4), {}),
    "fast drop": (
        "airdrop",
        {
            "objects.aircraft.line": {"start": [200, 550, 150], "velocity": [-35, 15, 0]},
            "objects.load.size": 1.2,
            "objects.load.canopy_size": 4,
            _LOAD + "canopy_s": 6.5,
            _LOAD + "opening_s": 1.2,
            _LOAD + "descent_speed": 10,
            _LOAD + "wind": [3, 2, 0],
            "seconds": 22,
        },
        (-290, 80, 12),
        SMALL | {"alignment.latitude": -33.5, "alignment.longitude": 151.0, "alignment.heading": 200.0},
    ),
    "slow drop": (
        "airdrop",
        {
            "objects.aircraft.line": {"start": [-150, 650, 150], "velocity": [40, -5, 0]},
            "objects.load.canopy_size": 9,
            "scene.clouds": 0.8,
            _LOAD + "opening_s": 3,
            _LOAD + "descent_speed": 5,
            _LOAD + "wind": [1, -3, 0],
            "seconds": 27,
        },
        (280, 110, 1),
        SMALL | {"camera.pixel_format": "mono", "camera.distortion": -0.04, "sim.noise": 4},
    ),
    "rough drop": (
        "airdrop",
        {"objects.aircraft.line": {"start": [-100, 700, 160], "velocity": [45, 10, 0]}, _LOAD + "wind": [-5, 1, 0]},
        (250, -160, 6),
        SMALL
        | {"camera.pixel_format": "rggb", "camera.focal_length_mm": 25, "sim.shimmer_px": 0.8}
        | {"sim.encoder_step": 0.005, "sim.dropped_frames": 0.03, "sim.latency_ms": 24, "sim.noise": 4},
    ),
    "rocket": (
        "rocket",
        {"seconds": 20},
        (200, 120, 2),
        SMALL | {"camera.focal_length_mm": 16, "alignment.heading": 355.0},
    ),
    "UAV": ("uav", {"seconds": 14}, (60, 10, 1), SMALL | {"camera.focal_length_mm": 16}),
}


class Rehearsal:
    """Two stations' recordings of one of the flights, and its truth."""

    def __init__(self, name: str, seed: int, folder: Path) -> None:
        scenario, changes, place, both = FLIGHTS[name]
        self.scenario = Scenario.load(scenario).changed(changes)
        first = Rig.load("station-a").changed(both)
        self._mount, self.recordings = Mount(first), []
        for n, rig in enumerate((first, self._second(first, Rig.load("station-b").changed(both), place))):
            if not (path := folder / f"{name}-{seed}-{'ab'[n]}").exists():
                setup = Setup(rig=rig, scenario=self.scenario, lockstep=True, seed=2 * seed + n, recordable=True)
                with open_station(setup) as station:
                    Shot(station, Plan(record=path)).run()
            self.recordings.append(Recording.open(path))
        self.name = self.scenario.followed(self.scenario.seconds)
        self.thing = self.scenario.objects[self.name]
        self.zero = next(e.time for e in self.recordings[0].events if isinstance(e.request, Restart))

    def _second(self, first: Rig, second: Rig, place: tuple[float, float, float]) -> Rig:
        assert first.alignment
        site = Place(first.alignment.latitude, first.alignment.longitude, first.alignment.height or 0)
        surveyed = Place(*to_places(site, self._mount.east_north_up(np.array(place, float))).tolist())
        values = {f"alignment.{key}": value for key, value in surveyed._asdict().items()}
        heading = (first.alignment.heading + second.sim.facing) % 360
        return second.changed(values | {"sim.place": place, "alignment.heading": heading})

    def positions(self, times: np.ndarray) -> np.ndarray:
        """Of the target itself, which under a canopy hangs below the scenario's point. In the recording's seconds."""
        seconds, points = times - self.zero, self.scenario.positions(times - self.zero, self.name)
        if flight := self.thing.ballistic:
            still, bare = np.zeros(3), posed(self.thing, 0, np.zeros(3), np.zeros(3))
            points += [
                posed(self.thing, t, still, still)[0, :3] - bare[0, :3] if flight.opened(t) else still for t in seconds
            ]
        return self._mount.east_north_up(points)

    def events(self) -> dict[str, float]:
        if not (flight := self.thing.ballistic):
            return {}
        seconds = np.arange(0, self.scenario.seconds, 0.005)
        heights = self.scenario.positions(seconds, self.name)[:, 2]
        found = {"release" if flight.carrier else "lift-off": flight.release_s}
        if flight.burn_s:
            found |= {"burnout": flight.release_s + flight.burn_s, "apogee": seconds[heights.argmax()]}
        if flight.canopy_s:
            found |= {"canopy opening": flight.canopy_s, "canopy full": flight.canopy_s + flight.opening_s}
        if heights[-1] == heights[-2]:
            found["touchdown"] = seconds[np.flatnonzero(heights != heights[-1])[-1]]
        return {name: moment + self.zero for name, moment in found.items()}

    def errors(self, measurement: Measurement) -> list[str]:
        assert measurement.figures
        figures, flight, events = measurement.figures, measurement.figures.flight, self.events()
        own = flight.only(flight.times > events.get("release", 0))
        cells = _path_errors(own, self.positions(own.times))[:3]
        if descent := figures.descent:
            ends = self.positions(np.array([descent.start, descent.end]))[:, 2]
            true_rate = (ends[0] - ends[1]) / (descent.end - descent.start)
        cells.append(f"{100 * (descent.rate.value / true_rate - 1):+.2f}" if descent else "")
        if (landing := figures.landing) and "touchdown" in events:
            cells.append(f"{length((landing.position - self.positions(np.array([events['touchdown']]))[0])[:2]):.2f}")
        else:
            cells.append("")
        found = {event.name: event.time for event in measurement.events}
        late = [f"{name} {found[name] - true:+.2f}" if name in found else f"no {name}" for name, true in events.items()]
        return [*cells, ", ".join(late + [f"false {name}" for name in found if name not in events])]


def _path_errors(flight: Flight, truth: np.ndarray) -> list[str]:
    errors = length(flight.positions - truth)
    median, high = np.percentile(errors, (50, 95))
    return [f"{median:.3f}", f"{high:.3f}", f"{100 * np.mean(errors < 3 * flight.sigma):.0f}", f"{len(errors):,}"]


def _real(folder: Path) -> Iterator[list[str]]:
    cameras, truth = read_table(folder / "cameras.csv"), read_table(folder / "truth.csv")
    files, places = cameras.text("file"), cameras.columns(("east", "north", "up"))
    scored = truth.columns(("time", "east", "north", "up"))[truth.numbers("used_in_fit") == 0]
    for chosen in [*itertools.combinations(range(len(files)), 2), tuple(range(len(files)))]:
        at = tuple((east, north, up) for east, north, up in places[list(chosen)].tolist())
        flight = measure([folder / files[n] for n in chosen], Options(at=at)).flight
        assert flight
        flight = flight.only(np.isin(flight.times.round(3), scored[:, 0]) & (flight.stations > 1))
        yield [
            " ".join(map(str, chosen)),
            *_path_errors(flight, interpolated(flight.times, scored[:, 0], scored[:, 1:])),
        ]


def _timed(rows: int, folder: Path) -> list[str]:
    """The whole command, on two tables at 50 rows a second whose clocks are 12.3 s apart."""
    times, random, words = np.arange(rows) / 50, np.random.default_rng(0), []
    points = np.column_stack([150 * np.sin(times / 9), 600 + 80 * np.sin(times / 14), 150 + 60 * np.sin(times / 5.3)])
    points[:, 2] += 40 * np.sin(times**1.3 / 200)
    for n, east in enumerate((0, 300)):
        angles = np.array(angles_of(points - (east, 0, 0))) + random.normal(0, 0.003, (2, rows))
        table, path = np.column_stack([times + 12.3 * n, *angles]), folder / f"{n}.csv"
        np.savetxt(path, table, "%.5f", ",", header="time,bearing,elevation", comments="")
        words += [str(path), f"--at={east},0,0"]
    out = folder / "path.csv"
    usage = "print(f'{time.process_time():.1f}', open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    code = f"import time\nfrom gimbal.cli.main import main\ntry: main()\nfinally: {usage}"
    command = [sys.executable, "-c", code, "measure", *words, "--out", str(out), "--force"]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    path_table = read_table(out).columns(("time", "east", "north", "up"))
    error = np.median(length(path_table[:, 1:] - interpolated(path_table[:, 0], times, points)))
    seconds, kilobytes = printed.split()[-2:]
    return [f"{rows:,}", seconds, f"{int(kilobytes) / 1000:.0f}", f"{error:.3f}"]


@app.command()
def main(
    bearings: Annotated[Path | None, Option(help="A folder with cameras.csv, a table for each, and truth.csv.")] = None,
    flights: Annotated[str, Option(help="The simulated flights, with commas between them.")] = ",".join(FLIGHTS),
    seed: int = 0,
    keep: Annotated[Path | None, Option(help="Keep the recordings here, and use any that are there.")] = None,
    rows: Annotated[str, Option(help="Lengths of the tables to time.")] = "3000,30000,300000",
) -> None:
    of_path = ("Median, m", "95%, m", "Within 3σ, %")
    if bearings:
        print_table(("Cameras", *of_path, "Times"), _real(bearings), "Real bearings")
    with tempfile.TemporaryDirectory() as scratch:
        results = []
        for name in filter(None, flights.split(",")):
            rehearsal, began = Rehearsal(name, seed, keep or Path(scratch)), time.process_time()
            measurement = measure(rehearsal.recordings)
            results.append([name, f"{time.process_time() - began:.1f}", *rehearsal.errors(measurement)])
        heading = ("Flight", "CPU, s", *of_path, "Descent rate, %", "Landing, m", "Events late by, s")
        print_table(heading, results, "Two simulated stations")
        timed = [_timed(int(count), Path(scratch)) for count in rows.split(",") if count]
        print_table(("Rows in each", "CPU, s", "Memory, MB", "Median error, m"), timed, "Two tables")


if __name__ == "__main__":
    run_app(app)
