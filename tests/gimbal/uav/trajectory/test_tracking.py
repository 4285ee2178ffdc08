import numpy as np
import pytest

from gimbal.uav.quadrotor import Quadrotors
from gimbal.uav.recipes import Recipe
from gimbal.uav.trajectory.actor import actor_maker, load_actor_layers
from gimbal.uav.trajectory.baselines import Geometric, VelocityPid
from gimbal.uav.trajectory.comparison import Comparison
from gimbal.uav.trajectory.evaluation import STRESSES, mean_rmse, stress_test
from gimbal.uav.trajectory.flight import HOVER_WRENCH, Airspace, Condition, FlightLog, fly
from gimbal.uav.trajectory.planner import plan
from gimbal.uav.trajectory.reference import CIRCLE
from gimbal.uav.trajectory.route import Route
from gimbal.uav.trajectory.task import gaussian_reward
from gimbal.uav.trajectory.train import _DISCOUNT, _TRACE_DECAY, advantages


def test_actors_meet_their_targets_and_beat_both_baselines():
    default, paper = (stress_test(actor_maker(load_actor_layers(recipe))) for recipe in Recipe)
    assert max(rmse for path in default.values() for rmse in path.values()) < 0.005
    geometric, pid = mean_rmse(stress_test(Geometric)), mean_rmse(stress_test(VelocityPid))
    assert 2 * mean_rmse(default) < geometric < pid < 0.025
    assert mean_rmse(paper) < pid


def test_the_default_actor_holds_the_circle_in_rotorpy():
    pytest.importorskip("rotorpy")
    from gimbal.uav.trajectory.rotorpy_plant import RotorPyQuadrotors

    log = fly(actor_maker(load_actor_layers()), CIRCLE.at, 4.5, [STRESSES["delay"]], 0, RotorPyQuadrotors)
    assert log.rmse(after=3.0)[0] < 0.01


def _airspace(*conditions):
    airspace = Airspace(Quadrotors(len(conditions)), np.random.default_rng(0))
    airspace.place(np.arange(len(conditions)), np.array(conditions), np.zeros(3), np.zeros(3), np.zeros(1))
    return airspace


def test_a_delay_holds_commands_back_for_that_long():
    airspace, climbing = _airspace(Condition(), Condition(delay=0.02)), []
    for _ in range(3):
        airspace.step(np.tile(2 * HOVER_WRENCH, (2, 1)))
        climbing.append((airspace.vehicles.velocity[:, 2] > 1e-6).tolist())
    assert climbing == [[True, False], [True, False], [True, True]]


def test_sensor_noise_has_the_documented_sizes():
    sensed = _airspace(*[Condition(noise=0.01)] * 2000).sense()
    spreads = [values.std() for values in (*sensed[:3], sensed.rotation[:, 0, 1], sensed.body_rates)]
    assert spreads == pytest.approx([0.01, 0.005, 0.1, 0.002, 0.02], rel=0.05)


def test_the_papers_reward_is_the_normal_density_of_the_summed_errors():
    reward = gaussian_reward(np.array([[0.005, -0.01, 0]]), np.array([[0, 0, -0.25]]), np.full((1, 3, 3), 0.05))
    assert reward == pytest.approx(0.24197, abs=1e-5)


def test_advantages_stop_at_a_crash_and_bootstrap_at_a_time_out():
    crashed, timed_out = np.array([[0, 1, 0], [0, 0, 0]], bool), np.array([[0, 0, 1], [0, 0, 0]], bool)
    last = 1 + _DISCOUNT * 30 - 20
    first = [1 + _DISCOUNT * 20 - 10 + _DISCOUNT * _TRACE_DECAY * last, 1 - 10, 1 + _DISCOUNT * 10 - 10]
    result = advantages(np.ones((2, 3)), np.outer([10.0, 20, 30], np.ones(3)), crashed, timed_out)
    assert result == pytest.approx(np.array([first, [last] * 3]))


def test_scores_follow_their_definitions():
    trajectory = plan(Route(np.array([[0.0, 0, 1], [1, 0, 1]]), times=np.array([0.0, 2.0])))
    time = np.arange(500) / 100
    position = np.tile([1.0, 0, 1], (500, 2, 1))
    position[300, 0, 0] = position[-1, 1, 0] = 1.06
    error = np.tile([0.03, -0.04, 0], (500, 2, 1))
    log = FlightLog(time, position, error, 2 * error, np.full((500, 2), 50.0))
    settles, wanders = Comparison(trajectory, [Condition()] * 2, {"actor": log}).scores()
    assert (settles.position_l1_m, settles.velocity_l1_mps, settles.max_error_m) == pytest.approx((0.07, 0.14, 0.05))
    assert settles.energy_j == pytest.approx(100, abs=0.6)
    assert (settles.time_to_complete_s, wanders.time_to_complete_s) == (3.01, None)
