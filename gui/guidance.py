"""The Station's state in words: a title, its colour, and what the operator can do next."""

from typing import NamedTuple

from gimbal.messages.modes import Mode
from gimbal.messages.telemetry import Snapshot
from gui import theme
from gui.session import Session

_GREY = "#5a6878"


class Guidance(NamedTuple):
    title: str
    colour: str
    text: str


def guidance(session: Session, target_status: str = "") -> Guidance:
    if session.failure:
        return Guidance("NO STATION", theme.RED, session.failure)
    if session.silent:
        text = f"The station has not answered for {session.silence:.0f} s. A head without commands stops by itself."
        return Guidance("NO ANSWER", theme.RED, text)
    if session.snapshot:
        return _running(session.snapshot, target_status)
    if session.starting or session.welcome:
        text = f"Starting the station, {session.silence:.0f} s. The very first start compiles for a minute or so."
        return Guidance("STARTING", _GREY, text)
    return Guidance("NO STATION", _GREY, "Choose a rig under Set up, then open it.")


def _running(snapshot: Snapshot, target_status: str) -> Guidance:
    job, mode = snapshot.job, snapshot.mode
    if snapshot.resuming:
        return Guidance("PAUSED", theme.AMBER, "The head will go on by itself if this clears: " + snapshot.message)
    if mode == Mode.FAULT:
        return Guidance("FAULT", theme.RED, snapshot.message[:1].upper() + snapshot.message[1:])
    if job and job.outcome == "running":
        text = f"{job.name.capitalize()}, {job.fraction:.0%}. The head moves by itself; stop or jog to cancel."
        return Guidance("BUSY", theme.PURPLE, text)
    if snapshot.overriding:
        return Guidance("OVERRIDE", theme.AMBER, "You are steering. Let go to hand back to tracking.")
    if mode == Mode.TRACKING:
        limit = f" Held back by the {snapshot.limited_by}." if snapshot.limited_by else ""
        return Guidance("TRACKING", theme.GREEN, f"Following the target.{limit or ' Jog to take over.'}")
    if mode.following:
        unseen = f"Target unseen ({snapshot.reason})." if snapshot.reason else "Target unseen."
        doing = "Following its predicted path" if mode == Mode.COASTING else "Looking for it"
        return Guidance(mode.upper(), theme.AMBER, f"{unseen} {doing}; box it again if you see it.")
    return Guidance(mode.upper(), theme.BLUE if mode.armed else _GREY, _next_step(snapshot, target_status))


def _next_step(snapshot: Snapshot, target_status: str) -> str:
    if snapshot.video.problem:
        return f"{snapshot.video.problem} Check the camera and its cable."
    if not snapshot.mode.armed:
        return "The head will not move. Arm it (A) to jog or to track."
    if snapshot.going_to:
        return "Going to the head's azimuth {:.1f}°, pitch {:.1f}°.".format(*snapshot.going_to)
    if snapshot.acquiring:
        return "Waiting to lock on to whatever moves."
    if snapshot.has_target and target_status == "lost":
        return "The target is lost. Box it again, or resume (T) to search once more."
    if snapshot.has_target:
        return "A target is selected. Resume (T) to follow it."
    return "Drag a box round the target, or click on it. The arrow keys jog."
