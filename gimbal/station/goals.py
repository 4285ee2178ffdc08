"""Where a go-to leads, and whether the head may go there."""

from gimbal.cues.site import point_of, towards
from gimbal.errors import InputError
from gimbal.geodesy import Place
from gimbal.geometry import wrap
from gimbal.rig import Pair, Rig
from gimbal.safety.cones import holding
from gimbal.station.drive import Drive
from gimbal.station.manual import Move


def move_to(goal: Pair, rig: Rig, drive: Drive, now: float) -> Move:
    if drive.gate.resting_angles() is None:
        raise InputError("This head reports no position, so it cannot go to an angle.")
    if not rig.within_travel(*goal):
        raise InputError(f"{goal[0]:g}°, {goal[1]:g}° is outside the travel limits.")
    if names := holding(drive.cones, *goal):
        raise InputError(f"{goal[0]:g}°, {goal[1]:g}° is inside the keep-out for {names[0]}.")
    return Move(drive.gate, drive.detour, goal, now)


def angles_to(place: Place, rig: Rig, drive: Drive) -> Pair:
    """In the turn of a cable wrap that is nearest, of those within the travel."""
    point = point_of(rig.alignment, place)
    assert rig.alignment
    (azimuth, pitch), here = towards(rig.alignment, point), (drive.state and drive.state.azimuth) or 0.0
    turns = sorted((here + wrap(azimuth - here) + turn for turn in (0, -360, 360)), key=lambda a: abs(a - here))
    return next((each for each in turns if rig.within_travel(each, pitch)), azimuth), pitch
