"""Whatever happens to a shot, every frame is recorded, and a replay goes the same way."""

import random
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from gimbal.analysis.replay import WANTED, replay
from gimbal.messages.modes import Mode
from gimbal.recording.reader import Recording
from gimbal.station import requests as r
from gimbal.station.rows import row_of
from gimbal.station.setup import Setup
from gimbal.station.supervisor import AFTERMATH_S

TINY = {"camera.width": 160, "camera.height": 120, "camera.focal_length_mm": 8, "camera.fps": 25}


@pytest.fixture
def start(operate, tmp_path):
    return lambda **setup: operate(TINY | {"recording.folder": tmp_path}, recordable=True, **setup)


def recorded(op):
    op.station.recorder.close()
    return Recording.open(op.station.recorder.status.path)


def assert_whole(recording):
    numbers = recording.frames.numbers
    assert numbers.tolist() == recording.telemetry["frame"].tolist() == list(range(numbers[0], numbers[-1] + 1))


def assert_replays_as_it_went(recording):
    result, then = replay(recording), recording.telemetry
    used = then["status"] != "skipped"
    assert result.modes[used].tolist() == then["mode"][used].tolist()
    assert result.status[used].tolist() == then["status"][used].tolist()
    assert np.median(np.abs(result.wanted - recording.stack(*WANTED))[used]) < 0.01


@pytest.mark.parametrize("seed", range(6))
def test_random_shots(start, seed):
    dice, op = random.Random(seed), start(scenario="weave", seed=seed)
    station, sim = op.station, op.sim
    for request in (r.Record(), r.Arm(), r.Restart()):
        station.require(request)
    mishaps = [lambda: station.clock.sleep(dice.uniform(0.05, 1.5)), lambda: sim.cut_link(0.3), sim.fault_head]
    mishaps.append(lambda: sim.freeze_video(0.3))
    for _ in range(25):
        truth = sim.truth(station.feed.newest)
        requests = [r.Select(truth.box), r.Select(truth.centre, station.feed.newest.index - 2), r.Jog(2, 1), r.Jog()]
        requests += [r.Resume(), r.Acquire(), r.Release(), r.Stop(), r.GoTo(*op.angles), r.SetLaw("pid"), r.SetLaw()]
        if not station.mode.armed:
            station.request(r.Reset() if station.mode == Mode.FAULT else r.Arm())
        dice.choice(mishaps)() if dice.random() < 0.25 else station.request(dice.choice(requests[:2] + requests))
        op.wait(dice.uniform(0.02, 0.5))
    assert_whole(recording := recorded(op))
    assert_replays_as_it_went(recording)


def test_overrides_a_stall_and_a_controller_error_lose_no_frame(start, monkeypatch, internal_errors):
    op = start()
    op.station.require(r.Record())
    op.track(0.5)
    for _ in range(10):
        op.wait(0.11, holding=r.Jog(0.5, 0))
        op.wait(0.33)
    op.station.clock.sleep(0.5)
    op.wait(0.2)
    monkeypatch.setattr(op.station.follower.controller, "step", lambda *_: 1 / 0)
    op.wait(1)
    assert len(internal_errors) == 1
    internal_errors.clear()
    assert_whole(recording := recorded(op))
    assert recording.seconds - recording.telemetry["time"][-1] < 0.1


def test_a_release_ends_acquisition_in_a_replay_too(start):
    op = start(scenario="weave")
    for request in (r.Record(), r.Acquire(), r.Release(), r.Restart()):
        op.station.require(request)
    op.wait(3)
    assert replay(recorded(op)).summary()["tracked_now"] == 0


@pytest.mark.parametrize("begun_in", ["an override", "a hiccup"])
def test_a_recording_that_begins_in_mid_state_replays_in_the_same_modes(operate, tmp_path, begun_in):
    op = operate(TINY | {"recording.folder": tmp_path, "recording.preroll_s": 0.2}, recordable=True, scenario="still")
    op.track(1)
    op.sim.cut_link(1.0 * (begun_in == "a hiccup"))
    op.wait(0.8, holding=r.Jog(0.1, 0) if begun_in == "an override" else None)
    op.station.require(r.Record())
    op.wait(2)
    result = replay(recording := recorded(op))
    assert result.modes[-20:].tolist() == recording.telemetry["mode"][-20:].tolist() == ["tracking"] * 20


def test_frames_that_the_camera_dropped_are_counted(start):
    op = start()
    op.station.require(r.Record())
    op.wait(0.5)
    op.sim.lose_video(0.4)
    op.wait(1)
    assert (op.station.recorder.status.dropped, op.station.recorder.status.lost) == (10, 0)


class TestRecordingAtLock:
    @pytest.fixture
    def op(self, start, monkeypatch):
        monkeypatch.setattr(Setup, "records_at_lock", True)
        return start(scenario="still")

    def test_it_ends_after_the_shot_and_begins_again_with_the_next(self, op):
        op.track(0.2)
        op.wait(AFTERMATH_S + 1, holding=r.Jog(0.001, 0))
        op.station.require(r.Stop())
        op.wait(AFTERMATH_S - 0.5)
        assert op.station.recorder.status.active
        op.wait(1)
        assert not op.station.recorder.status.active
        for request in (r.Arm(), r.Resume()):
            op.station.require(request)
        op.wait(0.3)
        assert op.station.recorder.status.active

    def test_one_that_the_operator_asked_for_goes_on(self, op):
        op.track(0.2)
        for request in (r.Record(), r.Stop()):
            op.station.require(request)
        op.wait(AFTERMATH_S + 1)
        assert op.station.recorder.status.active

    def test_a_disk_that_runs_low_gets_jpeg_and_then_a_notice(self, op, monkeypatch):
        op.track(0.5)
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=203e6))
        op.wait(0.5)
        assert "JPEG" in op.station.message
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100e6))
        op.wait(0.3)
        assert ("disk is full" in op.station.message, op.station.mode) == (True, Mode.TRACKING)
        assert_whole(recording := recorded(op))
        assert recording.frames._index["encoding"][[0, -1]].tolist() == [b"raw", b"jpeg"]

    def test_a_full_disk_is_named_on_arming(self, op, monkeypatch):
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
        op.wait(0.3)
        op.station.require(r.Arm())
        assert "disk is full" in op.station.message


def test_an_aligned_rig_records_true_bearings_and_the_trial(operate, tmp_path):
    site = {"heading": 120, "pitch": 2, "roll": -3, "latitude": 50, "longitude": 8, "sun_margin": 0}
    op = operate(TINY | {"alignment": site, "sim.facing": 25}, recordable=True, trial=r.Describe("Drop 7", "A"))
    op.station.require(r.Record(folder=tmp_path))
    op.track(0.5)
    op.station.require(r.Describe("Drop 7", "B", 'gusty\n"5 m/s"'))
    op.wait(0.1)
    recording = recorded(op)
    manifest, row = recording.manifest, recording.row(-1)
    assert (manifest.trial, manifest.operator, manifest.notes) == ("Drop 7", "B", 'gusty\n"5 m/s"')
    assert manifest.clock_synchronised is None  # simulated time is nobody's
    right, ahead, up = op.sim.scenario.positions(0.6)[0]
    true = 95 + np.degrees(np.arctan2(right, ahead)), np.degrees(np.arctan2(up, np.hypot(right, ahead)))
    assert (row.target_bearing, row.target_elevation) == pytest.approx(true, abs=0.1)
    assert (row.head_bearing, row.head_elevation) == pytest.approx(true, abs=0.1)
    assert row.target_azimuth == pytest.approx(true[0] - 120, abs=1)

    older = recording.path / "recording.toml"
    older.write_text(older.read_text().replace("version = 3", "version = 2"))
    assert Recording.open(recording.path).row(-1).target_bearing == pytest.approx(row.target_bearing, abs=1e-5)


def test_a_frame_from_before_the_heads_first_report_has_no_true_bearing(operate):
    op = operate(TINY | {"alignment": {"latitude": 50, "longitude": 8, "heading": 120}, "sim.facing": 25})
    op.wait(0.1)
    cycle = next(cycle for cycle in reversed(op.cycles) if cycle.frame)
    known, unknown = (
        row_of(cycle, cycle.frame, op.station.follower, head, cycle.time, 1.0, (np.nan,) * 4)
        for head in (op.station.head, None)
    )
    assert np.isfinite(known.head_bearing) and np.isnan(unknown.head_bearing)
