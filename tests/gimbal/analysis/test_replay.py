"""Recordings of the real Station on the simulator, and the commands that read them."""

import json
import shutil

import pytest
from typer.testing import CliRunner

from gimbal.analysis.replay import replay
from gimbal.analysis.review import Review
from gimbal.cli.main import app
from gimbal.errors import InputError
from gimbal.recording.reader import Recording
from gimbal.rig import Rig
from gimbal.station import requests as r
from gimbal.station.opening import open_station
from gimbal.station.setup import Setup


@pytest.fixture(scope="module")
def shots(tmp_path_factory):
    """One recording from before the selection, and one that begins in mid-shot."""
    folder = tmp_path_factory.mktemp("shots")
    second = {"width": 96, "height": 64, "fps": 25}
    small = {"camera.width": 320, "camera.height": 240, "recording.preroll_s": 0.2, "recording_camera.camera": second}
    with open_station(Setup(rig=Rig.load("demo").changed(small), lockstep=True, recordable=True, seed=3)) as station:

        def run(seconds, *requests):
            for request in requests:
                station.require(request)
            until = station.clock.now() + seconds
            while station.clock.now() < until:
                station.cycle()

        station.wait_until_ready()
        seen = station.feed.newest
        select = r.Select(station.simulation.truth(seen).box, seen.index)
        run(0.1, r.Record(folder=folder / "whole"), r.Arm())
        run(0.6, select, r.Restart())
        run(0.1, r.Jog(1, 0), r.Mark("here"))
        run(0.3, r.Jog(), r.Aim(10, 0))
        run(0.3, r.SetLaw("paper", 0.3))
        run(0.6, r.Record(on=False), r.Record(folder=folder / "late"))
    yield folder
    shutil.rmtree(folder)


def gimbal(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_unchanged_code_repeats_a_shot(shots):
    recording = Recording.open(shots / "whole")
    figures = replay(recording).summary()
    assert figures["frames"] == len(recording)
    assert figures["tracked_both"] == figures["tracked_then"] > 60
    assert figures["frames_apart"] == 0
    assert figures["box_distance_px_max"] < 0.3
    assert figures["speed_difference_dps_rms"] < 0.05


def test_another_law_asks_for_other_speeds(shots):
    figures = json.loads(gimbal("replay", shots / "whole", "--law", "pid", "--json"))
    assert figures["source"] == "SIMULATED"
    assert figures["speed_difference_dps_rms"] > 0.1


def test_a_target_selected_before_the_recording_is_taken_from_its_box(shots):
    recording = Recording.open(shots / "late")
    figures = replay(recording).summary()
    assert figures["tracked_both"] == figures["frames"] == len(recording) - 1
    assert figures["box_overlap_mean"] > 0.8


def test_the_truth_and_the_second_camera_are_recorded(shots):
    recording = Recording.open(shots / "whole")
    review = Review(recording)
    assert recording.has_truth
    assert review.locked[review.shot].all()
    assert review.second_count().fps == pytest.approx(25, rel=0.05)


def test_the_commands_write_their_files_and_replace_nothing(shots, tmp_path):
    recording = Recording.open(shots / "late")
    assert "open-loop" in gimbal("replay", shots / "late", "--out", tmp_path / "both.csv")
    assert len((tmp_path / "both.csv").read_text().splitlines()) == len(recording)
    gimbal("report", shots / "late")
    assert "Pointing error" in (recording.path / "report.html").read_text()
    gimbal("export", shots / "late", "--view", "recording-camera")
    assert (recording.path / "recording-camera.mp4").stat().st_size > 1000
    with pytest.raises(InputError, match="already exists"):
        gimbal("report", shots / "late")
    with pytest.raises(InputError, match="also an input"):
        gimbal("replay", shots / "late", "--out", recording.path / "telemetry.csv", "--force")
