import numpy as np
import pytest
from PyQt6.QtCore import QPointF, Qt

from gui.uav_tab import UavTab


@pytest.fixture
def tab(qtbot):
    made = UavTab()
    qtbot.addWidget(made)
    made.resize(1270, 560)
    assert made.flight is None
    made.timer.setInterval(10**7)  # the tests step it
    made.show()
    qtbot.waitUntil(lambda: made.flight is not None, timeout=200_000)
    return made


def advance(tab, periods):
    for _ in range(periods - 1):
        tab.flight.step()
    tab.advance()
    return np.array(tab.target_track.getData())[:, -1], np.array(tab.uav_track.getData())[:, -1]


def test_shows_the_camera_both_tracks_and_the_error(tab):
    target, uav = advance(tab, 29)
    assert target == pytest.approx([1.5, 0])
    assert uav == pytest.approx(target, abs=0.05)
    middle = tab.picture.image[52:68, 52:68].astype(int)
    assert (middle[..., 0] - middle[..., 1]).max() > 150  # the target shows red, not blue
    assert "Error 0.0" in tab.status.text()
    assert tab.minimumSizeHint().width() <= 1270


def test_keys_steer_the_target_while_they_are_held(tab, qtbot):
    start, _ = advance(tab, 1)
    qtbot.keyPress(tab, Qt.Key.Key_Up)
    advance(tab, 10)
    qtbot.keyRelease(tab, Qt.Key.Key_Up)
    target, _ = advance(tab, 10)
    assert target - start == pytest.approx([0, 1])
    assert tab.path.currentText() == "steered by you"


def test_a_click_sends_the_target_there(tab, qtbot):
    advance(tab, 1)
    tab.grab()
    where = tab.map.mapFromScene(tab.map.getViewBox().mapViewToScene(QPointF(1, -2)))
    qtbot.mouseClick(tab.map.viewport(), Qt.MouseButton.LeftButton, pos=where)
    assert advance(tab, 30)[0] == pytest.approx([1, -2], abs=0.05)


def test_another_pilot_starts_a_new_flight(tab, qtbot):
    advance(tab, 5)
    tab.pilot.setCurrentText("SAC, paper recipe")
    tab.pilot.activated.emit(tab.pilot.currentIndex())
    qtbot.waitUntil(lambda: tab.flight is not None, timeout=200_000)
    assert len(tab.flight.history) == 1


def test_runs_only_while_visible(tab):
    assert tab.timer.isActive()
    tab.hide()
    assert not tab.timer.isActive()
