"""Made-up things with depth, which turn, flap or burn out from pose to pose, and the plumes that they trail."""

import math

import cv2
import numpy as np
from tracker_scenery import POSES, SPRITE, Random, Sprite, colour, fractal, shrunk

PLUME = (64, 192)  # width and length; the nozzle is at the middle of the top edge
_SIDES = (-1, 1)
_FLAME = np.array([190.0, 240.0, 255.0])
Part = tuple[np.ndarray, np.ndarray, bool]  # centre, half axes as columns, and whether it has corners


def _lump(centre: tuple[float, ...], radii: tuple[float, ...], cornered: bool = False) -> Part:
    return np.array(centre, float), np.diag(radii), cornered


def _limb(root: tuple[float, ...], tip: tuple[float, ...], chord: float, thickness: float) -> Part:
    half = np.subtract(tip, root) / 2
    up = np.cross(half, (0.01, 1, 0.01))
    return root + half, np.column_stack([half, (0, chord, 0), thickness * up / np.linalg.norm(up)]), False


def _parts(kind: str, shape: np.ndarray, beat: float) -> list[Part]:
    """About 2 units long, with y forward and z up. `shape` holds factors near 1, and `beat` is the wings' angle."""
    a, b, c, d = shape
    if kind == "aeroplane":
        wings = [_limb((-0.2 * s, 0.2, 0), (s * a, 1.1 - d, 0.08), 0.17 * c, 0.025) for s in _SIDES]
        tail = [_lump((0, -0.8, 0.05), (0.35 * a, 0.1, 0.02)), _lump((0, -0.8, 0.2), (0.02, 0.13, 0.22 * d))]
        return [_lump((0, 0, 0), (0.11 * b, 1, 0.12 * b)), *wings, *tail, _lump((0, 0.55, 0.07), (0.07, 0.2, 0.07))]
    if kind == "bird":
        wings = [_limb((0, 0.1, 0), (s * a * math.cos(beat), 1 - d, a * math.sin(beat)), 0.2 * c, 0.04) for s in _SIDES]
        return [_lump((0, 0, 0), (0.12 * b, 0.5, 0.13 * b)), *wings]
    if kind == "multirotor":
        parts = [_lump((0, 0, 0), (0.25 * a, 0.3 * a, 0.15 * b), c > 1.1), _lump((0, 0.1, -0.2), (0.1, 0.1, 0.1 * d))]
        for x, y in [(0.6 * x, 0.6 * y) for x in _SIDES for y in _SIDES]:
            parts += [_limb((0, 0, 0), (x, y, 0.05), 0.06 * c, 0.045), _lump((x, y, 0.1), (0.08, 0.08, 0.11))]
            parts += [
                _lump((x, y, 0.2), (0.35 * d, 0.2, 0.012)),
                _limb((x / 3, y / 3, 0), (x / 2, y / 2, -0.4 * b), 0.02, 0.02),
            ]
        return parts
    if kind == "helicopter":
        rotor = _limb(
            (-math.cos(3 * beat), 0.3 - math.sin(3 * beat), 0.35),
            (math.cos(3 * beat), 0.3 + math.sin(3 * beat), 0.35),
            0.03,
            0.015,
        )
        body = [_lump((0, 0.35, 0), (0.2 * a, 0.5, 0.24 * b)), _lump((0, -0.4, 0.08), (0.05, 0.6, 0.07 * c))]
        return [*body, rotor, _lump((0, -0.95, 0.2), (0.02, 0.1, 0.2 * d)), _lump((0, 0.6, 0.06), (0.15, 0.2, 0.13))]
    if kind == "parachute":
        lines = [_limb((0, 0, -0.7 * a), (0.6 * s * b, 0, 0.6), 0.012, 0.012) for s in _SIDES]
        return [_lump((0, 0, 0.7), (0.7 * b, 0.5, 0.3 * c)), *lines, _lump((0, 0, -0.8 * a), (0.1 * d, 0.1, 0.2))]
    if kind == "rocket":
        girth = 0.08 * a**2
        tube = [_lump((0, 0, z), (girth, girth, 0.3), True) for z in (-0.7, -0.15, 0.4)]
        fins = [_lump((0, 0, -0.82), radii) for radii in ((2 * girth * b, 0.01, 0.17 * c), (0.01, 2 * girth * b, 0.17))]
        return [*tube, _lump((0, 0, 0.7), (girth, girth, 0.3)), *fins]
    wheels = [_lump((0.4 * x * b, 0.6 * y, -0.3 * c), (0.08, 0.17, 0.17)) for x in _SIDES for y in _SIDES]
    body = [_lump((0, 0, 0), (0.45 * b, a, 0.3 * c), True), _lump((0, 0, 0.45 * c), (0.4 * b, 0.5 * d, 0.2), True)]
    return [*body, *wheels[: 4 * (a > 0.9)]]


def _paint(image: np.ndarray, part: Part, paint: np.ndarray, sun: np.ndarray) -> None:
    """A part that is already in the image's pixels, lit from `sun`."""
    centre, axes, cornered = part
    if not cornered:
        turn, radii, _ = np.linalg.svd(axes[:2])
        angle = math.degrees(math.atan2(turn[1, 0], turn[0, 0]))
        for share, light in ((2.0, 1 - np.linalg.norm(sun) / 2), (1.4, 1.0)):
            middle = centre[:2] + (2 - share) * radii[1] * sun[:2]
            outline = (middle.tolist(), np.maximum(radii * (2, share), 1).tolist(), angle)
            cv2.ellipse(image, outline, (*(paint * light), 255), -1, cv2.LINE_AA)
        return
    for normal, across, along in (np.roll(axes.T, n, 0) for n in range(3)):
        normal = normal * np.sign(normal[2] + 1e-9)
        corners = centre + normal + np.array([(1, 1), (1, -1), (-1, -1), (-1, 1)]) @ [across, along]
        light = 1 + normal @ sun / np.linalg.norm(normal)
        cv2.fillConvexPoly(image, corners[:, :2].astype(np.int32), (*(paint * light), 255), cv2.LINE_AA)


def solid_poses(rng: Random) -> list[Sprite]:
    """One solid, turned a little further in each pose."""
    kinds = ["aeroplane", "bird", "multirotor", "helicopter", "parachute", "rocket", "vehicle"]
    kind = rng.choice(kinds, p=[0.16, 0.14, 0.18, 0.08, 0.06, 0.25, 0.13])
    shape, side, rocket = np.exp(rng.normal(0, 0.22, 4)), 2 * SPRITE, kind == "rocket"
    colours = [colour(rng) for _ in range(rng.integers(1, 4))]
    paints = np.array([colours[rng.integers(len(colours))] + rng.normal(0, 8) for _ in range(20)])
    sun, grain = rng.normal(0, 0.2, 3), fractal(rng, side, 0.9) * rng.uniform(0, 0.15)
    attitude = np.array([rng.uniform(0, math.tau), rng.normal(0, 0.4), rng.normal(0, 0.12 if rocket else 0.25)])
    turning = rng.normal(0, (0.35, 0.12, 0.05 if rocket else 0.12))
    burning = rng.integers(1, POSES) if rocket and rng.random() < 0.3 else 0  # poses whose outline takes in a flame
    flame = _lump((0, 0, -1 - shape[3]), (0.3 * shape[1] ** 2, 0.3 * shape[1] ** 2, shape[3]))
    sprites = []
    for pose in range(POSES):
        yaw, pitch, roll = attitude + pose * turning
        view = np.diag([1.0, -1, 1])
        for axis in ((0, 0, roll), (pitch - math.pi / 2, 0, 0), (0, 0, yaw)):
            view = view @ cv2.Rodrigues(np.array(axis, float))[0]
        parts = _parts(kind, shape, rng.uniform(-1.1, 1.1)) + [flame] * int(pose < burning)
        centres, axes = np.array([view @ part[0] for part in parts]), np.array([view @ part[1] for part in parts])
        reach = np.abs(axes[:, :2]).sum(2)
        low, high = (centres[:, :2] - reach).min(0), (centres[:, :2] + reach).max(0)
        zoom = (side - 8) / (high - low).max()
        centres = (centres - (*(low + high) / 2, 0)) * zoom + side / 2
        image = np.zeros((side, side, 4), np.uint8)
        for n in np.argsort(centres[:, 2]):
            _paint(image, (centres[n], axes[n] * zoom, parts[n][2]), _FLAME if parts[n] is flame else paints[n], sun)
        sprites.append(shrunk(image, 1 + grain)._replace(rocket=bool(rocket and not burning), zoom=zoom))
    return sprites


def plume(rng: Random, burning: bool) -> np.ndarray:
    """A trail of smoke down the picture, in premultiplied BGRA, which may begin with a flame."""
    width, length = PLUME
    across, along = np.meshgrid(np.arange(width) - width / 2, np.arange(length) + 0.5)
    billows = fractal(rng, length, rng.uniform(0.8, 1.2))[:, :width]
    radius = rng.uniform(2.5, 6) + along * rng.uniform(0.01, 0.1)
    edge = (1 - np.abs(across) / radius + rng.uniform(0, 0.25) * billows) * rng.uniform(1, 4)
    smoke = edge.clip(0, 1) * (along / rng.uniform(3, 50)).clip(0, 1) * min(rng.uniform(0, 1.4), 1)
    grey = (rng.uniform(110, 250) + rng.normal(0, 12, 3)) * (1 + 0.07 * billows[..., None])
    layer = np.dstack([grey * smoke[..., None], 255 * smoke])
    if burning:
        share = along / np.exp(rng.uniform(2, 5))
        heat = np.exp(-((across / (radius * rng.uniform(0.5, 1))) ** 2)) * (3 * (1 - share)).clip(0, 2.5)
        heat = (heat * (along / 4).clip(0, 1))[..., None]
        glow = np.array([rng.uniform(60, 230), rng.uniform(150, 235), 255, 255])
        layer += heat.clip(0, 1) * (glow + (255 - glow) * (heat - 1).clip(0, 1) - layer)
    return np.clip(layer, 0, layer[..., 3:]).astype(np.uint8)
