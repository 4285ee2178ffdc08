"""The head as the Station sees it: a link, the gate in front of it, and the checks on what comes back."""

import math

from drivers import HeadCommand, HeadState
from drivers.heads.none import CANNOT_MOVE
from gimbal import geometry
from gimbal.messages.orders import COMMAND_LIFETIME_S, Order
from gimbal.platform.clocks import asleep_s
from gimbal.rig import KeepOut, Pair, Rig
from gimbal.safety.cones import holding
from gimbal.safety.detour import Detour
from gimbal.safety.following import FIRST_MOTION, FirstMotion, FollowingCheck
from gimbal.safety.gate import AXES, Gate
from gimbal.station.keeper import LAPSED
from gimbal.station.link import Link
from gimbal.station.proofs import Proofs
from gimbal.station.sun_guard import SunGuard
from gimbal.station.supervisor import Trouble

_ENABLE_S = 3.0
_STALE_S = 1.5
_AT_REST_S, _AT_REST = 0.04, 0.05  # a head that turns less than these degrees in this time is at rest
RUNS_ON = (
    "This head keeps its last speed if its cable is cut or the computer fails. Give it end stops or limits in its "
    "drives, then write has_own_limits = true under [head] in the rig file."
)


class Drive:
    def __init__(self, rig: Rig, link: Link) -> None:
        self._link = link
        self.gate, self.detour, self.sun = Gate(rig), Detour(rig), SunGuard(rig)
        unguarded = rig.head.runs_on and not rig.head.has_own_limits
        self.arming_refusal = CANNOT_MOVE if rig.head.absent else RUNS_ON if unguarded else None
        self._proofs = Proofs(rig.head) if rig.reports_position and not rig.simulated else None
        self._checks = [self._check(axis, not self._proofs or self._proofs.passed(axis)) for axis in (0, 1)]
        self.state: HeadState | None = None  # None while the link is down
        self.command, self.limited_by = HeadCommand(), ""
        self._hiccup: str | None = None  # stands until the head is known to be disabled
        self._adrift: HeadState | None = None  # after a lost link, the report that shows it may still be turning
        self._latched: str | None = None  # what we found wrong ourselves, which stands until `reset`
        self._armed_at: float | None = None
        self._running = False  # armed, and the head has confirmed it
        self._resets = 0
        self._reported_at = self._sent_at = -math.inf
        self._asleep_s = asleep_s()
        _warm_up(rig)

    @property
    def cones(self) -> tuple[KeepOut, ...]:
        return self.sun.cones

    def poll(self) -> list[HeadState]:
        """The reports that are new since the last call."""
        fresh = []
        for state, problem in self._link.poll():
            before, self.state = self.state, state
            if state and self._hiccup and (not before or self._adrift):
                self._await_rest(state)
            cleared = state and not state.enabled and not self._adrift and self._armed_at is None
            self._hiccup = problem or (None if cleared else self._hiccup)
            if state and state.time > self._reported_at:
                self._observe(state)
                fresh.append(state)
            elif state and before and state.sent_time != before.sent_time:
                fresh.append(state)  # the same angles, but new speeds have gone out
        return fresh

    def trouble(self, now: float) -> Trouble | None:
        slept, self._asleep_s = -self._asleep_s + (total := asleep_s()) > 1.0, total
        if self._armed_at is not None:
            if now - self._sent_at >= COMMAND_LIFETIME_S:
                self._hiccup = self._hiccup or LAPSED
            if self.state and not (self._hiccup or self.state.fault):
                self._check_enabled(self.state, now, self._armed_at)
        if slept and (self._armed_at is not None or self._hiccup):
            self._latched = "The computer was asleep. Reset, then arm."
        if self.state and self.state.fault:
            return Trouble(f"{self.state.fault.rstrip('.')}. Mend the cause, then reset.")
        if self._latched:
            return Trouble(self._latched)
        return Trouble(self._hiccup, passing=True) if self._hiccup else None

    def reset(self) -> None:
        self._latched = None
        self._resets += 1

    def send(
        self, wanted: Pair | None, lens: Pair, *, armed: bool, trigger: bool, now: float, focus_m: float | None = None
    ) -> None:
        """Passes `wanted` through the gate to the head. None stops it without a ramp."""
        if armed != (self._armed_at is not None):
            self._armed_at, self._running = now if armed else None, False
        if self.sun.due(now):
            self.sun.refresh(now, self.gate.resting_angles())
            self.gate.keep_out(self.cones)
            self.detour.keep_out(self.cones)
        across, up = self._crawling(wanted) if wanted and self._running else (math.nan, math.nan)
        held = FIRST_MOTION if wanted and self._running and (across, up) != tuple(wanted) else ""
        across, up = self.gate.admit(float(across), float(up), float(now))
        self.command = HeadCommand(azimuth_speed=across, pitch_speed=up, trigger=trigger)
        self.limited_by, self._sent_at = self.gate.limited_by(self.cones) or held, now
        if lens[0] < 0 and self.sun.forbids_widening(self.gate.resting_angles()):
            lens, self.limited_by = (0.0, lens[1]), "keep-out: the sun"
        self._link.send(Order(self.command, armed, now + COMMAND_LIFETIME_S, self._resets, lens, focus_m))

    def _check(self, axis: int, proved: bool) -> FollowingCheck:
        return (FollowingCheck if proved else FirstMotion)(AXES[axis], self.gate.axes[axis])

    def _crawling(self, wanted: Pair) -> Pair:
        pairs = zip(self._checks, wanted, strict=True)
        across, up = (check.allowed(speed) if isinstance(check, FirstMotion) else speed for check, speed in pairs)
        return across, up

    def _set_proved(self, axis: int, proved: bool) -> None:
        if self._proofs:
            self._checks[axis] = self._check(axis, proved)
            self._proofs.record(axis, passed=proved)

    def _await_rest(self, state: HeadState) -> None:
        """A head without a watchdog has run on, and the gate must not take over until it has braked."""
        last, angles = self._adrift, (state.azimuth or 0.0, state.pitch or 0.0)
        if not last or math.dist(angles, (last.azimuth or 0.0, last.pitch or 0.0)) > _AT_REST:
            self._adrift = state
        elif state.time - last.time >= _AT_REST_S:
            self._adrift = None

    def _observe(self, state: HeadState) -> None:
        self._reported_at, self.gate.homed = state.time, state.homed
        if state.azimuth is not None and state.pitch is not None:
            self.gate.observe(float(state.time), float(state.azimuth), float(state.pitch))
        for axis, (check, angle) in enumerate(zip(self._checks, (state.azimuth, state.pitch), strict=True)):
            if angle is None or not (self._running and state.enabled) or self._hiccup or self._latched or state.fault:
                check.forget()
            elif problem := check.problem(float(state.time), angle):
                self._latched = f"{problem} Then reset."
                self._set_proved(axis, False)
            elif isinstance(check, FirstMotion) and check.passed:
                self._set_proved(axis, True)

    def _check_enabled(self, state: HeadState, now: float, armed_at: float) -> None:
        if self._running and not state.enabled:
            self._latched = "The head disabled itself. Check its emergency stop and drives, then reset."
        elif not state.enabled and now - armed_at > _ENABLE_S:
            self._latched = "The head did not enable. Check its emergency stop and drives, then reset."
        elif now - max(self._reported_at, armed_at) > _STALE_S:
            self._latched = "The head's reports have stopped changing. Check its controller, then reset."
        # A report from before the last disarming may still say enabled.
        self._running = state.enabled and (self._running or state.time >= armed_at)


def _warm_up(rig: Rig) -> None:
    """Compiles or loads now what a moving head must not wait for."""
    gate = Gate(rig)
    gate.observe(0.0, 0.0, 0.0)
    gate.admit(0.0, 0.0, 0.0)
    gate.resting_angles()
    Detour(rig).towards((0.0, 0.0), (0.0, 0.0))
    gate.axes[0].approach_speed(1.0, 1.0, 0.0)
    FirstMotion("", gate.axes[0]).problem(0.0, 0.0)
    holding([KeepOut(azimuth=0, pitch=0, radius=1)], geometry.wrap(0.0), 0.0)
