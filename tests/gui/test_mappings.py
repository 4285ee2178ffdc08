"""The window's own geometry, checked against the rig's."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PyQt6.QtCore import QRect, QSize

from gimbal import geometry
from gimbal.rig import KeepOut, Rig
from gui.jog import DEAD_ZONE, jog_speeds, shaped
from gui.sky_view import cone_outline
from gui.viewport import Viewport

RIG = Rig.load("demo")
sides, shares = st.integers(32, 8192), st.floats(0, 1)


@given(sides, sides, shares, shares, st.floats(0.05, 40), shares, shares)
def test_a_point_of_the_frame_comes_back_from_the_screen(width, height, cx, cy, scale, across, down):
    area = QRect(5, 9, 800, 450)
    view = Viewport.showing(QSize(width, height), (cx * width, cy * height), scale, area)
    assert QRect(0, 0, width, height).contains(view.source)
    assert area.contains(view.target)
    x, y, w, h = view.region
    point = x + across * w, y + down * h
    assert view.to_frame(view.to_screen(*point)) == pytest.approx(point)


@pytest.mark.parametrize("roll", [0, 2, 90, 180, -90])
@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("pitch", [0.0, 60.0, 120.0])
def test_a_jog_moves_the_view_the_way_it_was_pushed_at_the_same_speed(roll, mirrored, pitch):
    rig = RIG.changed({"camera.roll": roll, "camera.mirrored": mirrored})
    optics = geometry.Optics.of(rig.camera)
    for push in ((1, 0), (0, 1)):
        azimuth_speed, pitch_speed = jog_speeds(rig, push, 0.1, pitch)
        assert 0 in (azimuth_speed, pitch_speed)
        dx, dy = geometry.project(optics, 0.0, pitch, geometry.direction(azimuth_speed, pitch + pitch_speed))
        assert np.degrees(np.array([dx, -dy]) / optics.focal_px) == pytest.approx(np.multiply(push, 0.1), abs=0.005)


def test_a_jog_stays_within_the_axes_speeds():
    assert jog_speeds(RIG, (1, -1), 500, 89.9) == (60, -60)


@given(st.floats(-1.01, 1.01))
def test_the_stick_rises_from_nothing_at_the_edge_of_the_dead_zone(deflection):
    push, other = shaped((deflection, 0.1))
    assert other == 0
    assert push * deflection >= 0
    assert (push == 0) == (abs(deflection) <= DEAD_ZONE)
    assert abs(push) <= min(max(abs(deflection) - DEAD_ZONE, 0) / (1 - DEAD_ZONE), 1)


@given(st.floats(-360, 360), st.floats(-90, 90), st.floats(0.1, 89))
def test_a_keep_outs_outline_lies_at_its_radius(azimuth, pitch, radius):
    axis = geometry.direction(azimuth, pitch)
    for point in zip(*cone_outline(KeepOut(azimuth=azimuth, pitch=pitch, radius=radius)), strict=True):
        assert math.isclose(geometry.separation(axis, geometry.direction(*point)), radius, abs_tol=1e-6)
