"""Keeps the count of a cable wrap from one run to the next, for heads that report azimuth modulo 360°."""

import hashlib
import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import platformdirs

from gimbal.errors import InputError
from gimbal.storage.files import write_atomically

_SAVE_EVERY = 10.0  # degrees
_RUN_ON = 90.0  # after a crash; a head that is further from where we left it was moved by someone else


class Turns:
    def __init__(self, address: str) -> None:
        name = hashlib.sha256(address.encode()).hexdigest()[:16]
        self._path = platformdirs.user_state_path("gimbal") / f"azimuth-v1-{name}.txt"
        self._writer = ThreadPoolExecutor(1)  # a busy disk must not hold up a stop
        self._offset: float | None = None
        self._saved = math.inf

    def counted(self, azimuth: float) -> float:
        """A new driver's azimuth, which starts in a turn that it guessed, moved to the turn where we left the head."""
        if self._offset is None:
            self._offset = self._missed_turns(azimuth)
        azimuth += self._offset
        if abs(azimuth - self._saved) > _SAVE_EVERY:
            self._saved = azimuth
            self._writer.submit(self._save, azimuth)
        return azimuth

    def close(self) -> None:
        self._writer.shutdown()

    def _missed_turns(self, azimuth: float) -> float:
        with suppress(OSError, ValueError):
            away = float(self._path.read_text()) - azimuth
            if abs(math.remainder(away, 360)) < _RUN_ON:
                return 360.0 * round(away / 360)
        return 0.0

    def _save(self, azimuth: float) -> None:
        with suppress(OSError, InputError):  # then the next driver's guess stands
            self._path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._path, f"{azimuth:.2f}\n")
