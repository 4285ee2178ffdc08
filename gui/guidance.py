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
    if session.snapshot and session.welcome and not session.welcome.has_head:
        return _without_a_head(session.snapshot, target_status)
    if (
        session.snapshot
        and session.snapshot.mode == Mode.MANUAL
        and session.welcome
        and session.welcome.setup.limits_lifted
    ):
        return Guidance(
            "MANUAL", theme.AMBER, "The limits are lifted: only you keep the head off its stops and cables."
        )
    if session.snapshot:
        return _running(session.snapshot, target_status)
    if session.starting or session.welcome:
        text = f"Starting the station, {session.silence:.0f} s. The very first start compiles for a minute or so."
        return Guidance("STARTING", _GREY, text)
    return Guidance("NO STATION", _GREY, "Choose a rig under Set up and open it, or make one in the guide.")


def _without_a_head(snapshot: Snapshot, target_status: str) -> Guidance:
    if snapshot.video.problem:
        return Guidance("NO VIDEO", theme.RED, f"{snapshot.video.problem} Check the camera and its cable.")
    if not snapshot.has_target:
        return Guidance("WATCHING", _GREY, "Drag a box round a target, or click on it.")
    if target_status == "tracking":
        return Guidance("TRACKING", theme.GREEN, "Following the target in the picture. R records.")
    return Guidance("UNSEEN", theme.AMBER, "The target is not seen. Box it again if you see it.")


def _running(snapshot: Snapshot, target_status: str) -> Guidance:
    job, mode = snapshot.job, snapshot.mode
    if snapshot.resuming:
        return Guidance("PAUSED", theme.AMBER, "The head will go on by itself if this clears: " + snapshot.message)
    if mode == Mode.FAULT:
        return Guidance("FAULT", theme.RED, snapshot.message[:1].upper() + snapshot.message[1:])
    if job and job.asks:
        return Guidance("ASKING", theme.PURPLE, f"{job.text} Answer in the guide.")
    if job and job.outcome == "running" and job.name in ("align", "teach"):
        return Guidance("BUSY", theme.PURPLE, "Writing the rig file.")
    if job and job.outcome == "running":
        text = f"{job.name.capitalize()}, {job.fraction:.0%}. The head moves by itself; stop or jog to cancel."
        return Guidance("BUSY", theme.PURPLE, text)
    if snapshot.overriding:
        return Guidance("OVERRIDE", theme.AMBER, "You are steering. Let go to hand back to tracking.")
    if mode == Mode.TRACKING:
        limit = f" Held back by the {snapshot.limited_by}." if snapshot.limited_by else ""
        idle_cue = snapshot.cue and not (snapshot.cue.followed or snapshot.cue.problem)
        hint = " Press G to let the cue help." if idle_cue else " Jog to take over."
        return Guidance("TRACKING", theme.GREEN, f"Following the target.{limit or hint}")
    if mode == Mode.CUED and (cue := snapshot.cue):
        if cue.problem:
            return Guidance("CUE BAD", theme.AMBER, f"The head waits for the cue: {cue.problem}.")
        limit = f" Held back by the {snapshot.limited_by}." if snapshot.limited_by else ""
        return Guidance("CUED", theme.PURPLE, f"Following the cue.{limit or ' Click the target if you see it.'}")
    if mode.following:
        unseen = f"Target unseen ({snapshot.reason})." if snapshot.reason else "Target unseen."
        doing = "Following its predicted path" if mode == Mode.COASTING else "Looking for it"
        return Guidance(mode.upper(), theme.AMBER, f"{unseen} {doing}; box it again if you see it.")
    return Guidance(mode.upper(), theme.BLUE if mode.armed else _GREY, _next_step(snapshot, target_status))


def _next_step(snapshot: Snapshot, target_status: str) -> str:
    if snapshot.video.problem:
        return f"{snapshot.video.problem} Check the camera and its cable."
    if not snapshot.head:
        return "Waiting for the head to answer."
    if not snapshot.mode.armed:
        return "The head will not move. Arm it (A) to jog or to track."
    if snapshot.going_to:
        return "Going to the head's azimuth {:.1f}°, pitch {:.1f}°.".format(*snapshot.going_to)
    if snapshot.acquiring:
        return "Waiting to lock on to whatever moves."
    if snapshot.has_target and target_status == "lost":
        return "The target is lost. Box it again, or resume (T) to search once more."
    if snapshot.has_target and snapshot.cue and not snapshot.cue.problem:
        return "A target is selected. Follow it with the cue's help (G), or without (T)."
    if snapshot.has_target:
        return "A target is selected. Resume (T) to follow it."
    if snapshot.cue and not snapshot.cue.problem:
        pad = "Click the target where it stands, then follow" if snapshot.cue.startable else "Follow"
        return f"{pad} the cue (G). The arrow keys jog."
    return "Drag a box round the target, or click on it. The arrow keys jog."
