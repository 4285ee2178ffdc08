"""Times every command as a user runs it, start-up included, and the public calls, on small and large inputs."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import chdir, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, NamedTuple

import cv2
import numpy as np
from bench_recording import long_recording
from typer import Option

from gimbal import Follower, Frame, HeadState, Rig
from gimbal.cli.console import new_app, print_table, run_app, say
from gimbal.errors import InputError
from gimbal.sim.clock import SteppedClock
from gimbal.sim.scenario import Scenario
from gimbal.sim.simulation import Simulation
from gimbal.storage.video import VideoWriter
from tracker import ParticleTracker
from tracker.boxes import Box

app = new_app()
SIZES = [(320, 240), (1280, 720), (3840, 2160)]
FPS = 30
# What a user would write in place of `gimbal track`.
CSRT_SCRIPT = """
import sys, cv2
video, tracker = cv2.VideoCapture(sys.argv[1]), cv2.TrackerCSRT.create()
tracker.init(video.read()[1], [round(float(value)) for value in sys.argv[2].split(",")])
while (read := video.read())[0]:
    print(*tracker.update(read[1])[1])
"""
# Peak memory is inherited across a fork, so commands are started by a small process, not by this one.
LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(code, time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


Row = tuple[str, str, str, str, str, str]


@app.command(help=__doc__)
def main(quick: Annotated[bool, Option("--quick", help="Small inputs only, to see that it runs.")] = False) -> None:
    cv2.setNumThreads(1)
    with TemporaryDirectory() as scratch, chdir(scratch):
        _run("gimbal-run --sim --seconds 0.1")  # fills numba's cache
        calls, commands = [], list(_small_commands())
        for size in SIZES[:1] if quick else SIZES:
            rig, frames, box = _clip(size, seconds=1 if quick else 5)
            calls += _calls(rig, frames, box)
            commands += _video_commands(frames, box)
        commands += [*_recording_commands(quick), *_learning_commands(quick)]
    print_table(["Call", "Frame", "Median, ms", "p99, ms", "CSRT's update, ms", "Ratio"], calls)
    print_table(["Command", "Input", "Seconds", "Peak MB", "Beside", "Ratio"], commands)


def _run(command: str | list[str]) -> Cost:
    words = shlex.split(command) if isinstance(command, str) else command
    say(shlex.join(words)[:100].splitlines()[0])
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run([sys.executable, "-c", LAUNCHER, *words], env=environment, capture_output=True, text=True)
    code, seconds, megabytes = map(float, done.stdout.split())
    if code:
        raise InputError(f"{words[:2]} failed with code {code:.0f}: {done.stderr[-500:]}")
    return Cost(float(seconds), float(megabytes))


def _row(command: str, what: str = "", beside: tuple[str, float] | None = None, options: str = "") -> Row:
    cost = _run(f"{command} {options}")
    other = (f"{beside[0]}: {round(beside[1], 1):g} s", f"{beside[1] / cost.seconds:.1f}×") if beside else ("", "")
    return f"`{command}`", what, f"{cost.seconds:.2f}", f"{cost.megabytes:.0f}", *other


def _small_commands() -> Iterator[Row]:
    Path("marks.csv").write_text("name,azimuth,pitch,bearing,elevation\na,0,1,40,1\nb,50,2,90,2\nc,120,1,160,1\n")
    yield _row("gimbal --help", beside=("target", 0.5))
    yield _row("gimbal init")
    yield _row("gimbal doctor", "simulated rig", options="rig.toml")
    yield _row("gimbal calibrate", "simulated rig", options="rig.toml --dry-run")
    yield _row("gimbal commission", "simulated rig", options="rig.toml --yes")
    yield _row("gimbal align", "3 landmarks", options="rig.toml marks.csv --latitude 50 --longitude 5")
    for rig, what in (("ptz", "15 s, 1280×720, 25 fps"), ("paper", "15 s, 2048×2048, 50 fps")):
        yield _row("gimbal-run --sim", what, ("real time", 15), f"--rig {rig}")
    yield _row("gimbal-run --sim --uav", "three paths")
    yield _row("gimbal uav fly", "sample route")
    yield _row("gimbal uav export")


def _clip(size: tuple[int, int], seconds: float) -> tuple[Rig, list[Frame], Box]:
    """A fixed camera on the simulated UAV, which is a thirtieth of the frame wide."""
    camera = {"width": size[0], "height": size[1], "fps": FPS, "pixel_size_um": 2, "focal_length_mm": size[0] / 90}
    rig = Rig.load("paper").changed({"camera": camera})
    with closing(Simulation(rig, Scenario.load("uav").at_speed(2), 7, SteppedClock())) as simulation:
        simulation.camera.open()
        simulation.start(0.0)
        frames = [frame for _ in range(round(seconds * FPS)) if (frame := simulation.camera.read(1.0))]
        return rig, frames, simulation.truth(frames[0]).box


def _calls(rig: Rig, frames: list[Frame], box: Box) -> list[Row]:
    csrt, tracker, follower = cv2.TrackerCSRT.create(), ParticleTracker(), Follower(rig)
    csrt.init(frames[0].image, [round(value) for value in box])
    tracker.init(frames[0].image, box)
    follower.select(frames[0], box)
    times = np.zeros((len(frames) - 1, 4))
    for marks, frame in zip(times, frames[1:], strict=True):
        follower.observe(HeadState(time=frame.time, azimuth=0.0, pitch=0.0))
        marks[0] = time.perf_counter()
        csrt.update(frame.image)
        marks[1] = time.perf_counter()
        tracker.update(frame.image)
        marks[2] = time.perf_counter()
        follower.step(frame, frame.time + 0.02)
        marks[3] = time.perf_counter()
        follower.commanded(frame.time + 0.02, 0.0, 0.0)
    (peer, *ours), (_, *worst) = np.percentile(1000 * np.diff(times), [50, 99], axis=0)
    size, names = f"{rig.camera.width}×{rig.camera.height}", ("`ParticleTracker.update`", "`Follower.step`")
    return [
        (name, size, f"{median:.2f}", f"{p99:.2f}", f"{peer:.1f}", f"{peer / median:.0f}×")
        for name, median, p99 in zip(names, ours, worst, strict=True)
    ]


def _video_commands(frames: list[Frame], box: Box) -> list[Row]:
    """The clip is played to and fro, to make 30 s of it."""
    played = ((frames + frames[::-1]) * 3)[: 6 * len(frames)]
    with VideoWriter(Path("clip.mp4"), FPS) as writer:
        for n, frame in enumerate(played):
            writer.write(frame.image, n / FPS)
    (height, width, _), at = frames[0].image.shape, ",".join(f"{value:.1f}" for value in box)
    what = f"{len(played) / FPS:.0f} s, {width}×{height}"
    peer = "a CSRT script", _run([sys.executable, "-c", CSRT_SCRIPT, "clip.mp4", at]).seconds
    return [
        _row("gimbal track", what, peer, f"clip.mp4 --box {at} --out boxes.csv --force"),
        _row("gimbal-run --video", what, peer, f"clip.mp4 --box {at}"),
    ]


def _recording_commands(quick: bool) -> Iterator[Row]:
    short, long = (1, 60) if quick else (10, 3600)
    what, live = f"{short} s, 1280×720, 50 fps", ("real time", short)
    yield _row("gimbal-run --sim --record", what, live, f"short --rig demo --seconds {short}")
    for command in ("report", "replay", "export"):
        yield _row(f"gimbal {command}", what, live, "short")
    Path("long").mkdir()
    long_recording(Path("long"), long)
    yield _row("gimbal report", f"{long} s, 64×64, 50 fps", ("real time", long), "long --out long.html")
    yield _row("gimbal export", f"the last 10 s of those {long}", ("real time", 10), f"long --start {long - 10}")


def _learning_commands(quick: bool) -> Iterator[Row]:
    for name, seconds in (("quick", 5),) if quick else (("usual", 60), ("tenfold", 600)):
        what, usual = f"{300 * seconds * 50:,} rows", name == "usual"
        yield _row("gimbal collect --sim", what, ("target", 30) if usual else None, f"--out {name} --seconds {seconds}")
        options = f"{name} --out {name}.safetensors" + " --steps 100" * quick
        yield _row("gimbal train", what, ("target", 120) if usual else None, options)
    if not quick:
        yield _row("gimbal experiments")


if __name__ == "__main__":
    run_app(app)
