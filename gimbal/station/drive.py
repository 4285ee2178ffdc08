"""The head as the Station sees it: a link, the gate in front of it, and the checks on what comes back."""

import time
from collections.abc import Callable

from drivers import HeadCommand, HeadState
from gimbal.rig import Pair, Rig
from gimbal.safety.axis import COMMAND_LIFETIME_S
from gimbal.safety.cones import keep_outs
from gimbal.safety.following import FollowingCheck
from gimbal.safety.gate import AXES, Gate, Passed
from gimbal.station.keeper import Order
from gimbal.station.link import Link

_ENABLE_S = 3.0
_STALE_S = 1.5
_SUN_S = 2.0  # the sun moves 0.008° in this time


class Drive:
    def __init__(self, rig: Rig, link: Link, now: Callable[[], float]) -> None:
        self._rig, self._link, self._now = rig, link, now
        self.gate = Gate(rig)
        self._checks = [FollowingCheck(name, axis) for name, axis in zip(AXES, self.gate.axes, strict=True)]
        self.state: HeadState | None = None  # None while the link is down
        self.command = HeadCommand()
        self._link_problem: str | None = None
        self._latched: str | None = None  # what we found wrong ourselves, which stands until `reset`
        self._armed_at: float | None = None
        self._running = False  # armed, and the head has confirmed it
        self._resets = 0
        self._reported_at = -float("inf")
        self._cones_at = -float("inf")
        self._focal_length_mm: float | None = None

    @property
    def problem(self) -> str | None:
        if self.state and self.state.fault:
            return f"{self.state.fault.rstrip('.')}. Mend the cause, then reset."
        return self._latched or self._link_problem

    def poll(self) -> list[HeadState]:
        """The reports that are new since the last call."""
        fresh = []
        if reports := self._link.poll():
            self._link_problem = next((report.problem for report in reports if report.problem), None)
        for state, _ in reports:
            before, self.state = self.state, state
            if state and state.time > self._reported_at:
                self._reported_at = state.time
                self.gate.observe(state)
                self._check_following(state)
                fresh.append(state)
            elif state and before and state.sent_time != before.sent_time:
                fresh.append(state)  # the same angles, but new speeds have gone out
        if self._armed_at is not None and self.state and not self.problem:
            self._check_enabled(self.state, self._now() - self._armed_at)
        return fresh

    def arm(self) -> None:
        self._armed_at, self._running = self._now(), False

    def disarm(self) -> None:
        self._armed_at, self._running = None, False

    def reset(self) -> None:
        self._latched = None
        self._resets += 1

    def zoom(self, focal_length_mm: float | None) -> None:
        """A wider field must stay further from the sun."""
        if focal_length_mm != self._focal_length_mm:
            self._focal_length_mm, self._cones_at = focal_length_mm, -float("inf")

    def send(self, wanted: Pair | None, trigger: bool) -> Passed:
        """Passes `wanted` through the gate to the head. None stops it without a ramp."""
        now = self._now()
        if now - self._cones_at > _SUN_S:
            # The wall clock each time: ours stands still while the computer sleeps.
            self.gate.cones, self._cones_at = keep_outs(self._rig, time.time(), self._focal_length_mm), now
        passed = self.gate.admit(wanted, now) if wanted and self._running else self.gate.stop(now)
        self.command = HeadCommand(azimuth_speed=passed.speeds[0], pitch_speed=passed.speeds[1], trigger=trigger)
        self._link.send(Order(self.command, self._armed_at is not None, now + COMMAND_LIFETIME_S, self._resets))
        return passed

    def _check_following(self, state: HeadState) -> None:
        for check, angle in zip(self._checks, (state.azimuth, state.pitch), strict=True):
            if angle is None or not (self._running and state.enabled) or self.problem:
                check.forget()
            elif problem := check.problem(state.time, angle):
                self._latched = f"{problem} Then reset."

    def _check_enabled(self, state: HeadState, armed_for: float) -> None:
        if self._running and not state.enabled:
            self._latched = "The head disabled itself. Check its emergency stop and drives, then reset."
        elif not state.enabled and armed_for > _ENABLE_S:
            self._latched = "The head did not enable. Check its emergency stop and drives, then reset."
        elif min(self._now() - self._reported_at, armed_for) > _STALE_S:
            self._latched = "The head's reports have stopped changing. Check its controller, then reset."
        # A report from before the last disarming may still say enabled.
        self._running = state.enabled and (self._running or state.time >= self._now() - armed_for)
