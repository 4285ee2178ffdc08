"""Fixes from MAVLink messages, as pymavlink decodes them."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from drivers.cues.fix import METRES_PER_DOP, NO_FIX, Fix

# HEARTBEAT, SYSTEM_TIME, GPS_RAW_INT, GLOBAL_POSITION_INT and GPS2_RAW: no other message needs decoding.
MESSAGE_IDS = frozenset({0, 2, 24, 33, 124})
_ON_THE_GROUND = (5, 6)  # MAV_TYPE of an antenna tracker and a ground station, which report their own positions
_THREE_D = 3  # GPS_FIX_TYPE
_UNKNOWN = 0xFFFF
_RAW_FIXES_TO_WAIT = 12
_YEAR_2001_US = 1e15  # a smaller time_usec counts from boot


@dataclass
class _Vehicle:
    on_the_ground: bool = False
    has_fix: dict[str, bool] = field(default_factory=dict)  # for each receiver that has reported
    sigma_m: float | None = None
    booted_utc: float | None = None
    last_boot_ms: int = 0
    raw_since_fused: int = _RAW_FIXES_TO_WAIT


class MavlinkFixes:
    """Gives the autopilot's fused position, or the receiver's own from a vehicle that sends nothing else."""

    def __init__(self) -> None:
        self._vehicles: defaultdict[int, _Vehicle] = defaultdict(_Vehicle)

    def is_vehicle(self, system: int) -> bool:
        """False once its heartbeat has shown that this system is a ground station or an antenna tracker."""
        return not self._vehicles[system].on_the_ground

    def take(self, message: Any) -> Fix | None:
        kind = message.get_type()
        if kind not in ("HEARTBEAT", "SYSTEM_TIME", "GPS_RAW_INT", "GPS2_RAW", "GLOBAL_POSITION_INT"):
            return None
        system = message.get_srcSystem()
        vehicle, fix = self._vehicles[system], None
        if kind == "HEARTBEAT":
            # A companion computer may call itself a ground station under its vehicle's number.
            if message.get_srcComponent() == 1 or system == 255:
                vehicle.on_the_ground = message.type in _ON_THE_GROUND
        elif kind == "SYSTEM_TIME":
            if message.time_unix_usec > _YEAR_2001_US:
                vehicle.booted_utc = message.time_unix_usec / 1e6 - message.time_boot_ms / 1e3
                vehicle.last_boot_ms = message.time_boot_ms
        elif kind == "GLOBAL_POSITION_INT":
            fix = _fused(vehicle, message)
        else:
            vehicle.has_fix[kind] = message.fix_type >= _THREE_D
            fix = _raw(vehicle, message) if kind == "GPS_RAW_INT" else None
        return None if fix is None or vehicle.on_the_ground else fix.checked()


def _fused(vehicle: _Vehicle, message: Any) -> Fix:
    if message.time_boot_ms < vehicle.last_boot_ms - 5000:
        vehicle.booted_utc = None
    vehicle.raw_since_fused, vehicle.last_boot_ms = 0, message.time_boot_ms
    sampled_s = message.time_boot_ms / 1e3
    return Fix(
        message.lat / 1e7,
        message.lon / 1e7,
        message.alt / 1e3,
        sampled_s,
        utc=None if vehicle.booted_utc is None else vehicle.booted_utc + sampled_s,
        velocity=(message.vy / 100, message.vx / 100, -message.vz / 100),
        sigma_m=vehicle.sigma_m,
        above_home=message.relative_alt / 1e3,
        vehicle=message.get_srcSystem(),
        fault=NO_FIX if vehicle.has_fix and not any(vehicle.has_fix.values()) else "",
    )


def _raw(vehicle: _Vehicle, message: Any) -> Fix | None:
    dilution = None if message.eph in (0, _UNKNOWN) else message.eph / 100
    vehicle.sigma_m = message.h_acc / 1e3 if getattr(message, "h_acc", 0) else dilution and dilution * METRES_PER_DOP
    vehicle.raw_since_fused += 1
    if vehicle.raw_since_fused <= _RAW_FIXES_TO_WAIT:
        return None
    return Fix(
        message.lat / 1e7,
        message.lon / 1e7,
        message.alt / 1e3,
        message.time_usec / 1e6 or None,
        utc=message.time_usec / 1e6 if message.time_usec > _YEAR_2001_US else None,
        sigma_m=vehicle.sigma_m,
        vehicle=message.get_srcSystem(),
        fault="" if message.fix_type >= _THREE_D else NO_FIX,
    )
