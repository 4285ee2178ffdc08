"""Calibrates simulated rigs with random hidden values, and prints the median and worst errors."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Option

from drivers import DeviceError
from drivers.heads.speeds import spread_speeds
from gimbal import InputError, Rig, geometry
from gimbal.cli.console import new_app, print_table, progress, run_app, say
from gimbal.routines.bringup.calibration import calibrate
from gimbal.sim.scenario import Scenario
from gimbal.sim.simulation import Simulation
from gimbal.station.opening import open_station
from gimbal.station.setup import Setup

app = new_app()
CAMERA = {"camera.width": 640, "camera.height": 480, "camera.pixel_size_um": 5}
MEASURES = (
    "Scale, %",
    "Roll, °",
    "Distortion, %",
    "Total delay, ms",
    "Total delay, share of 3% or 2 ms",
    "Speeds under 10°/s, %",
    "Time, s",
)


def hidden_rig(kind: str, random: np.random.Generator) -> Rig:
    """The file's focal length is wrong by up to a factor of two, and its delays are unrelated to the truth."""
    servo = kind == "servo"
    focal_mm = 1.6 / np.tan(np.radians(np.exp(random.uniform(np.log(3 if servo else 8), np.log(45))) / 2))
    values: dict[str, Any] = {
        "camera.focal_length_mm": focal_mm * 2 ** random.uniform(-1, 1),
        "camera.pixel_format": str(random.choice(["bgr", "mono", "rggb"])),
        "camera.exposure_ms": random.uniform(1, 10),
        "sim.focal_length_mm": focal_mm,
        "sim.roll": random.choice([0, 0, 90, -90, 180]) + random.uniform(-5, 5),
        "sim.mirrored": bool(random.random() < 0.25),
        "sim.ceiling": bool(random.random() < 0.3),
        "sim.azimuth.reversed": bool(random.random() < 0.3),
        "sim.pitch.reversed": bool(random.random() < 0.3),
        "sim.base_pitch": random.uniform(-12, 12),
        "sim.latency_ms": random.uniform(8, 80) if servo else random.uniform(60, 400),
        "sim.command_delay_ms": random.uniform(2, 25) if servo else random.uniform(20, 80),
        "sim.response_time_ms": random.uniform(3, 40) if servo else random.uniform(30, 120),
        "sim.backlash": 0 if servo else random.uniform(0, 0.05),
        "sim.noise": random.uniform(1, 5),
        "sim.dropped_frames": random.uniform(0, 0.03),
        "sim.stamped_on_arrival": bool(random.random() < 0.5),
    }
    if kind == "speed codes":
        stated = np.array(spread_speeds(40, 16))
        values |= {"head.speed_step": 0, "sim.encoder_step": float(random.choice([0.01, 0.075]))}
        for axis in ("azimuth", "pitch"):
            true = random.uniform(0.6, 1.6) * stated ** random.uniform(0.9, 1.1)
            values |= {f"head.{axis}.speeds": stated.tolist(), f"sim.{axis}.speeds": true.tolist()}
    values["sim.distortion"] = random.uniform(-0.12, 0.04)
    return Rig.load("paper" if servo else "ptz").changed(CAMERA | values)


def errors(rig: Rig, values: dict[str, Any], simulation: Simulation) -> list[float]:
    """In the order of MEASURES. Wrong signs or mirroring show as a roll error of 90° or more."""
    found, mount, sim = rig.changed(values), simulation.mount, rig.sim
    optics, roll = geometry.Optics.of(found.camera), 0.0
    for move in np.eye(2):
        signs = [-1 if axis.reversed else 1 for axis in found.head.axes]
        believed = geometry.project(optics, 0.0, 0.0, geometry.direction(*move * signs))
        true = geometry.project(mount.optics, 0.0, 0.0, geometry.direction(*move * mount.signs))
        roll = max(roll, abs(float(np.angle(complex(*believed) / complex(*true), deg=True))))
    delay = sum(part or 0 for part in (sim.latency_ms, sim.command_delay_ms, sim.response_time_ms))
    late = abs(found.camera.latency_ms + found.head.command_delay_ms + found.head.response_time_ms - delay)
    pairs = [
        pair for a, b in zip(found.head.axes, sim.axes, strict=True) for pair in zip(a.speeds, b.speeds, strict=True)
    ]
    table = max((100 * abs(measured / true - 1) for measured, true in pairs if true < 10), default=0.0)
    scale = 100 * abs(optics.focal_px / mount.optics.focal_px - 1)
    distortion = 100 * abs(found.camera.distortion - (sim.distortion or 0))
    return [scale, roll, distortion, late, late / max(0.03 * delay, 2), table, simulation.clock.now()]


@app.command()
def main(
    rigs: Annotated[int, Option(min=1, help="Of each kind.")] = 8,
    seed: int = 0,
    photo: Annotated[Path | None, Option(help="Face this photograph in place of the generated town.")] = None,
    quick: Annotated[bool, Option("--quick", help="One rig of each kind.")] = False,
) -> None:
    scenario, rows, count = Scenario.load("landmarks"), [], 1 if quick else rigs
    scenario = scenario.changed({"scene.photo": {"file": photo, "width": 45}}) if photo else scenario
    for number, kind in enumerate(("servo", "geared", "speed codes")):
        results = []
        with progress(kind) as report:
            for index in range(count):
                rig = hidden_rig(kind, np.random.default_rng((seed, number, index)))
                with open_station(Setup(rig=rig, scenario=scenario, lockstep=True, seed=index)) as station:
                    assert station.simulation
                    try:
                        results.append(
                            errors(rig, station.run(calibrate(station, lambda *_: None)).values, station.simulation)
                        )
                    except (InputError, DeviceError) as error:
                        say(f"{kind} {index}: {error}")
                report((index + 1) / count)
        cells = [f"{np.median(column):.2f} / {max(column):.2f}" for column in zip(*results, strict=True)]
        rows.append([kind, f"{len(results)} of {count}", *cells])
    print_table(("Head", "Calibrated", *MEASURES), rows, "Median / worst")


if __name__ == "__main__":
    run_app(app)
