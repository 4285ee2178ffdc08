"""Times the recorder in real time, beside OpenCV's VideoWriter, and what is done with a recording afterwards."""

import math
import os
import resource
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Annotated, Any

import cv2
import numpy as np
from typer import Option

from drivers import Frame, HeadCommand, HeadState
from gimbal.analysis.export import ExportOptions, export_video
from gimbal.analysis.replay import replay
from gimbal.analysis.report import write_report
from gimbal.cli.console import new_app, print_table, run_app, say
from gimbal.messages.modes import Mode
from gimbal.messages.telemetry import Cycle, Row
from gimbal.preview import preview
from gimbal.recording.disk import needed_mb_per_s, time_disk
from gimbal.recording.reader import Recording
from gimbal.recording.recorder import Recorder
from gimbal.recording.ring import FrameRing
from gimbal.rig import Rig
from gimbal.routines.shot.runner import Plan, Shot
from gimbal.sim.clock import Clock, RealClock, SteppedClock
from gimbal.sim.scenario import Scenario
from gimbal.sim.simulation import Simulation
from gimbal.station.opening import open_station
from gimbal.station.setup import Setup

app = new_app()


@app.command(help=__doc__)
def main(
    folder: Annotated[Path | None, Option(help="Record on this folder's disk; nothing is left there.")] = None,
    quick: Annotated[bool, Option("--quick", help="Less of everything, to see that it runs.")] = False,
) -> None:
    cv2.setNumThreads(1)
    rigs = {"1280×720 colour": Rig.load("demo"), "2048×2048 Bayer": Rig.load("paper")}
    with TemporaryDirectory(dir=folder) as scratch:
        say(f"The disk takes {time_disk(Path(scratch)).mb_per_s:.0f} MB/s.")
        long = long_recording(Path(scratch), 60 if quick else 3600)
    columns = []
    for rig in rigs.values():
        column: dict[str, str] = {}
        for measure, seconds in ((_in_real_time, 20), (_beside_opencv, 2), (_afterwards, 10)):
            with TemporaryDirectory(dir=folder) as scratch:
                column |= measure(rig, Path(scratch), seconds / 10 if quick else seconds)
        columns.append(column)
    print_table(["At 50 fps", *rigs], [[name, *(column[name] for column in columns)] for name in columns[0]])
    print_table(["A long recording of tiny frames", ""], long.items())


class _Loop:
    """The Station's part, with no tracker: a ring, a recorder, and rows of full-length numbers."""

    def __init__(self, rig: Rig, clock: Clock) -> None:
        self.clock, self.ring = clock, FrameRing.for_preroll(rig.camera, rig.recording)
        self.ring.claim_memory()
        intakes: list[Any] = [SimpleNamespace(ring=self.ring)]
        setup = Setup(rig=rig, lockstep=isinstance(clock, SteppedClock))
        self.recorder = Recorder(rig, intakes, setup.law, setup.facts(), clock.now)
        self._camera, self._index = rig.camera, -1

    def next_cycle(self, image: np.ndarray) -> Cycle:
        self._index += 1
        now = self.clock.now()
        frame = Frame(image=image, time=now - 0.02, index=self._index, pixel_format=self._camera.pixel_format)
        self.copy_s = _cpu(partial(self.ring.write, frame), time.thread_time)
        values: dict[str, Any] = {name: 10 + 9 * math.sin(now + n) for n, name in enumerate(Row._fields)}
        values |= {"frame": frame.index, "time": frame.time, "arrival": now, "now": now, "sent": now}
        values |= {"mode": "tracking", "status": "tracking", "limited_by": "", "gamma_override": ""}
        reports = [HeadState(time=now - age, azimuth=math.sin(now), pitch=math.cos(now)) for age in (0.01, 0.0)]
        return Cycle(now, Mode.TRACKING, HeadCommand(), "", reports, [], frame, None, Row(**values))


def _in_real_time(rig: Rig, folder: Path, seconds: float) -> dict[str, str]:
    image, loop = _picture(rig).image, _Loop(rig, RealClock())
    lead_in = round((rig.recording.preroll_s + 2) * rig.camera.fps) if seconds > 5 else 50
    costs, copies, began, children = [], [], time.monotonic(), _children_cpu()
    with closing(loop.recorder):
        for n in range(lead_in + round(seconds * rig.camera.fps)):
            loop.clock.sleep(began + n * rig.camera.period - time.monotonic())
            cycle = loop.next_cycle(image)
            costs.append(_cpu(partial(loop.recorder.add, cycle, None), time.thread_time))
            copies.append(loop.copy_s)
            if n == lead_in:
                start = _cpu(lambda: loop.recorder.start(folder), time.thread_time)
    status, mean, p99 = loop.recorder.status, 1e6 * np.mean(costs), 1e6 * np.percentile(costs, 99)
    writer_ms = 1000 * (_children_cpu() - children) / status.frames
    return {
        "Written, MB/s": f"{needed_mb_per_s(rig):.0f}",
        "Frames recorded in real time, and lost": f"{status.frames}, {status.lost}",
        "The loop's CPU to add a cycle, µs: mean, p99": f"{mean:.0f}, {p99:.0f}",
        "The loop's CPU to copy a frame to the ring, ms": f"{1000 * np.mean(copies):.1f}",
        "The loop's CPU to start, ms": f"{1000 * start:.1f}",
        "The writer's CPU for a frame, start-up included, ms": f"{writer_ms:.1f}",
    }


def _beside_opencv(rig: Rig, folder: Path, seconds: float) -> dict[str, str]:
    """All the CPU that it takes to get a frame on to the disk, the copy into the ring included."""
    frame, count = _picture(rig), max(round(seconds * rig.camera.fps), 10)
    images = [np.roll(frame.image, 2 * n, axis=1) for n in range(10)]
    costs = {}
    for name, quality in (("raw", None), ("JPEG 90", 90)):
        loop = _Loop(rig.changed({"recording.jpeg_quality": quality, "recording.memory_mb": 16}), SteppedClock())

        def record(loop: _Loop = loop) -> None:
            with closing(loop.recorder):
                loop.recorder.start(folder)
                for n in range(count):
                    loop.clock.sleep(rig.camera.period)
                    loop.recorder.add(loop.next_cycle(images[n % len(images)]), None)

        costs[f"Gimbal, {name}"] = _cpu(record)
    for name, code in (("MJPG", "MJPG"), ("mp4v", "mp4v"), ("FFV1, lossless", "FFV1"), ("raw", "\0\0\0\0")):

        def write(code: str = code) -> None:
            size, path = (rig.camera.width, rig.camera.height), folder / "peer.avi"
            fourcc = cv2.VideoWriter.fourcc(*code)
            writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, fourcc, rig.camera.fps, size, frame.image.ndim == 3)
            assert writer.isOpened(), code
            for n in range(count):
                writer.write(images[n % len(images)])
            writer.release()
            with path.open("rb") as written:
                os.fsync(written)

        costs[f"cv2.VideoWriter, {name}"] = _cpu(write)
    return {f"CPU to store a frame, ms: {name}": f"{1000 * cost / count:.1f}" for name, cost in costs.items()}


def _afterwards(rig: Rig, folder: Path, seconds: float) -> dict[str, str]:
    with open_station(Setup(rig=rig, lockstep=True, recordable=True)) as station:
        shot = Shot(station, Plan(seconds=seconds, record=folder))
        shot.run()
    recording = Recording.open(folder)
    jobs: dict[str, Callable[[], object]] = {
        "Read and shrink to 800 px": lambda: [preview(frame, 800).shape for frame in recording.frames],
        "Replay": lambda: replay(recording),
        "Export, annotated": lambda: export_video(recording, folder / "a.mp4"),
        "Export, stabilised": lambda: export_video(recording, folder / "s.mp4", ExportOptions(view="stabilised")),
    }
    figures = {f"{name}, frames per CPU second": f"{len(recording) / _cpu(job):.0f}" for name, job in jobs.items()}
    return figures | {"Report, CPU s": f"{_cpu(lambda: write_report(recording, folder / 'report.html')):.1f}"}


def long_recording(folder: Path, seconds: int) -> dict[str, str]:
    rig = Rig.load("demo").changed({"camera.width": 64, "camera.height": 64, "camera.pixel_format": "mono"})
    loop, image, memory = _Loop(rig, SteppedClock()), np.zeros((64, 64), np.uint8), []
    with closing(loop.recorder):
        loop.recorder.start(folder)
        for _ in range(6):
            for _ in range(round(seconds * rig.camera.fps / 6)):
                loop.clock.sleep(rig.camera.period)
                loop.recorder.add(loop.next_cycle(image), None)
            memory.append(int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e6)
    opening, recording = _cpu(lambda: Recording.open(folder)), Recording.open(folder)
    page = folder / "report.html"
    return {
        "Length": f"{seconds} s, {len(recording):,} rows",
        "Memory growth after the first sixth": f"{memory[-1] - memory[0]:.1f} MB",
        "Opening the telemetry": f"{opening:.2f} CPU s",
        "Report": f"{_cpu(lambda: write_report(recording, page)):.1f} CPU s, {page.stat().st_size / 1e6:.1f} MB",
    }


def _picture(rig: Rig) -> Frame:
    with closing(Simulation(rig, Scenario.load("uav"), 0, SteppedClock())) as simulation:
        simulation.camera.open()
        frame = simulation.camera.read(1.0)
    assert frame
    return frame


def _cpu(job: Callable[[], object], clock: Callable[[], float] = time.process_time) -> float:
    began = clock()
    job()
    return clock() - began


def _children_cpu() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


if __name__ == "__main__":
    run_app(app)
