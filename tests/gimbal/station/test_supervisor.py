"""Walks the Supervisor through every input in every state that it can reach, and through long random sequences."""

import random
from contextlib import suppress
from copy import copy

import pytest

from drivers import DeviceError
from gimbal import InputError
from gimbal.messages.modes import Mode
from gimbal.station import requests as r
from gimbal.station.supervisor import Intent, Manual, Supervisor, Trouble

HICCUP, FAULT = Trouble("hiccup", passing=True), Trouble("fault")
REQUESTS = [r.Arm(), r.Stop(), r.Reset(), r.Jog(1, 0), r.Jog(), r.GoTo(1, 1), r.Select((1, 1)), r.Acquire()]
REQUESTS += [r.CancelAcquire(), r.Release(), r.Resume(), r.FollowCue(), r.FollowCue(on=False)]
STATUSES = ["tracking", "coasting", "searching", "lost", "cued"]
INPUTS = [*REQUESTS, *STATUSES, HICCUP, FAULT, "clear", "wait", "unhome", "home", "taken", "failed", "crash", "arrive"]


class Walk:
    """A Supervisor, beside the plainest account of what the operator has allowed."""

    def __init__(self):
        self.it, self.now, self.trouble, self.homed = Supervisor(resume_within_s=2), 0.0, None, True
        self.may_arm = self.may_follow = self.may_acquire = self.may_steer = self.may_cue = False
        self.it.intent(self.now)

    def copy(self):
        other = copy(self)
        other.it = copy(self.it)
        other.it.events, other.it.actions = [], []
        return other

    def give(self, given):
        it = self.it
        if given in REQUESTS:
            with suppress(InputError, DeviceError):
                it.check(given)
                it.take(given, self.now)
                self.allow(given)
        elif isinstance(given, Trouble) or given == "clear":
            self.trouble = None if given == "clear" else given
        elif given in STATUSES and (it.cueing if given == "cued" else it.has_target or given == "lost"):
            it.tracker_says(given, self.now)
        elif given == "taken" and (it.selecting or it.acquiring or it.cueing):
            if not it.selecting:
                self.may_follow |= self.may_acquire and self.may_arm
            it.target_taken(self.now)
        elif given == "failed" and (it.selecting or it.acquiring):
            it.selection_failed("no", self.now)
        elif given == "crash":
            it.tracking_failed("no", self.now)
        elif given == "arrive":
            it.end_move()
        self.now += 3.0 * (given == "wait")
        self.homed = given == "home" or (self.homed and given != "unhome")
        if self.trouble == FAULT or (self.trouble and given == "wait"):
            self.allow(r.Stop())
        self.may_steer &= not self.trouble
        it.head_is(self.trouble, self.homed, self.now)
        self.judge(it.intent(self.now))
        it.events.clear()
        it.actions.clear()

    def allow(self, request):
        match request:
            case r.Arm():
                self.may_arm = True
            case r.Stop():
                self.may_arm = self.may_follow = self.may_acquire = self.may_steer = self.may_cue = False
            case r.FollowCue():
                self.may_cue = request.on
                self.may_follow |= request.on
            case r.Select() | r.Resume():
                self.may_follow |= self.may_arm
            case r.Acquire() | r.CancelAcquire():
                self.may_acquire = isinstance(request, r.Acquire)
            case r.Release():
                self.may_follow = self.may_acquire = self.may_steer = self.may_cue = False
            case r.GoTo():
                self.may_follow, self.may_cue, self.may_steer = False, False, True
            case r.Jog():
                self.may_steer |= request != r.Jog()

    def judge(self, intent):
        it = self.it
        assert (it.mode == Mode.FAULT) == bool(self.trouble)
        assert self.may_arm or not it.mode.armed
        assert it.mode.armed or (intent, it.manual, it.overriding) == (Intent.STOP, Manual(), False)
        assert self.may_steer or it.manual == Manual()
        assert self.may_acquire or not it.acquiring
        assert self.may_cue or not it.cueing
        assert it.cueing or it.mode != Mode.CUED
        if intent in (Intent.FOLLOW, Intent.HOLD) or it.overriding:
            assert (self.may_follow, it.has_target or it.cueing, self.homed) == (True, True, True)

    @property
    def state(self):
        """Without the times, which change nothing but when a timer ends."""
        flags = vars(self.it) | vars(self) | {"manual": (self.it.manual.jog, self.it.manual.goal)}
        timers = {name: flags[name] is None for name in ("_resume_by", "_shot_active_at", "_cue_failed_at")}
        ignored = dict.fromkeys(("it", "now", "_said", "_locked", "_commanded_at", "events", "actions"))
        return tuple((flags | timers | ignored).values())


def test_every_input_in_every_reachable_state():
    walks, seen, modes = [(Walk(), [])], set(), set()
    for walk, history in walks:
        for given in INPUTS:
            try:
                (after := walk.copy()).give(given)
            except AssertionError as error:
                raise AssertionError([*history, given]) from error
            if (state := after.state) not in seen:
                seen.add(state)
                modes.add(after.it.mode)
                walks.append((after, [*history, given]))
    assert modes == set(Mode)


@pytest.mark.parametrize("seed", range(5))
def test_random_sequences(seed):
    dice, walk, followed = random.Random(seed), Walk(), 0
    for given in dice.choices([*INPUTS, *["clear", "home", r.Arm(), r.Select((1, 1))] * 3], k=20_000):
        walk.give(given)
        followed += walk.it.mode.following
    assert followed > 500
