"""Training examples for the tracker's net: two templates of an object, and a later window that may hold it."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np
from tracker_layers import extent_of, lit, moved, over, placed, turn, warp
from tracker_optics import Optics, shows
from tracker_props import Props, Scenery, Trail
from tracker_scenery import POSES, Sprite
from tracker_solids import PLUME

from tracker.cues import POINTED, TARGET, TEMPLATE, box_mask, cues, halved, motion_cues, palette, pointed_cues

WINDOW = 64
_BOX_MASK = box_mask()


class Example(NamedTuple):
    first: np.ndarray  # cues of the template that the operator boxed
    recent: np.ndarray  # ... and of one that the tracker took itself, so it may be off
    window: np.ndarray
    motion: np.ndarray
    mask: np.ndarray  # the object's visible pixels, at half resolution
    box: np.ndarray  # centre x, centre y, width, height, and 1 if the object can be seen


@dataclass(frozen=True)
class Subject:
    """The object at one moment. With no sprite, it is a piece of the scenery with no outline of its own."""

    sprite: Sprite | None
    pose: np.ndarray
    scenery: Scenery
    carrier: tuple[Sprite, np.ndarray, np.ndarray] | None  # something larger that it is part of: map and offset
    light: float = 1.0  # on the object alone: far below 1, it is a silhouette
    opacity: float = 1.0  # in haze, or as a speck
    trail: Trail | None = None

    @property
    def burning(self) -> bool:
        return bool(self.trail and self.trail.burning)


def _trailing(subject: Subject, at: np.ndarray, size: np.ndarray, side: int) -> np.ndarray:
    """The plume, from the object's tail."""
    assert subject.sprite and subject.trail
    image, width, length, _ = subject.trail
    hull = subject.sprite.hull
    stretch = size / extent_of(subject.sprite, subject.pose)
    tail = hull[hull[:, 1] > hull[:, 1].max() - 2].mean(0) - (hull.min(0) + hull.max(0)) / 2
    back = stretch * (subject.pose @ tail)
    along = back / (np.hypot(*back) + 1e-6)
    across = np.array([along[1], -along[0]])
    linear = np.column_stack([across * width * (np.abs(across) @ size) / 12, along * length * size.max() / 48])
    return warp(image, linear + 1e-3 * np.eye(2), np.array([PLUME[0] / 2, 0]), at + back, side)


class Examples(Props):
    def _size(self, spread: float) -> np.ndarray:
        return TARGET * np.exp(self.rng.normal(0, spread) + self.rng.normal(0, 0.6 * spread, 2))

    def _changed(self, subject: Subject, sprite: Sprite, fixed: bool, much: bool) -> Subject:
        """The same object, a moment or a long while away."""
        rng, scenery = self.rng, subject.scenery
        roll = turn(rng.normal(0, (0.3 if self._chance(0.8) else 1.2) if much and not fixed else 0.08))
        if fixed:
            return replace(subject, pose=roll @ subject.pose, scenery=scenery._replace(linear=roll @ scenery.linear))
        if self._chance(0.3 if much else 0.8):
            scenery = scenery._replace(spot=scenery.spot + rng.normal(0, 30 if much else 12, 2))
        else:
            scenery = self._scenery(self._chance(0.35))
        light = np.clip(subject.light * self._factor(0.9 if much and self._chance(0.5) else 0.1), 0.08, 2.5)
        if sprite.rocket and self._chance(0.3 if much else 0.1):  # from floodlit to a silhouette, or back
            light = rng.uniform(0.1, 0.5) if subject.light > 0.6 else rng.uniform(0.8, 2)
        opacity = np.clip(
            subject.opacity * self._factor(0.5 if much and self._chance(0.4) else 0.1), min(subject.opacity, 0.2) / 2, 1
        )
        trail = subject.trail
        if sprite.rocket:
            roll = turn(rng.normal(0, 0.06))
            trail = trail if not much else self._any_trail(self._chance(0.85)) if self._chance(0.6) else None
        return Subject(sprite, roll @ subject.pose, scenery, subject.carrier, light, opacity, trail)

    def _staged(
        self, subject: Subject, at: np.ndarray, size: np.ndarray, side: int, fixed: bool
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """The backdrop, and the layers that move with the object: its own is last."""
        zoom = np.diag(size / TARGET)
        scenery = subject.scenery._replace(linear=zoom @ subject.scenery.linear) if fixed else subject.scenery
        layers = []
        if subject.carrier and self._chance(0.9):
            sprite, linear, offset = subject.carrier
            layers.append(placed(sprite, zoom @ linear, at + zoom @ offset, side))
        if subject.trail:
            layers.append(_trailing(subject, at, size, side))
        if subject.sprite:
            layers.append(placed(subject.sprite, subject.pose, at, side, size))
        return scenery.shown(at, side), layers

    def _template(
        self, subject: Subject, offset: np.ndarray, size: np.ndarray, fixed: bool, optics: Optics, covered: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """A template window, and the palette that the tracker would take from it."""
        at = TEMPLATE // 2 + offset
        image, layers = self._staged(subject, at, size, TEMPLATE, fixed)
        outline = layers[-1][..., 3] * np.float32(1 / 255) if subject.sprite else _BOX_MASK
        layers[-1:] = [lit(layer, subject.light, subject.opacity) for layer in layers[-1:]]
        if self._chance(0.12):
            layers.insert(0, self._stranger(at + self._away(16, 30), TEMPLATE, self._factor(0.3)))
        if self._chance(covered):
            layers.append(self._cover(at, TEMPLATE))
        for layer in layers:
            image = over(image, layer)
        image = self._develop(image, optics)
        return image, palette(image, outline + (0.01, 0.01, 0.15, 30)[self.rng.integers(4)] * _BOX_MASK)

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
            own[-1] = lit(own[-1], subject.light, subject.opacity)
            mask *= subject.burning or shows(image, own[-1], optics)
        else:
            own = []
            if self._chance(0.6 if subject.sprite.rocket else 0.05):  # only its smoke is left
                smoke = replace(subject, trail=self._any_trail(False))
                image = over(image, _trailing(smoke, centre - (0, rng.uniform(0, 40)), size, WINDOW))
        travel = still if fixed or self._chance(0.15) else self._away(1, 1) * 2 * self._factor(0.9)
        if not fixed and self._chance(0.12):  # the camera follows it so fast that the backdrop smears
            travel = self._away(4, 20)
            image = cv2.blur(image, (2 * (np.abs(travel) * rng.uniform(0, 0.5)).astype(int) + 1).tolist())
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
            now, before = over(now, layer), over(before, layer if step is still else moved(layer, step))
        now = self._develop(now, optics)
        if self._chance(0.06):  # the frame's edge repeats outwards
            edge = max(int(centre[0] - size[0] * rng.uniform(0.3, 1.2)), 0)
            now[:, :edge] = now[:, edge, None]
            return now, motion_cues(halved(now), None), mask
        if self._chance(0.17):
            return now, motion_cues(halved(now), None), mask
        # The backdrop is never aligned exactly, and on a plain one the alignment follows the object instead.
        slip = -travel if self._chance(0.15) else rng.normal(0, 0.25 * self._factor(1), 2)
        middle = np.full(2, WINDOW / 2)
        before = warp(
            before, np.eye(2) + rng.normal(0, 0.006 * self._factor(0.8), (2, 2)), middle, middle + slip, WINDOW
        )
        earlier = halved(self._develop(before, optics._replace(blur=optics.blur * self._factor(0.15))))
        earlier[: int(rng.exponential(1.5))] = earlier[:, : int(rng.exponential(1.5))] = -1
        return now, motion_cues(halved(now), earlier), mask

    def _subject(self, sprite: Sprite | None, busy: bool, part: bool) -> Subject:
        rng, carrier, trail = self.rng, None, None
        if part:
            carrier = self._any_poses()[0], turn(rng.uniform(0, math.tau)) * rng.uniform(0.8, 1.5), self._away(0, 24)
        pose = turn(rng.normal(0, 0.25) + (rng.integers(4) * math.pi / 2 if self._chance(0.3) else 0))
        if sprite and sprite.rocket:
            pose, carrier = turn(rng.normal(0, 0.05 if self._chance(0.7) else 0.7)), None
        if sprite and self._chance(0.55 if sprite.rocket else 0.05):
            trail = self._any_trail(sprite.rocket)
        opacity = rng.uniform(0.25, 1) if not busy and self._chance(0.25) else 1.0
        return Subject(sprite, pose, self._scenery(busy), carrier, self._factor(0.25), opacity, trail)

    def _faint(self, subject: Subject, optics: Optics) -> tuple[Subject, Optics]:
        """A speck of a few grey levels, on a sky that a codec has wiped clean."""
        rng, scenery = self.rng, subject.scenery
        sky = scenery._replace(image=self.clear[rng.integers(len(self.clear))])
        clean = optics._replace(noise=rng.uniform(0, 0.7), blur=rng.uniform(0.6, 1.8), quality=0, sharpening=0)
        return replace(subject, scenery=sky, opacity=rng.uniform(0.08, 0.45)), clean

    def draw(self) -> Example:
        return self._pointed_at() if self._chance(0.17) else self._followed()

    def _pointed_at(self) -> Example:
        """A click, with no template. The object counts only in a window that shows it at about the right size."""
        rng = self.rng
        sprite = self._any_poses()[rng.integers(POSES)]
        subject = self._subject(sprite, self._chance(0.45), False)
        subject = replace(subject, trail=subject.trail if self._chance(0.4) else None)
        misfit = rng.normal(0, 0.3) if self._chance(0.55) else rng.uniform(-2.2, 1.5)
        extent = extent_of(sprite, subject.pose)
        size = POINTED * math.exp(misfit) * extent / extent.max()
        optics = self._optics(1)
        miss = rng.normal(0, 0.14, 2) * size + rng.normal(0, 0.7, 2)
        if misfit < 0.6 and self._chance(0.2):  # a speck, which a hand misses by more than its size
            optics = optics._replace(pixel=rng.uniform(2.5, 6), blur=rng.uniform(1, 4))
            miss = rng.normal(0, 8, 2).clip(-19, 19)
            if self._chance(0.4):
                subject, clean = self._faint(subject, optics)
                optics = clean._replace(blur=optics.blur)
        centre = (WINDOW - 1) / 2 + miss
        window, _, mask = self._window(subject, centre, size, False, optics)
        half = cv2.resize(mask, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        seen = half.any() * math.exp(-((misfit / 0.4) ** 4))
        shown, marker = pointed_cues(window)
        blank = np.zeros((TEMPLATE, TEMPLATE, shown.shape[2]), np.float32)
        return Example(blank, blank, shown, marker, half, np.array([*centre, *size, seen], np.float32))

    def _followed(self) -> Example:
        rng, shapes = self.rng, self._any_poses()
        early, middle, late = (shapes[n] for n in np.sort(rng.integers(POSES, size=3)))
        patch = self._chance(0.07)
        fixed = patch or self._chance(0.04)  # the scenery moves with it
        loose = not patch and self._chance(0.3)  # a loose box, or a speck that is too small to fill a template
        fill = rng.uniform(0.15, 0.9) * np.exp(rng.normal(0, 0.15, 2)) if loose else np.ones(2)
        optics = self._optics(fill.mean())
        busy = patch or self._chance(0.45 * fill.mean())
        recent = self._subject(None if patch else middle, busy, not loose and self._chance(0.12))
        faint = loose and self._chance(0.3)
        if faint:
            recent, optics = self._faint(recent, optics)
        if not patch:  # a window stretches a thin object only so far, and the scenery with it
            extent = extent_of(middle, recent.pose)
            spanned = np.maximum(extent, extent.max() / 4)
            fill, stretch = fill * extent / spanned, np.diag(np.sqrt(spanned.prod()) / spanned)
            recent = replace(recent, scenery=recent.scenery._replace(linear=stretch @ recent.scenery.linear))

        fresh = self._chance(0.4 if loose else 0.12)  # just selected: both templates are the same
        first = recent if fresh else self._changed(recent, early, fixed, much=True)
        if not fresh and not fixed and self._chance(0.1):  # it has turned into something else since
            first = replace(first, sprite=self._any_poses()[0])
        slack = 2 if loose else 0.2 if patch else 0.6
        first_optics = self._relit(optics, 0.3 if not fresh and self._chance(0.4) else 0.05)
        first_image, colours = self._template(
            first, rng.normal(0, slack, 2), self._size(0.02 if patch else 0.04) * fill, fixed, first_optics, 0.06
        )
        recent_image = first_image
        if not fresh:
            astray = not fixed and self._chance(0.04)
            shown = replace(recent, sprite=self._any_poses()[0]) if astray else recent
            recent_image, recent_colours = self._template(
                shown, rng.normal(0, 1.8, 2), self._size(0.13) * fill, fixed, optics, 0.12
            )
            colours = 0.2 * colours + 0.8 * recent_colours

        spread = 0.35 if self._chance(0.12) else 0.16
        size = np.minimum(self._size(spread) * fill ** (rng.random() if self._chance(0.25) else 1), 44)
        centre = rng.uniform(10, WINDOW - 12, 2)
        later = self._changed(recent, late if self._chance(0.6) else middle, fixed, much=self._chance(0.35))
        if faint:
            later = replace(later, scenery=recent.scenery, opacity=min(recent.opacity * self._factor(0.5), 1))
        if later.sprite and self._chance(0.6):  # its box changes with its pose, before the tracker knows
            reshaped = extent_of(later.sprite, later.pose) / later.sprite.zoom / (extent / middle.zoom)
            size = np.minimum(size * reshaped.clip(0.3, 2), 46)
        if later.burning and self._chance(0.3):
            later = replace(later, opacity=rng.uniform(0, 0.4), light=1.0)  # little but its flame shows
        lighting = self._relit(optics, 0.3 if self._chance(0.12) else 0.04)
        window, motion, mask = self._window(later, centre, size, fixed, lighting)
        half = cv2.resize(mask, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        box = np.array([*centre, *size, half.any()], np.float32)
        return Example(
            cues(first_image, colours), cues(recent_image, colours), cues(window, colours), motion, half, box
        )
