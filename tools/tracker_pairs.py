"""Training examples for the tracker's net: two templates of an object, and a later window that may hold it."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np
from tracker_scenery import BACKDROP, POSES, SPRITE, Sprite, backdrop, poses

from tracker.cues import TARGET, TEMPLATE, box_mask, cues, halved, motion_cues, palette

WINDOW = 64


class Example(NamedTuple):
    first: np.ndarray  # cues of the template that the operator boxed
    recent: np.ndarray  # ... and of one that the tracker took itself, so it may be off
    window: np.ndarray
    motion: np.ndarray
    mask: np.ndarray  # the object's visible pixels, at half resolution
    box: np.ndarray  # centre x, centre y, width, height, and 1 if the object can be seen


class Scenery(NamedTuple):
    image: np.ndarray
    linear: np.ndarray
    spot: np.ndarray

    def shown(self, at: np.ndarray, side: int) -> np.ndarray:
        return _warp(*self, at, side)


@dataclass(frozen=True)
class Subject:
    """The object at one moment. With no sprite, it is a piece of the scenery with no outline of its own."""

    sprite: Sprite | None
    pose: np.ndarray
    scenery: Scenery
    carrier: tuple[Sprite, np.ndarray, np.ndarray] | None  # something larger that it is part of: map and offset


class Optics(NamedTuple):
    tint: np.ndarray
    blur: float
    noise: float
    chroma_blur: bool
    sharpening: float


def _turn(angle: float) -> np.ndarray:
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])


def _warp(image: np.ndarray, linear: np.ndarray, source: np.ndarray, at: np.ndarray, side: int) -> np.ndarray:
    """`image` under a linear map, with its point `source` at `at`. Backdrops repeat; sprites do not."""
    matrix = np.concatenate([linear, (at - linear @ source)[:, None]], 1)
    border = cv2.BORDER_REFLECT if image.shape[2] == 3 else cv2.BORDER_CONSTANT
    return cv2.warpAffine(image, matrix, (side, side), borderMode=border)


def _layer(sprite: Sprite, linear: np.ndarray, at: np.ndarray, side: int, size: np.ndarray | None = None) -> np.ndarray:
    """The sprite with its box centred on `at`, and stretched to `size` if that is given."""
    points = sprite.hull @ linear.T
    low, high = points.min(0), points.max(0)
    stretch = np.ones(2) if size is None else size / (high - low + 1)
    return _warp(sprite.image, stretch[:, None] * linear, np.zeros(2), at - stretch * (low + high) / 2, side)


def _over(image: np.ndarray, layer: np.ndarray, gain: float = 1) -> np.ndarray:
    behind = cv2.multiply(image, cv2.cvtColor(255 - layer[..., 3], cv2.COLOR_GRAY2BGR), scale=1 / 255)
    return cv2.addWeighted(behind, 1, cv2.cvtColor(layer, cv2.COLOR_BGRA2BGR), gain, 0)


def _moved(image: np.ndarray, by: np.ndarray) -> np.ndarray:
    return _warp(image, np.eye(2), np.zeros(2), by, len(image))


class Examples:
    def __init__(self, seed: int, backdrops: int, objects: int) -> None:
        self.rng = rng = np.random.default_rng(seed)
        self.calm = [backdrop(rng, busy=False) for _ in range(backdrops // 2)]
        self.busy = [backdrop(rng, busy=True) for _ in range(backdrops // 2)]
        self.objects = [poses(rng) for _ in range(objects)]
        grain = cv2.GaussianBlur(rng.standard_normal((512, 512, 3), np.float32), (3, 3), 0.6)
        self.noise = np.add(grain, rng.standard_normal((512, 512, 1), np.float32) * 0.7)
        self.box_mask = box_mask()

    def _chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def _factor(self, spread: float) -> float:
        return math.exp(self.rng.normal(0, spread))

    def _size(self, spread: float) -> np.ndarray:
        return TARGET * np.exp(self.rng.normal(0, spread) + self.rng.normal(0, 0.6 * spread, 2))

    def _away(self, least: float, most: float) -> np.ndarray:
        return _turn(self.rng.uniform(0, math.tau))[0] * self.rng.uniform(least, most)

    def _any_poses(self) -> list[Sprite]:
        return self.objects[self.rng.integers(len(self.objects))]

    def _scenery(self, busy: bool) -> Scenery:
        choice, zoom = self.busy if busy else self.calm, self._factor(0.35)
        linear = np.diag([zoom * self._factor(0.25), zoom * self._factor(0.25)]) @ _turn(self.rng.normal(0, 0.4))
        return Scenery(choice[self.rng.integers(len(choice))], linear, self.rng.uniform(30, BACKDROP - 30, 2))

    def _stranger(self, at: np.ndarray, side: int, zoom: float) -> np.ndarray:
        linear = _turn(self.rng.uniform(0, math.tau)) * zoom * TARGET / (0.7 * SPRITE)
        return _layer(self._any_poses()[0], linear, at, side)

    def _cover(self, centre: np.ndarray, side: int) -> np.ndarray:
        """A layer with an object, a pole, twigs or a wall."""
        rng = self.rng
        if self._chance(0.45):
            return self._stranger(centre + rng.normal(0, 9, 2), side, 1.2 * self._factor(0.3))
        opacity = np.zeros((side, side), np.uint8)
        twigs = self._chance(0.35)
        for _ in range(rng.integers(3, 12) if twigs else 1):
            width = 1 if twigs else int(np.exp(rng.uniform(0.7, 3.9)))
            along, through = self._away(90, 90), centre + rng.normal(0, 8 + width / 2, 2)
            ends = np.array([through - along, through + along], np.int32)
            cv2.polylines(opacity, [ends], False, 255, width, cv2.LINE_AA)
        paint = cv2.cvtColor(self._scenery(False).shown(centre, side), cv2.COLOR_BGR2BGRA)
        return cv2.multiply(paint, cv2.merge([opacity] * 4), scale=1 / 255)

    def _optics(self, fill: float) -> Optics:
        rng = self.rng
        saturation = 0 if self._chance(0.1) else rng.uniform(0.5, 1.3)
        mix = (saturation * np.eye(3) + (1 - saturation) / 3)[rng.permutation(3) if self._chance(0.3) else slice(3)]
        contrast = rng.uniform(0.2, 0.7) if self._chance(0.25) else rng.uniform(0.8, 1.2)
        tint = np.column_stack([mix * contrast, np.full(3, rng.uniform(0, 220) * max(1 - contrast, 0))])
        blur = rng.uniform(0.9, 2.6) * fill if self._chance(0.3) else rng.uniform(0.3, 0.7)
        return Optics(tint, blur, rng.uniform(0.3, 2.1) ** 2, self._chance(0.5), max(rng.uniform(-1.5, 0.8), 0))

    def _relit(self, optics: Optics, spread: float) -> Optics:
        gains = self._factor(spread) * np.exp(self.rng.normal(0, spread / 5, (3, 1)))
        grey = np.ptp(optics.tint[:, 0]) == 0
        return optics._replace(tint=optics.tint * (gains[0] if grey else gains), blur=optics.blur * self._factor(0.3))

    def _develop(self, image: np.ndarray, optics: Optics) -> np.ndarray:
        side = len(image)
        top, left = self.rng.integers(0, 512 - side, 2)
        grain = self.noise[top : top + side, left : left + side]
        exposed = cv2.scaleAdd(grain, optics.noise, cv2.transform(image.astype(np.float32), optics.tint))
        soft = cv2.GaussianBlur(exposed, (2 * int(2 * optics.blur + 1) + 1,) * 2, optics.blur)
        if optics.chroma_blur or optics.sharpening:  # what video cameras and codecs do
            detail = soft - cv2.blur(soft, (2 * int(1.2 * optics.blur + 1) + 1,) * 2)
            change = (optics.sharpening + optics.chroma_blur) / 3 - optics.chroma_blur * np.eye(3)
            soft = soft + cv2.transform(detail, change)
        return cv2.convertScaleAbs(np.maximum(soft, 0))

    def _changed(self, subject: Subject, shapes: list[Sprite], fixed: bool, much: bool) -> Subject:
        """The same object, a moment or a long while away."""
        rng, scenery = self.rng, subject.scenery
        roll = _turn(rng.normal(0, (0.3 if self._chance(0.75) else 1.2) if much and not fixed else 0.08))
        if fixed:
            scenery = scenery._replace(linear=roll @ scenery.linear)
        elif self._chance(0.3 if much else 0.8):
            scenery = scenery._replace(spot=scenery.spot + rng.normal(0, 30 if much else 12, 2))
        else:
            scenery = self._scenery(self._chance(0.4))
        sprite = (
            shapes[rng.integers(POSES)] if subject.sprite and self._chance(0.8 if much else 0.4) else subject.sprite
        )
        return replace(subject, sprite=sprite, pose=roll @ subject.pose, scenery=scenery)

    def _staged(
        self, subject: Subject, at: np.ndarray, size: np.ndarray, side: int, fixed: bool
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """The backdrop, and the layers that move with the object: its own is last."""
        zoom = np.diag(size / TARGET)
        scenery = subject.scenery._replace(linear=zoom @ subject.scenery.linear) if fixed else subject.scenery
        layers = []
        if subject.carrier and self._chance(0.9):
            sprite, linear, offset = subject.carrier
            layers.append(_layer(sprite, zoom @ linear, at + zoom @ offset, side))
        if subject.sprite:
            layers.append(_layer(subject.sprite, subject.pose, at, side, size))
        return scenery.shown(at, side), layers

    def _template(
        self, subject: Subject, offset: np.ndarray, size: np.ndarray, fixed: bool, optics: Optics, covered: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """A template window, and the palette that the tracker would take from it."""
        at = TEMPLATE // 2 + offset
        image, layers = self._staged(subject, at, size, TEMPLATE, fixed)
        outline = layers[-1][..., 3] * np.float32(1 / 255) if subject.sprite else self.box_mask
        if self._chance(0.12):
            layers.insert(0, self._stranger(at + self._away(16, 30), TEMPLATE, self._factor(0.3)))
        if self._chance(covered):
            layers.append(self._cover(at, TEMPLATE))
        gain = self._factor(0.4 if self._chance(0.15) else 0.08)
        for layer in layers:
            image = _over(image, layer, gain)
        image = self._develop(image, optics)
        return image, palette(image, outline + (0.01, 0.01, 0.15, 30)[self.rng.integers(4)] * self.box_mask)

    def _window(
        self, subject: Subject, centre: np.ndarray, size: np.ndarray, fixed: bool, optics: Optics
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A window, its motion cues, and the object's visible pixels: none if too little of it shows."""
        rng, still = self.rng, np.zeros(2)
        image, own = self._staged(subject, centre, size, WINDOW, fixed)
        mask = np.zeros((WINDOW, WINDOW), np.float32)
        if subject.sprite is None:
            cv2.ellipse(mask, (centre.tolist(), (size * 1.1).tolist(), 0), 1, -1)
        elif self._chance(0.86):
            mask = own[-1][..., 3] * np.float32(1 / 255)
        else:
            own = []
        travel = still if fixed or self._chance(0.15) else self._away(1, 1) * 2 * self._factor(0.9)
        layers = [(layer, travel) for layer in own]
        for _ in range((0, 0, 0, 1, 1, 2)[rng.integers(6)]):
            stranger = self._stranger(rng.uniform(0, WINDOW, 2), WINDOW, self._factor(0.4) * size.mean() / TARGET)
            layers.insert(0, (stranger, self._away(0, 5) if self._chance(0.4) else still))
        if self._chance(0.25):
            layers.append((self._cover(centre, WINDOW), self._away(0, 4) if self._chance(0.3) else still))
            left = mask * (1 - layers[-1][0][..., 3] * np.float32(1 / 255))
            mask = left * (left.sum() > 0.3 * mask.sum())
        now = before = image
        for layer, step in layers:
            now, before = _over(now, layer), _over(before, layer if step is still else _moved(layer, step))
        now = self._develop(now, optics)
        if self._chance(0.2):
            return now, motion_cues(halved(now), None), mask
        # The backdrop is never aligned exactly, and on a plain one the alignment follows the object instead.
        slip = -travel if self._chance(0.15) else rng.normal(0, 0.25 * self._factor(1), 2)
        middle = np.full(2, WINDOW / 2)
        before = _warp(
            before, np.eye(2) + rng.normal(0, 0.006 * self._factor(0.8), (2, 2)), middle, middle + slip, WINDOW
        )
        earlier = halved(self._develop(before, optics._replace(blur=optics.blur * self._factor(0.15))))
        earlier[: int(rng.exponential(1.5))] = earlier[:, : int(rng.exponential(1.5))] = -1
        return now, motion_cues(halved(now), earlier), mask

    def draw(self) -> Example:
        rng, shapes = self.rng, self._any_poses()
        patch = self._chance(0.09)
        fixed = patch or self._chance(0.05)  # the scenery moves with it
        loose = not patch and self._chance(0.2)  # a loose box, or a speck that is too small to fill a template
        fill = rng.uniform(0.2, 0.9) * np.exp(rng.normal(0, 0.15, 2)) if loose else np.ones(2)
        optics = self._optics(fill.mean())
        carrier = None
        if not loose and self._chance(0.18):
            carrier = self._any_poses()[0], _turn(rng.uniform(0, math.tau)) * rng.uniform(0.8, 1.5), self._away(0, 24)
        pose = _turn(rng.integers(4) * math.pi / 2 + rng.normal(0, 0.3))
        scenery = self._scenery(patch or self._chance(0.2 if loose else 0.45))
        recent = Subject(None if patch else shapes[rng.integers(POSES)], pose, scenery, carrier)

        fresh = self._chance(0.4 if loose else 0.12)  # just selected: both templates are the same
        first = recent if fresh else self._changed(recent, shapes, fixed, much=True)
        if not fresh and not fixed and self._chance(0.1):  # it has turned into something else since
            first = replace(first, sprite=self._any_poses()[0])
        slack = 2 if loose else 0.2 if patch else 0.6
        first_optics = self._relit(optics, 0.3 if not fresh and self._chance(0.4) else 0.05)
        first_image, colours = self._template(
            first, rng.normal(0, slack, 2), self._size(0.02 if patch else 0.04) * fill, fixed, first_optics, 0.06
        )
        recent_image = first_image
        if not fresh:
            astray = not fixed and self._chance(0.05)
            shown = replace(recent, sprite=self._any_poses()[0]) if astray else recent
            recent_image, recent_colours = self._template(
                shown, rng.normal(0, 1.8, 2), self._size(0.13) * fill, fixed, optics, 0.15
            )
            colours = 0.3 * colours + 0.7 * recent_colours

        size = np.minimum(self._size(0.17) * fill ** (rng.random() if self._chance(0.3) else 1), 44)
        centre = rng.uniform(10, WINDOW - 12, 2)
        later = self._changed(recent, shapes, fixed, much=self._chance(0.3))
        lighting = self._relit(optics, 0.3 if self._chance(0.12) else 0.04)
        window, motion, mask = self._window(later, centre, size, fixed, lighting)
        half = cv2.resize(mask, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        box = np.array([*centre, *size, half.any()], np.float32)
        return Example(
            cues(first_image, colours), cues(recent_image, colours), cues(window, colours), motion, half, box
        )
