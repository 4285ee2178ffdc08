import pytest

from gimbal import Rig
from gimbal.sim.scenario import Scenario
from gimbal.station import requests as r

QUARTER = {"camera.width": 640, "camera.height": 360, "camera.pixel_size_um": 6, "camera.pixel_format": "mono"}
LAUNCH = Scenario.load("launch").changed({"objects.rocket.ballistic.release_s": 1})


@pytest.mark.parametrize("led", [False, True])
def test_a_slow_head_holds_a_rocket_only_if_it_leads_the_launch(operate, led):
    op = operate(Rig.load("ptz").changed(QUARTER).model_dump(include={"camera", "head", "sim"}), scenario=LAUNCH)
    op.track(0.1)
    op.station.require(r.FollowCue(led))
    op.wait(2.5)
    assert all(op.sim.truth(cycle.frame).in_frame for cycle in op.cycles if cycle.frame) == led
