"""The target's size, and how the box that we report sits round it."""

import math

import numpy as np

from tracker.appearance import Sighting
from tracker.boxes import Box

_LEAST_SIZE = 2.0
_LEAST_LENGTH = 15.0  # pixels, added to a length, as the net's error does not shrink with a speck
_GROWTH = 0.07  # the net's error of size, as a share, at which it is half believed


class Extent:
    """The net follows the object's tight box. We report the point and the margin that the operator drew."""

    def __init__(self, drawn: Box, centre: np.ndarray, size: np.ndarray) -> None:
        self.size = self._first_size = size
        self._margin = drawn[2:] - size
        self._offset = self._drawn_offset = (drawn.centre - centre) / size

    @property
    def span(self) -> float:
        return math.sqrt(self.size[0] * self.size[1])

    @property
    def offset(self) -> np.ndarray:
        """From the middle of the tight box to the reported point, in pixels."""
        return self._offset * self.size

    @property
    def strayed(self) -> float:
        """How far the point is from where it was drawn, in lengths of the target."""
        return float(np.hypot(*((self._offset - self._drawn_offset) * self.size)) / (self.size.max() + _LEAST_LENGTH))

    @property
    def _present_margin(self) -> np.ndarray:
        """Part of a margin is the operator's hand, which does not grow with the target. Round a speck, all of it is."""
        filled = self._first_size / (self._first_size + np.abs(self._margin))
        return self._margin * (self.size / self._first_size) ** (0.5 * filled)

    def box(self, point: np.ndarray) -> Box:
        return Box.around(point, np.maximum(self.size + self._present_margin, _LEAST_SIZE))

    def grow(self, factor: float) -> None:
        self.size = np.maximum(self.size * factor, _LEAST_SIZE)

    def resize(self, sighting: Sighting, largest: np.ndarray) -> None:
        gain = 1 / (1 + (sighting.size_noise / _GROWTH) ** 3)
        change = np.log(sighting.size / self.size)
        self.size = np.clip(self.size * np.exp(gain * change), _LEAST_SIZE, largest)

    def reframe(self, size: np.ndarray) -> None:
        """The tight box was wrong. The point is now the middle of one of this size."""
        self._margin = np.maximum(self._present_margin, 0)
        self.size = self._first_size = size
        self._offset = self._drawn_offset = np.zeros(2)

    def observe_offset(self, error: np.ndarray, gain: float) -> None:
        """A rigid target's point was `error` from where its tight box put it, as happens when it turns."""
        self._offset = self._offset + gain * error / self.size

    def relax(self, share: float) -> np.ndarray:
        """Move the point back towards where it was drawn, and slowly on to the middle. Returns the move."""
        self._drawn_offset = self._drawn_offset * (1 - 0.1 * share)
        change = share * (self._drawn_offset - self._offset)
        self._offset = self._offset + change
        return change * self.size
