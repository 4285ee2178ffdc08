import time
import tomllib
from contextlib import closing

import numpy as np
import pytest
from typer.testing import CliRunner

from drivers.emulators import PROTOCOLS
from drivers.registry import driver_class
from gimbal import Rig
from gimbal.cli.main import app
from gimbal.cues.reported import Reported
from gimbal.errors import InputError
from gimbal.sim.scenario import Scenario
from gimbal.sim.serve import serve, wired
from gimbal.station import requests as r
from gimbal.station.lone_camera import rig_for_camera
from gimbal.station.opening import open_station
from gimbal.station.setup import Setup

SMALL = {"camera.width": 128, "camera.height": 96, "camera.fps": 25, "camera.focal_length_mm": 10}
WAIT = 20


def written(served, folder):
    (folder / "rig.toml").write_text(served.rig_file())
    return Rig.load(folder / "rig.toml")


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_the_written_rig_loads_and_hides_the_truth(protocol, tmp_path):
    rig = Rig.load("demo").changed(SMALL | {"sim.command_delay_ms": 33, "camera.gain_db": 3})
    with serve(protocol, rig, Scenario.load("still")) as served:
        real, camera = written(served, tmp_path), "onvif" if protocol == "onvif" else "stream"
        assert (real.head.driver, real.camera.driver) == (PROTOCOLS[protocol].driver, camera)
        assert real.head.has_own_limits == real.head.runs_on == (protocol in ("akd", "pelco-d"))
        assert real.head.command_delay_ms > rig.head.command_delay_ms
        assert (real.sim.command_delay_ms, real.camera.gain_db) == (None, None)
    assert wired(rig, protocol).sim.command_delay_ms == 33


@pytest.mark.parametrize("pixel_format", ["bgr", "rggb"])
def test_both_cameras_arrive_unchanged_through_the_stream_driver(pixel_format, tmp_path):
    second = {"recording_camera.camera": {"width": 64, "height": 48, "fps": 20}}
    rig = Rig.load("demo").changed(SMALL | second | {"camera.pixel_format": pixel_format, "sim.noise": 0})
    with serve("ads", rig, Scenario.load("still")) as served:
        expected, real = served.video.glimpse(), written(served, tmp_path)
        frames = []
        for spec in (real.camera, real.recording_camera.camera):
            with closing(driver_class("cameras", "stream")(spec.settings, spec)) as camera:
                camera.open()
                frames.append(camera.read(WAIT))
    assert np.array_equal(frames[0].image, expected.image)
    assert (frames[0].pixel_format, frames[1].image.shape) == (pixel_format, (48, 64, 3))


def test_the_command_serves_takes_faults_by_typing_and_spares_existing_files(tmp_path):
    command = ["emulate", "Pelco-D", "--rig", "ptz", "--write-rig", str(tmp_path / "rig.toml"), "--fault", "late"]
    result = CliRunner().invoke(app, command, input="Silent\nnonsense\n\nheal\nstart\nquit\n")
    assert result.exit_code == 0
    assert tomllib.loads(result.stdout)["head"]["pelco-d"]["port"] == Rig.load(tmp_path / "rig.toml").head.settings.port
    for words in ("--box ", "Injected: the device hangs", "'nonsense' is not known", "Healed"):
        assert words in result.stderr
    assert "already exists" in str(CliRunner().invoke(app, command).exception)
    unknown = CliRunner().invoke(app, ["emulate", "ptu", "--fault", "not-homed"]).exception
    assert isinstance(unknown, InputError)
    assert "expected one of closed" in str(unknown)


def test_the_written_rig_reaches_the_targets_telemetry(tmp_path):
    with serve("ads", Rig.load("demo").changed(SMALL), Scenario.load("cued"), cue="mavlink") as served:
        real = written(served, tmp_path)
        with closing(driver_class("cues", "mavlink")(real.cue.settings)) as source:
            source.open()
            cue, give_up = Reported(source, real.cue, real.alignment), time.monotonic() + WAIT
            while not (cues := cue.poll(time.monotonic())) and time.monotonic() < give_up:
                time.sleep(0.02)
    assert (cues[0].east, cues[0].north, cues[0].up) == pytest.approx((-43, 140, 22.5), abs=1)


def test_a_camera_with_no_head_is_tracked_and_cannot_be_armed():
    with serve("ads", Rig.load("demo").changed(SMALL), Scenario.load("still")) as served:
        rig = rig_for_camera(served.urls["camera"].replace("//", "//me:secret@"))
        assert (rig.camera.width, rig.camera.height, "secret" in rig.name) == (128, 96, False)
        with open_station(Setup(rig=rig)) as station:
            station.wait_until_ready()
            assert "no head" in station.request(r.Arm())
            station.require(r.Select(served.target_box()))
            assert any(station.cycle().step and station.pursuit.step.box for _ in range(500))
