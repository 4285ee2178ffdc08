"""How much of the head's own motion may be in a bearing, until the model of the rig has proved itself.

A wrong delay or an unknown mount puts the head's changes of speed into the bearing, where they pass for the target's,
and are fed back. So they count as noise. A head that only gathers speed is following something; one that swings both
ways may be feeding on itself, and counts in full.
"""

import math

from gimbal.control.rig_model import RigModel
from gimbal.control.sightings import Sighting
from gimbal.control.tuning import Tuning
from gimbal.platform.structs import Struct
from tracker.compiling import compiled


class Tremor(Struct):
    axis: int
    tuning: Tuning
    forwards: float  # deg/s on the sky: the largest recent change of speed, each way
    backwards: float
    sigma: float  # degrees

    @compiled
    def start(self, offset: float) -> None:
        """A head that starts this many degrees off will have to brake."""
        braking = abs(offset) * self.tuning.closing_rate
        self.forwards, self.backwards, self.sigma = braking * (offset < 0), braking * (offset > 0), 0.0

    @compiled
    def take(self, model: RigModel, sighting: Sighting, gap: float, acceleration: float, fidelity: float) -> None:
        """`gap` is the time since the sighting before, and `acceleration` the target's."""
        tuning, axis, exposure = self.tuning, self.axis, model.exposure(sighting.stamp)
        memory = tuning.tremor_s if model.mounts[axis].pole == 0 else tuning.known_tremor_s
        fading, on_sky = math.exp(-gap / memory), model.on_sky(axis, sighting.head[1])
        self.forwards, self.backwards = self.forwards * fading, self.backwards * fading
        latency = model.latency + sighting.stamp - exposure
        for later in (-3 * gap, latency / 2, latency):  # the video may be fresher than is thought
            change = (model.heads[axis].motion_at(exposure + later).speed - sighting.speeds[axis]) * on_sky
            change = (change - acceleration * later) * math.copysign(1.0, later)
            self.forwards, self.backwards = max(self.forwards, change), max(self.backwards, -change)
        swing = min(self.forwards, self.backwards) + tuning.one_way_share * abs(self.forwards - self.backwards)
        seconds = tuning.leak_s / (1.0 + fidelity / tuning.half_fidelity)
        self.sigma = max(swing * seconds - tuning.harmless_px * model.pixel(), 0.0)
