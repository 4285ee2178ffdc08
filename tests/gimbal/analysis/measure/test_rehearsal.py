"""A short, close airdrop seen by two small stations, from the simulator to the report."""

import csv
import json
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import gpxpy
import numpy as np
import pytest
from typer.testing import CliRunner

from drivers import HeadCommand
from gimbal import Rig
from gimbal.analysis.edits import Edits
from gimbal.analysis.measure.measuring import measure
from gimbal.analysis.measure.options import Options
from gimbal.analysis.measure.sightings import angles_of
from gimbal.cli.main import app
from gimbal.errors import InputError
from gimbal.geodesy import Place, to_local
from gimbal.messages.cues import Cue
from gimbal.messages.modes import Mode
from gimbal.messages.telemetry import Cycle
from gimbal.recording.reader import Recording
from gimbal.routines.shot.runner import Plan, Shot
from gimbal.sim.mount import Mount
from gimbal.sim.scenario import Scenario
from gimbal.station.opening import open_station
from gimbal.station.requests import Describe
from gimbal.station.setup import Setup

SMALL = {"camera.width": 320, "camera.height": 240, "camera.fps": 15, "camera.focal_length_mm": 16}
DROP = Scenario.load("airdrop").changed(
    {
        "seconds": 13,
        "objects.aircraft.line": {"start": [100, 420, 80], "velocity": [25, 5, 0]},
        "objects.aircraft.size": 8,
        "objects.load.follow_from_s": 1.5,
        "objects.load.canopy_size": 6,
        "objects.load.ballistic.release_s": 1.5,
        "objects.load.ballistic.canopy_s": 3.5,
        "objects.load.ballistic.opening_s": 1.2,
        "objects.load.ballistic.descent_speed": 6,
    }
)
TRIAL = "Drop <7> & $8"
STORED = Path(__file__).parents[3] / "stored"


@pytest.fixture(scope="module")
def shots(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drop")
    for seed, name in enumerate(("station-a", "station-b")):
        rig, trial = Rig.load(name).changed(SMALL | {"camera.distortion": -0.05}), Describe(TRIAL, "", "<b>")
        with open_station(
            Setup(rig=rig, scenario=DROP, lockstep=True, seed=seed, recordable=True, trial=trial)
        ) as each:
            Shot(each, Plan(record=folder / name)).run()
    return folder / "station-a", folder / "station-b"


def run(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(scope="module")
def written(shots):
    files = [shots[0].parent / f"drop.{kind}" for kind in ("csv", "kml", "gpx", "html")]
    printed = run("measure", *shots, "--json", *(f"--out={file}" for file in files))
    return json.loads(printed), *(file.read_text() for file in files)


def load_at(times):
    """Under its canopy, it hangs half the canopy's size below the scenario's point."""
    return Mount(Rig.load("station-a")).east_north_up(DROP.positions(times, "load")) - (0, 0, 3)


def test_the_figures_are_the_scenarios(written):
    results = written[0]
    assert results["descent_rate"]["value"] == pytest.approx(6, rel=0.01)
    assert (results["drift"]["value"], results["drift_course"]) == pytest.approx((2, 280), rel=0.1)
    assert [results["landing"][axis] for axis in ("east", "north", "up")] == pytest.approx(load_at(13)[0], abs=0.6)
    times = np.arange(0, 13, 0.01)
    landed = times[np.flatnonzero(np.diff(load_at(times)[:, 2]))[-1]]
    events = {event["name"]: event["time"] for event in results["events"]}
    assert (events.pop("canopy opening"), events.pop("canopy full")) == pytest.approx((3.7, 4.6), abs=0.3)
    began = 0.03  # in the recording, the scenario starts once the target is selected
    assert events == pytest.approx({"release": began + 1.5, "touchdown": began + landed}, abs=0.15)


def test_the_table_follows_the_load_while_the_head_moves_to_the_middle_of_both(shots, written):
    assert np.nansum(Recording.open(shots[0]).telemetry["slip_y"]) < -10
    rows = list(csv.DictReader(written[1].splitlines()))
    assert list(rows[0])[:5] == ["time", "east", "north", "up", "sigma_m"]
    steady = [row for row in rows if 5.8 < float(row["time"]) < 10]
    times, climbs, bearings = (np.array([float(row[n]) for row in steady]) for n in ("time", "up_speed", "bearing"))
    assert climbs == pytest.approx(-6, rel=0.08)
    assert bearings == pytest.approx(angles_of(load_at(times))[0], abs=0.06)
    assert {row["event"]: int(row["frame"]) for row in rows if row["event"]} == {
        event["name"]: pytest.approx(event["frames"][0], abs=1) for event in written[0]["events"]
    }


def test_the_maps_put_the_landing_on_the_earth(written):
    gpx, origin = gpxpy.parse(written[3]), Place(40, -104, 1500)
    mark = next(point for point in gpx.waypoints if point.name == "touchdown")
    line = ElementTree.fromstring(written[2]).findall(".//{*}LineString/{*}coordinates")[-1].text
    longitude, latitude, height = map(float, line.split()[-1].split(","))
    places = np.array([(mark.latitude, mark.longitude, mark.elevation), (latitude, longitude, height)])
    assert to_local(origin, places) == pytest.approx(load_at([13, 13]), abs=0.8)
    assert gpx.tracks[0].name == f"{TRIAL} (SIMULATED)"


def test_the_report_gives_the_customers_figures_before_the_servos(written):
    page = written[4]
    order = [
        "<h1>Drop &lt;7&gt; &amp; $8",
        "Descent rate",
        "Landing point",
        "Touchdown",
        "jpeg",
        "svg",
        "Pointing error",
    ]
    assert sorted(order, key=page.index) == order
    assert float(re.search(r"Descent rate</h3><p><b>([\d.]+)", page)[1]) == pytest.approx(6, rel=0.01)
    assert "&lt;b&gt;" in page


def test_one_station_takes_the_range_from_the_size_and_the_reviewers_word(shots, tmp_path):
    recording = Recording.open(shutil.copytree(shots[0], tmp_path / "copy"))
    edits, frames = Edits.of(recording), recording.telemetry["frame"]
    edits.place_event("Release", frames[20], recording.telemetry["time"][20])
    edits.remove_event("canopy full")
    edits.set_boxes("target", frames[-10:], np.full((10, 4), np.nan))
    result = measure([recording], Options(size=1.8))
    assert "a size of 1.8 m" in result.basis
    rate = result.figures.descent.rate
    assert abs(rate.value - 6) < 2 * rate.sigma < 3
    assert [(each.name, each.edited) for each in result.events][:2] == [("release", True), ("canopy opening", False)]
    assert (result.events[0].frames, len(result.events)) == ((frames[20],), 3)
    assert result.angles.times[-1] == recording.telemetry["time"][-11]


def test_a_cue_gives_the_range_unless_it_is_a_prediction_or_of_something_else(desk):
    def shot(cue_azimuth, ahead_s=-0.3):
        made = desk({"alignment": {"heading": 120, "latitude": 0, "longitude": 0}}).start()
        now = made.clock.now()
        made.recorder.add(Cycle(now, Mode.CUED, HeadCommand(), "", [], [], cues=[Cue(now, now + ahead_s)]), None)
        for n in range(40):
            made.run(1, head_azimuth=-20.6, cue_azimuth=cue_azimuth, cue_range=500 + n / 5)
        return measure([made.finish()])

    cued = shot(-20.5)
    assert (cued.range_from, cued.angles.bearings[0]) == ("cue", pytest.approx(99.4))
    assert cued.flight.positions[0] == pytest.approx((493.3, -81.7, 0), abs=0.2)
    assert cued.flight.speeds[20] == pytest.approx(10, rel=0.02)
    assert shot(-10).figures is None
    assert shot(-20.5, ahead_s=0.5).figures is None


def test_distortion_is_taken_out_off_centre(desk):
    made = desk({"camera.distortion": -0.1}).start()
    made.run(12, at=(80 + 75 * (1 - 0.1 * 0.75**2), 60), head_azimuth=0)
    assert measure([made.finish()]).angles.bearings == pytest.approx(np.degrees(np.arctan(0.075)), abs=1e-3)


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_stored_recordings_are_measured_in_the_heads_angles(version, tmp_path):
    run("measure", STORED / version / "recording", "--out", tmp_path / "angles.csv")
    first = next(csv.DictReader((tmp_path / "angles.csv").read_text().splitlines()))
    recording = Recording.open(STORED / version / "recording")
    seen = recording.row(recording.position_at(float(first["time"])))
    assert "east" not in first and "bearing" not in first
    assert float(first["head_pitch"]) == pytest.approx(seen.target_pitch, abs=0.05)


def test_nothing_is_written_unless_all_can_be_and_no_input_is_replaced(table, tmp_path):
    times = np.arange(20.0)
    source = table(times, load_at(times), (0, 0, 0))
    for outputs, message in (([tmp_path / "a.csv", tmp_path / "a.kml"], "needs a range"), ([source], "also an input")):
        with pytest.raises(InputError, match=message):
            run("measure", source, "--force", *(f"--out={path}" for path in outputs))
    assert list(tmp_path.iterdir()) == [source]
