import math
from types import SimpleNamespace

import numpy as np
import pytest

from drivers.cues.fix import Fix
from drivers.cues.listener import Heard
from gimbal import InputError
from gimbal.cues.reported import Reported
from gimbal.geodesy import Place, to_places
from gimbal.rig import Alignment, CueRig

SITE = Place(-33.8, 179.9995, 120.0)
ALIGNED = Alignment(heading=120, **SITE._asdict())


class Link:
    def __init__(self, alignment=ALIGNED, **settings):
        self.waiting = []
        source = SimpleNamespace(name="", problem="", read=lambda: [self.waiting.pop()])
        self.cue = Reported(source, CueRig(**settings), alignment)

    def send(self, time, point, arrival=None, **fields):
        fix = Fix(*to_places(SITE, point).tolist(), 500 + time)._replace(**fields).checked()
        self.waiting.append(Heard(arrival or time, fix))
        return next(iter(self.cue.poll(arrival or time)), None)


def test_a_place_across_the_date_line_becomes_the_heads_angles_and_a_range():
    cue = Link().send(1, (300, 0, 400))
    assert (cue.azimuth, cue.pitch, cue.range) == pytest.approx((-30, math.degrees(math.atan2(4, 3)), 500))


def test_a_fix_is_timed_by_its_own_clock_and_a_repeat_is_no_news():
    link = Link(delay_ms=200)
    link.send(1, (0, 100, 0))
    assert link.send(2, (1, 100, 0), arrival=2.7).time == pytest.approx(1.8)
    assert link.send(2, (1, 100, 0), arrival=3) is link.send(1.5, (0, 100, 0), arrival=9) is None
    assert (link.cue.problem(4), link.cue.problem(9)) == ("", "stale")


@pytest.mark.parametrize(
    ("settings", "fields"),
    [({"heights": "home"}, {"above_home": 12.0}), ({"heights": "ellipsoid", "camera_height_m": 167}, {"height": 177})],
)
def test_other_heights(settings, fields):
    assert Link(**settings).send(1, (0, 100, 55), **fields).up == pytest.approx(10, abs=0.01)


@pytest.mark.parametrize("alignment", [ALIGNED, ALIGNED.model_copy(update={"height": None})])
def test_zeroing_on_the_ground_finds_heights_that_are_47_m_out_or_unknown(alignment):
    link = Link(alignment)
    assert bool(link.send(1, (80, 0, 45)).problem) == (alignment.height is None)
    with pytest.raises(InputError, match="to one side"):
        link.cue.zero(1, (0, -1.43), 1)
    link.cue.zero(1, (-30, math.degrees(math.atan2(-2, 80))), 1)
    after = link.send(2, (80, 0, 47))
    assert (after.problem, after.first, after.up) == ("", True, pytest.approx(0, abs=0.01))


@pytest.mark.parametrize("fields", [{"latitude": 0, "longitude": 0}, {"fault": "no GPS fix"}, {"latitude": 33.8}])
def test_a_fix_that_cannot_be_right_is_bad_even_if_it_is_the_first(fields):
    link = Link()
    assert link.send(1, (0, 100, 0), **fields).problem == link.cue.problem(1) != ""
    assert not link.send(1.25, (0, 100, 0)).problem


@pytest.mark.parametrize("rate", [1, 4, 10])
def test_a_rocket_is_no_jump(rate):
    link, times = Link(), np.arange(1, 12, 1 / rate)
    heights = 70 * np.clip(times - 3, 0, 2) ** 2 + 280 * np.clip(times - 5, 0, None)
    assert not any(link.send(time, (0, 500, up)).problem for time, up in zip(times, heights, strict=True))


@pytest.mark.parametrize("lasts", [2, 9])
def test_a_jump_is_bad_until_it_comes_back_or_has_settled(lasts):
    link, times = Link(), np.arange(1, 9, 0.25)
    bad = [t for t in times if "jumped by 80 m" in link.send(t, (20 * t + 80 * (2 <= t < 2 + lasts), 99, 9)).problem]
    assert (bad[0], bad[-1], link.cue.leapt) == ((2, 3.75, False) if lasts == 2 else (2, 7, True))
