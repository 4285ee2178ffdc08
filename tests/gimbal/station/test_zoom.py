"""The lens, by hand and by itself."""

import numpy as np
import pytest

from gimbal import Rig
from gimbal.station import requests as r

LENS = {"sim.zoom_table": [[0, 10], [1, 80]]}


@pytest.fixture
def zooming(operate):
    """The shipped zoom rig with a quarter of its pixels, and what each frame truly shows."""

    def fly(scenario, seconds, share, changes=None):
        rig = Rig.load("zoom").changed({"camera.width": 640, "camera.height": 360, "camera.pixel_size_um": 6})
        table = rig.model_dump(include={"camera", "head", "sim"})
        op = operate(table | (changes or {}), scenario=scenario)
        op.station.require(r.AutoZoom(share))
        op.track(seconds)
        frames = [cycle.frame for cycle in op.cycles if cycle.frame]
        return op, np.array([frame.focal_length_mm for frame in frames]), [op.sim.truth(frame) for frame in frames]

    return fly


def test_a_frame_has_the_focal_length_of_its_own_exposure(operate):
    op = operate(LENS | {"camera.latency_ms": 200, "sim.report_period_ms": 60})
    op.wait(1, holding=r.Zoom(1))
    frame = op.station.feed.newest
    assert frame.focal_length_mm == pytest.approx(op.sim.lens.true_focal_length_mm(frame.time), rel=0.002)
    assert op.station.head.focal_length_mm > 1.05 * frame.focal_length_mm > 25


@pytest.mark.parametrize("end", [lambda op: op.station.request(r.Stop()), lambda op: op.wait(r.JOG_LIFETIME_S)])
def test_a_zoom_ends_at_a_stop_or_when_it_is_not_repeated(operate, end):
    op = operate(LENS)
    op.wait(0.2, holding=r.Zoom(1))
    end(op)
    op.wait(0.06)
    before = op.station.head.focal_length_mm
    op.wait(0.5)
    assert op.station.head.focal_length_mm == before > 21
    assert sum("Zoom" in text for text in op.events("request")) == 1


def test_focus_blurs_and_sharpens_the_picture(operate):
    op = operate(LENS | {"sim.noise": 0}, scenario="landmarks")

    def sharpness(speed):
        op.wait(0.5, holding=r.Zoom(focus_speed=speed))
        op.station.request(r.Zoom())
        op.wait(0.1)
        return np.diff(op.station.feed.newest.image.astype(float)).std()

    sharp, soft = sharpness(0), sharpness(1)
    assert soft < 0.7 * sharp < sharpness(-1)


@pytest.mark.parametrize(
    ("changes", "asked", "words"),
    [({}, r.Zoom(1), "zoom_table"), (LENS, r.Zoom(2), "-1 to 1"), (LENS, r.AutoZoom(0), "0.01 to 0.5")],
)
def test_what_cannot_be_done_is_refused(operate, changes, asked, words):
    assert words in operate(changes).station.request(asked)


def test_automatic_zoom_moves_nothing_until_the_head_follows(operate):
    op = operate(LENS)
    op.station.require(r.AutoZoom(0.3))
    op.select()
    op.wait(1)
    assert op.station.head.focal_length_mm == pytest.approx(20)


def test_a_uav_keeps_its_size_from_15_to_600_m(zooming):
    _, focal_mm, truths = zooming("outbound", 45, 0.08)
    shares = np.array([max(truth.box.w / 640, truth.box.h / 360) for truth in truths])
    within_reach = shares[focal_mm < 95]
    assert all(truth.in_frame for truth in truths)
    assert 0.08 / 1.5 < within_reach.min() < within_reach.max() < 0.08 * 1.5
    assert focal_mm[-1] > 95
    assert np.diff(np.log(focal_mm[focal_mm.argmin() :])).min() > -0.01  # it never turns back


def test_it_widens_while_the_target_is_unseen_and_finds_it_again(zooming):
    op, focal_mm, truths = zooming("cover", 11, 0.08)
    hidden = [n for n, truth in enumerate(truths) if not truth.visible]
    assert focal_mm[hidden[-1]] < 0.8 * focal_mm[hidden[0]]
    assert (op.station.mode.value, truths[-1].error < 0.1) == ("tracking", True)


def test_it_stays_wider_for_a_target_that_the_head_can_hardly_follow(zooming):
    _, calm_mm, _ = zooming("weave", 14, 0.3)
    _, slow_mm, truths = zooming("weave", 14, 0.3, {"camera.latency_ms": 600})
    assert slow_mm[-1] < 0.8 * calm_mm[-1]
    assert all(truth.in_frame for truth in truths)
