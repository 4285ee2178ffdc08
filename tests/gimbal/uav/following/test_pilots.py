import numpy as np
import pytest
import torch

from gimbal.uav.following import train_paper
from gimbal.uav.following.baselines import BASELINES, GAINS
from gimbal.uav.following.evaluation import count_arrivals, fly, fly_cases
from gimbal.uav.following.ground import UNSEEN_KINDS, make_ground
from gimbal.uav.following.live import LiveFlight
from gimbal.uav.following.locator import Locator
from gimbal.uav.following.pilots import PaperPilot, load_pilot, paper_state
from gimbal.uav.following.sac import Actor, Replay, SoftActorCritic
from gimbal.uav.following.targets import CASES
from gimbal.uav.following.tasks import FixedTargetTask, random_start
from gimbal.uav.following.world import BODY_FIXED, World
from gimbal.uav.recipes import Part, Recipe
from gimbal.uav.trained import load_trained
from gimbal.uav.training import arrays_of, dense


@pytest.mark.parametrize("kind", UNSEEN_KINDS)
def test_the_locator_finds_the_target_on_unseen_ground_and_misses_it_when_it_is_away(kind):
    rng = np.random.default_rng(7)
    world, ground = World(40, BODY_FIXED, rng), make_ground(kind, rng)
    for n in range(40):
        world.place(n, ground, rng.uniform(-9, 9, 2), random_start(rng) + 20 * (n >= 20))
    found, pixels = Locator(load_trained(Part.FOLLOWING, Recipe.DEFAULT)[0])(world.pictures())
    assert found.tolist() == [True] * 20 + [False] * 20
    assert np.abs(pixels - world.target_pixels)[:20].mean() < 0.15


def test_the_paper_pilot_meets_the_papers_errors():
    tracks = fly_cases(load_pilot(Recipe.PAPER), seed=1)
    assert all(track.error.mean() < limit for track, limit in zip(tracks.values(), (0.75, 0.61, 1.04), strict=True))


@pytest.mark.parametrize("recipe", Recipe)
def test_pilots_arrive_from_random_starts(recipe):
    assert count_arrivals(load_pilot(recipe), seed=5, starts=15) == 15


def test_the_paper_actor_runs_the_same_in_numpy_as_in_torch():
    torch.manual_seed(0)
    learner, view = train_paper.new_learner(), FixedTargetTask(4, np.random.default_rng(0)).world.view()
    keypoints = learner.actor.encoder(train_paper.as_input(torch.as_tensor(paper_state(view.image))))
    expected = 1.4 * learner.actor.mean(keypoints).tanh().detach().numpy()
    assert PaperPilot(arrays_of(learner), 4).speeds(view) == pytest.approx(expected, abs=1e-4)


def test_each_baseline_follows_with_the_tracker_and_the_richer_law_does_better():
    errors = []
    for name in GAINS:
        rng = np.random.default_rng(0)
        world = World(1, BODY_FIXED, rng)
        world.place(0, make_ground("car park", rng), np.zeros(2))
        errors.append(fly(BASELINES[name](1), world, [CASES["square"][:60]])[0].error.mean())
    assert 0.4 > errors[0] > errors[1] > errors[2]


def test_a_pilot_that_loses_the_target_waits_where_it_last_saw_it():
    rng = np.random.default_rng(0)
    world = World(1, BODY_FIXED, rng)
    world.place(0, make_ground("crop rows", rng), np.zeros(2))
    path = np.vstack([CASES["square"][:21], np.full((40, 2), 50.0)])
    (track,) = fly(load_pilot()(1), world, [path])
    assert not track.in_view[-1]
    assert track.vehicle[-1] == pytest.approx([1, 0], abs=0.05)


def test_a_live_target_can_be_steered_and_sent_to_a_point():
    flight = LiveFlight(load_pilot(), "square")
    flight.steer((0, -5))
    for _ in range(10):
        flight.step()
    assert flight.history[-1][:3] == pytest.approx([1, 0, -1])
    flight.drive_to((1, -1))
    for _ in range(30):
        flight.step()
    assert flight.history[-1][1:] == pytest.approx([1, -1, 1, -1], abs=0.03)


def test_sac_finds_the_best_action_and_values_an_ending_at_its_reward():
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    learner = SoftActorCritic(Actor(torch.nn.Identity(), dense([1, 32, 1])), torch.nn.Identity, 1, 32, 0.9, 0.01)
    state, action = rng.uniform(-1, 1, (2, 2000, 1)).astype(np.float32)
    replay, optimiser = Replay(2000), learner.new_optimiser(1e-2)
    replay.add(state, action, 1 - (action - 0.5 * state)[:, 0] ** 2, state, np.ones(2000, bool))
    for _ in range(300):
        learner.update(replay.sample(64, rng, torch.device("cpu")), optimiser)
    probe = torch.tensor([[-0.8], [0.8]])
    assert learner.actor.mean(probe).tanh().detach().numpy()[:, 0] == pytest.approx([-0.4, 0.4], abs=0.12)
    assert learner.value(probe).detach().numpy() == pytest.approx([1, 1], abs=0.12)
