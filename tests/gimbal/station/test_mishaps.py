"""Awkward requests and failures, none of which may move the head unasked or end the Station."""

import time
from dataclasses import replace
from pathlib import Path

import pytest

from gimbal.messages.modes import Mode
from gimbal.platform.log import log_path
from gimbal.station.requests import Acquire, Arm, Fire, GoTo, Jog, Record, Release, Reset, Restart, Select, SetLaw, Zoom
from tracker.net import Net

NOON = 1_782_043_200  # 21 June 2026, UTC
SITE = {"alignment": {"heading": 0, "latitude": 50, "longitude": 0}}


def test_release_also_ends_acquisition(operate):
    op = operate()
    op.track(0.1)
    op.station.require(Acquire())
    op.station.require(Release())
    assert not op.station.follower.acquiring


def test_a_region_outside_the_frame_is_refused_and_the_shot_goes_on(operate):
    op = operate()
    op.track(0.1)
    assert "outside" in op.station.request(Acquire((1000, 1000, 5, 5)))
    op.wait(0.1)
    assert op.station.mode == Mode.TRACKING


def test_a_file_that_cannot_be_read_is_a_refusal(operate, monkeypatch):
    def forbidden(*_):
        raise PermissionError(13, "Permission denied", "mine.safetensors")

    op = operate()
    monkeypatch.setattr(op.station.follower, "set_law", forbidden)
    assert "Permission denied" in op.station.request(SetLaw(net=Path("mine.safetensors")))


@pytest.mark.parametrize("in_rig", [True, False])
def test_a_folder_with_a_tilde_that_names_no_user_is_taken_as_typed(operate, tmp_path, monkeypatch, in_rig):
    monkeypatch.chdir(tmp_path)
    op = operate({"recording.folder": "~shots"} if in_rig else {}, recordable=True)
    op.station.require(Record(folder=None if in_rig else Path("~shots")))
    assert op.station.recorder.status.path.parent == tmp_path / "~shots"


def test_a_crash_in_the_tracker_stops_the_head_but_not_the_station(operate, monkeypatch, internal_errors):
    op = operate()
    op.track(3)
    monkeypatch.setattr(op.station.follower._tracker, "update", lambda *_, **__: 1 / 0)
    op.wait(0.3)
    assert (op.station.mode, op.speed < 0.01) == (Mode.MANUAL, True)
    assert "Select the target again" in op.station.message
    assert internal_errors.pop().exc_info[0] is ZeroDivisionError
    assert any(cycle.row for cycle in op.cycles[-3:])  # so the recording goes on


def test_a_heavy_head_has_time_to_turn_round_for_a_move(operate):
    op = operate({"head.azimuth.max_acceleration": 60})
    op.station.require(Arm())
    op.wait(1, holding=Jog(60, 0))
    op.station.request(Jog())
    op.station.require(GoTo(0, 10))
    op.wait(4)
    assert op.angles == pytest.approx((0, 10), abs=0.06)


def test_a_pulse_shorter_than_a_cycle_still_reaches_the_head(operate):
    op = operate({"recording_camera": {"field": [2, 1], "trigger": {"output": "head", "pulse_ms": 2}}})
    for _ in range(5):
        op.station.require(Fire())
        op.station.cycle()
        assert op.sim.trigger
        op.wait(0.107)
        assert not op.sim.trigger


def test_a_trigger_that_cannot_reach_the_head_is_not_logged_as_fired(operate):
    op = operate({"recording_camera": {"field": [2, 1], "trigger": {"output": "head"}}})
    op.sim.cut_link()
    op.wait(0.1)
    op.station.request(Fire())
    op.wait(0.1)
    assert op.events("trigger") == []
    assert "did not fire" in op.events("notice")[-1]


def test_the_sun_is_where_the_wall_clock_puts_it_after_the_computer_has_slept(operate, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: NOON)
    op = operate(SITE)
    (before,) = op.station.drive.cones
    monkeypatch.setattr(time, "time", lambda: NOON + 3600)
    op.wait(2.1)
    (after,) = op.station.drive.cones
    assert abs(after.azimuth - before.azimuth) > 15


def test_the_suns_keep_out_widens_as_the_lens_zooms_out(operate, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: NOON)
    op = operate(SITE)
    assert op.station.drive.cones[0].radius == pytest.approx(5 + 3.15, abs=0.01)
    camera, read = op.station.devices.camera, op.station.devices.camera.read
    monkeypatch.setattr(camera, "read", lambda wait: (frame := read(wait)) and replace(frame, focal_length_mm=4))
    op.wait(0.05)
    assert op.station.drive.cones[0].radius == pytest.approx(5 + 15.38, abs=0.01)


def unhome(op, monkeypatch):
    link, poll = op.station.devices.link, op.station.devices.link.poll
    monkeypatch.setattr(link, "poll", lambda: [r._replace(state=replace(r.state, homed=False)) for r in poll()])


def test_acquisition_is_refused_until_homed(operate, monkeypatch):
    op = operate()
    unhome(op, monkeypatch)
    op.wait(0.05)
    assert "not homed" in op.station.request(Acquire())


def test_a_move_ends_when_the_head_is_no_longer_homed(operate, monkeypatch):
    op = operate()
    op.station.require(Arm())
    op.station.require(GoTo(60, 10))
    op.wait(0.1)
    unhome(op, monkeypatch)
    op.wait(0.4)
    assert op.speed < 0.01


@pytest.mark.parametrize("had_target", [False, True])
def test_a_crash_while_selecting_costs_only_that_selection(operate, monkeypatch, internal_errors, had_target):
    op = operate()
    op.track(2) if had_target else op.station.require(Arm())
    monkeypatch.setattr("tracker.guesses.pointed_survey", lambda *_: 1 / 0)
    op.station.require(Select((100, 100)))
    op.wait(0.5)
    assert op.station.mode == (Mode.TRACKING if had_target else Mode.MANUAL)
    assert str(log_path()) in op.station.message
    assert internal_errors.pop().exc_info[0] is ZeroDivisionError


def test_a_crash_in_a_request_is_a_refusal(operate, monkeypatch, internal_errors):
    op = operate()
    op.track(0.1)
    monkeypatch.setattr(op.station.follower, "begin_selecting", lambda *_: 1 / 0)
    assert "internal error" in op.station.request(Select((100, 100)))
    op.wait(0.1)
    assert (op.station.mode, internal_errors.pop().exc_info[0]) == (Mode.TRACKING, ZeroDivisionError)


@pytest.mark.parametrize("asked_during_fault", [False, True])
def test_arming_after_a_fault_does_not_bring_acquisition_back(operate, asked_during_fault):
    op = operate(scenario="weave")
    op.station.require(Arm())
    asked_during_fault or op.station.require(Acquire())
    op.sim.fault_head()
    op.wait(0.1)
    assert not asked_during_fault or op.station.request(Acquire())
    op.station.require(Reset())
    op.wait(0.1)
    op.station.require(Arm())
    start = op.angles
    op.station.require(Restart())
    op.wait(2)
    assert (op.station.mode, op.angles) == (Mode.MANUAL, start)


def test_no_cycle_does_more_than_a_slice_of_a_click(operate, monkeypatch):
    op, reads, counts = operate(), [], []
    read = Net.read
    monkeypatch.setattr(Net, "read", lambda *arguments: reads.append(1) or read(*arguments))
    op.station.require(Select(op.sim.truth(op.station.feed.newest).centre))
    op.check = lambda _: counts.append(len(reads) - sum(counts))
    op.wait(0.2)
    assert sum(counts) > 15 > 4 * max(counts)
    assert op.station.pursuit.step.status == "tracking"


def test_the_lens_does_not_widen_until_it_sees_the_sun(operate, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: NOON)
    op = operate(SITE | {"alignment.heading": 180, "sim.zoom_table": [[0, 1], [1, 40]]})
    (sun,) = op.station.drive.cones
    op.station.require(Arm())
    op.station.require(GoTo(sun.azimuth, sun.pitch - 20))
    op.wait(5)
    op.wait(4, holding=Zoom(-1))
    assert op.station.drive.limited_by == "keep-out: the sun"
    assert 12 < op.station.drive.cones[0].radius < 20
