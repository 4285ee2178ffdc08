import math
from dataclasses import replace
from unittest.mock import Mock

import pytest

from gimbal import Rig
from gimbal.sim.scenario import Scenario
from gimbal.station import requests as r
from tracker import Box

QUARTER = {"camera.width": 640, "camera.height": 360, "camera.pixel_size_um": 6, "camera.pixel_format": "mono"}
LAUNCH = Scenario.load("launch").changed({"objects.rocket.ballistic.release_s": 1})


@pytest.mark.parametrize("led", [False, True])
def test_a_slow_head_holds_a_rocket_only_if_it_leads_the_launch(operate, led):
    op = operate(Rig.load("ptz").changed(QUARTER).model_dump(include={"camera", "head", "sim"}), scenario=LAUNCH)
    op.track(0.1)
    op.station.require(r.FollowCue(led))
    op.wait(3.5)
    assert all(op.sim.truth(cycle.frame).in_frame for cycle in op.cycles if cycle.frame) == led


def test_a_box_that_wanders_on_a_large_rocket_is_no_lift_off(operate):
    op = operate(scenario=LAUNCH)
    cueing, frame = op.station.cueing, op.station.feed.newest
    azimuth, pitch, *_ = cueing.at(frame.time, frame.time)

    def note_after(seconds, risen_px):
        for n, px in enumerate([0] * 30 + risen_px):
            bearing = azimuth, pitch + math.degrees(px / op.station.rig.camera.focal_px)
            cueing.watch(replace(frame, time=seconds + n / 50), Mock(box=Box(0, 0, 25, 125), bearing=bearing))
        return cueing.source.note

    assert note_after(10, [1.5, 3, 4.5, 5.5, 6.5, 7.5, 8.5]) == "waiting for lift-off"
    assert note_after(20, [2, 5, 9, 14]).startswith("T")
