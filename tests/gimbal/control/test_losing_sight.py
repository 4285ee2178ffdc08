import itertools
import math

import numpy as np
import pytest

from gimbal.control.coasting import COAST_S
from gimbal.control.loop import WATCH_S
from gimbal.control.output import STATUSES
from gimbal.control.search import LONGEST_S
from gimbal.sim.fast import Vision


@pytest.fixture
def passing(sky):
    return sky(lambda t: 3 * t + 2 * np.sin(0.5 * t))


def statuses(flight):
    return [STATUSES[status] for status, _ in itertools.groupby(flight.output["status"])]


def test_three_missed_frames_go_unnoticed(rig, fly, passing):
    flight = fly(rig, passing, 6, vision=Vision(hidden=((4.001, 4.001 + 3 * rig.camera.period),)))
    assert statuses(flight) == ["tracking", "coasting", "tracking"]
    assert flight.error_px[flight.time > 3].max() < fly(rig, passing, 6).error_px[flight.time > 3].max() + 1


def test_the_head_coasts_smoothly_through_two_seconds_of_cover(rig, fly, passing):
    flight = fly(rig, passing, 8, vision=Vision(hidden=((4, 6),)))
    coasting = flight.output["speeds"][(flight.time > 4) & (flight.time < 6), 0]
    assert statuses(flight) == ["tracking", "coasting", "tracking"]
    assert np.abs(np.diff(coasting)).max() <= 0.1 + 2 * rig.head.speed_step
    assert flight.frames["error"][flight.time > 3].max() < 0.6
    assert flight.settled_at(4) < 6.7


@pytest.mark.parametrize("law", ["predictive", "paper", "pid"])
def test_a_target_that_stays_hidden_is_searched_for_within_bounds_and_then_the_head_stops(rig, fly, passing, law):
    flight = fly(rig, passing, 18, law, vision=Vision(hidden=((4, 99),)))
    field = math.degrees(rig.camera.width / rig.camera.focal_px)
    searching = flight.frames["angles"][flight.output["status"] == STATUSES.index("searching")]
    assert statuses(flight) == ["tracking", "coasting", "searching", "lost"]
    assert field < np.ptp(searching[:, 1]) < 2.7 * field
    assert np.ptp(searching[:, 0]) < 3.2 * field
    assert not flight.output["speeds"][flight.time > 4.1 + COAST_S + LONGEST_S / 2].any()


def test_the_search_finds_a_target_that_turned_while_hidden(servo, fly, sky):
    flight = fly(servo, sky(0, lambda t: 10 + 4 * np.clip(t - 2, 0, 2)), 10, vision=Vision(hidden=((2, 4),)))
    assert statuses(flight) == ["tracking", "coasting", "searching", "tracking"]
    assert flight.error_px[-1] < 1


def test_half_hidden_sightings_do_not_spoil_the_coast(servo, loop):
    def miss_after_cover(doubt):
        shot = loop(servo, lambda t: (3 * t, 10.0))
        shot.run(2)
        for drag in (0.2, 0.5, 1.0, 1.8):
            shot.exposed += servo.camera.period
            dx, dy = shot.offset()
            decision = shot.controller.step(shot.exposed, shot.now, (dx - drag, dy), doubt * drag)
            shot.send((decision.azimuth_speed, decision.pitch_speed))
        return shot.run(1, seen=False)[-1]

    assert miss_after_cover(doubt=0.1) < 3 < 20 < miss_after_cover(doubt=0)


def test_doubtful_sightings_of_a_target_that_gathers_speed_are_kept(servo, loop):
    shot = loop(servo, lambda t: (t, 10.0 + 5 * max(t - 2, 0) ** 2))
    shot.run(2)
    for _ in range(20):
        shot.exposed += servo.camera.period
        decision = shot.controller.step(shot.exposed, shot.now, shot.offset(), 1.0)
        shot.send((decision.azimuth_speed, decision.pitch_speed))
    shot.run(servo.camera.period, seen=False)
    assert math.dist(shot.controller.expected(shot.exposed), shot.offset()) < 5


def test_resuming_takes_the_target_up_along_its_path(servo, loop):
    shot = loop(servo, lambda t: (2 * t, 10.0))
    shot.run(2)
    shot.send((0, 0))
    shot.exposed += 2
    shot.controller.resume(shot.now)
    assert shot.run(1, seen=False)[-1] < 40
    assert shot.decision.status == "coasting"
    assert shot.run(1)[-1] < 1


@pytest.mark.parametrize("gap", [60, 86_400])
def test_resuming_much_later_does_not_fling_the_head(servo, loop, gap):
    shot = loop(servo, lambda t: (2 * t, 10.0))
    shot.run(2)
    shot.send((0, 0))
    shot.exposed += gap
    shot.controller.resume(shot.now)
    shot.run(2, seen=False)
    assert 4 < shot.decision.head[0] < 15


def test_a_lost_target_that_shows_itself_is_retaken(servo, loop):
    shot = loop(servo, lambda t: (0.0, 10.0))
    shot.run(30, seen=False)
    assert shot.decision.status == "lost"
    assert (shot.run(2)[-1] < 1, shot.decision.status) == (True, "tracking")


def test_a_long_lost_target_stays_lost_until_resumed_and_a_released_one_for_good(servo, loop):
    shot = loop(servo, lambda t: (0.0, 10.0))
    shot.run(COAST_S + LONGEST_S + WATCH_S, seen=False)
    shot.run(0.1)
    assert shot.decision.status == "lost"
    shot.controller.resume(shot.now)
    shot.run(2)
    assert shot.decision.status == "tracking"
    shot.controller.release()
    shot.controller.resume(shot.now)
    shot.run(0.1)
    assert (shot.decision.status, shot.decision.azimuth_speed, shot.decision.bearing) == ("lost", 0, None)


@pytest.mark.parametrize("way", np.radians(np.arange(0, 360, 45)))
@pytest.mark.parametrize("fields", [0.7, 1.5])
def test_the_search_covers_a_field_and_a_half(rig, fly, sky, way, fields):
    across, up = (fields * math.degrees(side / rig.camera.focal_px) for side in (rig.camera.width, rig.camera.height))
    path = sky(lambda t: across * math.cos(way) * (t > 2), lambda t: 15 + up * math.sin(way) * (t > 2))
    assert fly(rig, path, 14, vision=Vision(hidden=((1.5, 3),))).error_px[-1] < 3


def test_a_circling_target_is_met_on_its_circle_after_an_unwind(ptz, fly, sky):
    wrapped = ptz.changed({"head.azimuth.limits": [-200, 200]})
    flight = fly(wrapped, sky(lambda t: 100 + 15 * t, 35), 16)
    assert statuses(flight) == ["tracking", "coasting", "tracking"]
    assert flight.error_px[-1] < 3


@pytest.mark.parametrize(("radius", "above"), [(2, 0), (12, 0), (12, 5), (12, -5)])
def test_a_target_that_crosses_a_keep_out_is_met_where_it_comes_out(rig, fly, sky, radius, above):
    barred = rig.changed({"keep_out": [{"azimuth": 0, "pitch": 20 + above, "radius": radius}]})
    flight = fly(barred, sky(lambda t: 5 * t - 30, 20), 12)
    assert flight.error_px[flight.time > (30 + radius) / 5 + 2].max() < 10
    assert "searching" not in statuses(flight)
