import numpy as np
import pytest

from gimbal.uav.following import tuning
from gimbal.uav.following.targets import CASES
from gimbal.uav.search import search_gains


def test_the_search_finds_a_known_optimum():
    gains = search_gains(lambda rows: (np.log(rows / [3, 40]) ** 2).sum(axis=1), [(0.1, 100)] * 2, generations=40)
    assert gains == pytest.approx([3, 40], rel=0.02)


def test_tuning_stops_short_of_the_gain_at_which_the_delay_makes_it_ring(monkeypatch):
    monkeypatch.setattr(tuning, "CASES", {"square": CASES["square"][:120]})
    gains = tuning.tune("P", errors=np.zeros((120, 1, 2)), generations=3)
    assert 4 < gains.proportional < 9
    assert gains[1:] == (0, 0, 0)
