"""Rebuilds the shipped Q-nets from nothing: rounds of a sweep over random rigs and the default recipe."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from gimbal.cli.console import new_app, require_torch, run_app
from gimbal.cli.learning import Law, collect, train
from gimbal.control.qnet import QNet
from gimbal.errors import InputError
from gimbal.learning.baselines import TwoLevel
from gimbal.storage.files import refuse_existing, shipped


class Build(NamedTuple):
    gamma: float  # the first round explores round this, and each later one round the net before
    rounds: int
    runs: int
    steps: int


BUILDS: dict[Law, Build] = {"predictive": Build(0.6, 1, 800, 10_000), "paper": Build(0.4, 3, 800, 3000)}
SHIPPED, SEED = shipped("nets"), 0


def build_nets(out: Path = SHIPPED, only: Law | None = None, quick: bool = False, force: bool = False) -> None:
    if quick and out == SHIPPED:
        raise InputError("--quick makes poor nets; give it a folder of its own with --out")
    require_torch()
    laws = [only] if only else list(BUILDS)
    for law in laws:
        refuse_existing(out / f"{law}.safetensors", force)
    out.mkdir(exist_ok=True)
    for law in laws:
        build = BUILDS[law]._replace(runs=2, steps=100) if quick else BUILDS[law]
        net = TwoLevel(build.gamma, build.gamma, 1).as_net(law)
        for number in range(build.rounds):
            net = _improved(net, law, build, SEED + number)
        replace(net, details=net.details | {"command": "python tools/build_nets.py"}).save(out / f"{law}.safetensors")


def _improved(net: QNet, law: Law, build: Build, seed: int) -> QNet:
    with TemporaryDirectory() as folder:
        logs, before, after = (Path(folder, name) for name in ("logs", "before", "after"))
        net.save(before)
        collect(logs, law=law, gammas="none", switching=build.runs, seconds=30, random_rigs=True, net=before, seed=seed)
        train([logs], after, steps=build.steps, seed=SEED)
        return QNet.load(after)


if __name__ == "__main__":
    app = new_app()
    app.command()(build_nets)
    run_app(app)
