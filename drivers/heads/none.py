"""No head at all: the camera stands still, and a target is followed in the picture alone."""

import os
import time

from drivers.protocols import DeviceError, HeadCommand, HeadState
from drivers.specs import AxisSpec, HeadSettings

CANNOT_MOVE = "This rig has no head, so there is nothing to arm. Select a target to track it in the picture."


class NoHeadSettings(HeadSettings):
    has_watchdog = True  # nothing can run on

    @property
    def address(self) -> str:
        return f"no head {os.getpid()}"  # any number of programs may have none

    @property
    def period(self) -> float:
        return 0.02


class NoHead:
    Settings = NoHeadSettings

    def __init__(self, settings: NoHeadSettings, azimuth: AxisSpec, pitch: AxisSpec) -> None:
        pass

    def enable(self) -> None:
        raise DeviceError(CANNOT_MOVE)

    def exchange(self, command: HeadCommand) -> HeadState:
        return HeadState(time=time.monotonic(), azimuth=0.0, pitch=0.0, enabled=False)

    def stop(self) -> None:
        pass

    open = close = disable = reset = stop
