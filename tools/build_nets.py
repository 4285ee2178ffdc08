"""Rebuilds the shipped Q-nets from nothing: a sweep over random rigs, then the default recipe, for each law."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from gimbal.cli.console import new_app, run_app
from gimbal.cli.learning import Law, collect, train
from gimbal.control.qnet import QNet
from gimbal.errors import InputError
from gimbal.files import shipped
from gimbal.learning.baselines import TwoLevel

SHIPPED = shipped("nets")
SWEEPS = {"predictive": (0.6, 800), "paper": (0.4, 2000)}  # the γ to explore round, and how many runs
SECONDS, SEED = 30.0, 0


def build_nets(out: Path = SHIPPED, only: Law | None = None, quick: bool = False) -> None:
    if quick and out == SHIPPED:
        raise InputError("--quick makes poor nets; give it a folder of its own with --out")
    out.mkdir(exist_ok=True)
    for law in [only] if only else SWEEPS:
        gamma, runs = SWEEPS[law]
        runs, steps = (2, 100) if quick else (runs, None)
        with TemporaryDirectory() as folder:
            logs, start, trained = (Path(folder, name) for name in ("logs", "start", "trained"))
            TwoLevel(gamma, gamma, 1).as_net(law).save(start)
            options = {"gammas": "none", "switching": runs, "seconds": SECONDS, "random_rigs": True, "net": start}
            collect(logs, sim=True, law=law, seed=SEED, **options)  # type: ignore[arg-type]
            train([logs], trained, steps=steps, seed=SEED)
            net = QNet.load(trained)
        replace(net, details=net.details | {"command": "python tools/build_nets.py"}).save(out / f"{law}.safetensors")


if __name__ == "__main__":
    app = new_app()
    app.command()(build_nets)
    run_app(app)
