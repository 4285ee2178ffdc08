"""The three things that a shot can run on: the simulator, a video, and a real rig."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

from gimbal.errors import InputError
from gimbal.routines.shot.runner import Plan, Shot
from gimbal.sim.clock import Clock, RealClock, SteppedClock
from gimbal.sim.footage import Footage, window_rig
from gimbal.sim.scenario import Scenario
from gimbal.station.devices import Devices
from gimbal.station.keeper import HeadRecipe
from gimbal.station.link import DirectLink, ProcessLink
from gimbal.station.opening import open_station
from gimbal.station.requests import Restart
from gimbal.station.setup import Setup
from gimbal.station.trigger import TriggerOutput
from gimbal.storage.boxes import read_boxes, require_inside
from gimbal.storage.video import VideoReader


@contextmanager
def on_simulator(setup: Setup, plan: Plan, speed: float | None = None) -> Iterator[Shot]:
    scenario = Scenario.load(setup.scenario) if isinstance(setup.scenario, str) else setup.scenario
    scenario = scenario if speed is None else scenario.at_speed(speed)
    with open_station(replace(setup, scenario=scenario)) as station:
        assert station.simulation
        plan = replace(
            plan,
            arm=True,
            acquire=plan.acquire or len(scenario.handovers) > 1,  # the operator knows that a drop is coming
            seconds=plan.seconds or scenario.seconds,
            start=lambda: station.require(Restart()),
        )
        yield Shot(station, plan, station.simulation.truth)


@contextmanager
def over_video(setup: Setup, plan: Plan, path: Path, truth_file: Path | None) -> Iterator[Shot]:
    with VideoReader(path) as video:
        truth = read_boxes(truth_file) if truth_file else None
        if truth is not None and video.frame_count and len(truth) != video.frame_count:
            raise InputError(f"{truth_file}: has {len(truth)} boxes, but the video has {video.frame_count} frames")
        if not plan.box:
            raise InputError("--video needs the target's first box: --box X,Y,W,H")
        require_inside(plan.box, video.width, video.height)
        setup = replace(setup, rig=window_rig(setup.rig, video), scenario=path.name)
        clock: Clock = SteppedClock() if setup.lockstep else RealClock()
        footage = Footage(setup.rig, video, plan.box, truth, clock)

        def devices(setup: Setup, stack: ExitStack) -> tuple[Setup, Devices]:
            recipe = HeadRecipe(footage.make_head)
            link = DirectLink(recipe, clock.now) if setup.lockstep else ProcessLink(recipe)
            return setup, Devices(clock, footage, stack.enter_context(closing(link)), TriggerOutput(None))

        length = video.frame_count and video.frame_count / video.fps
        plan = replace(plan, box=footage.first_box, arm=True, start=footage.start, finished=lambda: footage.finished)
        with open_station(setup, devices) as station:
            yield Shot(station, plan, None if truth is None else footage.truth, expected_s=length)


@contextmanager
def on_real_rig(setup: Setup, plan: Plan) -> Iterator[Shot]:
    if plan.box:
        require_inside(plan.box, setup.rig.camera.width, setup.rig.camera.height)
    with open_station(setup) as station:
        yield Shot(station, plan, None)
