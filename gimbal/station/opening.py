"""Puts a Station together from real or simulated devices, and takes it apart in a safe order."""

from __future__ import annotations

import gc
import math
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import cv2

from drivers import Camera, DeviceError
from drivers.cues.listener import Source
from drivers.registry import driver_class
from gimbal.cues.predicted import Predicted, load_path
from gimbal.cues.reported import Reported
from gimbal.follower import Follower
from gimbal.platform.doors import Door
from gimbal.platform.locks import holding, is_emulated
from gimbal.platform.log import log, start_log
from gimbal.platform.processes import Channel, Child
from gimbal.recording.intake import Intake
from gimbal.recording.recorder import Recorder
from gimbal.recording.ring import SLACK_S, FrameRing
from gimbal.rig import CameraRig, CueRig, RecordedCamera, Rig
from gimbal.sim.clock import Clock, RealClock, SteppedClock
from gimbal.sim_table import SimCue
from gimbal.station.devices import Devices
from gimbal.station.keeper import HeadRecipe, head_recipe
from gimbal.station.link import DirectLink, Link, ProcessLink
from gimbal.station.requests import Stop
from gimbal.station.setup import Setup
from gimbal.station.station import Station
from gimbal.station.trigger import TriggerOutput

if TYPE_CHECKING:
    from gimbal.sim.footage import Footage
    from gimbal.sim.simulation import Simulation

_EMULATOR_START_S = 120.0  # its first start compiles the plant


class Parts(NamedTuple):
    """The devices of a Setup, none of them open yet."""

    setup: Setup  # with any changes that a protocol or a video needs
    clock: Clock
    head: HeadRecipe
    cameras: list[Camera]  # the tracking camera, then any that is recorded beside it
    simulation: Simulation | None = None
    footage: Footage | None = None
    source: Source | None = None  # of the target's own reports

    def cue(self, stack: ExitStack) -> Reported | Predicted | None:
        rig, simulation = self.setup.rig, self.simulation
        settings, rehearsed = rig.cue or CueRig(), simulation and simulation.scenario.cue
        if self.source:
            stack.enter_context(closing(self.source)).open()
            return Reported(self.source, settings, rig.alignment)
        if self.footage or not (table := rehearsed.path if rehearsed else settings.path):
            return None
        start = simulation.mount.east_north_up(simulation.scenario.positions(0)[0]) if simulation else None
        path, opened = load_path(table, rig.alignment, start), time.time() - self.clock.now()
        assert rig.alignment
        epoch = (lambda: opened) if self.setup.lockstep else (lambda: time.time() - self.clock.now())
        return Predicted(path, table.start, rig.alignment, settings.sigma_m, epoch)

    def link(self) -> Link:
        return DirectLink(self.head, self.clock) if isinstance(self.clock, SteppedClock) else ProcessLink(self.head)


@contextmanager
def open_station(setup: Setup) -> Iterator[Station]:
    """A disarmed Station. However the block ends, the head is stopped before anything else is closed."""
    start_log()
    with ExitStack() as stack:
        stepped = setup.lockstep and setup.simulated and not setup.via
        door = None if stepped else stack.enter_context(closing(Door()))
        parts = choose(replace(setup, lockstep=stepped), stack)
        setup, rig, law = parts.setup, parts.setup.rig, parts.setup.law
        log.info("Opening the rig %s (%s)", rig.name, setup.source)
        follower = Follower(rig, law=law.law, gamma=law.gamma, net=law.net, seed=setup.seed)
        cue = parts.cue(stack)
        specs = rig.cameras.values()
        intakes = [_intake(setup, camera, spec, stack) for camera, spec in zip(parts.cameras, specs, strict=False)]
        recorder = None
        if setup.recordable:
            recorder = stack.enter_context(closing(Recorder(rig, intakes, law, setup.facts(), parts.clock.now)))
        trigger = rig.recording_camera.trigger if rig.recording_camera else None
        trigger = trigger.model_copy(update={"output": "head"}) if trigger and setup.simulated else trigger
        output, link = stack.enter_context(closing(TriggerOutput(trigger))), stack.enter_context(closing(parts.link()))
        devices = Devices(parts.clock, parts.cameras[0], intakes[0], link, output, door, *parts[-3:], cue)
        station = Station(setup, devices, follower, recorder)
        if not stepped:
            stack.enter_context(_low_latency())
        stack.callback(station.request, Stop())
        yield station


def choose(setup: Setup, stack: ExitStack) -> Parts:
    """Real devices are locked first, since merely opening one can end another program's shot."""
    rig = setup.rig
    clock: Clock = SteppedClock() if setup.lockstep else RealClock()
    if setup.clip:
        return _over_video(setup, clock, stack)
    if setup.simulated:
        return _simulated(setup, clock, stack)
    assert rig.head.settings
    trigger = rig.recording_camera and rig.recording_camera.trigger
    stack.enter_context(holding("the head", rig.head.settings.address))
    if trigger and trigger.output == "serial" and trigger.port:
        stack.enter_context(holding("the trigger", trigger.port))
    cameras = [_camera(key, spec) for key, spec in rig.cameras.items()]
    source = driver_class("cues", rig.cue.driver)(rig.cue.settings) if rig.cue and rig.cue.driver else None
    setup = replace(setup, emulated=is_emulated(rig.head.settings.address))
    return Parts(setup, clock, head_recipe(rig), cameras, source=source)


def _simulated(setup: Setup, clock: Clock, stack: ExitStack) -> Parts:
    from gimbal.sim.cue import SimSource, ready_for_a_cue
    from gimbal.sim.scenario import Scenario
    from gimbal.sim.simulation import Simulation

    rig = setup.rig
    if setup.via:
        from gimbal.sim.serve import wired

        rig = wired(rig, setup.via)
    scenario = Scenario.load(setup.scenario) if isinstance(setup.scenario, str) else setup.scenario
    cued = scenario.cue or rig.cue
    rig = ready_for_a_cue(rig) if cued and rig.reports_position else rig
    simulation = stack.enter_context(closing(Simulation(rig, scenario, setup.seed, clock)))
    recipe = HeadRecipe(simulation.make_head, (rig.head.azimuth.reversed, rig.head.pitch.reversed))
    if setup.via:
        setup, recipe = _behind_emulator(setup, rig, recipe, stack)
    if setup.recordable:
        simulation.camera.buffered = math.ceil(SLACK_S * rig.camera.fps)  # as a thread would take them
    cameras: list[Camera] = [camera for camera in (simulation.camera, simulation.second_camera) if camera]
    source = SimSource(simulation, scenario.cue or SimCue(), setup.seed) if cued and not cued.path else None
    return Parts(replace(setup, rig=rig, scenario=scenario), clock, recipe, cameras, simulation, source=source)


def _over_video(setup: Setup, clock: Clock, stack: ExitStack) -> Parts:
    from gimbal.sim.footage import Footage

    assert setup.clip
    footage = stack.enter_context(closing(Footage(setup.rig, *setup.clip, clock)))
    setup = replace(setup, rig=footage.rig, scenario=setup.clip.video.name)
    return Parts(setup, clock, HeadRecipe(footage.make_head), [footage], footage=footage)


def _behind_emulator(setup: Setup, rig: Rig, simulated: HeadRecipe, stack: ExitStack) -> tuple[Setup, HeadRecipe]:
    child = stack.enter_context(closing(Child(_serve_emulator, setup.via, rig, simulated, setup.patience)))
    if not (tables := child.channel.receive(_EMULATOR_START_S)):
        raise DeviceError(f"The {setup.via} emulator did not start.")
    setup = replace(setup, via_settings=tables[0] | setup.via_settings)
    assert setup.head_driver
    head = rig.head.model_copy(update=dict(zip(("driver", "settings"), setup.head_driver, strict=True)))
    return setup, head_recipe(rig.model_copy(update={"head": head}))


def _serve_emulator(channel: Channel, protocol: str, rig: Rig, simulated: HeadRecipe, patience: float) -> None:
    from drivers.emulators import emulate

    axes = [axis.as_driven for axis in rig.head.axes]
    with emulate(protocol, simulated.make(), *axes, patience=patience, zoom_table=rig.zoom_table) as emulator:
        channel.send(emulator.table)
        while not channel.closed:
            channel.receive(1.0)


def _camera(key: str, spec: CameraRig | RecordedCamera) -> Camera:
    if not spec.driver:
        raise DeviceError(f"{key}.driver is missing from the rig file")
    return driver_class("cameras", spec.driver)(spec.settings, spec)


def _intake(setup: Setup, camera: Camera, spec: CameraRig | RecordedCamera, stack: ExitStack) -> Intake:
    ring = FrameRing.for_preroll(spec, setup.rig.recording) if setup.recordable else None
    if ring and not setup.lockstep:
        ring.claim_memory()
    stack.enter_context(closing(camera)).open()
    return stack.enter_context(closing(Intake(camera, spec, ring, lockstep=setup.lockstep)))


@contextmanager
def _low_latency() -> Iterator[None]:
    interval, threads = sys.getswitchinterval(), cv2.getNumThreads()
    sys.setswitchinterval(0.0005)  # by default a camera's thread can hold up the loop for 5 ms
    cv2.setNumThreads(1)  # our crops are too small to gain from its pool
    gc.freeze()  # a full collection over numba's and scipy's objects takes several frames
    try:
        yield
    finally:
        gc.unfreeze()
        cv2.setNumThreads(threads)
        sys.setswitchinterval(interval)
