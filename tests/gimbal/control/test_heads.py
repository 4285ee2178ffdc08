"""Heads that are stepped, silent, or not given what the law asked for."""

import math

import numpy as np
import pytest

from gimbal import HeadState
from gimbal.control.controller import Controller
from gimbal.sim.plant import Plant

SPEEDS = [round(0.5 * 1.235**n, 2) for n in range(24)]
SILENT = {"sim.reports_position": False, "head.azimuth.limits": "continuous", "head.pitch.limits": "continuous"}


def cruising(time):
    return 4 * time * min(time, 2) - 2 * min(time, 2) ** 2, 10.0


@pytest.fixture
def stepped(ptz):
    return ptz.changed({"head.speed_step": 0, "head.azimuth.speeds": SPEEDS, "head.pitch.speeds": SPEEDS})


@pytest.mark.parametrize("speed", [0.05, 0.2, 0.4])
def test_uneven_steps_follow_a_target_slower_than_the_slowest(stepped, fly, sky, speed):
    flight = fly(stepped, sky(lambda t: speed * t), 20)
    commands = flight.output["speeds"][flight.time > 4, 0]
    assert flight.rms_px(4) < 1  # one frame at the slowest speed moves 1.4 px
    assert set(np.abs(commands)) <= {0, *SPEEDS}
    assert (commands < 0).mean() < 0.2


def test_a_stepped_head_rests_on_a_still_target(stepped, fly, sky):
    flight = fly(stepped.changed({"sim.backlash": 0}), sky(0), 20, start_off=(0.3, 0.2))
    assert (flight.output["speeds"][flight.time > 4] != 0).mean() < 0.15
    assert flight.rms_px(4) < 1


@pytest.mark.parametrize("scale", [0.85, 1, 1.1])
@pytest.mark.parametrize("pitch", [5, 45])
def test_a_head_that_reports_nothing_still_tracks(rig, fly, sky, pitch, scale):
    silent = rig.changed(SILENT | {"sim.azimuth.speed_scale": scale})
    assert fly(silent, sky(lambda t: 3 * (1 - np.cos(0.8 * t)), pitch), 15, start_off=(1, 0)).rms_px(5) < 1.5


def test_a_clamped_head_catches_up_without_overshoot(rig, loop):
    shot = loop(rig, cruising)
    shot.run(3)
    assert shot.run(1, lambda speeds: np.clip(speeds, -6, 6)).max() > 80
    errors = shot.run(2)
    caught_up = np.argmax(errors < 5)
    assert 0 < caught_up < rig.camera.fps
    assert errors[caught_up:].max() < 8


def test_an_override_is_not_taken_for_the_targets_motion(rig, loop):
    shot = loop(rig, cruising)
    shot.run(3)
    assert shot.run(0.4, lambda _: (2.0, 4.0)).max() > 50
    assert shot.decision.bearing == pytest.approx(cruising(shot.exposed), abs=0.02)
    assert shot.run(2)[-round(rig.camera.fps) :].max() < 3


@pytest.mark.parametrize("told", ["what stands", "nothing"])
def test_skipped_commands(rig, loop, told):
    rng, standing = np.random.default_rng(0), [(0.0, 0.0)]

    def skip_some(speeds):
        if rng.random() < 0.2:
            return standing[0] if told == "what stands" else None
        standing[0] = speeds
        return speeds

    shot = loop(rig, lambda t: (3 * (1 - math.cos(0.8 * t)), 10.0))
    shot.run(1)
    assert np.sqrt(np.mean(shot.run(8, skip_some) ** 2)) < 1.5


def test_without_word_of_what_went_out_the_output_is_taken_as_sent(rig, loop):
    told, untold = loop(rig, cruising), loop(rig, cruising)
    assert untold.run(4, tell=False)[-20:].max() < told.run(4)[-20:].max() + 0.7


def test_a_slow_line_says_what_it_carried(servo):
    controller = Controller(servo)
    controller.observe(HeadState(time=0, azimuth=0, pitch=0, sent_time=0, sent_azimuth_speed=2, sent_pitch_speed=0))
    controller.commanded(0.01, 30, 30)  # still waiting for the line
    assert controller.head_at(1.025) == pytest.approx((2, 0), abs=1e-6)
    controller.observe(HeadState(time=0.525, azimuth=1, pitch=0.4, interpolated_axis=1))
    assert controller.head_at(0.525) == pytest.approx((1, 0), abs=1e-3)


def test_the_heads_angles_are_known_between_reports_from_six_seconds_ago_to_the_near_future(ptz):
    controller, head = Controller(ptz), Plant(ptz, 30, 5).axes
    for now in np.arange(0, 10, 0.01):
        (sampled, azimuth, _), (_, pitch, _) = (axis.report(now) for axis in head)
        controller.observe(HeadState(time=sampled, azimuth=azimuth, pitch=pitch))
        speeds = round(20 * math.sin(2 * now)) / 1.0, -3.0 * (now % 2 < 1)
        controller.commanded(now, *speeds)
        for axis, speed in zip(head, speeds, strict=True):
            axis.command(now, speed)
    for time in np.arange(4, 10.04, 0.013):
        assert controller.head_at(time) == pytest.approx([axis.motion(time)[0] for axis in head], abs=0.01)


def test_a_stalled_axis_is_believed_and_the_shot_goes_on_once_it_is_freed(servo, loop):
    shot = loop(servo, lambda t: (t, 10.0))
    shot.run(2)
    shot.head[0].stalled = True
    shot.run(1.5)
    assert shot.controller.head_at(shot.now - 0.1)[0] == pytest.approx(2, abs=0.3)
    shot.head[0].stalled = False
    assert shot.run(4)[-50:].max() < 1
