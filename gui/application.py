"""Brings the window up, and keeps it up."""

import gc
import os
import signal
import sys
from pathlib import Path

import cv2
from PyQt6.QtCore import QSettings, QTimer
from PyQt6.QtWidgets import QApplication

from gimbal.errors import InputError
from gimbal.platform.log import internal_error
from gimbal.station.calls import Hello
from gimbal.station.setup import Setup
from gui import theme
from gui.choice import Choice
from gui.gamepad import Gamepad
from gui.session import Session
from gui.window import MainWindow


def new_application() -> QApplication:
    if not any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")):
        raise InputError("there is no display to open a window on; gimbal-run works without one")
    for name in ("QT_QPA_PLATFORM_PLUGIN_PATH", "QT_QPA_FONTDIR"):  # importing cv2 points them at its own Qt 5
        os.environ.pop(name, None)
    cv2.setNumThreads(1)  # the other core is the control loop's
    application = QApplication(["gimbal-gui"])
    theme.apply(application)
    return application


def user_settings() -> QSettings:
    return QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "gimbal", "window")


def open_window(
    session: Session,
    choice: Choice,
    setup: Setup | None,
    hello: Hello | None,
    recording: Path | None = None,
    fps: float | None = None,
) -> MainWindow:
    """Takes over a Station that has lost its window and suits `hello`, or else starts the one that was asked for."""
    window = MainWindow(session, user_settings(), choice, Gamepad())
    if not (hello and session.take_over(hello)) and setup:
        window.station.setup.launch(setup)
    if recording:
        window.open_recording(recording, fps)
    window.show()
    return window


def run(application: QApplication, window: MainWindow) -> None:
    # PyQt aborts on an uncaught exception, which would take the stop button away in the middle of a shot.
    sys.excepthook = lambda _kind, error, _trace: window.session.told.emit(internal_error("The window", error))
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: QTimer.singleShot(0, window.close))
    gc.freeze()
    application.exec()
