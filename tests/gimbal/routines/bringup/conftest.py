from contextlib import ExitStack

import pytest

from gimbal import Rig
from gimbal.station.opening import open_station
from gimbal.station.setup import Setup

SMALL = {
    "camera.width": 320,
    "camera.height": 240,
    "camera.fps": 25,
    "camera.pixel_format": "bgr",
    "camera.pixel_size_um": 5.5,
    "camera.focal_length_mm": 8,
}


@pytest.fixture
def station_with():
    """Opens a lock-step Station on a shipped head behind a small camera."""

    def make(changes=None, rig="paper", scenario="landmarks"):
        setup = Setup(rig=Rig.load(rig).changed(SMALL | (changes or {})), scenario=scenario, lockstep=True)
        return stack.enter_context(open_station(setup))

    with ExitStack() as stack:
        yield make


@pytest.fixture
def watch(monkeypatch):
    """Shows an observer each cycle of a Station."""

    def attach(station, observer):
        cycle = station.cycle
        monkeypatch.setattr(station, "cycle", lambda: (observer(turn := cycle()), turn)[1])

    return attach
