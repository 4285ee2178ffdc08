from dataclasses import replace

import pytest
from PyQt6.QtCore import Qt

from gimbal.station import requests as r
from gui.guidance import guidance
from gui.place_field import parse_place


def test_following_zeroing_and_a_bad_cue(open_window):
    operator = open_window("cued")
    panel = operator.panel.cue
    operator.wait(0.3)
    assert "Good" in panel.state.text() and "148 m" in panel.state.text()
    operator.click(panel.zero)
    operator.click(operator.video, operator.video.rect().center())
    operator.wait(0.1)
    assert isinstance(operator.client.sent[-1], r.ZeroCue)  # and no target was selected
    assert "to one side" in operator.status.notice.text()

    operator.press(Qt.Key.Key_A)
    operator.wait(0.1)
    operator.press(Qt.Key.Key_G)
    operator.wait(0.2)
    assert (operator.mode, panel.follow.isChecked(), operator.speeds[0] > 10) == ("CUED", True, True)
    operator.station.devices.source.fault = "cue-no-fix"
    operator.wait(0.3)
    assert (operator.mode, panel.state.text()[:15]) == ("CUE BAD", "BAD: no GPS fix")
    operator.press(Qt.Key.Key_G)
    operator.wait(0.1)
    assert operator.mode == "MANUAL"
    scroller = operator.page.panels.widget(0)
    assert scroller.widget().size() == scroller.viewport().size()  # all of it fits


@pytest.mark.parametrize("text", ["-33.5, -70.25, 12", "33.5 S 70.25 W 12 m", "33.5°s; −70.25°; +12"])
def test_a_place_as_people_write_it(text):
    assert parse_place(text) == r.GoToPlace(-33.5, -70.25, 12)


@pytest.mark.parametrize("text", ["", "52.1, 8.2", "52,1 8,2 100", "-33.5 S 70 W 12", "8.2 E 52.1 N 100"])
def test_a_place_that_could_be_misread_is_refused(text):
    assert parse_place(text) is None


def test_until_the_head_answers_it_has_no_angles_and_arming_is_not_advised(operator, monkeypatch):
    assert operator.video.scene.head_answers
    poll = operator.client.poll
    monkeypatch.setattr(operator.client, "poll", lambda: [replace(each, head=None) for each in poll()])
    operator.wait(0.1)
    assert not operator.video.scene.head_answers
    assert guidance(operator.session).text == "Waiting for the head to answer."


def test_a_replay_shows_the_cue_in_the_sky(open_window, qtbot):
    operator = open_window("cued")
    operator.wait(0.3)
    operator.press(Qt.Key.Key_R)
    operator.wait(0.2)
    live = operator.session.snapshot.cue.angles
    operator.press(Qt.Key.Key_R, Qt.KeyboardModifier.ShiftModifier)
    operator.wait(0.1)
    operator.window.open_recording(operator.session.snapshot.recording.path)
    qtbot.waitUntil(lambda: operator.replay.take is not None, timeout=120_000)
    operator.press(Qt.Key.Key_End)
    qtbot.waitUntil(lambda: operator.replay.sky._cue is not None)
    assert operator.replay.sky._cue.angles == pytest.approx(live, abs=1)
