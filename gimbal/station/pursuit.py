"""The Supervisor and the Follower, kept in step. It has no clock or device, so a replay runs the very same thing."""

import math
from collections import deque
from collections.abc import Callable
from functools import partial

from drivers import Frame
from gimbal.errors import InputError
from gimbal.follower import Follower
from gimbal.messages.cues import Cue
from gimbal.messages.steps import Step
from gimbal.platform.log import internal_error
from gimbal.station import requests as r
from gimbal.station.supervisor import Action, Supervisor

_OVERDUE = 1.5  # frame periods
_KEPT_CUES, _KEPT_CUES_S = 32, 2.0  # so that the target's speed is known as soon as the operator asks


class Pursuit:
    def __init__(self, follower: Follower, frames: Callable[[int], Frame | None]) -> None:
        """`frames` fetches a recent frame by its index."""
        self.follower, self._frames = follower, frames
        self.supervisor = Supervisor(follower.rig.head.resume_within_s)
        self.step: Step | None = None  # the newest, unless it no longer holds
        self.newest = -1  # index of the last frame that was tracked
        self._due = math.inf  # when to step without a frame
        self._failing = False
        self._cues: deque[Cue] = deque(maxlen=_KEPT_CUES)
        self._seeking = False  # the Follower is acquiring for the cue's sake

    def take(self, request: r.Request, now: float) -> None:
        """A request that the Supervisor has checked. If the Follower refuses it, nothing has changed."""
        match request:
            case r.Select():
                index = self.newest if request.frame is None else request.frame
                if not (frame := self._frames(index)):
                    raise InputError("That picture is too old. Select the target again.")
                later = (partial(self._frames, each) for each in range(index + 1, self.newest + 1))
                self.follower.begin_selecting(frame, request.where, later)
            case r.Acquire():
                self.follower.acquire(request.region, request.size_px, request.direction, request.tolerance)
                self._seeking = False
            case r.CancelAcquire():
                self.follower.cancel_acquire()
            case r.SetLaw():
                self.follower.set_law(request.law, request.gamma, request.net)
            case r.FollowCue(on=True):
                self.follower.drop_cue()
                self._due = min(self._due, now + self.follower.controller.frame_period)
                for cue in self._cues:
                    if cue.time > min(now - _KEPT_CUES_S, self._cues[-1].time - 1e-3):
                        self.follower.cue(cue.time, cue.azimuth, cue.pitch, cue.sigma)
        self.supervisor.take(request, now)

    def cue(self, cue: Cue) -> None:
        """The Follower hears of it only if the operator has asked, since that is what lets it move the head."""
        if cue.first:
            self._cues.clear()
            self.follower.drop_cue()
        if not cue.problem:
            self._cues.append(cue)
            if self.supervisor.cueing:
                self.follower.cue(cue.time, cue.azimuth, cue.pitch, cue.sigma)

    def track(self, frame: Frame, now: float) -> Step | None:
        """None if tracking failed."""
        self.newest, self._due = frame.index, now + _OVERDUE * self.follower.controller.frame_period
        return self._step(partial(self.follower.step, frame, now, defer=True), now, blind=False)

    def idle(self, now: float) -> None:
        """For a cycle that has no frame: works on acquiring and selecting, and coasts if a frame is overdue."""
        try:
            if self.follower.work():
                self.step = None
                self.supervisor.target_taken(now, still_acquiring=self.follower.acquiring)
        except InputError as refusal:
            self.supervisor.selection_failed(str(refusal), now, "refused")
        except Exception:
            self.supervisor.selection_failed(internal_error("Selecting"), now)
        if now >= self._due and (self.supervisor.has_target or self.supervisor.cueing):
            self._due = max(self._due + self.follower.controller.frame_period, now)
            self._step(partial(self.follower.coast, now), now, blind=True)

    def act(self, now: float) -> list[Action]:
        """Does the Follower's part of what the Supervisor has called for, and returns all of it."""
        actions, self.supervisor.actions = self.supervisor.actions, []
        for action in actions:
            if action == Action.END_ACQUISITION:
                self.follower.cancel_acquire()
            elif action == Action.RELEASE:
                self.follower.release()
            elif action == Action.DROP_CUE:
                self.follower.drop_cue()
                self._seek(wanted=False)
                self.step = None if self.step and self.step.status == "cued" else self.step
            elif action == Action.RESUME:
                self.follower.resume(now)
            if action in (Action.RELEASE, Action.RESUME, Action.HAND_BACK):
                self.step = None
        return actions

    def _step(self, step: Callable[[], Step], now: float, *, blind: bool) -> Step | None:
        try:
            self.step = step()
        except Exception:  # a bug in tracking must not also cost a shot its recording and its jog
            self.step = None
            if self.supervisor.has_target or not self._failing:  # once is enough to say it
                self.supervisor.tracking_failed(internal_error("Tracking"), now)
            self._failing = True
        else:
            self._failing = False
            self.supervisor.tracker_says(self.step.status, now, blind=blind, cause=self.follower.controller.cause)
            self._seek(wanted=self.step.status == "cued" and not self.follower.controller.looks(now))
        return self.step

    def _seek(self, *, wanted: bool) -> None:
        """Acquires only while the cue leads: with a bad one, anything that moved would be taken."""
        if wanted and not self.follower.acquiring and self.supervisor.cueing:
            self.follower.acquire()
            self._seeking = True
        elif self._seeking and not wanted:
            self.follower.cancel_acquire()
            self._seeking = False
