"""The files in a recording's folder, as docs/recording.md describes them."""

import os
import re
from dataclasses import fields
from datetime import datetime
from pathlib import Path
from typing import Literal
from zlib import crc32

from pydantic import AwareDatetime, Field

from drivers import HeadState, Settings
from gimbal.messages.cues import Cue
from gimbal.messages.telemetry import Row

VERSION = 3
MANIFEST, RIG, UNFINISHED = "recording.toml", "rig.toml", "UNFINISHED"
TELEMETRY, REPORTS, COMMANDS, EVENTS = "telemetry.csv", "head.csv", "commands.csv", "events.csv"
CUES = "cues.csv"
CAMERA, SECOND_CAMERA, NETS = "camera", "recording-camera", "nets"

_UNSTORED = ("timed_out", "zoom_position", "zoom_time")  # events and frames show what follows from these
REPORT_FIELDS = tuple(field.name for field in fields(HeadState) if field.name not in _UNSTORED)
CLOCK_FIELDS = {"time", "received", "sent_time", "arrival", "now", "sent"}  # stored from the start
TRUTH_FIELDS = ("true_x", "true_y", "true_w", "true_h")  # the simulated target's box; empty on a LIVE recording
COLUMNS = {
    TELEMETRY: ("utc", *Row._fields, *TRUTH_FIELDS, "source"),
    REPORTS: ("received", *REPORT_FIELDS),
    COMMANDS: ("time", "azimuth_speed", "pitch_speed", "trigger", "mode", "limited_by"),
    EVENTS: ("utc", "time", "kind", "text", "request"),
    CUES: Cue._fields,
}
ADDED_IN_3 = tuple(Row._field_defaults)  # columns of the telemetry

STOPPED, CLOSED = ORDINARY_ENDS = "Stopped.", "The station was closed."  # texts of the last event

_FORMULA = re.compile(r"\s*[-+=@'#]")


class Manifest(Settings):
    version: Literal[1, 2, 3] = 1
    software: str  # the release that wrote it
    source: Literal["SIMULATED", "LIVE"]
    started: AwareDatetime  # when `time` is 0
    trial: str = ""
    operator: str = ""
    notes: str = ""
    clock_synchronised: bool | None = None  # the computer's, to UTC; None if that is not known or does not apply
    clock_error_ms: float | None = None  # its own bound on its error, if so
    preroll_s: float = 0.0  # the time at which recording was asked for
    seed: int = Field(ge=0)
    law: str  # with `gamma` and `net`, as they stood at time 0
    gamma: float | None = None
    net: str | None = None  # the user's own; a copy is in NETS
    scenario: str | None = None
    lockstep: bool = False  # simulated time stood still while the Station computed
    drivers: dict[str, str] = Field(default_factory=dict)


def net_copy(law: str, own: Path | None) -> Path:
    """Where in a recording the net is kept. Users' nets in different folders may share a name."""
    return Path(NETS, f"{crc32(os.fsencode(own)):08x}-{own.name}" if own else f"shipped-{law}.safetensors")


def utc_text(moment: datetime) -> str:
    return moment.isoformat(timespec="microseconds").replace("+00:00", "Z")


def as_cell(text: str) -> str:
    """Text on one line, which a spreadsheet will not run as a formula."""
    text = " ".join(text.replace("\0", " ").splitlines())
    return f"'{text}" if _FORMULA.match(text) else text


def from_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell
