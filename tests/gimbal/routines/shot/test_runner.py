import subprocess
import sys
from dataclasses import replace

import pytest

from drivers import DeviceError
from gimbal import Rig
from gimbal.recording.reader import Recording
from gimbal.routines.shot.runner import AFTERMATH_S, Plan, Shot
from gimbal.station.opening import open_station
from gimbal.station.setup import Setup


def test_a_real_shot_is_recorded_on_after_a_fault(tmp_path):
    rig = Rig.load("paper").changed({"camera.width": 96, "camera.height": 96, "camera.fps": 10})
    with open_station(Setup(rig=rig, scenario="still", lockstep=True, recordable=True)) as station:
        named = rig.model_copy(update={"head": rig.head.model_copy(update={"driver": "ads"})})
        station.setup = replace(station.setup, rig=named)  # passes for real, with simulated devices
        plan = Plan(box=(20, 35, 56, 26), record=tmp_path, start=station.simulation.fault_head)
        with pytest.raises(DeviceError, match="drive fault"):
            Shot(station, plan, None).run()
    assert Recording.open(tmp_path).seconds == pytest.approx(AFTERMATH_S, abs=0.5)


def test_a_pause_before_the_shot_is_not_lost_video():
    rig = Rig.load("paper").changed({"camera.width": 256, "camera.height": 256, "camera.fps": 10})
    with open_station(Setup(rig=rig, scenario="uav", lockstep=True)) as station:
        station.wait_until_ready()
        station.clock.sleep(5)
        shot = Shot(station, Plan(seconds=0.5), station.simulation.truth)
        shot.run()
    assert shot.summary()["locked_fraction"] == 1


WATCHED_SHOT = """
from pathlib import Path
from numba.core.dispatcher import Dispatcher
from gimbal import Rig
from gimbal.routines.shot.runner import Plan
from gimbal.routines.shot.sources import on_simulator
from gimbal.station.setup import Setup

rig = Rig.load("demo").changed({"camera.width": 320, "camera.height": 240})
plan = Plan(seconds=0.3, acquire=True, save_video=Path("seen.mp4"))
with on_simulator(Setup(rig=rig, scenario="uav", lockstep=True), plan) as shot:
    shot.station.wait_until_ready()
    compile = Dispatcher.compile
    Dispatcher.compile = lambda self, signature: print(self.py_func) or compile(self, signature)
    shot.run()
"""


def test_nothing_is_left_to_compile_once_a_shot_begins(tmp_path):
    done = subprocess.run([sys.executable, "-c", WATCHED_SHOT], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
