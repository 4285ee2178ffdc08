"""A run of the sweep on modelled vision: the real controller and the simulated head, with nothing rendered."""

import numpy as np

from gimbal.control.controller import Controller
from gimbal.control.scales import pixel
from gimbal.learning import spread
from gimbal.learning.logs import Flown
from gimbal.learning.plan import Run, ending
from gimbal.sim import fast


def fly_modelled(run: Run) -> Flown:
    rig = run.rig()
    times = fast.frame_times(rig, run.sweep.seconds)
    gammas, drawn = run.gammas(rig, len(times))
    right, below = run.start_off(rig)
    flight, vision = run.flight(rig), spread.random_vision(run.rng("vision"))

    def fly(gammas: np.ndarray | None) -> fast.Flight:
        return fast.fly(
            Controller(rig, run.sweep.law, net=run.sweep.usual),
            flight.positions,
            times,
            vision=vision,
            start_off=(-right * pixel(rig), below * pixel(rig)),
            gammas=gammas,
            aims=run.aims(rig, times),
            seed=run.seed,
        )

    flown = fly(np.column_stack([gammas, gammas]))
    kept, ended = ending(flown.output, rig)
    # Under the predictive law one draw moves the error far less than the noise does. A twin with the same noise and
    # no draws shows the difference. Under the paper's law the two soon drift apart, and it would show nothing.
    twin = fly(None).output[:kept] if run.gamma is None and run.sweep.law == "predictive" else None
    time = flown.time[:kept]
    return Flown(rig, time, drawn[np.searchsorted(times, time)], flown.output[:kept], ended, twin)
