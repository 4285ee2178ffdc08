"""Writes the fixed-point actor as a Verilog project, and checks it under Icarus Verilog."""

import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gimbal.errors import InputError
from gimbal.storage.files import refuse_existing, shipped, write_atomically
from gimbal.uav.arrays import Array
from gimbal.uav.recipes import Recipe
from gimbal.uav.trajectory.actor import FEATURES
from gimbal.uav.trajectory.fixed_point import VALUE_FRACTION_BITS, FixedPointActor, to_fixed
from gimbal.uav.trajectory.task import TrackingTask

CLOCK_HZ = 100e6
_SOURCES = ("actor_core.v", "actor_bench.v")


@dataclass(frozen=True)
class Simulation:
    vectors: int
    mismatches: int
    cycles: int  # the most, from the first input written to the last output


def example_inputs(actor: FixedPointActor, count: int) -> Array:
    """Half from flights, and half over the whole 16-bit range, which makes neurons saturate."""
    rng = np.random.default_rng(0)
    task = TrackingTask(count // 2, Recipe.DEFAULT, rng)
    for _ in range(30):
        task.step(actor(task.observe()))
    return np.vstack([to_fixed(task.observe()), rng.integers(-(2**15), 2**15, (count - count // 2, FEATURES))])


def _hex(values: Array) -> str:
    return "".join(f"{value:04x}\n" for value in values.ravel() & 0xFFFF)


def write_project(actor: FixedPointActor, folder: Path, vectors: int = 32, force: bool = False) -> None:
    inputs = example_inputs(actor, vectors)
    weights = np.concatenate([matrix.ravel() for matrix in actor.matrices])
    first, second, last = actor.matrices
    parameters = {
        "FORMAT_VERSION": 1,
        "INPUTS": FEATURES,
        "FIRST_HIDDEN": len(first),
        "SECOND_HIDDEN": len(second),
        "OUTPUTS": len(last),
        "WEIGHTS": len(weights),
        "VALUE_FRACTION_BITS": VALUE_FRACTION_BITS,
        "WEIGHT_FRACTION_BITS": actor.weight_fraction_bits,
        "TEST_VECTORS": vectors,
    }
    files = {name: shipped("uav", name).read_text(encoding="utf-8") for name in _SOURCES} | {
        "actor_sizes.vh": "".join(f"localparam {name} = {value};\n" for name, value in parameters.items()),
        "actor_weights.hex": _hex(weights),
        "test_inputs.hex": _hex(inputs),
        "test_outputs.hex": _hex(actor.integers(inputs)),
    }
    for name in files:
        refuse_existing(folder / name, force)
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        write_atomically(folder / name, text)


def icarus_is_installed() -> bool:
    return all(shutil.which(program) for program in ("iverilog", "vvp"))


def simulate(folder: Path) -> Simulation:
    with tempfile.TemporaryDirectory() as scratch:
        program = str(Path(scratch) / "bench")
        for command in (["iverilog", "-g2005", "-o", program, *_SOURCES], ["vvp", "-n", program]):
            result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
            if result.returncode:
                raise InputError(f"{command[0]} failed in {folder}: {' '.join(result.stderr.split()):.300}")
    if not (verdict := re.search(r"vectors (\d+) mismatches (\d+) cycles (\d+)", result.stdout)):
        raise InputError(f"the test bench in {folder} did not finish")
    return Simulation(*map(int, verdict.groups()))
