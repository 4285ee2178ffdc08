import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gimbal.errors import InputError
from gimbal.uav.trajectory.obstacles import Obstacles
from gimbal.uav.trajectory.planner import Limits, plan
from gimbal.uav.trajectory.route import Route

seeded = settings(derandomize=True, deadline=None, max_examples=25)
points = st.tuples(st.floats(-8, 8), st.floats(-8, 8), st.floats(0, 6))


def route(*rows, yaws=None, times=None):
    return Route(np.array(rows, float), yaws and np.radians(yaws), times and np.array(times, float))


def poles(*rows):
    table = np.array(rows, float)
    return Obstacles(table[:, :3], table[:, 3], table[:, 4])


def gap_by_brute_force(positions, obstacles):
    offset = positions[:, None] - obstacles.base
    above = np.maximum(np.maximum(offset[..., 2] - obstacles.height, -offset[..., 2]), 0)
    return (np.sqrt(offset[..., 0] ** 2 + offset[..., 1] ** 2 + above**2) - obstacles.radius).min()


def check(trajectory, waypoints, limits):
    times = np.arange(-0.01, trajectory.duration + 0.01, 0.002)
    desired = trajectory.at(times)
    for values, slopes, tolerance in zip(desired[:3], desired[1:4], (1e-3, 0.02, None), strict=True):
        if tolerance:
            assert np.abs(np.gradient(values, times, axis=0) - slopes).max() < tolerance
    assert np.linalg.norm(np.diff(desired.acceleration, axis=0), axis=1).max() < 12.5 * 0.002  # so it is C²
    assert (trajectory.demands(times) <= 1.01 * limits.bounds).all()
    assert desired.position[:, 2].min() > -0.003
    assert not desired.velocity[[0, -1]].any()
    for waypoint in waypoints:
        assert np.linalg.norm(desired.position - waypoint, axis=1).min() < 0.006
    return desired


@seeded
@given(st.lists(points, min_size=1, max_size=6), st.floats(1, 5), st.floats(1, 6))
def test_any_route_becomes_a_c2_trajectory_within_limits(waypoints, speed, acceleration):
    waypoints, limits = [(9, 9, 0), *waypoints], Limits(speed, acceleration)
    check(plan(route(*waypoints), limits=limits), waypoints, limits)


@seeded
@given(st.lists(st.tuples(points, st.floats(0, 8), st.floats(0.1, 3)), min_size=1, max_size=12))
def test_trajectories_keep_their_clearance(field):
    obstacles, waypoints = (
        poles(*[(*base, height, radius) for base, height, radius in field]),
        [(-13, -1, 1), (13, 0, 3)],
    )
    desired = check(plan(route(*waypoints), obstacles), waypoints, Limits())
    assert gap_by_brute_force(desired.position, obstacles) >= 0.5


@seeded
@given(points, points, points, st.floats(0, 5))
def test_the_gap_from_a_line_is_exact(start, end, base, height):
    obstacles = poles((*base, height, 1.0))
    exact = obstacles.gaps(np.array([start]), np.array([end]))[0, 0]
    assert exact == pytest.approx(gap_by_brute_force(np.linspace(start, end, 3000), obstacles), abs=0.005)


def test_a_long_leg_is_flown_at_the_speed_limit():
    assert plan(route((0, 0, 1), (90, 0, 1))).duration == pytest.approx(32, abs=1)


def test_yaw_turns_the_short_way_even_on_the_spot():
    trajectory = plan(route((0, 0, 1), (0, 0, 1), yaws=[170, -170]))
    assert np.degrees(trajectory.at(np.array([0, 99.0])).yaw) == pytest.approx([170, 190])


def test_times_are_kept_and_a_repeated_waypoint_is_a_hover():
    waypoints = [(0, 0, 0), (0, 0, 2), (0, 0, 2), (5, 0, 2)]
    trajectory = plan(route(*waypoints, times=[10, 13, 16, 20]))
    check(trajectory, waypoints, Limits())
    assert trajectory.at(np.array([3, 4.5, 6, 10])).position == pytest.approx(np.array([(0, 0, 2)] * 3 + [(5, 0, 2)]))


def _cage():
    turn = np.arange(16) * np.pi / 8
    return poles((20, 0, 7, 0, 3), *[(20 + 3 * np.cos(a), 3 * np.sin(a), 0, 5, 0.5) for a in turn])


@pytest.mark.parametrize(
    ("times", "obstacles", "message"),
    [
        (None, poles((9, 9, 9, 0, 1), (20, 1, 1, 0, 0.7)), "leg 2 .* waypoint 3 is inside obstacle 2"),
        (None, _cage(), "leg 2 .* no way round"),
        ([0, 10, 11], poles((9, 9, 9, 0, 1)), "leg 2 .* mean speed of 15 m/s"),
        ([0, 1.8, 30], poles((9, 9, 9, 0, 1)), "leg 1 .* its times need"),
        ([0, 10, 4000], poles((9, 9, 9, 0, 1)), "the limit is 3,600 s"),
    ],
)
def test_the_leg_that_cannot_be_flown_is_named(times, obstacles, message):
    with pytest.raises(InputError, match=message):
        plan(route((0, 0, 1), (5, 0, 1), (20, 0, 1), times=times), obstacles)
