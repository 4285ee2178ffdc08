"""Proves a rig's directions, its stops and its travel limits by moving it slowly."""

import math
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial

import numpy as np

from drivers import DeviceError
from gimbal import geometry
from gimbal.messages.progress import Progress
from gimbal.routines.bringup.motion import STILL, Mover, along
from gimbal.routines.bringup.scene_lock import BlankSceneError, SceneLock, noise_floor
from gimbal.safety.following import FIRST_MOTION
from gimbal.safety.gate import AXES
from gimbal.station.link import ProcessLink
from gimbal.station.readiness import Check, Level
from gimbal.station.requests import Jog, Reset
from gimbal.station.routine import Routine
from gimbal.station.station import Station

SPEED = 2.0
PROOFS = ("direction", "watchdog", "limits")
Ask = Callable[[str], bool]
Found = Callable[[str, Check], None]

_WAYS = (("left", "right"), ("down", "up"))
_STOP_S = 0.25  # the promise: the head is told to stop this soon
_GRACE_S = 0.15  # beyond the time after which a head should brake by itself


def commission(
    station: Station,
    report: Progress,
    *,
    proofs: Collection[str] = PROOFS,
    ask: Ask | None = None,
    capped: bool = False,
) -> Routine[dict[str, Check]]:
    """Arms the head, and leaves it disarmed. The first failure ends the run.

    `ask` puts a question to the operator, and `capped` is their word that the lens is capped.
    """
    checks: dict[str, Check] = {}

    def found(name: str, check: Check) -> None:
        checks[name] = check
        if check.level == Level.NO_GO:
            raise _FailedError

    yield from (mover := Mover(station, video=False)).begin()
    stages: list[Callable[..., Routine[None]]] = [_directions, _watchdogs, partial(_limits, capped=capped)]
    for proof, stage in zip(PROOFS, stages, strict=True):
        try:
            yield from stage(mover, report, ask, found) if proof in proofs else ()
        except _FailedError:
            return checks
        except DeviceError as error:
            return checks | {proof.capitalize(): Check(Level.NO_GO, f"stopped{_where(mover)}", str(error))}
    report(1.0, "Done")
    return checks


class _FailedError(Exception):
    pass


def _where(mover: Mover) -> str:
    head = mover.station.head
    return f" at {head.azimuth:.2f}°, {head.pitch:.2f}°" if head and head.azimuth is not None else ""


def _settle(mover: Mover) -> Routine[None]:
    head, camera = mover.rig.head, mover.rig.camera
    yield from mover.run(STILL, 0.4 + (camera.latency_ms + head.command_delay_ms + 5 * head.response_time_ms) / 1000)


def _directions(mover: Mover, report: Progress, ask: Ask | None, found: Found) -> Routine[None]:
    for axis, name in enumerate(AXES):
        report(0.02 * axis, f"Proving the {name} direction")
        yield from _settle(mover)
        found(f"{name.capitalize()} direction", (yield from _direction(mover, axis, (yield from _scene(mover)), ask)))


def _scene(mover: Mover) -> Routine[SceneLock | None]:
    """None without video or texture, which the head's own proofs do not need."""
    feed = mover.station.feed
    yield from mover.run(STILL, 3.0, lambda: not feed.problem)
    first = feed.newest
    if first and (yield from mover.run(STILL, 1.0, lambda: feed.newest is not first)) and feed.newest:
        with suppress(BlankSceneError):
            return (yield partial(SceneLock, first, (yield partial(noise_floor, first, feed.newest))))
    return None


def _direction(mover: Mover, axis: int, lock: SceneLock | None, ask: Ask | None) -> Routine[Check]:
    camera, side = mover.rig.camera, mover.roomier_side(axis)
    way, speed = _WAYS[axis][side > 0], mover.level_near(axis, SPEED)
    start, told = mover.offset(), mover.commanded()
    mover.on_frame = lock.follow if lock else None
    yield from mover.arm()
    yield from mover.run(
        along(axis, side * speed), min(0.2 * math.degrees(camera.height / camera.focal_px), 2.0) / speed
    )
    yield from _settle(mover)
    mover.on_frame = None
    moved, commanded = mover.offset() - start, (mover.commanded() - told)[axis]
    if abs(commanded) < 0.05:
        return Check(Level.NO_GO, "no room", "A limit or a keep-out is in the way. Jog the head clear.")
    value = f"{commanded:+.2f}° commanded" + (f", {moved[axis]:+.2f}° reported" if mover.home else "")
    if abs(moved[axis] / commanded - 1) > 0.25 or abs(moved[1 - axis]) > 0.25 * abs(commanded):
        advice = "The axis does not go as told. Check the drive's direction and scaling, or calibrate the speed table."
        return Check(Level.NO_GO, value, advice)
    if ask:
        yield from mover.disarm()
        if not (yield partial(ask, f"Seen from behind the camera, did it turn {way}?")):
            return Check(Level.NO_GO, f"it did not turn {way}", f"Change head.{AXES[axis]}.reversed, and calibrate.")
        yield from mover.arm()
    yield from mover.go_home(SPEED)
    yield from _settle(mover)
    yield from mover.disarm()
    if lock is None or lock.missed:
        return Check(Level.CAUTION, value, "The picture could not be followed. Face a textured scene to prove it too.")
    pitch = float(start[1] + (mover.home or STILL)[1])
    aimed = geometry.direction(float(moved[0]), float(pitch + moved[1]))
    expected = complex(*geometry.project(geometry.Optics.of(camera), 0.0, pitch, aimed))
    ratio = complex(*lock.turns(camera.focal_px)[0][-1]) / expected
    if abs(turned := np.angle(ratio, deg=True)) > 10 or not 0.8 < abs(ratio) < 1.25:
        value = f"the picture moved {abs(ratio):.2f} times as far as expected, {abs(turned):.0f}° off course"
        return Check(Level.NO_GO, value, "Tracking would steer wrongly. Run gimbal calibrate.")
    return Check(Level.GO, f"{value}; the picture agrees")


def _watchdogs(mover: Mover, report: Progress, ask: Ask | None, found: Found) -> Routine[None]:
    report(0.05, "Proving that the head stops by itself")
    found("Stop when the loop stalls", (yield from _stop_after(mover, nullcontext(), _STOP_S, ask)))
    link, name = mover.station.devices.link, "Stop when the computer dies"
    driver = mover.station.setup.head_driver
    if driver and math.isfinite(run_on_s := driver[1].run_on_s) and isinstance(link, ProcessLink):
        found(name, (yield from _stop_after(mover, link.frozen(), run_on_s + _GRACE_S, ask)))
    else:
        advice = (
            "It keeps its speed if the computer or the cable fails. Set its own limits, and wire an emergency stop."
        )
        found(name, Check(Level.CAUTION, "this head does not stop by itself", advice))


def _stop_after(
    mover: Mover, failure: AbstractContextManager[None], within_s: float, ask: Ask | None
) -> Routine[Check]:
    """Runs the azimuth axis, falls silent, and measures how much further it goes."""
    station, head = mover.station, mover.rig.head
    speeds = along(0, mover.roomier_side(0) * mover.level_near(0, SPEED))
    inertia = (head.command_delay_ms + head.response_time_ms) / 1000 + abs(speeds[0]) / head.azimuth.max_acceleration
    yield from mover.arm()
    yield from mover.run(speeds, 5.0, lambda: mover.limited_by != FIRST_MOTION)
    yield from mover.run(speeds, 0.6 + 4 * inertia)
    if mover.limited_by:
        return Check(Level.NO_GO, "no room", f"The {mover.limited_by} is in the way. Jog the head clear.")
    with failure:
        silent_from = mover.now()
        while mover.now() < silent_from + within_s + 2 * _STOP_S + 3 * inertia:
            station.clock.sleep(0.01)
            station.drive.poll()
    # The operator's hand is still on the control, and the head must not start again.
    for _ in range(50):
        yield None
        if station.mode.armed:
            yield Jog(*speeds)
    latched, running = not station.mode.armed, [r for r in mover.reports if r.time > silent_from - 0.5 - inertia]
    yield from mover.disarm()
    yield from _recover(mover)
    if not latched:
        return Check(Level.NO_GO, "it moved on without being armed again", "Do not use this rig until that is mended.")
    if not mover.home or not station.head or len(running) < 2:
        if ask and not (yield partial(ask, "Did the head stop within half a second of running for about a second?")):
            return Check(Level.NO_GO, "it ran on", "Check the link and the head's stop command.")
        return Check(Level.GO if ask else Level.CAUTION, "not measured, as the head reports no position")
    times, angles = np.array([(r.time - silent_from, r.azimuth) for r in running], float).T
    speed, angle = np.polyfit(times, angles, 1)
    ran_on = (station.head.azimuth - angle) / speed
    yield from mover.arm()
    yield from mover.go_home(SPEED)
    yield from mover.disarm()
    value = f"at rest after {1000 * ran_on:.0f} ms of travel ({abs(ran_on * speed):.2f}°)"
    if ran_on > within_s + inertia:
        advice = (
            f"{1000 * (within_s + inertia):.0f} ms is allowed. Check the watchdog time and the drive's deceleration."
        )
        return Check(Level.NO_GO, value, advice)
    return Check(Level.GO, value)


def _recover(mover: Mover) -> Routine[None]:
    """Clears the fault that the proof has caused."""
    station = mover.station
    for _ in range(10):
        yield Reset()
        yield from _settle(mover)
        if station.head and not station.supervisor.trouble:
            return
    raise DeviceError(station.message or "The head does not answer.")


def _limits(mover: Mover, report: Progress, ask: Ask | None, found: Found, *, capped: bool) -> Routine[None]:
    head, site = mover.station.head, mover.rig.alignment
    if not mover.home:
        found("Limits", Check(Level.CAUTION, "none", "This head reports no position; only its end stops limit it."))
        return
    if head and not head.homed:
        found("Limits", Check(Level.NO_GO, "the head is not homed", "Home it on its own controller."))
        return
    spans = [high - low if math.isfinite(high) else 0.0 for low, high in (axis.travel for axis in mover.rig.head.axes)]
    total_s = sum(2 * span / mover.level_near(axis, SPEED) for axis, span in enumerate(spans))
    needs_cap = not (capped or (site and site.sun_margin))
    if total_s and needs_cap and not (ask or mover.rig.simulated):
        advice = (
            "Nothing keeps this camera off the sun. Cap the lens, and run gimbal commission --only limits --capped."
        )
        found("Limits", Check(Level.CAUTION, "not proved", advice))
        return
    question = f"The head will now creep to each limit, for {total_s / 60:.0f} min. Is it clear"
    question += ", and is the lens capped? Nothing else keeps it off the sun." if needs_cap else "?"
    if total_s and ask and not (yield partial(ask, question)):
        found("Limits", Check(Level.CAUTION, "not proved", "Run gimbal commission --only limits when it is clear."))
        return
    began = mover.now()

    def say(text: str) -> None:
        report(0.1 + 0.9 * min((mover.now() - began) / total_s, 1), text)

    for axis, name in enumerate(AXES):
        if not spans[axis]:
            found(f"{name.capitalize()} limits", Check(Level.GO, "continuous"))
            continue
        yield from mover.arm()
        for limit, side in zip(mover.rig.head.axes[axis].travel, (-1, 1), strict=True):
            found(f"{name.capitalize()} limit {limit:g}°", (yield from _limit(mover, axis, limit, side, say)))
        say("Returning")
        yield from mover.go_home(SPEED)
        yield from _settle(mover)
        yield from mover.disarm()


def _limit(mover: Mover, axis: int, limit: float, side: int, say: Callable[[str], None]) -> Routine[Check]:
    speeds, furthest, held_s = along(axis, side * mover.level_near(axis, SPEED)), -math.inf, 0
    while held_s < 3:
        say(f"Going to {AXES[axis]} {limit:g}°")
        mover.reports.clear()
        yield from mover.run(speeds, 1.0)
        furthest = max([furthest, *(side * getattr(report, AXES[axis]) for report in mover.reports)])
        held_s = held_s + 1 if mover.limited_by else 0
    short, blocker = side * limit - furthest, mover.limited_by
    if short < 0:
        advice = "Calibrate the delays, or lower max_acceleration to what the axis can really do."
        return Check(Level.NO_GO, f"crossed by {-short:.2f}°", advice)
    if blocker != f"{AXES[axis]} limit":
        return Check(Level.CAUTION, f"not reached ({blocker})", "Prove it from another angle, clear of the keep-out.")
    return Check(Level.GO, f"stopped {short:.2f}° short")
