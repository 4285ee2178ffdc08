"""Checks a rig without arming it. Each part is tried by itself, so that one fault does not hide the next."""

import math
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from drivers import Camera, CameraSpec, DeviceError, Frame, HeadState
from gimbal.errors import InputError
from gimbal.follower import Follower
from gimbal.messages.orders import Order
from gimbal.messages.progress import Progress
from gimbal.recording import disk
from gimbal.rig import CameraRig, RecordedCamera, Rig
from gimbal.routines.bringup.cue_check import check_cue
from gimbal.routines.bringup.template import example_addresses
from gimbal.safety.cones import holding, keep_outs
from gimbal.sim.clock import Clock
from gimbal.station.drive import RUNS_ON
from gimbal.station.link import Link
from gimbal.station.opening import choose
from gimbal.station.readiness import Check, Level, look_at
from gimbal.station.setup import Setup

Findings = Iterator[tuple[str, Check]]
_ANSWER_S = 20.0
_WATCH_S = 2.0


def examine(setup: Setup, report: Progress, disk_seconds: float = 2.0) -> dict[str, Check]:
    rig, checks = setup.rig, dict[str, Check]()
    with ExitStack() as stack:
        try:
            parts = choose(setup, stack)
        except DeviceError as error:  # such as another program's lock: even timing the disk could spoil its shot
            return {"Devices": Check(Level.NO_GO, "not tried", str(error))}
        report(0.0, "Head")
        if unfilled := _unfilled(rig.head.settings, f"head.{rig.head.driver}"):
            checks["Head"] = unfilled
        elif not rig.head.absent:
            with closing(parts.link()) as link:
                checks |= _head(rig, link, parts.clock)
        report(0.3, "Camera")
        for (key, spec), camera in zip(rig.cameras.items(), parts.cameras, strict=True):
            checks |= _camera(key, spec, camera, parts.clock, rig)
        report(0.6, "Cue")
        checks |= check_cue(parts)
    report(0.7, "Disk")
    checks |= [*_trigger(rig), *_paperwork(rig), ("Disk", _disk(rig, disk_seconds))]
    report(1.0, "Done")
    return checks


def _graded(good: bool, value: str, advice: str, otherwise: Level = Level.CAUTION) -> Check:
    return Check(Level.GO, value) if good else Check(otherwise, value, advice)


def _unfilled(settings: object, prefix: str) -> Check | None:
    keys = list(example_addresses(settings, prefix))
    return Check(Level.NO_GO, "not tried", f"Put the real address in {' and '.join(keys)}.") if keys else None


def _head(rig: Rig, link: Link, clock: Clock) -> Findings:
    states: dict[float, HeadState] = {}
    end = clock.now() + _ANSWER_S
    while clock.now() < end:
        link.send(Order())
        for state, problem in link.poll():
            if problem:
                yield "Head", Check(Level.NO_GO, "no link", problem)
                return
            if state:
                end = min(end, clock.now() + _WATCH_S)
                states[state.time] = state
        clock.sleep(0.005)
    if len(states) < 2:
        yield "Head", Check(Level.NO_GO, "no reports", "The head does not answer. Check its power and cable.")
        return
    state, rate = states[max(states)], (len(states) - 1) / (max(states) - min(states))
    yield "Head", _graded(rate >= 5, f"{rate:.0f} reports a second", "That is slow. Raise the baud rate.")
    yield "Drives", _graded(not state.fault, "fault" if state.fault else "no fault", state.fault or "", Level.NO_GO)
    yield "Homed", _graded(state.homed, "yes" if state.homed else "no", "Home it on its own controller.", Level.NO_GO)
    if rig.head.settings:
        yield "Cut cable", _cut_cable(rig.head.settings.run_on_s, rig.head.has_own_limits)
    if state.azimuth is None or state.pitch is None:
        yield "Position", Check(Level.CAUTION, "not reported", "Limits, keep-outs and presets are not available.")
        return
    where = f"{state.azimuth:.2f}°, {state.pitch:.2f}°"
    inside = holding(keep_outs(rig, time.time()), state.azimuth, state.pitch)
    drift = float(np.ptp(np.array([(each.azimuth, each.pitch) for each in states.values()]), axis=0).max())
    if drift > 0.2:
        yield "Position", Check(Level.NO_GO, f"moved {drift:.1f}° unasked", "Is something else driving the head?")
    elif not rig.within_travel(state.azimuth, state.pitch):
        yield "Position", Check(Level.CAUTION, where, "That is outside the limits. Check them and the head's zero.")
    else:
        yield "Position", _graded(not inside, where, f"That is inside the keep-out for {' and '.join(inside)}.")


def _cut_cable(run_on_s: float, has_own_limits: bool) -> Check:
    if math.isfinite(run_on_s):
        return Check(Level.GO, f"it brakes within {run_on_s:g} s")
    if has_own_limits:
        return Check(Level.CAUTION, "it runs on to its own limits", "It would cross keep-outs. Wire an emergency stop.")
    return Check(Level.NO_GO, "it runs on, so it cannot be armed", RUNS_ON)


def _camera(key: str, spec: CameraRig | RecordedCamera, camera: Camera, clock: Clock, rig: Rig) -> Findings:
    name = "Camera" if key == "camera" else "Recording camera"
    if unfilled := _unfilled(spec.settings, f"{key}.{spec.driver}"):
        yield name, unfilled
        return
    try:
        with closing(camera):
            camera.open()
            stamps, frame = _watch(camera, clock, max(_WATCH_S, 6 * spec.period))
    except DeviceError as error:
        yield name, Check(Level.NO_GO, "no video", str(error))
        return
    height, width = frame.image.shape[:2]
    form = frame.pixel_format or ("bgr" if frame.image.ndim == 3 else "mono")
    fits = (width, height) == (spec.width, spec.height) and (form != "bgr" or spec.pixel_format == "bgr")
    advice = f'Set {key}.width = {width}, height = {height} and pixel_format = "{form}", or change the camera\'s mode.'
    yield name, _graded(fits, f"{width}×{height} {form}", advice, Level.NO_GO)
    yield from ((f"{name} {part}", check) for part, check in _stream(spec, stamps, frame))
    if key == "camera" and fits:
        yield "Computer", _computer(rig, frame)


def _watch(camera: Camera, clock: Clock, seconds: float) -> tuple[np.ndarray, Frame]:
    """The index and time of each frame, and the last one."""
    stamps, frame, end = [], None, clock.now() + _ANSWER_S / 2
    while clock.now() < end:
        if newest := camera.read(0.1):
            end = end if frame else clock.now() + seconds
            frame = newest
            stamps.append((frame.index, frame.time))
    if frame is None or len(stamps) < 3:
        raise DeviceError(getattr(camera, "problem", None) or "No video is arriving. Check the cable and the power.")
    return np.array(stamps), frame


def _stream(spec: CameraSpec, stamps: np.ndarray, frame: Frame) -> Findings:
    exposures, seconds = stamps[-1] - stamps[0]
    fps, dropped = exposures / max(seconds, 1e-6), 1 - (len(stamps) - 1) / max(exposures, 1)
    advice = f"The rig file says {spec.fps:g} fps. Correct it, or shorten the exposure."
    yield "rate", _graded(abs(fps / spec.fps - 1) <= 0.1, f"{fps:.1f} fps", advice)
    advice = "Check the cable and the port's speed, and close other programs."
    yield "drops", _graded(dropped <= 0.05, f"{dropped:.0%}", advice)
    sample = frame.image[::3, ::3]  # an odd step takes in every colour of a mosaic
    burnt, bright = float(np.mean(sample >= 250)), float(np.percentile(sample, 99))
    if bright < 40:
        yield "exposure", Check(Level.CAUTION, "dark", "Take the cap off, open the iris, or raise exposure or gain.")
    else:
        yield "exposure", _graded(burnt <= 0.2, f"{burnt:.0%} burnt out", "Lower the exposure or the gain.")
    if math.isnan(edge := look_at(frame, None).edge_px):
        yield "focus", Check(Level.UNKNOWN, "no edge in the middle of the picture")
    else:
        yield "focus", _graded(edge <= 6.5, f"edges {edge:.1f} px wide", "Face a distant, sharp thing, and focus.")


def _computer(rig: Rig, frame: Frame) -> Check:
    """Tracks the middle of one frame over and over. It also loads the Q-net, and compiles what is not yet compiled."""
    follower, camera, costs = Follower(rig), rig.camera, []
    follower.select(frame, (camera.width / 2 - 16, camera.height / 2 - 16, 32, 32))
    for count in range(1, 16):
        later, began = replace(frame, time=frame.time + count * camera.period), time.thread_time()
        follower.step(later, later.time + camera.latency_ms / 1000)
        costs.append(time.thread_time() - began)
    cost = float(np.median(costs))
    value = f"{1000 * cost:.1f} ms of the {1000 * camera.period:.0f} ms between frames"
    return _graded(cost < camera.period / 2, value, "Lower the frame rate, or use a faster computer.")


def _trigger(rig: Rig) -> Findings:
    """The port is not opened, because that can raise RTS and fire the camera."""
    trigger = rig.recording_camera and rig.recording_camera.trigger
    if not (trigger and trigger.output == "serial" and trigger.port) or rig.simulated:
        return
    if not Path(trigger.port).exists():
        yield (
            "Trigger",
            Check(Level.NO_GO, f"no {trigger.port}", "Plug it in, or correct recording_camera.trigger.port."),
        )
    else:
        usable = os.access(trigger.port, os.R_OK | os.W_OK)
        yield "Trigger", _graded(usable, trigger.port, "Join the port's group (often dialout).", Level.NO_GO)


def _paperwork(rig: Rig) -> Findings:
    when = rig.calibrated or ("simulated" if rig.simulated else "never")
    if not rig.head.absent:
        yield "Calibrated", _graded(when != "never", when, "Run gimbal calibrate: wrong delays make the head shake.")
    if rig.alignment:
        yield "Aligned", Check(Level.GO, f"azimuth 0 is at {rig.alignment.heading:g}° from north")
    elif rig.reports_position and not (rig.simulated or rig.head.absent):
        advice = "Angles are head-relative, and nothing keeps the camera off the sun. Run gimbal align."
        yield "Aligned", Check(Level.CAUTION, "no", advice)


def _disk(rig: Rig, seconds: float) -> Check:
    folder, needed = disk.default_folder(rig), disk.needed_mb_per_s(rig)
    try:
        speed = disk.time_disk(folder, seconds)
    except (InputError, OSError) as error:
        return Check(Level.NO_GO, "unusable", f"{error} Name another folder in recording.folder.")
    minutes = speed.free_mb / needed / 60
    value = f"{speed.mb_per_s:,.0f} MB/s for the {needed:,.0f} of raw video; room for {minutes:,.0f} min in {folder}"
    if speed.mb_per_s < 1.2 * needed:
        level = Level.CAUTION if speed.mb_per_s >= needed or rig.recording.jpeg_quality else Level.NO_GO
        return Check(level, value, "Recordings may lose frames. Name a folder on a faster disk in recording.folder.")
    return _graded(minutes >= 10, value, "Free some space, or name another folder in recording.folder.")
