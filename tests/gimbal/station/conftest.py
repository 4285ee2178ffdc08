from contextlib import ExitStack

import pytest

from gimbal import Rig
from gimbal.station import requests
from gimbal.station.opening import open_station
from gimbal.station.setup import Setup

SMALL = {"camera.width": 320, "camera.height": 240, "camera.focal_length_mm": 20, "camera.pixel_format": "mono"}


class Operator:
    """Works a lock-step Station, and keeps what happened."""

    def __init__(self, station):
        self.station, self.sim, self.cycles = station, station.simulation, []
        station.observers.append(self.cycles.append)
        station.wait_until_ready()

    def wait(self, seconds, holding=None):
        until = self.station.clock.now() + seconds
        while self.station.clock.now() < until:
            if holding:
                self.station.request(holding)
            self.station.cycle()

    def select(self):
        self.station.require(requests.Select(self.sim.truth(self.station.feed.newest).box))

    def track(self, seconds=3.0):
        self.station.require(requests.Arm())
        self.select()
        self.station.require(requests.Restart())
        self.wait(seconds)

    @property
    def angles(self):
        return self.sim.true_angles(self.station.clock.now())

    @property
    def speed(self):
        return max(map(abs, self.sim.true_speeds(self.station.clock.now())))

    @property
    def offset(self):
        x, y = self.sim.truth(self.station.feed.newest).centre
        return x - SMALL["camera.width"] / 2, y - SMALL["camera.height"] / 2

    def events(self, kind):
        return [event.text for cycle in self.cycles for event in cycle.events if event.kind == kind]


@pytest.fixture
def small_rig():
    return Rig.load("paper").changed(SMALL)


@pytest.fixture
def operate(small_rig):
    with ExitStack() as stack:

        def start(changes=None, **setup):
            rig = small_rig.changed(changes or {})
            return Operator(stack.enter_context(open_station(Setup(rig=rig, lockstep=True, **setup))))

        yield start
