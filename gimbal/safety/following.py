"""Checks that an axis does what it is told."""

import math
from collections import deque

from gimbal.safety.axis import AxisGate

FIRST_MOTION = "first motion"
_PROOF_SPEED = 1.0
_PROOF_TRAVEL = 0.3  # degrees
_STALL = 1.0  # degrees commanded without any motion
_MOVED = 0.05
_WINDOW_S = 2.0


class FollowingCheck:
    _slack = 0.5  # degrees of motion that no command explains
    _misscale = 4.0  # an uncalibrated speed table may be wrong by less than this factor

    def __init__(self, name: str, axis: AxisGate) -> None:
        self._name, self._travel = name, axis.travel
        self._lag = 2 * axis.lag + 0.2  # generous: this also runs before the delays are calibrated
        self._recent: deque[tuple[float, float]] = deque()
        self._last_move: tuple[float, float, float] | None = None  # time, angle, and net travel commanded by then

    def forget(self) -> None:
        """A disabled axis may be turned by hand."""
        self._recent.clear()
        self._last_move = None

    def problem(self, time: float, angle: float) -> str | None:
        self._recent.append((time, angle))
        while time - self._recent[0][0] > _WINDOW_S:
            self._recent.popleft()
        return self._stray(angle) or self._stalled(time, angle)

    def _stray(self, angle: float) -> str | None:
        then, start = self._recent[0]
        down, up = self._travel.between(then - self._lag, float("inf"))
        moved = angle - start
        if self._misscale * down - self._slack <= moved <= self._misscale * up + self._slack:
            return None
        if moved * (down + up) < 0:
            return f"The {self._name} axis is reversed: it turns against its command. Check the drive's direction."
        return self._misscaled(moved, "more")

    def _misscaled(self, moved: float, how: str) -> str:
        return f"The {self._name} axis moved {moved:+.1f}°, far {how} than it was told to. Check the drive's scaling."

    def _stalled(self, time: float, angle: float) -> str | None:
        if self._last_move is None or abs(angle - self._last_move[1]) > _MOVED:
            self._last_move = time, angle, sum(self._travel.totals(time))
        moved_at, _, commanded = self._last_move
        due = time - self._lag
        if due > moved_at and abs(sum(self._travel.totals(due)) - commanded) > _STALL:
            return f"The {self._name} axis is stalled: it does not follow its command. Check the drive and the cables."
        return None


class FirstMotion(FollowingCheck):
    """Holds an axis to a crawl, under a stricter check, until it has gone the right way by about the right amount."""

    _slack = 0.25

    def __init__(self, name: str, axis: AxisGate) -> None:
        super().__init__(name, axis)
        self._crawl = max(_PROOF_SPEED, axis.levels.slowest)
        self._misscale = self._misscale if axis.levels.count else 2.0
        self.passed = False

    def allowed(self, speed: float) -> float:
        return math.copysign(min(abs(speed), self._crawl), speed)

    def problem(self, time: float, angle: float) -> str | None:
        if problem := super().problem(time, angle):
            return problem
        then, start = self._recent[0]
        told = sum(self._travel.between(then, time))
        gone = (angle - start) * math.copysign(1, told)
        self.passed = min(abs(told), gone) >= _PROOF_TRAVEL and 1 / self._misscale <= gone / abs(told) <= self._misscale
        due = abs(sum(self._travel.between(then, max(time - self._lag, then))))
        if self.passed or due <= _STALL or gone <= _MOVED:
            return None
        if gone < due / self._misscale or gone > abs(told) * self._misscale:
            return self._misscaled(angle - start, "less" if gone < due else "more")
        return None
