import math

import numpy as np
import pytest

from tracker import Box, ParticleTracker
from tracker.appearance import Appearance
from tracker.blank import is_blank
from tracker.contest import Contest
from tracker.selection import Selection
from tracker.view import View

PAD = (100, 880)  # trees behind, and ground below


@pytest.mark.parametrize("where", [(241, 212), (215, 175, 50, 75)], ids=["click", "loose box"])
def test_a_rocket_that_is_selected_on_its_pad_is_followed_up(stage, where):
    def picture(n):
        height = 0.12 * max(n - 25, 0) ** 2
        rocket = "rocket", (240, 215 - 0.2 * height), 11
        return stage.frame(("crate", (250, 240 + 0.8 * height), 9), rocket, pan=(100, 880 - 0.8 * height)), rocket[1]

    tracker = ParticleTracker()
    (tracker.init_at if len(where) == 2 else tracker.init)(picture(0)[0], where)
    for n in range(1, 70):
        image, centre = picture(n)
        found, box = tracker.update(image)
    assert found and math.dist(box.centre, centre) < 12


def test_a_still_landmark_is_kept_while_something_flies_past(stage):
    tracker, mast = ParticleTracker(), ("rocket", (240, 200), 14)
    tracker.init_at(stage.frame(mast, pan=PAD), (240, 200))
    for n in range(1, 60):
        found, box = tracker.update(stage.frame(("glider", (140 + 4 * n, 185), 22), mast, pan=PAD))
        assert found and math.dist(box.centre, (240, 200)) < 8


@pytest.mark.parametrize("mover", ["contender", "target"])
def test_the_contest_goes_to_what_moves_against_the_background(stage, mover):
    def picture(n):
        """The camera stays on the glider."""
        return View(stage.frame(("glider", (240, 180), 30), ("crate", (240 - 3 * n, 205), 16), pan=(100 + 3 * n, 1100)))

    def box(kind, n):
        return stage.box(*(("glider", (240, 180), 30) if kind == "glider" else ("crate", (240 - 3 * n, 205), 16)))

    target, other = ("crate", "glider") if mover == "contender" else ("glider", "crate")
    centre, size = np.array(box(other, 0).centre), np.array(box(other, 0)[2:])
    appearance = Appearance(picture(0), centre, size)
    contest = Contest(
        [Selection(centre, size, appearance, appearance.survey(picture(0), centre, size))], box(target, 0)
    )
    travel = np.array([3.0 * (mover == "target"), 0])
    winners = [each for n in range(1, 16) if (each := contest.update(picture(n), box(target, n), travel, None))]
    assert bool(winners) == (mover == "contender")
    assert all(math.dist(each.centre, (240, 180)) < 4 for each in winners)


def test_fine_texture_is_not_taken_for_blank_noise(stage):
    view = View(stage.frame(pan=(100, 1130)))
    assert not any(is_blank(view, Box(x, 150, 12, 9)) for x in range(20, 440, 20))


@pytest.mark.parametrize("row", [196, 203, 210])
def test_a_click_on_a_rockets_band_takes_the_whole_rocket(stage, row):
    rocket = "rocket", (240, 210), 14
    box = ParticleTracker().init_at(stage.frame(rocket, pan=PAD), (240, row))
    assert box.h > 0.7 * stage.box(*rocket).h and box.w < 30
