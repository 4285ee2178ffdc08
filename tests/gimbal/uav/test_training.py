import numpy as np
import pytest
import torch

from gimbal import weights
from gimbal.errors import InputError
from gimbal.uav import training
from gimbal.uav.following import train_default, train_paper
from gimbal.uav.recipes import DEFAULT_STEPS, Part, Recipe
from gimbal.uav.train import checkpoint_for, train_and_save
from gimbal.uav.trained import load_trained
from gimbal.uav.training import TrainingRun, arrays_of, dense, descend
from gimbal.uav.trajectory import train as train_trajectory
from gimbal.uav.trajectory.actor import actor_maker, load_actor_layers
from gimbal.uav.trajectory.evaluation import mean_rmse, stress_test

TRAINERS = [
    (Part.FOLLOWING, Recipe.DEFAULT, train_default.train, 96),
    (Part.FOLLOWING, Recipe.PAPER, train_paper.train, 8),
    (Part.TRAJECTORY, Recipe.PAPER, train_trajectory.train, 3000),
]


@pytest.fixture(autouse=True)
def _small_and_always_saved(monkeypatch):
    monkeypatch.setattr(training, "_CHECKPOINT_EVERY_S", 0.0)
    monkeypatch.setattr(train_default, "_VEHICLES", 8)
    monkeypatch.setattr(train_default, "_UPDATES_A_ROUND", 2)
    monkeypatch.setattr(train_trajectory, "_HORIZON", 2)


def _stop_at(steps):
    def report(done, note):
        if done >= steps:
            raise KeyboardInterrupt

    return report


@pytest.mark.parametrize(("part", "recipe", "train", "steps"), TRAINERS)
def test_a_seed_repeats_exactly_and_another_differs(part, recipe, train, steps):
    first, again, other = (train(TrainingRun(part, recipe, seed, steps)) for seed in (1, 1, 2))
    assert all(np.array_equal(first[name], again[name]) for name in first)
    assert not all(np.array_equal(first[name], other[name]) for name in first)


@pytest.mark.parametrize(("part", "recipe", "train", "steps"), TRAINERS)
def test_a_stopped_run_goes_on_from_its_checkpoint(tmp_path, part, recipe, train, steps):
    checkpoint = tmp_path / "run.checkpoint"
    with pytest.raises(KeyboardInterrupt):
        train(TrainingRun(part, recipe, 0, steps, checkpoint, report=_stop_at(0.65)))
    saved, _ = weights.load(checkpoint, "uav-checkpoint")
    reports = []
    final = train(TrainingRun(part, recipe, 0, steps, checkpoint, True, lambda done, note: reports.append(done)))
    assert reports[0] > 0.65
    assert reports[-1] >= 1
    assert all(np.abs(final[name] - saved[name]).max() < 0.02 for name in final)


def test_the_optimiser_resumes_where_it_stopped(tmp_path):
    def learner():
        model = dense([3, 4, 1])
        return model, torch.optim.Adam(model.parameters(), 0.1, fused=True)

    settings = (Part.TRAJECTORY, Recipe.DEFAULT, 0, 10, tmp_path / "checkpoint")
    unbroken, resumed = learner(), learner()
    descend(unbroken[1], unbroken[0](torch.ones(3)).sum() ** 2)
    TrainingRun(*settings).advance(1, "", *unbroken)
    assert TrainingRun(*settings, resume=True).restore(*resumed)
    for model, optimiser in (unbroken, resumed):
        descend(optimiser, model(torch.arange(3.0)).sum() ** 2)
    assert all(np.array_equal(array, arrays_of(resumed[0])[name]) for name, array in arrays_of(unbroken[0]).items())
    with pytest.raises(InputError, match="started with seed 0, not 1"):
        TrainingRun(Part.TRAJECTORY, Recipe.DEFAULT, 1, 10, tmp_path / "checkpoint", resume=True)


def test_a_short_run_learns_to_fly_and_records_how(tmp_path, monkeypatch):
    monkeypatch.setattr(train_trajectory, "_HORIZON", 64)
    out = tmp_path / "actor.safetensors"
    details = train_and_save(Part.TRAJECTORY, Recipe.DEFAULT, 3, 300_000, out)
    assert details["command"] == "gimbal uav train trajectory --recipe default --seed 3 --steps 300000"
    assert mean_rmse(details["scores"]["rmse_m"]) < 0.05
    assert stress_test(actor_maker(load_actor_layers(out)), seed=3) == details["scores"]["rmse_m"]
    assert not checkpoint_for(out).exists()


@pytest.mark.parametrize(("part", "recipe"), DEFAULT_STEPS)
def test_shipped_weights_say_how_they_were_made(part, recipe):
    _, details = load_trained(part, recipe)
    assert (
        details["command"]
        == f"gimbal uav train {part} --recipe {recipe} --seed 0 --steps {DEFAULT_STEPS[part, recipe]}"
    )
    assert details["scores"]
