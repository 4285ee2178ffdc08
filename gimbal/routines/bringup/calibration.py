"""Measures a rig by making small moves in front of a textured scene."""

import math
from functools import partial

import numpy as np

from drivers import DeviceError, Frame
from gimbal.errors import InputError
from gimbal.messages.progress import Progress
from gimbal.routines.bringup.measurement import Calibration, Measurement, Sweep, settings_key
from gimbal.routines.bringup.motion import STILL, Mover, along
from gimbal.routines.bringup.orientation import Side, flipped_axes, orient
from gimbal.routines.bringup.scene_lock import SceneLock, noise_floor
from gimbal.routines.bringup.speed_table import measure_speeds
from gimbal.routines.bringup.zoom_table import measure_zoom
from gimbal.safety.gate import AXES
from gimbal.station.routine import Routine
from gimbal.station.station import Station

REACH = 3.0  # degrees either way, at most, apart from the speed table
SWING = 20.0
_REACH_SHARE = 0.18  # of the picture's shorter side
_PROBE_SHARE, _PROBE_S = 0.03, 4.0
_STEEPEST = 75.0
# Fast or slow, the move's length and the rest after it, in units of a leg. Uneven, so that only one delay fits.
_LEGS = (
    (True, 1.3, 0.0), (True, 1.7, 1.0), (False, 0.9, 1.1), (True, 0.6, 0.0), (False, 1.2, 0.0), (True, 1.9, 0.9),
    (False, 0.8, 0.0), (True, 1.1, 0.0), (True, 0.7, 1.2), (False, 1.4, 0.0), (True, 1.0, 0.8), (True, 1.5, 0.0),
)  # fmt: skip


def calibrate(
    station: Station, report: Progress, *, mirrored: bool | None = None, up: Side | None = None, swing: float = SWING
) -> Routine[Calibration]:
    """Arms the head, measures, and leaves it disarmed about where it was. Writes nothing."""
    rig = station.rig
    yield from (mover := Mover(station, video=True)).begin()
    if mover.home and abs(math.cos(math.radians(mover.home[1]))) < math.cos(math.radians(_STEEPEST)):
        raise InputError(f"The camera points within {90 - _STEEPEST:g}° of the vertical. Face a lower scene.")
    report(0.0, "Looking at the scene")
    yield from mover.run(STILL, 0.3 + rig.camera.latency_ms / 1000)
    picture = yield from mover.next_frame()
    floor = yield partial(noise_floor, picture, (yield from mover.next_frame()))
    lock = yield partial(SceneLock, picture, floor)
    mover.on_frame = lambda frame: _follow(lock, frame)
    yield from mover.arm()
    share = 0.4 if any(axis.speeds for axis in rig.head.axes) else 0.95
    sweeps = []
    for axis, name in enumerate(AXES):
        report(share * axis / 2, f"Moving the {name} axis")
        sweeps.append((yield from _sweep(mover, lock, axis)))
    mover.on_frame = None
    yield from mover.disarm()

    report(share, "Fitting")
    fit: Measurement = yield partial(Measurement, mover, lock, sweeps)
    result = fit.calibration()
    orientation, remarks = orient(rig, *fit.ways, picture, mirrored, up)
    flips, flip_remarks = flipped_axes(rig, orientation.flips)
    result.values |= {"camera.roll": round(orientation.roll, 2) + 0.0, "camera.mirrored": orientation.mirrored}
    result.values |= flips
    result.remarks += remarks + flip_remarks
    if picture.focal_length_mm and not rig.zoom_table:
        result.remarks.append(
            f"Tracking uses the focal length that the lens reports, now {picture.focal_length_mm:.4g} mm. "
            "If that differs from the measured one, correct the zoom table or the pixel size."
        )
    if any(axis.speeds for axis in rig.head.axes):
        yield from mover.arm()
        tables, remarks = yield from measure_speeds(
            mover,
            lambda done, text="": report(share + (0.95 - share) * done, text),
            fit.responses,
            lambda frame: SceneLock(frame, floor),
            lambda lock: fit.angles(lock, fit.pitch_at(lock.times[0])),
            math.degrees(lock.resolution / fit.focal_px),
            swing,
        )
        yield from mover.go_home(5.0)
        result.values |= tables
        result.remarks += remarks
    if rig.zoom_table:
        yield from mover.disarm()
        focal_mm = result.values["camera.focal_length_mm"]
        table = yield from measure_zoom(mover, lambda done, text="": report(0.95 + 0.05 * done, text), focal_mm)
        result.values[f"{settings_key(rig)}.zoom_table"] = table
    return result


def _follow(lock: SceneLock, frame: Frame) -> None:
    lock.follow(frame)
    if lock.missed > 5 and frame.time - lock.times[-1] > 0.5:
        raise InputError(
            "The scene was lost during a move. Face a still, distant scene with texture across the picture, "
            "shorten the exposure, and zoom out if the head's slowest speed is fast for this field."
        )


def _sweep(mover: Mover, lock: SceneLock, axis: int) -> Routine[Sweep]:
    camera = mover.rig.camera
    first_frame, first_report = len(lock.times) - 1, len(mover.reports)
    per_degree, settling = yield from _probe(mover, lock, axis)
    reach = min(_REACH_SHARE * min(camera.width, camera.height) / float(np.linalg.norm(per_degree)), REACH)
    leg = max(0.4, 5 * camera.period, min(settling, 0.8))
    fast = mover.level_near(axis, min(reach / (1.2 * leg), mover.rig.head.axes[axis].max_speed / 2))
    slow = mover.level_near(axis, fast / 3)

    def move(speed: float, seconds: float, end: float) -> Routine[None]:
        yield from mover.run(along(axis, speed), seconds, lambda: (mover.commanded()[axis] - end) * speed >= 0)

    side = mover.roomier_side(axis)
    for hurry, length, rest in _LEGS:
        if side * mover.commanded()[axis] > 0.3 * reach:
            side = -side
        yield from move(side * (fast if hurry else slow), length * leg, side * reach)
        yield from mover.run(STILL, rest * leg + max(leg - reach / fast, 0))
    yield from move(-math.copysign(fast, mover.commanded()[axis]), 10 * leg, 0.0)
    yield from mover.run(STILL, settling + 0.2)
    frames, reports = slice(first_frame, len(lock.times)), slice(first_report, len(mover.reports))
    return Sweep(frames, reports, (slow, fast), -per_degree)


def _probe(mover: Mover, lock: SceneLock, axis: int) -> Routine[tuple[np.ndarray, float]]:
    """One gentle move. Gives the picture's shift for a commanded degree, and how long it takes to be seen to stop."""
    camera, name = mover.rig.camera, AXES[axis]
    side_px, start, before = min(camera.width, camera.height), lock.shift, mover.offset()[axis]
    speed = mover.level_near(axis, min(0.05 * math.degrees(side_px / camera.focal_px), 1.0)) * mover.roomier_side(axis)

    def far_enough() -> bool:
        return math.dist(lock.shift, start) > _PROBE_SHARE * side_px or abs(mover.commanded()[axis]) > REACH

    yield from mover.run(along(axis, speed), _PROBE_S, far_enough)
    held_by, stopped = mover.limited_by, mover.now()
    moved_at, seen = stopped, lock.shift

    def at_rest() -> bool:
        nonlocal moved_at, seen
        if math.dist(lock.shift, seen) > 0.3 * lock.resolution:
            moved_at, seen = mover.now(), lock.shift
        return mover.now() - moved_at > max(0.35, 4 * camera.period)

    if not (yield from mover.run(STILL, 6.0, at_rest)):
        raise InputError("The picture does not come to rest. Steady the mount, and face a scene that stands still.")
    commanded = mover.commanded()[axis]
    counted = (mover.offset()[axis] - before) / commanded if commanded else 0.0
    if math.dist(lock.shift, start) < 3 * lock.resolution or not commanded:
        if held_by:
            raise InputError(f"The {name} axis has no room to move ({held_by}). Jog it clear, and calibrate again.")
        if mover.home and abs(counted) > 0.2:
            raise InputError(f"The {name} axis turns, but the picture does not. Is this the camera on this head?")
        raise DeviceError(f"The {name} axis is stalled: it does not follow its command. Check the drive and cables.")
    if counted < -0.2:
        raise DeviceError(
            f"The {name} axis counts against its command. Change the direction of its count: in the drive, "
            "or with pan_counts_left or tilt_counts_down in the head's table."
        )
    return (lock.shift - start) / commanded, moved_at - stopped
