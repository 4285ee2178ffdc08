import numpy as np
import pytest

from gimbal import InputError, Rig
from gimbal.sim import plant


def azimuth_axis(changes=None):
    return plant.new_plant(Rig.load("paper").changed(changes or {}))[0]


@pytest.mark.parametrize("lag_ms", [0, 15, 120])
def test_closed_form_agrees_with_small_steps(lag_ms):
    axis = azimuth_axis({"sim.response_time_ms": lag_ms, "sim.command_delay_ms": 30, "sim.backlash": 0.2})
    speeds = np.random.default_rng(1).normal(0, 1, 12) * np.tile([30, 2, 2], 4)
    for n, speed in enumerate(speeds):
        plant.command(axis, n / 10, speed)

    step, motor, speed, load = 2e-5, 0.0, 0.0, 0.0
    for tick in range(60_000):
        wanted = speeds[(tick - 1500) // 5000] if tick >= 1500 else 0.0
        speed += step * max(-200, min(200, (wanted - speed) / max(lag_ms / 1000, step)))
        motor += speed * step
        load = min(max(load, motor - 0.1), motor + 0.1)
        if tick % 1000 == 999:
            assert plant.motion(axis, (tick + 1) * step) == pytest.approx((motor, speed, load), abs=0.01)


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
    plant.command(axis, 0.0, float(wanted))
    assert plant.motion(axis, 5.0)[1] == pytest.approx(true)


def test_reports_are_sparse_rounded_and_may_count_backwards():
    changes = {"sim.report_period_ms": 80, "sim.encoder_step": 0.1, "sim.azimuth.encoder_reversed": True}
    axis = azimuth_axis(changes)
    plant.command(axis, 0.0, 1.0)
    assert plant.report(axis, 1.03) == pytest.approx((0.96, -0.9, -1.0))


def test_the_ring_of_knots_wraps_round():
    axis = azimuth_axis({"sim.response_time_ms": 0})
    count = 3 * plant.HISTORY
    for n in range(count):
        plant.command(axis, n / 100, 0.01 + 0.02 * (n % 2))
    assert plant.motion(axis, count / 100 - 10)[0] == pytest.approx(0.02 * (count / 100 - 10), abs=1e-3)


def test_a_hidden_speed_table_must_match_the_stated_one():
    with pytest.raises(InputError, match=r"sim\.azimuth\.speeds has 1 speeds"):
        azimuth_axis({"head.azimuth.speeds": [2, 5], "sim.azimuth.speeds": [2]})
