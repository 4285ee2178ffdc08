import math
from itertools import pairwise

import pytest

from gimbal.messages.modes import Mode
from gimbal.sim.scenario import Scenario
from gimbal.station.requests import Aim, Arm, Fire, GoTo, Jog, Mark, Release, Reset, Resume, Select, SetLaw, Stop

CONE = {"name": "mast", "azimuth": 20, "pitch": 10, "radius": 5}


def test_nothing_moves_until_armed_and_asked(operate):
    op = operate({"sim.backlash": 0}, scenario="weave")
    start = op.angles
    op.select()
    assert op.station.request(Jog(5, 5)) == op.station.request(GoTo(0, 0)) == "Arm the head first."
    op.wait(0.5)
    op.station.require(Arm())
    op.wait(0.5)
    assert (op.station.mode, op.angles) == (Mode.MANUAL, start)
    op.station.require(Resume())
    op.wait(0.1)
    assert op.station.mode == Mode.TRACKING


def test_stop_goes_out_at_once_and_disarms(operate):
    op = operate()
    op.track()
    assert op.speed > 1
    op.station.request(Stop())
    op.station.clock.sleep(0.15)
    assert op.speed < 0.01
    assert op.station.mode == Mode.DISARMED


def test_a_jog_lapses_unless_repeated(operate):
    op = operate()
    op.station.require(Arm())
    op.wait(0.5, holding=Jog(10, 0))
    assert op.speed == pytest.approx(10, abs=0.01)
    op.wait(0.5)
    assert op.speed < 0.01


def test_a_jog_overrides_tracking_and_hands_back_without_a_jump(operate):
    op = operate()
    op.track()
    op.wait(0.2, holding=Jog(0, 3))
    assert (op.station.mode, op.station.supervisor.overriding) == (Mode.MANUAL, True)
    assert op.offset[1] > 20
    first = len(op.cycles)
    op.station.request(Jog())
    op.wait(1.5)
    assert op.station.mode == Mode.TRACKING
    assert math.hypot(*op.offset) < 3
    speeds = [cycle.command.pitch_speed for cycle in op.cycles[first - 1 :]]
    assert max(abs(a - b) for a, b in pairwise(speeds)) <= 200 * 0.02 + 1e-9
    assert max(map(abs, speeds)) < 4


@pytest.mark.parametrize("changes", [{}, {"head.speed_step": 0.25, "sim.report_period_ms": 100}])
def test_go_to_arrives_and_stops(operate, changes):
    op = operate(changes)
    op.station.require(Arm())
    op.station.require(GoTo(40, 30))
    op.wait(3)
    assert op.angles == pytest.approx((40, 30), abs=0.06)
    assert (op.station.manual.goal, op.speed < 0.01, op.events("notice")) == (None, True, [])


def test_a_continuous_axis_goes_the_short_way(operate):
    op = operate({"head.azimuth.limits": "continuous"})
    op.station.require(Arm())
    op.station.require(GoTo(330, 10))
    op.wait(2)
    assert op.angles[0] == pytest.approx(-30, abs=0.02)


def test_a_keep_out_binds_go_to(operate):
    op = operate({"keep_out": [CONE]})
    op.station.require(Arm())
    assert "mast" in op.station.request(GoTo(21, 10))
    assert "travel limits" in op.station.request(GoTo(175, 10))
    op.station.require(GoTo(40, 10))
    op.wait(6)
    assert op.angles == pytest.approx((40, 10), abs=0.01)


def test_a_go_to_with_no_way_round_says_so(operate):
    op = operate({"keep_out": [CONE], "head.pitch.limits": [CONE["pitch"] - 4, CONE["pitch"] + 4], "presets": {}})
    op.station.require(Arm())
    op.station.require(GoTo(40, 10))
    op.wait(5)
    assert (op.angles[0] < 18, "keep-out: mast" in op.station.message) == (True, True)


def test_a_click_on_blank_sky_is_refused_and_the_old_target_is_kept(operate):
    op = operate(scenario=Scenario.load("weave").changed({"scene.clouds": 0, "scene.landscape": "none"}))
    op.track(1)
    op.station.require(Select((40, 30)))
    op.wait(1)
    assert op.events("refused") == ["there is nothing to follow there: the picture is blank"]
    assert (op.station.mode, math.hypot(*op.offset) < 3) == (Mode.TRACKING, True)


def test_a_lost_target_that_comes_back_is_offered_and_not_followed(operate, monkeypatch):
    op = operate({"camera.fps": 10}, scenario="still")
    op.track(1)
    with monkeypatch.context() as patch:
        patch.setattr(op.station.follower, "_track", lambda _: None)
        op.wait(12)
    op.wait(3)
    assert (op.station.mode, op.station.message) == (Mode.MANUAL, "The target is back in view. Resume to follow it.")
    op.station.require(Resume())
    op.wait(1)
    assert op.station.mode == Mode.TRACKING


def test_a_camera_that_slows_down_is_followed_at_its_new_rate(operate):
    op = operate({"sim.dim_fps": 5, "sim.dim_from_s": 1}, scenario="weave")
    op.track(3)
    first = len(op.cycles)
    op.wait(3)
    assert {cycle.mode for cycle in op.cycles[first:]} == {Mode.TRACKING}
    assert op.station.follower.timing.frame_rate == pytest.approx(5, rel=0.05)


def test_jogging_works_without_video(operate):
    op = operate()
    op.sim.lose_video()
    op.wait(0.5)
    op.station.require(Arm())
    op.wait(0.4, holding=Jog(0, -5))
    assert op.speed == pytest.approx(5, abs=0.01)


def test_a_short_pause_of_the_loop_is_no_fault(operate):
    op = operate({"head.azimuth.max_acceleration": 500})
    op.station.require(Arm())
    op.wait(0.1)
    op.station.require(Jog(60, 0))
    op.station.cycle()
    op.station.clock.sleep(0.15)
    op.wait(0.05)
    assert (op.station.mode, op.events("fault")) == (Mode.MANUAL, [])


def test_a_drive_fault_stands_until_reset(operate):
    op = operate()
    op.track()
    op.sim.fault_head("following error")
    op.wait(0.5)
    assert "following error" in op.station.request(Arm())
    op.station.require(Reset())
    op.wait(0.1)
    assert op.station.mode == Mode.DISARMED


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"sim.pitch.encoder_reversed": True}, "pitch axis is reversed"),
        ({"sim.pitch.stalled": True}, "pitch axis is stalled"),
    ],
)
def test_a_bad_axis_is_named_before_it_runs_away(operate, changes, named):
    op = operate(changes)
    start = op.angles
    op.station.require(Arm())
    op.wait(1.5, holding=Jog(0, 5))
    assert op.station.mode == Mode.FAULT
    assert named in op.events("fault")[0]
    assert abs(op.angles[1] - start[1]) < 1


def test_an_axis_declared_reversed_tracks_as_usual(operate):
    op = operate({"head.azimuth.reversed": True, "head.pitch.reversed": True})
    op.track(3)
    assert math.hypot(*op.offset) < 3
    assert (op.station.head.azimuth, op.station.head.pitch) == pytest.approx(op.angles, abs=0.2)


def test_a_box_applies_to_the_frame_that_the_operator_saw(operate):
    op = operate({"camera.focal_length_mm": 10}, recordable=True)
    op.station.require(Arm())
    op.wait(0.1)
    seen = op.station.feed.newest
    op.wait(0.6, holding=Jog(4, 0))
    op.station.request(Jog())
    op.station.require(Select(op.sim.truth(seen).box, seen.index))
    op.wait(1)
    assert math.hypot(*op.offset) < 3
    op.wait(7)
    assert "too old" in op.station.request(Select((10, 10, 20, 20), seen.index))


def test_the_target_is_held_on_the_recording_cameras_boresight_plus_the_nudge(operate):
    op = operate({"recording_camera": {"field": [2, 1], "boresight": [0.5, 0.25]}}, scenario="still")
    op.track(0.1)
    op.station.require(Aim(5, 0))
    op.wait(1)
    per_degree = op.station.rig.camera.focal_px * math.radians(1)
    assert op.offset == pytest.approx((0.5 * per_degree + 5, -0.25 * per_degree), abs=1.5)


def test_the_trigger_pulses_on_what_it_is_wired_to(operate):
    op = operate({"recording_camera": {"field": [2, 1], "trigger": {"output": "head", "on": ["lock", "mark"]}}})
    op.track(0.05)
    assert op.sim.trigger
    op.wait(0.2)
    assert not op.sim.trigger
    op.station.require(Mark("release"))
    assert op.station.request(Fire())
    op.wait(0.05)
    assert op.events("trigger") == ["lock", "mark"]


@pytest.mark.parametrize(
    "bad", [Jog(math.nan, 0), Select((0, 0, 0, 0)), Select((900, 0, 9, 9)), Aim(1e4, 0), SetLaw("lqr"), SetLaw(gamma=7)]
)
def test_a_bad_request_is_refused_and_the_shot_goes_on(operate, bad):
    op = operate()
    op.track(0.3)
    assert op.station.request(bad)
    op.wait(0.1)
    assert op.station.mode == Mode.TRACKING


def test_release_halts_but_stays_armed(operate):
    op = operate()
    op.track()
    op.station.require(Release())
    op.wait(0.3)
    assert (op.station.mode, op.speed < 0.01) == (Mode.MANUAL, True)
    assert op.station.request(Resume())


def test_a_lock_step_run_repeats_exactly(operate):
    first, second = operate(seed=4), operate(seed=4)
    for op in (first, second):
        op.track(1)
    assert [cycle.command for cycle in first.cycles] == [cycle.command for cycle in second.cycles]
