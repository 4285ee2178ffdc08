"""Pictures that do not answer the head as the model says."""

import math

import numpy as np
import pytest

from gimbal.control.coasting import FURTHEST
from gimbal.control.output import COASTING
from gimbal.sim.fast import Vision


def follow_a_speck(shot, seconds, offset):
    """Returns how far the head strayed from the real target."""
    strayed, shot.offset = [], lambda: offset
    for _ in range(round(seconds * shot.rig.camera.fps)):
        shot.run(shot.rig.camera.period, seen=not shot.controller.loop.found_blemish)
        strayed.append(math.dist(shot.decision.head, shot.target(shot.exposed)))
    del shot.offset
    return max(strayed)


@pytest.mark.parametrize("law", ["predictive", "paper", "pid"])
@pytest.mark.parametrize("offset", [(8.0, 0.0), (30.0, -20.0), (-200.0, 90.0)])
@pytest.mark.parametrize("gap", [0, 0.3])
def test_a_speck_that_takes_the_targets_place_is_given_up_for_the_targets_path(rig, loop, law, offset, gap):
    shot = loop(rig, lambda t: (2 * t, 10.0), law=law)
    shot.run(3)
    shot.run(gap, seen=False)
    assert follow_a_speck(shot, 2.2, offset) < math.degrees(rig.camera.width / rig.camera.focal_px) / 2
    assert shot.controller.take_blemish() == pytest.approx(offset)
    assert (shot.decision.status, shot.decision.bearing) == ("coasting", pytest.approx((2 * shot.exposed, 10), abs=0.5))


@pytest.mark.parametrize("offset", [(4.0, 0.0), (40.0, 10.0)])
def test_a_speck_that_was_selected_stops_the_head_with_the_cause(rig, loop, offset):
    shot = loop(rig, lambda t: (0.0, 10.0))
    shot.controller.select(0.0, offset)
    assert follow_a_speck(shot, 8, offset) < 20
    assert (shot.decision.status, "dust" in shot.controller.cause) == ("lost", True)


@pytest.mark.parametrize("law", ["predictive", "paper", "pid"])
def test_a_target_that_gathers_speed_steadily_is_no_speck(rig, fly, sky, law):
    flight = fly(rig, sky(lambda t: 4 * t**2 - 60), 5, law, vision=Vision(0.01))
    assert flight.held
    assert not fly.controller.loop.found_blemish


@pytest.mark.parametrize("wrong", [{"sim.mirrored": True}, {"sim.roll": 180}, {"sim.roll": 90}, {"sim.roll": -70}])
def test_a_camera_that_is_not_the_way_round_that_the_file_says_stops_the_head_with_the_cause(rig, fly, sky, wrong):
    flight = fly(rig.changed(wrong), sky(0), 10, start_off=(0.1, 0.1))
    assert "check the camera's roll" in fly.controller.cause
    assert np.ptp(flight.frames["angles"], axis=0).max() < 2 * math.degrees(rig.camera.width / rig.camera.focal_px)


@pytest.mark.parametrize("share", [0.5, 1.9])
def test_a_wrong_focal_length_is_measured(rig, fly, swaying, share):
    true = share * rig.camera.focal_length_mm
    flight = fly(rig.changed({"sim.focal_length_mm": true}), swaying, 10, start_off=(0.5, 0.2))
    assert (flight.held, flight.rms_px(5) < 3) == (True, True)
    assert fly.controller.timing.focal_length_mm == pytest.approx(true, rel=0.25)


@pytest.mark.parametrize(("stated", "true"), [(150, 400), (20, 100), (100, 0), (400, 140)])
def test_a_wrong_latency_is_measured_on_a_still_target(servo, fly, sky, stated, true):
    flight = fly(servo.changed({"camera.latency_ms": stated, "sim.latency_ms": true}), sky(0), 8, start_off=(0.5, 0.2))
    assert (flight.rms_px(5) < 1, np.ptp(flight.frames["angles"][:, 0]) < 3) == (True, True)
    assert fly.controller.timing.latency_ms == pytest.approx(true, abs=20)


def test_the_heads_own_first_move_is_not_coasted_on(servo, fly, sky):
    late = servo.changed({"sim.latency_ms": 100})
    flight = fly(late, sky(0), 2.5, start_off=(1, 0), vision=Vision(hidden=((0.13, 9),)))
    assert flight.frames["error"].max() < 2.5


def test_the_prediction_runs_no_further_than_is_stated(servo, fly, sky):
    flight = fly(servo, sky(lambda t: 25 * t - 100), 20, vision=Vision(hidden=((2, 99),)))
    assert flight.output["status"][110] == COASTING
    assert np.nanmax(flight.output["bearing"][:, 0]) - -50 == pytest.approx(FURTHEST, abs=3)


def test_without_frames_the_bound_holds_too(servo, loop):
    shot = loop(servo, lambda t: (25 * t - 100, 10.0))
    shot.run(2)
    for now in shot.now + np.arange(1, 1000) * 0.02:
        decision = shot.controller.step(shot.exposed, now, None)
    assert decision.status == "lost"
    assert shot.controller.head_at(now)[0] - -50 < FURTHEST + 3
