"""Rigs that bend, and rig files that are far wrong."""

import math

import numpy as np
import pytest

from gimbal import Rig
from gimbal.control.scales import pixel
from gimbal.learning import spread
from gimbal.sim.fast import Vision
from gimbal.sim.scenario import Scenario

WEAVE = Scenario.load("weave").positions
SHARP = Vision(0.05, 0.05)


@pytest.mark.parametrize("law", ["predictive", "pid"])
@pytest.mark.parametrize("hz", [3, 5, 8, 13, 21, 35])
def test_a_mount_that_the_rig_file_does_not_mention_is_found(servo, fly, hz, law):
    rigid = fly(servo, WEAVE, 8, law, vision=SHARP, start_off=(0.2, 0.2))
    bending = servo.changed({"sim.mount_hz": hz, "sim.mount_damping": 0.03, "sim.loop_damping": 0.65})
    flight = fly(bending, WEAVE, 8, law, vision=SHARP, start_off=(0.2, 0.2))
    assert flight.rms_px(4) < 3 * rigid.rms_px(4) + 0.3 + 10 / hz**2  # the weave itself bends a soft mount
    assert hz > 21 or fly.controller.timing.resonance_hz == pytest.approx((hz, hz), rel=0.05)


def test_a_rigid_rig_is_not_given_a_mount(rig, fly):
    fly(rig, Scenario.load("rocket").positions, 16, vision=SHARP)
    assert fly.controller.timing.resonance_hz == (0, 0)


@pytest.mark.parametrize("name", ["tripod", "mast"])
def test_a_stated_resonance_helps_and_one_that_is_a_fifth_wrong_is_put_right(fly, name):
    rig = Rig.load(name).changed({"sim.dim_from_s": 99})

    def flown(share):
        stated = {"head.azimuth.resonance_hz": rig.sim.mount_hz, "head.pitch.resonance_hz": rig.sim.pitch.mount_hz}
        told = rig.changed({key: share * hz for key, hz in stated.items() if share})
        return [fly(told, WEAVE, 8, vision=SHARP, start_off=(0.3, 0.2), seed=seed) for seed in range(4)]

    assert sum(flight.rms_px(0.5) for flight in flown(1)) < sum(flight.rms_px(0.5) for flight in flown(0))
    assert all(flight.held and flight.rang_s() < 1.5 for share in (0.8, 1.2) for flight in flown(share))


@pytest.mark.parametrize("law", ["predictive", "pid"])
def test_random_rigs_with_wrong_files_are_held_and_grow_calm(fly, law):
    calm = 0
    for seed in range(30):
        rng = np.random.default_rng([seed, 1])
        true = spread.random_rig(rng, "rig")
        path, off = spread.paper_flight(true, 4).positions, 20 * pixel(true)
        flight = fly(spread.misdescribed(true, rng), path, 8, law, start_off=(off, off), seed=seed)
        calm += flight.held and flight.rms_px(5) < 5
    assert calm >= 28


@pytest.mark.parametrize("law", ["predictive", "pid"])
@pytest.mark.parametrize("hz", [3.3, 4.5])
def test_the_first_swings_of_a_soft_mount_are_not_fed_back(rig, fly, sky, hz, law):
    soft, off = rig.changed({"sim.mount_hz": hz, "sim.mount_damping": 0.04}), 25 * pixel(rig)
    flight = fly(soft, sky(0), 4, law, vision=SHARP, start_off=(off, -off))
    assert flight.error_px.max() < 2 * flight.error_px[0]


@pytest.mark.parametrize("gust_deg", [0.002, 0.01])
@pytest.mark.parametrize("backlash", [0, 0.01])
def test_gusts_on_a_still_target_are_not_made_worse(servo, fly, sky, backlash, gust_deg):
    windy = servo.changed({"sim.mount_hz": 9, "sim.gust_deg": gust_deg, "sim.backlash": backlash})
    parked = windy.changed({"head.azimuth.max_speed": 1e-9, "head.pitch.max_speed": 1e-9})
    assert fly(windy, sky(0), 20).rms_px(2) < fly(parked, sky(0), 20).rms_px(2)


def test_a_target_that_sets_off_after_standing_in_the_wind_is_followed_at_once(servo, fly, sky):
    windy = servo.changed({"sim.mount_hz": 9, "sim.gust_deg": 0.003})
    fly(windy, sky(0), 6)
    assert fly.controller.loop.guidance.parking.parked
    flight = fly(windy, sky(0, lambda t: 10 + 2 * np.maximum(t - 6, 0) ** 2), 9)
    assert flight.error_px.max() < 25
    assert flight.rms_px(7) < 1.5


def test_a_mount_that_rings_in_a_gale_does_not_end_the_shot(servo, fly, sky):
    gale = servo.changed({"sim.mount_hz": 5, "sim.mount_damping": 0.02, "sim.gust_deg": 0.1})
    assert fly(gale, sky(lambda t: t), 30).held


def test_a_filter_that_holds_back_still_tells_the_tracker_where_to_look(servo, loop):
    shot = loop(servo, lambda t: (0.0, 10.0 + 3 * t + 6 * t * t))
    shot.controller.select(0.0, (0.0, -40.0))
    misses, tremor = [], shot.controller.loop.estimator.tremors[1]
    for _ in range(25):
        shot.run(servo.camera.period)
        if tremor.sigma:
            misses.append(math.dist(shot.controller.expected(shot.exposed), shot.offset()))
    assert misses and max(misses) < 1
