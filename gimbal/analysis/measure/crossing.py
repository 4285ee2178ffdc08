"""Where several stations' lines of sight cross, moment by moment, and by how much they miss."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from gimbal.analysis.measure.sightings import unit

NARROWEST = 0.2  # degrees between two lines of sight, below which they give no range


class Crossing(NamedTuple):
    """Arrays are by station, then by moment."""

    directions: np.ndarray  # to the point; slopes taken along the measured ones would shrink the baseline to nothing
    seen: np.ndarray
    points: np.ndarray
    ranges: np.ndarray
    misses: np.ndarray  # radians: each measured direction, less the one to the point
    cut: np.ndarray  # degrees between the two lines that are most nearly square; 0 with fewer than two

    @property
    def fixed(self) -> np.ndarray:
        """Where there is a point, in front of all who see it."""
        return (self.cut > NARROWEST) & ((self.ranges > 0) | ~self.seen).all(axis=0)

    def only(self, chosen: np.ndarray) -> "Crossing":
        directions, seen, ranges, misses = (
            a[:, chosen] for a in (self.directions, self.seen, self.ranges, self.misses)
        )
        return Crossing(directions, seen, self.points[chosen], ranges, misses, self.cut[chosen])


def cross(places: np.ndarray, directions: np.ndarray, seen: np.ndarray, sigmas: np.ndarray) -> Crossing:
    """Least squares in angle, given each station's σ."""
    ranges, middle = np.ones(seen.shape), places.mean(axis=0)
    for _ in range(2):
        weights = seen / (sigmas[:, None] * np.maximum(np.abs(ranges), 0.1)) ** 2
        weights /= np.maximum(weights.sum(axis=0), 1e-300)
        weighed = weights[..., None] * directions
        normal = (1 + 1e-12) * np.eye(3) - weighed.transpose(1, 2, 0) @ directions.transpose(1, 0, 2)
        along = np.einsum("sni,si->sn", directions, places - middle)
        right = weights.T @ (places - middle) - np.einsum("sni,sn->ni", weighed, along)
        points = middle + np.linalg.solve(normal, right[..., None])[..., 0]
        offsets = points - places[:, None]
        ranges = np.einsum("sni,sni->sn", offsets, directions)
    fitted = unit(offsets)
    misses = (directions - fitted) * seen[..., None]
    cosines = np.ones(seen.shape[1])
    for a, b in combinations(range(len(places)), 2):
        between = np.abs(np.einsum("ni,ni->n", directions[a], directions[b]))
        cosines = np.where(seen[a] & seen[b], np.minimum(cosines, between), cosines)
    return Crossing(fitted, seen, points, ranges, misses, np.degrees(np.arccos(cosines)))
