"""The shape of a trajectory: a quintic spline through the waypoints that stays near its legs and clear of obstacles."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.interpolate import PPoly, make_interp_spline

from gimbal.errors import InputError
from gimbal.uav.arrays import Array, length
from gimbal.uav.trajectory.obstacles import Obstacles, detour
from gimbal.uav.trajectory.route import Route

CORRIDOR_M = 0.5  # the curve strays no further from the straight legs
_GROUND_TOLERANCE_M = 0.002
_SLACK_M = 0.02  # straight legs keep this much more clearance, which leaves the curve room to converge
_METRES_A_RADIAN = 0.5
_SAME_PLACE = 1e-6
_SAMPLES = 16  # a piece
_MOST_HALVINGS = 24


@dataclass(frozen=True)
class Curve:
    """(x, y, z, yaw) against progress, which is time for a timed route and about the distance otherwise."""

    spline: PPoly
    waypoints_at: Array  # the progress at each of the user's waypoints

    def leg_at(self, progress: float) -> int:
        return int(np.clip(np.searchsorted(self.waypoints_at, progress, "right"), 1, len(self.waypoints_at) - 1)) - 1


def cannot_fly(leg: int, reason: str) -> InputError:
    return InputError(f"leg {leg + 1} (waypoint {leg + 1} to {leg + 2}) cannot be flown: {reason}")


def samples_of(spline: PPoly, each: int = _SAMPLES) -> Array:
    """Progress values as (piece, sample), with both ends of each piece."""
    return np.linspace(spline.x[:-1], spline.x[1:], each + 1, axis=1)


def fit_curve(route: Route, obstacles: Obstacles, clearance: float) -> Curve:
    knots, progress, waypoints_at = _corners(route, obstacles.grown(clearance + _SLACK_M), clearance)
    for _ in range(_MOST_HALVINGS):
        curve = Curve(_spline(progress, knots, timed=route.times is not None), waypoints_at)
        astray = np.flatnonzero(_strays(curve.spline, knots, obstacles.grown(clearance)))
        if not len(astray):
            return curve
        # Pinning a piece to the middle of its chord draws the curve towards the straight legs, which are clear.
        first = progress[astray[0]]
        knots = np.insert(knots, astray + 1, (knots[astray] + knots[astray + 1]) / 2, axis=0)
        progress = np.insert(progress, astray + 1, (progress[astray] + progress[astray + 1]) / 2)
    raise cannot_fly(curve.leg_at(first), "no smooth curve fits between the obstacles and the ground")


def _corners(route: Route, obstacles: Obstacles, clearance: float) -> tuple[Array, Array, Array]:
    """The waypoints with detours between them, the progress at each, and the progress at the waypoints alone."""
    yaws = np.zeros(len(route.points)) if route.yaws is None else np.unwrap(route.yaws)
    if (inside := obstacles.least_gap(route.points, route.points) < 0).any():
        n = int(inside.argmax())
        nearest = obstacles.gaps(route.points[[n]], route.points[[n]]).argmin()
        reason = f"waypoint {n + 1} is inside obstacle {nearest + 1} or its clearance of {clearance:g} m"
        raise cannot_fly(max(n - 1, 0), reason)
    knots, progress, waypoints_at = [np.append(route.points[0], yaws[0])], [0.0], [0.0]
    for leg, (start, end) in enumerate(pairwise(route.points)):
        corners = detour(start, end, obstacles, floor=min(clearance, start[2], end[2]))
        if corners is None:
            raise cannot_fly(leg, f"found no way round the obstacles with {clearance:g} m of clearance")
        distances = np.cumsum(length(np.diff(corners, axis=0)))
        shares = distances / distances[-1] if len(distances) > 1 else np.ones(1)
        turn = yaws[leg + 1] - yaws[leg]
        span = math.hypot(distances[-1], _METRES_A_RADIAN * turn) if route.times is None else np.diff(route.times)[leg]
        if span > _SAME_PLACE:
            knots += list(np.column_stack([corners[1:], yaws[leg] + turn * shares]))
            progress += list(progress[-1] + span * shares)
        waypoints_at.append(progress[-1])
    if len(knots) < 2:
        raise InputError("all the waypoints are the same place")
    return np.array(knots), np.array(progress), np.array(waypoints_at)


def _spline(progress: Array, knots: Array, timed: bool) -> PPoly:
    """A timed curve is at rest at its ends and wherever a waypoint is repeated, so it is fitted in parts."""
    holds = np.flatnonzero(length(np.diff(knots[:, :3], axis=0)) < _SAME_PLACE) if timed else np.zeros(0, int)
    slopes = np.diff(knots, axis=0) / np.diff(progress)[:, None] * (not timed)
    coefficients = []
    for first, last in pairwise(np.unique([0, *holds, *(holds + 1), len(knots) - 1])):
        ends = [[(1, slopes[piece]), (2, np.zeros(4))] for piece in (first, last - 1)]
        part = make_interp_spline(progress[first : last + 1], knots[first : last + 1], k=5, bc_type=ends)
        coefficients.append([part(progress[first:last], n) / math.factorial(n) for n in range(5, -1, -1)])
    return PPoly(np.concatenate(coefficients, axis=1), progress)


def _strays(spline: PPoly, knots: Array, obstacles: Obstacles) -> Array:
    """Which pieces leave the corridor, dip below the ground or touch an obstacle."""
    points = spline(samples_of(spline))[..., :3]
    starts, ends = knots[:-1, :3], knots[1:, :3]
    chord, offset = (ends - starts)[:, None], points - starts[:, None]
    share = ((offset * chord).sum(axis=2) / np.maximum((chord**2).sum(axis=2), 1e-18)).clip(0, 1)
    # Between samples the curve sags by about an eighth of their second difference.
    sag = np.abs(np.diff(points, 2, axis=1)).max(axis=1) / 6
    stray = length(offset - share[..., None] * chord).max(axis=1) + length(sag)
    strays = (stray > CORRIDOR_M) | (points[..., 2].min(axis=1) - sag[:, 2] < -_GROUND_TOLERANCE_M)
    close = np.flatnonzero(~strays & (obstacles.least_gap(starts, ends) < stray))
    if len(close):
        gaps = obstacles.least_gap(points[close, :-1].reshape(-1, 3), points[close, 1:].reshape(-1, 3))
        strays[close] = gaps.reshape(len(close), -1).min(axis=1) < length(sag[close])
    return strays
