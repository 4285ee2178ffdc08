"""Moves the head for a routine, through the Station, and keeps a log of what was sent and reported."""

import math
from collections.abc import Callable

import numpy as np

from drivers import DeviceError, Frame, HeadState
from gimbal.rig import Pair
from gimbal.station.requests import Arm, Jog, Stop
from gimbal.station.routine import Routine
from gimbal.station.station import Station

STILL = (0.0, 0.0)
_NO_VIDEO_S = 2.0


def along(axis: int, speed: float) -> Pair:
    return (0.0, speed) if axis else (speed, 0.0)


class Mover:
    """For a routine to `yield from`. It starts with `begin`."""

    def __init__(self, station: Station, *, video: bool) -> None:
        self.station, self.rig, self.now = station, station.rig, station.clock.now
        self.on_frame: Callable[[Frame], None] | None = None
        self.commands: list[tuple[float, float, float]] = []  # time and both speeds, whenever they change
        self.reports: list[HeadState] = []
        self.sent, self.limited_by = STILL, ""
        self._video, self._armed = video, False
        self._travel = np.zeros(2)  # commanded, up to the last change

    def begin(self) -> Routine[None]:
        yield from self.disarm()
        yield from self.station.ready(video=self._video)
        self._frame_at, self.home = self.now(), self.station.drive.gate.resting_angles()

    def arm(self) -> Routine[None]:
        yield None
        yield Arm()
        self._armed, self._frame_at = True, self.now()
        # The Station faults a head that does not enable.
        armed_at, head = self.now(), lambda: self.station.head
        yield from self.run(
            STILL, math.inf, lambda: bool((state := head()) and state.enabled and state.time > armed_at)
        )

    def disarm(self) -> Routine[None]:
        """Also comes before any long computation, which could hold up the loop."""
        self._armed = False
        yield Stop()
        self._log(self.now(), STILL)

    def run(self, speeds: Pair, seconds: float, until: Callable[[], bool] = lambda: False) -> Routine[bool]:
        """Asks for these speeds for this long. True if `until` ended it early."""
        end = self.now() + seconds
        while self.now() < end:
            yield from self._cycle(speeds)
            if until():
                return True
        return False

    def next_frame(self, speeds: Pair = STILL, exposed_after: float = -math.inf) -> Routine[Frame]:
        feed, before = self.station.feed, self.station.feed.newest
        while (frame := feed.newest) is None or frame is before or frame.time < exposed_after:
            yield from self._cycle(speeds)
        return frame

    def commanded(self, time: float | None = None) -> np.ndarray:
        """Degrees that each axis had been told to go by this time, or by now."""
        if time is None:
            return self._travel + np.multiply(self.sent, self.now() - self.commands[-1][0])
        log = np.array(self.commands)
        return np.diff(np.minimum(np.append(log[:, 0], time), time)) @ log[:, 1:]

    def on_the_wire(self) -> np.ndarray:
        """Like `commands`, but as they really went out where a slow line skips some and holds others back."""
        changes = {(r.sent_time, r.sent_azimuth_speed, r.sent_pitch_speed) for r in self.reports if r.sent_time}
        later = [change for change in np.array(sorted(changes), float) if change[0] > self.commands[0][0]]
        return np.array([self.commands[0], *later] if later else self.commands)

    def offset(self) -> np.ndarray:
        """Degrees from the start to where the head would come to rest."""
        here = self.station.drive.gate.resting_angles()
        return np.subtract(here, self.home) if here and self.home else self.commanded()

    def roomier_side(self, axis: int) -> float:
        low, high = self.rig.head.axes[axis].travel
        return -1.0 if self.home and high - self.home[axis] < self.home[axis] - low else 1.0

    def level_near(self, axis: int, speed: float) -> float:
        """The nearest speed above zero that the axis can run at."""
        spec = self.rig.head.axes[axis]
        levels = self.rig.head.speed_levels(spec)[1:]
        return float(levels[np.abs(levels - speed).argmin()]) if len(levels) else min(speed, spec.max_speed)

    def go_home(self, speed: float) -> Routine[None]:
        for axis in range(2):
            yield from self._return(axis, self.level_near(axis, speed))
        yield from self.run(STILL, 0.05)

    def _return(self, axis: int, speed: float) -> Routine[None]:
        away = self.offset()[axis]
        yield from self.run(
            along(axis, -math.copysign(speed, away)), 4 * abs(away) / speed, lambda: away * self.offset()[axis] <= 0
        )

    def _cycle(self, speeds: Pair) -> Routine[None]:
        station = self.station
        if self._armed and not station.mode.armed:
            raise DeviceError(station.message or "The head was disarmed.")
        yield Jog(*speeds)
        cycle = yield None
        self._log(cycle.time, (cycle.command.azimuth_speed, cycle.command.pitch_speed))
        self.reports += cycle.reports
        self.limited_by = cycle.limited_by
        if cycle.frame:
            self._frame_at = cycle.time
            if self.on_frame:
                self.on_frame(cycle.frame)
        elif self._video and cycle.time - self._frame_at > _NO_VIDEO_S + 2 * self.rig.camera.period:
            raise DeviceError(station.feed.problem or "No video is arriving.")

    def _log(self, time: float, speeds: Pair) -> None:
        if self.commands and speeds == self.sent:
            return
        if self.commands:
            self._travel += np.multiply(self.sent, time - self.commands[-1][0])
        self.commands.append((time, *speeds))
        self.sent = speeds
