"""Automatic acquisition, for what is too quick to box by hand."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from tracker.bayer import Bayer
from tracker.boxes import Box, numbers, visible_part
from tracker.guesses import Guess, objects_at
from tracker.movers import Movers, is_setting_off, is_steady, mapped
from tracker.slices import Slices, finish
from tracker.view import View

_SIGHTINGS = 6  # in a row, before a mover is believed
_LONGEST_TRAIL = 40
_LEAST_TRAVEL = 5  # searched pixels
_STEADY = 0.33  # most straying, and longest stride, as shares of the distance covered: leaves and flags fail this
_GAP = 8  # searched pixels between two parts of one mover, beyond its length so far
_CARRIED = 0.4  # of the parent's speed
_DISTINCT = 0.2  # the weight of a guess that is an object in its own right
_UNCLEAR = 2  # frames before a mover that could not be made out is measured again
_LAUNCHING, _STANDING = 25, 1.0  # frames for which a lost parent that stood or rose may be a launch; pixels a frame
_RETRY = 15  # frames before a mover of the wrong size is measured again

Wanted = Callable[[tuple[float, float], tuple[float, float]], bool]


@dataclass
class _Trail:
    box: Box
    from_parent: bool
    world: list[np.ndarray] = field(default_factory=list)  # places against the background
    relative: list[np.ndarray] = field(default_factory=list)  # ... and against the parent, if there is one
    pictured: list[np.ndarray] = field(default_factory=list)  # ... and in the picture
    unseen: int = 0
    resting: int = 0

    @property
    def velocity(self) -> np.ndarray:
        recent = self.world[-4:]
        return (recent[-1] - recent[0]) / max(len(recent) - 1, 1)


class Acquirer:
    """Finds the first thing that travels against the background, or that separates from a tracked parent.

    `region` is (x, y, w, h) and `size_px` bounds the longer side. `direction` is in degrees, 0 to the right and 90 up,
    give or take `tolerance`: against the background, or against the parent when there is one.
    """

    def __init__(
        self,
        region: Sequence[float] | None = None,
        size_px: Sequence[float] | None = None,
        direction: float | None = None,
        tolerance: float = 45,
    ) -> None:
        self._region = None if region is None else visible_part(region, 2**20, 2**20, "the region")
        self._smallest, self._largest = numbers((0, 2**20) if size_px is None else size_px, "size_px", "min, max")
        if not 0 <= self._smallest <= self._largest or self._largest == 0:
            raise ValueError(f"size_px must be the smallest and then the largest size, not {size_px}")
        self._direction, self._tolerance = numbers((direction or 0, tolerance), "the direction", "degrees, tolerance")
        if not 0 < self._tolerance <= 180:
            raise ValueError(f"the tolerance must be above 0 and at most 180 degrees, not {tolerance}")
        if direction is None:
            self._tolerance = 180
        self._movers = Movers()
        self._trails: list[_Trail] = []
        self._parent: Box | None = None
        self._drift, self._unseen = np.zeros(2), 0  # the parent's speed against the background; frames

    def update(
        self,
        image: np.ndarray,
        *,
        bayer: Bayer | None = None,
        shift: Sequence[float] = (0, 0),
        parent: Sequence[float] | None = None,
    ) -> Box | None:
        """`shift` is roughly how far the background has moved since the last frame, in pixels.

        Once a `parent` has been given, only what separates from it counts. While it is out of sight only a launch does.
        """
        measuring = self.watch(View(image, bayer), numbers(shift, "the shift", "x, y"), parent)
        return finish(measuring) if measuring else None

    @property
    def has_parent(self) -> bool:
        return self._parent is not None

    def watch(
        self, view: View, moved: np.ndarray, parent: Sequence[float] | None, wanted: Wanted | None = None
    ) -> Slices[Box | None] | None:
        """The quick part of `update`. For a convincing mover it returns the slow part, which measures it.

        `wanted` judges a mover by its centre, and by its velocity against the background in pixels a frame.
        """
        if parent is not None:
            box = Box(*numbers(parent, "the parent", "x, y, width, height"))
            if self._parent and not self._unseen:
                self._drift += 0.2 * (np.subtract(box.centre, self._parent.centre) - moved - self._drift)
            self._parent = box
        self._unseen = self._unseen + 1 if self._parent and parent is None else 0
        ignored = _padded(self._parent) if self._parent and not self._unseen else None
        blobs = self._movers.update(view, self._searched(view), moved, ignored)
        if self._unseen > _LAUNCHING * (np.hypot(*self._drift) < _STANDING or _rises(self._drift)):
            self._trails = []
            return None
        self._extend_trails([blob for blob in blobs if not self._region or self._region.contains(blob.centre)])
        for trail in self._trails:
            if not trail.unseen and not trail.resting and self._convinces(trail) and self._suits(trail, wanted):
                return self._measure(view, trail, blobs)
        return None

    def _searched(self, view: View) -> Box:
        region = visible_part(self._region or (0, 0, *view.size), view.width, view.height, "the region")
        if self._parent is None or self._region:
            return region
        side = 4 * max(self._parent.w, self._parent.h) + 200
        return visible_part(
            Box.around(np.clip(self._parent.centre, 0, view.size), (side, side)), view.width, view.height
        )

    def _extend_trails(self, blobs: list[Box]) -> None:
        resolution = self._movers.resolution
        places = list(mapped(self._movers.to_world, np.array([blob.centre for blob in blobs]).reshape(-1, 2)))
        for trail in self._trails:  # the oldest choose first
            trail.unseen, trail.resting = trail.unseen + 1, max(trail.resting - 1, 0)
            expected = trail.world[-1] + trail.velocity * trail.unseen
            slack = 40 * resolution if len(trail.world) == 1 else 3 * resolution + 0.4 * np.hypot(*trail.velocity)
            misses = [math.dist(expected, place) for place in places]
            if misses and min(misses) < slack + 0.4 * max(trail.box[2:]):
                nearest = int(np.argmin(misses))
                self._add(trail, blobs.pop(nearest), places.pop(nearest))
        self._trails = [trail for trail in self._trails if trail.unseen < min(len(trail.world), 3)]
        for blob, place in zip(blobs, places, strict=True):
            self._trails.append(_Trail(blob, self._parent is not None and _gap(self._parent, blob) < 1 + self._unseen))
            self._add(self._trails[-1], blob, place)

    def _add(self, trail: _Trail, blob: Box, place: np.ndarray) -> None:
        relative = np.subtract(blob.centre, self._parent.centre) if self._parent else place
        trail.box, trail.unseen = blob, 0
        for places, latest in ((trail.world, place), (trail.relative, relative), (trail.pictured, blob.centre)):
            places[:] = *places[-_LONGEST_TRAIL:], np.asarray(latest)

    def _convinces(self, trail: _Trail) -> bool:
        if len(trail.world) < _SIGHTINGS:
            return False
        if self._parent and math.dist(trail.pictured[0], trail.pictured[-1]) < _LEAST_TRAVEL:
            return False  # dust, which seems to fly while the head turns
        if self._is_launch(trail) or not self._parent:
            least = _LEAST_TRAVEL * self._movers.resolution
            travels = is_steady(trail.world, least, _STEADY) or is_setting_off(trail.world, least, _STEADY / 2)
        else:
            travels = not self._unseen and self._separates(trail, self._parent)
        right, down = trail.relative[-1] - trail.relative[0]
        off = (math.degrees(math.atan2(-down, right)) - self._direction + 180) % 360 - 180
        return travels and abs(off) <= self._tolerance

    def _is_launch(self, trail: _Trail) -> bool:
        """Whether it climbs away from a parent that was only a piece of it, or its pad."""
        if not (self._parent and trail.from_parent):
            return False
        own, relative = trail.world[-1] - trail.world[0], trail.relative[-1] - trail.relative[0]
        outruns = self._unseen or (relative @ own > own @ own / 2 and trail.relative[-1][1] < -self._parent.h / 2)
        return bool(outruns and _rises(own) and -own[1] > max(trail.box.w, 3 * _LEAST_TRAVEL))

    def _separates(self, trail: _Trail, parent: Box) -> bool:
        least = _LEAST_TRAVEL * self._movers.resolution
        own, relative = trail.world[-1] - trail.world[0], trail.relative[-1] - trail.relative[0]
        strides = np.diff(trail.world[-_SIGHTINGS:], axis=0)
        return bool(
            trail.from_parent
            and all(is_steady(places, least, _STEADY) for places in (trail.world, trail.relative))
            and np.hypot(*trail.relative[-1]) > np.hypot(*trail.relative[0])
            # A trail that hops from leaf to leaf may go straight, but it jerks.
            and np.median(np.hypot(*np.diff(strides, axis=0).T)) < _STEADY * np.hypot(*strides.T).mean() + 0.6 * least
            # What is let go keeps much of the parent's speed. Smoke hangs in the air.
            and own @ (own - relative) > _CARRIED * (own - relative) @ (own - relative) - _LEAST_TRAVEL**2
            # Until it is clear of the parent, part of it is still masked.
            and _gap(_padded(parent), trail.box) > 0.03
        )

    def _suits(self, trail: _Trail, wanted: Wanted | None) -> bool:
        if not wanted:
            return True
        if not any(_glides(places) for places in np.transpose(trail.pictured)):
            return False  # dust goes with any course that the head follows
        recent = trail.world[-2 * _SIGHTINGS :]
        right, down = np.linalg.solve(self._movers.to_world[:2, :2], (recent[-1] - recent[0]) / (len(recent) - 1))
        return wanted(trail.box.centre, (right, down))

    def _measure(self, view: View, trail: _Trail, blobs: list[Box]) -> Slices[Box | None]:
        """Only the edges of a slow mover change, so the object may be much larger than its blob."""
        blob, trail.resting = trail.box, _RETRY
        length = max(blob[2:])
        if self._parent and not self._is_launch(trail):
            guesses = yield from objects_at(view, np.array(blob.centre), 0.6 * length, 1.3 * length)
        else:
            heading = np.linalg.solve(self._movers.to_world[:2, :2], trail.world[-1] - trail.world[0])
            front, depth = _front(blob, blobs, heading / np.hypot(*heading), self._movers.resolution)
            guesses = yield from objects_at(view, front, max(0.3 * length, 5), 6 * length + np.hypot(*depth), depth)
        box = guesses[0].box if guesses else blob
        if _rises(trail.world[-1] - trail.world[0]):
            box = next((each.box for each in guesses[1:] if _tops_its_smoke(each, guesses[0])), box)
        # It may be the end of a flame or of smoke. With nothing to lose, it is taken in the end.
        if not (guesses and guesses[0].weight > _DISTINCT) and (self._parent or len(trail.world) < 2 * _SIGHTINGS):
            trail.resting = _UNCLEAR
            return None
        clearance = min(box.x, box.y, view.width - box.x - box.w, view.height - box.y - box.h)
        if clearance < min(2 * max(box[2:]), 30) and len(trail.world) < _LONGEST_TRAIL:
            trail.resting = _UNCLEAR  # the rest of it may be outside the frame yet
            return None
        return box if self._smallest <= max(box.w, box.h) <= self._largest else None


def _front(blob: Box, blobs: list[Box], heading: np.ndarray, resolution: int) -> tuple[np.ndarray, np.ndarray]:
    """The leading end of the string of blobs that this one is in, and the way from there to the string's middle.

    A rocket shows as several: nose, markings, fins, flame and smoke.
    """
    across = np.array([-heading[1], heading[0]])
    boxes = np.array(blobs)
    places = boxes[:, :2] + boxes[:, 2:] / 2 - blob.centre
    along, reach = places @ heading, boxes[:, 2:] @ np.abs(heading) / 2
    in_line = np.abs(places @ across) < np.abs(across) @ blob[2:] / 2 + 2 * resolution + 0.1 * np.abs(along)
    first, last, leader = 0.0, 0.0, 0.0
    for n in np.argsort(np.abs(along)):
        gap = max(along[n] - reach[n] - first, last - along[n] - reach[n])
        if in_line[n] and gap < _GAP * resolution + (first - last):
            leader = places[n] @ across if along[n] + reach[n] > first else leader
            first, last = max(first, along[n] + reach[n]), min(last, along[n] - reach[n])
    return blob.centre + first * heading + leader * across, (last - first) / 2 * heading


def _tops_its_smoke(rocket: Guess, plume: Guess) -> bool:
    slim = rocket.box.h > 1.7 * rocket.box.w
    on_top = plume.box.contains(rocket.box.centre) and rocket.box.centre[1] < plume.box.centre[1] - 0.15 * plume.box.h
    return (
        slim
        and on_top
        and rocket.box.w < 0.6 * plume.box.w
        and rocket.box.h > 0.3 * plume.box.h
        and rocket.weight > 0.2 * plume.weight
    )


def _glides(places: np.ndarray) -> bool:
    """Whether it passes through several places, where the blob of a speck only trembles, or hops between two."""
    return len(set(places)) > 4 and bool(np.ptp(np.percentile(places, (20, 80))) >= _LEAST_TRAVEL)


def _rises(motion: np.ndarray) -> bool:
    return bool(-motion[1] > abs(motion[0]))


def _padded(box: Box) -> Box:
    return Box.around(box.centre, np.array(box[2:]) + 0.12 * max(box[2:]) + 6)


def _gap(parent: Box, other: Box) -> float:
    """The clear space between two boxes, in lengths of the parent."""
    apart = np.abs(np.subtract(other.centre, parent.centre)) - np.add(other[2:], parent[2:]) / 2
    return float(apart.max() / max(*parent[2:], 30))
