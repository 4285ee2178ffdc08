import math
import time
from contextlib import ExitStack, closing
from types import SimpleNamespace

import numpy as np
import pytest

from drivers import Frame, HeadCommand, HeadState
from gimbal.messages.modes import Mode
from gimbal.messages.telemetry import Cycle, Event, Row
from gimbal.recording.intake import Intake
from gimbal.recording.reader import Recording
from gimbal.recording.recorder import Recorder
from gimbal.recording.ring import FrameRing
from gimbal.rig import Rig
from gimbal.sim.clock import SteppedClock
from gimbal.station import requests
from gimbal.station.opening import open_station
from gimbal.station.setup import Setup

SMALL = {"camera.width": 160, "camera.height": 120, "camera.focal_length_mm": 5.5}  # 1 mrad a pixel


class Desk:
    """Feeds a Recorder hand-made cycles on a stepped clock. The writer is a process unless `lockstep`."""

    def __init__(self, folder, changes=None, *, lockstep=True, second_camera=None, **setup):
        self.folder, self.clock, self.index = folder, SteppedClock(1000.0), -1
        self.rig = Rig.load("demo").changed(SMALL | (changes or {}))
        self.ring = FrameRing.for_preroll(self.rig.camera, self.rig.recording)
        intakes, setup = [SimpleNamespace(ring=self.ring)], Setup(rig=self.rig, lockstep=lockstep, **setup)
        if second_camera:
            spec = self.rig.recording_camera.camera
            intakes.append(Intake(second_camera, spec, FrameRing.for_preroll(spec, self.rig.recording), lockstep=True))
        self.recorder = Recorder(self.rig, intakes, setup.law, setup.facts(), self.clock.now)
        self._events = []

    def picture(self, index):
        camera = self.rig.camera
        shape = (camera.height, camera.width, 3)[: 3 if camera.pixel_format == "bgr" else 2]
        return np.random.default_rng(index).integers(0, 256, shape, np.uint8)

    def note(self, kind, text="", request=None):
        self._events.append(Event(self.clock.now(), kind, text, request))

    def run(self, frames, at=(80, 60), **values):
        """Frames with the target `at` this point, or unseen."""
        for _ in range(frames):
            self.clock.sleep(0.02)
            self.index += 1
            now, layout = self.clock.now(), self.rig.camera.pixel_format
            frame = Frame(image=self.picture(self.index), time=now - 0.02, index=self.index, pixel_format=layout)
            self.ring.write(frame)
            box = (at[0] - 5, at[1] - 4, 10.0, 8.0) if at else (math.nan,) * 4
            row = dict.fromkeys(Row._fields, 0.0) | dict(zip(("box_x", "box_y", "box_w", "box_h"), box, strict=True))
            row |= {"frame": self.index, "time": frame.time, "arrival": now - 0.003, "now": now, "sent": now}
            row |= {"mode": "tracking", "status": "tracking" if at else "lost", "limited_by": "", "gamma_override": ""}
            row = Row(**row | {"head_azimuth": self.index / 7} | values)
            command = HeadCommand(azimuth_speed=1.5)
            reports = [HeadState(time=now - 0.001, azimuth=self.index / 7, sent_time=frame.time)]
            events, self._events = self._events, []
            cycle = Cycle(now, Mode(row.mode), command, row.limited_by, reports, events, frame, None, row)
            self.recorder.add(cycle, None)

    def idle_until(self, condition):
        give_up = time.monotonic() + 60
        while not condition(self.recorder.status):
            assert time.monotonic() < give_up, self.recorder.status
            self.clock.sleep(0.06)
            self.recorder.add(Cycle(self.clock.now(), Mode.DISARMED, HeadCommand(), "", [], []), None)
            time.sleep(0.01)

    def start(self):
        self.recorder.start(self.folder)
        return self

    def finish(self):
        self.recorder.close()
        return Recording.open(self.recorder.status.path)


@pytest.fixture
def desk(tmp_path):
    with ExitStack() as stack:

        def make(*arguments, **options):
            made = Desk(tmp_path / "shots", *arguments, **options)
            stack.enter_context(closing(made.recorder))
            return made

        yield make


WIDE = {"camera.width": 320, "camera.height": 240, "camera.focal_length_mm": 20, "camera.pixel_format": "mono"}


class Operator:
    """Works a lock-step Station, and keeps what happened."""

    def __init__(self, station):
        self.station, self.sim, self.cycles = station, station.simulation, []
        self.check = lambda cycle: None
        station.wait_until_ready()

    def wait(self, seconds, holding=None):
        until = self.station.clock.now() + seconds
        while self.station.clock.now() < until:
            if holding:
                self.station.request(holding)
            self.cycles.append(self.station.cycle())
            self.check(self.cycles[-1])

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
        return x - WIDE["camera.width"] / 2, y - WIDE["camera.height"] / 2

    def events(self, kind):
        return [event.text for cycle in self.cycles for event in cycle.events if event.kind == kind]


@pytest.fixture
def small_rig():
    return Rig.load("paper").changed(WIDE)


@pytest.fixture
def operate(small_rig):
    with ExitStack() as stack:

        def start(changes=None, **setup):
            rig = small_rig.changed(changes or {})
            return Operator(stack.enter_context(open_station(Setup(rig=rig, lockstep=True, **setup))))

        yield start
