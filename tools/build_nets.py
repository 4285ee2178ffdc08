"""Rebuilds the shipped Q-nets: a sweep over random rigs, then the default recipe, for each law."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from gimbal.cli.console import new_app, run_app
from gimbal.cli.learning import collect, train
from gimbal.control.qnet import QNet
from gimbal.files import shipped
from gimbal.learning.plan import LAWS

SHIPPED = shipped("nets")
RUNS, SECONDS, SEED = 1500, 30.0, 0


def build_nets(out: Path = SHIPPED, quick: bool = False) -> None:
    if quick and out == SHIPPED:
        raise SystemExit("--quick makes poor nets; give it a folder of its own with --out")
    out.mkdir(exist_ok=True)
    for law in LAWS:
        with TemporaryDirectory() as folder:
            logs, path = Path(folder, "logs"), Path(folder, "net.safetensors")
            runs, steps = (2, 100) if quick else (RUNS, None)
            collect(
                logs, sim=True, law=law, gammas="none", switching=runs, seconds=SECONDS, random_rigs=True, seed=SEED
            )
            train([logs], path, steps=steps, seed=SEED)
            net = QNet.load(path)
        replace(net, details=net.details | {"command": "python tools/build_nets.py"}).save(out / f"{law}.safetensors")


if __name__ == "__main__":
    app = new_app()
    app.command()(build_nets)
    run_app(app)
