"""What passes between a Station and a window or `gimbal stop`, apart from requests and snapshots."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from gimbal.recording.ring import FrameRing
    from gimbal.rig import Pair
    from gimbal.station.requests import WindowRequest
    from gimbal.station.setup import Setup


class Hello(NamedTuple):
    """From a window that would take over a Station which has lost its own."""

    identity: str | None  # of the Setup that it wants; None for any
    simulated_only: bool = False


class Welcome(NamedTuple):
    """The Station is up. Its setup names no drivers, so `simulated` here is the one to believe."""

    setup: Setup
    scenario: str | None
    simulated: bool
    ring: FrameRing
    field: tuple[Pair, ...] = ()  # corners of the recording camera's, in pixels at the rig file's focal length
    has_head: bool = True


class Stamped(NamedTuple):
    time: float
    request: WindowRequest


class Failed(NamedTuple):
    text: str


class Heartbeat:
    pass


class Quit:
    pass


class Halt:
    """From `gimbal stop`."""


class Halted(NamedTuple):
    rig: str
    source: str
