"""A window on a real Station that runs in lock step, one frame for each beat, and an operator to work it."""

import os
from contextlib import ExitStack
from dataclasses import replace

os.environ["QT_QPA_PLATFORM"] = "offscreen"

import pytest
from PyQt6.QtCore import QPoint, QSettings, Qt
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication

from gimbal.geometry import field_corners
from gimbal.rig import Rig
from gimbal.station import requests as r
from gimbal.station.calls import Welcome
from gimbal.station.opening import open_station
from gimbal.station.setup import Setup
from gui import theme
from gui.application import user_settings
from gui.choice import Choice
from gui.gamepad import PadState
from gui.session import Session
from gui.window import MainWindow

SMALL = {"camera.width": 480, "camera.height": 270, "camera.fps": 25, "camera.focal_length_mm": 25}


class LockstepClient:
    """StationClient's methods. A rig with drivers is simulated all the same, and only says that it is live."""

    def __init__(self, setup):
        self.asked_for, self.sent, self.failure, self.job, self.closed = setup, [], None, None, False
        self._stack = ExitStack()
        plain = replace(setup, rig=setup.rig.without_drivers(), lockstep=True, recordable=True)
        self.station = self._stack.enter_context(open_station(plain))
        plain, corners = replace(plain, rig=self.station.rig), field_corners(plain.rig)
        self.welcome = Welcome(
            plain, None, setup.simulated, self.station.devices.intake.ring, () if corners is None else corners
        )

    @classmethod
    def launch(cls, setup):
        return cls(setup)

    def send(self, request):
        self.sent.append(request)
        if not isinstance(request, r.RunJob | r.Answer):
            self.station.request(request)

    def poll(self):
        cycles = [self.station.cycle()]
        while not cycles[-1].row and len(cycles) < 6:
            cycles.append(self.station.cycle())
        rows, events = [c.row for c in cycles if c.row], [event for c in cycles for event in c.events]
        return [replace(self.station.snapshot(rows, events), job=self.job)]

    def close(self, patience=0.0):
        self.closed = True
        self._stack.close()


class FakePad:
    state = PadState()

    def read(self):
        state, self.state = self.state, self.state._replace(pressed=())
        return state


class Operator:
    def __init__(self, settings, setup, size=(1366, 700)):
        self.session, self.gamepad = Session(LockstepClient), FakePad()
        self.session.timer.stop()
        self.window = MainWindow(self.session, settings, Choice(), self.gamepad)
        self.page, self.status, self.replay = self.window.station, self.window.status, self.window.replay
        self.video, self.panel, self.setup = self.page.video, self.page.operate, self.page.setup
        if size:
            self.window.resize(*size)
        self.window.show()
        self.window.activateWindow()
        QTest.qWaitForWindowActive(self.window)
        if setup:
            self.session.open(setup)
            self.wait(0.25)

    @property
    def client(self):
        return self.session._client

    @property
    def station(self):
        return self.client.station

    @property
    def speeds(self):
        return self.station.drive.command.azimuth_speed, self.station.drive.command.pitch_speed

    @property
    def mode(self):
        return self.status.mode.text()

    def wait(self, seconds=0.0, until=None):
        """Lets simulated time pass, then brings all of the window up to date."""
        end = self.station.clock.now() + seconds
        self.session.poll()
        while self.station.clock.now() < end and not (until and until()):
            self.session.poll()
        assert until is None or until()
        self.look()

    def look(self):
        for refresh in (self.status.refresh, self.page.refresh_panels, self.page.readiness.refresh):
            refresh()
        QApplication.processEvents()

    def press(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        QTest.keyClick(self._focus(), key, modifier)

    def hold(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        QTest.keyPress(self._focus(), key, modifier)

    def let_go(self, key):
        QTest.keyRelease(self._focus(), key)

    def type(self, field, text):
        self.click(field)
        field.selectAll()
        QTest.keyClicks(field, text)

    def click(self, widget, at=None, modifier=Qt.KeyboardModifier.NoModifier):
        assert widget.isVisible()
        QTest.mouseClick(widget, Qt.MouseButton.LeftButton, modifier, at or QPoint())

    def pick(self, chooser, text):
        assert chooser.isEnabled()
        chooser.setCurrentIndex(chooser.findText(text))
        chooser.activated.emit(chooser.currentIndex())

    def drag(self, start, end, modifier=Qt.KeyboardModifier.NoModifier, seconds=None, on=None):
        QTest.mousePress(on or self.video, Qt.MouseButton.LeftButton, modifier, start)
        QTest.mouseMove(on or self.video, end)
        if seconds:
            self.wait(seconds)
        QTest.mouseRelease(on or self.video, Qt.MouseButton.LeftButton, modifier, end)

    def truth(self):
        """The target's true box in the picture that is on screen."""
        return self.station.simulation.truth(self.video.painted.frame).box

    def target_on_screen(self):
        return self.video.viewport(self.video.painted).box_to_screen(self.truth()).toAlignedRect()

    def track(self):
        self.click(self.status.arm)
        self.wait(0.1)
        area = self.target_on_screen()
        self.drag(area.topLeft(), area.bottomRight())
        self.wait(0.4)
        assert self.mode == "TRACKING"

    def _focus(self):
        return QApplication.activePopupWidget() or QApplication.focusWidget() or self.window


@pytest.fixture(scope="session", autouse=True)
def themed(qapp):
    theme.apply(qapp)


@pytest.fixture(autouse=True)
def settings(tmp_path):
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path / "settings"))
    return user_settings()


@pytest.fixture
def small_rig(tmp_path):
    return Rig.load("demo").changed(SMALL | {"recording.folder": tmp_path / "recordings"})


@pytest.fixture
def open_window(qtbot, settings, small_rig):
    operators = []

    def opened(scenario="still", rig=small_rig, **options):
        operators.append(Operator(settings, Setup(rig=rig, scenario=scenario) if rig else None, **options))
        return operators[-1]

    yield opened
    for operator in operators:
        operator.window.close()
        operator.window.deleteLater()


@pytest.fixture
def operator(open_window):
    return open_window()
