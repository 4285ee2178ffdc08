import math

import numpy as np
import pytest

from gimbal import InputError, Rig
from gimbal.control.controller import Controller
from gimbal.sim import fast
from gimbal.sim.scenario import Scenario

RIG = Rig.load("paper")
UAV = Scenario.load("uav")


@pytest.mark.parametrize("speed", range(1, 11))
def test_the_papers_uav_is_held_at_every_speed(speed):
    flight = fast.fly(Controller(RIG), UAV.at_speed(speed).positions, UAV.seconds)
    assert flight.held
    assert flight.rms_px() < 0.5


def test_a_flight_repeats_for_its_seed():
    first, again, other = (fast.fly(Controller(RIG), UAV.positions, 2, seed=seed).error_px for seed in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()


def test_gamma_can_be_set_for_each_frame_and_axis():
    gammas = np.random.default_rng(0).choice([0.2, 0.7, np.nan], (len(fast.frame_times(RIG, 1)), 2))
    flight = fast.fly(Controller(RIG, gamma=0.4), UAV.positions, 1, gammas=gammas)
    assert flight.output["gamma"].tolist() == np.nan_to_num(gammas[1:], nan=0.4).tolist()


def test_the_error_is_the_truth_and_not_what_the_controller_saw():
    flight = fast.fly(Controller(RIG), UAV.positions, 8, vision=fast.Vision(0.01, wander_px=3, wander_s=3))
    seen = np.radians(flight.output["deviation"][25:]) * RIG.camera.focal_px
    assert np.sqrt(np.mean(seen**2)) < 0.5 < 1.5 < flight.rms_px()
    assert np.radians(flight.frames["error"]) * RIG.camera.focal_px == pytest.approx(flight.error_px, rel=1e-3)


def test_a_target_outside_the_frame_is_not_seen():
    def bolting(times):
        return np.stack([500 * np.clip(times - 1, 0, 0.2) * (times > 1.2), 100 + 0 * times, 0 * times], axis=1)

    flight = fast.fly(Controller(RIG), bolting, 3)
    assert not flight.held
    assert flight.settled_at(100) == math.inf
    assert np.isnan(flight.output["deviation"][-1]).all()


def test_a_controller_flies_only_once():
    controller = Controller(RIG)
    fast.fly(controller, UAV.positions, 0.2)
    with pytest.raises(InputError, match="has not flown"):
        fast.fly(controller, UAV.positions, 0.2)
