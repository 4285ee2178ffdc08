"""Training examples for the tracker's net: a template of an object, and a later window that may hold it."""

from typing import NamedTuple

import cv2
import numpy as np
from tracker_scenery import BACKDROP, POSES, SPRITE, Sprite, backdrop, poses

from tracker.cues import TARGET, TEMPLATE, box_mask, cues, palette

WINDOW = 64


class Example(NamedTuple):
    template: np.ndarray
    window: np.ndarray
    box: np.ndarray  # centre x, centre y, width, height, and 1 if the object can be seen
    mask: np.ndarray  # its visible pixels, at half resolution


def _turn(angle: float) -> np.ndarray:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def _warp(image: np.ndarray, linear: np.ndarray, source: np.ndarray, at: np.ndarray, side: int) -> np.ndarray:
    """`image` under a linear map, with its point `source` at `at`. Backdrops repeat; sprites do not."""
    matrix = np.column_stack([linear, at - linear @ source])
    border = cv2.BORDER_REFLECT if image.shape[2] == 3 else cv2.BORDER_CONSTANT
    return cv2.warpAffine(image, matrix, (side, side), borderMode=border)


def _extent(sprite: Sprite, linear: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sprite's point that lands in the middle of its box, and the size of that box."""
    points = sprite.hull @ linear.T
    low, high = points.min(0), points.max(0)
    return np.linalg.solve(linear, (low + high) / 2), high - low + np.abs(linear).sum(1)


def _paste(image: np.ndarray, sprite: Sprite, linear: np.ndarray, at: np.ndarray, gain: float = 1) -> np.ndarray:
    """Draw a sprite over the image, and return its opacity."""
    layer = _warp(sprite.image, linear, _extent(sprite, linear)[0], at, len(image))
    opacity = layer[..., 3]
    behind = cv2.multiply(image, cv2.cvtColor(255 - opacity, cv2.COLOR_GRAY2BGR), scale=1 / 255)
    cv2.addWeighted(behind, 1, cv2.cvtColor(layer, cv2.COLOR_BGRA2BGR), gain, 0, dst=image)
    return opacity * np.float32(1 / 255)


class Examples:
    def __init__(self, seed: int, backdrops: int, objects: int) -> None:
        self.rng = rng = np.random.default_rng(seed)
        self.calm = [backdrop(rng, busy=False) for _ in range(backdrops // 2)]
        self.busy = [backdrop(rng, busy=True) for _ in range(backdrops // 2)]
        self.objects = [poses(rng) for _ in range(objects)]
        self.noise = cv2.GaussianBlur(rng.standard_normal((512, 512, 3), np.float32), (3, 3), 0.6)
        self.noise += rng.standard_normal((512, 512, 1), np.float32) * 0.7
        self.box_mask = box_mask()

    def _chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def _factor(self, spread: float) -> float:
        return float(np.exp(self.rng.normal(0, spread)))

    def _scenery(self, busy: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        choice, zoom = self.busy if busy else self.calm, self._factor(0.35)
        linear = np.diag([zoom * self._factor(0.25), zoom * self._factor(0.25)]) @ _turn(self.rng.normal(0, 0.4))
        return choice[self.rng.integers(len(choice))], linear, self.rng.uniform(30, BACKDROP - 30, 2)

    def _stranger(self, image: np.ndarray, at: np.ndarray, zoom: float) -> np.ndarray:
        sprite = self.objects[self.rng.integers(len(self.objects))][0]
        return _paste(image, sprite, _turn(self.rng.uniform(0, 6.3)) * zoom * TARGET / (0.7 * SPRITE), at)

    def _cover(self, image: np.ndarray, centre: np.ndarray) -> np.ndarray:
        """Put an object, a pole, twigs or a wall in front, and return its opacity."""
        rng = self.rng
        if self._chance(0.3):
            return self._stranger(image, centre + rng.normal(0, 12, 2), self._factor(0.3))
        opacity = np.zeros(image.shape[:2], np.uint8)
        twigs = self._chance(0.3)
        for _ in range(rng.integers(3, 12) if twigs else 1):
            width = 1 if twigs else int(np.exp(rng.uniform(0.7, 3.9)))
            along, through = _turn(rng.uniform(0, 6.3))[0] * 90, centre + rng.normal(0, 8 + width / 2, 2)
            cv2.polylines(
                opacity, [np.array([through - along, through + along], np.int32)], False, 255, width, cv2.LINE_AA
            )
        share = opacity * np.float32(1 / 255)
        image[:] = cv2.blendLinear(_warp(*self._scenery(False), centre, len(image)), image, share, 1 - share)
        return share

    def _develop(self, image: np.ndarray, tint: np.ndarray, blur: float, noise: float) -> np.ndarray:
        rng, side = self.rng, len(image)
        top, left = rng.integers(0, 512 - side, 2)
        grain = self.noise[top : top + side, left : left + side]
        exposed = cv2.scaleAdd(grain, noise, cv2.transform(image.astype(np.float32), tint))
        soft = cv2.GaussianBlur(exposed, (0, 0), blur * self._factor(0.25), sigmaY=blur * self._factor(0.25))
        return cv2.convertScaleAbs(cv2.max(soft, 0))

    def draw(self) -> Example:
        rng = self.rng
        shapes = self.objects[rng.integers(len(self.objects))]
        first = rng.integers(POSES)
        before, after = shapes[first], shapes[first if self._chance(0.25) else rng.integers(POSES)]
        patch = self._chance(0.08)  # the box is on a piece of the scene, with no outline of its own
        fixed = patch or self._chance(0.07)  # the scene moves with it
        loose = not patch and self._chance(0.2)
        busy = patch or self._chance(0.25 if loose else 0.5)

        pose = _turn(rng.choice([0, np.pi / 2, np.pi]) + rng.normal(0, 0.3))
        fill = np.exp(rng.normal(0, 0.08, 2)) * (rng.uniform(0.2, 0.9) * np.exp(rng.normal(0, 0.15, 2)) if loose else 1)
        stretch = np.diag(TARGET * fill / _extent(before, pose)[1])
        middle = TEMPLATE // 2 + rng.normal(0, 0.1 if patch else 2 if loose else 1, 2)
        scenery, view, spot = self._scenery(busy)
        template = _warp(scenery, view, spot, middle, TEMPLATE)
        carrier = self.objects[rng.integers(len(self.objects))][0] if self._chance(0.12) else None
        carried = _turn(rng.uniform(0, 6.3))[0] * rng.uniform(14, 26)
        if carrier:
            _paste(template, carrier, np.eye(2), middle + carried)
        if self._chance(0.15):
            self._stranger(template, middle + _turn(rng.uniform(0, 6.3))[0] * rng.uniform(18, 30), self._factor(0.3))
        outline = self.box_mask if patch else _paste(template, before, stretch @ pose, middle)
        if self._chance(0.08):
            self._cover(template, middle + rng.normal(0, 6, 2))

        zoom = np.diag(np.exp(rng.normal(0, 0.17) + rng.normal(0, 0.05 if patch else 0.1, 2)))
        if loose and self._chance(0.4):
            zoom = zoom / np.sqrt(fill.prod()) ** rng.random()
        roll = _turn(rng.normal(0, 0.08 if fixed else rng.choice([0.08, 0.3, 1.2], p=[0.5, 0.38, 0.12])))
        linear = zoom @ stretch @ roll @ pose
        size = TARGET * zoom.diagonal() if patch else _extent(after, linear)[1]
        restraint = np.diag(np.minimum(1, 44 / size))
        linear, size = restraint @ linear, restraint @ size
        centre = rng.uniform(10, WINDOW - 12, 2)
        if fixed:
            view = zoom @ roll @ view
        elif self._chance(0.55):
            spot = spot + rng.normal(0, 20, 2)
        else:
            scenery, view, spot = self._scenery(self._chance(0.45))
        window = _warp(scenery, view, spot, centre, WINDOW)
        if carrier:
            _paste(window, carrier, zoom @ roll, centre + zoom @ roll @ carried)
        for _ in range(rng.choice([0, 0, 0, 1, 1, 2])):
            self._stranger(window, rng.uniform(0, WINDOW, 2), self._factor(0.4) * fill.mean())
        mask = np.zeros((WINDOW, WINDOW), np.float32)
        if patch:
            cv2.ellipse(mask, (centre.tolist(), (size * 1.1).tolist(), 0), 1, -1)
        elif self._chance(0.86):
            mask = _paste(window, after, linear, centre, self._factor(0.12))
        whole = mask.sum()
        if self._chance(0.22):
            mask = mask * (1 - self._cover(window, centre))
        seen = mask.sum() > 0.25 * whole

        saturation = 0 if self._chance(0.12) else rng.uniform(0.5, 1.3)
        mix = (saturation * np.eye(3) + (1 - saturation) / 3)[rng.permutation(3) if self._chance(0.3) else slice(3)]
        contrast = rng.uniform(0.2, 0.7) if self._chance(0.25) else rng.uniform(0.8, 1.2)
        tint = np.column_stack([mix * contrast, np.full(3, rng.uniform(0, 220) * max(1 - contrast, 0))])
        relit = (
            tint * self._factor(0.35 if self._chance(0.15) else 0.06) * np.exp(rng.normal(0, 0.02 * saturation, (3, 1)))
        )
        blur = rng.uniform(0.9, 2.8) * fill.mean() if self._chance(0.3) else rng.uniform(0.3, 0.7)
        noise = rng.uniform(0.3, 2.2) ** 2
        template = self._develop(template, tint, blur, noise)
        window = self._develop(window, relit, blur * self._factor(0.25), noise)

        doubt = rng.choice([0.01, 0.01, 0.15, 30])
        colours = palette(template, outline + doubt * self.box_mask)
        half = cv2.resize(mask * seen, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        return Example(
            cues(template, colours), cues(window, colours), np.array([*centre, *size, seen], np.float32), half
        )
