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
