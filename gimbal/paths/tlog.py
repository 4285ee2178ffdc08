"""A ground station's telemetry log: MAVLink frames, each after the microsecond at which it came."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from drivers.cues.fix import Fix
from drivers.cues.mavlink_messages import MESSAGE_IDS, MavlinkFixes
from gimbal.errors import InputError
from gimbal.paths.options import PathOptions
from gimbal.paths.samples import Samples, from_fixes

_IDS = re.escape(bytes(sorted(MESSAGE_IDS)))
# The first byte of a version 1 or 2 frame of a wanted kind, after a time before 2041. Its checksum settles it.
_FRAME = re.compile(
    rb"[\xfe\xfd](?<=\x00[\x00-\x07].{7})(?:(?<=\xfe)(?=.{4}[%b])|(?<=\xfd)(?=.{6}[%b]\x00\x00))" % (_IDS, _IDS),
    re.DOTALL,
)
_VERSION_1 = 0xFE
_REBOOT_S = 5.0
_LEAP_S = 60.0
_STANDING_DEGREES = 2e-4  # about 20 m


def is_log(top: bytes) -> bool:
    return bool(_FRAME.search(top)) and any(messages(top))


def read(content: bytes, options: PathOptions) -> Samples:
    decoder = MavlinkFixes()
    heard: defaultdict[int, list[tuple[float, Fix]]] = defaultdict(list)
    faults: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for received, message in messages(content):
        if (fix := decoder.take(message)) and fix.fault:
            faults[fix.vehicle][fix.fault] += 1
        elif fix:
            heard[fix.vehicle].append((received, fix))
    vehicle = _chosen({n: heard[n] for n in sorted({*heard, *faults}) if decoder.is_vehicle(n)}, options.vehicle)
    # The receiver's own fixes have another clock and height, so the two kinds are not mixed.
    fused = [entry for entry in heard[vehicle] if entry[1].above_home is not None]
    entries = fused if 10 * len(fused) > len(heard[vehicle]) else heard[vehicle]
    fixes = [fix for _, fix in entries]
    times = _timed(np.array([received for received, _ in entries]), np.array([fix.sampled_s for fix in fixes], float))
    samples = from_fixes("MAVLink telemetry log", fixes, times, faults[vehicle])
    if samples.zero_utc is None and len(times) and times[0] > 1e9:
        samples.zero_utc = 0.0
    if len(heard) > 1:
        samples.notes.append(f"This is vehicle {vehicle}; --vehicle chooses another.")
    return samples


def messages(content: bytes) -> Iterator[tuple[float, Any]]:
    """Those that bear on position, each with its Unix time. The rest are not decoded."""
    from pymavlink.dialects.v20 import common

    link = common.MAVLink(None)
    for frame in _FRAME.finditer(content):
        start = frame.start()
        around = 8 if content[start] == _VERSION_1 else 12 + 13 * (content[start + 2] & 1)  # with any signature
        try:
            message = link.decode(bytearray(content[start : start + around + content[start + 1]]))
        except common.MAVError:
            continue
        yield int.from_bytes(content[start - 8 : start]) / 1e6, message


def _chosen(heard: dict[int, list[tuple[float, Fix]]], wanted: int | None) -> int:
    if not heard:
        raise InputError("no vehicle reports its position in this log (GLOBAL_POSITION_INT or GPS_RAW_INT)")
    if wanted is not None and wanted not in heard:
        raise InputError(f"there is no vehicle {wanted} in this log, only {', '.join(map(str, heard))}")
    located = [n for n, entries in heard.items() if entries]
    moving = [n for n in located if np.ptp([fix[:2] for _, fix in heard[n]], axis=0).max() > _STANDING_DEGREES]
    choices = [wanted] if wanted else moving or located or list(heard)[:1]
    if len(choices) > 1:
        raise InputError(f"this log has vehicles {', '.join(map(str, choices))}; choose one with --vehicle")
    return choices[0]


def _timed(received: np.ndarray, sampled: np.ndarray) -> np.ndarray:
    """The vehicle's clock, free of the radio's jitter, set by the ground station's after each reboot."""
    if len(sampled) < 2 or np.isnan(sampled).any() or np.median(np.diff(sampled[::3], append=np.inf)) == 0:
        return received
    steps = np.diff(sampled)
    breaks = np.flatnonzero((steps < -_REBOOT_S) | (steps - np.diff(received) > _LEAP_S)) + 1
    runs = zip(np.split(received, breaks), np.split(sampled, breaks), strict=True)
    return np.concatenate([own + np.min((ground - own)[:50]) for ground, own in runs])
