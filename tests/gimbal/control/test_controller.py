import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gimbal import HeadState, InputError, Rig
from gimbal.control.controller import Controller
from gimbal.control.scales import LAWS
from gimbal.sim.fast import Vision
from gimbal.sim.scenario import Scenario

PTZ = Rig.load("ptz")


def at_rest(rig, law, gamma):
    controller = Controller(rig, law, gamma)
    controller.observe(HeadState(time=0, azimuth=0, pitch=0, azimuth_speed=0, pitch_speed=0))
    return controller


@pytest.mark.parametrize("law", ["paper", "literal"])
def test_the_papers_equation_14(servo, law):
    controller = at_rest(servo, law, (0.4, 0.7))
    controller.select(0, (10, 0))
    decision = controller.step(0.02, 0.04, (12, -3))
    before, theta, up = (math.degrees(math.atan(px * 5.5e-3 / 50)) for px in (10, 12, 3))
    omega = (theta - before) / 0.02
    assert decision.theta == pytest.approx((theta, up), rel=1e-4)
    assert decision.omega[0] == pytest.approx(omega, rel=1e-4)
    assert decision.alpha[0] == pytest.approx(omega / 0.02, rel=1e-4)
    assert decision.azimuth_speed == pytest.approx(omega + 0.4 * theta / 0.02, rel=1e-4)
    assert decision.pitch_speed == pytest.approx(up / 0.02 + 0.7 * up / 0.02, rel=1e-4)
    assert (decision.gamma, decision.gamma_override) == ((0.4, 0.7), "")


def test_algorithm_1_taken_literally_shakes_where_the_repaired_law_does_not(servo, fly, swaying):
    assert fly(servo, swaying, 5, "literal", 0.4).rms_px(2) > 20 * fly(servo, swaying, 5, "paper", 0.4).rms_px(2)


@pytest.mark.parametrize("scenario", ["weave", "rocket"])
def test_prediction_beats_the_other_laws_on_agile_flights(rig, fly, scenario):
    flight = Scenario.load(scenario)
    predictive, *others = (
        fly(rig, flight.positions, flight.seconds, law, vision=Vision(0.05)).rms_px(1) for law in LAWS[:3]
    )
    assert 1.25 * predictive < min(others) < 40


def test_a_small_gamma_lags_and_a_large_one_shakes(servo, fly):
    path = Scenario.load("weave").positions
    low, middle, high = (fly(servo, path, 10, gamma=gamma) for gamma in (0.1, 0.5, 1.0))
    assert low.rms_px(1) > 1.3 * middle.rms_px(1)
    assert high.shake(1) > 2 * middle.shake(1)


def test_the_pid_law_does_not_wind_up_in_a_jump(rig, fly, sky):
    flight = fly(rig, sky(0), 8, "pid", start_off=(3, 0))
    assert flight.settled_at(3) < 5
    assert flight.frames["offset"][:, 0].max() < 0.8 * abs(flight.frames["offset"][0, 0])


def test_what_overrides_gamma_is_named(servo):
    controller = at_rest(servo, "predictive", 0.9)
    controller.select(0, (600, 0))
    decision = controller.step(0.02, 0.04, (600, 0))
    assert (decision.gamma, decision.gamma_override) == ((0.9, 0.9), "azimuth: braking")
    assert controller.step(0.04, 0.06, None).gamma_override == "target unseen"


def test_the_law_changes_mid_shot_without_a_jolt(servo, loop):
    shot = loop(servo, lambda t: (4 * t, 10.0))
    shot.run(2)
    for law in ("paper", "pid", "predictive"):
        shot.controller.set_law(law)
        assert shot.run(1).max() < 1


def test_zooming_mid_shot(servo, loop):
    shot = loop(servo, lambda t: (4 * t, 10.0))
    shot.controller.aim = (300, 100)
    shot.run(2)
    for focal_length_mm in np.geomspace(50, 150, 100):
        shot.focal_length_mm = focal_length_mm
        shot.controller.zoom(focal_length_mm)
        assert shot.run(0.02)[0] < 25
    assert shot.run(1)[-1] < 1
    assert shot.decision.bearing == pytest.approx((4 * shot.exposed, 10), abs=0.005)


def test_a_tracker_that_hops_does_not_throw_the_head(servo, loop):
    shot = loop(servo, lambda t: (2 * t + 0.06 * (t > 2), 10.0))
    assert shot.run(3)[75:].max() < 1.05 * math.radians(0.06) * servo.camera.focal_px


def test_a_failed_change_of_law_changes_nothing(servo):
    controller = Controller(servo, "paper", 0.3)
    with pytest.raises(InputError):
        controller.set_law("predictive", 7)
    assert (controller.law, *(axis.gamma for axis in controller.loop.axes)) == ("paper", 0.3, 0.3)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"law": "bang-bang"}, "expected one of predictive, paper, pid"),
        ({"gamma": 0}, "above 0 and at most 1"),
        ({"gamma": 1.5}, "above 0 and at most 1"),
        ({"gamma": math.nan}, "finite"),
        ({"gamma": "high"}, "finite"),
        ({"net": "nowhere.safetensors"}, "no such file"),
        ({"law": "pid", "net": "any.safetensors"}, "takes no Q-net"),
    ],
)
def test_bad_options_are_refused(servo, options, words):
    with pytest.raises(InputError, match=words):
        Controller(servo, **options)


wild = st.floats(-1e4, 1e4)
events = st.tuples(st.sampled_from("ooccsssmnr"), st.floats(-0.05, 0.5) | st.just(0.0), wild, wild)


@given(st.sampled_from(LAWS), st.lists(events, max_size=60))
def test_speeds_stay_finite_and_within_limits_whatever_comes_in(law, history):
    controller, time = Controller(PTZ, law), 1e6
    controller.select(time, (0, 0))
    for kind, wait, x, y in history:
        time += wait
        if kind == "o":
            controller.observe(HeadState(time=time, azimuth=x, pitch=y / 100, pitch_speed=y))
        elif kind == "c":
            controller.commanded(time, x / 100, y / 100)
        elif kind == "n":
            controller.select(time - 1, (x, y))
        elif kind == "r":
            controller.resume(time)
        else:
            decision = controller.step(time - 0.1, time, (x, y) if kind == "s" else None)
            assert abs(decision.azimuth_speed) <= PTZ.head.azimuth.max_speed
            assert abs(decision.pitch_speed) <= PTZ.head.pitch.max_speed
            assert np.isfinite([*decision.theta, *decision.head, *controller.expected(time)]).all()
            assert math.isfinite(controller.uncertainty(time))
