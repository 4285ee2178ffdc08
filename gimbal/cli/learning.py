"""`gimbal collect`, `gimbal train` and `gimbal experiments`."""

from __future__ import annotations

import re
import shlex
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from gimbal.cli.console import announce_compiling, print_table, progress, require_torch, say, typed_line
from gimbal.errors import InputError

if TYPE_CHECKING:
    from gimbal.control.qnet import QNet
    from gimbal.learning.scoring import Score

Law = Literal["predictive", "paper"]
Seed = Annotated[int, Option(min=0, max=2**32 - 1)]
RIG_HELP = "A rig file, or a shipped rig's name."


def collect(
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the logs. A sweep that it holds is resumed.")],
    sim: Annotated[bool, Option("--sim", help="Simulate the rig. No device is opened.")] = False,
    rig: Annotated[str | None, Option(help=f"{RIG_HELP}  [default: paper]")] = None,
    law: Annotated[Law, Option(case_sensitive=False)] = "predictive",
    gammas: Annotated[str, Option(help="The fixed γ to try, or none.")] = "0.1,0.2,0.3,0.4,0.5,0.6,0.7,0.8,0.9,1",
    speeds: Annotated[str, Option(help="The target's speeds, in m/s at 100 m.")] = "1,2,3,4,5,6,7,8,9,10",
    switching: Annotated[
        int | None, Option(help="Runs that switch γ and start off target.  [default: 200 modelled, otherwise 50]")
    ] = None,
    seconds: Annotated[float | None, Option(help="Of each run.  [default: 60 modelled, otherwise 15]")] = None,
    rendered: Annotated[bool, Option("--rendered", help="Simulate with rendered frames and the tracker.")] = False,
    random_rigs: Annotated[bool, Option("--random-rigs", help="Simulate another rig in each run.")] = False,
    landmark: Annotated[bool, Option("--landmark", help="The target stands still; move the aim point.")] = False,
    box: Annotated[str | None, Option(metavar="X,Y,W,H", help="On a real rig: the target in the first frame.")] = None,
    net: Annotated[Path | None, Option(help="Switching runs explore round this net, not the shipped one.")] = None,
    arm: Annotated[bool, Option("--arm", help="Let a real head move.")] = False,
    seed: Seed = 0,
) -> None:
    """Run the γ sweep, and log one table a run for gimbal train."""
    announce_compiling()
    from gimbal.learning.plan import Sweep
    from gimbal.learning.sweep import Collection
    from gimbal.rig import Rig

    if random_rigs and rig:
        raise InputError("--rig does not go with --random-rigs")
    loaded = Rig.load(rig or "paper")
    loaded = loaded.without_drivers() if sim else loaded
    if loaded.simulated and box:
        raise InputError("--box is for a real rig; the simulator knows where its target is")
    if not loaded.simulated and (rendered or not arm or not box):
        raise InputError(
            "--rendered needs --sim"
            if rendered
            else "this rig file names real devices, and a sweep moves the head: pass --arm and --box X,Y,W,H, or --sim"
        )
    modelled = loaded.simulated and not rendered
    sweep = Sweep(
        rig=loaded,
        law=law,
        vision="modelled" if modelled else "rendered" if rendered else "real",
        gammas=_numbers("--gammas", gammas),
        speeds=_numbers("--speeds", speeds),
        switching=(200 if modelled else 50) if switching is None else switching,
        seconds=(60.0 if modelled else 15.0) if seconds is None else seconds,
        landmark=landmark,
        random_rigs=random_rigs,
        net=net,
        seed=seed,
    )
    from gimbal.storage.boxes import parse_box

    first_box = parse_box(box) if box else None
    collection = Collection(sweep, out)
    with progress("Sweeping") as report:
        if modelled or not collection.pending:
            from gimbal.learning.modelled import fly_modelled

            collection.collect(fly_modelled, report)
        else:
            from gimbal.routines.sweep.runner import collect_on_station

            collect_on_station(collection, first_box, _ask, report)
    print(collection)


def train(
    logs: Annotated[list[Path], Argument(help="Logs, or folders of them.", show_default=False)],
    out: Annotated[Path, Option(metavar="FILE", help="Where the net goes.")],
    recipe: Annotated[Literal["default", "paper"], Option(case_sensitive=False)] = "default",
    gamma: Annotated[
        list[float] | None, Option(help="The γ of plain θ, ω, α files: once for all of LOGS, or once for each.")
    ] = None,
    law: Annotated[Law | None, Option(case_sensitive=False, help="For logs that state none.  [default: paper]")] = None,
    rig: Annotated[str | None, Option(help="For logs that state none.  [default: paper]")] = None,
    steps: Annotated[int | None, Option(min=1, max=10**8, help="In place of the recipe's own number.")] = None,
    seed: Seed = 0,
    force: Annotated[bool, Option("--force", help="Replace FILE if it exists.")] = False,
) -> None:
    """Train a Q-net on sweep logs, and score it against every fixed γ."""
    require_torch()
    announce_compiling()
    from gimbal.learning.logs import find_logs, read_log
    from gimbal.rig import Rig
    from gimbal.storage.files import refuse_existing

    if gamma and len(gamma) not in (1, len(logs)):
        raise InputError(f"give --gamma once, or once for each of the {len(logs)} LOGS")
    gammas = gamma * (len(logs) // len(gamma)) if gamma else [None] * len(logs)
    files = {file: given for path, given in zip(logs, gammas, strict=True) for file in find_logs(path)}
    assumed_rig = Rig.load(rig) if rig else None
    if out.is_dir() or not out.resolve().parent.is_dir():
        raise InputError(f"{out}: is a folder" if out.is_dir() else f"{out}: there is no folder {out.parent}")
    refuse_existing(out, force, files)

    from gimbal.control.qnet import GAMMAS, QNet
    from gimbal.learning import pipeline, training

    pool = pipeline.Pool(training.RECIPES[recipe])
    with progress("Reading ") as report:
        for file, given in files.items():
            pool.add(read_log(file, rig=assumed_rig, law=law, gamma=given))
            report(pool.runs / len(files))
    experience = pool.experience()
    if pool.recipe.prefers_draws and not pool.preferred:
        say("No run switches γ, so the logs show little of what γ causes. Expect a poor net.")
    if len(tried := sorted(set(experience.actions.tolist()))) < len(GAMMAS):
        say(f"The logs show only γ = {', '.join(f'{GAMMAS[n]:g}' for n in tried)}, so the net will choose no other.")
    steps = steps or pool.recipe.steps_for(experience)
    with progress("Training") as report:
        layers = training.fit(experience, replace(pool.recipe, steps=steps), seed, report)
    given_options = [f"--recipe={recipe}", f"--steps={steps}", f"--seed={seed}"]
    details = {
        "command": shlex.join(["gimbal", "train", *(path.name for path in logs), f"--out={out.name}", *given_options]),
        "seed": seed,
        "logs": {"runs": pool.runs, "rows": pool.rows, "vision": sorted(pool.visions)},
    }
    net = QNet(pool.law, layers, pool.recipe.scaling, details)
    with progress("Scoring ") as report:
        scores = pipeline.compare(net, _net_at(out, pool.law), pool.courses(seed), report)
    _print_scores(scores, pool.law)
    refuse_existing(out, force)  # another run may have written it meanwhile
    pipeline.with_scores(net, scores).save(out)
    print(f"Saved {out}.")


def experiments(
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the plots.")] = Path("experiments"),
    rig: Annotated[str, Option(help=f"{RIG_HELP} It is simulated.")] = "paper",
    seed: Seed = 0,
    force: Annotated[bool, Option("--force", help="Replace plots that are there.")] = False,
) -> None:
    """Repeat the pan-tilt paper's experiments on the simulator, as plots and a table."""
    announce_compiling()
    from gimbal.learning import plots
    from gimbal.learning.experiments import run_experiments
    from gimbal.rig import Rig
    from gimbal.storage.files import refuse_existing

    simulated = Rig.load(rig).without_drivers()
    for name in plots.EXPERIMENT_FIGURES:
        refuse_existing(out / name, force)
    out.mkdir(parents=True, exist_ok=True)
    with progress("Flying") as report:
        results = run_experiments(simulated, seed, report)
    print_table(*results.table())
    for name, draw in plots.EXPERIMENT_FIGURES.items():
        plots.save(draw(results), out / name)
    print(f"The plots are in {out}.")


def _net_at(out: Path, law: str) -> QNet | None:
    """The net that is about to be replaced, to score beside the new one."""
    from gimbal.control.qnet import QNet

    try:
        return QNet.load(out, law)
    except InputError:
        return None


def _print_scores(scores: dict[str, Score], law: str) -> None:
    from gimbal.learning.pipeline import NEW, best_fixed
    from gimbal.learning.scoring import JUMP_SECONDS

    rows = [
        (name, f"{error:.3f}", f"{shake:.2f}", f"{jump:.2f}" if jump < JUMP_SECONDS - 1e-6 else "never")
        for name, (error, shake, jump) in scores.items()
    ]
    title = f"The {law} law, on simulated runs that the net did not train on"
    print_table(("γ from", "RMS error (px)", "shake (°/s²)", "jump settles (s)"), rows, title)
    ratio = scores[NEW].error_px / scores[best := best_fixed(scores)].error_px
    print(f"The new net's error is {abs(ratio - 1):.1%} {'below' if ratio < 1 else 'above'} that of the best, {best}.")


def _numbers(option: str, text: str) -> tuple[float, ...]:
    try:
        return () if text.strip().lower() == "none" else tuple(map(float, re.findall(r"[^\s,;]+", text)))
    except ValueError:
        raise InputError(f"{option} must be numbers with commas between them, not {text!r:.60}") from None


def _ask(text: str) -> None:
    say(text)
    if not typed_line():
        raise InputError("a sweep on a flown target asks before each run, so it needs a terminal; see --landmark")
