import math
import re

import numpy as np
import pytest

from gimbal.analysis.charts import thinned
from gimbal.analysis.report import write_report
from gimbal.analysis.review import Review, Spread
from gimbal.errors import InputError
from gimbal.geometry import field_corners, inside
from gimbal.station import requests as r


@pytest.fixture
def shot(desk):
    """At 1 mrad a pixel, the 4° × 2.5° field reaches 34.9 px across and 21.8 px up."""
    desk = desk({"name": "<i>rig</i>"}).start()
    desk.run(10, at=None, mode="disarmed")
    desk.note("request", "", r.Select((1, 2)))
    desk.run(24, at=(130, 60))
    desk.run(36, at=(83, 64))
    desk.note("mark", "<script>alert(1)</script> $x$")
    desk.run(20, at=(80, 80), mode="manual")
    desk.note("fault", "The drive is <hot>.")
    desk.run(20, at=None, mode="fault")
    desk.note("request", "", r.Stop())
    desk.run(30, at=None, mode="disarmed")
    return desk.finish()


def test_figures_agree_with_a_shot_worked_out_by_hand(shot):
    review = Review(shot)
    assert review.shot_seconds == pytest.approx(2.0)  # the fault counts against it; the time after Stop does not
    assert review.seconds(review.shot & review.locked) == pytest.approx(1.6)
    assert review.seconds(review.shot & review.in_field()) == pytest.approx(1.12)
    assert review.seconds(review.shot & review.in_field(whole=True)) == pytest.approx(0.72)
    assert Spread.of(review.as_mrad(review.off_aim_px())[review.settled]) == pytest.approx([5] * 5, rel=1e-4)
    assert review.spans(review.shot & ~review.locked) == [pytest.approx((1.8, 2.2))]


def test_a_gap_in_the_video_is_not_time_on_target(desk):
    desk = desk().start()
    desk.run(10)
    desk.clock.sleep(2)
    desk.index += 100
    desk.run(10)
    review = Review(desk.finish())
    assert review.shot_seconds == pytest.approx(2.4)
    assert review.seconds(review.locked) < 0.5
    assert review.count()[:3] == (20, 100, 0)


def test_the_page_stands_alone_and_keeps_text_as_text(shot, tmp_path):
    write_report(shot, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert not re.search(r"<script|<i>|<hot>|href=|src=\"(?!data:image/)", page)
    assert "&lt;script&gt;alert(1)&lt;/script&gt; $x$" in page
    for expected in ("SIMULATED", "<b>5.00</b> mrad", "<b>80</b> %", "<b>56</b> %", "Fault at 1.80 s"):
        assert expected in page
    assert page.count("data:image/jpeg") >= 6
    assert page.count("data:image/svg") == 3


def test_one_frame_without_a_target_is_reported_and_none_is_refused(desk, tmp_path):
    with pytest.raises(InputError, match="no frames"):
        write_report(desk().start().finish(), tmp_path / "page.html")
    desk = desk({"recording_camera": None}).start()
    desk.run(1, at=None, mode="disarmed", head_azimuth=math.nan)
    write_report(desk.finish(), tmp_path / "page.html")
    assert "No target was tracked" in (tmp_path / "page.html").read_text()


def test_a_long_plot_keeps_a_one_frame_spike():
    values = np.zeros(100_000)
    values[54_321], values[:5000] = 9, np.nan
    times, kept = thinned(np.arange(100_000.0), values)
    assert len(times) < 3000
    assert times[np.nanargmax(kept)] == pytest.approx(54_321, abs=100)


def test_the_field_follows_the_boresight_and_the_cameras_roll(desk):
    rig = desk({"recording_camera.boresight": (1, 0.5)}).rig
    assert field_corners(rig)[[0, 2]] == pytest.approx(np.array([(62.55, 29.45), (132.41, 73.1)]), abs=0.05)
    turned = field_corners(rig.changed({"camera.roll": 90, "camera.mirrored": True}))
    assert np.ptp(turned, axis=0) == pytest.approx([43.65, 69.85], abs=0.1)
    assert inside(turned, np.array([turned.mean(axis=0), (0, 0), (np.nan, 60)])).tolist() == [True, False, False]
