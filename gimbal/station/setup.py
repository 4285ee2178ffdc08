"""Everything that decides what a Station is, as plain data."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from gimbal.rig import Rig
from gimbal.station.requests import SetLaw

if TYPE_CHECKING:
    from gimbal.sim.scenario import Scenario


@dataclass(frozen=True, kw_only=True)
class Setup:
    """A rig that names no drivers is simulated; `Rig.without_drivers` makes one from any rig."""

    rig: Rig
    rig_file: Path | None = None  # where calibration writes
    scenario: Scenario | str = "uav"  # for a simulated rig: a Scenario, a file or a shipped name
    via: str | None = None  # for a simulated rig: reach the head through this protocol's client and emulator
    patience: float = 1.0  # with `via`: stretches the protocol's watchdog and timeouts, for a busy machine
    lockstep: bool = False  # for a simulated rig: one process, as fast as it will go, repeatable
    law: SetLaw = field(default_factory=SetLaw)
    seed: int = 0
    recordable: bool = False  # keeps recent frames in shared memory, for a recorder and a window

    @property
    def simulated(self) -> bool:
        return self.rig.simulated
