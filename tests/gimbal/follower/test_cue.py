import math

import numpy as np
import pytest

from gimbal import InputError

FRAME_PX = 320


def cued(shot, path=None, late=0.3, off=(0.8, -0.6), noise=0.05, until=math.inf):
    """Four cues a second, stamped as they arrive."""
    rng, path = np.random.default_rng(0), path or shot.spots[0]

    def send():
        if round(shot.time * 50) % 12 == 1 and shot.time < until:
            shot.follower.cue(shot.time, *(np.add(path(shot.time - late), off) + rng.normal(0, noise, 2)), 1.0)

    shot.before_each = send
    return shot


def worst_error(shot, seconds):
    return max(shot.run(0.1) and shot.error() for _ in range(round(10 * seconds)))


def circling(t):
    return 41 + 8 * math.sin(0.45 * t), 20 + 4 * math.cos(0.45 * t)


def straight(t):
    return 3 * t, 10


def test_a_target_out_of_frame_is_found_and_kept_through_cover_in_a_turn(new_shot):
    shot = cued(new_shot(circling))
    shot.follower.acquire()
    steps = shot.run(3)
    assert steps[5].status == "cued" and steps[-1].status == "tracking" and shot.error() < 3
    assert sum(step.acquired for step in steps) == 1 and not shot.follower.acquiring
    shot.run(3)
    state = shot.follower.cue_state
    assert state.delay == pytest.approx(0.3, abs=0.07) and state.bias == pytest.approx((0.8, -0.6), abs=0.2)
    shot.hidden = {0}
    assert worst_error(shot, 6) < FRAME_PX / 10
    assert shot.run(0.02)[0].status == "cued"
    shot.hidden = set()
    assert shot.run(1)[-1].status == "tracking" and shot.error() < 3


def test_nothing_is_taken_up_unasked(new_shot):
    shot = cued(new_shot(straight))
    assert {step.status for step in shot.run(2)} == {"cued"}


def test_acquisition_passes_over_what_does_not_move_with_the_cue(new_shot):
    shot = cued(new_shot(straight, lambda t: (3 - 2 * t, 9)))
    shot.hidden = {0}
    shot.follower.acquire()
    assert {step.status for step in shot.run(1.5)} == {"cued"}
    shot.hidden = set()
    assert shot.run(1.2)[-1].status == "tracking" and shot.error() < 3


def test_a_hovering_target_is_found(new_shot):
    shot = cued(new_shot(lambda t: (20, 15)))
    shot.follower.acquire()
    assert shot.run(3.5)[-1].status == "tracking" and shot.error() < 2


def test_a_look_alike_that_parts_from_the_cue_is_let_go(new_shot):
    shot = cued(new_shot(straight, lambda t: (3 * t, 10.3 + 1.5 * max(t - 4, 0))))
    shot.hidden = {1}
    shot.follower.select(shot.frames[-1], shot.box())
    shot.run(2)
    shot.hidden = {0, 1}
    shot.run(1)
    shot.hidden = {0}
    assert shot.run(1)[-1].status == "tracking"
    assert "cue" in " ".join(step.reason for step in shot.run(2))
    assert shot.error() < FRAME_PX / 10 < shot.error(1)


def test_a_target_in_view_where_the_cue_says_takes_over_from_a_look_alike(new_shot):
    shot = cued(new_shot(straight, lambda t: (3 * t, 10 + 1.5 * max(t - 2, 0))))
    shot.hidden = {0}
    shot.follower.select(shot.frames[-1], shot.box(1))
    shot.run(2.6)
    shot.hidden = set()
    assert shot.run(2.5)[-1].status == "tracking" and shot.error() < 3


@pytest.mark.parametrize(
    "wrong", [lambda t: (3 * t + 4 * max(t - 1, 0), 10), lambda t: (3 * t + 40 * (t > 1), 10), lambda t: (90, 40)]
)
def test_a_wrong_cue_changes_nothing_while_the_target_is_seen(new_shot, wrong):
    speeds = []
    for shot in (new_shot(straight), cued(new_shot(straight), wrong)):
        shot.follower.select(shot.frames[-1], shot.box())
        speeds.append([(step.azimuth_speed, step.pitch_speed) for step in shot.run(2.5)])
    assert speeds[0] == speeds[1] and shot.follower.cue_state.fault


def test_a_stale_cue_moves_nothing(new_shot):
    shot = cued(new_shot(straight), until=1.0)
    last = shot.run(2.2)[-1]
    assert (last.status, last.azimuth_speed, last.pitch_speed) == ("lost", 0, 0)
    assert "stale" in shot.follower.cue_state.fault
    for off_clock in (-10, 1.7e9):
        shot.follower.drop_cue()
        shot.follower.cue(shot.time + off_clock, 30, 10, 1)
        assert {step.status for step in shot.run(0.2)} == {"lost"}


def test_a_cue_that_jumps_moves_nothing_until_it_is_back(new_shot):
    shot = cued(new_shot(straight), lambda t: (3 * t + 30 * (1 < t < 3), 10))
    shot.run(1.6)
    assert {(step.status, step.azimuth_speed) for step in shot.run(1.6)} == {("lost", 0)}
    assert "jumped" in shot.follower.cue_state.fault
    assert shot.run(1.2)[-1].status == "cued" and shot.error() < FRAME_PX / 5


def test_a_path_given_ahead_of_time_is_led_not_chased(new_shot):
    def launch(t):
        return 0, 10 + 20 * max(t - 1, 0) ** 2

    shot = new_shot(launch)
    shot.hidden = {0}
    shot.before_each = lambda: shot.follower.cue(shot.time + 0.5, *launch(shot.time + 0.5), 0.5)
    assert worst_error(shot, 2) < 8


def test_a_dropped_cue_stops_the_head_and_no_frames_are_needed(new_shot):
    follower = new_shot(straight).follower
    follower.cue(0.0, 20, 10, 1)
    assert follower.coast(0.1).azimuth_speed > 0
    follower.drop_cue()
    step = follower.coast(0.12)
    assert (step.status, step.azimuth_speed, follower.cue_state) == ("lost", 0, None)


@pytest.mark.parametrize(
    "cue", [(math.nan, 0, 0, 1), (0, math.inf, 0, 1), (0, 0, 0, -1), (0, 0, 400, 1), (0, "x", 0, 1)]
)
def test_a_cue_that_is_no_bearing_is_refused(new_shot, cue):
    follower = new_shot(straight).follower
    with pytest.raises(InputError, match="cue"):
        follower.cue(*cue)
    assert follower.cue_state is None


def test_dust_is_not_taken_for_what_goes_with_the_cue(new_shot):
    shot = cued(new_shot(straight), noise=0)
    shot.hidden, shot.dust = {0}, [(175, 105)]
    shot.follower.acquire()
    assert not any(step.acquired for step in shot.run(3))
    shot.hidden = set()
    assert shot.run(2.5)[-1].status == "tracking" and shot.error() < 3
