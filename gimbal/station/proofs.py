"""Remembers which axes have passed their first motion, so that a launch is not met at a crawl."""

import hashlib
import threading
from contextlib import suppress
from pathlib import Path

import platformdirs

from gimbal.rig import HeadRig


class Proofs:
    """A proof holds for as long as the driver's settings and the axis's speed table stay the same."""

    def __init__(self, head: HeadRig) -> None:
        folder = platformdirs.user_state_path("gimbal") / "first-motion"
        facts = (f"{number} {head.driver} {head.settings!r} {axis.speeds}" for number, axis in enumerate(head.axes))
        self._marks = [folder / hashlib.sha256(text.encode()).hexdigest()[:16] for text in facts]

    def passed(self, axis: int) -> bool:
        return self._marks[axis].is_file()

    def record(self, axis: int, *, passed: bool) -> None:
        threading.Thread(target=_set, args=(self._marks[axis], passed)).start()  # a busy disk must not hold up the loop


def _set(mark: Path, present: bool) -> None:
    with suppress(OSError):  # then the next run proves the axis again
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.touch() if present else mark.unlink()
