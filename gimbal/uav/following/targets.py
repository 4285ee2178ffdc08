"""How the ground target moves: the paper's three cases, and random drives for training and tuning."""

import numpy as np

from gimbal.uav.arrays import Array

PERIOD = 0.1  # between pictures, and between speed commands
MAX_TARGET_SPEED = 1.3


def _polyline(corners: list[tuple[float, float]], speed: float) -> Array:
    points = np.array(corners, dtype=float)
    reached_at = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1))]) / speed
    times = np.arange(0, reached_at[-1] + PERIOD / 2, PERIOD)
    return np.stack([np.interp(times, reached_at, axis) for axis in points.T], axis=1)


def _lemniscate() -> Array:
    phase = np.arange(0, 2 * np.pi, 0.106 * PERIOD)  # 0.56 to 1.20 m/s
    return np.stack([8 * np.sin(phase), 4 * np.sin(2 * phase)], axis=1)


# The target's position at each period. The paper gives the square's size and all three speeds; the rest is ours.
CASES = {
    "square": _polyline([(0, 0), (8, 0), (8, 8), (0, 8), (0, 0)], 0.5),
    "zigzag": _polyline([(0, 0), (4, 4), (4, 0), (8, 4), (8, 0), (12, 4), (12, 0)], 0.5),
    "lemniscate": _lemniscate(),
}


def random_drive(steps: int, rng: np.random.Generator) -> Array:
    """Straights, arcs and stops from the origin, with a sudden change of speed and direction between them."""
    velocity = np.zeros((steps, 2))
    start = 0
    while start < steps:
        count = min(int(rng.integers(10, 100)), steps - start)
        speed = rng.uniform(0, MAX_TARGET_SPEED) * (rng.random() > 0.1)
        turn_rate = rng.normal(0, 0.3) * (rng.random() > 0.5)
        direction = rng.uniform(0, 2 * np.pi) + turn_rate * PERIOD * np.arange(count)
        velocity[start : start + count] = speed * np.stack([np.cos(direction), np.sin(direction)], axis=1)
        start += count
    return np.concatenate([np.zeros((1, 2)), PERIOD * np.cumsum(velocity, axis=0)])
