"""How far an axis has been told to go."""

from bisect import bisect_right

_KEPT_S = 20.0


class Travel:
    """Running totals of one axis's commands. Each direction counts apart, so that they bound the true motion."""

    def __init__(self, max_acceleration: float) -> None:
        self._acceleration = max_acceleration
        self.command = 0.0
        self.speed = 0.0  # of a drive that follows the commands at its acceleration limit
        self._times: list[float] = []
        self._totals: list[tuple[float, float]] = []

    def advance(self, now: float) -> None:
        """Accounts for the standing command up to `now`."""
        down, up = self._totals[-1] if self._totals else (0.0, 0.0)
        elapsed = now - self._times[-1] if self._times else 0.0
        if self._times and elapsed <= 0:
            return
        before, most = self.speed, self._acceleration * elapsed
        self.speed += max(-most, min(most, self.command - before))
        self._times.append(now)
        self._totals.append((down + min(before, self.speed, 0) * elapsed, up + max(before, self.speed, 0) * elapsed))
        if now - self._times[0] > 2 * _KEPT_S:
            keep = bisect_right(self._times, now - _KEPT_S) - 1
            del self._times[:keep], self._totals[:keep]

    def totals(self, time: float) -> tuple[float, float]:
        """Degrees commanded downwards (negative) and upwards until `time`."""
        after = bisect_right(self._times, time)
        if after in (0, len(self._times)):
            return self._totals[min(after, len(self._times) - 1)] if self._totals else (0.0, 0.0)
        share = (time - self._times[after - 1]) / (self._times[after] - self._times[after - 1])
        (down, up), (next_down, next_up) = self._totals[after - 1], self._totals[after]
        return down + share * (next_down - down), up + share * (next_up - up)

    def since(self, time: float) -> tuple[float, float]:
        (down, up), (now_down, now_up) = self.totals(time), self.totals(float("inf"))
        return now_down - down, now_up - up
