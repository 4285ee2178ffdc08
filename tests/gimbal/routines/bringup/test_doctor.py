import cv2
import numpy as np
import pytest

from gimbal import Rig
from gimbal.recording import disk
from gimbal.routines.bringup.doctor import examine
from gimbal.routines.bringup.template import rig_text
from gimbal.sim.head import SimHead
from gimbal.station.readiness import Level
from gimbal.station.setup import Setup
from gimbal.storage import toml_file


@pytest.fixture
def findings(tmp_path, monkeypatch):
    def run(rig, changes, mb_per_s=500):
        monkeypatch.setattr(disk, "time_disk", lambda folder, seconds: disk.DiskSpeed(mb_per_s, 1e6))
        rig = rig.changed({"camera.width": 320, "camera.height": 240, "recording.folder": tmp_path} | changes)
        return examine(Setup(rig=rig, scenario="landmarks", lockstep=rig.simulated), lambda *_: None)

    return run


def troubles(checks):
    return {name: check for name, check in checks.items() if check.level > Level.GO}


def test_a_sound_rig_passes_and_is_never_enabled(findings, monkeypatch):
    monkeypatch.setattr(SimHead, "enable", lambda self: pytest.fail("the doctor enabled the head"))
    checks = findings(Rig.load("ptz"), {})
    assert troubles(checks) == {}
    assert checks["Camera rate"].value == "25.0 fps"


def test_each_trouble_comes_with_its_remedy(findings):
    cone = [{"name": "the hut", "azimuth": 0, "pitch": 0, "radius": 5}]
    found = troubles(findings(Rig.load("ptz"), {"sim.dropped_frames": 0.3, "keep_out": cone}, mb_per_s=2))
    assert set(found) == {"Camera drops", "Position", "Disk"}
    assert "the hut" in found["Position"].advice
    assert found["Disk"].level == Level.NO_GO and "recording.folder" in found["Disk"].advice


def test_example_addresses_are_never_tried(findings, monkeypatch):
    monkeypatch.setattr("gimbal.station.opening.ProcessLink", lambda recipe: pytest.fail("it connected"))
    monkeypatch.setattr("drivers.cameras.live.LiveCamera.open", lambda *_: pytest.fail("it connected"))
    found = troubles(findings(toml_file.parse(rig_text("akd", "stream"), Rig, "new"), {}))
    assert "head.akd.azimuth.host and head.akd.pitch.host" in found["Head"].advice
    assert "camera.stream.url" in found["Camera"].advice


def test_a_missing_head_does_not_hide_a_wrong_camera(findings, tmp_path):
    video = cv2.VideoWriter(str(tmp_path / "dark.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 30, (160, 120))
    for _ in range(30):
        video.write(np.zeros((120, 160, 3), np.uint8))
    video.release()
    changes = {
        "head.ptu.port": str(tmp_path / "no-port"),
        "camera.file": {"path": tmp_path / "dark.avi", "loop": True},
        "recording_camera": {"field": (2, 2), "trigger": {"output": "serial", "port": str(tmp_path / "no-line")}},
    }
    found = troubles(findings(toml_file.parse(rig_text("ptu", "file"), Rig, "new"), changes))
    assert "no-port" in found["Head"].advice
    assert "camera.width = 160, height = 120" in found["Camera"].advice
    assert found["Camera exposure"].value == "dark"
    assert {"Trigger", "Calibrated", "Aligned"} <= set(found)


@pytest.mark.parametrize(
    ("cue", "name", "level", "words"),
    [
        ({}, "Cue", Level.GO, "4.0 positions a second"),
        ({"camera_height_m": 400}, "Cue's target", Level.CAUTION, "zero the cue"),
        ({"path": {"file": "missing.csv"}}, "Cue", Level.NO_GO, "missing.csv"),
    ],
)
def test_the_cue(findings, cue, name, level, words):
    check = findings(Rig.load("paper"), {"cue": cue, "camera.fps": 5})[name]
    assert (check.level, words in check.value + check.advice) == (level, True)
