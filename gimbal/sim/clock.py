"""Time as the station sees it: the real thing, or a count that moves only when someone waits."""

import math
import time
from collections.abc import Callable
from typing import Protocol


class Clock(Protocol):
    def now(self) -> float: ...

    def sleep(self, seconds: float) -> None: ...


class RealClock:
    def now(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        time.sleep(max(seconds, 0.0))


class SteppedClock:
    """For lock-step runs, which go as fast as the CPU allows and repeat exactly."""

    def __init__(self, start: float = 0.0) -> None:
        self._now, self._alarm_at = start, math.inf
        self._ring: Callable[[], object] = lambda: None

    def now(self) -> float:
        return self._now

    def sleep(self, seconds: float) -> None:
        until = self._now + max(seconds, 0.0)
        if self._alarm_at <= until:
            self._now, self._alarm_at = max(self._now, self._alarm_at), math.inf
            self._ring()
        self._now = until

    def set_alarm(self, time: float, ring: Callable[[], object]) -> None:
        """Calls `ring` at that time if a sleep passes it. It takes the place of any earlier alarm."""
        self._alarm_at, self._ring = time, ring
