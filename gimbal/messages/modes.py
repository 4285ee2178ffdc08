"""The Station's modes, and all the ways from one to another."""

from enum import Enum, StrEnum, auto


class Mode(StrEnum):
    DISARMED = "disarmed"
    MANUAL = "manual"
    TRACKING = "tracking"
    COASTING = "coasting"
    SEARCHING = "searching"
    FAULT = "fault"

    @property
    def armed(self) -> bool:
        return self not in (Mode.DISARMED, Mode.FAULT)

    @property
    def following(self) -> bool:
        """The Follower, not the operator, steers."""
        return self in (Mode.TRACKING, Mode.COASTING, Mode.SEARCHING)


class Cause(Enum):
    ARM = auto()
    STOP = auto()
    FAIL = auto()
    RECOVER = auto()
    FOLLOW = auto()  # a selection, a resume, or the end of an override
    HALT = auto()  # an override, a release, a gap in the video, or the end of the search
    SEE = auto()
    COAST = auto()
    SEARCH = auto()


_FOLLOWING = {mode for mode in Mode if mode.following}
_ARMED = {mode for mode in Mode if mode.armed}
_WAYS = {
    Cause.ARM: ({Mode.DISARMED}, Mode.MANUAL),
    Cause.STOP: (_ARMED, Mode.DISARMED),
    Cause.FAIL: (set(Mode), Mode.FAULT),
    Cause.RECOVER: ({Mode.FAULT}, Mode.DISARMED),
    Cause.FOLLOW: ({Mode.MANUAL}, Mode.TRACKING),
    Cause.HALT: (_FOLLOWING, Mode.MANUAL),
    Cause.SEE: (_FOLLOWING, Mode.TRACKING),
    Cause.COAST: (_FOLLOWING, Mode.COASTING),
    Cause.SEARCH: (_FOLLOWING, Mode.SEARCHING),
}


def after(mode: Mode, cause: Cause) -> Mode:
    sources, destination = _WAYS[cause]
    return destination if mode in sources else mode
