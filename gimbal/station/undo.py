"""Remembers the target that a click replaced, so that it can be selected again in a frame from before the click."""

import math
from collections import deque
from collections.abc import Callable

from drivers import Frame
from gimbal.errors import InputError
from gimbal.messages.steps import Step
from gimbal.station import requests as r

WITHIN_S = 5.0  # of the old target's last sighting: the head's angles are kept no longer
_RUN_UP_S = 0.4  # of sightings to go through again, which give the target's speed
_BURST_S = 1.0  # clicks this close together are one slip


class Undoing:
    def __init__(self, frames: Callable[[int], Frame | None]) -> None:
        self._frames = frames
        self._run: deque[tuple[float, r.Select]] = deque()  # the last sightings
        self._broken = True
        self._replaced: tuple[float, r.Select] | None = None
        self._clicked_at = -math.inf

    def watch(self, frame: Frame | None, step: Step | None) -> None:
        """Call in every cycle. `step` is None when the last no longer holds, as after a change of target."""
        if not (step and step.box):
            self._broken = True
        elif frame:
            if self._broken:
                self._run.clear()
            self._run.append((frame.time, r.Select(step.box, frame.index)))
            self._broken = False
            while self._run[0][0] < frame.time - _RUN_UP_S:
                self._run.popleft()

    def clicked(self, now: float, *, had_target: bool) -> None:
        if now - self._clicked_at > _BURST_S:
            self._replaced = self._run[0] if had_target and self._run else None
        self._clicked_at = now

    def forget(self) -> None:
        self._clicked_at = -math.inf

    def request(self, now: float) -> r.Select | r.Release:
        """What undoes the last click."""
        if math.isinf(self._clicked_at):
            raise InputError("There is no click to undo.")
        seen_at, select = self._replaced or (self._clicked_at, None)
        if now - seen_at > WITHIN_S + _RUN_UP_S or (select and not self._frames(select.frame or 0)):
            raise InputError("It is too late to undo that. Click on the target, or release (X).")
        return select or r.Release()
