"""The simulated target's own reports of where it is: late, biased and noisy, with faults to order."""

import math

import numpy as np

from drivers.cues.fix import NO_FIX, Fix
from drivers.cues.listener import Heard
from gimbal.geodesy import Place, to_places
from gimbal.paths.flight_path import CAMERA_HEIGHT_M
from gimbal.rig import Rig
from gimbal.sim.mount import Mount
from gimbal.sim.simulation import Simulation
from gimbal.sim_table import SimCue

SOMEWHERE = Place(52.0, -1.0, 100.0)
FAULTS = {
    "cue-silent": "no positions arrive",
    "cue-no-fix": "the target's receiver has no fix",
    "cue-zero": "it reports 0°N 0°E",
    "cue-jump": "its positions are 300 m out",
}


def true_site(rig: Rig) -> Place:
    if rig.sim.site or not (stated := rig.alignment):
        return Place(*rig.sim.site or SOMEWHERE)
    return Place(stated.latitude, stated.longitude, SOMEWHERE.height if stated.height is None else stated.height)


def ready_for_a_cue(rig: Rig) -> Rig:
    """A simulated rig is aligned for its user, unless its file hides a heading to be found."""
    if rig.alignment or rig.sim.heading is not None:
        return rig
    pitch, roll = Mount(rig).tilt
    level = {"heading": rig.sim.facing, "pitch": pitch, "roll": roll, "sun_margin": 0}
    return rig.changed({"alignment": level | true_site(rig)._asdict()})


class SimSource:
    name, problem = "Simulated telemetry", ""

    def __init__(self, simulation: Simulation, settings: SimCue, seed: int) -> None:
        self._simulation, self._settings, self._random = simulation, settings, np.random.default_rng((seed, 5))
        self._site, self._due = true_site(simulation.rig), -math.inf
        self.fault = ""  # one of FAULTS

    def open(self) -> None:
        pass

    close = open

    def read(self) -> list[Heard]:
        now, settings, arrivals = self._simulation.clock.now(), self._settings, []
        self._due = max(self._due, now - 1.0)
        while self._due <= now:
            arrivals.append(self._due)
            self._due += 1 / settings.rate_hz
        return [Heard(at, fix) for at in arrivals if (fix := self._fix(at - settings.delay_ms / 1000))]

    def _fix(self, sampled: float) -> Fix | None:
        simulation, settings, site = self._simulation, self._settings, self._site
        time = simulation.scenario_time(sampled)
        if self.fault == "cue-silent" or any(start <= time < end for start, end in settings.silent_s):
            return None
        point = simulation.mount.east_north_up(simulation.scenario.positions(time)[0]) + settings.bias_m
        point += self._random.normal(0, settings.noise_m, 3) + np.multiply((200, -200, 100), self.fault == "cue-jump")
        latitude, longitude, height = (0.0, 0.0, 0.0) if self.fault == "cue-zero" else to_places(site, point).tolist()
        above_home, fault = height - site.height + CAMERA_HEIGHT_M, NO_FIX * (self.fault == "cue-no-fix")
        return Fix(latitude, longitude, height, sampled + 100, above_home=above_home, fault=fault).checked()
