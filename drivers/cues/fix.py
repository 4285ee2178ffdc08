"""One report of where a target is."""

from typing import Any, NamedTuple

NO_FIX = "no GPS fix"
AT_ZERO = "a position of 0°N 0°E"
OFF_THE_EARTH = "a position that is not on the Earth"
METRES_PER_DOP = 2.5  # a plain receiver's error at a dilution of precision of 1


class Fix(NamedTuple):
    latitude: float
    longitude: float
    height: float  # metres above the sea
    sampled_s: float | None = None  # on the sender's own clock, which starts again when it reboots
    utc: float | None = None  # the same moment as Unix time, once the sender has given the date
    velocity: tuple[float, float, float] | None = None  # m/s east, north and up
    sigma_m: float | None = None  # level, by the sender's own account
    above_home: float | None = None
    vehicle: int = 0
    fault: str = ""  # why the position must not be used

    def checked(self) -> "Fix":
        """The same fix, with a fault if its numbers are those of a receiver that does not know where it is."""
        if self.fault:
            return self
        if not is_on_earth(self.latitude, self.longitude, self.height):
            return self._replace(fault=OFF_THE_EARTH)
        return self._replace(fault=AT_ZERO) if is_at_zero(self.latitude, self.longitude) else self


def is_on_earth(latitude: Any, longitude: Any, height: Any) -> Any:
    """Of numbers, or of arrays of them."""
    return (abs(latitude) <= 90) & (abs(longitude) <= 180) & (height > -1000) & (height < 1e6)


def is_at_zero(latitude: Any, longitude: Any) -> Any:
    return (abs(latitude) < 1e-3) & (abs(longitude) < 1e-3)
