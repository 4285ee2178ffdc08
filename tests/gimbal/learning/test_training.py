from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from gimbal.control import qnet
from gimbal.control.qnet import QNet
from gimbal.control.scales import pixel
from gimbal.errors import InputError
from gimbal.learning import scoring
from gimbal.learning.baselines import TwoLevel
from gimbal.learning.experience import Experience, delayed_steps, paper_steps
from gimbal.learning.logs import Log
from gimbal.learning.pipeline import Pool
from gimbal.learning.training import RECIPES, fit
from gimbal.rig import Rig

RIG = Rig.load("paper")
QUICK = replace(RECIPES["default"], steps=400, batch=64, scaling="degrees", discount=0.9)


@pytest.fixture(autouse=True)
def few_flights(monkeypatch):
    monkeypatch.setattr(scoring, "FEWEST_FLIGHTS", 3)


def chosen(net, theta):
    net.install(record := qnet.LoadedNet())
    return record.choose(float(theta), 0.0, 0.0, 1.0, 1.0)


def log_of(deviations, time=None, drawn=(), usual=0.1):
    rows, errors = np.arange(len(deviations)), np.array(deviations, float)[:, None]
    states = np.stack([errors, 0 * errors, 0 * errors], axis=2)
    time = rows / 50 if time is None else np.array(time)
    gammas = rows[:, None] % 10, np.full(errors.shape, usual)
    return Log(Path(), RIG, "paper", "real", time, np.isin(rows, drawn), states, *gammas, errors, 0 * errors)


def test_the_papers_reward_and_settings():
    (steps,) = paper_steps(log_of([1, -0.5, 0.5 * pixel(RIG), 2, 3], time=[0, 0.02, 0.04, 1, 1.02]))
    assert steps.rewards.tolist() == [-5, 100, -30]
    assert steps.next_states[:, 0].tolist() == [-0.5, 0.5 * pixel(RIG), 3]
    paper = RECIPES["paper"]
    assert (paper.steps, paper.batch, paper.optimiser, paper.rate) == (1_000_000, 50, torch.optim.SGD, 1e-5)


@pytest.mark.parametrize(("error_at", "blamed"), [(21, False), (24, True), (70, False)])
def test_a_choice_is_blamed_only_for_errors_that_it_can_have_caused(error_at, blamed):
    (steps,) = delayed_steps(log_of(np.arange(100) == error_at, drawn=[20]))
    assert steps.actions.tolist() == [0]
    assert (steps.rewards[0] < 0) == blamed


def test_a_bold_step_from_the_usual_gamma_must_pay_for_itself():
    (near,), (far,) = (delayed_steps(log_of(np.zeros(100), drawn=[20], usual=usual)) for usual in (0.2, 0.9))
    assert 0 > near.rewards[0] > far.rewards[0]


def test_fixed_runs_are_a_last_resort():
    pool = Pool(RECIPES["default"])
    pool.add(log_of(np.ones(100)))
    assert len(pool.experience().actions) > 50
    pool.add(log_of(np.ones(100), drawn=[20, 30]))
    assert len(pool.experience().actions) == 2


def test_a_twin_cancels_what_no_draw_caused():
    errors = np.random.default_rng(0).normal(size=100)
    log = log_of(errors, drawn=[20])
    (same,), (worse,) = (delayed_steps(replace(log, twin=(log.deviations * k, log.commands))) for k in (1, 0.5))
    assert same.rewards[0] == 0 > worse.rewards[0]


def test_the_net_gives_up_reward_now_for_more_later():
    """From θ = 0, a high γ costs a little but leads to θ = 1, where γ = 0.3 pays. A low one leads to θ = -1."""
    rng = np.random.default_rng(0)
    theta, actions = rng.integers(-1, 2, 3000), rng.integers(10, size=3000)
    rewards = np.select([theta == 0, theta == 1], [-actions / 30, 1 - (actions - 2) ** 2 / 10], 0)
    after = np.where(theta == 0, np.where(actions >= 5, 1, -1), -1)
    pool = Experience(np.outer(theta, [1, 0, 0]), actions, rewards, np.outer(after, [1, 0, 0]))
    far_sighted, greedy = (QNet("paper", fit(pool, replace(QUICK, discount=d), 0), "degrees") for d in (0.9, 0))
    assert chosen(far_sighted, 1) == 0.3
    assert chosen(far_sighted, 0) > 0.5 > chosen(greedy, 0)


def test_training_repeats_for_a_seed_and_never_picks_an_untried_gamma():
    actions = np.arange(100) % 2 + 2
    pool = Experience(np.ones((100, 3)), actions, actions - 5.0, np.ones((100, 3)))
    first, second = (fit(pool, replace(QUICK, steps=100), 1) for _ in range(2))
    np.testing.assert_array_equal(first[0][0], second[0][0])
    assert {chosen(QNet("paper", first, "degrees"), theta) for theta in (-100, 0, 1, 100)} <= {0.3, 0.4}


def test_divergence_is_an_error_not_a_net():
    pool = Experience(np.full((9, 3), 1e9), np.arange(9), np.ones(9), np.full((9, 3), 1e9))
    with pytest.raises(InputError, match="diverged"):
        fit(pool, RECIPES["paper"], 0)


def test_train_saves_a_net_with_its_law_scaling_and_scores(gimbal, logs, tmp_path):
    result = gimbal("train", logs, "--out", tmp_path / "net", "--recipe=paper", "--steps=100", "--seed=7")
    net = QNet.load(tmp_path / "net")
    assert (net.law, net.scaling, net.details["seed"], net.details["logs"]["runs"]) == ("paper", "degrees", 7, 4)
    assert len(net.details["scores"]) == 11
    assert all(name in result.stdout for name in ("new net", "shipped net", "γ = 0.1", "γ = 1.0"))


def test_even_a_poor_net_is_replaced_only_when_asked(gimbal, tmp_path):
    np.savetxt(plain := tmp_path / "plain.txt", np.random.default_rng(0).normal(size=(200, 3)))
    TwoLevel(0.1, 0.1, 1).as_net("paper").save(out := tmp_path / "net.safetensors")
    command = "train", plain, "--out", out, "--steps=1", "--gamma=0.3"

    with pytest.raises(InputError, match="--force"):
        gimbal(*command)
    assert chosen(QNet.load(out), 1) == 0.1
    assert "net in the file" in gimbal(*command, "--force").stdout
    assert chosen(QNet.load(out), 1) == 0.3


def test_what_is_in_the_way_is_refused_before_training(gimbal, logs, tmp_path, monkeypatch):
    monkeypatch.setattr("gimbal.learning.training.fit", pytest.fail)
    (tmp_path / "notes").write_text("mine")
    TwoLevel(0.2, 0.4, 1).as_net("predictive").save(tmp_path / "other")
    for name, message in {"notes": "--force", "other": "--force", "no/net": "no folder", ".": "folder"}.items():
        with pytest.raises(InputError, match=message):
            gimbal("train", logs, "--out", tmp_path / name)
    with pytest.raises(InputError, match="also an input"):
        gimbal("train", logs, "--out", logs / "switching0001.txt", "--force")


def test_logs_must_be_long_enough_and_of_one_law(gimbal, logs, tmp_path):
    (short := tmp_path / "gamma0.4.txt").write_text("1 2 3\n4 5 6\n")
    with pytest.raises(InputError, match="too short"):
        gimbal("train", short, "--out", tmp_path / "net")
    short.write_text("# law: predictive\n1 2 3\n")
    with pytest.raises(InputError, match="the logs before it with the paper law"):
        gimbal("train", logs, short, "--out", tmp_path / "net")


def test_a_two_level_rule_runs_as_a_net():
    net = TwoLevel(0.6, 0.2, 8).as_net("paper")
    assert [chosen(net, theta) for theta in (0, 7.9, 8.1, -7.9, -500)] == [0.6, 0.6, 0.2, 0.6, 0.2]
