import time

import pytest

from drivers import HeadCommand
from drivers.zoom import ZoomHistory, focal_length_mm, position_of

TABLE = ((0, 4.0), (100, 16.0), (200, 20.0))


def test_a_table_is_read_both_ways():
    assert (focal_length_mm(TABLE, 50), position_of(TABLE, 8)) == pytest.approx((8, 50))
    assert (focal_length_mm(TABLE, 900), position_of(TABLE, 1)) == pytest.approx((20, 0))


def test_a_history_interpolates_and_looks_only_a_little_ahead():
    history = ZoomHistory()
    assert history.at(0) is None
    for when, focal_mm in ((0.0, 10), (0.1, 40), (0.05, 99)):
        history.add(when, focal_mm)
    assert [history.at(when) for when in (-1, 0.05, 0.15, 9)] == pytest.approx([10, 20, 80, 160])


@pytest.mark.parametrize("protocol", ["onvif", "visca", "visca-udp"])
def test_the_lens_is_driven_and_read_while_the_head_is_disabled(make_bench, protocol):
    bench = make_bench(protocol, lens=((0, 5.0), (1, 80.0)))
    state = bench.run_until(lambda state: state.focal_length_mm)
    assert (state.focal_length_mm, state.zoom_time <= time.monotonic()) == (pytest.approx(20, rel=0.001), True)
    for speeds in ((1, 0), (-0.5, 0), (0, 1), (0, 0), (1, -1)):
        bench.head.drive_lens(*speeds)
        bench.run_until(lambda _, speeds=speeds: bench.motors.lens == pytest.approx(speeds, abs=0.07))
    bench.head.exchange(HeadCommand())
    bench.head.close()
    bench.wait_until(lambda: not any(bench.motors.lens))
    assert not bench.motors.has_moved
