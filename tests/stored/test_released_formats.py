"""Files as each released format version stored them. Add a folder for a new version; never change an old one."""

from pathlib import Path

import pytest

from gimbal import Follower, Rig
from gimbal.analysis.replay import replay
from gimbal.learning.logs import read_log
from gimbal.recording.reader import Recording
from gimbal.sim.scenario import Scenario
from gimbal.uav.following.pilots import load_pilot
from gimbal.uav.trajectory.actor import load_actor_layers

V1 = Path(__file__).with_name("v1")


def test_rig_and_scenario():
    rig, scenario = Rig.load(V1 / "rig.toml"), Scenario.load(V1 / "scenario.toml")
    assert (rig.camera.focal_length_mm, rig.keep_out[0].radius, rig.recording_camera.field) == (35, 15, (4, 2.5))
    assert scenario.positions(1.0)[0].tolist() == pytest.approx([-250, 800, 190])


def test_recording():
    recording = Recording.open(V1 / "recording")
    assert (recording.source, len(recording), recording.frame(5).image.shape) == ("SIMULATED", 6, (48, 64))
    assert replay(recording).status[-1] == "tracking"


def test_recording_with_a_hiccup():
    recording = Recording.open(V1.with_name("v2") / "recording")
    assert (recording.manifest.version, len(recording) - len(recording.tracked())) == (2, 9)
    assert len(recording.frames) == len(recording)
    assert "hiccup" in [event.kind for event in recording.events]
    assert replay(recording).modes[-1] == "tracking"


def test_recording_with_a_cue_and_a_trial():
    recording = Recording.open(V1.with_name("v3") / "recording")
    manifest, last = recording.manifest, recording.row(-1)
    assert (manifest.version, manifest.trial, manifest.operator, manifest.notes) == (3, "Drop 7", "Station A", "=wind")
    assert (last.head_bearing - last.head_azimuth, last.cue_range) == (pytest.approx(120), pytest.approx(148, abs=3))
    assert (recording.rig.cue.sigma_m, recording.cues["latitude"][-1]) == (2, pytest.approx(50, abs=0.002))
    assert replay(recording).modes[-1] == last.mode == "tracking"


def test_sweep_log():
    log = read_log(V1 / "sweep.txt")
    assert (log.law, len(log.time), log.rig.camera.width, set(log.actions.ravel())) == ("predictive", 50, 2048, {3})


def test_weights():
    net = V1 / "recording" / "nets" / "shipped-predictive.safetensors"
    assert Follower(Rig.load("paper"), net=net).controller.law == "predictive"
    assert callable(load_pilot(V1 / "following-default.safetensors"))
    assert len(load_actor_layers(V1 / "trajectory-default.safetensors")) == 3
