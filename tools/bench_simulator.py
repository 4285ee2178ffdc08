"""Times the simulated camera with the head kept on target, in CPU time on one thread."""

import time
from typing import Annotated

import cv2
import numpy as np
from typer import Option

from drivers import HeadCommand
from gimbal import Rig
from gimbal.cli.console import new_app, print_table, run_app
from gimbal.sim.clock import SteppedClock
from gimbal.sim.scenario import Scenario
from gimbal.sim.simulation import Simulation
from gimbal.storage.files import shipped_names

app = new_app()
RIGS = {"ptz": "1280×720 BGR", "paper": "2048×2048 Bayer"}


def frame_costs(rig: Rig, scenario: Scenario, frames: int) -> list[float]:
    """Milliseconds for each of this many frames, spread over the scenario."""
    clock, costs = SteppedClock(), []
    simulation = Simulation(rig, scenario, 0, clock)
    head = simulation.make_head()
    head.open()
    head.enable()
    simulation.camera.open()
    simulation.start(0.0)
    for moment in np.linspace(0, scenario.seconds, frames):
        while clock.now() < moment:
            wanted = (scenario.angles(clock.now() + 0.3)[0] - simulation.true_angles(clock.now())) / 0.3
            head.exchange(HeadCommand(azimuth_speed=wanted[0], pitch_speed=wanted[1]))
            clock.sleep(0.02)
        began = time.thread_time()
        simulation.camera.read(1.0)
        costs.append(1000 * (time.thread_time() - began))
    return costs


@app.command()
def main(quick: Annotated[bool, Option("--quick", help="Ten frames of one scenario.")] = False) -> None:
    cv2.setNumThreads(1)
    began = time.process_time()
    Simulation(Rig.load("paper"), Scenario.load("uav"), 0, SteppedClock()).camera.open()
    start_up, rows = time.process_time() - began, []
    for name in ["uav"] if quick else shipped_names("scenarios"):
        costs = [frame_costs(Rig.load(rig), Scenario.load(name), 10 if quick else 200) for rig in RIGS]
        rows.append([name, *("{:.1f} / {:.1f}".format(*np.percentile(each, [50, 95])) for each in costs)])
    print_table(("Scenario", *RIGS.values()), rows, f"ms a frame, median / p95. Start-up took {start_up:.2f} s.")


if __name__ == "__main__":
    run_app(app)
