"""Checks that an axis does what it is told."""

from collections import deque

from gimbal.safety.axis import AxisGate

_STRAY = 0.5  # degrees of motion that no command explains
_OVERSPEED = 4.0  # an uncalibrated speed table may be wrong by less than this factor
_STALL = 1.0  # degrees commanded without any motion
_MOVED = 0.05
_WINDOW_S = 2.0


class FollowingCheck:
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
        if _OVERSPEED * down - _STRAY <= moved <= _OVERSPEED * up + _STRAY:
            return None
        if moved * (down + up) < 0:
            return f"The {self._name} axis is reversed: it turns against its command. Check the drive's direction."
        return f"The {self._name} axis moved {moved:+.1f}°, far more than it was told to. Check the drive's scaling."

    def _stalled(self, time: float, angle: float) -> str | None:
        if self._last_move is None or abs(angle - self._last_move[1]) > _MOVED:
            self._last_move = time, angle, sum(self._travel.totals(time))
        moved_at, _, commanded = self._last_move
        due = time - self._lag
        if due > moved_at and abs(sum(self._travel.totals(due)) - commanded) > _STALL:
            return f"The {self._name} axis is stalled: it does not follow its command. Check the drive and the cables."
        return None
