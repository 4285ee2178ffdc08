"""Times the head drivers through their emulators, and the stops that safety promises. Needs a quiet machine."""

import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Annotated, Any

import numpy as np
from typer import Option

from drivers import DeviceError, Head, HeadCommand, HeadSettings
from drivers.emulators import PROTOCOLS
from drivers.heads.ads import AdsHead, AdsSettings
from drivers.plc import layout
from drivers.registry import driver_class
from gimbal import Rig
from gimbal.cli.console import new_app, print_table, run_app
from gimbal.routines.shot.runner import Plan, Shot
from gimbal.sim.scenario import Scenario
from gimbal.sim.serve import ServedRig, serve
from gimbal.sim_table import true_value
from gimbal.station.opening import open_station
from gimbal.station.setup import Setup

app = new_app()
SMALL = {"camera.width": 640, "camera.height": 480, "camera.pixel_format": "mono", "recording.start_at_lock": False}
SIGNALS = {
    "Stalled loop": signal.SIGSTOP,
    "Ctrl-C": signal.SIGINT,
    "SIGTERM": signal.SIGTERM,
    "kill -9": signal.SIGKILL,
}
LINK_KILLED = "kill -9 of the link"
CAUSES = (*SIGNALS, LINK_KILLED)
# A protocol, settings of its driver, and the command delay in ms that they add.
BARE = {"self_limiting": False}
VARIANTS: dict[str, tuple[str | None, dict[str, Any], float]] = {
    "direct": (None, {}, 0),
    "ads": ("ads", {}, 0),
    "akd": ("akd", {}, 0),
    "pelco-d": ("pelco-d", {"pause_ms": 80}, 42),
    "pelco-d, 1 ms pause": ("pelco-d", {}, 0),
    "visca": ("visca", {}, 0),
    "visca, bare speeds": ("visca", BARE, -7),
    "visca-tcp": ("visca-tcp", {}, 0),
    "visca-tcp, bare speeds": ("visca-tcp", BARE, 0),
    "onvif": ("onvif", {}, 0),
    "ptu": ("ptu", {}, 0),
    "ptu, bare speeds": ("ptu", BARE, -4),
}
CUT_AT = (5, 40)  # deg/s
PATIENCE_S = 300.0  # the very first start compiles


@app.command()
def bench(
    quick: Annotated[bool, Option("--quick", help="Short runs, on two protocols.")] = False,
    only: Annotated[str, Option(help="Any of: trip, link, cut, error, stop.")] = "trip,link,cut,error,stop",
    rig: Annotated[str, Option(help="The rig whose pointing error is measured.")] = "demo",
) -> None:
    protocols = ["ads", "visca"] if quick else list(PROTOCOLS)
    if "trip" in only:
        rows = round_trips(300 if quick else 1000)
        print_table(["ADS, a command and a status", "Median, ms", "p99, ms"], rows)
    if "link" in only:
        heading = ["Protocol", "Reports a second", "Command to motors, ms", "Closed is a fault, ms", "Silent, ms"]
        print_table(heading, [(protocol, *link_figures(protocol, 10 if quick else 16)) for protocol in protocols])
    if "cut" in only:
        heading = ["Travel after a cut cable", *(f"From {speed}°/s" for speed in CUT_AT)]
        print_table(heading, [(protocol, *cut_travel(protocol)) for protocol in protocols])
    if "error" in only:
        variants = {name: variant for name, variant in VARIANTS.items() if variant[0] in (None, *protocols)}
        errors = {
            name: [pointing_error(rig, scenario, *variant, 4 if quick else 5) for scenario in ("uav", "weave")]
            for name, variant in variants.items()
        }
        rows = [
            (via, *(f"{px:.2f} ({px / direct:.2f}×)" for px, direct in zip(row, errors["direct"], strict=True)))
            for via, row in errors.items()
        ]
        print_table(["RMS pointing error, px", "uav", "weave"], rows)
    if "stop" in only:
        causes = ("Stalled loop", "kill -9") if quick else CAUSES
        kinds = [protocol for protocol in protocols if protocol in ("ads", "visca")]  # a network, and a serial line
        rows = [(protocol, *(f"{1000 * stop_time(protocol, cause):.0f}" for cause in causes)) for protocol in kinds]
        print_table(["Until the head has its stop, ms", *causes], rows)


@contextmanager
def emulated_plc() -> Iterator[Rig]:
    """The emulator runs in another process, as a PLC takes no time from ours."""
    with tempfile.TemporaryDirectory() as folder:
        rig_file = Path(folder) / "rig.toml"
        command = [*program("gimbal.cli.main"), "emulate", "ads", "--write-rig", str(rig_file)]
        with subprocess.Popen(command, stdin=PIPE, stdout=DEVNULL, stderr=PIPE) as emulator:
            try:
                wait_for(rig_file.exists, emulator)
                time.sleep(1)
                yield Rig.load(rig_file)
            finally:
                emulator.terminate()


def program(module: str) -> list[str]:
    return [sys.executable, "-c", f"from {module} import main; main()"]


def round_trips(count: int) -> list[tuple[str, ...]]:
    import pyads

    def timed(name: str, cycle: Callable[[], object]) -> tuple[str, ...]:
        took = []
        for _ in range(count):
            start = time.perf_counter()
            cycle()
            took.append(time.perf_counter() - start)
            time.sleep(0.002)
        return name, *(f"{1000 * seconds:.2f}" for seconds in np.percentile(took, (50, 99)))

    with emulated_plc() as rig:
        settings = rig.head.settings
        assert isinstance(settings, AdsSettings)
        with closing(AdsHead(settings, *rig.head.axes)) as head:
            head.open()
            ours = timed("Gimbal", lambda: head.exchange(HeadCommand()))
        with pyads.Connection(settings.net_id, settings.ams_port, f"{settings.host}:{settings.tcp_port}") as plc:

            def by_name() -> None:
                plc.write_by_name(settings.command_symbol, layout.Command(), layout.Command)
                plc.read_by_name(settings.status_symbol, layout.Status)

            return [ours, timed("pyads by name, the same two structures", by_name)]


@contextmanager
def driven(protocol: str) -> Iterator[tuple[Head, ServedRig, HeadSettings]]:
    rig = Rig.load("demo").changed(SMALL)
    with serve(protocol, rig, Scenario.load("still")) as served:
        driver = driver_class("heads", served.emulator.driver)
        settings = driver.Settings.model_validate(served.emulator.table)
        with closing(driver(settings, *served.simulation.rig.head.axes)) as head:
            yield head, served, settings


def cut_travel(protocol: str) -> list[str]:
    """The furthest that azimuth really went, of four cuts at different moments."""
    with driven(protocol) as (head, served, settings):
        if math.isinf(settings.run_on_s):
            return ["runs on"] * len(CUT_AT)
        simulation, plant, cells = served.simulation, served.emulator.plant, []
        for speed in CUT_AT:
            travels = []
            for number in range(4):
                head.open()
                head.enable()
                cut_at = time.monotonic() + 0.4 + 0.03 * number
                while time.monotonic() < cut_at:
                    head.exchange(HeadCommand(azimuth_speed=speed * (-1) ** number))
                    time.sleep(0.005)
                start = simulation.true_angles(simulation.clock.now())[0]
                served.inject("closed")
                while any(plant.speeds) or abs(plant.speed(0)) > 0.1:
                    time.sleep(0.005)
                travels.append(abs(simulation.true_angles(simulation.clock.now())[0] - start))
                head.close()
                served.heal()
            cells.append(f"{max(travels):.1f}°")
    return cells


def link_figures(protocol: str, changes: int) -> list[str]:
    with driven(protocol) as (head, served, settings):
        pace = settings.period or 0.005
        head.open()
        head.enable()
        delay, rate = command_delay(head, served, pace, changes)
        faults = [fault_time(head, served, pace, fault) for fault in ("closed", "silent")]
    return [f"{rate:.0f}", *(f"{1000 * seconds:.0f}" for seconds in (delay, *faults))]


def command_delay(head: Head, served: ServedRig, pace: float, changes: int) -> tuple[float, float]:
    """The mean time from a change of speed to the device taking it up, and the reports a second meanwhile."""
    plant, delays, reports, began = served.emulator.plant, [], set(), time.monotonic()
    for number, wait in enumerate(np.random.default_rng(0).uniform(0.1, 0.2, changes)):
        speed, wanted_at = (-5, 5)[number % 2], time.monotonic() + wait
        while (turn := time.monotonic()) < wanted_at or plant.speeds[1] * speed <= 0 or plant.changed_at < wanted_at:
            wanted = speed if turn >= wanted_at else -speed
            reports.add(head.exchange(HeadCommand(azimuth_speed=wanted, pitch_speed=wanted)).time)
            time.sleep(max(turn + pace - time.monotonic(), 0))
        delays.append(plant.changed_at - wanted_at)
    return float(np.mean(delays)), len(reports) / (time.monotonic() - began)


def fault_time(head: Head, served: ServedRig, pace: float, fault: str) -> float:
    head.open()
    began = time.monotonic()
    served.inject(fault)
    try:
        while True:
            turn = time.monotonic()
            head.exchange(HeadCommand())
            time.sleep(max(turn + pace - time.monotonic(), 0))
    except DeviceError:
        return time.monotonic() - began
    finally:
        served.heal()


def pointing_error(
    rig_name: str, scenario: str, via: str | None, settings: dict[str, Any], added_ms: float, seconds: float
) -> float:
    rig = Rig.load(rig_name)
    own_ms = true_value(rig.sim.command_delay_ms, rig.head.command_delay_ms)
    rig = rig.changed({"sim.command_delay_ms": own_ms, "head.command_delay_ms": rig.head.command_delay_ms + added_ms})
    with open_station(Setup(rig=rig, scenario=scenario, via=via, via_settings=settings)) as station:
        shot = Shot(station, Plan(seconds=seconds))
        shot.run()
        return shot.summary()["rms_px"]


def stop_time(protocol: str, cause: str) -> float:
    """From the cause to zero speed in the device, while a gimbal-run tracks at 3°/s."""
    scenario = Scenario.load("uav").at_speed(10).changed({"offset": (0.5, 0.3)})
    with serve(protocol, Rig.load("demo").changed(SMALL), scenario) as served, tempfile.TemporaryDirectory() as folder:
        plant, rig_file = served.emulator.plant, Path(folder) / "rig.toml"
        rig_file.write_text(served.rig_file())
        x, y, width, height = served.target_box() or (0, 0, 0, 0)
        command = [*program("gimbal.cli.run"), "--rig", str(rig_file), "--arm"]
        box = ["--box", f"{x},{y},{width},{height}"]
        with subprocess.Popen(command + box, stdout=DEVNULL, stderr=PIPE) as station:
            try:
                wait_for(lambda: any(plant.speeds), station)
                served.start()
                time.sleep(1)
                wait_for(lambda: min(plant.speeds[0], plant.speed(0)) > 3, station)
                # Its children are the recorder, the link and the link's spare.
                children = Path(f"/proc/{station.pid}/task/{station.pid}/children").read_text().split()
                began = time.monotonic()
                os.kill(station.pid if cause in SIGNALS else int(children[1]), SIGNALS.get(cause, signal.SIGKILL))
                while any(plant.speeds) and time.monotonic() < began + 2:
                    time.sleep(0.001)
                time.sleep(0.02)  # the plant notes the time at its next tick
                return float("inf") if any(plant.speeds) else plant.changed_at - began
            finally:
                station.kill()


def wait_for(condition: Callable[[], bool], process: subprocess.Popen[bytes]) -> None:
    give_up = time.monotonic() + PATIENCE_S
    while not condition():
        if process.poll() is not None or time.monotonic() > give_up:
            process.kill()
            said = process.communicate()[1].decode().strip().rpartition("\n")[2]
            raise DeviceError(f"a run ended early; is the machine too busy to track in real time? It said: {said}")
        time.sleep(0.002)


if __name__ == "__main__":
    run_app(app)
