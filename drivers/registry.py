"""Finds a driver class by the name in a rig file. Other packages add theirs by entry point."""

import re
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Literal

Kind = Literal["heads", "cameras", "cues"]

_OURS: dict[Kind, dict[str, str]] = {
    "heads": {
        "ads": "drivers.heads.ads:AdsHead",
        "akd": "drivers.heads.akd:AkdHead",
        "pelco-d": "drivers.heads.pelco_d:PelcoDHead",
        "visca": "drivers.heads.visca:ViscaHead",
        "ptu": "drivers.heads.ptu:PtuHead",
        "onvif": "drivers.heads.onvif:OnvifHead",
        "none": "drivers.heads.none:NoHead",
    },
    "cameras": {
        "uvc": "drivers.cameras.uvc:UvcCamera",
        "stream": "drivers.cameras.stream:StreamCamera",
        "onvif": "drivers.cameras.onvif:OnvifCamera",
        "file": "drivers.cameras.file:FileCamera",
        "genicam": "drivers.cameras.genicam:GenicamCamera",
    },
    "cues": {
        "mavlink": "drivers.cues.mavlink:MavlinkSource",
        "nmea": "drivers.cues.nmea:NmeaSource",
    },
}


def available(kind: Kind) -> dict[str, EntryPoint]:
    group = f"gimbal.{kind}"
    ours = {name: EntryPoint(name, target, group) for name, target in _OURS[kind].items()}
    return {point.name: point for point in entry_points(group=group)} | ours


def driver_class(kind: Kind, name: str) -> Any:
    drivers = available(kind)
    if name not in drivers:
        shown = repr(name) if re.fullmatch(r"[\w -]*", name) else "that"  # a URL may hold a password
        raise ValueError(f"no driver is called {shown}; expected one of {', '.join(drivers)}")
    return drivers[name].load()
