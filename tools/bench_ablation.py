"""How much of the pointing comes from prediction and how much from the Q-net, on rigs that no net trained on."""

from pathlib import Path

import numpy as np

from gimbal.cli.console import new_app, print_table, progress, run_app
from gimbal.control.qnet import GAMMAS, QNet, shipped_net
from gimbal.learning import baselines, plots, scoring
from gimbal.learning.plan import LAWS
from gimbal.learning.scoring import JUMP_SECONDS, Course, mean
from gimbal.routines.sweep.rendered import rendered_tracking
from gimbal.station.requests import SetLaw

RENDERED_SIZE = (384, 288)
ERROR, SHAKE, JUMP = range(3)


def ablation(quick: bool = False, rendered: bool = False, plot: Path | None = None, seed: int = 1) -> None:
    """Modelled vision by default. --plot draws γ over the state."""
    nets = [net for law in reversed(LAWS) if (net := shipped_net(law))]
    if plot:
        plots.save(plots.gamma_map(nets), plot)
    if rendered:
        _rendered(scoring.courses(scoring.unseen_rigs(1 if quick else 8, seed, RENDERED_SIZE), seed), 2 if quick else 8)
    else:
        _modelled(nets, scoring.courses(scoring.unseen_rigs(2 if quick else 20, seed), seed), quick)


def _modelled(nets: list[QNet], courses: list[Course], quick: bool) -> None:
    # Every rival is tuned on the very runs that it is scored on. The nets have seen none of them.
    with progress("Tuning a PID for each rig") as report:
        pids = []
        for course in courses:
            pids.append(course.score(baselines.tuned_pid(course, 6 if quick else 120)))
            report(len(pids) / len(courses))
    results, verdicts = {("PID", "gains tuned for each rig"): np.array(pids)}, []
    least = np.array([scoring.least_jump_s(course.rig) for course in courses])
    for net in nets:
        law = net.law
        fixed = np.array([scoring.scores(courses, law, gamma) for gamma in GAMMAS])
        best, own_best = mean(fixed[..., ERROR], 1).argmin(), fixed[fixed[..., ERROR].argmin(0), range(len(courses))]
        rule = baselines.TwoLevel(0.4, 0.2, 40) if quick else baselines.tuned_two_level(courses, law)
        results[law, f"the best one γ, {GAMMAS[best]:g}"] = fixed[best]
        results[law, "each rig's best γ"] = own_best
        results[law, f"two levels: {rule}"] = scoring.scores(courses, law, rule.as_net(law))
        results[law, "Q-net"] = ours = scoring.scores(courses, law, net)
        settled = ours[:, JUMP] < JUMP_SECONDS
        quickly = settled & ((ours[:, JUMP] <= own_best[:, JUMP] / 2) | (ours[:, JUMP] <= 1.3 * least))
        jumps = f"{quickly.sum()} of {len(courses)}"
        verdicts.append([law, *_against_fixed(ours[:, ERROR], fixed[..., ERROR]), jumps])

    pid_error, rows = mean(pids)[ERROR], []
    for names, scores in results.items():
        error, shake, _ = mean(scores)
        jump, settled = np.median(scores[:, JUMP] / least), (scores[:, JUMP] < JUMP_SECONDS).sum()
        rows.append([*names, f"{error:.3f}", f"{pid_error / error:.2f}×", f"{shake:.2f}", f"{jump:.2f}", settled])
    heading = "Law", "γ from", "Error (px)", "PID's ÷ this", "Shake (°/s²)", "Jump ÷ least time", "Jumps settled"
    print_table(heading, rows, f"{len(courses)} rigs, modelled vision")
    print_table(("Law", *_AGAINST_FIXED, "Jump in half that γ's time, or 1.3× the least"), verdicts)


def _rendered(courses: list[Course], seconds: float) -> None:
    rows, verdicts, choices = [], [], [*GAMMAS.tolist(), None]
    for law in reversed(LAWS):
        errors, shakes = np.zeros((2, len(choices), len(courses)))
        with progress(f"Rendering, {law} law") as report:
            for done, (choice, n) in enumerate(np.ndindex(errors.shape), 1):
                rig, trial = courses[n].rig, courses[n].trials[n % 3]
                setting = SetLaw(law, choices[choice])
                errors[choice, n], shakes[choice, n] = rendered_tracking(rig, trial, setting, seconds)
                report(done / errors.size)
        for name, values in (("error (px)", errors), ("shake (°/s²)", shakes)):
            rows.append([f"{law}: {name}", *(f"{value:.3g}" for value in mean(values, 1))])
        verdicts.append([law, *_against_fixed(errors[-1], errors[:-1])])
    print_table(("Law", *map(str, GAMMAS), "Q-net"), rows, f"{len(courses)} rigs, rendered vision, by γ")
    print_table(("Law", *_AGAINST_FIXED), verdicts)


_AGAINST_FIXED = "Net's error ÷ the best one γ's", "÷ each rig's best γ's", "Rigs within 5% of theirs", "Worst rig"


def _against_fixed(net: np.ndarray, fixed: np.ndarray) -> list[str]:
    ratios = net / fixed.min(0)
    overall, within = mean(net) / mean(fixed, 1).min(), f"{(ratios <= 1.05).sum()} of {len(net)}"
    return [f"{overall:.3f}", f"{mean(ratios):.3f}", within, f"{ratios.max():.2f}"]


if __name__ == "__main__":
    app = new_app()
    app.command()(ablation)
    run_app(app)
