import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gimbal.control.output import OVERRIDES
from gimbal.control.pointing import goal
from gimbal.control.scales import dead_time
from gimbal.geometry import Optics, direction, project, unproject
from gimbal.safety.axis import MARGIN
from gimbal.sim.fast import frame_times


def overhead(degrees_a_second, miss):
    """A straight pass that is closest to the zenith after four seconds."""
    speed = 100 * math.radians(degrees_a_second)
    return lambda t: np.stack([speed * (t - 4), 100 * math.tan(math.radians(miss)) + 0 * t, 100 + 0 * t], axis=1)


@given(st.floats(-720, 720), st.floats(-70, 70), st.floats(-500, 500), st.floats(-500, 500), st.floats(-180, 180))
def test_the_goal_puts_the_target_on_the_aim_point(azimuth, pitch, dx, dy, roll):
    optics, target = Optics(3000.0, roll, -1.0), direction(azimuth, pitch)
    head = goal(target, unproject(optics, 0.0, 0.0, dx, dy), azimuth, False)
    assert project(optics, *head, target) == pytest.approx((dx, dy), abs=1e-6)
    assert abs(head[0] - azimuth) < 90


def test_a_jump_settles_alike_at_any_pitch(servo, fly, sky):
    def settling(pitch):
        return fly(servo, sky(0, pitch), 2, start_off=(0.05 / math.cos(math.radians(pitch)), 0.5)).settled_at(1)

    level = settling(0)
    assert level < 0.3
    assert [settling(60), settling(80)] == pytest.approx([level, level], abs=0.041)


@pytest.mark.parametrize("pitch", [0, 60, 80])
def test_a_jump_in_azimuth_takes_about_the_least_time_that_the_axis_allows(servo, fly, sky, pitch):
    jump = 1 / math.cos(math.radians(pitch))
    least = 2 * math.sqrt(jump / servo.head.azimuth.max_acceleration) + dead_time(servo)
    assert fly(servo, sky(0, pitch), 2, start_off=(jump, 0)).settled_at(2) < 1.3 * least


@pytest.mark.parametrize("miss", [0, 0.3, -0.3, 2])
@pytest.mark.parametrize(("speed", "stays_in_frame"), [(3, True), (10, True), (17, False)])
def test_azimuth_turns_once_the_short_way_under_a_pass_near_the_zenith(rig, fly, speed, miss, stays_in_frame):
    flight = fly(rig, overhead(speed, miss), 12)
    azimuth = flight.frames["angles"][:, 0]
    assert np.abs(np.diff(azimuth)).sum() < 195
    assert flight.error_px[-1] < 5
    assert flight.held or not stays_in_frame


def test_a_pass_on_the_side_that_the_limits_bar_is_held_by_turning_the_other_way(servo, fly):
    flight = fly(servo, overhead(5, -2), 12)
    assert flight.held
    assert np.abs(np.diff(flight.frames["angles"][:, 0])).sum() < 230


@pytest.mark.parametrize("stand_off", [70, 110, 170])
def test_a_rocket_that_climbs_towards_the_zenith_is_not_taken_for_a_pass(servo, fly, stand_off):
    def climb(t):
        burnt, coasted = np.minimum(t, 2), np.maximum(t - 2, 0)
        return np.stack([0.5 * t, stand_off + 0 * t, 20 * burnt**2 + 80 * coasted - 5 * coasted**2], axis=1)

    flight = fly(servo, climb, 8)
    assert flight.error_px[flight.time > 2.5].max() < 10


def test_a_stated_distortion_is_taken_out_of_the_bearing(servo, fly, sky):
    barrel = servo.changed({"camera.distortion": -0.08})
    flight = fly(barrel, sky(0), 0.1, start_off=(-5.0, 0.0))
    assert flight.output["bearing"][0] == pytest.approx((0, 10), abs=0.005)


def test_a_target_that_hovers_at_the_zenith_does_not_spin_the_head(servo, fly, sky):
    flight = fly(servo.changed({"head.pitch.limits": [-20, 91]}), sky(0, 89.999), 5)
    assert np.ptp(flight.frames["angles"][:, 0]) < 1
    assert flight.rms_px(1) < 0.5


def test_a_head_that_is_already_over_the_top_stays_there(servo, loop):
    upside_down = loop(servo.changed({"head.pitch.limits": [-20, 200]}), lambda t: (20 + t * t / 4, 130 + t * t / 4))
    assert upside_down.run(3)[25:].max() < 2
    assert upside_down.decision.head == pytest.approx((22.25, 132.25), abs=0.05)


@pytest.mark.parametrize("way", [1, -1])
def test_crossing_180_degrees_is_like_any_other_place(ptz, fly, sky, way):
    flight = fly(ptz, sky(lambda t: way * (170 + 3 * t)), 8)
    assert flight.rms_px(2) < 1
    assert flight.frames["angles"][-1, 0] == pytest.approx(way * 194, abs=0.1)
    assert flight.output["bearing"][-1, 0] == pytest.approx(way * 194, abs=0.1)


def test_the_head_goes_the_long_way_round_when_a_limit_bars_the_short_one(servo, fly, sky):
    flight = fly(servo.changed({"head.azimuth.limits": [-200, 200]}), sky(lambda t: 175 + 4 * t), 18)
    azimuth = flight.frames["angles"][:, 0]
    assert 199.9 < azimuth.max() < 200.01
    assert azimuth[-1] == pytest.approx(175 + 72 - 360, abs=0.05)


def test_the_head_brakes_for_a_limit_and_says_so(rig, fly, sky):
    lowest = rig.head.pitch.travel[0]
    flight = fly(rig, sky(0, lambda t: lowest + 12 - 3 * t * t), 3)
    assert lowest < flight.frames["angles"][:, 1].min() < lowest + MARGIN + 0.06
    assert OVERRIDES.index("travel limit") in flight.output["override"][:, 1]


def test_the_target_follows_a_moving_aim_point(servo, fly, sky):
    times = frame_times(servo, 6)
    aims = np.stack([200 * np.sin(0.8 * times), 100 * np.sin(times)], axis=1)
    assert fly(servo, sky(0, 50), 6, aims=aims).rms_px(1) < 0.5


def test_an_aim_point_that_jumps_is_not_overshot(servo, fly, sky):
    flight = fly(servo, sky(0), 3, aims=np.where(frame_times(servo, 3)[:, None] > 1, (200.0, -100.0), 0))
    assert flight.settled_at(2) < 1.4
    assert flight.frames["offset"][:, 0].max() < 6


@pytest.mark.parametrize("law", ["predictive", "paper", "pid"])
def test_a_rolled_and_mirrored_camera_points_as_well(servo, fly, swaying, law):
    turned = servo.changed({"camera.roll": 115, "camera.mirrored": True})
    assert fly(turned, swaying, 6, law).rms_px(1) < 1.3 * fly(servo, swaying, 6, law).rms_px(1)
