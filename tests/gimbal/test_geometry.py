import math
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from gimbal import geometry
from gimbal.geometry import Optics
from gimbal.rig import Alignment
from gimbal.safety.sun import sun_direction

azimuths, pitches, pixels = st.floats(-720, 720), st.floats(-90, 90), st.floats(-2000, 2000)
optics = st.builds(Optics, st.floats(300, 60_000), st.floats(-180, 180), st.sampled_from([1.0, -1.0]))


def turned(heading, pitch, roll):
    """The same convention, from SciPy: clockwise about up, then nose up, then right side down."""
    return Rotation.from_euler("ZXY", [-heading, pitch, roll], degrees=True)


@given(optics, azimuths, pitches, pixels, pixels)
def test_unproject_agrees_with_scipy_rotations(lens, azimuth, pitch, dx, dy):
    expected = turned(azimuth, pitch, lens.roll).apply([lens.mirror * dx, lens.focal_px, -dy])
    assert geometry.unproject(lens, azimuth, pitch, dx, dy) == pytest.approx(
        expected / np.linalg.norm(expected), abs=1e-9
    )


@given(optics, azimuths, pitches, pixels, pixels)
def test_project_undoes_unproject(lens, azimuth, pitch, dx, dy):
    seen = geometry.unproject(lens, azimuth, pitch, dx, dy)
    assert geometry.project(lens, azimuth, pitch, seen) == pytest.approx((dx, dy), abs=1e-6)


def test_a_sideways_offset_needs_more_azimuth_at_high_pitch():
    azimuth, pitch = geometry.angles(geometry.unproject(Optics(1000.0), 0.0, 60.0, 100.0, 0.0))
    assert azimuth == pytest.approx(math.degrees(math.atan(0.1 / 0.5)))
    assert pitch == pytest.approx(math.degrees(math.asin(math.sqrt(0.75 / 1.01))))


@given(st.floats(91, 269))
def test_what_is_behind_never_lands_in_the_image(azimuth):
    assert math.hypot(*geometry.project(Optics(1000.0), 0.0, 0.0, geometry.direction(azimuth, 0.0))) > 100_000


@given(st.floats(-360, 360), pitches, st.floats(-180, 180), azimuths, pitches)
def test_alignment_turns_head_directions_into_the_worlds(heading, tilt, roll, azimuth, pitch):
    site = Alignment(heading=heading, pitch=tilt, roll=roll, latitude=0, longitude=0)
    towards = geometry.direction(azimuth, pitch)
    world = geometry.to_world(site, towards)
    assert world == pytest.approx(turned(heading, tilt, roll).apply(towards), abs=1e-9)
    assert geometry.from_world(site, world) == pytest.approx(towards, abs=1e-9)


def test_the_sun_matches_the_worked_example_of_nrels_solar_position_algorithm():
    when = datetime(2003, 10, 17, 19, 30, 30, tzinfo=UTC).timestamp()
    azimuth, elevation = geometry.angles(sun_direction(when, 39.742476, -105.1786))
    assert (azimuth % 360, 90 - elevation) == pytest.approx((194.34024, 50.11162), abs=0.03)
