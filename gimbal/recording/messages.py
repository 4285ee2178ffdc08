"""What passes between the Recorder, on the control loop, and the Writer."""

from pathlib import Path
from typing import Any, NamedTuple

from gimbal.messages.cues import Cue
from gimbal.messages.telemetry import Event, Row


class Turn(NamedTuple):
    """A Cycle without its picture, in types that pickle quickly."""

    time: float
    mode: str
    command: tuple[float, float, bool]
    limited_by: str
    reports: list[tuple[Any, ...]]  # layout.REPORT_FIELDS
    events: list[Event]
    rows: list[Row]
    truth: tuple[float, ...] | None  # layout.TRUTH_FIELDS, for the last row
    second_frames: list[int]  # new in the second camera's ring
    cues: list[Cue]

    @property
    def frames(self) -> int:
        return len(self.rows) + len(self.second_frames)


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
