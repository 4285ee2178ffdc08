"""`gimbal uav ...`: the simulated UAV's two learned controllers."""

import dataclasses
import itertools
import json
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gimbal.cli.console import new_app, print_table, progress, require_torch, say
from gimbal.errors import InputError
from gimbal.storage.files import refuse_existing, shipped
from gimbal.uav.recipes import DEFAULT_STEPS, Part, Recipe

if TYPE_CHECKING:
    from gimbal.uav.trajectory.comparison import Comparison

app = new_app(no_args_is_help=True, help="A simulated UAV: follow a ground target from images, or fly waypoints.")

_MAX_WIND, _MAX_NOISE, _MAX_LEVELS = 12.0, 0.1, 6

RecipeOption = Annotated[Recipe, typer.Option(case_sensitive=False, help="Ours, or the paper's.")]
Weights = Annotated[Path | None, typer.Option(help="Your own weights from `gimbal uav train`, in place of --recipe.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Force = Annotated[bool, typer.Option("--force", help="Replace files that exist.")]


def _levels(option: str, values: list[float], most: float) -> list[float]:
    if not all(0 <= value <= most for value in values):
        raise InputError(f"{option} must be from 0 to {most:g}")
    if len(values) > _MAX_LEVELS:
        raise InputError(f"give {option} at most {_MAX_LEVELS} times")
    return sorted(set(values))


def _print_following(results: dict[str, dict[str, Any]]) -> None:
    rows = [
        [
            name,
            *(f"{error:.3f}" for error in result["mean_error_m"].values()),
            f"{max(result['max_error_m'].values()):.2f}",
            sum(result["frames_out_of_view"].values()),
        ]
        for name, result in results.items()
    ]
    heading = ["pilot", "square", "zig-zag", "lemniscate", "largest", "frames out of view"]
    print_table(heading, rows, "Mean distance from the target, m")


def run_following(seed: int, as_json: bool) -> int:
    """`gimbal-run --sim --uav`. The exit code is 1 if the target ever left the picture."""
    from gimbal.uav.following.evaluation import fly_cases, summary
    from gimbal.uav.following.pilots import load_pilot

    if seed < 0:
        raise InputError("the seed must not be negative")
    result = summary(fly_cases(load_pilot(), seed))
    if as_json:
        print(json.dumps(result | {"seed": seed}))
    else:
        _print_following({"SAC": result})
    return int(any(result["frames_out_of_view"].values()))


@app.command()
def follow(
    recipe: RecipeOption = Recipe.DEFAULT,
    weights: Weights = None,
    baselines: Annotated[bool, typer.Option(help="Also fly P, PI and feed-forward on the particle tracker.")] = True,
    wind: Annotated[float, typer.Option(help="Gusty wind, m/s.")] = 0.0,
    ground: Annotated[Path | None, typer.Option(help="A photograph to fly over, at 5 cm a pixel.")] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Follow a ground target round the square, zig-zag and lemniscate, and fly to it from 100 random starts."""
    from gimbal.uav.following.evaluation import count_arrivals, fly_cases, summary
    from gimbal.uav.following.ground import read_ground
    from gimbal.uav.following.pilots import load_pilot

    _levels("--wind", [wind], _MAX_WIND)
    photograph = read_ground(ground) if ground else None
    pilots = {"SAC": load_pilot(weights or recipe)}
    if baselines:
        from gimbal.uav.following.baselines import BASELINES

        pilots |= BASELINES
    results: dict[str, dict[str, Any]] = {}
    with progress("Flying") as report:
        for name, make_pilot in pilots.items():
            report(len(results) / (len(pilots) + 1), name)
            results[name] = summary(fly_cases(make_pilot, seed, wind, photograph))
        report(len(pilots) / (len(pilots) + 1), "random starts")
        arrivals = count_arrivals(pilots["SAC"], seed, wind=wind, ground=photograph)
        report(1)
    if as_json:
        print(json.dumps({**results.pop("SAC"), "arrivals_of_100": arrivals, "baselines": results, "seed": seed}))
    else:
        _print_following(results)
        print(f"SAC reached a fixed target from {arrivals} of 100 random starts.")


@app.command()
def fly(
    waypoints: Annotated[
        Path | None, typer.Argument(help="CSV: x, y, z, and optionally yaw and time. Default: a sample.")
    ] = None,
    obstacles: Annotated[Path | None, typer.Option(help="CSV: x, y, z, radius, and optionally top.")] = None,
    out: Annotated[Path | None, typer.Option(help="Folder for plots and tables. Default: a new uav-flight-N.")] = None,
    recipe: RecipeOption = Recipe.DEFAULT,
    weights: Weights = None,
    max_speed: Annotated[float, typer.Option(help="m/s, up to 5.")] = 3.0,
    max_acceleration: Annotated[float, typer.Option(help="m/s², up to 6.")] = 4.0,
    clearance: Annotated[float, typer.Option(help="From the vehicle's centre to any obstacle, m.")] = 0.5,
    noise: Annotated[
        list[float] | None, typer.Option(help="Position noise, m; repeatable. Default: 0, 0.01, 0.03.")
    ] = None,
    wind: Annotated[list[float] | None, typer.Option(help="Gusty wind, m/s; repeatable. Default: 0, 3, 6.")] = None,
    rotorpy: Annotated[bool, typer.Option("--rotorpy", help="Fly in RotorPy (slow; pip install rotorpy).")] = False,
    fixed_point: Annotated[bool, typer.Option("--fixed-point", help="Also fly the 16-bit actor.")] = False,
    seed: Seed = 0,
    as_json: AsJson = False,
    force: Force = False,
) -> None:
    """Plan a trajectory through waypoints and fly it with the actor, a velocity PID and a geometric controller."""
    from gimbal.uav.quadrotor import Quadrotors
    from gimbal.uav.trajectory.actor import Actor, actor_maker, load_actor_layers
    from gimbal.uav.trajectory.comparison import ACTOR, BASELINES, compare
    from gimbal.uav.trajectory.fixed_point import FixedPointActor
    from gimbal.uav.trajectory.flight import TRAINED_NOISE, TRAINED_WIND
    from gimbal.uav.trajectory.obstacles import NO_OBSTACLES
    from gimbal.uav.trajectory.planner import Limits, plan
    from gimbal.uav.trajectory.report import FILES, write_report
    from gimbal.uav.trajectory.rotorpy_plant import RotorPyQuadrotors
    from gimbal.uav.trajectory.route import read_obstacles, read_route

    noises, winds = (
        _levels("--noise", noise or [0.0, 0.01, 0.03], _MAX_NOISE),
        _levels("--wind", wind or [0.0, 3.0, 6.0], _MAX_WIND),
    )
    out = out or _unused_folder("uav-flight")
    if out.exists() and not out.is_dir():
        raise InputError(f"{out}: is not a folder")
    for name in FILES:
        refuse_existing(out / name, force)
    if waypoints is None:
        waypoints, obstacles = shipped("uav", "waypoints.csv"), obstacles or shipped("uav", "obstacles.csv")
    route, field = read_route(waypoints), read_obstacles(obstacles) if obstacles else NO_OBSTACLES
    trajectory = plan(route, field, Limits(max_speed, max_acceleration, clearance))
    if max(winds) > TRAINED_WIND or max(noises) > TRAINED_NOISE:
        say(f"The actor was trained for up to {TRAINED_WIND:g} m/s of wind and {TRAINED_NOISE:g} m of noise.")
    stack = load_actor_layers(weights or recipe)
    controllers = {ACTOR: actor_maker(stack), **BASELINES}
    if fixed_point:
        controllers["actor, 16-bit"] = partial(Actor, FixedPointActor.of(stack))
    with progress("Flying") as report:
        comparison = compare(
            trajectory, controllers, noises, winds, seed, RotorPyQuadrotors if rotorpy else Quadrotors, report
        )
        report(1)
    write_report(out, comparison, route, field)
    _print_flights(comparison, as_json)
    say(f"Wrote {', '.join(FILES)} in {out}")


def _unused_folder(stem: str) -> Path:
    return next(path for n in itertools.count(1) if not (path := Path(f"{stem}-{n}")).exists())


def _print_flights(comparison: "Comparison", as_json: bool) -> None:
    from gimbal.uav.trajectory.comparison import BASELINES

    measures = {"position_l1_m": "position error", "velocity_l1_mps": "velocity error", "energy_j": "energy"}
    savings = {name: {measure: comparison.saving(measure, name) for measure in measures} for name in BASELINES}
    if as_json:
        flights = [dataclasses.asdict(score) for score in comparison.scores()]
        print(json.dumps({"planned_s": comparison.trajectory.duration, "flights": flights, "actor_saves": savings}))
        return
    rows = [
        [
            f"{score.wind_mps:g}",
            f"{100 * score.noise_m:g}",
            score.controller,
            f"{1000 * score.position_l1_m:.1f}",
            f"{1000 * score.velocity_l1_mps:.1f}",
            "never" if score.time_to_complete_s is None else f"{score.time_to_complete_s:.2f}",
            f"{score.energy_j:.0f}",
        ]
        for score in comparison.scores()
    ]
    heading = ["wind m/s", "noise cm", "controller", "L1 mm", "L1 mm/s", "time s", "energy J"]
    print_table(heading, rows, f"Planned for {comparison.trajectory.duration:.2f} s")
    for name, saved in savings.items():
        changes = ", ".join(f"{measures[measure]} {-share:+.1%}" for measure, share in saved.items())
        print(f"Actor against {name}: {changes}")


@app.command()
def train(
    part: Annotated[Part, typer.Argument(case_sensitive=False, help="Which controller to train.")],
    out: Annotated[Path | None, typer.Option(help="Default: PART-RECIPE-SEED.safetensors.")] = None,
    recipe: RecipeOption = Recipe.DEFAULT,
    seed: Seed = 0,
    steps: Annotated[int | None, typer.Option(min=1, help="Environment steps. Default: the recipe's.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the checkpoint of a stopped run.")] = False,
    force: Force = False,
) -> None:
    """Train a controller, on a GPU if there is one. A checkpoint is kept beside the output while it runs."""
    require_torch()
    from gimbal.uav.train import checkpoint_for, train_and_save

    out = out or Path(f"{part}-{recipe}-{seed}.safetensors")
    steps = steps or DEFAULT_STEPS[part, recipe]
    if steps > (most := 50 * DEFAULT_STEPS[part, recipe]):
        raise InputError(f"--steps is limited to {most:,} for this recipe")
    refuse_existing(out, force)
    if checkpoint_for(out).exists() and not (resume or force):
        raise InputError(
            f"{checkpoint_for(out)}: holds a stopped run; pass --resume to go on, or --force to start again"
        )
    with progress(f"Training {part}") as report:
        details = train_and_save(part, recipe, seed, steps, out, resume, report)
    print(json.dumps(details))
    say(f"Wrote {out}")


@app.command()
def export(
    out: Annotated[Path, typer.Argument(help="Folder for the Verilog project.")] = Path("uav-actor"),
    recipe: RecipeOption = Recipe.DEFAULT,
    weights: Weights = None,
    as_json: AsJson = False,
    force: Force = False,
) -> None:
    """Write the trajectory actor in fixed point with a Verilog core, and check both against the float actor."""
    from gimbal.uav.trajectory.actor import Actor, actor_maker, load_actor_layers
    from gimbal.uav.trajectory.evaluation import mean_rmse, stress_test
    from gimbal.uav.trajectory.export import CLOCK_HZ, icarus_is_installed, simulate, write_project
    from gimbal.uav.trajectory.fixed_point import FixedPointActor

    stack = load_actor_layers(weights or recipe)
    fixed = FixedPointActor.of(stack)
    write_project(fixed, out, force=force)
    say(f"Wrote the core, its weights and a test bench in {out}")
    exact, rounded = (mean_rmse(stress_test(maker)) for maker in (actor_maker(stack), partial(Actor, fixed)))
    simulation = simulate(out) if icarus_is_installed() else None
    if simulation is None:
        say("The core was not simulated: that needs Icarus Verilog (apt install iverilog).")
    if as_json:
        verilog = dataclasses.asdict(simulation) if simulation else None
        print(json.dumps({"float_rmse_m": exact, "fixed_point_rmse_m": rounded, "verilog": verilog}))
    else:
        print(
            f"Mean RMSE: float {1000 * exact:.2f} mm, fixed point {1000 * rounded:.2f} mm ({rounded / exact - 1:+.1%})"
        )
        if simulation:
            print(
                f"Icarus Verilog: {simulation.mismatches} mismatches in {simulation.vectors} vectors; "
                f"{simulation.cycles} cycles, {1000 * simulation.cycles / CLOCK_HZ:.3f} ms at 100 MHz"
            )
    if simulation and simulation.mismatches:
        raise typer.Exit(1)
