"""Who has the head: a pure state machine, which live running and replay share.

Requests, the head's condition and the tracker's status go in. The mode, an intent, events and actions come out.
"""

import math
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

from drivers import DeviceError
from gimbal.errors import InputError
from gimbal.messages.modes import Mode
from gimbal.messages.telemetry import Event, EventKind
from gimbal.rig import Pair
from gimbal.station import requests as r

AFTERMATH_S = 10.0  # a shot is over once the head has had nothing to do for this long
CUE_PATIENCE_S = 10.0  # the head rests this long for a bad cue to mend, and then waits for the operator


class Trouble(NamedTuple):
    text: str
    passing: bool = False  # it may clear by itself, and does not put the drives in doubt


class Intent(Enum):
    STOP = auto()  # at once
    MANUAL = auto()  # as `Supervisor.manual` says, which may be to rest
    HOLD = auto()  # keep the speed
    FOLLOW = auto()


class Action(Enum):
    """What the Supervisor's surroundings must do."""

    RELEASE = auto()
    END_ACQUISITION = auto()
    DROP_CUE = auto()
    RESUME = auto()
    HAND_BACK = auto()  # an override has ended
    LOCK = auto()  # the head follows a new target, and sees it
    BEGIN_SHOT = auto()
    END_SHOT = auto()


@dataclass(frozen=True)
class Manual:
    jog: Pair = (0.0, 0.0)
    jog_until: float = math.inf
    goal: Pair | None = None


class Supervisor:
    def __init__(self, resume_within_s: float) -> None:
        self.mode, self.manual = Mode.DISARMED, Manual()
        self.trouble: Trouble | None = None
        self.overriding = False  # a jog has taken over from following, which goes on when it ends
        self.acquiring = self.selecting = False
        self.cueing = False  # the operator has asked for the cue to be followed
        self._cue_failed_at: float | None = None
        self.events: list[Event] = []
        self.actions: list[Action] = []
        self._resume_within_s = resume_within_s
        self._resume_by: float | None = None  # while a hiccup lasts that the shot may outlive
        self._resume_following = False  # it was following, and not only waiting to acquire
        self._kept = self._locked = False  # there is a target; the head has followed and seen it
        self._status = "lost"
        self._old_target_stands = False  # it was being followed when a selection began
        self._homed, self._blind, self._hard_stop = True, False, False
        self._said = ""
        self._commanded_at = -math.inf
        self._shot_active_at: float | None = None

    @property
    def has_target(self) -> bool:
        return self._kept or self.selecting

    @property
    def engaged(self) -> bool:
        """The head follows a target, or will do so again without being asked."""
        waiting = self.mode.armed and self.acquiring
        return self.mode.following or self.overriding or waiting or self._resume_by is not None

    @property
    def message(self) -> str:
        """The fault, or the last thing that the operator should know."""
        return self.trouble.text if self.trouble else self._said

    def note(self, now: float, kind: EventKind, text: str, request: r.Request | None = None) -> None:
        self.events.append(Event(now, kind, text, request))
        if kind in ("refused", "notice"):
            self._said = text

    def check(self, request: r.Request) -> None:
        """Raises if the request does not suit the present state."""
        steers = isinstance(request, r.GoTo | r.GoToPlace | r.Resume) or request == r.FollowCue()
        moves = steers or (isinstance(request, r.Jog) and request != r.Jog())
        hiccup = self._resume_by is not None
        if self.trouble and (moves or isinstance(request, r.Arm) or (isinstance(request, r.Acquire) and not hiccup)):
            raise DeviceError(self.trouble.text)
        if moves and not self.mode.armed:
            raise InputError("Arm the head first.")
        if not self._homed and (steers or isinstance(request, r.Select | r.Acquire)):
            raise InputError("The head is not homed. Home it on its own controller first.")
        if isinstance(request, r.Resume) and not self.has_target:
            raise InputError("There is no target to resume. Select one.")

    def take(self, request: r.Request, now: float) -> None:
        """A request that has passed `check`."""
        repeated = isinstance(request, r.Jog) and (request.azimuth_speed, request.pitch_speed) == self.manual.jog
        match request:
            case r.Arm() if self.mode == Mode.DISARMED:
                self._enter(Mode.MANUAL, now)
                self._said = "Armed. Resume to follow the target." if self.has_target else ""
            case r.Stop():
                self._stand_down()
                self._enter(Mode.FAULT if self.trouble else Mode.DISARMED, now)
            case r.Jog():
                self._jog((request.azimuth_speed, request.pitch_speed), now)
            case r.GoTo():
                self._halt(now)
                self.manual = Manual(goal=(request.azimuth, request.pitch))
            case r.Select():
                following = self.mode.following or self.overriding or self._resume_following
                self._old_target_stands = self._old_target_stands if self.selecting else following
                self.selecting, self._said = True, ""
                self._follow(now)
            case r.Acquire() | r.CancelAcquire():
                self.acquiring = isinstance(request, r.Acquire)
                self._resume_by = self._resume_by if self.acquiring or self._resume_following else None
            case r.Release():
                self._forget_target(now)
            case r.Resume() if not self.mode.following:
                self.actions.append(Action.RESUME)
                self._status, self._said = "coasting", ""
                self._follow(now)
            case r.FollowCue(on=True):
                self.cueing, self._cue_failed_at, self._said = True, None, ""
                self._status = "cued" if self._status == "lost" else self._status
                self._follow(now)
            case r.FollowCue() if self.cueing:
                self._end_cueing()
                if not self.selecting and (not self._kept or self._status == "lost"):
                    self._halt(now)
        if not repeated:
            self.note(now, "request", repr(request), request)

    def head_is(self, trouble: Trouble | None, homed: bool, now: float) -> None:
        """Call before each `intent`."""
        before, self.trouble, self._homed = self.trouble, trouble, homed
        if trouble and trouble != before:
            self._fail(trouble, now)
        if self._resume_by is not None and now > self._resume_by:
            self._stand_down()
            self.note(now, "notice", f"The head was stopped for over {self._resume_within_s:g} s, so it waits for you.")
        if not homed and (self.engaged or self.manual.goal):
            self._interrupt("The head is no longer homed, so it has stopped.", now)
        if before and not trouble:
            self._recover(before, now)

    def tracker_says(self, status: str, now: float, *, blind: bool = False, cause: str = "") -> None:
        """`blind` if the status is for want of a frame. A `cause` is why the controller itself gave up."""
        before, self._status, self._blind = self._status, status, blind
        if self.selecting:
            return
        if status != "lost":
            self._cue_failed_at = None
        if status == "lost" and self.cueing:
            self._wait_for_the_cue(now)
        elif status == "lost" and (self.mode.following or self._resume_following):
            self._halt(now)
            lost = "There has been no video for too long" if blind else "The target is lost"
            advice = "Select the target again, or resume to search once more."
            self.note(now, "notice", f"The head has stopped: {cause}." if cause else f"{lost}. {advice}")
        elif (before, status) == ("lost", "tracking") and self._kept and not self.engaged:
            self.note(now, "notice", "The target is back in view. Resume to follow it.")
        elif self.mode.following:
            self._enter(Mode(status), now)
            if status == "tracking" and not blind:
                self._on_target(now)
            elif status == "cued" and self._shot_active_at is None:
                self._shot_active_at = now
                self.actions.append(Action.BEGIN_SHOT)

    def target_taken(self, now: float, *, still_acquiring: bool = False) -> None:
        """A selection has finished, or acquisition has found something."""
        automatic, self.selecting = not self.selecting, False
        self._kept, self._locked, self._status = True, False, "tracking"
        if automatic:
            self.acquiring &= still_acquiring
            self.note(now, "acquired", "Locked on automatically.")
            self._follow(now)

    def selection_failed(self, why: str, now: float, kind: EventKind = "error") -> None:
        """Any old target is kept, and is followed only if it was before."""
        asked, self.selecting = self.selecting, False
        if not asked:
            self._end_acquisition()
            self._resume_by = self._resume_by if self._resume_following else None
        elif not self._old_target_stands:
            self._halt(now)
        self.note(now, kind, why)
        self._said = why

    def tracking_failed(self, why: str, now: float) -> None:
        self._hard_stop = self.mode.following
        self._forget_target(now)
        self.note(now, "error", why)
        self._said = f"{why} Select the target again."

    def end_move(self) -> None:
        self.manual = replace(self.manual, goal=None)

    def intent(self, now: float) -> Intent:
        """What the command that goes out now is to be."""
        self._commanded_at = now
        if self._shot_active_at is not None:
            if self.mode.following or self._resume_by is not None or self.manual != Manual():
                self._shot_active_at = now
            elif now - self._shot_active_at > AFTERMATH_S:
                self._shot_active_at = None
                self.actions.append(Action.END_SHOT)
        hard_stop, self._hard_stop = self._hard_stop, False
        if hard_stop or not self.mode.armed:
            return Intent.STOP
        if not self.mode.following or (self._blind and self._status == "searching"):  # there is nothing to look with
            return Intent.MANUAL
        if self._cue_failed_at is not None and not self.selecting:
            return Intent.MANUAL
        return Intent.HOLD if self.selecting and not self._old_target_stands else Intent.FOLLOW

    def adopt(self, mode: Mode, *, has_target: bool = False) -> None:
        """For a replay that begins in mid-shot."""
        self.mode, self._kept, self._status = mode, has_target, "tracking" if has_target else "lost"
        self.trouble = Trouble("") if mode == Mode.FAULT else None
        self.cueing |= mode == Mode.CUED

    def _enter(self, mode: Mode, now: float) -> None:
        if mode != self.mode:
            self.mode = mode
            self.note(now, "mode", mode.value)

    def _follow(self, now: float) -> None:
        """Hands the head to the tracker, if it is armed; a jog in progress keeps it until the jog ends."""
        self._resume_following = self._resume_by is not None
        if self.mode in (Mode.MANUAL, Mode.CUED):
            self.end_move()
            self.overriding = any(self.manual.jog)
            cued = self.cueing and not self.selecting and self._status in ("cued", "lost")
            self._enter(Mode.MANUAL if self.overriding else Mode.CUED if cued else Mode.TRACKING, now)

    def _jog(self, speeds: Pair, now: float) -> None:
        if any(speeds):
            self.manual = Manual(speeds, now + r.JOG_LIFETIME_S)
            self.overriding |= self.mode.following
            self._enter(Mode.MANUAL, now)
            return
        self.manual = Manual(goal=self.manual.goal)
        overrode, self.overriding = self.overriding, False
        if overrode and (self.selecting or self.cueing or self._status != "lost"):
            self.actions.append(Action.HAND_BACK)
            self._follow(now)

    def _halt(self, now: float) -> None:
        """Ends all motion that was asked for, and any promise to go on with it."""
        self._end_cueing()
        self.manual, self.overriding, self._resume_following = Manual(), False, False
        self._resume_by = self._resume_by if self.acquiring else None
        self._old_target_stands = False
        self._enter(Mode.MANUAL if self.mode.following else self.mode, now)

    def _wait_for_the_cue(self, now: float) -> None:
        self._cue_failed_at = now if self._cue_failed_at is None else self._cue_failed_at
        if now - self._cue_failed_at > CUE_PATIENCE_S:
            self._halt(now)
            self.note(now, "notice", f"The cue has been bad for {CUE_PATIENCE_S:g} s, so it is no longer followed.")
        elif self.mode.following:
            self._enter(Mode.CUED, now)

    def _end_cueing(self) -> None:
        if self.cueing:
            self.cueing, self._cue_failed_at = False, None
            self._status = "lost" if self._status == "cued" else self._status
            self._old_target_stands &= self._kept
            self.actions.append(Action.DROP_CUE)

    def _end_acquisition(self) -> None:
        self.acquiring = False
        self.actions.append(Action.END_ACQUISITION)

    def _stand_down(self) -> None:
        """After this nothing moves the head until the operator asks anew."""
        self._end_acquisition()
        self._end_cueing()
        self.manual, self.overriding = Manual(), False
        self._resume_by, self._resume_following, self._old_target_stands = None, False, False

    def _forget_target(self, now: float) -> None:
        self._end_acquisition()  # it may be waiting for something to separate from this target
        self._kept, self.selecting, self._status = False, False, "lost"
        self.actions.append(Action.RELEASE)
        self._halt(now)

    def _interrupt(self, why: str, now: float) -> None:
        self._hard_stop = self.mode.following
        self._end_acquisition()
        self._halt(now)
        self.note(now, "notice", why)

    def _fail(self, trouble: Trouble, now: float) -> None:
        if not (trouble.passing and self.engaged and self._resume_within_s):
            self._stand_down()
        elif self._resume_by is None:
            # From the last command, since a loop that has stalled learns of it only afterwards.
            self._resume_by = self._commanded_at + self._resume_within_s
            self._resume_following = self.mode.following or self.overriding
            self.manual, self.overriding = Manual(), False
        self.note(now, "hiccup" if trouble.passing else "fault", trouble.text)
        self._enter(Mode.FAULT, now)

    def _recover(self, trouble: Trouble, now: float) -> None:
        resume, follow = self._resume_by is not None, self._resume_following
        self._resume_by, self._resume_following = None, False
        self._enter(Mode.MANUAL if resume else Mode.DISARMED, now)
        if follow:
            self._follow(now)
        cause = trouble.text.split("; ")[0].split(". ")[0].rstrip(".")  # without the advice
        self.note(now, "notice", f"{cause}. That has cleared; {'the shot goes on' if resume else 'arm to go on'}.")

    def _on_target(self, now: float) -> None:
        if not self._locked:
            self.actions.append(Action.LOCK)
        if not self._locked or self._shot_active_at is None:
            self.actions.append(Action.BEGIN_SHOT)
        self._locked, self._shot_active_at = True, now
