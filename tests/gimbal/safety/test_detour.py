import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from gimbal import Rig
from gimbal.safety.detour import Detour


def among(*cones):
    keep_out = [dict(zip(("azimuth", "pitch", "radius"), cone, strict=True)) for cone in cones]
    return Detour(Rig.load("paper").changed({"keep_out": keep_out, "presets": {}}))


def way(detour, start, goal):
    places = [start]
    while places[-1] != goal and len(places) < 30:
        places.append(detour.towards(places[-1], goal))
    return np.vstack([np.linspace(a, b, 50) for a, b in pairwise(places)])


place = st.tuples(st.floats(-60, 60), st.floats(0, 60))


@given(
    st.lists(st.tuples(st.floats(-30, 30), st.floats(15, 45), st.floats(1, 12)), min_size=1, max_size=2), place, place
)
def test_the_way_is_clear_and_ends_at_the_goal(cones, start, goal):
    detour = among(*cones)
    assume(start != goal and min(detour.clearance(start), detour.clearance(goal)) > 3)
    places = way(detour, start, goal)
    assert tuple(places[-1]) == goal
    assert min(detour.clearance(tuple(each)) for each in places.tolist()) > -0.1


def test_it_goes_over_a_wall_that_reaches_the_lowest_pitch():
    places = way(among((0, -15, 10), (0, 0, 10), (0, 15, 10)), (-30.0, -5.0), (30.0, -5.0))
    assert 25 < places[:, 1].max() < 30


def test_with_no_way_round_the_goal_is_left_to_the_gate():
    assert among((0, 35, 60)).towards((-120.0, 0.0), (120.0, 0.0)) == (120, 0)


def test_a_goal_inside_a_cone_moves_to_the_nearest_edge():
    assert math.dist(among((0, 0, 10)).outside((3.0, 0.0)), (10.15, 0)) == pytest.approx(0, abs=1e-6)
