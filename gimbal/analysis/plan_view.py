"""A flight as a rig sees it from one place: what it asks of the head, and where the shot would fail."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from gimbal import geometry
from gimbal.analysis.plan_head import Pointing, angles_of, point
from gimbal.analysis.plan_site import Standpoint
from gimbal.errors import InputError
from gimbal.paths.flight_path import FlightPath
from gimbal.rig import Alignment, KeepOut, Rig
from gimbal.safety.cones import keep_outs

LONGEST_S = 6 * 3600.0
SMALLEST_PX = 4.0  # along the target's longest side, for the tracker to hold it
TIGHT = 0.5  # of the way from the centre of the frame to its edge
_USUAL_SIZE_M = 2.0
_STEP_S = 0.02
_MOST_STEPS = 120_000
_ONE_SPELL_S = 2.0  # faults this close together are told as one
_SUN_EVERY_S = 60.0
_TRIED_EVERY_S = 600.0  # start times through the day

Cause = Literal["speed", "acceleration", "delay", "travel", "keep-out", "sun", "small", "large"]


class Failure(NamedTuple):
    from_s: float
    to_s: float
    cause: Cause
    detail: str


@dataclass(frozen=True, eq=False)
class Shot:
    """A flight and what films it."""

    rig: Rig
    times: np.ndarray  # on the file's clock, evenly spaced
    points: np.ndarray  # from the pad
    size_m: float
    size_is_given: bool
    focal_mm: tuple[float, float]  # the lens's shortest and longest
    start_utc: float | None  # at times[0]

    @classmethod
    def of(
        cls,
        path: FlightPath,
        rig: Rig,
        size_m: float | None = None,
        focal_mm: float | None = None,
        from_s: float | None = None,
        to_s: float | None = None,
        liftoff_utc: float | None = None,
    ) -> "Shot":
        start = path.shot_begins_s if from_s is None else from_s
        end = path.seconds if to_s is None else min(to_s, path.seconds)
        if end - start < 10 * _STEP_S:
            raise InputError(f"nothing to plan from {start:g} s to {end:g} s; the flight lasts {path.seconds:g} s")
        if end - start > LONGEST_S:
            raise InputError(f"a plan covers at most {LONGEST_S / 3600:g} hours; choose a part with --from and --to")
        times = np.linspace(start, end, min(round((end - start) / _STEP_S), _MOST_STEPS) + 1)
        lengths = [focal_mm] if focal_mm else [mm for _, mm in rig.zoom_table] or [rig.camera.focal_length_mm]
        zero_utc = path.start_utc if liftoff_utc is None else liftoff_utc - max(path.liftoff_s, start)
        utc = None if zero_utc is None else zero_utc + start
        lens = min(lengths), max(lengths)
        return cls(rig, times, path.position(times), size_m or _USUAL_SIZE_M, size_m is not None, lens, utc)

    @property
    def step_s(self) -> float:
        return float(self.times[1] - self.times[0])

    @property
    def half_field(self) -> np.ndarray:
        """Degrees across and up, of the tracking camera at its widest or of the recording camera if that sees less."""
        camera, second = self.rig.camera, self.rig.recording_camera
        sides = np.array([camera.width, camera.height])[:: -1 if abs(math.sin(math.radians(camera.roll))) > 0.7 else 1]
        half = np.degrees(np.arctan(sides / 2 / self.focal_px[0]))
        return np.minimum(half, np.array(second.field) / 2) if second else half

    @property
    def focal_px(self) -> list[float]:
        return [geometry.Optics.of(self.rig.camera, mm).focal_px for mm in self.focal_mm]


class View:
    """A shot from one standpoint."""

    def __init__(self, shot: Shot, standpoint: Standpoint) -> None:
        self.shot, self.standpoint, rig = shot, standpoint, shot.rig
        world = shot.points - standpoint.offset
        self.ranges = np.maximum(np.linalg.norm(world, axis=1), 0.01)
        self.compass = angles_of(world)  # bearing and elevation
        self.alignment = standpoint.alignment or self._facing_the_flight()
        self._points = world @ np.array([geometry.from_world(self.alignment, tuple(axis)) for axis in np.eye(3)])
        self.pointing = point(rig, self._points, shot.step_s)
        self.speeds = np.gradient(self.pointing.target, shot.step_s, axis=0)
        self.accelerations = np.gradient(self.speeds, shot.step_s, axis=0)
        self.off_centre = self._share(self.pointing)
        self.size_px = shot.focal_px[1] * shot.size_m / self.ranges

    @property
    def keeps_up(self) -> bool:
        """With room to spare."""
        return bool(self.off_centre.max() <= TIGHT and not self.at_a_limit.any() and not self._too_large.any())

    @cached_property
    def at_a_limit(self) -> np.ndarray:
        """When the target outruns an axis or is beyond its travel, whether or not it then leaves the frame."""
        beyond = np.zeros(len(self.ranges), bool)
        for axis, angles, speeds in zip(self.shot.rig.head.axes, self.pointing.target.T, self.speeds.T, strict=True):
            beyond |= (np.abs(speeds) > axis.max_speed) | (angles < axis.travel[0] - 1) | (angles > axis.travel[1] + 1)
        return beyond

    @property
    def verdict(self) -> Literal["holds", "tight", "fails"]:
        return "fails" if self.failures else "holds" if self.keeps_up else "tight"

    @property
    def cued_off_centre(self) -> float:
        return float(self._share(point(self.shot.rig, self._points, self.shot.step_s, cued=True)).max())

    @cached_property
    def failures(self) -> list[Failure]:
        found = [self._lost(spell) for spell in self._spells(self.off_centre > 1)]
        for spell in self._spells((self.size_px < SMALLEST_PX) & self.shot.size_is_given):
            detail = f"the target shrinks to {self.size_px[spell].min():.1f} px; the tracker needs {SMALLEST_PX:g}"
            found.append(self._failure(spell, "small", detail))
        for spell in self._spells(self._too_large):
            found.append(self._failure(spell, "large", f"at {self.ranges[spell].min():.0f} m it overfills the frame"))
        for cone in self.shot.rig.keep_out:
            for spell in self._spells(self._clearance(cone) < 0):
                found.append(self._failure(spell, "keep-out", f"the target is in the keep-out {cone.name!r}"))
        for spell in self._spells(self.sun_clearance < 0):
            found.append(self._failure(spell, "sun", "the target is too near the sun"))
        return sorted(found)

    @cached_property
    def sun_clearance(self) -> np.ndarray:
        """Degrees outside the sun's cone; infinite if the sun is down, or the time or place is not known."""
        clearance, start = np.full(len(self.ranges), np.inf), self.shot.start_utc
        rows = max(round(_SUN_EVERY_S / self.shot.step_s), 1)
        for first in range(0, len(clearance), rows) if start is not None else ():
            middle = (first + min(first + rows, len(clearance))) / 2
            if sun := self.sun((start or 0) + middle * self.shot.step_s):
                clearance[first : first + rows] = self._clearance(sun, slice(first, first + rows))
        return clearance

    def sun(self, utc: float) -> KeepOut | None:
        if self.standpoint.spot is None:
            return None
        return next(iter(keep_outs(self._rig_for_sun, utc, self.shot.focal_mm[0])), None)

    def sunny_starts(self, around_utc: float) -> list[tuple[float, float]]:
        """The spells of that day, by the sun, in which a shot that starts would meet it."""
        if self.standpoint.spot is None:
            return []
        ahead = self.standpoint.spot[1] * 240
        midnight = ((around_utc + ahead) // 86_400 * 86_400 - ahead) // _TRIED_EVERY_S * _TRIED_EVERY_S
        starts = midnight + np.arange(0, 86_400, _TRIED_EVERY_S)
        rows, stride = round(_TRIED_EVERY_S / self.shot.step_s), max(round(0.1 / self.shot.step_s), 1)
        met = np.zeros(len(starts), bool)
        for n, start in enumerate(starts.tolist()):
            for first in range(0, len(self.ranges), rows):
                if sun := self.sun(start + (first + min(first + rows, len(self.ranges))) / 2 * self.shot.step_s):
                    met[n] |= self._clearance(sun, slice(first, first + rows, stride)).min() < 0
        return [(starts[s.start] - _TRIED_EVERY_S, starts[s.stop - 1] + _TRIED_EVERY_S) for s in _runs(met, 1)]

    @cached_property
    def _rig_for_sun(self) -> Rig:
        return self.shot.rig.model_copy(update={"alignment": self.alignment, "keep_out": ()})

    @property
    def _too_large(self) -> np.ndarray:
        camera = self.shot.rig.camera
        widest_px = self.shot.focal_px[0] * self.shot.size_m / self.ranges
        return (widest_px > min(camera.width, camera.height)) & self.shot.size_is_given

    def _facing_the_flight(self) -> Alignment:
        """A level head with the middle of its travel towards the middle of the flight."""
        rig, bearings = self.shot.rig, self.compass[:, 0]
        middle = 0.0 if rig.head.azimuth.limits == "continuous" else sum(rig.head.azimuth.travel) / 2
        latitude, longitude = self.standpoint.spot or (0.0, 0.0)
        heading = round(float(bearings.min() + bearings.max()) / 2 - middle) % 360
        margin = {"sun_margin": rig.alignment.sun_margin} if rig.alignment else {}
        return Alignment(heading=heading, latitude=latitude, longitude=longitude, **margin)

    def _share(self, pointing: Pointing) -> np.ndarray:
        shares = np.abs(pointing.off_centre) / self.shot.half_field
        return np.maximum(shares[:, 0], shares[:, 1])

    def _clearance(self, cone: KeepOut, rows: slice = slice(None)) -> np.ndarray:
        cosines = self._points[rows] @ geometry.direction(cone.azimuth, cone.pitch) / self.ranges[rows]
        return np.degrees(np.arccos(cosines.clip(-1, 1))) - cone.radius

    def _spells(self, holds: np.ndarray) -> list[slice]:
        return _runs(holds, max(round(_ONE_SPELL_S / self.shot.step_s), 1))

    def _failure(self, spell: slice, cause: Cause, detail: str) -> Failure:
        return Failure(float(self.shot.times[spell.start]), float(self.shot.times[spell.stop - 1]), cause, detail)

    def _lost(self, spell: slice) -> Failure:
        return self._failure(spell, *self.cause_at(spell.start))

    def cause_at(self, row: int) -> tuple[Cause, str]:
        """Why the head is behind, from the moments around this one."""
        second = round(1 / self.shot.step_s)
        rows = slice(max(row - 2 * second, 0), row + second + 1)
        n = int(np.argmax(np.abs(self.pointing.off_centre[row]) / self.shot.half_field))
        axes = [(m, ("azimuth", "pitch")[m], self.shot.rig.head.axes[m]) for m in (n, 1 - n)]
        for m, name, axis in axes:
            if not axis.travel[0] <= (angle := self.pointing.target[row, m]) <= axis.travel[1]:
                return "travel", f"the target passes {name}'s limit of {axis.travel[int(angle > axis.travel[1])]:g}°"
        for m, name, axis in axes:
            if (speed := np.abs(self.speeds[rows, m]).max()) > axis.max_speed:
                return "speed", f"{name} needs {speed:,.0f}°/s and has {axis.max_speed:g}"
        for m, name, axis in axes:
            if (needed := np.abs(self.accelerations[rows, m]).max()) > axis.max_acceleration:
                return "acceleration", f"{name} needs {needed:,.0f}°/s² and has {axis.max_acceleration:g}"
        needed = np.abs(self.accelerations[rows, n]).max()
        return "delay", f"the rig answers too late to {needed:,.0f}°/s² in {axes[0][1]}"


def _runs(holds: np.ndarray, join: int) -> list[slice]:
    rows = np.flatnonzero(holds)
    runs = np.split(rows, np.flatnonzero(np.diff(rows) > join) + 1) if len(rows) else []
    return [slice(int(run[0]), int(run[-1]) + 1) for run in runs]
