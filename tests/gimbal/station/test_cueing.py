"""A Station with a cue: who may start it, what a bad one does, and where its range goes."""

import math

import pytest

from gimbal.analysis.replay import replay
from gimbal.geodesy import Place, to_places
from gimbal.messages.modes import Mode
from gimbal.recording.reader import Recording
from gimbal.sim.cue import FAULTS
from gimbal.sim.scenario import Scenario
from gimbal.station import requests as r
from gimbal.station import supervisor

TINY = {"camera.width": 160, "camera.height": 120, "camera.focal_length_mm": 8, "camera.fps": 15}
FLIGHT = Scenario.load("cued").changed({"scene": {"clouds": 0, "landscape": "none"}, "objects.uav.size": 1.2})


@pytest.fixture
def cued(operate):
    def start(changes=None, scenario=FLIGHT, **setup):
        op = operate(TINY | (changes or {}), scenario=scenario, **setup)
        op.station.require(r.Restart())
        op.station.require(r.Arm())
        op.wait(0.5)
        return op

    return start


@pytest.mark.parametrize(("preroll_s", "alike"), [(2, 1), (0.2, 0.8)], ids=["whole", "begun on the cue"])
def test_it_moves_nothing_until_asked_then_finds_the_target_and_replays(cued, tmp_path, preroll_s, alike):
    op = cued({"recording.preroll_s": preroll_s}, recordable=True)
    assert (op.speed, op.station.mode, op.station.snapshot([], []).cue.pixel[0] > 160) == (0, Mode.MANUAL, True)
    op.station.require(r.FollowCue())
    op.wait(0.5)
    op.station.require(r.Record(folder=tmp_path))
    op.wait(3)
    assert op.events("mode") == ["manual", "cued", "tracking"]
    assert op.sim.truth(op.station.feed.newest).error < 0.3
    op.station.require(r.Stop())
    op.station.require(r.Arm())
    op.wait(0.6)
    assert (op.speed < 0.01, op.station.mode) == (True, Mode.MANUAL)

    op.station.recorder.close()
    recording = Recording.open(op.station.recorder.status.path)
    assert recording.row(-1).cue_range == pytest.approx(op.sim.range_m(op.station.clock.now()), abs=4)
    assert recording.cues["latitude"] == pytest.approx(52.00125, abs=1e-4)
    assert (replay(recording).modes == recording.telemetry["mode"]).mean() >= alike


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_cue_moves_nothing_takes_nothing_and_is_shown(cued, fault, monkeypatch):
    monkeypatch.setattr(supervisor, "CUE_PATIENCE_S", 2.0)
    op = cued(scenario=FLIGHT.changed({"objects.uav.size": 0.001}))
    op.station.require(r.FollowCue())
    op.wait(1.5)
    op.station.devices.source.fault = fault
    op.wait(2.7)
    assert (op.station.mode, op.speed < 0.01, op.station.follower.acquiring) == (Mode.CUED, True, False)
    assert op.sim.truth(op.station.feed.newest).error < 5
    assert op.station.snapshot([], []).cue.problem in op.station.request(r.FollowCue())
    op.wait(1)
    op.station.devices.source.fault = ""
    op.wait(0.6)
    assert (op.station.mode, op.speed < 0.01) == (Mode.MANUAL, True)


def test_a_jump_that_lasts_is_not_followed_unasked(cued):
    op = cued({"camera.fps": 5})
    op.sim.lose_video()
    op.station.require(r.FollowCue())
    op.wait(1.5)
    assert abs(op.angles[0] - FLIGHT.angles(2)[0][0]) < 2  # it needs no video
    op.station.devices.source.fault = "cue-jump"
    op.wait(6)
    assert (op.station.mode, op.station.snapshot([], []).cue.problem, op.angles[0] < 0) == (Mode.MANUAL, "", True)


def test_range_goes_to_zoom_and_focus_until_the_operator_focuses(cued):
    lens = {"sim.zoom_table": [[0, 2], [1, 40]], "sim.zoom_s": 1, "sim.nearest_focus_m": 10}
    leaving = {"model": "ball", "size": 0.001, "line": {"start": (0, 30, 9), "velocity": (0, 40, 4)}}
    settings = {"cue.size_m": 2, "cue.sigma_m": 0.1, "camera.fps": 10}
    op = cued(
        lens | settings, scenario=FLIGHT.changed({"objects": {"it": leaving}, "offset": (0, 0), "cue.delay_ms": 0})
    )
    op.station.require(r.AutoZoom(0.1))
    op.station.require(r.FollowCue())
    op.wait(3)
    now = op.station.clock.now()
    distance = op.sim.range_m(now)
    assert op.station.head.focal_length_mm == pytest.approx(0.1 * 120 * 0.0055 * distance / 2, rel=0.25)
    assert op.sim.lens.defocus_px(now, distance) < 0.3 < op.sim.lens.defocus_px(now, 30) / 10
    op.station.require(r.Zoom(0, 0.1))
    assert op.station.zoom.focus_m is None


def test_going_to_a_place(operate):
    site = Place(50, 8, 100)
    op = operate(TINY | {"alignment": {"heading": 300, "sun_margin": 0, **site._asdict()}})
    place = r.GoToPlace(*to_places(site, (0, 500, 100)).tolist())
    assert "Arm" in op.station.request(place)
    op.station.require(r.Arm())
    assert "latitude within" in op.station.request(r.GoToPlace(120, 8, 0))
    op.station.require(place)
    assert op.station.manual.goal == pytest.approx((60, math.degrees(math.atan(0.2))))
    assert "no cue" in op.station.request(r.FollowCue())
