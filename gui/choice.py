"""What the operator asks to open, by name, whether on the command line or in the set-up panel."""

from dataclasses import dataclass, field
from pathlib import Path

from gimbal.rig import Rig
from gimbal.sim.scenario import Scenario
from gimbal.station.lone_camera import rig_for_camera
from gimbal.station.requests import SetLaw
from gimbal.station.setup import Setup

DEFAULT_RIG, DEFAULT_SCENARIO = "demo", "uav"


@dataclass(frozen=True, kw_only=True)
class Choice:
    rig: str = DEFAULT_RIG
    simulate: bool = True  # even if the rig names drivers
    scenario: str = DEFAULT_SCENARIO
    via: str | None = None
    law: SetLaw = field(default_factory=SetLaw)
    seed: int = 0
    camera: str | None = field(default=None, repr=False)  # in place of a rig; a URL may hold a password

    def setup(self) -> Setup:
        if self.camera:
            return Setup(rig=rig_for_camera(self.camera), seed=self.seed)
        rig = Rig.load(self.rig)
        own_file = Path(self.rig).resolve() if Path(self.rig).is_file() else None
        if not (self.simulate or rig.simulated):
            return Setup(rig=rig, rig_file=own_file, law=self.law, seed=self.seed)
        return Setup(
            rig=rig.without_drivers(),
            rig_file=own_file if rig.simulated else None,  # a rehearsal must never calibrate a real rig's file
            scenario=Scenario.load(self.scenario),
            via=self.via,
            law=self.law,
            seed=self.seed,
        )
