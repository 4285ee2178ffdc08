"""What an operator, or a routine, may ask of the Station. Boxes and points are in pixels of the whole frame."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from gimbal.rig import Pair
from tracker.boxes import Box

JOG_LIFETIME_S = 0.25


@dataclass(frozen=True)
class Arm:
    """Enables the head. Arming never moves it."""


@dataclass(frozen=True)
class Stop:
    """Stops the head at once and disarms. The target stays selected."""


@dataclass(frozen=True)
class Reset:
    """Clears a fault, leaving the station disarmed."""


@dataclass(frozen=True)
class Jog:
    """Deg/s, for JOG_LIFETIME_S unless repeated. Overrides tracking; zero hands back."""

    azimuth_speed: float = 0.0
    pitch_speed: float = 0.0


@dataclass(frozen=True)
class GoTo:
    azimuth: float
    pitch: float


@dataclass(frozen=True)
class GoToPlace:
    latitude: float
    longitude: float
    height: float  # metres above the sea


@dataclass(frozen=True)
class FollowCue:
    """While no target is seen, follows the cue and locks on to what moves with it."""

    on: bool = True


@dataclass(frozen=True)
class StartPath:
    """Starts a predicted path now, or puts it back to wait. The head goes with it only after FollowCue."""

    on: bool = True


@dataclass(frozen=True)
class ZeroCue:
    """Corrects the cue's heights, so that it points at the target."""

    where: Pair | None = None  # None for the target that is seen
    frame: int | None = None


@dataclass(frozen=True)
class SightCue:
    """Keeps where the target is in the picture and by its cue, for the job "align"."""

    where: Pair | None = None  # None for the target that is seen
    frame: int | None = None


@dataclass(frozen=True)
class Select:
    """Takes a target by a box, or by a point on it. If armed, the head follows it."""

    where: Box | Pair
    frame: int | None = None  # index of the frame that the operator saw; None for the newest


@dataclass(frozen=True)
class Undo:
    """Takes back the target that the last Select replaced, or releases if there was none."""


@dataclass(frozen=True)
class Acquire:
    """Locks on to what moves in the region or, while tracking, to what separates from the target."""

    region: Box | None = None
    size_px: Pair | None = None  # smallest and largest
    direction: float | None = None  # of travel in the image: 0 is right, 90 up
    tolerance: float = 45.0


@dataclass(frozen=True)
class CancelAcquire:
    pass


@dataclass(frozen=True)
class Release:
    """Forgets the target, ends acquisition and halts, staying armed."""


@dataclass(frozen=True)
class Resume:
    """Follows the selected target again, after arming or a loss."""


@dataclass(frozen=True)
class Aim:
    """Holds the target this many pixels right of and below the boresight."""

    dx: float = 0.0
    dy: float = 0.0


@dataclass(frozen=True)
class SetLaw:
    law: str = "predictive"
    gamma: float | None = None  # None asks the Q-net
    net: Path | None = None


@dataclass(frozen=True)
class Adjust:
    exposure_ms: float | None = None
    gain_db: float | None = None


@dataclass(frozen=True)
class Zoom:
    """From -1 to 1, towards telephoto and far, for JOG_LIFETIME_S unless repeated. Zooming ends automatic zoom."""

    zoom_speed: float = 0.0
    focus_speed: float = 0.0


@dataclass(frozen=True)
class AutoZoom:
    """While the head follows a target, keeps it at this share of the frame. None ends that."""

    share: float | None = 0.1


@dataclass(frozen=True)
class Record:
    on: bool = True
    folder: Path | None = None  # where the recording's own folder is made; None as in the rig file


@dataclass(frozen=True)
class Describe:
    """Names the recording in progress, and those that follow."""

    trial: str = ""
    operator: str = ""
    notes: str = ""


@dataclass(frozen=True)
class Mark:
    text: str = ""


@dataclass(frozen=True)
class Fire:
    """Pulses the recording camera's trigger."""


@dataclass(frozen=True)
class Restart:
    """Runs the simulated scenario from its beginning."""

    held: bool = False  # it waits there instead, with no target, and an armed head goes back to where it began


CueRequest = FollowCue | StartPath | ZeroCue | SightCue
Request = (
    Arm | Stop | Reset | Jog | GoTo | Select | Acquire | CancelAcquire | Release | Resume | Aim | SetLaw | Adjust
    | Zoom | AutoZoom | Record | Describe | Mark | Fire | Restart | GoToPlace | CueRequest | Undo
)  # fmt: skip
STEERING = (GoTo, GoToPlace, Select, Undo, Acquire, Resume, FollowCue)  # after these the head may move by itself


@dataclass(frozen=True)
class RunJob:
    """From a window: runs one of `gimbal.routines.jobs` on the Station. Stop or a jog cancels it."""

    name: str
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def moves(self) -> bool:
        return self.name not in ("align", "teach")


@dataclass(frozen=True)
class Answer:
    """To the question that a job asks."""

    yes: bool


class Spot(NamedTuple):
    """A point in a picture, with how that was taken."""

    pixel: Pair
    head: Pair
    focal_length_mm: float | None = None


WindowRequest = Request | RunJob | Answer
