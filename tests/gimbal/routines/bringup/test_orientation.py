import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivers import Frame
from gimbal import Rig, geometry
from gimbal.routines.bringup.orientation import flipped_axes, orient

PAPER = Rig.load("paper")
GREY = Frame(image=np.full((48, 64), 100, np.uint8), time=0)


def ways(roll, mirrored, flips=(False, False)):
    optics = geometry.Optics(1.0, float(roll), -1.0 if mirrored else 1.0)
    moves = np.diag([-45.0 if flip else 45.0 for flip in flips])
    return [np.array(geometry.project(optics, 0.0, 0.0, geometry.direction(*move))) for move in moves]


@given(
    st.floats(-180, 180), st.booleans(), st.sampled_from([None, True, False]), st.sampled_from([None, "left", "top"])
)
def test_whichever_answer_is_chosen_explains_the_motion(roll, mirrored, told_mirrored, top):
    seen = ways(roll, mirrored)
    answer, _ = orient(PAPER, *seen, GREY, told_mirrored, top)
    assert np.array(ways(*answer)) == pytest.approx(np.array(seen), abs=1e-9)
    assert answer.mirrored == bool(told_mirrored)


def test_without_sky_the_picture_is_taken_to_be_the_way_up_that_the_file_says():
    answer, remarks = orient(PAPER, *ways(178, False), GREY, None, None)
    assert (round(answer.roll), answer.flips) == (-2, (True, True))
    assert "--up" in remarks[0]
    assert orient(PAPER, *ways(178, False), GREY, None, "bottom")[0].flips == (False, False)


def test_signs_that_a_keep_out_rests_on_are_kept():
    rig = PAPER.changed({"keep_out": [{"azimuth": 40, "pitch": 5, "radius": 5}]})
    answer, remarks = orient(rig, *ways(0, False, (True, False)), GREY, None, None)
    assert answer == (0, True, (False, False))
    assert "keep-outs" in remarks[0]


@pytest.mark.parametrize(("limits", "kept"), [([-20, 90], [-20, 20]), ([-60, 15], [-15, 15]), ([5, 30], [-30, -5])])
def test_a_change_of_sign_never_opens_up_new_travel(limits, kept):
    rig = PAPER.changed({"head.pitch.limits": limits, "presets.home": [7, 12]})
    values, _ = flipped_axes(rig, (False, True))
    assert values["head.pitch.limits"] == kept
    assert rig.changed(values).presets == {"home": (7, -12)}
