"""Runs a shot at the terminal: progress as it goes, then a summary, however it ended."""

import json
import math
from typing import Any

from drivers import DeviceError
from gimbal.cli.console import DEVICE_FAILED, INTERNAL_ERROR, INTERRUPTED, failure, progress, say
from gimbal.errors import Cancelled
from gimbal.messages.telemetry import Cycle
from gimbal.platform.processes import deferred_interrupt
from gimbal.routines.shot.runner import Shot

TARGET_LOST = 1


def run_and_summarise(shot: Shot, as_json: bool) -> int:
    code = 0
    try:
        with deferred_interrupt() as interrupted, progress(shot.station.setup.source) as report:

            def show(cycle: Cycle) -> None:
                if cycle.row:
                    error = "" if math.isnan(shot.score.latest_px) else f"{shot.score.latest_px:6.1f} px"
                    report(shot.score.seconds / shot.expected_s, f"{cycle.mode:9} {error}")
                for event in cycle.events:
                    if event.kind in ("notice", "acquired", "hiccup", "error"):
                        say(f"{shot.score.seconds:.1f} s: {event.text}")

            shot.run(show, interrupted.is_set)
        if interrupted.is_set():
            say("Interrupted. The head was told to stop.")
            code = INTERRUPTED
    except Cancelled:
        say(shot.station.message or "Interrupted.")
        code = INTERRUPTED
    except DeviceError as error:
        if not shot.score.seconds:
            raise
        say(failure(error))
        code = DEVICE_FAILED
    summary = shot.summary()
    print(json.dumps(summary) if as_json else _in_words(summary))
    code = code or (INTERNAL_ERROR if shot.crashed else DEVICE_FAILED if shot.recording_problem else 0)
    return code or (TARGET_LOST if summary["lost"] else 0)


def _in_words(summary: dict[str, Any]) -> str:
    judged = "locked_fraction" in summary
    name, key = ("Pointing error", "") if judged else ("Tracker's own residual", "residual_")
    lines = {"Run": f"{summary['frames']} frames in {summary['seconds']:.1f} s, {summary['law']} law"}
    if summary[f"{key}rms_px"] is not None:
        rms, worst = (f"{summary[f'{key}{k}_px']:.2f} px ({summary[f'{key}{k}_deg']:.4f}°)" for k in ("rms", "max"))
        lines[name] = f"RMS {rms}, worst {worst}"
    if summary["locked_after_s"]:
        lines["First lock"] = f"after {summary['locked_after_s']:.1f} s; the rest is judged from then"
    if judged:
        lines["Locked"] = f"{summary['locked_fraction']:.1%} of the time in view"
    else:
        lines["Reported as tracking"] = f"{summary['tracking_fraction']:.1%} of the time"
    if "last_bearing" in summary:
        lines["Last seen"] = "at true bearing {last_bearing:.2f}°, elevation {last_elevation:z.2f}°".format(**summary)
    elif "last_azimuth" in summary:
        lines["Last seen"] = "at the head's azimuth {last_azimuth:.2f}°, pitch {last_pitch:.2f}°".format(**summary)
    if summary["frames"]:
        lines["Step time"] = f"p50 {summary['step_ms_p50']:.2f} ms, p99 {summary['step_ms_p99']:.2f} ms"
    lines |= {label.capitalize(): summary[label] for label in ("recording", "video") if label in summary}
    lines |= {"Problem": " ".join(summary["problems"])} if summary["problems"] else {}
    lines["Target"] = ("LOST" if summary["lost"] else "held") + ("" if judged else ", by the tracker's own account")
    width = max(map(len, lines))
    return "\n".join(f"{label:{width}}  {text}" for label, text in lines.items())
