"""The objects' shapes, built of ellipsoids, and how they lean as they fly."""

import math
from functools import lru_cache

import numpy as np

from gimbal.sim.paths import GRAVITY
from gimbal.sim.scenario import SceneObject

# The columns of a part. SHAPE maps the unit ball on to it.
CENTRE, SHAPE, COLOUR, OPACITY, KIND = slice(0, 3), slice(3, 12), slice(12, 15), 15, 16
SOLID, DOME, FLAME = 0, 1, 2

Triple = tuple[float, float, float]
_BLACK, _WHITE, _GREY, _ORANGE = (28, 26, 26), (238, 238, 236), (120, 116, 112), (30, 96, 240)
_COLOURS = {
    "multirotor": (58, 54, 52),
    "aircraft": (138, 130, 122),
    "rocket": (44, 44, 206),
    "load": (48, 78, 92),
    "ball": _BLACK,
    "mast": (44, 44, 206),
}
_UP = np.array([0.0, 0.0, 1.0])
_DRAG = 0.2  # m/s² for each m/s, which a multirotor leans into


def posed(thing: SceneObject, time: float, velocity: np.ndarray, acceleration: np.ndarray) -> np.ndarray:
    """The object's parts at this moment, in metres about its centre."""
    colour = thing.colour[::-1] if thing.colour else _COLOURS[thing.model]
    body, flight = _body(thing.model, colour), thing.ballistic
    if flight and 0 <= time - flight.release_s < flight.burn_s:
        flame = _part((0, 0, -0.66), (0.035, 0.035, 0.17 + 0.02 * math.sin(90 * time)), (150, 225, 255), 0.9, FLAME)
        body = np.vstack([body, flame])
    opened = flight.opened(time) if flight else 0.0
    parts = _turned(body, _attitude(thing, velocity, acceleration, opened) * thing.size)
    return _under_canopy(parts, thing, time, opened) if opened else parts


def _attitude(thing: SceneObject, velocity: np.ndarray, acceleration: np.ndarray, opened: float) -> np.ndarray:
    lift = acceleration + GRAVITY * _UP
    if thing.model == "multirotor":
        return _frame(lift + _DRAG * velocity, np.array([0.35, -1.0, 0.0]))
    if thing.model == "aircraft" and velocity[:2].any():
        return _frame(lift - velocity * (lift @ velocity) / (velocity @ velocity), velocity)
    if thing.model == "rocket" and thing.ballistic:
        return _frame((velocity + 5 * _UP) * (1 - opened) + 10 * opened * _UP, np.array([0.3, 1.0, 0.0]))
    return np.eye(3)


def _frame(up: np.ndarray, forward: np.ndarray) -> np.ndarray:
    """The rotation that takes z to `up` and y as near to `forward` as it can go."""
    up = (up + 1e-9 * _UP) / math.hypot(*(up + 1e-9 * _UP))
    (a, b, c), (x, y, z) = forward.tolist(), up.tolist()
    right = np.array([b * z - c * y + 1e-12, c * x - a * z, a * y - b * x])
    a, b, c = (right / math.hypot(*right)).tolist()
    return np.array([[a, y * c - z * b, x], [b, z * a - x * c, y], [c, x * b - y * a, z]])


def _turned(parts: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    parts = parts.copy()
    parts[:, CENTRE] = parts[:, CENTRE] @ matrix.T
    parts[:, SHAPE] = (matrix @ parts[:, SHAPE].reshape(-1, 3, 3)).reshape(-1, 9)
    return parts


def _under_canopy(body: np.ndarray, thing: SceneObject, time: float, opened: float) -> np.ndarray:
    """The canopy streams out, then fills. The centre is that of the whole, which swings about it."""
    length = thing.canopy_size * min(2 * math.sqrt(opened), 1.0)
    width = thing.canopy_size * (0.08 * math.sqrt(opened) + 0.92 * opened)
    canopy = _turned(_canopy(), np.diag([width, width, length]))
    canopy[:, 2] += (thing.size - length) / 2
    body[:, 2] -= length / 2
    swing = 0.09 * opened * math.sin(time * math.sqrt(GRAVITY / thing.canopy_size))
    return _turned(np.vstack([body, canopy]), _frame(np.array([swing, 0.0, 1.0]), np.array([0.0, 1.0, 0.0])))


def _part(centre: Triple, radii: Triple, colour: Triple, opacity: float = 1.0, kind: int = SOLID) -> np.ndarray:
    return np.array([*centre, *np.diag(radii).ravel(), *colour, opacity, kind], dtype=float)


def _rod(start: Triple, end: Triple, width: float, colour: Triple, depth: float | None = None) -> np.ndarray:
    """From start to end. `depth` is its radius in the fore-and-aft direction, for wings and fins."""
    half = np.subtract(end, start) / 2
    part = _part(tuple(start + half), (0, 0, 0), colour)
    part[SHAPE] = (_frame(half, np.array([0.0, 1.0, 0.0])) * [width, depth or width, math.hypot(*half)]).ravel()
    return part


@lru_cache(maxsize=1)
def _canopy() -> np.ndarray:
    rim = [(0.49 * math.cos(turn), 0.49 * math.sin(turn), 0.62) for turn in np.arange(6) * math.pi / 3 + 0.3]
    lines = [_rod((0, 0, -0.04), point, 0.003, _GREY) for point in rim]
    return np.array([*lines, _part((0, 0, 0.6), (0.5, 0.5, 0.4), _ORANGE, kind=DOME)])


@lru_cache(maxsize=64)
def _body(model: str, colour: Triple) -> np.ndarray:
    """One unit long, with x to the right, y forward and z up, and the middle of its outline at the origin."""
    sides = (-1, 1)
    match model:
        case "multirotor":
            parts = [
                _part((0, 0, 0.035), (0.14, 0.17, 0.075), colour),
                _part((0, 0.02, 0.075), (0.09, 0.11, 0.05), _ORANGE),
                _part((0, 0.05, -0.07), (0.045, 0.045, 0.045), _BLACK),
            ]
            for x, y in [(0.25 * x, 0.25 * y) for x in sides for y in sides]:
                parts += [
                    _rod((-0.1 * x, -0.1 * y, 0.03), (1.15 * x, 1.15 * y, 0.05), 0.024, colour),
                    _part((x, y, 0.065), (0.036, 0.036, 0.048), _BLACK),
                    _part((x, y, 0.115), (0.18, 0.18, 0.012), _BLACK, 0.5),
                    _rod((0.3 * x, 0.3 * y, 0.03), (0.62 * x, 0.5 * y, -0.14), 0.013, _BLACK),
                ]
        case "aircraft":
            parts = [
                _part((0, 0.08, -0.03), (0.058, 0.36, 0.06), colour),
                _part((0, -0.12, -0.012), (0.036, 0.32, 0.038), colour),
                _part((0, 0.33, -0.005), (0.03, 0.055, 0.022), _BLACK),
                _part((0, -0.37, 0.045), (0.008, 0.058, 0.085), _ORANGE),
                _part((0, -0.37, 0.0), (0.18, 0.045, 0.007), colour),
                _part((0, 0.08, 0.02), (0.5, 0.075, 0.013), colour),
                *(_part((0.17 * side, 0.14, 0.0), (0.022, 0.08, 0.024), _BLACK) for side in sides),
            ]
        case "rocket":
            parts = [_part((0, 0, z), (0.034, 0.034, 0.2), _WHITE) for z in (-0.3, -0.15, 0.0, 0.14)]
            parts += [
                _part((0, 0, 0.3), (0.036, 0.036, 0.2), colour),
                _part((0, 0, -0.08), (0.038, 0.038, 0.08), _BLACK),
                _part((0, 0, -0.41), (0.105, 0.008, 0.085), colour),
                _part((0, 0, -0.41), (0.008, 0.105, 0.085), colour),
            ]
        case "load":
            parts = [_part((0.14 * x, 0, 0.2 * z), (0.3, 0.38, 0.3), colour) for x in sides for z in sides]
            parts.append(_part((0, 0, 0), (0.46, 0.44, 0.1), _ORANGE))
        case "mast":
            parts = [_part((0, 0, z / 7), (0.012, 0.012, 0.11), _WHITE if z % 2 else colour) for z in range(-3, 4)]
            parts.append(_part((0, -0.03, 0), (0.05, 0.05, 0.05), _ORANGE))
        case _:
            parts = [_part((0, 0, 0), (0.5, 0.5, 0.5), colour, kind=SOLID)]
    return np.array(parts)
