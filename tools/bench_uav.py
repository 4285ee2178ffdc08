"""Measures the UAV mode. Times are CPU time on one thread."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from gimbal.cli.console import new_app, print_table, run_app
from gimbal.errors import InputError
from gimbal.storage.files import shipped
from gimbal.uav.following import baselines as pilots
from gimbal.uav.following import tuning as pilot_tuning
from gimbal.uav.following.evaluation import count_arrivals, fly_cases, summary
from gimbal.uav.following.pilots import load_pilot
from gimbal.uav.quadrotor import Quadrotors
from gimbal.uav.recipes import Part, Recipe
from gimbal.uav.trajectory import tuning as controller_tuning
from gimbal.uav.trajectory.actor import Actor, actor_maker, load_actor_layers
from gimbal.uav.trajectory.baselines import Geometric, VelocityPid
from gimbal.uav.trajectory.comparison import BASELINES, GEOMETRIC, PID, compare
from gimbal.uav.trajectory.evaluation import STRESSES, stress_test
from gimbal.uav.trajectory.fixed_point import FixedPointActor
from gimbal.uav.trajectory.flight import HOVER_WRENCH
from gimbal.uav.trajectory.planner import plan
from gimbal.uav.trajectory.rotorpy_plant import RotorPyQuadrotors
from gimbal.uav.trajectory.route import Route, read_obstacles, read_route

app = new_app(no_args_is_help=True, help=__doc__)
Quick = Annotated[bool, typer.Option("--quick", help="Less of everything, to see that it runs.")]
Files = Annotated[list[Path] | None, typer.Argument(help="More weights to judge, such as other seeds.")]


def _sources(files: list[Path] | None) -> dict[str, Recipe | Path]:
    return {**{f"{recipe} recipe": recipe for recipe in Recipe}, **{path.stem: path for path in files or []}}


def _cpu_seconds(work: Callable[[], object], repeats: int) -> float:
    work()
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return statistics.median(times)


@app.command()
def following(files: Files = None, wind: float = 0.0, quick: Quick = False) -> None:
    """Mean error in metres on the three cases, each flown over all three unseen grounds."""
    learned = {name: load_pilot(source) for name, source in _sources(files).items()}
    rows = []
    for name, make_pilot in (learned | pilots.BASELINES).items():
        results = [summary(fly_cases(make_pilot, seed, wind)) for seed in range(1 if quick else 3)]
        errors = np.mean([list(result["mean_error_m"].values()) for result in results], axis=0)
        unseen = sum(sum(result["frames_out_of_view"].values()) for result in results)
        arrivals = count_arrivals(make_pilot, seed=100, wind=wind) if name in learned and not quick else ""
        rows.append([name, *(f"{error:.3f}" for error in errors), unseen, arrivals])
    print_table(["pilot", "square", "zig-zag", "lemniscate", "frames out of view", "arrivals of 100"], rows)


@app.command()
def tracking(files: Files = None, quick: Quick = False) -> None:
    """RMSE in millimetres on a circle / a figure-eight in 3 m/s of wind, in RotorPy (--quick: in our simulator)."""
    makers = {name: actor_maker(load_actor_layers(source)) for name, source in _sources(files).items()}
    makers["default recipe, 16-bit"] = partial(Actor, FixedPointActor.of(load_actor_layers()))
    rows = []
    for name, make_controller in (makers | BASELINES).items():
        scores = stress_test(make_controller, plant=Quadrotors if quick else RotorPyQuadrotors)
        rows.append([name, *(" / ".join(f"{1000 * path[s]:.1f}" for path in scores.values()) for s in STRESSES)])
    print_table(["controller", *STRESSES], rows)


@app.command()
def routes(files: Files = None, quick: Quick = False) -> None:
    """The actor against the baselines on the sample route and on random ones, as `gimbal uav fly` flies them."""
    rng = np.random.default_rng(0)
    sample = plan(read_route(shipped("uav", "waypoints.csv")), read_obstacles(shipped("uav", "obstacles.csv")))
    others = [plan(Route(rng.uniform([0, 0, 1], [12, 12, 5], (7, 3)))) for _ in range(0 if quick else 3)]
    actors = {name: actor_maker(load_actor_layers(source)) for name, source in _sources(files).items()}
    flown = [compare(route, actors | BASELINES, (0.0, 0.01, 0.03), (0.0, 3.0, 6.0)) for route in (sample, *others)]
    means = {}
    for name in actors | BASELINES:
        scores = [score for comparison in flown for score in comparison.scores() if score.controller == name]
        rows_of = [(s.position_l1_m, s.velocity_l1_mps, s.time_to_complete_s or np.nan, s.mean_power_w) for s in scores]
        means[name] = np.mean(rows_of, axis=0) * [1000, 1000, 1, 1]
    rows = [
        [name, *(f"{value:.2f}" for value in mean), *(f"{mean[0] / means[b][0] - 1:+.0%}" for b in (PID, GEOMETRIC))]
        for name, mean in means.items()
    ]
    print_table(["controller", "L1 mm", "L1 mm/s", "time s", "power W", "against PID", "against geometric"], rows)


@app.command()
def speed(quick: Quick = False) -> None:
    """The quadrotor model against RotorPy, and one SAC update against stable-baselines3's default."""
    rows = []
    for name, plant, count in (("ours", Quadrotors, 1024), ("RotorPy", RotorPyQuadrotors, 4)):
        step = partial(plant(count).step, np.tile(HOVER_WRENCH * 1.1, (count, 1)), np.ones((count, 3)))
        rows.append([name, count, f"{count / _cpu_seconds(step, 10 if quick else 200):,.0f}"])
    print_table(["model", "vehicles", "10 ms steps a second"], rows)
    costs = {name: _cpu_seconds(update, 1 if quick else 9) for name, update in _sac_updates().items()}
    rows = [[name, f"{1000 * cost:.1f}", f"{max(costs.values()) / cost:.0f}×"] for name, cost in costs.items()]
    print_table(["SAC update, batch 128", "ms", "cheaper by"], rows)


def _sac_updates(batch: int = 128) -> dict[str, Callable[[], object]]:
    from gimbal.uav.following import train_default, train_paper
    from gimbal.uav.following.env import FollowingEnv
    from gimbal.uav.following.pilots import paper_state
    from gimbal.uav.following.sac import Replay
    from gimbal.uav.following.tasks import FixedTargetTask
    from gimbal.uav.training import TrainingRun

    try:
        from stable_baselines3 import SAC
    except ModuleNotFoundError:
        raise InputError("this comparison needs stable-baselines3: pip install stable-baselines3") from None
    run = TrainingRun(Part.FOLLOWING, Recipe.DEFAULT, seed=0, steps=1)
    theirs = SAC("CnnPolicy", FollowingEnv(Recipe.PAPER), buffer_size=1000, learning_starts=1000, device=run.device)
    theirs.learn(500)

    def replay_of(states: np.ndarray, actions: int) -> Replay:
        replay, numbers = Replay(500), run.rng.random((500, actions), np.float32)
        replay.add(states, numbers, numbers[:, 0], states[::-1], np.zeros(500, bool))
        return replay

    pictures = replay_of(paper_state(FixedTargetTask(500, run.rng).world.pictures()), 2)
    features = replay_of(run.rng.random((500, train_default.STATE_SIZE), np.float32), 1)
    paper, default = train_paper.new_learner().to(run.device), train_default.new_learner().to(run.device)
    optimiser = default.new_optimiser(3e-4)
    return {
        "stable-baselines3, CnnPolicy": partial(theirs.train, 1, batch),
        "paper recipe": partial(train_paper.learn_from, pictures, paper, paper.new_optimiser(3e-4), run),
        "default recipe": lambda: default.update(features.sample(batch, run.rng, run.device), optimiser),
    }


@app.command()
def tune(part: Part, quick: Quick = False) -> None:
    """Search again for the baselines' gains, which stand in each part's baselines.py."""
    generations = 1 if quick else 30
    if part is Part.TRAJECTORY:
        for law in (VelocityPid, Geometric):
            print(law.__name__, controller_tuning.tune(law, generations=generations).round(2).tolist())
    else:
        errors = pilot_tuning.tracker_errors()
        print(f"tracker error: {errors.std():.3f} px")
        for name in pilot_tuning.FREE_GAINS:
            print(name, pilot_tuning.tune(name, errors, generations))


if __name__ == "__main__":
    run_app(app)
