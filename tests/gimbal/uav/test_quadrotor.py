import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gimbal.uav.arrays import heading
from gimbal.uav.attitude import DisturbanceObserver, attitude_for
from gimbal.uav.quadrotor import Quadrotors, shaft_power
from gimbal.uav.wind import Wind

CALM = np.zeros((1, 3))
HOVER = np.array([[0.5 * 9.81, 0, 0, 0]])


def test_hover_thrust_holds_still_and_draws_the_power_worked_out_by_hand():
    craft = Quadrotors(1)
    for _ in range(100):
        craft.step(HOVER, CALM)
    assert np.abs(craft.position).max() < 1e-9
    assert shaft_power(craft.rotor_speeds) == pytest.approx(4 * 1.36e-7 * 469.2**3, rel=1e-3)


def test_motors_lag_by_their_time_constant_and_saturate():
    craft = Quadrotors(1)
    craft.motor_lag[:] = 0.03
    hover_speed = craft.rotor_speeds[0, 0]
    for _ in range(3):
        craft.step(np.array([[1000.0, 0, 0, 0]]), CALM)
    assert craft.rotor_speeds[0] == pytest.approx(1500 + (hover_speed - 1500) / np.e)


def test_wind_pushes_downwind():
    craft = Quadrotors(1)
    craft.step(HOVER, np.array([[0.0, 3.0, 0.0]]))
    assert craft.acceleration[0, 1] == pytest.approx((4 * 1.19e-4 * 469.2 * 3 + 0.005 * 9) / 0.5, rel=0.02)


def test_agrees_with_rotorpy_in_open_loop():
    pytest.importorskip("rotorpy")
    from gimbal.uav.trajectory.rotorpy_plant import RotorPyQuadrotors

    ours, theirs = Quadrotors(2), RotorPyQuadrotors(2)
    rng = np.random.default_rng(0)
    wind = np.array([[3.0, -2.0, 0.5], [0.0, 5.0, 0.0]])
    for craft in (ours, theirs):
        craft.mass[1], craft.motor_lag[1] = 0.6, 0.03
        craft.place(np.arange(2), np.zeros(3), np.array([2.0, 0.0, 1.0]), yaw=np.array([0.0, 2.0]))
    for _ in range(10):
        wrench = HOVER + rng.normal(0, [1.0, 0.03, 0.03, 0.01], (2, 4))
        for _ in range(10):
            ours.step(wrench, wind)
            theirs.step(wrench, wind)
    assert np.abs(ours.rotation[:, 2, 2] - 1).max() > 0.02
    for name, tolerance in (("position", 1e-3), ("rotation", 1e-3), ("body_rates", 5e-3), ("acceleration", 0.02)):
        assert getattr(ours, name) == pytest.approx(getattr(theirs, name), abs=tolerance)


@pytest.mark.parametrize("step", [0.01, 0.1])
def test_gusts_have_the_stated_spread_at_any_step(step):
    wind = Wind(2000, np.random.default_rng(0))
    wind.set(np.arange(2000), 3.0, np.pi / 2, 1.0)
    for _ in range(round(6 / step)):
        velocity = wind.step(step)
    assert velocity.mean(axis=0) == pytest.approx([0, 3, 0], abs=0.08)
    assert velocity.std(axis=0) == pytest.approx([1, 1, 0.5], rel=0.06)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.tuples(*[st.floats(-6, 6)] * 3), st.floats(-3, 3))
def test_desired_attitude_points_the_thrust_and_keeps_the_heading(acceleration, yaw):
    rotation = attitude_for(np.array([acceleration]), np.array([yaw]))[0]
    thrust = np.add(acceleration, [0, 0, 9.81])
    assert rotation @ rotation.T == pytest.approx(np.eye(3))
    assert rotation[:, 2] * np.linalg.norm(thrust) == pytest.approx(thrust)
    assert heading(rotation) == pytest.approx(yaw)


def test_observer_finds_extra_mass():
    craft, observer = Quadrotors(1), DisturbanceObserver(1, bandwidth=50.0)
    craft.mass[:] = 0.6
    for _ in range(10):
        craft.step(HOVER, CALM)
        observer.update(craft.acceleration, craft.rotation, HOVER[:, 0])
    assert observer.estimate[0] == pytest.approx([0, 0, 9.81 * (0.5 / 0.6 - 1)], abs=0.15)
