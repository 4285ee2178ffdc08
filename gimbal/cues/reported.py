"""A target that reports where it is: its fixes are timed, checked and turned into the head's angles."""

import math
from typing import NamedTuple

import numpy as np

from drivers.cues.fix import Fix
from drivers.cues.listener import Heard, Source
from drivers.timing import ClockMap
from gimbal.cues.jumps import Jumps
from gimbal.cues.site import NOT_ALIGNED, in_world, pointed
from gimbal.errors import InputError
from gimbal.geodesy import Place, to_local
from gimbal.geometry import Vector, wrap
from gimbal.messages.cues import Cue
from gimbal.paths.flight_path import CAMERA_HEIGHT_M
from gimbal.rig import Alignment, CueRig, Pair

NO_CAMERA_HEIGHT = "the camera's height is not known; zero the cue, or give it in the rig file"
_CLOCK_WINDOW_S = 30.0
_REBOOT_S = 5.0  # a sender's clock that falls by less has only had its messages reordered
_FURTHEST_M = 500_000.0
_ZERO_WITHIN_SIGMAS, _ZERO_WITHIN = 4.0, 3.0  # the second in degrees
_ZERO_BELOW = 45.0  # degrees of elevation


class Sighting(NamedTuple):
    """The target as the camera saw it and as it reported itself, at one moment."""

    angles: Pair  # the head's
    place: Place  # with the cue's own height
    velocity: Vector
    age: float  # of that place
    sigma_m: float


class _Good(NamedTuple):
    time: float
    place: Place
    point: np.ndarray
    velocity: np.ndarray
    sigma_m: float


class Reported:
    note = ""

    def __init__(self, source: Source, settings: CueRig, alignment: Alignment | None) -> None:
        self._source, self._settings, self._alignment = source, settings, alignment
        usual = {"sea": alignment and alignment.height, "home": CAMERA_HEIGHT_M}.get(settings.heights)
        self.camera_height = usual if settings.camera_height_m is None else settings.camera_height_m
        self._clock, self._last = ClockMap(_CLOCK_WINDOW_S), Fix(0, 0, 0)
        self.leapt = False  # a jump has lasted, and its place is now believed
        self.restart()

    @property
    def name(self) -> str:
        return self._source.name

    def restart(self) -> None:
        site = self._alignment
        self._origin = Place(site.latitude, site.longitude, self.camera_height or 0.0) if site else None
        self._jumps, self._first, self._fault = Jumps(), True, ""
        self._good: _Good | None = None

    def poll(self, now: float) -> list[Cue]:
        return [self._take(heard, now) for heard in self._source.read() if self._is_news(heard.fix)]

    def watch(self, time: float, seen: Pair | None, grain: float) -> None:
        """What the camera sees changes nothing here."""

    def age(self, now: float) -> float:
        return now - self._good.time if self._good else math.nan

    def silence(self, now: float) -> str:
        """Why it is not known where on the Earth the target is."""
        if self._fault or not self.age(now) <= self._settings.stale_s + self._settings.delay_ms / 1000:
            return self._source.problem or self._fault or ("stale" if self._good else "no position has come yet")
        return ""

    def problem(self, now: float) -> str:
        return self.silence(now) or self._unplaced

    def point(self, time: float) -> Vector:
        """East of, north of and above the camera, while there is no problem."""
        assert self._good
        east, north, up = (self._good.point + self._good.velocity * (time - self._good.time)).tolist()
        return east, north, up

    def sighting(self, time: float, seen: Pair, now: float) -> Sighting:
        if why := self.silence(now):
            raise InputError(f"The cue is bad: {why}.")
        assert self._good
        east, north, up = self._good.velocity.tolist()
        return Sighting(seen, self._good.place, (east, north, up), time - self._good.time, self._good.sigma_m)

    def zero(self, time: float, seen: Pair, now: float) -> None:
        """Finds the camera's height, by the cue's own measure, that puts the target where it is seen."""
        sighting = self.sighting(time, seen, now)
        if not (self._alignment and self._origin):
            raise InputError("Align the rig first.")
        (east, north, up), (x, y, z) = self.point(time), in_world(self._alignment, seen)
        level, aside = math.hypot(east, north), abs(wrap(math.degrees(math.atan2(x, y) - math.atan2(east, north))))
        if aside > max(_ZERO_WITHIN_SIGMAS * math.degrees(math.atan2(sighting.sigma_m, level)), _ZERO_WITHIN):
            raise InputError(f"The cue is {aside:.0f}° to one side of that. Check the target and the alignment.")
        if abs(z) > math.sin(math.radians(_ZERO_BELOW)):
            raise InputError("The target is too steeply above or below. Zero the cue with it on the ground.")
        self.camera_height = self._origin.height + up - level * z / math.hypot(x, y)
        good = self._good
        self.restart()
        self._good = good and good._replace(point=to_local(self._origin, good.place))

    @property
    def _unplaced(self) -> str:
        return NOT_ALIGNED if not self._alignment else NO_CAMERA_HEIGHT if self.camera_height is None else ""

    def _is_news(self, fix: Fix) -> bool:
        """A ground station may forward a message twice, or repeat the last one after the link is lost."""
        last = self._last
        if fix.sampled_s and last.sampled_s and (0 < last.sampled_s - fix.sampled_s < _REBOOT_S or fix[:4] == last[:4]):
            return False
        self._last = fix
        return True

    def _take(self, heard: Heard, now: float) -> Cue:
        (arrival, fix), settings = heard, self._settings
        time = (self._clock.map(fix.sampled_s, arrival) if fix.sampled_s else arrival) - settings.delay_ms / 1000
        height = fix.above_home if settings.heights == "home" else fix.height
        cue = Cue(
            now, time, latitude=fix.latitude, longitude=fix.longitude, height=math.nan if height is None else height
        )
        self._fault = fix.fault or ("it gives no height above home" if height is None else "")
        if self._fault:
            return cue._replace(problem=self._fault)
        if self._jumps.settled(time):
            self.restart()
            self.leapt = True
        place, sigma_m = Place(cue.latitude, cue.longitude, cue.height), max(fix.sigma_m or 0.0, settings.sigma_m)
        self._origin = self._origin or place
        point = to_local(self._origin, place)
        if self._alignment and (distance := math.hypot(*point)) > _FURTHEST_M:
            self._fault = f"it is {distance / 1000:,.0f} km from the rig's latitude and longitude"
        elif jump := self._jumps.take(time, point, sigma_m):
            self._fault = f"it has jumped by {jump:,.0f} m"
        else:
            velocity = np.array(fix.velocity) if fix.velocity and any(fix.velocity) else self._jumps.velocity
            self._good = _Good(time, place, point, velocity, sigma_m)
        if (problem := self._fault or self._unplaced) or not self._alignment:
            return cue._replace(problem=problem)
        first, self._first = self._first, False
        return pointed(cue._replace(first=first), self._alignment, self.point(time), sigma_m)
