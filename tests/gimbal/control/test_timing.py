"""Delays, wrong rig files and rough frame times."""

import math

import numpy as np
import pytest

from gimbal.control.output import OVERRIDES


def with_field(rig, degrees):
    width_mm = rig.camera.width * rig.camera.pixel_size_um / 1000
    return rig.changed({"camera.focal_length_mm": width_mm / 2 / math.tan(math.radians(degrees / 2))})


def misstated(rig, factor):
    """The same true rig, whose file gives each delay times `factor`."""
    changes = {}
    for table, key in (("camera", "latency_ms"), ("head", "command_delay_ms"), ("head", "response_time_ms")):
        true = getattr(getattr(rig, table), key)
        changes |= {f"{table}.{key}": true * factor, f"sim.{key}": true}
    return rig.changed(changes)


@pytest.mark.parametrize("latency_ms", [0, 50, 150, 400])
@pytest.mark.parametrize("field", [2, 12, 45])
def test_any_video_delay_at_any_field(rig, fly, sky, field, latency_ms):
    flight = fly(
        with_field(rig, field).changed({"camera.latency_ms": latency_ms}),
        sky(lambda t: field / 4 * (1 - np.cos(0.8 * t))),
        12,
        start_off=(field / 8, 0),
    )
    backlash_px = math.radians(rig.sim.backlash) * flight.rig.camera.focal_px
    assert flight.held
    assert flight.rms_px(4) < 0.6 + latency_ms / 60 + backlash_px


@pytest.mark.parametrize(("true_ms", "stated_ms"), [(0, 100), (30, 150), (300, 100)])
def test_a_latency_that_is_far_wrong_does_not_throw_a_target_out_of_a_narrow_field(servo, fly, sky, true_ms, stated_ms):
    rig = with_field(servo, 2).changed({"camera.latency_ms": stated_ms, "sim.latency_ms": true_ms})
    flight = fly(rig, sky(0), 6, start_off=(0.3, 0.1))
    assert flight.held
    assert flight.rms_px(4) < 3


@pytest.mark.parametrize("factor", [0.7, 0.85, 1.15, 1.4])
@pytest.mark.parametrize("latency_ms", [20, 140, 400])
@pytest.mark.parametrize("jump", [0, 1.5])
def test_wrong_delays_are_measured_and_cost_little(rig, fly, swaying, jump, latency_ms, factor):
    true = rig.changed({"camera.latency_ms": latency_ms})
    best = fly(true, swaying, 12, start_off=(jump, 0))
    seeds = range(3 if latency_ms == 400 else 1)  # on so slow a loop, one chance swing can double a flight's error
    flights = [fly(misstated(true, factor), swaying, 12, start_off=(jump, 0), seed=seed) for seed in seeds]
    flight, timing = sorted(flights, key=lambda each: each.rms_px(5))[len(flights) // 2], fly.controller.timing
    assert all(each.held for each in flights)
    assert flight.rms_px(5) < 1.5 * best.rms_px(5) + 0.1
    assert not flight.output["ringing"][flight.time > 5].any()
    assert timing.latency_ms == pytest.approx(latency_ms, abs=0.3 * 1000 * rig.camera.period)
    stated = rig.head.command_delay_ms + rig.head.response_time_ms
    assert timing.command_delay_ms[0] + timing.response_time_ms[0] == pytest.approx(stated, rel=0.05)


def test_right_delays_stay_right_through_a_long_shot(rig, fly, swaying):
    flight = fly(rig, swaying, 600)
    assert fly.controller.timing.latency_ms == pytest.approx(rig.camera.latency_ms, abs=4)
    assert flight.rms_px(570) < 1.2 * flight.rms_px(2)


def test_backlash_is_measured_and_taken_up(servo, fly, sky):
    flight = fly(servo.changed({"sim.backlash": 0.02}), sky(lambda t: 1 - np.cos(2 * t), lambda t: np.cos(t)), 15)
    assert fly.controller.timing.backlash == pytest.approx((0.02, 0.02), rel=0.2)
    assert flight.rms_px(5) < 0.8  # the play is 3.2 px


@pytest.mark.parametrize(
    "wrong",
    [{"sim.focal_length_mm": 10}, {"sim.focal_length_mm": 15}, {"sim.roll": 8}, {"sim.azimuth.speed_scale": 1.15}],
)
def test_other_errors_in_the_rig_file_do_not_make_a_slow_head_ring(ptz, fly, swaying, wrong):
    assert fly(ptz.changed(wrong), swaying, 15, start_off=(1, 0)).rms_px(6) < 2


def test_a_loop_that_starts_to_ring_says_so_backs_off_and_recovers(ptz, fly, swaying):
    flight = fly(ptz.changed({"sim.focal_length_mm": 18}), swaying, 20, gamma=0.8, start_off=(0.3, 0))
    assert flight.output["ringing"].any()
    assert OVERRIDES.index("ringing") in flight.output["override"]
    assert flight.rms_px(12) < 3


def test_uneven_frame_times(rig, fly, swaying):
    times = np.cumsum(np.random.default_rng(0).uniform(0.4, 1.6, round(10 * rig.camera.fps)) * rig.camera.period)
    even = fly(rig, swaying, 10).rms_px(1)
    assert fly(rig, swaying, times).rms_px(1) < 1.4 * even
    assert fly(rig.changed({"sim.dropped_frames": 0.2}), swaying, 10).rms_px(1) < 1.6 * even
    assert fly(rig.changed({"sim.jitter_ms": 10, "sim.stamped_on_arrival": True}), swaying, 10).rms_px(1) < 1.6 * even


def test_a_camera_that_runs_slower_than_the_rig_file_says(rig, fly, swaying):
    assert fly(rig, swaying, np.arange(200) * 2.5 * rig.camera.period).rms_px(3) < 3 * fly(rig, swaying, 10).rms_px(1)
