import numpy as np
import pytest
from scipy import signal

from gimbal import InputError, Rig
from gimbal.sim import plant
from gimbal.sim.plant import Plant


def azimuth_axis(changes=None):
    return Plant(Rig.load("paper").changed(changes or {})).axes[0]


@pytest.mark.parametrize("lag_ms", [0, 15, 120])
def test_it_agrees_with_much_smaller_steps(lag_ms):
    axis = azimuth_axis({"sim.response_time_ms": lag_ms, "sim.command_delay_ms": 30, "sim.backlash": 0.2})
    speeds = np.random.default_rng(1).normal(0, 1, 12) * np.tile([30, 2, 2], 4)
    for n, speed in enumerate(speeds):
        axis.command(n / 10, speed)

    step, motor, speed, load = 2e-5, 0.0, 0.0, 0.0
    for tick in range(60_000):
        wanted = speeds[(tick - 1500) // 5000] if tick >= 1500 else 0.0
        speed += step * max(-200, min(200, (wanted - speed) / max(lag_ms / 1000, step)))
        motor += speed * step
        load = min(max(load, motor - 0.1), motor + 0.1)
        if tick % 1000 == 999:
            assert axis.motion((tick + 1) * step) == pytest.approx((motor, speed, load), abs=0.01)


@pytest.mark.parametrize(
    ("changes", "wanted", "true"),
    [
        ({}, -500, -60),
        ({}, float("nan"), 0),
        ({"head.speed_step": 0.25}, 1.13, 1.25),
        ({"head.speed_step": 7}, 60, 56),
        ({"head.azimuth.speeds": [2, 5, 70]}, -65, -5),
        ({"head.azimuth.speeds": [2, 5]}, 0.9, 0),
        ({"head.azimuth.speeds": [2, 5], "sim.azimuth.speeds": [1.5, 6.5]}, 4, 6.5),
        ({"sim.azimuth.speed_scale": 1.5}, 2, 3),
        ({"sim.azimuth.stalled": True}, 10, 0),
    ],
)
def test_the_speed_that_a_command_gives(changes, wanted, true):
    axis = azimuth_axis(changes)
    axis.command(0.0, float(wanted))
    assert axis.motion(5.0)[1] == pytest.approx(true)


def test_reports_are_sparse_rounded_and_may_count_backwards():
    changes = {"sim.report_period_ms": 80, "sim.encoder_step": 0.1, "sim.azimuth.encoder_reversed": True}
    axis = azimuth_axis(changes)
    axis.command(0.0, 1.0)
    assert axis.report(1.03) == pytest.approx((0.96, -0.9, -1.0))


def test_the_ring_of_knots_wraps_round():
    axis = azimuth_axis({"sim.response_time_ms": 0})
    count = 3 * plant.HISTORY
    for n in range(count):
        axis.command(n / 100, 0.01 + 0.02 * (n % 2))
    assert axis.motion(count / 100 - 10)[0] == pytest.approx(0.02 * (count / 100 - 10), abs=1e-3)


def test_a_hidden_speed_table_must_match_the_stated_one():
    with pytest.raises(InputError, match=r"sim\.azimuth\.speeds has 1 speeds"):
        azimuth_axis({"head.azimuth.speeds": [2, 5], "sim.azimuth.speeds": [2]})


def trace(axis, seconds, step=0.001):
    return np.array([axis.motion(time) for time in np.arange(0, seconds, step)])


@pytest.mark.parametrize(("hz", "damping"), [(3, 0.1), (13, 0.05), (40, 0.02)])
def test_the_camera_rings_beyond_the_encoder_as_a_damped_spring_does(hz, damping):
    axis = azimuth_axis({"sim.mount_hz": hz, "sim.mount_damping": damping})
    axis.command(0.0, 1.0)
    motor, _, camera = trace(axis, 1.0).T
    rate = 2 * np.pi * hz
    spring = signal.lti([2 * damping * rate, rate**2], [1, 2 * damping * rate, rate**2])
    _, expected, _ = signal.lsim(spring, motor, np.arange(len(motor)) / 1000)
    assert np.abs(camera - expected).max() < 0.15 * np.abs(expected - motor).max()


def test_gusts_bend_the_mount_and_leave_the_encoder_alone():
    motor, _, camera = trace(azimuth_axis({"sim.mount_hz": 8, "sim.gust_deg": 0.01}), 60, 0.05).T
    assert not motor.any()
    assert camera.std() == pytest.approx(0.012, rel=0.3)


def test_a_speed_loop_of_second_order_overshoots_and_keeps_its_mean_delay():
    axis = azimuth_axis({"sim.loop_damping": 0.5, "sim.response_time_ms": 40, "sim.command_delay_ms": 0})
    axis.command(0.0, 1.0)
    assert trace(axis, 1.0)[:, 1].max() == pytest.approx(1.163, abs=0.02)
    assert axis.motion(2.0).motor == pytest.approx(2 - 0.04, abs=0.002)


def test_friction_holds_a_start_back_and_ripple_varies_the_speed():
    free, sticky, rough = (azimuth_axis(changes) for changes in ({}, {"sim.friction": 0.5}, {"sim.ripple": 0.1}))
    for axis in (free, sticky, rough):
        axis.command(0.0, 1.0)
    assert free.motion(3.0).motor - sticky.motion(3.0).motor == pytest.approx(0.05, rel=0.05)
    assert np.ptp(trace(rough, 4.0, 0.01)[50:, 1]) == pytest.approx(0.2, rel=0.05)


def test_the_true_acceleration_may_be_unlike_the_stated_one():
    axis = azimuth_axis({"sim.max_acceleration": 50, "sim.command_delay_ms": 0})
    axis.command(0.0, 60.0)
    assert axis.motion(0.5).speed == pytest.approx(25)
