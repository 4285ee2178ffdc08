"""Everything that decides what a Station is, as plain data."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from drivers import HeadSettings
from drivers.registry import driver_class
from gimbal.rig import Rig
from gimbal.station.requests import Describe, SetLaw

if TYPE_CHECKING:
    from gimbal.sim.scenario import Scenario
    from tracker.boxes import Box

LIFTED_SPEED = 10.0  # deg/s
LIFTED_TRAVEL = {"azimuth": 360.0, "pitch": 90.0}  # either way
ONLY_JOGS = "The limits are lifted, so only a jog moves the head. Save them, or leave that step of the guide."


class Clip(NamedTuple):
    """A video for the simulated head to steer a window over."""

    video: Path
    box: Box  # the target in its first frame
    truth: Path | None = None  # one box for each frame of the whole video
    span: tuple[float, float] = (0.0, float("inf"))  # seconds
    fps: float | None = None  # in place of its own


@dataclass(frozen=True, kw_only=True)
class Setup:
    """A rig that names no drivers is simulated; `Rig.without_drivers` makes one from any rig."""

    rig: Rig
    rig_file: Path | None = None  # where calibration writes
    scenario: Scenario | str = "uav"  # for a simulated rig: a Scenario, a file or a shipped name
    clip: Clip | None = None  # for a simulated rig: in place of the scenario
    via: str | None = None  # for a simulated rig: reach the head through this protocol's client and emulator
    patience: float = 1.0  # with `via`: stretches the protocol's watchdog and timeouts, for a busy machine
    via_settings: dict[str, Any] = field(default_factory=dict)  # of that driver; opening adds the emulator's own
    lockstep: bool = False  # for a simulated rig: one process, as fast as it will go, repeatable
    law: SetLaw = field(default_factory=SetLaw)
    trial: Describe = field(default_factory=Describe)
    seed: int = 0
    recordable: bool = False  # keeps recent frames in shared memory, for a recorder and a window
    emulated: bool = False  # found on opening: the rig's real drivers reach `gimbal emulate`
    limits_lifted: bool = False  # then only jogs move the head, and the Station ends if its window falls silent

    def with_limits_lifted(self) -> Setup:
        """Slow, and free to go wherever a limit might lie. The keep-outs and the sun's stand."""
        head, values = self.rig.head, dict[str, object]()
        for (name, widest), axis in zip(LIFTED_TRAVEL.items(), head.axes, strict=True):
            values[f"head.{name}.max_speed"] = min(axis.max_speed, max(LIFTED_SPEED, head.speed_step, *axis.speeds[:1]))
            if axis.limits != "continuous":
                values[f"head.{name}.limits"] = min(axis.limits[0], -widest), max(axis.limits[1], widest)
        return replace(self, rig=self.rig.changed(values), limits_lifted=True)

    @property
    def simulated(self) -> bool:
        return self.rig.simulated

    @property
    def head_driver(self) -> tuple[str, HeadSettings] | None:
        """The name and settings of the driver in front of the head, once the Station is open."""
        if self.via:
            from drivers.emulators import PROTOCOLS

            name = PROTOCOLS[self.via].driver
            return name, driver_class("heads", name).Settings.model_validate(self.via_settings)
        head = self.rig.head
        return (head.driver, head.settings) if head.driver and head.settings else None

    @property
    def source(self) -> str:
        return "SIMULATED" if self.simulated or self.emulated else "LIVE"

    @property
    def identity(self) -> str:
        """The same for two setups of one rig."""
        return self.rig.head.settings.address if self.rig.head.settings else f"simulated {self.rig.name}"

    @property
    def records_at_lock(self) -> bool:
        return self.recordable and self.rig.recording.start_at_lock and not self.simulated

    def facts(self) -> dict[str, Any]:
        """For a recording's manifest."""
        rig, scenario = self.rig, self.scenario
        drivers = {key.split(".")[0]: device.driver for key, device in (rig.cameras | {"head": rig.head}).items()}
        drivers["cue"] = rig.cue.driver if rig.cue else None
        drivers["emulated"] = rig.head.driver if self.emulated else self.via
        return asdict(self.trial) | {
            "source": self.source,
            "seed": self.seed,
            "lockstep": self.lockstep,
            "scenario": (scenario if isinstance(scenario, str) else scenario.name) if self.simulated else None,
            "drivers": {device: driver for device, driver in drivers.items() if driver},
        }
