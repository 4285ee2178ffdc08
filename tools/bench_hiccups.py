"""Times the control loop's dearest cycles, and flies real-time shots through a stall and on a busy computer."""

import json
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Option

from gimbal import Rig
from gimbal.cli.console import new_app, print_table, run_app
from gimbal.station import requests as r
from gimbal.station.opening import open_station
from gimbal.station.setup import Setup

app = new_app()
RUN = [str(Path(sys.executable).with_name("gimbal-run")), "--sim", "--via", "ads", "--json", "--seconds", "6"]


@app.command()
def bench(shots: Annotated[int, Option(min=1, help="Of each kind.")] = 20) -> None:
    costs = {rig: dearest_cycles(rig) for rig in ("demo", "paper")}
    rows = [(name, *(f"{each[name]:.1f}" for each in costs.values())) for name in costs["demo"]]
    print_table(["The loop's CPU in its dearest cycle, ms", *costs], rows)
    stalled = sum(held(stall_s=0.4) for _ in range(shots))
    with ExitStack() as stack:
        for _ in range(4):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill)
        busy = sum(held() for _ in range(shots))
    print_table([f"Held, of {shots} shots", ""], [("Stalled for 0.4 s", stalled), ("Beside four busy loops", busy)])


def dearest_cycles(rig: str) -> dict[str, float]:
    setup = Setup(rig=Rig.load(rig), scenario="airdrop", recordable=True)
    with tempfile.TemporaryDirectory() as folder, open_station(setup) as station:
        assert station.simulation
        station.wait_until_ready()

        def dearest(seconds: float, *requests: r.Request) -> float:
            end, began, worst = time.monotonic() + seconds, time.thread_time(), 0.0
            for request in requests:
                station.require(request)
            while time.monotonic() < end:
                station.cycle()
                worst, began = max(worst, time.thread_time() - began), time.thread_time()
            return 1000 * worst

        costs = {"Arming, and starting a recording": dearest(3, r.Arm(), r.Record(folder=Path(folder)))}
        seen = station.feed.newest
        assert seen
        truth = station.simulation.truth(seen)
        costs["A box on a picture 3 s old"] = dearest(1, r.Select(truth.box, seen.index - 140))
        costs["A click"] = dearest(1, r.Select(truth.centre))
        costs["Changing the law"] = dearest(0.2, r.Record(on=False), r.SetLaw("paper"), r.SetLaw())
        costs["An airdrop: an automatic lock, then a canopy"] = dearest(14, r.Acquire(), r.Restart())
        return costs


def held(stall_s: float = 0.0) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        command = [*RUN, *["--record", folder] * bool(stall_s)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
            if stall_s:
                while run.poll() is None and not any(Path(folder).iterdir()):  # the recording shows that it has begun
                    time.sleep(0.05)
                time.sleep(2.5)
                run.send_signal(signal.SIGSTOP)
                time.sleep(stall_s)
                run.send_signal(signal.SIGCONT)
            output = run.communicate()[0]
    return run.returncode == 0 and (not stall_s or "stalled" in " ".join(json.loads(output)["problems"]))


if __name__ == "__main__":
    run_app(app)
