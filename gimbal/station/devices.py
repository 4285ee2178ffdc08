"""A Station's devices, real or simulated."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from drivers import Camera
    from drivers.cues.listener import Source
    from gimbal.cues.predicted import Predicted
    from gimbal.cues.reported import Reported
    from gimbal.platform.doors import Door
    from gimbal.recording.intake import Intake
    from gimbal.sim.clock import Clock
    from gimbal.sim.footage import Footage
    from gimbal.sim.simulation import Simulation
    from gimbal.station.link import Link
    from gimbal.station.trigger import TriggerOutput


@dataclass(frozen=True)
class Devices:
    clock: Clock
    camera: Camera
    intake: Intake
    link: Link
    trigger: TriggerOutput
    door: Door | None  # None in lock-step, which nothing outside may disturb
    simulation: Simulation | None = None
    footage: Footage | None = None
    source: Source | None = None  # of the target's own reports
    cue: Reported | Predicted | None = None
