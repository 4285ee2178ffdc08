"""Slow work, kept off the thread that polls the Station."""

import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from PyQt6.QtCore import QObject, QTimer

from drivers import DeviceError
from gimbal.errors import InputError

Result = TypeVar("Result")


def in_background(
    owner: QObject, work: Callable[[], Result], done: Callable[[Result], object], failed: Callable[[str], object]
) -> None:
    """Runs `work` in a thread, then `done` or `failed` in the window's, unless the owner has gone."""
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            if not isinstance(error, InputError | DeviceError | OSError):
                traceback.print_exc()
            outcome.set_exception(error)

    def collect() -> None:
        if outcome.done():
            timer.stop()
            timer.deleteLater()
            failed(str(error)) if (error := outcome.exception()) else done(outcome.result())

    timer = QTimer(owner)
    timer.timeout.connect(collect)
    timer.start(10)
    threading.Thread(target=run, daemon=True).start()
