"""The cue as the Station sees it: where it puts the target, why it is bad, and the operator's requests about it."""

import math

from drivers import Frame
from gimbal import geometry
from gimbal.cues.predicted import Predicted
from gimbal.cues.reported import Reported, Sighting
from gimbal.cues.site import towards
from gimbal.errors import InputError
from gimbal.follower import Follower
from gimbal.messages.cues import Cue, CueStatus
from gimbal.messages.steps import Step
from gimbal.rig import Pair
from gimbal.station import requests as r
from gimbal.station.spots import direction_of

NO_CUE = "This rig has no cue. Give it a [cue] table in the rig file."
MOST_SIGHTINGS = 100
_GRAIN = 1 / 60  # of its length, by which the middle of a large box wanders on a target at rest


class Cueing:
    def __init__(self, source: Reported | Predicted, follower: Follower) -> None:
        self.source, self._follower, self._rig = source, follower, follower.rig
        self.sightings: list[Sighting] = []  # to align by
        self.newest: Cue | None = None  # good one
        self._seen: tuple[float, Pair] | None = None  # in the last frame
        if site := self._rig.alignment:  # compiles now what a moving head must not wait for
            geometry.to_world(site, geometry.direction(*towards(site, (0.0, 1.0, 0.0))))
        geometry.project(geometry.Optics(1.0), 0.0, 0.0, direction_of(r.Spot((0, 0), (0, 0)), self._rig.camera))

    def poll(self, now: float, followed: bool) -> list[Cue]:
        cues = [cue._replace(followed=followed) for cue in self.source.poll(now)]
        self.newest = next((cue for cue in reversed(cues) if not cue.problem), self.newest)
        return cues

    def watch(self, frame: Frame, step: Step | None) -> None:
        seen = step.bearing if step and step.box else None
        self._seen = (frame.time, seen) if seen else None
        grain_px = max(1.0, _GRAIN * max(step.box.w, step.box.h)) if step and step.box else 1.0
        self.source.watch(frame.time, seen, math.degrees(grain_px / self._optics(frame).focal_px))

    def at(self, time: float, now: float) -> tuple[float, float, float, float]:
        """The azimuth, pitch, range and age; NaN while it is bad."""
        if self.source.problem(now) or not self._rig.alignment:
            return math.nan, math.nan, math.nan, math.nan
        state = self._follower.cue_state
        point = self.source.point(time + (state.delay if state else 0.0))
        return *towards(self._rig.alignment, point), math.hypot(*point), self.source.age(now)

    def status(self, frame: Frame | None, now: float, followed: bool) -> CueStatus:
        source, state = self.source, self._follower.cue_state
        problem = source.problem(now) or (state.fault.removeprefix("the cue ").removeprefix("is ") if state else "")
        status = CueStatus(source.name, problem, followed, source.age(now), note=source.note)
        status = status._replace(startable=isinstance(source, Predicted), sightings=len(self.sightings))
        azimuth, pitch, distance, _ = self.at(frame.time if frame else now, now)
        if math.isnan(distance):
            return status
        angles = (azimuth - state.bias[0], pitch - state.bias[1]) if state else (azimuth, pitch)
        status = status._replace(range=distance, angles=angles)
        if not frame:
            return status
        x, y = geometry.project(self._optics(frame), *self._follower.head_at(frame.time), geometry.direction(*angles))
        return status._replace(pixel=(x + self._rig.camera.width / 2, y + self._rig.camera.height / 2))

    def take(self, request: r.CueRequest, frame: Frame | None, now: float) -> str:
        """`frame` is the one that the request names. Returns what to tell the operator."""
        source = self.source
        match request:
            case r.FollowCue(on=True) if problem := source.problem(now):
                raise InputError(f"The cue is bad: {problem}.")
            case r.StartPath():
                if not isinstance(source, Predicted):
                    raise InputError("This cue is not a predicted path.")
                source.start(now) if request.on else source.restart()
            case r.ZeroCue() | r.SightCue() if isinstance(source, Predicted):
                raise InputError("That needs a target that reports where it is.")
            case r.ZeroCue() if isinstance(source, Reported):
                source.zero(*self._pointed_at(request.where, frame), now)
                return f"The cue is zeroed: by its heights, the camera is at {source.camera_height:.1f} m."
            case r.SightCue() if isinstance(source, Reported):
                sighting = source.sighting(*self._pointed_at(request.where, frame), now)
                self.sightings = [*self.sightings[1 - MOST_SIGHTINGS :], sighting]
                return f"Sighting {len(self.sightings)} is kept. Take the next in another direction, nearer or further."
        return ""

    def _pointed_at(self, where: Pair | None, frame: Frame | None) -> tuple[float, Pair]:
        if not where:
            if not self._seen:
                raise InputError("No target is seen. Click on it first.")
            return self._seen
        if not frame:
            raise InputError("That picture is too old. Click again.")
        spot = r.Spot(where, self._follower.head_at(frame.time), frame.focal_length_mm)
        return frame.time, geometry.angles(direction_of(spot, self._rig.camera))

    def _optics(self, frame: Frame) -> geometry.Optics:
        return geometry.Optics.of(self._rig.camera, frame.focal_length_mm)
