"""The closed loop without rendering: the real Controller and the simulated head, joined by modelled vision."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gimbal.control.controller import Controller
from gimbal.control.loop import Loop
from gimbal.control.output import TRACKING, Output
from gimbal.errors import InputError
from gimbal.geometry import Optics, angles, distorted, project, separation, unproject
from gimbal.platform.structs import Struct, array
from gimbal.rig import Pair, Rig
from gimbal.safety.gate import Gate
from gimbal.sim.plant import Plant
from gimbal.sim_table import SHIMMER_S, true_value
from tracker.compiling import compiled

Path = Callable[[np.ndarray], np.ndarray]  # times to metres right, ahead and up, like `Scenario.positions`
STEP_SECONDS = 0.002  # charged for the work on each frame
CYCLE_SECONDS = 0.01  # the Station sends a command at least this often


class Row(Struct):
    time: float  # of the exposure
    stamp: float
    arrival: float
    target: np.ndarray = array(float, 3)
    vision_error: np.ndarray = array(float, 2)  # px; NaN if the target is hidden
    aim: np.ndarray = array(float, 2)  # as it stood at the exposure
    asked_aim: np.ndarray = array(float, 2)  # as set when the frame arrived
    asked_gamma: np.ndarray = array(float, 2)  # NaN leaves the controller's own setting
    output: Output
    offset: np.ndarray = array(float, 2)  # the truth: pixels right of and below the aim point
    error: float  # the truth: degrees from the aim point
    angles: np.ndarray = array(float, 2)  # the truth: where the camera looked
    speeds: np.ndarray = array(float, 2)


@dataclass(frozen=True)
class Vision:
    """What a tracker adds to the truth."""

    noise_px: float = 0.1  # on each axis, new in every frame
    wander_px: float = 0.0  # slow drift of the centre, as when a target banks
    wander_s: float = 0.5
    hidden: tuple[Pair, ...] = ()  # from and until


@dataclass(frozen=True)
class Flight:
    """One row of `frames` for each frame after the one that the target was selected in. See Row and Output."""

    rig: Rig
    frames: np.ndarray

    @property
    def time(self) -> np.ndarray:
        return self.frames["time"]

    @property
    def output(self) -> np.ndarray:
        return self.frames["output"]

    @property
    def error_px(self) -> np.ndarray:
        return np.hypot(*self.frames["offset"].T)

    def rms_px(self, since: float = 0.0) -> float:
        return float(np.sqrt(np.mean(self.error_px[self.time >= since] ** 2)))

    def shake(self, since: float = 0.0) -> float:
        """RMS of the head's acceleration less the target's, in deg/s²."""
        kept = self.frames[self.time >= since]
        rates = np.diff(kept["offset"], axis=0) / np.diff(kept["time"])[:, None]
        changes = np.diff(rates, axis=0) / np.diff(kept["time"])[1:, None]
        return math.degrees(np.sqrt(np.mean(changes**2)) / self.rig.camera.focal_px)

    def settled_at(self, within_px: float) -> float:
        """From when the error stays within this many pixels; infinity if it never does."""
        outside = np.flatnonzero(self.error_px > within_px)
        first = outside[-1] + 1 if len(outside) else 0
        return float(self.time[first]) if first < len(self.time) else math.inf

    def rang_s(self, least_px: float = 10.0) -> float:
        """The longest spell of four or more true swings in a row, each this large and quicker than a target's."""
        from scipy.signal import find_peaks

        rig, sim, longest = self.rig, self.rig.sim, 0.0
        delays = (sim.latency_ms, rig.camera.latency_ms), (sim.command_delay_ms, rig.head.command_delay_ms)
        delay = sum(true_value(*each) for each in (*delays, (sim.response_time_ms, rig.head.response_time_ms))) / 1000
        for offsets in self.frames["offset"].T:
            turns = np.sort(np.concatenate([find_peaks(way * offsets, prominence=least_px)[0] for way in (1, -1)]))
            times = self.time[turns]
            spells = np.split(times, 1 + np.flatnonzero(np.diff(times) > np.clip(2.5 * delay, 0.25, 0.6)))
            longest = max([longest, *(float(np.ptp(spell)) for spell in spells if len(spell) > 4)])
        return longest

    @property
    def held(self) -> bool:
        """The target never left the frame, and was being tracked at the end."""
        half = self.rig.camera.width / 2, self.rig.camera.height / 2
        in_frame = (np.abs(self.frames["offset"] + self.frames["aim"]) < half).all()
        return bool(in_frame and self.output["status"][-1] == TRACKING)


class _Bench(NamedTuple):
    optics: Optics
    distortion: float
    half_frame: Pair
    gated: bool
    noise_px: float
    report_period: float
    reports_position: bool
    reports_speed: bool


def frame_times(rig: Rig, seconds: float) -> np.ndarray:
    return np.arange(max(round(seconds * rig.camera.fps), 1) + 1) * rig.camera.period


def fly(
    controller: Controller,
    path: Path,
    times: float | np.ndarray,
    *,
    vision: Vision = Vision(),
    start_off: Pair = (0.0, 0.0),
    gammas: np.ndarray | None = None,
    aims: np.ndarray | None = None,
    gated: bool = True,
    seed: int = 0,
) -> Flight:
    """Flies a new controller on its own rig, whose `[sim]` table says what is really true of it.

    `times` is a length in seconds, or the time of every exposure. `gammas` and `aims` have a row (azimuth, pitch;
    or x, y) for every exposure. The head starts at rest, `start_off` degrees from the target. With `gated`, commands
    pass the Station's safety gate.
    """
    rig, sim, rng = controller.rig, controller.rig.sim, np.random.default_rng(seed)
    if controller.loop.estimator.sightings.count:
        raise InputError("a flight needs a controller that has not flown yet")
    exposures = times if isinstance(times, np.ndarray) else frame_times(rig, times)
    frames = np.zeros(len(exposures), Row.layout)
    frames["time"], frames["target"] = exposures, path(exposures)
    latency = true_value(sim.latency_ms, rig.camera.latency_ms) / 1000
    jitter = np.maximum(rng.uniform(-1, 1, len(frames)) * sim.jitter_ms / 1000, -latency)
    frames["arrival"] = np.maximum.accumulate(exposures + latency + jitter)
    frames["stamp"] = (
        frames["arrival"] if sim.stamped_on_arrival else exposures + latency
    ) - rig.camera.latency_ms / 1000
    frames["vision_error"] = _vision_errors(vision, exposures, rng)
    if sim.shimmer_px:
        frames["vision_error"] += _shimmer(exposures, rng.normal(0, sim.shimmer_px, (len(frames), 2)))
    frames["asked_aim"] = controller.aim if aims is None else aims
    frames["aim"] = np.transpose([np.interp(exposures, frames["arrival"], asked) for asked in frames["asked_aim"].T])
    frames["asked_gamma"] = np.nan if gammas is None else gammas
    kept = np.append(True, rng.random(len(frames) - 1) >= sim.dropped_frames)
    kept &= (exposures < sim.dim_from_s) | (np.arange(len(frames)) % sim.frame_stride(rig.camera.fps, math.inf) == 0)
    frames = frames[kept]

    azimuth, pitch = angles(tuple(frames["target"][0]))
    head = Plant(rig, azimuth + start_off[0], pitch + start_off[1], seed)
    mirrored = rig.camera.mirrored if sim.mirrored is None else sim.mirrored
    focal_px = Optics.of(rig.camera, sim.focal_length_mm).focal_px
    optics = Optics(focal_px, true_value(sim.roll, rig.camera.roll), -1.0 if mirrored else 1.0)
    bench = _Bench(
        optics,
        true_value(sim.distortion, rig.camera.distortion),
        (rig.camera.width / 2, rig.camera.height / 2),
        gated,
        float(vision.noise_px),
        sim.report_period_ms / 1000,
        rig.reports_position,
        sim.reports_speed,
    )
    _run(controller.loop, Gate(rig), head, frames, bench)
    return Flight(rig, frames[1:])


def _vision_errors(vision: Vision, times: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    errors = rng.normal(0, vision.noise_px, (len(times), 2))
    if vision.wander_px:
        rates, phases = rng.normal(0, 1 / vision.wander_s, (2, 8)), rng.uniform(0, 2 * np.pi, (2, 8))
        errors += vision.wander_px / 2 * np.sin(times[:, None, None] * rates + phases).sum(axis=2)
    for start, end in vision.hidden:
        errors[(times >= start) & (times < end)] = np.nan
    return errors


@compiled
def _shimmer(times: np.ndarray, draws: np.ndarray) -> np.ndarray:
    for n in range(1, len(times)):
        kept = math.exp((times[n - 1] - times[n]) / SHIMMER_S)
        for axis in range(2):
            draws[n, axis] = kept * draws[n - 1, axis] + math.sqrt(1 - kept**2) * draws[n, axis]
    return draws


@compiled
def _run(loop: Loop, gate: Gate, head: Plant, frames: np.ndarray, bench: _Bench) -> None:
    own_gamma = loop.axes[0].gamma, loop.axes[1].gamma
    reported = sent_at = frames[0].time - bench.report_period - 0.1
    for index in range(len(frames)):
        frame = frames[index]
        now = max(frame.arrival, sent_at)
        while True:
            idle = bench.gated and sent_at + CYCLE_SECONDS < now
            while reported + bench.report_period <= (sent_at + CYCLE_SECONDS if idle else now):
                reported += bench.report_period
                _report(loop, gate, head, bench, reported)
            if not idle:
                break
            sent_at += CYCLE_SECONDS
            _send(loop, gate, head, bench, sent_at)
        dx, dy = _look(head, bench, frame)
        for axis in range(2):
            asked = frame.asked_gamma[axis]
            loop.axes[axis].gamma = own_gamma[axis] if math.isnan(asked) else asked
            loop.guidance.aim.offset[axis] = frame.asked_aim[axis]
        if index == 0:
            x, y = frame.offset[0] + frame.aim[0], frame.offset[1] + frame.aim[1]
            loop.select(frame.stamp, *distorted(x, y, bench.distortion, math.hypot(*bench.half_frame)))
            continue
        loop.step(frame.stamp, now, dx, dy, bench.noise_px)
        frame.output = loop.output
        _send(loop, gate, head, bench, now + STEP_SECONDS)
        sent_at = now + STEP_SECONDS


@compiled
def _look(head: Plant, bench: _Bench, frame: Row) -> Pair:
    """Notes the truth of a frame, and returns what a tracker would make of it."""
    for axis in range(2):
        _, frame.speeds[axis], frame.angles[axis] = head.axes[axis].motion(frame.time)
    azimuth, pitch, target = frame.angles[0], frame.angles[1], (frame.target[0], frame.target[1], frame.target[2])
    dx, dy = project(bench.optics, azimuth, pitch, target)
    frame.offset[0], frame.offset[1] = dx - frame.aim[0], dy - frame.aim[1]
    frame.error = separation(target, unproject(bench.optics, azimuth, pitch, frame.aim[0], frame.aim[1]))
    dx, dy = distorted(dx, dy, bench.distortion, math.hypot(*bench.half_frame))
    if abs(dx) > bench.half_frame[0] or abs(dy) > bench.half_frame[1]:
        return math.nan, math.nan
    return dx + frame.vision_error[0], dy + frame.vision_error[1]


@compiled
def _report(loop: Loop, gate: Gate, head: Plant, bench: _Bench, time: float) -> None:
    sampled, azimuth, azimuth_speed = head.axes[0].report(time)
    _, pitch, pitch_speed = head.axes[1].report(time)
    if not bench.reports_position:
        azimuth = pitch = math.nan
    if not (bench.reports_position and bench.reports_speed):
        azimuth_speed = pitch_speed = math.nan
    gate.observe(sampled, azimuth, pitch)
    loop.observe(sampled, azimuth, pitch, azimuth_speed, pitch_speed)


@compiled
def _send(loop: Loop, gate: Gate, head: Plant, bench: _Bench, time: float) -> None:
    speeds = loop.output.speeds[0], loop.output.speeds[1]
    speeds = gate.admit(speeds[0], speeds[1], time) if bench.gated else speeds
    for axis in range(2):
        head.axes[axis].command(time, speeds[axis])
    loop.commanded(time, speeds[0], speeds[1])
