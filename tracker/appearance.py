"""What the target looks like, and where a frame shows something like it."""

from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from tracker.backdrop import Backdrop
from tracker.compiling import compiled
from tracker.cues import POINTED, TARGET, TEMPLATE, box_mask, cues, halved, motion_cues, palette, pointed_cues, step_for
from tracker.net import STRIDE, Reading, shipped_net
from tracker.promise import thumbnail
from tracker.view import View

WINDOW, NARROW = 80, 64
_MOST_SIGHTINGS = 4
_FIRST_PALETTE = 0.2  # share of the colours that stays as selected
_BIAS_KEPT = 0.8  # of the first frame's error of size, each time that the look is learned
_FAINTEST = -5.0  # log likelihood ratio


@dataclass(eq=False)
class Sighting:
    """One peak of the likelihood."""

    centre: np.ndarray
    noise: np.ndarray  # one sigma of the centre, in pixels
    size: np.ndarray
    size_noise: float  # one sigma, as a share of the size
    odds: float  # log likelihood ratio against the target being absent
    lean: np.ndarray = field(default_factory=lambda: np.zeros(2))  # from `centre` to the centroid, if that was needed


@dataclass(frozen=True)
class Survey:
    """One window of a frame, as the net read it."""

    centre: np.ndarray
    step: np.ndarray
    reading: Reading
    sightings: list[Sighting]

    @cached_property
    def outline(self) -> np.ndarray:
        return shipped_net().mask(self.reading)

    def lean(self, centre: np.ndarray, size: np.ndarray) -> np.ndarray:
        """From the middle of a box, which hangs on wing tips that come and go, to the steadier centroid in it."""
        block, middle = 2 * self.step, (len(self.outline) - 1) / 2
        place = (centre - self.centre) / block + middle
        return block * _centroid(self.outline, place, 0.6 * size / block + 1)

    def mask(self, centre: np.ndarray, step: np.ndarray, side: int) -> np.ndarray:
        """The target's pixels, laid out like `View.window(centre, step, side)`."""
        mask = self.outline
        scale = step / self.step / 2
        shift = (centre - self.centre) / self.step / 2 + (len(mask) - 1) / 2 - scale * (side - 1) / 2
        matrix = np.array([[scale[0], 0, shift[0]], [0, scale[1], shift[1]]])
        return cv2.warpAffine(mask, matrix, (side, side), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


@compiled
def _peaks(votes: np.ndarray) -> np.ndarray:
    """Pool the cells that vote for the same place. Rows are like votes, but centres are from the middle."""
    side = len(votes)
    peaks, spent = np.zeros((_MOST_SIGHTINGS, 7)), np.zeros((side, side), np.bool_)
    cell = STRIDE / TARGET
    for count in range(_MOST_SIGHTINGS):
        best, row, column = _FAINTEST, -1, -1
        for y in range(side):
            for x in range(side):
                if votes[y, x, 0] > best and not spent[y, x]:
                    best, row, column = votes[y, x, 0], y, x
        if row < 0:
            return peaks[:count]
        total = 0.0
        for y in range(max(row - 2, 0), min(row + 3, side)):
            for x in range(max(column - 2, 0), min(column + 3, side)):
                across = (x - column) * cell + votes[y, x, 1] - votes[row, column, 1]
                down = (y - row) * cell + votes[y, x, 2] - votes[row, column, 2]
                if spent[y, x] or across**2 + down**2 > 0.4**2:
                    continue
                spent[y, x] = True
                weight = np.exp(votes[y, x, 0] - best)
                total += weight
                for part in range(1, 7):
                    peaks[count, part] += weight * votes[y, x, part]
                peaks[count, 1] += weight * ((x + 0.5 - side / 2) * cell + 0.5 / TARGET)
                peaks[count, 2] += weight * ((y + 0.5 - side / 2) * cell + 0.5 / TARGET)
        for part in range(1, 7):
            peaks[count, part] /= total
        peaks[count, 0] = best + np.log(total)
    return peaks


@compiled
def _centroid(outline: np.ndarray, place: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """Of the outline within `reach` of `place`, and from there. A faint outline counts for little."""
    total, across, down = 2.0, 0.0, 0.0
    for y in range(len(outline)):
        for x in range(len(outline)):
            inside = min(reach[0] - abs(x - place[0]), reach[1] - abs(y - place[1]), 1.0)
            if inside > 0:
                weight = inside * max(outline[y, x] - 0.1, 0)
                total, across, down = total + weight, across + weight * (x - place[0]), down + weight * (y - place[1])
    return np.array([across, down]) / total


def _surveyed(centre: np.ndarray, step: np.ndarray, reading: Reading, size_bias: np.ndarray | float) -> Survey:
    peaks, span = _peaks(np.ascontiguousarray(reading.votes)), step * TARGET
    peaks[:, 3:5] -= size_bias
    # The net states its mean error in tenths of the span; 1.4 turns that into a sigma.
    sightings = [
        Sighting(centre + peak[1:3] * span, 0.14 * grown[2] * span, grown[:2] * span, 0.14 * grown[3], peak[0])
        for peak, grown in zip(peaks, np.exp(peaks[:, 3:]), strict=True)
    ]
    return Survey(centre, step, reading, sightings)


def pointed_survey(view: View, point: np.ndarray, length: float) -> Survey:
    """Objects of any look at `point`, whose longer side is about `length`."""
    net, step = shipped_net(), np.full(2, length / POINTED)
    shown, mark = pointed_cues(view.window(point, step, NARROW))
    features = net.features(shown)
    no_look = np.zeros_like(features.embedded[:4, :4])
    return _surveyed(point, step, net.read(features, no_look, no_look, mark), 0.0)


class Appearance:
    """The target as first selected, blended with how it has looked lately."""

    def __init__(self, view: View, centre: np.ndarray, size: np.ndarray, seen_in: Survey | None = None) -> None:
        self._net = shipped_net()
        self.relearn(view, centre, size, seen_in)

    def survey(
        self, view: View, centre: np.ndarray, size: np.ndarray, side: int = WINDOW, backdrop: Backdrop | None = None
    ) -> Survey:
        step = step_for(size)
        window = view.window(centre, step, side)
        half = halved(window)
        motion = motion_cues(half, backdrop.earlier(half, centre, 2 * step) if backdrop else None)
        reading = self._net.read(self._net.features(cues(window, self.palette)), self._first_look, self._look, motion)
        return _surveyed(centre, step, reading, self._size_bias)

    def is_opposite(self, view: View, centre: np.ndarray, size: np.ndarray) -> bool:
        """Whether what is there is light for dark, and has none of the target's colours. The net goes by shape."""
        pattern, colours = (
            thumbnail(view, centre, size),
            palette(view.window(centre, step_for(size), TEMPLATE), _BOX_MASK**3),
        )
        reversed_ = (pattern * self.thumbnail).sum() < -0.5 * np.linalg.norm(pattern) * np.linalg.norm(self.thumbnail)
        return bool(reversed_ and np.minimum(colours, self.palette).sum() < 0.2)

    def calibrate(self, view: View, centre: np.ndarray, size: np.ndarray) -> None:
        """Cancel the net's error of size on the selected frame, which would otherwise push the box in every frame."""
        for seen in self.survey(view, centre, size).sightings[:1]:
            if (np.abs(seen.centre - centre) < 0.3 * TARGET * step_for(size)).all():
                self._size_bias = np.log(seen.size / size).clip(-0.25, 0.25)

    def relearn(self, view: View, centre: np.ndarray, size: np.ndarray, seen_in: Survey | None) -> None:
        """Forget how it has looked."""
        self._size_bias = np.zeros(2)
        template = view.window(centre, step_for(size), TEMPLATE)
        self._first_palette = self.palette = self._late_palette = palette(template, _outline(centre, size, seen_in))
        self._first_look = self._look = self._net.look(cues(template, self.palette))
        self.thumbnail = thumbnail(view, centre, size)

    def learn(self, view: View, centre: np.ndarray, size: np.ndarray, seen_in: Survey, rate: float) -> None:
        template = view.window(centre, step_for(size), TEMPLATE)
        self._size_bias = self._size_bias * _BIAS_KEPT
        self._late_palette = _blend(self._late_palette, palette(template, _outline(centre, size, seen_in)), rate)
        self.palette = _blend(self._late_palette, self._first_palette, _FIRST_PALETTE)
        look = _blend(self._look, self._net.look(cues(template, self.palette)), rate)
        self.thumbnail = _blend(self.thumbnail, thumbnail(view, centre, size), rate)
        self._look = look / np.linalg.norm(look, axis=2, keepdims=True)


_BOX_MASK = box_mask()


def _outline(centre: np.ndarray, size: np.ndarray, seen_in: Survey | None) -> np.ndarray:
    if seen_in is None:
        return _BOX_MASK
    return seen_in.mask(centre, step_for(size), TEMPLATE) * (_BOX_MASK > 0) + 0.01 * _BOX_MASK


def _blend(old: np.ndarray, new: np.ndarray, share: float) -> np.ndarray:
    return old + np.float32(share) * (new - old)
