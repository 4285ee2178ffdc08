"""A run of the sweep through a Station and its safety gate: on a real rig, or on rendered vision."""

from collections.abc import Callable
from functools import partial

import numpy as np

from drivers import DeviceError
from gimbal.control.output import Output
from gimbal.control.scales import dead_time, pixel
from gimbal.errors import InputError
from gimbal.learning.logs import GATE, Flown
from gimbal.learning.plan import Ending, Run, ending, patience
from gimbal.learning.sweep import Collection
from gimbal.messages.progress import Progress
from gimbal.messages.telemetry import Cycle
from gimbal.rig import Pair, Rig
from gimbal.station import requests
from gimbal.station.opening import open_station
from gimbal.station.routine import Result, Routine
from gimbal.station.setup import Setup
from gimbal.station.station import Station
from gimbal.storage.boxes import require_inside
from tracker.boxes import Box

Prompt = Callable[[str], None]  # shows a text, and waits for the operator
CALM_LAW = requests.SetLaw("predictive", 0.3)  # between runs
CALM_PX, CALM_SECONDS = 5.0, 0.3
SETTLE_SECONDS = 4.0
RETURN_SECONDS = 30.0
SWINGS, SWING_GROWTH, LEAST_SWING_PX, SWING_DEAD_TIMES = 4, 1.3, 2.0, 16


class Runner:
    """Flies runs on an armed Station that is tracking, and brings it back to the target after each."""

    def __init__(self, station: Station, prompt: Prompt | None = None) -> None:
        self._station, self._prompt = station, prompt
        self._last_sighting: tuple[Pair, Box] | None = None  # the head's angles at rest, and the box

    def __call__(self, run: Run) -> Routine[Flown]:
        station = self._station
        yield from self._settle(run, (0.0, 0.0))
        if self._prompt and not run.sweep.landmark:
            yield partial(self._prompt, _flight_orders(run))
            yield from self._settle(run, (0.0, 0.0))
        if run.gamma is None:
            yield from self._settle(run, run.start_off(station.rig))
            yield requests.Aim()
            if (step := station.pursuit.step) and step.box:  # a new selection, not a jump of the aim point
                yield from _select(station, step.box)
        if station.simulation and not run.sweep.landmark:
            yield requests.Restart()
        flown = yield from self._fly(run)
        yield CALM_LAW
        return flown

    def _fly(self, run: Run) -> Routine[Flown]:
        station, rig = self._station, self._rig()
        frames, recent = round(run.sweep.seconds * rig.camera.fps), patience(rig)
        gammas, drawn = run.gammas(rig, frames)
        times, outputs, count = np.zeros(frames), np.zeros(frames, Output.layout), 0
        aims = run.aims(rig, np.arange(frames) * rig.camera.period).tolist()
        ended: Ending = "complete"
        began, tick = None, 0  # the tick counts frames that were dropped too
        while tick < frames and ended == "complete":
            gamma = None if np.isnan(gammas[count]) else float(gammas[count])
            if (law := requests.SetLaw(run.sweep.law, gamma, run.sweep.net)) != station.law:
                yield law
            if run.sweep.landmark:
                yield requests.Aim(*aims[tick])
            cycle = yield from self._next_frame()
            assert cycle.frame
            began = cycle.frame.time if began is None else began
            times[count], outputs[count] = cycle.frame.time - began, station.follower.controller.loop.output
            if cycle.limited_by:
                outputs["override"][count][outputs["override"][count] == 0] = GATE
            tick = max(tick, round(times[count] * rig.camera.fps)) + 1
            count += 1
            ended = ending(outputs[max(count - recent, 0) : count], rig)[1]
            if ended == "complete" and swinging_up(outputs["deviation"][:count], rig):
                ended = "rang"
        return Flown(rig, times[:count], drawn[:count], outputs[:count], ended)

    def _rig(self) -> Rig:
        """With the lens as it is zoomed now."""
        rig, newest = self._station.rig, self._station.feed.newest
        zoomed = newest and newest.focal_length_mm
        return rig.changed({"camera.focal_length_mm": zoomed}) if zoomed else rig

    def _settle(self, run: Run, aim: Pair) -> Routine[None]:
        """Waits until the target is tracked and the head is calm. A moving target need only be tracked."""
        station = self._station
        yield CALM_LAW
        yield requests.Aim(*aim)
        began = restless_at = station.clock.now()
        while True:
            step, now = (yield from self._next_frame()).step, station.clock.now()
            if not (step and station.mode.following):
                yield from self._regain(run)
                began = restless_at = station.clock.now()
            elif not (step.box and step.deviation) or step.ringing:
                restless_at = now
                if step.ringing and now - began > RETURN_SECONDS:
                    raise InputError("the head rings even at a low γ; calibrate the rig before a sweep")
            elif max(map(abs, step.deviation)) > CALM_PX * pixel(station.rig) and now - began < SETTLE_SECONDS:
                restless_at = now
            elif now - restless_at > CALM_SECONDS:
                self._last_sighting = step.head, step.box
                return

    def _regain(self, run: Run) -> Routine[None]:
        """The search has failed. Goes back to where the last run began, and takes the target anew."""
        station, sighting = self._station, self._last_sighting
        self._last_sighting = None  # one try for each sighting
        if not sighting or not (run.sweep.landmark or self._prompt):
            raise InputError("the target was lost; select it again and repeat the sweep, which goes on from here")
        yield requests.GoTo(*sighting[0])
        yield from self._wait_for(lambda: station.manual.goal is None, RETURN_SECONDS)
        yield from self._wait_for(lambda: False, CALM_SECONDS + station.rig.camera.latency_ms / 1000)
        if self._prompt and not run.sweep.landmark:
            yield partial(self._prompt, "The target was lost. Press Enter, then fly it through the picture.")
            yield requests.Acquire()
            yield from self._wait_for(lambda: station.mode.following)
        else:
            yield from _select(station, sighting[1])

    def _wait_for(self, done: Callable[[], bool], seconds: float = np.inf) -> Routine[None]:
        give_up = self._station.clock.now() + seconds
        while not done() and self._station.clock.now() < give_up:
            yield from self._next_frame()

    def _next_frame(self) -> Routine[Cycle]:
        station = self._station
        while True:
            cycle = yield None
            if not cycle.mode.armed or station.feed.problem:
                raise DeviceError(station.feed.problem or station.message or "The head was disarmed.")
            if cycle.frame:
                return cycle


def swinging_up(deviations: np.ndarray, rig: Rig) -> bool:
    """The last few swings each outgrew the one before. The controller's own test is slow to trust so few."""
    recent = np.nan_to_num(deviations[-round(SWING_DEAD_TIMES * dead_time(rig) * rig.camera.fps) :])
    for errors in recent.T / pixel(rig):
        crossings = np.flatnonzero(np.diff(errors > 0)) + 1
        peaks = np.maximum.reduceat(np.abs(errors), np.append(0, crossings))[-SWINGS:]
        if len(peaks) == SWINGS and peaks[0] > LEAST_SWING_PX and (peaks[1:] > SWING_GROWTH * peaks[:-1]).all():
            return True
    return False


def following(station: Station, routine: Routine[Result], box: Box | None = None) -> Routine[Result]:
    """Runs a routine with the head on a target. Afterwards the law and the aim point are as they were."""
    yield from station.ready()
    law, nudge = station.law, station.aim.nudge
    if not box and not station.supervisor.has_target and station.simulation and station.feed.newest:
        truth = station.simulation.truth(station.feed.newest)
        box = truth.box if truth.visible and truth.in_frame else None
    if box:
        yield from _select(station, box)  # first, so that a bad box is refused before the drives are enabled
    elif not station.supervisor.has_target:
        raise InputError("Select a target first: a fixed landmark will do.")
    try:
        yield CALM_LAW
        yield requests.Arm()
        yield requests.Resume()
        return (yield from routine)
    finally:
        yield requests.Stop()
        yield law
        yield requests.Aim(*nudge)


def collecting(collection: Collection, runner: Runner, report: Progress) -> Routine[None]:
    with collection.logging(report) as (runs, keep):
        for run in runs:
            keep(run, (yield from runner(run)))
        yield requests.Stop()  # before waiting for the last log


def collect_on_station(collection: Collection, box: Box | None, prompt: Prompt, report: Progress) -> None:
    """A simulation opens a Station for each run, since each has its own flight. A real rig is opened once."""
    rig = collection.sweep.rig
    if rig.simulated:
        collection.collect(_fly_rendered, report)
        return
    if box:
        require_inside(box, rig.camera.width, rig.camera.height)
    with open_station(Setup(rig=rig)) as station:
        station.run(following(station, collecting(collection, Runner(station, prompt), report), box))


def _fly_rendered(run: Run) -> Flown:
    rig = run.rig()
    with open_station(Setup(rig=rig, scenario=run.flight(rig), lockstep=True, seed=run.seed)) as station:
        return station.run(following(station, Runner(station)(run)))


def _select(station: Station, box: Box) -> Routine[None]:
    yield requests.Select(box)
    while station.supervisor.selecting:
        yield None


def _flight_orders(run: Run) -> str:
    return (
        f"Next: {run}. Press Enter, then speed up across the view to {run.speed:g} m/s, cruise, "
        f"and stop within {run.sweep.seconds:g} s."
    )
