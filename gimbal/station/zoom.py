"""The speeds of the lens's motors: the operator's while they last, and otherwise those of automatic zoom."""

import math

from drivers import Frame
from gimbal.errors import InputError
from gimbal.messages.cues import Cue
from gimbal.messages.steps import Step
from gimbal.rig import Pair, Rig
from gimbal.station import requests as r

SHARES = (0.01, 0.5)  # of the frame, that automatic zoom may be asked for
# These are logarithms of the wanted focal length over the present one.
_START, _REVERSE, _ARRIVED, _FULL_SPEED = 0.15, 0.25, 0.02, 0.3
_SLOWEST = 0.08
_SIZE_S = 0.25  # over which the target's size is smoothed
_GROWTH, _LEAD = 0.35, 0.3  # the target's picture may grow by this a second, and by this ahead of what was seen
_ROOM = 0.25  # of the frame's shorter side, within which the target's excursions must fit
_CALM_S = 10.0  # in which an excursion is forgotten
_CENTRED = 0.1  # of that side; until then an offset is the selection's, and no excursion
_UNSEEN_S, _WIDER_UNSEEN = 0.5, 1.5
_CUE_SIGMAS = 2.5  # that must fit between the middle of the frame and its nearer edge, to find a target by its cue


class ZoomControl:
    def __init__(self, rig: Rig) -> None:
        self._camera, self._table = rig.camera, rig.zoom_table
        self.share: float | None = None  # None while automatic zoom is off
        self._asked, self._asked_until = r.Zoom(), -math.inf
        self.cue: Cue | None = None  # while a good one is followed
        self.focuses = True  # at the cue's range, until the operator does
        self._size_m = rig.cue.size_m if rig.cue else None
        self.forget_target()

    @property
    def focus_m(self) -> float | None:
        return self.cue.range if self.cue and self.focuses else None

    def take(self, request: r.Zoom | r.AutoZoom, now: float) -> bool:
        """False if it only repeats the last."""
        if not self._table:
            raise InputError("This rig has no zoom lens. Give its head a zoom_table in the rig file.")
        if isinstance(request, r.AutoZoom):
            if request.share is not None and not SHARES[0] <= request.share <= SHARES[1]:
                raise InputError(f"The target's share of the frame must be from {SHARES[0]:g} to {SHARES[1]:g}.")
            self.share = request.share
            return True
        if max(abs(request.zoom_speed), abs(request.focus_speed)) > 1:
            raise InputError("The speeds of zoom and focus must be from -1 to 1.")
        before, self._asked, self._asked_until = self._asked, request, now + r.JOG_LIFETIME_S
        self.share = None if request.zoom_speed else self.share  # it must not fight the operator
        self.focuses &= not request.focus_speed
        return request != before

    def halt(self) -> None:
        self._asked = r.Zoom()

    def forget_target(self) -> None:
        self._size: float | None = None  # the logarithm of its share of the frame, for each millimetre
        self._excursion: float | None = None  # its recent offset, in the same measure
        self._wanted_mm = self._seen_mm = 0.0
        self._allowed = math.inf  # the logarithm of the share that it may have by now
        self._seen_at = -math.inf
        self._seen_m: float | None = None  # its range then
        self._way = self._last_way = 0.0

    def watch(self, frame: Frame, step: Step | None) -> None:
        """Works in angles, which zooming does not change, so the video's delay is in no loop."""
        if not (step and step.box and step.deviation and frame.focal_length_mm and self.share):
            return
        camera, focal_mm, seconds = self._camera, frame.focal_length_mm, frame.time - self._seen_at
        size = math.log(max(step.box.w / camera.width, step.box.h / camera.height) / focal_mm)
        self._size = size if self._size is None else size + (self._size - size) * math.exp(-seconds / _SIZE_S)
        side_mm = min(camera.width, camera.height) * camera.pixel_size_um / 1000
        offset = math.radians(math.hypot(*step.deviation)) / side_mm
        if self._excursion is not None or offset * focal_mm < _CENTRED:
            self._excursion = max(offset, (self._excursion or 0.0) * math.exp(-seconds / _CALM_S), 1e-9)
        longest = _ROOM / self._excursion if self._excursion else focal_mm
        self._allowed = min(self._allowed + _GROWTH * min(seconds, _SIZE_S), size + math.log(focal_mm) + _LEAD)
        self._wanted_mm = min(min(self.share, math.exp(self._allowed)) / math.exp(self._size), longest)
        self._seen_mm, self._seen_at, self._seen_m = focal_mm, frame.time, self.cue.range if self.cue else None

    def speeds(self, now: float, focal_mm: float | None, *, following: bool) -> Pair:
        asked = self._asked if now < self._asked_until else r.Zoom()
        if not (self.share and following and focal_mm and (self._wanted_mm or self.cue)):
            self._way = 0.0
            return asked.zoom_speed, asked.focus_speed
        unseen_s = now - self._camera.latency_ms / 1000 - self._seen_at
        wanted = self._wanted_mm if unseen_s <= _UNSEEN_S else self._unseen_mm(unseen_s, focal_mm, self.share)
        error = math.log(min(max(wanted, self._table[0][1]), self._table[-1][1]) / focal_mm)
        if error * self._way < _ARRIVED:
            self._way = 0.0
        if not self._way and abs(error) > (_REVERSE if error * self._last_way < 0 else _START):
            self._way = self._last_way = math.copysign(1.0, error)
        return self._way * min(max(abs(error) / _FULL_SPEED, _SLOWEST), 1.0), asked.focus_speed

    def _unseen_mm(self, unseen_s: float, focal_mm: float, share: float) -> float:
        """By the range, if there is a cue. Until its bias is known, or once that is old, its whole error must fit."""
        camera, cue, wanted = self._camera, self.cue, min(self._wanted_mm, self._seen_mm / _WIDER_UNSEEN)
        if not cue:
            return wanted
        side_mm = min(camera.width, camera.height) * camera.pixel_size_um / 1000
        if wanted:
            wanted *= cue.range / (self._seen_m or cue.range)
        else:
            wanted = share * side_mm * cue.range / self._size_m if self._size_m else focal_mm
        longest = side_mm / 2 / math.radians(_CUE_SIGMAS * cue.sigma)
        return max(min(wanted, longest) if unseen_s > _CALM_S else wanted, self._table[0][1])
