"""FB_Gimbal in Python. The plant stands for the ramps, the NC and the drives."""

import math

from drivers.plc import layout
from drivers.specs import AxisSpec

WATCHDOG_TIME = 0.1
REACTION_TIME = 0.05
UNHOMED_SPEED = 5.0
CYCLE = 0.002


class PlcProgram:
    def __init__(self, axes: tuple[AxisSpec, AxisSpec], watchdog_time: float = WATCHDOG_TIME) -> None:
        self.command = layout.Command()
        self.status = layout.Status(fCycle=CYCLE, nArmCode=1, nVersion=layout.VERSION)
        self.trigger = self.resetting = False
        self._axes = axes
        self._watchdog_time = watchdog_time
        self._quiet = watchdog_time
        self._armed = self._tripped = False
        for axis, status in zip(axes, self.axis_statuses, strict=True):
            status.fMaxSpeed, status.fMaxAcceleration = axis.max_speed, axis.max_acceleration
            status.fNcCycle = CYCLE

    @property
    def axis_statuses(self) -> tuple[layout.AxisStatus, layout.AxisStatus]:
        """The caller fills in positions, errors and flags before each cycle."""
        return self.status.stAzimuth, self.status.stPitch

    def cycle(self, elapsed: float) -> list[float]:
        """Returns the speed that each axis is to ramp to."""
        command, status = self.command, self.status
        valid = command.nVersion == layout.VERSION
        fresh = valid and command.nCounter != status.nCounter
        self._quiet = 0.0 if fresh else self._quiet + elapsed
        alive = valid and self._quiet < self._watchdog_time
        ready = all(axis.nFlags & layout.READY for axis in self.axis_statuses)
        busy = any(axis.nFlags & layout.BUSY for axis in self.axis_statuses)
        enable = bool(command.nFlags & layout.ENABLE)
        counts = (command.nAzimuthSpeed, command.nPitchSpeed)
        self.resetting = alive and bool(command.nFlags & layout.RESET)
        self.trigger = alive and bool(command.nFlags & layout.TRIGGER)

        if self.resetting:
            self._tripped = False
        if self._armed and not (alive and enable and ready):
            self._armed, self._tripped = False, not alive
            status.nArmCode += 1
        elif fresh and enable and ready and command.nArmCode == status.nArmCode and not (any(counts) or busy):
            self._armed, self._tripped = True, False

        status.nCounter = command.nCounter
        status.nFlags = layout.ARMED * self._armed | layout.WATCHDOG * self._tripped
        return [
            _allowed(count / layout.COUNTS_PER_DEGREE * self._armed, axis, axis_status)
            for count, axis, axis_status in zip(counts, self._axes, self.axis_statuses, strict=True)
        ]


def _allowed(wanted: float, axis: AxisSpec, status: layout.AxisStatus) -> float:
    if not status.nFlags & layout.HOMED:
        return math.copysign(min(abs(wanted), axis.max_speed, UNHOMED_SPEED), wanted)
    low, high = axis.travel
    room = max(high - status.fPosition if wanted > 0 else status.fPosition - low, 0.0)
    slack = axis.max_acceleration * REACTION_TIME
    stoppable = math.sqrt(slack * slack + 2 * axis.max_acceleration * room) - slack
    return math.copysign(min(abs(wanted), axis.max_speed, stoppable), wanted)
