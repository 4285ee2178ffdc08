import math

import numpy as np
import pytest

from gimbal import Follower, Frame, InputError


def drifting(time):
    return 1.0 + 2 * time, 11.0 - time


@pytest.mark.parametrize(("law", "pixel_format"), [("predictive", None), ("paper", "rggb"), ("pid", "mono")])
def test_a_boxed_target_is_brought_to_the_centre(new_shot, law, pixel_format):
    shot = new_shot(drifting, law=law)
    shot.format = pixel_format
    shot.follower.select(shot.frame(), shot.box())
    step = shot.run(2)[-1]
    assert shot.error() < 1
    assert (step.status, step.reason, step.acquired) == ("tracking", "", False)
    assert step.box.centre == pytest.approx(shot.place(), abs=1)
    assert step.bearing == pytest.approx(drifting(shot.time), abs=0.05)
    assert step.head == pytest.approx(shot.follower.head_at(shot.time), abs=0.02)
    assert step.confidence > 0.5
    assert abs(shot.follower.delay_error) < 0.005


def test_without_a_target_the_head_is_still(new_shot):
    shot = new_shot(drifting)
    step = shot.run(0.1)[-1]
    assert (step.status, step.reason, step.box, step.bearing) == ("lost", "no target", None, None)
    assert (step.azimuth_speed, step.pitch_speed, step.confidence) == (0, 0, 0)
    assert shot.follower.predicted_path(1, 5) == []


def test_a_click_the_aim_point_a_zoom_and_the_predicted_path(new_shot):
    shot = new_shot(drifting)
    assert shot.follower.select_point(shot.frames[-1], shot.place() + 1).contains(shot.place())
    shot.follower.aim = (40, -20)
    for shot.zoom in np.geomspace(8, 12, 50):
        shot.run(0.02)
    shot.run(1)
    assert shot.error() < 1.5
    now, *_, later = shot.follower.predicted_path(1, 5)
    assert now == pytest.approx(shot.place(), abs=1.5)
    assert np.subtract(later, now) == pytest.approx(np.radians([2, 1]) * 12_000 / 5.5, rel=0.1)


def test_a_target_is_selected_in_an_old_frame_while_the_head_was_moving(new_shot):
    shot = new_shot(lambda t: (2.0 + 2 * t, 11.0))
    shot.run(0.2, jog=(1.5, 0.0))
    box, seen = shot.box(), len(shot.frames) - 1
    shot.run(4, jog=(1.5, 0.0))
    shot.follower.select(shot.frames[seen], box)
    for index in seen + np.arange(1, 20).cumsum():
        shot.follower.step(shot.frames[index], shot.time + 0.02)
        shot.follower.commanded(shot.time + 0.02, 1.5, 0.0)
    assert {step.status for step in shot.run(1)} == {"tracking"}
    assert shot.error() < 1


def test_a_new_selection_swaps_target_without_stopping_the_head(new_shot):
    shot = new_shot(lambda t: (4 * t, 10.0), lambda t: (4 * t, 12.0))
    shot.follower.select(shot.frames[-1], shot.box(0))
    shot.run(1)
    shot.follower.select(shot.frames[-1], shot.box(1))
    assert min(step.azimuth_speed for step in shot.run(1)) > 2
    assert shot.error(1) < 1


def test_a_vanished_target_is_coasted_after_and_released(new_shot):
    shot = new_shot(drifting)
    shot.follower.select(shot.frames[-1], shot.box())
    shot.run(1)
    shot.spots.clear()
    step = shot.run(0.5)[-1]
    assert (step.status, step.box, step.deviation) == ("coasting", None, None)
    assert step.reason
    assert (step.azimuth_speed, step.pitch_speed) == pytest.approx((2, -1), abs=0.3)
    shot.spots.append(drifting)
    assert shot.run(0.5)[-1].status == "tracking"
    shot.follower.release()
    assert shot.run(0.1)[-1].status == "lost"


def test_acquisition_takes_what_moves_and_not_what_the_heads_own_slew_moves(new_shot):
    shot = new_shot(lambda t: (3.0, 12.0), lambda t: (-3.0 + 5 * max(t - 0.8, 0), 8.0))
    shot.follower.acquire()
    assert not any(step.acquired for step in shot.run(0.8, jog=(2.0, 0.0)))
    assert sum(step.acquired for step in shot.run(1.5)) == 1
    assert not shot.follower.acquiring
    assert shot.error(1) < 3


def test_frames_whose_time_stands_still_do_not_keep_the_head_going(new_shot):
    shot = new_shot(drifting)
    shot.follower.select(shot.frames[-1], shot.box())
    shot.run(1)
    steps = [shot.follower.step(shot.frames[-1], shot.time + 0.02 * n) for n in range(2, 450)]
    assert steps[0].box
    assert (steps[50].status, steps[50].reason, steps[50].box) == ("coasting", "no new frame", None)
    assert (steps[-1].status, steps[-1].azimuth_speed) == ("lost", 0)


def test_bad_input_is_refused_and_keeps_the_target(new_shot):
    shot = new_shot(drifting)
    follower, frame = shot.follower, shot.frames[-1]
    follower.select(frame, shot.box())
    for words, mistake in {
        "64×48 pixels, but the rig's camera is 320×240": lambda: follower.step(
            Frame(image=np.zeros((48, 64)), time=1), 1
        ),
        "uint8": lambda: follower.step(Frame(image=frame.image.astype(float), time=1), 1),
        "expected a Frame": lambda: follower.step(frame.image, 1),
        "now must be a finite number": lambda: follower.step(frame, math.nan),
        "same clock": lambda: follower.step(frame, 1e6),
        "frame's time": lambda: follower.step(Frame(image=frame.image, time=math.inf), 1),
        "focal length": lambda: follower.select(Frame(image=frame.image, time=0, focal_length_mm=-1), (9, 9, 30, 30)),
        "empty": lambda: follower.select(frame, (10, 10, 0, 5)),
        "outside the 320×240 frame": lambda: follower.select(frame, (400, 10, 20, 20)),
        "x, y, width, height": lambda: follower.select(frame, (1, 2, 3)),
        "aim point": lambda: setattr(follower, "aim", (500, 0)),
        "tolerance": lambda: follower.acquire(tolerance=0),
        "region": lambda: follower.acquire(region=(500, 500, 20, 20)),
        "command": lambda: follower.commanded(0, math.nan, 0),
        "expected a Rig": lambda: Follower("paper"),
        "seed": lambda: Follower(follower.rig, seed=-1),
    }.items():
        with pytest.raises(InputError, match=words):
            mistake()
    shot.run(1)
    assert shot.error() < 1
