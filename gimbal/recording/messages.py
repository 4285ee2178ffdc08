"""What passes between the Recorder, on the control loop, and the Writer."""

import math
from pathlib import Path
from typing import Any, NamedTuple

from gimbal.messages.telemetry import Event, Row


class RecordingStatus(NamedTuple):
    """The recording in progress or, if not `active`, the last one."""

    active: bool = False
    path: Path | None = None
    seconds: float = 0.0  # with the pre-roll
    frames: int = 0  # of the tracking camera, on disk
    lost: int = 0  # frames of either camera that could not be stored
    problem: str | None = None
    minutes_left: float = math.nan  # until the disk is full; NaN until it has been looked at


class Turn(NamedTuple):
    """A Cycle without its picture, in types that pickle quickly."""

    time: float
    mode: str
    command: tuple[float, float, bool]
    limited_by: str
    reports: list[tuple[Any, ...]]  # layout.REPORT_FIELDS
    events: list[Event]
    row: Row | None
    truth: tuple[float, ...] | None  # layout.TRUTH_FIELDS
    second_frames: list[int]  # new in the second camera's ring


class Start(NamedTuple):
    path: Path
    time: float
    epoch: float  # Unix time at which the Station's clock read 0


class Stop(NamedTuple):
    why: str


class Gap(NamedTuple):
    """Stands for turns that could not be sent to the Writer."""

    time: float
    frames: int


Message = Turn | Start | Stop | Gap
