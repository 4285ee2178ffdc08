import math
from datetime import UTC, datetime

import numpy as np
import pytest

from drivers.cues.tables import PredictedPath
from gimbal import InputError
from gimbal.cues.predicted import Predicted, load_path
from gimbal.rig import Alignment
from gimbal.storage.files import shipped

SITE = Alignment(heading=90, latitude=50, longitude=8, height=100)
FILE, EPOCH, PIXEL = shipped("scenarios", "launch-predicted.csv"), 1.8e9, 0.015
PATH = load_path(PredictedPath(file=FILE, offset_m=(200, 0, 0)), SITE)


def watched(start, leaves_at, until, off=(0.0, 0.0)):
    """The cue after seeing a rocket that flies as predicted, from a pad that is `off` by some degrees."""
    cue, noise = Predicted(PATH, start, SITE, 3.0, lambda: EPOCH), np.random.default_rng(0)
    for time in np.arange(0, until, 0.04).tolist():
        cue.poll(time)
        rise = math.degrees(math.atan2(PATH.position(max(time - leaves_at, 0))[2], 200))
        cue.watch(time, tuple(np.add((0, rise), off) + noise.normal(0, PIXEL / 3, 2)), PIXEL)
    return cue


def test_lift_off_is_timed_within_a_frame_and_the_pad_is_where_it_was_seen():
    cue = watched("lift-off", 2.013, 2.25, off=(1.0, -0.5))
    assert cue.point(3.013) == pytest.approx(PATH.position(1.0) + np.radians([0, -200, -100]), abs=2)
    assert max(each.time for each in cue.poll(2.3)) > 2.8


def test_only_the_key_starts_a_path_that_waits_for_it():
    cue = watched("key", 1, 2)
    assert cue.point(9) == pytest.approx((200, 0, 0), abs=0.1)
    cue.start(2)
    assert (cue.poll(2)[0].first, cue.point(3)) == (True, pytest.approx(PATH.position(1.0), abs=0.1))
    assert cue.problem(3 + PATH.seconds) == "the path has ended"


@pytest.mark.parametrize("leaves_at", [1.5, 2.0, 3.5])
def test_a_time_starts_it_unless_the_rocket_is_seen_to_be_early_or_late(leaves_at):
    cue = watched(datetime.fromtimestamp(EPOCH + 2, UTC), leaves_at, 4)
    assert cue.point(leaves_at + 1) == pytest.approx(PATH.position(1.0), abs=2.5)


def test_a_pad_on_the_earth():
    path = load_path(PredictedPath(file=FILE, origin=(50.001, 8, 98)), SITE)
    assert path.points[0] == pytest.approx((0, 111.2, -2), abs=0.1)


@pytest.mark.parametrize(
    ("table", "site", "cause"),
    [({}, SITE, "cue.path.origin"), ({"units": "ft"}, SITE, "did you mean unit"), ({}, None, "aligned")],
)
def test_a_path_that_cannot_be_placed_says_why(table, site, cause):
    with pytest.raises(InputError, match=cause):
        load_path(PredictedPath(file=FILE, **table), site)
