"""Opens the devices that a Setup describes."""

from __future__ import annotations

import math
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from drivers import Camera, DeviceError
from drivers.registry import driver_class
from gimbal.platform.processes import Channel, Child
from gimbal.rig import CameraRig, RecordedCamera, Rig
from gimbal.sim.clock import Clock, RealClock, SteppedClock
from gimbal.station.keeper import HeadRecipe, build_driver
from gimbal.station.link import DirectLink, Link, ProcessLink
from gimbal.station.setup import Setup
from gimbal.station.trigger import TriggerOutput

if TYPE_CHECKING:
    from gimbal.sim.simulation import Simulation

_EMULATOR_START_S = 120.0  # its first start compiles the plant


@dataclass(frozen=True)
class Devices:
    clock: Clock
    camera: Camera
    link: Link
    trigger: TriggerOutput
    second_camera: Camera | None = None
    simulation: Simulation | None = None
    emulator: Channel | None = None  # takes the name of a fault to inject, or None to heal


def open_devices(setup: Setup, stack: ExitStack) -> tuple[Setup, Devices]:
    """The devices, which `stack` closes head first, and the setup with any changes that a protocol needs."""
    if setup.simulated:
        return _simulated(setup, stack)
    rig = setup.rig
    second = rig.recording_camera
    camera = _opened(_camera(rig.camera), stack)
    second_camera = _opened(_camera(second.camera), stack) if second and second.camera else None
    trigger = stack.enter_context(closing(TriggerOutput(second.trigger if second else None)))
    link = stack.enter_context(closing(ProcessLink(head_recipe(rig))))
    return setup, Devices(RealClock(), camera, link, trigger, second_camera)


def head_recipe(rig: Rig) -> HeadRecipe:
    head = rig.head
    assert head.driver and head.settings
    make = partial(build_driver, head.driver, head.settings, *head.axes)
    wraps, (low, high) = getattr(driver_class("heads", head.driver), "angles_wrap", False), head.azimuth.travel
    loses_turns = wraps and 360 < high - low < math.inf
    return HeadRecipe(make, _reversed(rig), head.settings.address, head.settings.period, loses_turns)


def _simulated(setup: Setup, stack: ExitStack) -> tuple[Setup, Devices]:
    from gimbal.sim.scenario import Scenario
    from gimbal.sim.simulation import Simulation

    rig = setup.rig
    if setup.via:
        from gimbal.sim.serve import wired

        rig = wired(rig, setup.via)
    scenario = Scenario.load(setup.scenario) if isinstance(setup.scenario, str) else setup.scenario
    stepped = setup.lockstep and not setup.via
    clock: Clock = SteppedClock() if stepped else RealClock()
    simulation = stack.enter_context(closing(Simulation(rig, scenario, setup.seed, clock)))
    recipe, emulator = HeadRecipe(simulation.make_head, _reversed(rig)), None
    if setup.via:
        recipe, emulator = _emulated(setup.via, rig, recipe, setup.patience, stack)
    camera = _opened(simulation.camera, stack)
    second_camera = _opened(simulation.second_camera, stack) if simulation.second_camera else None
    trigger = rig.recording_camera and rig.recording_camera.trigger
    output = TriggerOutput(trigger.model_copy(update={"output": "head"}) if trigger else None)
    link = stack.enter_context(closing(DirectLink(recipe, clock.now) if stepped else ProcessLink(recipe)))
    devices = Devices(clock, camera, link, output, second_camera, simulation, emulator)
    return replace(setup, rig=rig, scenario=scenario, lockstep=stepped), devices


def _emulated(
    protocol: str, rig: Rig, simulated: HeadRecipe, patience: float, stack: ExitStack
) -> tuple[HeadRecipe, Channel]:
    child = stack.enter_context(closing(Child(_serve_emulator, protocol, rig, simulated, patience)))
    tables = child.channel.receive(_EMULATOR_START_S)
    if not tables:
        raise DeviceError(f"The {protocol} emulator did not start.")
    driver = protocol.removesuffix("-udp")
    settings = driver_class("heads", driver).Settings.model_validate(tables[0])
    head = rig.head.model_copy(update={"driver": driver, "settings": settings})
    return head_recipe(rig.model_copy(update={"head": head})), child.channel


def _serve_emulator(channel: Channel, protocol: str, rig: Rig, simulated: HeadRecipe, patience: float) -> None:
    from drivers.emulators import emulate

    with emulate(
        protocol, simulated.make(), *(axis.as_driven for axis in rig.head.axes), patience=patience
    ) as emulator:
        channel.send(emulator.table)
        while not channel.closed:
            for fault in channel.receive(1.0):
                emulator.inject(fault) if fault else emulator.heal()


def _camera(spec: CameraRig | RecordedCamera) -> Camera:
    if not spec.driver:
        raise DeviceError("recording_camera.camera.driver is missing from the rig file")
    return driver_class("cameras", spec.driver)(spec.settings, spec)


def _opened(camera: Camera, stack: ExitStack) -> Camera:
    stack.callback(camera.close)
    camera.open()
    return camera


def _reversed(rig: Rig) -> tuple[bool, bool]:
    return rig.head.azimuth.reversed, rig.head.pitch.reversed
