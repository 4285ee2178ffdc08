"""A run of the sweep on modelled vision: the real controller and the simulated head, with nothing rendered."""

import numpy as np

from gimbal.control.controller import Controller
from gimbal.control.state import pixel
from gimbal.learning import spread
from gimbal.learning.logs import Flown
from gimbal.learning.plan import Run, ending
from gimbal.sim import fast


def fly_modelled(run: Run) -> Flown:
    rig = run.rig()
    times = fast.frame_times(rig, run.sweep.seconds)
    gammas, drawn = run.gammas(rig, len(times))
    right, below = run.start_off(rig)
    flight = fast.fly(
        Controller(rig, run.sweep.law, net=run.sweep.usual),
        run.flight(rig).positions,
        times,
        vision=spread.random_vision(run.rng("vision")),
        start_off=(-right * pixel(rig), below * pixel(rig)),
        gammas=np.column_stack([gammas, gammas]),
        aims=run.aims(rig, times),
        seed=run.seed,
    )
    kept, ended = ending(flight.output, rig)
    time = flight.time[:kept]
    return Flown(rig, time, drawn[np.searchsorted(times, time)], flight.output[:kept], ended)
