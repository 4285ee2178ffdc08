import pytest

from gimbal import Rig
from gimbal.sim.clock import SteppedClock
from gimbal.sim.scenario import Scenario
from gimbal.sim.simulation import Simulation

SMALL = {"camera.width": 320, "camera.height": 240, "camera.pixel_format": "bgr", "camera.focal_length_mm": 12}


@pytest.fixture
def simulate():
    """Makes an opened lock-step Simulation of the paper's head behind a small camera."""

    def make(scenario="uav", changes=None, seed=0, clock=None):
        scenario = Scenario.load(scenario) if isinstance(scenario, str) else scenario
        rig = Rig.load("paper").changed(SMALL | (changes or {}))
        made.append(simulation := Simulation(rig, scenario, seed, clock or SteppedClock()))
        simulation.camera.open()
        return simulation

    made = []
    yield make
    for simulation in made:
        simulation.close()
