"""The Station's modes."""

from enum import StrEnum


class Mode(StrEnum):
    DISARMED = "disarmed"
    MANUAL = "manual"
    TRACKING = "tracking"
    COASTING = "coasting"
    SEARCHING = "searching"
    CUED = "cued"
    FAULT = "fault"

    @property
    def armed(self) -> bool:
        return self not in (Mode.DISARMED, Mode.FAULT)

    @property
    def following(self) -> bool:
        """The Follower, not the operator, steers."""
        return self in (Mode.TRACKING, Mode.COASTING, Mode.SEARCHING, Mode.CUED)
