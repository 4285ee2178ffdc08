import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from gimbal.uav.following.camera import Camera, ground_point, project
from gimbal.uav.following.ground import TRAINING_KINDS, UNSEEN_KINDS
from gimbal.uav.following.targets import CASES
from gimbal.uav.following.tasks import paper_reward
from gimbal.uav.following.world import BODY_FIXED, LEVEL, World

ABOVE = np.array([0.0, 0.0, 5.0])
GREY = np.full((8, 8, 3), 128, np.uint8)


def test_a_level_camera_sees_a_map_70_degrees_wide():
    edge = 5 * np.tan(np.radians(35))
    assert project(np.array([[edge, 0], [0, edge]]), ABOVE[None].repeat(2, 0), np.eye(3)) == pytest.approx(
        np.array([[120, 60], [60, 0]])
    )


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.tuples(*[st.floats(-0.3, 0.3)] * 3), st.tuples(*[st.floats(0, 120)] * 2))
def test_projection_and_ground_point_are_inverses(turn, pixel):
    rotation = Rotation.from_rotvec(turn).as_matrix()
    assert project(ground_point(np.array(pixel), ABOVE, rotation), ABOVE, rotation) == pytest.approx(pixel, abs=1e-6)


def test_the_target_is_drawn_where_it_projects():
    rotation, target = Rotation.from_rotvec([0.1, -0.2, 0.5]).as_matrix(), np.array([1.23, -0.4])
    image = Camera(np.random.default_rng(0)).picture(GREY, ABOVE, rotation, target).astype(float)
    redness = (image[..., 2] - image[..., 0]).clip(min=25) - 25
    row, column = (np.indices(redness.shape) * redness).sum(axis=(1, 2)) / redness.sum() + 0.5
    assert (column, row) == pytest.approx(project(target, ABOVE, rotation), abs=0.1)


def _world(mount):
    world = World(1, mount, np.random.default_rng(0))
    world.place(0, GREY, np.zeros(2))
    return world


def test_a_body_fixed_picture_is_a_period_late_and_swings_with_the_tilt():
    fixed, level = _world(BODY_FIXED), _world(LEVEL)
    for world in (fixed, level):
        world.step(np.array([[2.0, 0.0]]), np.array([[0.0, 1.0]]))
    assert fixed.target_pixels[0] == pytest.approx([60, 60])
    assert level.target_pixels[0] == pytest.approx([60, 42.9], abs=0.3)
    fixed.step(np.array([[2.0, 0.0]]), fixed.target)
    assert fixed.target_pixels[0, 0] > 75  # accelerating east swings the camera west


def test_the_autopilot_holds_speed_and_height_in_wind_and_limits_the_speed():
    world = _world(LEVEL)
    world.wind.set(np.array([0]), 4.0, 1.0, 0.0)
    for _ in range(40):
        world.step(np.array([[1.0, -9.0]]), world.target)
    assert world.vehicles.velocity[0] == pytest.approx([1, -2, 0], abs=0.01)
    assert world.vehicles.position[0, 2] == pytest.approx(5, abs=0.01)


def test_the_cases_have_the_papers_speeds_and_unseen_ground():
    speeds = {name: np.linalg.norm(np.diff(path, axis=0), axis=1) / 0.1 for name, path in CASES.items()}
    assert speeds["square"] == pytest.approx(0.5)
    assert np.median(speeds["zigzag"]) == pytest.approx(0.5)
    assert (speeds["lemniscate"].min(), speeds["lemniscate"].max()) == pytest.approx((0.56, 1.2), abs=0.01)
    assert not set(TRAINING_KINDS) & set(UNSEEN_KINDS)


@pytest.mark.parametrize(
    ("distance", "last", "angle", "approaches", "successes", "expected"),
    [
        (2.0, 2.1, 0.5, 3, 0, 0.2 * (-5 * 2 + 15) * 3 + 15 / (2 * 0.5)),
        (2.0, 1.9, 2.0, 0, 0, 0.2 * (5 * 1.9 - 15 - 2 * 2) - 15 * 2 * 2),
        (0.1, 0.2, 0.0, 1, 4, 0.2 * (-0.5 + 15) + 15 * 2 + 4 * 5),
        (3.1, 2.9, 0.0, 0, 0, -500),
    ],
)
def test_the_reward_follows_equations_10_to_14(distance, last, angle, approaches, successes, expected):
    assert paper_reward(*map(np.array, (distance, last, angle, approaches, successes))) == pytest.approx(expected)
