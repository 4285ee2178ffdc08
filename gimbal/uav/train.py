"""Trains either part, scores the result and saves it with all that is needed to make it again."""

from pathlib import Path
from typing import Any

from gimbal import weights
from gimbal.errors import InputError
from gimbal.messages.progress import Progress, unreported
from gimbal.uav.following import train_default, train_paper
from gimbal.uav.following.evaluation import count_arrivals, fly_cases, summary
from gimbal.uav.following.pilots import pilot_maker
from gimbal.uav.networks import Tensors, layers
from gimbal.uav.recipes import Part, Recipe
from gimbal.uav.training import TrainingRun
from gimbal.uav.trajectory import train as train_trajectory
from gimbal.uav.trajectory.actor import actor_maker
from gimbal.uav.trajectory.evaluation import stress_test


def checkpoint_for(out: Path) -> Path:
    return out.with_name(f"{out.name}.checkpoint")


def score(part: Part, recipe: Recipe, tensors: Tensors, seed: int) -> dict[str, Any]:
    if part is Part.TRAJECTORY:
        return {"rmse_m": stress_test(actor_maker(layers(tensors, "actor")), seed)}
    make_pilot = pilot_maker(recipe, tensors)
    return summary(fly_cases(make_pilot, seed)) | {"arrivals_of_100": count_arrivals(make_pilot, seed)}


def train_and_save(
    part: Part,
    recipe: Recipe,
    seed: int,
    steps: int,
    out: Path,
    resume: bool = False,
    report: Progress = unreported,
) -> dict[str, Any]:
    """Gives the details that were saved with the weights. The checkpoint beside `out` is removed on success."""
    if not out.resolve().parent.is_dir():
        raise InputError(f"{out}: there is no folder {out.parent}")
    run = TrainingRun(part, recipe, seed, steps, checkpoint_for(out), resume, report)
    if part is Part.TRAJECTORY:
        tensors = train_trajectory.train(run)
    else:
        tensors = train_paper.train(run) if recipe is Recipe.PAPER else train_default.train(run)
    details = run.settings | {
        "command": f"gimbal uav train {part} --recipe {recipe} --seed {seed} --steps {steps}",
        "resumed": resume,
        "cpu_seconds": round(run.cpu_seconds),
        "scores": score(part, recipe, tensors, seed),
    }
    weights.save(out, part.weights_kind, tensors, details)
    checkpoint_for(out).unlink(missing_ok=True)
    return details
