import pytest

from gimbal.messages.modes import Mode
from gimbal.sim.scenario import Scenario
from gimbal.station import requests as r

BALL = {"model": "ball", "size": 1.0}
PASSING = Scenario.model_validate(
    {
        "seconds": 20,
        "scene": {"clouds": 0, "landscape": "none"},
        "objects": {
            "wanted": BALL | {"line": {"start": (0, 100, 20), "velocity": (4, 0, 0)}},
            "stray": {"model": "load", "size": 0.4, "line": {"start": (4.8, 100, 21.7)}},
        },
    }
)
STRAY = 160, 60  # where that is in the picture when the other passes under it


@pytest.fixture
def op(operate):
    return operate({"camera.fps": 20, "recording.preroll_s": 3}, scenario=PASSING, recordable=True)


def test_the_old_target_is_taken_back_though_it_has_left_the_picture(op):
    op.track(1.2)
    for where in (STRAY, (160, 120)):  # two clicks are one slip
        op.station.require(r.Select(where))
        op.wait(0.7)
    op.wait(0.4)
    assert (op.station.mode, op.sim.truth(op.station.feed.newest).in_frame) == (Mode.TRACKING, False)
    op.station.require(r.Undo())
    op.wait(1.2)
    assert (op.station.mode, op.offset) == (Mode.TRACKING, pytest.approx((0, 0), abs=3))
    assert "no click" in op.station.request(r.Undo())


def test_with_no_old_target_it_releases_and_a_mark_says_that_it_is_not_recorded(op):
    op.track(0.3)
    op.station.require(r.Undo())
    assert (op.station.mode, op.station.supervisor.has_target) == (Mode.MANUAL, False)
    op.station.require(r.Mark())
    assert "No recording is running" in op.station.message
