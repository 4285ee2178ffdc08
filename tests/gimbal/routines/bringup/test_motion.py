import numpy as np
import pytest

from drivers import HeadState
from gimbal.routines.bringup.motion import STILL, Mover


def test_the_log_accounts_for_the_motion(station_with):
    def routine():
        yield from mover.begin()
        yield from mover.arm()
        began = mover.now()
        yield from mover.run((2.0, -1.0), 1.0)
        yield from mover.run(STILL, 0.5)
        assert mover.commanded() == pytest.approx(mover.offset(), abs=0.001)
        assert mover.commanded(began + 0.5) == pytest.approx([1, -0.5], abs=0.03)
        yield from mover.go_home(2.0)

    mover = Mover(station := station_with(), video=False)
    station.run(routine())
    assert station.simulation.true_angles(99.0) == pytest.approx(station.simulation.start_angles, abs=0.05)


def test_what_a_slow_line_really_sent_replaces_what_was_asked(station_with):
    def routine():
        yield from mover.begin()
        yield from mover.arm()
        yield from mover.run((2.0, 0.0), 0.2)

    mover = Mover(station_with(), video=False)
    mover.station.run(routine())
    assert mover.on_the_wire().tolist() == np.array(mover.commands).tolist()
    for sent_time in (-5.0, 7.0, 7.0, 8.0):
        mover.reports.append(HeadState(time=9, sent_time=sent_time, sent_azimuth_speed=sent_time, sent_pitch_speed=0))
    assert mover.on_the_wire()[1:].tolist() == [[7, 7, 0], [8, 8, 0]]
