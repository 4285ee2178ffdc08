"""Scores a way of choosing γ with nothing modelled: rendered frames, the tracker, the Station and its gate."""

import math

import numpy as np

from gimbal.control.state import pixel
from gimbal.learning.on_station import following
from gimbal.learning.scoring import SETTLING_SECONDS, Trial
from gimbal.rig import Rig
from gimbal.station.opening import open_station
from gimbal.station.requests import Restart, SetLaw
from gimbal.station.setup import Setup


def rendered_error_px(rig: Rig, trial: Trial, law: SetLaw, seconds: float) -> float:
    """RMS of the true error. A target that leaves the frame counts as an error of half the frame's width."""
    errors = []
    setup = Setup(rig=rig, scenario=trial.flight, lockstep=True, seed=trial.seed)
    with open_station(setup) as station, following(station):
        assert station.simulation
        station.require(law)
        station.require(Restart())
        end = station.clock.now() + seconds
        while station.clock.now() < end:
            if frame := station.cycle().frame:
                truth = station.simulation.truth(frame)
                if not truth.in_frame:
                    return rig.camera.width / 2
                if truth.time > SETTLING_SECONDS:
                    errors.append(truth.error / pixel(rig))
    return math.sqrt(np.mean(np.square(errors)))
