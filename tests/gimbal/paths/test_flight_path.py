import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gimbal import InputError
from gimbal.geodesy import Place
from gimbal.paths.flight_path import FlightPath
from gimbal.sim.scenario import Scenario

TIMES = np.arange(0, 30, 0.2)
CLIMB = FlightPath(np.array([0.0, 10]), np.array([[0.0, 0, 0], [0, 30, 100]]))


def circle(times):
    return 100 * np.column_stack([np.sin(times / 5), np.cos(times / 5), 0 * times])


def test_noise_is_smoothed_out_of_the_velocity():
    path = FlightPath(TIMES, circle(TIMES) + np.random.default_rng(0).normal(0, 1, (len(TIMES), 3)))
    assert np.linalg.norm(path.velocity(TIMES[10:-10]), axis=1) == pytest.approx(20, abs=1.5)  # raw: ±7 m/s


def test_a_simulated_launch_keeps_its_edge():
    times = np.arange(0, 5, 0.01)
    path = FlightPath(times, np.outer(50 * np.maximum(times - 2, 0) ** 2, [0, 0, 1]))
    assert path.position(times) == pytest.approx(path.points, abs=0.2)
    assert path.acceleration([1.7, 2.3])[:, 2] == pytest.approx([0, 100], abs=2)
    assert path.liftoff_s == pytest.approx(2, abs=0.02)


def test_it_rests_before_and_after_and_crosses_a_gap_straight():
    path = FlightPath(np.append(TIMES, TIMES + 600), np.vstack([circle(TIMES)] * 2))
    assert np.abs(path.position(np.arange(630))).max() < 110
    assert (path.position(-5) == path.position(0)).all()
    assert not path.velocity([-1, 700]).any()


def test_lift_off_follows_a_wait_in_which_the_height_settles():
    times = np.arange(300.0)
    points = np.column_stack([15 * np.maximum(times - 200, 0), 0 * times, np.minimum(times, 25)])
    assert FlightPath(times, points, logged=True).liftoff_s == 200


@settings(max_examples=30)
@given(st.floats(-80, 80), st.floats(-180, 180))
def test_a_path_at_a_pad_is_where_the_geodesy_puts_it(latitude, longitude):
    seen = CLIMB.seen_from(latitude, longitude, 102, Place(latitude + 0.009, longitude, 100))
    assert seen.points[0] == pytest.approx([0, 1000, -2], rel=0.006, abs=0.1)
    assert seen.points[1] - seen.points[0] == pytest.approx([0, 30, 100], abs=0.1)


@pytest.mark.parametrize(
    ("heights_from", "first", "up"), [("sea", 530, 28), ("ground", 30, 28), ("ellipsoid", 548, -2)]
)
def test_heights_meet_the_cameras(heights_from, first, up):
    path = FlightPath(CLIMB.times, CLIMB.points, Place(47, 8, first), heights_from)
    assert path.seen_from(47, 8, 502).points[0] == pytest.approx([0, 0, up], abs=1e-6)


def test_a_simulation_needs_a_pad():
    with pytest.raises(InputError, match="give its pad"):
        CLIMB.seen_from(47, 8, 502)


def test_a_scenarios_object_flies_a_file(tmp_path):
    (tmp_path / "hop.csv").write_text("time,lat,lon,height\n0,47.0009,8,510\n10,47.0018,8,560\n")
    file, start = tmp_path / "hop.toml", 'seconds = 5\n[objects.a]\nmodel = "ball"\nsize = 1\nflight.file = "hop.csv"\n'

    def load(keys):
        file.write_text(start + "".join(f"flight.{key}\n" for key in keys))
        return Scenario.load(file)

    assert load(["camera = [47, 8, 500]", "heading = 90"]).positions(10)[0] == pytest.approx([-200, 0, 60], abs=0.2)
    assert load(["start = [5, 50, 0]", "from_s = 5"]).positions(0)[0] == pytest.approx([5, 100, 25], abs=0.1)
    with pytest.raises(InputError, match="start or camera"):
        load([])
