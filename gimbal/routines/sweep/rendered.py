"""Scores a way of choosing γ with nothing modelled: rendered frames, the tracker, the Station and its gate."""

import numpy as np

from gimbal.learning.scoring import SETTLING_SECONDS, Trial
from gimbal.rig import Rig
from gimbal.routines.sweep.runner import following
from gimbal.sim.fast import Flight, Row
from gimbal.station.opening import open_station
from gimbal.station.requests import Restart, SetLaw
from gimbal.station.routine import Routine
from gimbal.station.setup import Setup
from gimbal.station.station import Station


def rendered_tracking(rig: Rig, trial: Trial, law: SetLaw, seconds: float) -> tuple[float, float]:
    """True RMS error and shake. A target that leaves the frame counts as half its width, and as the most shake."""
    with open_station(Setup(rig=rig, scenario=trial.flight, lockstep=True, seed=trial.seed)) as station:
        return station.run(following(station, _scored(station, law, seconds)))


def _scored(station: Station, law: SetLaw, seconds: float) -> Routine[tuple[float, float]]:
    assert station.simulation
    rig, times, offsets = station.rig, [], []
    centre, end = (rig.camera.width / 2, rig.camera.height / 2), station.clock.now() + seconds
    yield law
    yield Restart()
    while station.clock.now() < end:
        if frame := (yield None).frame:
            truth = station.simulation.truth(frame)
            if not truth.in_frame:
                return centre[0], rig.head.azimuth.max_acceleration
            if truth.time > SETTLING_SECONDS:
                times.append(truth.time)
                offsets.append(np.subtract(truth.centre, centre))
    frames = np.zeros(len(times), Row.layout)
    frames["time"], frames["offset"] = times, offsets
    flight = Flight(rig, frames)
    return flight.rms_px(), flight.shake()
