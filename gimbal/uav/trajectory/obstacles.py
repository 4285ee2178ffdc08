"""Obstacles, the distance from a straight leg to them, and the way round."""

from dataclasses import dataclass

import numpy as np

from gimbal.uav.arrays import Array, length
from gimbal.uav.quadrotor import UP

_MOST_IN_THE_WAY = 60  # obstacles that one detour may have to consider
_BERTH = 1.15  # detour points stand this many radii out, so that the lines between them are clear too


@dataclass(frozen=True)
class Obstacles:
    """Upright capsules: all points within `radius` of a line that rises `height` from `base`. No height is a ball."""

    base: Array
    height: Array
    radius: Array

    def __len__(self) -> int:
        return len(self.radius)

    def __getitem__(self, which: Array) -> "Obstacles":
        return Obstacles(self.base[which], self.height[which], self.radius[which])

    def grown(self, margin: float) -> "Obstacles":
        return Obstacles(self.base, self.height, self.radius + margin)

    def gaps(self, starts: Array, ends: Array) -> Array:
        """The least distance from each straight line to each obstacle's surface, negative inside."""
        along = (ends - starts)[:, None]
        offset = starts[:, None] - self.base
        # Nearest to the endless axis, then to the part of it that exists: exact, as the distance is convex.
        flat = np.maximum((along[..., :2] ** 2).sum(axis=2), 1e-18)
        share = (-(offset[..., :2] * along[..., :2]).sum(axis=2) / flat).clip(0, 1)
        offset[..., 2] -= (offset[..., 2] + share * along[..., 2]).clip(0, self.height)
        share = (-(offset * along).sum(axis=2) / np.maximum((along**2).sum(axis=2), 1e-18)).clip(0, 1)
        nearest = starts[:, None] + share[..., None] * along - self.base
        nearest[..., 2] -= nearest[..., 2].clip(0, self.height)
        return length(nearest) - self.radius

    def least_gap(self, starts: Array, ends: Array) -> Array:
        """For each line, the gap to the nearest obstacle."""
        rows = range(0, len(starts), 256)
        return np.concatenate([self.gaps(starts[n : n + 256], ends[n : n + 256]).min(1, initial=np.inf) for n in rows])


NO_OBSTACLES = Obstacles(np.zeros((0, 3)), np.zeros(0), np.zeros(0))


def detour(start: Array, end: Array, obstacles: Obstacles, floor: float) -> Array | None:
    """Corners from `start` to `end`, both included, that keep outside the obstacles and above `floor`.

    Only obstacles that turn out to be in the way are considered, so a large field costs little.
    """
    corners: Array | None = np.array([start, end])
    in_the_way = np.zeros(len(obstacles), bool)
    while corners is not None:
        struck = (obstacles.gaps(corners[:-1], corners[1:]) < 0).any(axis=0)
        if not struck.any():
            return corners
        in_the_way |= struck
        if in_the_way.sum() > _MOST_IN_THE_WAY:
            return None
        points = _points_around(obstacles[in_the_way], start, end)
        corners = _shortest_way(np.vstack([start, end, points[points[:, 2] >= floor]]), obstacles[in_the_way])
    return None


def _points_around(obstacles: Obstacles, start: Array, end: Array) -> Array:
    """A ring round each obstacle at the leg's height, and rings and a point over and under its ends."""
    turn = np.arctan2(*(end - start)[1::-1]) + np.arange(12) * np.pi / 6
    ring = np.stack([np.cos(turn), np.sin(turn), np.zeros(12)], axis=1)
    cap = np.vstack([(ring + UP) / np.sqrt(2), UP])
    points = []
    for base, height, radius in zip(obstacles.base, obstacles.height, _BERTH * obstacles.radius, strict=True):
        share = np.clip((base - start)[:2] @ (end - start)[:2] / max(((end - start)[:2] ** 2).sum(), 1e-18), 0, 1)
        rise = np.clip(start[2] + share * (end - start)[2] - base[2], 0, height)
        level = base + radius * ring
        level[:, 2] = max(base[2] + rise, min(start[2], end[2], base[2] + height + radius / 2))
        points += [level, base + height * UP + radius * cap, base - radius * cap]
    return np.vstack(points)


def _shortest_way(points: Array, obstacles: Obstacles) -> Array | None:
    """A* from the first point to the second, testing a line only when it would shorten a way."""
    to_go = length(points - points[1])
    travelled = np.full(len(points), np.inf)
    travelled[0] = 0.0
    came_from = np.zeros(len(points), int)
    open_ = obstacles.least_gap(points, points) >= 0
    while np.isfinite(estimates := np.where(open_, travelled + to_go, np.inf)).any():
        here = int(estimates.argmin())
        if here == 1:
            way = [1]
            while way[-1]:
                way.append(came_from[way[-1]])
            return points[way[::-1]]
        open_[here] = False
        via_here = travelled[here] + length(points - points[here])
        better = np.flatnonzero(open_ & (via_here < travelled - 1e-9))
        if len(better):
            better = better[obstacles.least_gap(np.tile(points[here], (len(better), 1)), points[better]) >= 0]
            travelled[better], came_from[better] = via_here[better], here
    return None
