"""What each request does to the Station. A refusal is an InputError, raised before anything has changed."""

from __future__ import annotations

import math
from dataclasses import astuple, replace
from typing import TYPE_CHECKING, assert_never

from drivers import Frame
from gimbal.errors import InputError
from gimbal.messages.modes import Cause, Mode
from gimbal.safety.cones import clearance
from gimbal.station import requests as r

if TYPE_CHECKING:
    from gimbal.station.station import Station

_MAX_MARK = 1000  # characters
_CATCH_UP_S = 0.08  # well inside a command's lifetime


def carry_out(station: Station, request: r.Request) -> None:
    if not _finite(astuple(request)):
        raise InputError(f"{type(request).__name__} holds a number that is not finite.")
    if isinstance(request, r.Select) and request.frame is None and station.feed.newest:
        request = replace(request, frame=station.feed.newest.index)
    repeated = isinstance(request, r.Jog) and astuple(request) == station.manual.jog
    _apply(station, request)
    if not repeated:
        station.note("request", repr(request), request)


def _apply(station: Station, request: r.Request) -> None:
    match request:
        case r.Arm():
            _arm(station)
        case r.Stop():
            station.follower.cancel_acquire()
            station.change_mode(Cause.STOP)
            station.send()
        case r.Reset():
            if station.mode == Mode.FAULT:
                station.drive.reset()
        case r.Jog():
            _jog(station, request)
        case r.GoTo():
            _go_to(station, request)
        case r.Select():
            _select(station, request)
        case r.Acquire():
            _acquire(station, request)
        case r.CancelAcquire():
            station.follower.cancel_acquire()
        case r.Release():
            station.forget_target()
            station.halt()
        case r.Resume():
            _resume(station)
        case r.Aim():
            camera = station.rig.camera
            if abs(request.dx) >= camera.width / 2 or abs(request.dy) >= camera.height / 2:
                raise InputError("The aim point must stay inside the frame.")
            station.aim.nudge = request.dx, request.dy
        case r.SetLaw():
            station.follower.set_law(request.law, request.gamma, request.net)
            station.law = request
        case r.Adjust():
            if request.exposure_ms is not None and request.exposure_ms <= 0:
                raise InputError("The exposure must be above 0 ms.")
            station.devices.camera.adjust(request.exposure_ms, request.gain_db)
        case r.Record():
            _record(station, request)
        case r.Mark():
            if len(request.text) > _MAX_MARK:
                raise InputError(f"A mark holds at most {_MAX_MARK} characters.")
            station.note("mark", request.text)
            station.fire("mark")
        case r.Fire():
            if not station.devices.trigger.wired_to("key"):
                raise InputError('The rig file has no trigger that fires on "key".')
            station.fire("key")
        case r.Restart():
            _restart(station, request)
        case _:
            assert_never(request)


def _finite(value: object) -> bool:
    if isinstance(value, tuple | list):
        return all(map(_finite, value))
    return not isinstance(value, float) or math.isfinite(value)


def _arm(station: Station) -> None:
    if station.drive.problem or not station.head or station.mode == Mode.FAULT:
        raise InputError(station.drive.problem or "The head has not answered yet.")
    station.change_mode(Cause.ARM)
    station.message = (
        "Armed. Resume to follow the target." if station.has_target and station.mode == Mode.MANUAL else ""
    )


def _need_armed(station: Station) -> None:
    if not station.mode.armed:
        raise InputError("Arm the head first.")


def _need_homed(station: Station) -> None:
    if station.head and not station.head.homed:
        raise InputError("The head is not homed. Home it on its own controller first.")


def _jog(station: Station, jog: r.Jog) -> None:
    speeds = jog.azimuth_speed, jog.pitch_speed
    if any(speeds):
        _need_armed(station)
        station.overriding |= station.mode.following
        station.change_mode(Cause.HALT)
    station.manual.start_jog(speeds, station.clock.now())


def _go_to(station: Station, goal: r.GoTo) -> None:
    _need_armed(station)
    _need_homed(station)
    if station.drive.gate.resting_angles() is None:
        raise InputError("This head reports no position, so it cannot go to an angle.")
    if not station.rig.within_travel(goal.azimuth, goal.pitch):
        raise InputError(f"{goal.azimuth:g}°, {goal.pitch:g}° is outside the travel limits.")
    for cone in station.drive.gate.cones:
        if clearance(cone, (goal.azimuth,) * 2, (goal.pitch,) * 2) < 0:
            raise InputError(f"{goal.azimuth:g}°, {goal.pitch:g}° is inside the keep-out for {cone.name}.")
    station.halt()
    station.manual.go_to(goal.azimuth, goal.pitch, station.clock.now())


def _select(station: Station, select: r.Select) -> None:
    _need_homed(station)
    newest = station.feed.newest
    if not newest or station.feed.problem:
        raise InputError("There is no video to select a target in.")
    frame: Frame | None = newest
    if select.frame is not None and select.frame != newest.index:
        frame = station.ring.read(select.frame, copy=False) if station.ring else None
    if not frame:
        raise InputError("That picture is too old. Select the target again.")
    if len(select.where) == 2:
        station.follower.select_point(frame, select.where)
    else:
        station.follower.select(frame, select.where)
    station.step, station.message = None, ""
    give_up, held = station.clock.now() + _CATCH_UP_S, station.drive.command
    for index in select.catch_up(newest.index):
        if station.ring and station.clock.now() < give_up and (frame := station.ring.read(index, copy=False)):
            station.follower.step(frame, station.clock.now())
            station.follower.commanded(station.clock.now(), held.azimuth_speed, held.pitch_speed)
    station.new_target()


def _acquire(station: Station, acquire: r.Acquire) -> None:
    _need_homed(station)
    if acquire.region:
        (x, y, w, h), camera = acquire.region, station.rig.camera
        if x >= camera.width or y >= camera.height or x + w < 0 or y + h < 0:
            raise InputError("That region is outside the frame.")
    station.follower.acquire(acquire.region, acquire.size_px, acquire.direction, acquire.tolerance)


def _resume(station: Station) -> None:
    _need_armed(station)
    _need_homed(station)
    if not station.has_target:
        raise InputError("There is no target to resume. Select one.")
    if problem := station.feed.problem:
        raise InputError(problem)
    if not station.mode.following:
        station.follower.resume(station.clock.now())
        station.step, station.message = None, ""
        station.follow()


def _restart(station: Station, restart: r.Restart) -> None:
    if not station.simulation:
        raise InputError("Only a simulated scenario can be restarted.")
    station.simulation.start(math.inf if restart.held else station.clock.now())
    if restart.held:
        _apply(station, r.Release())
        if station.mode.armed:
            station.request(r.GoTo(*station.simulation.start_angles))


def _record(station: Station, record: r.Record) -> None:
    if not station.recorder:
        raise InputError("This station was opened without a recorder.")
    if record.on:
        station.recorder.start(record.folder)
    else:
        station.recorder.stop()
