"""Go or no-go: whether the station is fit for a shot, and what to do if not. Pure functions of what it reports."""

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import cv2
import numpy as np

from drivers import Frame
from gimbal.messages.cues import CueStatus
from gimbal.messages.modes import Mode
from gimbal.messages.telemetry import Row, Snapshot
from gimbal.rig import Rig

NAMES = ("Link", "Homed", "Calibration", "Frame rate", "Latency", "Drops", "Focus", "Saturation", "Sun", "Disk")
RECENT_S = 10.0  # how far back drops are counted

_SUN_CAUTION_MIN, _SUN_NO_GO_MIN = 30, 5
_SATURATED = 250
_LEAST_CONTRAST = 25  # grey levels; below it, noise is sharper than any edge
_PATCH_PX = 256


class Level(IntEnum):
    """From best to worst. What cannot be judged yet does not hold a shot up."""

    UNKNOWN = 0
    GO = 1
    CAUTION = 2
    NO_GO = 3


WORDS = {Level.UNKNOWN: "unknown", Level.GO: "ok", Level.CAUTION: "caution", Level.NO_GO: "FAILED"}


class Check(NamedTuple):
    level: Level
    value: str
    advice: str = ""  # when it is worse than GO


class Look(NamedTuple):
    """What the picture is like at the target. NaN where it cannot be told."""

    edge_px: float = math.nan  # width of the sharpest edges
    saturated: float = math.nan  # share of the target's pixels
    on_target: bool = True


_UNKNOWN = Check(Level.UNKNOWN, "–")


def assess(rig: Rig, simulated: bool, snapshot: Snapshot, recent: Sequence[int], look: Look) -> dict[str, Check]:
    """`recent` holds the indices of the frames that came in the last RECENT_S."""
    checks = (
        _link(snapshot),
        _homed(snapshot),
        _calibration(rig, simulated, snapshot.delay_error),
        _frame_rate(rig, snapshot),
        _latency(rig, snapshot),
        _drops(snapshot, recent),
        _focus(look),
        _saturation(look),
        _sun(rig, snapshot.sun_minutes),
        _disk(snapshot),
    )
    return dict(zip(NAMES, checks, strict=True)) | ({"Cue": _cue(snapshot.cue)} if snapshot.cue else {})


def verdict(checks: dict[str, Check]) -> Level:
    return max(check.level for check in checks.values())


def in_lines(checks: dict[str, Check]) -> str:
    """The worst first."""
    ranked = sorted(checks.items(), key=lambda each: -each[1].level)
    return "\n".join(f"{WORDS[check.level]}  {name}: {check.value}. {check.advice}".strip() for name, check in ranked)


def look_at(frame: Frame, row: Row | None) -> Look:
    """Measures the target or, without one, the middle of the picture."""
    height, width = frame.image.shape[:2]
    if row is None or math.isnan(row.box_x):
        return Look(_edge_width(_patch(frame, width / 2, height / 2, _PATCH_PX, _PATCH_PX)), on_target=False)
    x, y = row.box_x + row.box_w / 2, row.box_y + row.box_h / 2
    around = _patch(frame, x, y, min(row.box_w + 16, _PATCH_PX), min(row.box_h + 16, _PATCH_PX))
    core = _patch(frame, x, y, min(row.box_w / 2, _PATCH_PX), min(row.box_h / 2, _PATCH_PX))
    brightest = core.max(axis=2, initial=0) if core.ndim == 3 else core
    return Look(_edge_width(around), float(np.mean(brightest >= _SATURATED)) if core.size else math.nan)


def _patch(frame: Frame, x: float, y: float, width: float, height: float) -> np.ndarray:
    rows = slice(max(math.floor(y - height / 2), 0), max(math.ceil(y + height / 2), 0))
    return frame.image[rows, max(math.floor(x - width / 2), 0) : max(math.ceil(x + width / 2), 0)]


def _edge_width(patch: np.ndarray) -> float:
    """The contrast near the steepest edge over its slope: about 2.5 σ of the blur, and never much under 3."""
    if min(patch.shape[:2]) < 8:
        return math.nan
    grey: np.ndarray = (cv2.cvtColor(patch, cv2.COLOR_BGR2GRAY) if patch.ndim == 3 else patch).astype(np.float32)
    grey = cv2.GaussianBlur(grey, (3, 3), 0)[1:-1, 1:-1]  # this kernel also cancels a colour mosaic
    slope = np.hypot(*np.gradient(grey))
    y, x = np.unravel_index(slope.argmax(), slope.shape)
    contrast = float(np.ptp(grey[max(y - 12, 0) : y + 13, max(x - 12, 0) : x + 13]))
    return contrast / float(slope[y, x]) if contrast >= _LEAST_CONTRAST else math.nan


def _graded(badness: float, caution: float, no_go: float, value: str, advice: str) -> Check:
    if math.isnan(badness):
        return _UNKNOWN
    level = Level.NO_GO if badness > no_go else Level.CAUTION if badness > caution else Level.GO
    return Check(level, value, advice if level > Level.GO else "")


def _link(snapshot: Snapshot) -> Check:
    if snapshot.head is None:
        return Check(Level.NO_GO, "down", "The head does not answer. Check its power and cable.")
    if snapshot.mode == Mode.FAULT:
        return Check(Level.NO_GO, "fault", snapshot.message)
    return Check(Level.GO, "up")


def _homed(snapshot: Snapshot) -> Check:
    if snapshot.head is None:
        return _UNKNOWN
    if not snapshot.head.homed:
        return Check(Level.NO_GO, "no", "Home the head on its own controller.")
    return Check(Level.GO, "yes")


def _calibration(rig: Rig, simulated: bool, delay_error: float) -> Check:
    stated_ms = rig.camera.latency_ms + rig.head.command_delay_ms + rig.head.response_time_ms
    if abs(1000 * delay_error) > max(0.2 * stated_ms, 8.0):
        advice = "The measured delay is not what the rig file says. Calibrate."
        return Check(Level.CAUTION, f"{1000 * delay_error:+.0f} ms off", advice)
    if rig.calibrated:
        return Check(Level.GO, rig.calibrated[:10])
    if simulated:
        return Check(Level.GO, "simulated")
    return Check(Level.CAUTION, "never", "Calibrate under Set up: wrong delays make the head shake.")


def _frame_rate(rig: Rig, snapshot: Snapshot) -> Check:
    video = snapshot.video
    if video.problem:
        return Check(Level.NO_GO, "no video", video.problem)
    advice = f"The rig file says {rig.camera.fps:g} fps. Shorten the exposure, or close other programs."
    return _graded(abs(video.fps / rig.camera.fps - 1), 0.1, 0.3, f"{video.fps:.1f} fps", advice)


def _latency(rig: Rig, snapshot: Snapshot) -> Check:
    """From mid-exposure to the command, judged by the frame periods that it adds to the camera's own."""
    latency, camera = snapshot.video.latency_ms, rig.camera
    added = (latency - camera.latency_ms) / max(1000 * camera.period, 10.0)
    advice = f"The camera accounts for {camera.latency_ms:g} ms of the latency. Close other programs."
    return _graded(added, 0.75, 2.0, f"{latency:.0f} ms", advice)


def _drops(snapshot: Snapshot, recent: Sequence[int]) -> Check:
    if len(recent) < 2:
        return _UNKNOWN
    share = 1 - len(recent) / (recent[-1] - recent[0] + 1)
    advice = "Frames are being dropped. Check the camera's cable, and close other programs."
    return _graded(share, 0.02, 0.15, f"{share:.1%} ({snapshot.video.dropped:,})", advice)


def _focus(look: Look) -> Check:
    advice = "The picture is soft. Focus the lens, or shorten the exposure."
    check = _graded(look.edge_px, 6.5, 11.0, f"{look.edge_px:.1f} px", advice)
    # Clouds are soft in any lens, so without a target a soft picture proves nothing.
    return check if look.on_target or check.level <= Level.GO else Check(Level.UNKNOWN, check.value)


def _saturation(look: Look) -> Check:
    advice = "The target is burnt out. Lower the exposure or the gain."
    return _graded(look.saturated, 0.1, 0.5, f"{look.saturated:.0%}", advice)


def _sun(rig: Rig, minutes: float | None) -> Check:
    """The gate only holds motion back, so the sun can come to a head that stands still."""
    if minutes is None:
        return _UNKNOWN if rig.alignment else Check(Level.UNKNOWN, "not aligned")
    if math.isinf(minutes):
        return Check(Level.GO, "clear")
    advice = f"The sun {'will drift into' if minutes else 'is in'} the view. Turn the head away, or cap the lens."
    return _graded(
        -minutes, -_SUN_CAUTION_MIN, -_SUN_NO_GO_MIN, f"in {minutes:.0f} min" if minutes else "in view", advice
    )


def _cue(cue: CueStatus) -> Check:
    return Check(Level.CAUTION, "bad", f"The cue is bad: {cue.problem}.") if cue.problem else Check(Level.GO, "good")


def _disk(snapshot: Snapshot) -> Check:
    status = snapshot.recording
    if status is None:
        return _UNKNOWN
    minutes = status.minutes_left
    value = f"{minutes / 60:,.0f} h" if minutes >= 600 else f"{minutes:.0f} min"
    room = _graded(-minutes, -5, -1, value, "Free some disk space, or name another folder in the rig file.")
    if status.problem:
        return Check(max(room.level, Level.CAUTION), room.value, status.problem)
    if status.active and status.lost and room.level <= Level.GO:
        return Check(Level.CAUTION, f"{status.lost:,} lost", "The disk is not keeping up. Record on a faster one.")
    return room
