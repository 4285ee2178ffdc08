import json
import re
import shutil
import subprocess
import sys
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from drivers import DeviceError
from gimbal import InputError
from gimbal.cli.summary import run_and_summarise
from gimbal.errors import Cancelled
from gimbal.recording.reader import Recording
from gimbal.routines.shot.runner import Plan, Shot
from gimbal.sim.scenario import Scenario
from gimbal.station.setup import Setup
from gimbal.station.supervisor import AFTERMATH_S

QUICK = {"camera.width": 160, "camera.height": 120, "camera.focal_length_mm": 8, "camera.fps": 10}


def at(seconds, shot, mishap):
    """An observer that does this once."""
    pending = [mishap]
    return lambda _: shot.score.seconds > seconds and pending and pending.pop()()


class TestOnARealRig:
    @pytest.fixture
    def op(self, operate, monkeypatch, tmp_path):
        op = operate(QUICK | {"recording.folder": tmp_path}, scenario="still", recordable=True)
        monkeypatch.setattr(Setup, "simulated", False)  # passes for real, with simulated devices
        op.station.simulation = None
        return op

    def shot(self, op, **plan):
        return Shot(op.station, Plan(box=op.sim.truth(op.station.feed.newest).box, **{"arm": True} | plan))

    def test_a_fault_is_in_the_summary_and_the_recording_goes_on(self, op, tmp_path):
        shot = self.shot(op)
        with pytest.raises(DeviceError, match="drive fault"):
            shot.run(at(1, shot, op.sim.fault_head))
        assert (shot.summary()["lost"], "drive fault" in shot.summary()["problems"][0]) == (True, True)
        assert Recording.open(tmp_path).seconds == pytest.approx(1 + AFTERMATH_S, abs=0.6)

    @pytest.mark.parametrize("arm", [False, True])
    def test_a_run_ends_when_the_video_stays_away(self, op, arm):
        shot = self.shot(op, arm=arm)
        with pytest.raises(DeviceError, match="No video"):
            shot.run(at(0.5, shot, op.sim.lose_video))
        assert shot.summary()["lost"]

    def test_a_run_without_arming_ends_when_the_target_is_lost(self, op):
        shot = self.shot(op, arm=False, seconds=3)
        shot.run(at(0.2, shot, op.station.follower.release))
        assert shot.score.seconds < 1

    def test_waiting_to_acquire_without_arming_outlives_a_hiccup(self, op):
        shot = Shot(op.station, Plan(acquire=True, seconds=2))
        shot.run(at(0.5, shot, lambda: op.sim.cut_link(0.3)))
        assert shot.score.seconds > 1.8

    def test_an_outage_counts_against_the_share_that_was_tracked(self, op):
        shot = self.shot(op, seconds=3)
        shot.run(at(0.5, shot, lambda: op.sim.lose_video(1)))
        assert shot.summary()["tracking_fraction"] == pytest.approx(2 / 3, abs=0.06)

    def test_the_wait_for_video_can_be_interrupted(self, op):
        op.sim.lose_video()
        op.wait(1)
        began = op.station.clock.now()
        with pytest.raises(Cancelled):
            self.shot(op).run(cancelled=lambda: True)
        assert op.station.clock.now() - began < 0.1

    def test_losing_the_home_is_a_device_failure(self, op, monkeypatch):
        shot, observe = self.shot(op, seconds=3), op.station.drive._observe
        unhome = lambda state: object.__setattr__(state, "homed", False) or observe(state)  # noqa: E731
        with pytest.raises(DeviceError, match="homed"):
            shot.run(at(0.2, shot, lambda: monkeypatch.setattr(op.station.drive, "_observe", unhome)))

    @pytest.mark.parametrize(("seconds", "lost"), [(0.4, False), (3, True)])
    def test_a_stall_ends_the_run_only_if_it_is_long(self, op, seconds, lost):
        shot = self.shot(op, seconds=5)
        with pytest.raises(DeviceError, match="stalled") if lost else nullcontext():
            shot.run(at(0.5, shot, lambda: op.station.clock.sleep(seconds)))
        assert (shot.summary()["lost"], "stalled" in shot.summary()["problems"][0]) == (lost, True)

    def test_a_full_disk_is_refused_before_arming(self, op, monkeypatch):
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
        modes = set()
        with pytest.raises(InputError, match="disk is full"):
            self.shot(op).run(lambda cycle: modes.update(event.text for event in cycle.events))
        assert "manual" not in modes

    def test_a_disk_that_fills_is_named_at_once_and_fails_the_run(self, op, monkeypatch, capsys):
        shot, end = self.shot(op, seconds=2), op.station.clock.now() + 1
        full = lambda _: SimpleNamespace(free=0 if op.station.clock.now() > end else 1e12)  # noqa: E731
        monkeypatch.setattr(shutil, "disk_usage", full)
        assert run_and_summarise(shot, as_json=True) == 3
        out, said = capsys.readouterr()
        assert (json.loads(out)["lost"], "disk is full" in json.loads(out)["problems"][0]) == (False, True)
        assert re.search(r"^[01]\.\d s: .*disk is full", said)


def test_a_camera_that_is_slow_to_start_or_pauses_is_waited_for(operate):
    op = operate(QUICK)
    op.sim.lose_video(30)
    op.wait(1)
    (shot := Shot(op.station, Plan(seconds=0.5))).run()
    assert shot.summary()["locked_fraction"] == 1


def test_a_target_is_not_called_held_when_the_video_has_gone(operate):
    op = operate(QUICK)
    shot = Shot(op.station, Plan(seconds=2))
    shot.run(at(1, shot, op.sim.lose_video))
    assert shot.summary()["lost"]


@pytest.mark.parametrize(("scenario", "held"), [("weave", True), ("still", False)])
def test_acquiring_on_the_simulator_is_not_told_the_true_box(operate, scenario, held):
    op = operate(scenario=Scenario.load(scenario).changed({"objects.uav.sway": ()} if not held else {}))
    (shot := Shot(op.station, Plan(acquire=True, seconds=3))).run()
    assert shot.summary()["lost"] != held
    assert shot.summary()["locked_after_s"] > 0.1 if held else shot.summary()["locked_after_s"] is None


def test_a_target_that_starts_out_of_frame_is_acquired_as_it_comes_in(operate):
    flight = {"model": "multirotor", "size": 0.6, "line": {"start": (-4, 100, 25), "velocity": (2, 0, 0)}}
    op = operate(scenario=Scenario.model_validate({"seconds": 5, "offset": (3.5, 0), "objects": {"it": flight}}))
    assert not op.sim.truth(op.station.feed.newest).in_frame
    (shot := Shot(op.station, Plan())).run()
    assert not shot.summary()["lost"]


WATCHED_SHOT = """
from pathlib import Path
from numba.core.dispatcher import Dispatcher
from gimbal import Rig
from gimbal.routines.shot.runner import Plan, Shot
from gimbal.station.opening import open_station
from gimbal.station.setup import Setup

rig = Rig.load("demo").changed({"camera.width": 320, "camera.height": 240})
plan = Plan(seconds=2, acquire=True, save_video=Path("seen.mp4"))
with open_station(Setup(rig=rig, scenario="weave", lockstep=True)) as station:
    shot = Shot(station, plan)
    station.wait_until_ready()
    compile = Dispatcher.compile
    Dispatcher.compile = lambda self, signature: print(self.py_func) or compile(self, signature)
    shot.run()
"""


def test_nothing_is_left_to_compile_once_a_shot_begins(tmp_path):
    done = subprocess.run([sys.executable, "-c", WATCHED_SHOT], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
