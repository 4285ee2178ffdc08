"""What the Station tells others: the recorder and routines get each Cycle, a window gets Snapshots."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from drivers import Frame, HeadCommand, HeadState
from gimbal.messages.cues import Cue, CueStatus
from gimbal.messages.modes import Mode
from gimbal.messages.steps import Step

if TYPE_CHECKING:
    from gimbal.rig import KeepOut, Pair
    from gimbal.station.requests import Describe, Request, SetLaw

EventKind = Literal["request", "refused", "mode", "fault", "hiccup", "error", "notice", "mark", "trigger", "acquired"]
SKIPPED = "skipped"  # the status of a frame that was recorded but not tracked
_NAN = float("nan")


class Event(NamedTuple):
    time: float
    kind: EventKind
    text: str
    request: Request | None = None  # with kind "request": one that was carried out, with its frame filled in


class Row(NamedTuple):
    """One frame's telemetry. Degrees, seconds and pixels; NaN where there is no value."""

    frame: int
    time: float  # mid-exposure
    arrival: float
    now: float  # as given to the Follower
    sent: float  # when the command left
    step_ms: float
    mode: str
    status: str
    confidence: float
    head_azimuth: float  # at exposure
    head_pitch: float
    head_azimuth_speed: float
    head_pitch_speed: float
    box_x: float
    box_y: float
    box_w: float
    box_h: float
    aim_x: float  # from the centre of the frame
    aim_y: float
    deviation_azimuth: float  # from the aim point, as measured in this frame
    deviation_pitch: float
    theta_azimuth: float  # θ, ω and α as the Q-net saw them
    theta_pitch: float
    omega_azimuth: float
    omega_pitch: float
    alpha_azimuth: float
    alpha_pitch: float
    gamma_azimuth: float
    gamma_pitch: float
    wanted_azimuth: float  # by the Follower
    wanted_pitch: float
    command_azimuth: float  # after the gate or an override
    command_pitch: float
    target_azimuth: float
    target_pitch: float
    limited_by: str
    gamma_override: str
    target_bearing: float = _NAN  # from true north and level, where the rig is aligned
    target_elevation: float = _NAN
    head_bearing: float = _NAN
    head_elevation: float = _NAN
    slip_x: float = _NAN  # pixels by which the box's centre was moved on the target
    slip_y: float = _NAN
    cue_azimuth: float = _NAN  # where a good cue puts the target at exposure, in the head's angles
    cue_pitch: float = _NAN
    cue_range: float = _NAN  # metres
    cue_age: float = _NAN


@dataclass(slots=True)
class Cycle:
    """One turn of the loop, which turns for every frame and at least every 10 ms."""

    time: float  # when the command left
    mode: Mode
    command: HeadCommand
    limited_by: str
    reports: list[HeadState]
    events: list[Event]
    frame: Frame | None = None  # with `row`, if a frame came
    step: Step | None = None  # for that frame, unless tracking failed
    row: Row | None = None
    skipped: list[Row] = field(default_factory=list)  # of earlier frames that the loop had no time for
    cues: list[Cue] = field(default_factory=list)


class VideoHealth(NamedTuple):
    problem: str | None = None  # why there is no video
    fps: float = _NAN
    latency_ms: float = _NAN  # mid-exposure to command sent
    dropped: int = 0


class RecordingStatus(NamedTuple):
    """The recording in progress or, if not `active`, the last one."""

    active: bool = False
    path: Path | None = None
    seconds: float = 0.0  # with the pre-roll
    frames: int = 0  # of the tracking camera, on disk
    lost: int = 0  # frames of either camera that could not be stored
    problem: str | None = None
    minutes_left: float = _NAN  # until the disk is full; NaN until it has been looked at
    dropped: int = 0  # frames of the tracking camera that never arrived
    compressed: bool = False  # it changed to JPEG, for want of room


class JobStatus(NamedTuple):
    name: str
    fraction: float
    text: str
    outcome: Literal["running", "done", "failed", "cancelled"] = "running"
    asks: bool = False  # the text is a question, and the job waits for an Answer


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    time: float
    mode: Mode
    message: str  # the fault, or the last thing that the operator should know, with what to do next
    head: HeadState | None  # None while the link is down
    command: HeadCommand
    limited_by: str
    overriding: bool
    resuming: bool = False  # from this fault, by itself, if it clears in time
    going_to: Pair | None
    frame: int | None  # index of the newest frame in the ring
    rows: list[Row]  # since the last snapshot
    events: list[Event]  # likewise
    reason: str  # why the target is not seen
    path: list[Pair]  # where the target is predicted to go, in that frame's pixels
    has_target: bool
    acquiring: bool
    nudge: Pair  # the last Aim
    law: SetLaw
    cones: tuple[KeepOut, ...]
    video: VideoHealth
    auto_zoom: float | None = None  # the last AutoZoom's share, while it holds
    delay_error: float = 0.0  # seconds by which the loop's measured delay exceeds the rig file's
    sun_minutes: float | None = None  # until it drifts into view; infinite if not soon, None if not known
    recording: RecordingStatus | None
    job: JobStatus | None = None
    cue: CueStatus | None = None  # None without a source
    trial: Describe | None = None
