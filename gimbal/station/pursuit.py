"""The Supervisor and the Follower, kept in step. It has no clock or device, so a replay runs the very same thing."""

import math
from collections.abc import Callable
from functools import partial

from drivers import Frame
from gimbal.errors import InputError
from gimbal.follower import Follower
from gimbal.messages.steps import Step
from gimbal.platform.log import internal_error
from gimbal.station import requests as r
from gimbal.station.supervisor import Action, Supervisor

_OVERDUE = 1.5  # frame periods


class Pursuit:
    def __init__(self, follower: Follower, frames: Callable[[int], Frame | None]) -> None:
        """`frames` fetches a recent frame by its index."""
        self.follower, self._frames = follower, frames
        self.supervisor = Supervisor(follower.rig.head.resume_within_s)
        self.step: Step | None = None  # the newest, unless it no longer holds
        self.newest = -1  # index of the last frame that was tracked
        self._due = math.inf  # when to step without a frame
        self._failing = False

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
            case r.CancelAcquire():
                self.follower.cancel_acquire()
            case r.SetLaw():
                self.follower.set_law(request.law, request.gamma, request.net)
        self.supervisor.take(request, now)

    def track(self, frame: Frame, now: float) -> Step | None:
        """None if tracking failed."""
        self.newest, self._due = frame.index, now + _OVERDUE * self.follower.controller.frame_period
        return self._step(partial(self.follower.step, frame, now, defer=True), now, blind=False)

    def idle(self, now: float) -> None:
        """For a cycle that has no frame: works on acquiring and selecting, and coasts if a frame is overdue."""
        try:
            if self.follower.work():
                self.step = None
                self.supervisor.target_taken(now)
        except InputError as refusal:
            self.supervisor.selection_failed(str(refusal), now, "refused")
        except Exception:
            self.supervisor.selection_failed(internal_error("Selecting"), now)
        if now >= self._due and self.supervisor.has_target:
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
        return self.step
