import numpy as np
import pytest

from gimbal.analysis.edits import Track
from gui.tracking_run import Run

TIMES = np.arange(100) / 8
RIGHT = np.column_stack([np.arange(100.0), np.tile([50.0, 10, 10], (100, 1))])


def run_over(old, positions, new=RIGHT + 0.5):
    track = Track(old.copy(), np.ones(100), *np.zeros((2, 100), bool))
    run = Run(track, TIMES, positions, drawn=True)
    run.take(np.column_stack([positions, new[positions], np.ones(len(positions))]))
    assert np.array_equal(track.boxes, np.where(track.edited[:, None], new, old), equal_nan=True)
    return run.rejoined, np.flatnonzero(track.edited)[[0, -1]].tolist()


@pytest.mark.parametrize("fault", [np.nan, 200])
def test_a_run_ends_a_second_after_it_is_back_on_the_old_track(fault):
    old = RIGHT.copy()
    old[41:51] += fault
    assert run_over(old, range(20, 100)) == (True, [20, 58])
    assert run_over(old, range(45, -1, -1)) == (True, [33, 45])


def test_a_run_goes_on_if_it_never_left_the_old_track_or_only_lost_it():
    assert run_over(RIGHT, range(100)) == (False, [0, 99])
    assert run_over(RIGHT, range(100), np.where((TIMES // 1 == 3)[:, None], np.nan, RIGHT)) == (False, [0, 99])
    assert run_over(RIGHT * np.nan, range(100)) == (False, [0, 99])
