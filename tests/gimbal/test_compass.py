from hypothesis import given
from hypothesis import strategies as st

from gimbal import geometry
from gimbal.messages.compass import compass_angles
from gimbal.rig import Alignment

turns, tilts = st.floats(-180, 180), st.floats(-90, 90)


@given(turns, tilts, turns, st.floats(-720, 720), st.floats(-90, 180))
def test_it_agrees_with_the_compiled_geometry(heading, pitch, roll, azimuth, above):
    site = Alignment(heading=heading, pitch=pitch, roll=roll, latitude=0, longitude=0)
    bearing, elevation = map(float, compass_angles(site, azimuth, above))
    expected = geometry.to_world(site, geometry.direction(azimuth, above))
    assert 0 <= bearing <= 360
    assert geometry.separation(geometry.direction(bearing, elevation), expected) < 1e-6
