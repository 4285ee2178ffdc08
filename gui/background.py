"""Slow work, kept off the thread that polls the Station."""

from collections.abc import Callable
from typing import TypeVar

from PyQt6.QtCore import QObject, QTimer

from drivers import DeviceError
from gimbal.errors import InputError
from gimbal.platform.log import internal_error
from gimbal.platform.processes import in_thread

Result = TypeVar("Result")


def in_background(
    owner: QObject, work: Callable[[], Result], done: Callable[[Result], object], failed: Callable[[str], object]
) -> None:
    """Runs `work` in a thread, then `done` or `failed` in the window's, unless the owner has gone."""
    outcome = in_thread(work)

    def collect() -> None:
        if not outcome.done():
            return
        timer.stop()
        timer.deleteLater()
        if not (error := outcome.exception()):
            done(outcome.result())
        else:
            failed(
                str(error) if isinstance(error, InputError | DeviceError | OSError) else internal_error("That", error)
            )

    timer = QTimer(owner)
    timer.timeout.connect(collect)
    timer.start(10)
