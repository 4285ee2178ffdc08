from dataclasses import replace

import pytest

from drivers import DeviceError
from gimbal import Rig
from gimbal.recording.reader import Recording
from gimbal.shot.runner import AFTERMATH_S, Plan, Shot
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
