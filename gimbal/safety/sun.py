"""Where the sun is, by the Astronomical Almanac's low-precision formulas (0.01° until 2050, without refraction)."""

import math

from gimbal.geometry import Vector

_J2000 = 946_728_000  # Unix time


def sun_direction(unix_time: float, latitude: float, longitude: float) -> Vector:
    """East, north and up."""
    days = (unix_time - _J2000) / 86_400
    anomaly = math.radians(357.528 + 0.9856003 * days)
    along = math.radians(280.460 + 0.9856474 * days + 1.915 * math.sin(anomaly) + 0.020 * math.sin(2 * anomaly))
    tilt = math.radians(23.439 - 4e-7 * days)
    x, y, polar = math.cos(along), math.cos(tilt) * math.sin(along), math.sin(tilt) * math.sin(along)
    sidereal = math.radians(280.46061837 + 360.98564736629 * days + longitude)
    meridian = x * math.cos(sidereal) + y * math.sin(sidereal)
    east = y * math.cos(sidereal) - x * math.sin(sidereal)
    sin, cos = math.sin(math.radians(latitude)), math.cos(math.radians(latitude))
    return east, polar * cos - meridian * sin, polar * sin + meridian * cos
