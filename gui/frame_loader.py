"""Frames for the desk's picture. A video's are decoded in a thread, which skips to the one last asked for."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from PyQt6.QtCore import QObject, pyqtSignal

from drivers import Frame
from gimbal.analysis.reel import Reel
from gimbal.errors import InputError
from gimbal.platform.log import internal_error

Loaded = Callable[[int, Frame | None, str], object]  # a position, and its frame or why there is none


class FrameLoader(QObject):
    _arrived = pyqtSignal(int, object, str)

    def __init__(self, reel: Reel, loaded: Loaded) -> None:
        super().__init__()
        self._reel, self._loaded, self._thread = reel, loaded, ThreadPoolExecutor(1)
        self._wanted, self.busy, self._closed = 0, False, False
        self._arrived.connect(self._hand_over)

    def load(self, position: int) -> None:
        self._wanted = position
        if self._reel.recording:  # its frames need no decoding
            self._loaded(position, *self._read(position))
        elif not self.busy:
            self.busy = True
            self._thread.submit(self._decode, position)

    def close(self) -> None:
        self._closed = True
        self._thread.submit(self._reel.close)
        self._thread.shutdown(wait=False)

    def _decode(self, position: int) -> None:
        """While the slider is dragged, it gives the frame that it has got to. At rest, only the exact one."""
        for reached in (*self._reel.on_the_way_to(position), position):
            outcome = self._read(reached)
            if self._wanted != position:
                break
        with suppress(RuntimeError):  # the window has gone
            self._arrived.emit(reached, *outcome)

    def _hand_over(self, position: int, frame: Frame | None, problem: str) -> None:
        self.busy = False
        if not self._closed:
            if position != self._wanted:
                self.load(self._wanted)
            self._loaded(position, frame, problem)

    def _read(self, position: int) -> tuple[Frame | None, str]:
        try:
            frame = self._reel.frame(position)
        except InputError:
            return None, "This frame cannot be read from the disk"
        except Exception:
            return None, internal_error("Reading a frame")
        return frame, "" if frame else "This frame was not recorded"
