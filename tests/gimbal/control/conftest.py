import math

import numpy as np
import pytest

from gimbal import HeadState, Rig
from gimbal.control.controller import Controller
from gimbal.geometry import Optics, direction, project
from gimbal.sim import fast
from gimbal.sim.plant import Plant


@pytest.fixture(scope="session")
def servo():
    return Rig.load("paper")


@pytest.fixture(scope="session")
def ptz():
    return Rig.load("ptz")


@pytest.fixture(params=["paper", "ptz"])
def rig(request):
    return Rig.load(request.param)


@pytest.fixture
def sky():
    """A path from an azimuth and a pitch, each a number or a function of time."""

    def make(azimuth, pitch=10.0):
        def path(times):
            a, p = (np.radians(angle(times) if callable(angle) else angle + 0 * times) for angle in (azimuth, pitch))
            return 100 * np.stack([np.sin(a) * np.cos(p), np.cos(a) * np.cos(p), np.sin(p)], axis=1)

        return path

    return make


@pytest.fixture
def swaying(sky):
    return sky(lambda t: 3 * (1 - np.cos(0.8 * t)))


@pytest.fixture
def fly():
    def run(rig, path, times, law="predictive", gamma=None, **options):
        run.controller = Controller(rig, law, gamma)
        return fast.fly(run.controller, path, times, **options)

    return run


class Loop:
    """A closed loop in Python, one frame at a time, for tests that meddle between frames."""

    def __init__(self, rig, target, **options):
        self.rig, self.target, self.controller = rig, target, Controller(rig, **options)
        self.head = Plant(rig, *target(0.0)).axes
        self.exposed, self.focal_length_mm = 0.0, None
        self._report(0.0)
        self.controller.select(0.0, self.offset())

    @property
    def now(self):
        return self.exposed + self.rig.camera.latency_ms / 1000

    def offset(self):
        camera = (axis.motion(self.exposed)[2] for axis in self.head)
        optics = Optics.of(self.rig.camera, self.focal_length_mm)
        return project(optics, *camera, direction(*map(float, self.target(self.exposed))))

    def run(self, seconds, meddle=lambda speeds: speeds, tell=True, seen=True):
        """`meddle` changes a command, or returns None to skip it. Returns each frame's error in pixels."""
        errors = []
        for _ in range(round(seconds * self.rig.camera.fps)):
            self.exposed += self.rig.camera.period
            self._report(self.now)
            errors.append(math.dist(self.offset(), self.controller.aim))
            self.decision = self.controller.step(self.exposed, self.now, self.offset() if seen else None)
            if (speeds := meddle((self.decision.azimuth_speed, self.decision.pitch_speed))) is not None:
                self.send(speeds, tell)
        return np.array(errors)

    def send(self, speeds, tell=True):
        for axis, speed in zip(self.head, speeds, strict=True):
            axis.command(self.now, float(speed))
        if tell:
            self.controller.commanded(self.now, *speeds)

    def _report(self, time):
        (sampled, azimuth, _), (_, pitch, _) = (axis.report(time) for axis in self.head)
        self.controller.observe(HeadState(time=sampled, azimuth=azimuth, pitch=pitch))


@pytest.fixture
def loop():
    return Loop
