"""A flight that has been predicted: it waits at its first point until it is started, and is then told ahead of time."""

import math
from collections.abc import Callable
from datetime import datetime

import numpy as np
from pydantic import ConfigDict

from drivers.cues.tables import PredictedPath
from gimbal.cues.liftoff import LiftOff
from gimbal.cues.site import in_world, pointed
from gimbal.errors import InputError
from gimbal.geodesy import Place
from gimbal.geometry import Vector
from gimbal.messages.cues import Cue
from gimbal.paths.flight_path import FlightPath
from gimbal.paths.options import PathOptions
from gimbal.paths.reading import read_path
from gimbal.rig import Alignment, Pair
from gimbal.storage.toml_file import validate

_AHEAD_S, _BEHIND_S = 0.6, 0.5  # of now, that a new series spans
_STEP_S, _WAITING_STEP_S = 0.05, 0.2
_SHARE = 0.2  # of the distance from the first point, by which a prediction may be wrong


class _WithOptions(PredictedPath, PathOptions):
    model_config = ConfigDict(extra="forbid")


def load_path(settings: PredictedPath, site: Alignment | None, start: np.ndarray | None = None) -> FlightPath:
    """In metres from the camera. `start` places one that neither its file nor its table does."""
    options = validate(settings.model_dump(), _WithOptions, "cue.path")
    path = read_path(settings.file, options)
    if not site:
        raise InputError("cue.path: a predicted path needs an aligned rig; run gimbal align")
    if settings.offset_m:
        return path.starting_at(settings.offset_m)
    if start is not None and not (settings.origin or path.origin):
        return path.starting_at(start)
    try:
        return path.seen_from(site.latitude, site.longitude, site.height, settings.origin and Place(*settings.origin))
    except InputError as error:
        raise InputError(f"{settings.file}: {error}, as cue.path.origin or cue.path.offset_m") from None


class Predicted:
    name, leapt = "Predicted path", False

    def __init__(
        self, path: FlightPath, start: str | datetime, site: Alignment, sigma_m: float, epoch: Callable[[], float]
    ) -> None:
        """`epoch` gives the Unix time at which the Station's clock read 0."""
        self._path, self._site, self._sigma_m, self._epoch = path, site, sigma_m, epoch
        self._pad, self._seconds = path.position(path.liftoff_s), path.seconds - path.liftoff_s
        self._liftoff = LiftOff(path) if path.starts_at_rest else None
        self._rule = "key" if start == "lift-off" and not self._liftoff else start
        self._now, self._started, self._told, self._first = -math.inf, math.inf, -math.inf, True
        self.restart()

    @property
    def note(self) -> str:
        if math.isfinite(self._started):
            return f"T{self._now - self._started:+.0f} s"
        return "waiting for lift-off" if self._by_sight else "waiting for the key"

    def restart(self) -> None:
        """Back to waiting. A time that has passed does not start it again."""
        rule = self._rule
        self._due = rule.timestamp() if isinstance(rule, datetime) else None
        if self._due and self._due < self._epoch() + self._now:
            self._due = None
        self._by_sight, self._shift = rule == "lift-off", np.zeros(3)
        self._begin_series(math.inf)

    def start(self, time: float) -> None:
        self._due = None
        if self._liftoff:
            self._shift = self._liftoff.shift
        self._begin_series(time)

    def poll(self, now: float) -> list[Cue]:
        self._now = now
        if self._due and self._started > now + 2 * _AHEAD_S:  # until then the wall clock may still be set
            self._started = self._due - self._epoch()
        cues: list[Cue] = []
        self._told = max(self._told, now - _BEHIND_S)
        while self._told < min(now + _AHEAD_S, self._started + self._seconds):
            self._told += _STEP_S if self._told > self._started - _BEHIND_S else _WAITING_STEP_S
            point = self.point(self._told)
            sigma_m = self._sigma_m + _SHARE * math.dist(point, self._pad)
            cues.append(pointed(Cue(now, self._told, first=self._first), self._site, point, sigma_m))
            self._first = False
        return cues

    def watch(self, time: float, seen: Pair | None, grain: float) -> None:
        """Takes where the target is in each frame. `grain` is the degrees by which that may wander."""
        if not (self._liftoff and seen) or time > self._started + LiftOff.LONGEST_S:
            return
        flown_s = self._liftoff.take(time, in_world(self._site, seen), grain)
        if flown_s is not None and (self._by_sight or self._due) and time < self._started:
            self.start(time - flown_s)
        elif flown_s is None and self._liftoff.is_overdue(time - self._started, grain):
            self._due, self._by_sight = None, True  # an igniter is slow, or the start was false
            self._begin_series(math.inf)

    def age(self, now: float) -> float:
        return 0.0

    def problem(self, now: float) -> str:
        return "the path has ended" if now > self._started + self._seconds else ""

    def point(self, time: float) -> Vector:
        flown_s = max(time - self._started, 0.0)
        east, north, up = (
            (self._path.position(self._path.liftoff_s + flown_s) if flown_s else self._pad) + self._shift
        ).tolist()
        return east, north, up

    def _begin_series(self, started: float) -> None:
        self._started, self._told, self._first = started, -math.inf, True
