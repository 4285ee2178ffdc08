import pytest

from drivers.zoom import ZoomHistory, focal_length_mm, position_of

TABLE = ((0, 4.0), (100, 16.0), (200, 20.0))


def test_a_table_is_read_both_ways():
    assert (focal_length_mm(TABLE, 50), position_of(TABLE, 8)) == pytest.approx((8, 50))
    assert (focal_length_mm(TABLE, 900), position_of(TABLE, 1)) == pytest.approx((20, 0))


def test_a_history_interpolates_and_looks_only_a_little_ahead():
    history = ZoomHistory()
    assert history.at(0) is None
    for time, focal_mm in ((0.0, 10), (0.1, 40), (0.05, 99)):
        history.add(time, focal_mm)
    assert [history.at(time) for time in (-1, 0.05, 0.15, 9)] == pytest.approx([10, 20, 80, 160])
