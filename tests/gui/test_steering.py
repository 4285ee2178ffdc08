"""Stop always works, and the head moves only while something is held."""

import pytest
from PyQt6.QtCore import QEvent, QPoint, Qt
from PyQt6.QtGui import QKeyEvent
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication, QFileDialog, QLineEdit, QWidget

from gimbal.station import requests as r
from gui.gamepad import PadState

Key, Modifier, Left = Qt.Key, Qt.KeyboardModifier, Qt.MouseButton.LeftButton


@pytest.fixture
def armed(operator):
    operator.press(Key.Key_A)
    operator.wait(0.1)
    return operator


def last_jog(operator):
    jog = [request for request in operator.client.sent if isinstance(request, r.Jog)][-1]
    return jog.azimuth_speed, jog.pitch_speed


def activate(window):
    window.activateWindow()
    QApplication.processEvents()
    assert QApplication.activeWindow() is window


def file_dialog(operator):
    operator.press(Key.Key_O, Modifier.ControlModifier)
    dialog = operator.window.findChild(QFileDialog)
    activate(dialog)
    assert not dialog.isModal()
    assert isinstance(QApplication.focusWidget(), QLineEdit)


def help_card(operator):
    operator.press(Key.Key_F1)
    activate(operator.window.help)


LIST = {"list": lambda operator: operator.panel.presets.showPopup()}
PLACES = {
    "picture": lambda operator: None,
    "number": lambda operator: operator.click(operator.panel.azimuth),
    "replay": lambda operator: operator.window.tabs.setCurrentIndex(1),
    "help": help_card,
}
TYPING = {"note": lambda operator: operator.click(operator.panel.note), "file dialog": file_dialog}


@pytest.mark.parametrize(("key", "places"), [(Key.Key_Space, PLACES | LIST), (Key.Key_Escape, PLACES | TYPING)])
def test_the_stop_keys_work_wherever_the_focus_is(operator, key, places):
    for name, go_there in places.items():
        operator.client.send(r.Arm())
        go_there(operator)
        operator.wait(0.05)
        assert operator.mode == "MANUAL"
        operator.press(key, Modifier.ShiftModifier if name == "picture" else Modifier.NoModifier)
        operator.wait(0.05)
        assert operator.mode == "DISARMED", name
        operator.panel.presets.hidePopup()
        operator.window.help.close()
        operator.window.tabs.setCurrentIndex(0)
        activate(operator.window)


def test_esc_closes_an_open_list_and_only_the_next_one_stops(armed):
    armed.panel.presets.showPopup()
    armed.press(Key.Key_Escape)
    armed.wait(0.05)
    assert (QApplication.activePopupWidget(), armed.mode) == (None, "MANUAL")
    armed.press(Key.Key_Escape)
    assert armed.client.sent[-1] == r.Stop()


def test_the_stop_button_acts_on_the_press_and_through_an_open_list(armed):
    stop = armed.status.stop
    QTest.mousePress(stop, Left)
    assert armed.client.sent[-1] == r.Stop()
    QTest.mouseRelease(stop, Left)
    armed.press(Key.Key_A)
    armed.panel.presets.showPopup()
    popup = QApplication.activePopupWidget()
    QTest.mousePress(popup, Left, pos=popup.mapFromGlobal(stop.mapToGlobal(stop.rect().center())))
    assert armed.client.sent[-1] == r.Stop()


def test_typing_and_moving_the_cursor_command_nothing(armed):
    armed.client.sent.clear()
    armed.type(armed.panel.note, "a hat for x")
    armed.press(Key.Key_Left)
    armed.click(armed.panel.azimuth)
    armed.hold(Key.Key_Left)
    armed.wait(0.1)
    assert armed.panel.note.text() == "a hat for x"
    assert armed.client.sent == []
    armed.press(Key.Key_M)  # a number has no use for letters
    assert armed.client.sent == [r.Mark("a hat for x")]


def test_keys_jog_by_the_field_of_view_until_let_go(armed):
    field = armed.video.scene.field
    armed.hold(Key.Key_Up)
    assert last_jog(armed) == pytest.approx((0, field / 2))  # at once, not at the next beat
    armed.wait(0.5)
    assert armed.speeds == pytest.approx((0, field / 2))
    armed.press(Key.Key_Plus)
    armed.press(Key.Key_Plus)
    armed.wait(0.1)
    assert armed.speeds == pytest.approx((0, field / 4))
    armed.hold(Key.Key_Shift)
    armed.wait(0.1)
    assert armed.speeds == pytest.approx((0, field))
    armed.let_go(Key.Key_Up)
    assert last_jog(armed) == (0, 0)
    armed.wait(0.1)
    assert armed.speeds == (0, 0)


def test_losing_the_focus_ends_a_jog_and_auto_repeat_does_not_bring_it_back(armed, qtbot):
    armed.hold(Key.Key_Right)
    armed.wait(0.1)
    assert armed.speeds[0] > 0
    other = QWidget()
    qtbot.addWidget(other)
    other.show()
    activate(other)
    assert last_jog(armed) == (0, 0)
    activate(armed.window)
    QApplication.sendEvent(armed.video, QKeyEvent(QEvent.Type.KeyPress, Key.Key_Right, Modifier.NoModifier, "", True))
    armed.wait(0.1)
    assert armed.speeds == (0, 0)


def test_a_repeat_that_qt_takes_for_a_press_keeps_a_jog_going_but_starts_none(armed):
    class Stamped(QKeyEvent):
        def timestamp(self):
            return self.stamp

    def repeat(stamp):
        for kind in (QEvent.Type.KeyRelease, QEvent.Type.KeyPress):
            event = Stamped(kind, Key.Key_Up, Modifier.NoModifier)
            event.stamp = stamp
            armed.window.keys.eventFilter(armed.video, event)
        armed.wait(0.1)

    armed.hold(Key.Key_Up)
    repeat(1000)
    assert armed.speeds[1] > 0
    armed.press(Key.Key_Space)
    armed.press(Key.Key_A)
    repeat(1040)
    repeat(1080)
    assert (armed.mode, armed.speeds) == ("MANUAL", (0, 0))


def test_arming_with_a_key_or_the_stick_held_moves_nothing(operator):
    operator.gamepad.state = PadState("pad")
    operator.wait(0.05)
    operator.gamepad.state = PadState("pad", (1.0, 0.0))
    operator.hold(Key.Key_Up)
    assert operator.status.notice.text() == "Arm the head first."
    operator.click(operator.status.arm)
    operator.wait(0.2)
    assert operator.mode == "MANUAL"
    assert not any(isinstance(request, r.Jog) for request in operator.client.sent)


def test_the_pad_on_screen_has_a_dead_zone_and_springs_back(armed):
    pad = armed.panel.pad
    QTest.mousePress(pad, Left, pos=pad.rect().center() + QPoint(3, -3))
    armed.wait(0.1)
    assert armed.speeds == (0, 0)
    QTest.mouseMove(pad, pad.rect().center() + QPoint(-30, 0))
    armed.wait(0.1)
    assert armed.speeds[0] < 0 == armed.speeds[1]
    QTest.mouseRelease(pad, Left)
    armed.wait(0.1)
    assert armed.speeds == (0, 0)


def test_the_gamepad_jogs_once_centred_and_stops_when_unplugged(armed):
    def speeds_with(state):
        armed.gamepad.state = state
        armed.wait(0.15)
        return armed.speeds

    assert speeds_with(PadState("pad", (0.0, 1.0))) == (0, 0)  # plugged in with the stick over
    assert speeds_with(PadState("pad", (0.1, -0.1))) == (0, 0)
    assert speeds_with(PadState("pad", (0.0, 1.0)))[1] > 0
    assert speeds_with(PadState()) == (0, 0)
    assert armed.panel.gamepad.text() == "No gamepad"


def test_on_another_page_the_gamepad_can_only_stop(armed):
    armed.gamepad.state = PadState("pad")
    armed.wait(0.05)
    armed.window.tabs.setCurrentIndex(1)
    armed.client.sent.clear()
    armed.gamepad.state = PadState("pad", (1.0, 0.0), pressed=("select", "arm"))
    armed.hold(Key.Key_Up)
    armed.wait(0.1)
    armed.gamepad.state = PadState("pad", pressed=("stop",))
    armed.wait(0.05)
    assert armed.client.sent == [r.Stop()]


def test_the_gamepads_buttons_arm_select_and_mark(open_window):
    operator = open_window("uav")
    for name in ("arm", "select", "mark"):
        operator.gamepad.state = PadState("pad", pressed=(name,))
        operator.wait(0.1)
    assert operator.mode == "TRACKING"
    assert operator.client.sent[-1] == r.Mark()


def test_keys_buttons_and_the_right_stick_drive_the_lens_while_they_are_held(open_window, small_rig):
    operator = open_window(rig=small_rig.changed({"sim.zoom_table": [[0, 5], [1, 100]]}))
    lens = operator.panel.lens

    def growth():
        operator.wait(0.1)
        before = operator.station.head.focal_length_mm
        operator.wait(0.2)
        return operator.station.head.focal_length_mm / before

    operator.pick(lens.auto, "Keep the target at 10%")
    assert (growth(), operator.station.zoom.share) == (1, 0.1)
    operator.hold(Key.Key_PageUp)
    assert (growth() > 1.03, lens.auto.currentText()) == (True, "Zoom by hand")
    operator.let_go(Key.Key_PageUp)
    QTest.mousePress(lens.buttons["Wide"], Left)
    assert growth() < 0.97
    QTest.mouseRelease(lens.buttons["Wide"], Left)
    operator.gamepad.state = PadState("pad")
    assert growth() == 1
    operator.gamepad.state = PadState("pad", lens=(0.3, 1.0))
    assert growth() == 1
    assert operator.station.simulation.lens.defocus_px(operator.station.clock.now()) > 1


def test_a_rig_without_a_lens_shows_no_lens(operator):
    operator.hold(Key.Key_PageUp)
    operator.wait(0.1)
    assert not operator.panel.lens.isVisible()
    assert not any(isinstance(request, r.Zoom) for request in operator.client.sent)
