"""Keep-out cones: the rig file's, and the sun's once the rig is aligned."""

import math
from collections.abc import Iterable, Sequence

from gimbal import geometry
from gimbal.platform.structs import Struct
from gimbal.rig import KeepOut, Pair, Rig
from gimbal.safety.sun import sun_direction
from tracker.compiling import compiled

_SET_BELOW = -2.0  # degrees of elevation, allowing for refraction
_SUN_SLACK = 1.0  # degrees, for its own radius, refraction and a rough alignment
_SUN_PER_MIN = 0.25  # degrees, at most
_SUN_AHEAD_MIN = 120


def keep_outs(rig: Rig, unix_time: float, focal_length_mm: float | None = None) -> tuple[KeepOut, ...]:
    site = rig.alignment
    if not site or not site.sun_margin:
        return rig.keep_out
    sun = sun_direction(unix_time, site.latitude, site.longitude)
    if geometry.angles(sun)[1] < _SET_BELOW:
        return rig.keep_out
    azimuth, pitch = geometry.angles(geometry.from_world(site, sun))
    radius = min(_widest_half_field(rig, focal_length_mm) + site.sun_margin, 89.0)
    return (*rig.keep_out, KeepOut(name="the sun", azimuth=azimuth, pitch=pitch, radius=radius))


def minutes_to_sun(rig: Rig, unix_time: float, aim: Pair, focal_length_mm: float | None) -> float:
    """Until the sun is in the view of an aligned head that stands at these angles; infinite if over two hours."""
    site, near = rig.alignment, _widest_half_field(rig, focal_length_mm) + _SUN_SLACK
    assert site
    towards, minutes = geometry.to_world(site, geometry.direction(float(aim[0]), float(aim[1]))), 0
    while minutes <= _SUN_AHEAD_MIN:
        sun = sun_direction(unix_time + 60 * minutes, site.latitude, site.longitude)
        to_go = max(geometry.separation(towards, sun) - near, _SET_BELOW - geometry.angles(sun)[1])
        if to_go <= 0:
            return minutes
        minutes += math.ceil(to_go / _SUN_PER_MIN)
    return math.inf


def holding(cones: Iterable[KeepOut], azimuth: float, pitch: float) -> list[str]:
    """The names of the cones that this direction is inside."""
    towards = geometry.direction(float(azimuth), float(pitch))
    return [c.name for c in cones if geometry.separation(towards, geometry.direction(c.azimuth, c.pitch)) < c.radius]


def _widest_half_field(rig: Rig, focal_length_mm: float | None) -> float:
    camera, second = rig.camera, rig.recording_camera
    focal_px = geometry.Optics.of(camera, focal_length_mm).focal_px
    corner = math.degrees(math.atan(math.hypot(camera.width, camera.height) / 2 / focal_px))
    return max(corner, math.hypot(*second.field) / 2 + math.hypot(*second.boresight)) if second else corner


class Cone(Struct):
    azimuth: float
    pitch: float
    radius: float

    @compiled
    def clearance(self, azimuths: Pair, pitches: Pair) -> float:
        """Degrees from the edge to the nearest direction within these spans; negative inside."""
        # Past the zenith the camera looks backwards, where the cone has a second set of angles.
        behind = _distance(self.azimuth + 180, 180 - self.pitch, azimuths, pitches)
        return min(_distance(self.azimuth, self.pitch, azimuths, pitches), behind) - self.radius


def place_cones(slots: Sequence[Cone], cones: Sequence[KeepOut]) -> int:
    for slot, cone in zip(slots, cones, strict=False):
        slot.azimuth, slot.pitch, slot.radius = cone.azimuth, cone.pitch, cone.radius
    return len(cones)


@compiled
def _distance(azimuth: float, pitch: float, azimuths: Pair, pitches: Pair) -> float:
    middle, half = (azimuths[0] + azimuths[1]) / 2, (azimuths[1] - azimuths[0]) / 2
    aside = math.radians(max(abs(geometry.wrap(azimuth - middle)) - half, 0.0))
    # Along the nearest meridian, cos(distance) = up * sin(p) + level * cos(p): a sinusoid in the pitch p.
    up, level = math.sin(math.radians(pitch)), math.cos(math.radians(pitch)) * math.cos(aside)
    peak, centre = math.degrees(math.atan2(up, level)), (pitches[0] + pitches[1]) / 2
    off_peak = max(abs(geometry.wrap(peak - centre)) - (pitches[1] - pitches[0]) / 2, 0.0)
    return math.degrees(math.acos(max(-1.0, min(1.0, math.hypot(up, level) * math.cos(math.radians(off_peak))))))
