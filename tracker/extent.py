"""The target's size, and how the box that we report sits round it."""

import math

import numpy as np

from tracker.appearance import Sighting
from tracker.boxes import Box

_LEAST_SIZE = 2.0
_HAND_PX = 30.0
_LEAST_LENGTH = 15.0  # pixels, added to a length, as the net's error does not shrink with a speck
_GROWTH = 0.07  # the net's error of size, as a share, at which it is half believed


class Extent:
    """The net follows the object's tight box and centroid. We report the point and margin that the operator drew."""

    def __init__(self, drawn: Box, centre: np.ndarray, size: np.ndarray, lean: np.ndarray) -> None:
        self.size = self._first_size = size
        self.lean = lean  # from the middle of the tight box to the centroid, in pixels
        self._margin = drawn[2:] - size
        self._arm = self._drawn_arm = (drawn.centre - centre - lean) / size

    @property
    def span(self) -> float:
        return math.sqrt(self.size[0] * self.size[1])

    @property
    def arm(self) -> np.ndarray:
        """From the centroid to the reported point, in pixels."""
        return self._arm * self.size

    @property
    def offset(self) -> np.ndarray:
        """From the middle of the tight box to the reported point, in pixels."""
        return self.lean + self.arm

    @property
    def strayed(self) -> float:
        """How far the point is from where it was drawn, in lengths of the target."""
        return float(np.hypot(*((self._arm - self._drawn_arm) * self.size)) / (self.size.max() + _LEAST_LENGTH))

    def box(self, point: np.ndarray) -> Box:
        """The margin is the operator's hand, so it does not grow with the target. Only a wide one shrinks with it."""
        margin = np.minimum(self._margin, np.maximum(self._margin * self.size / self._first_size, _HAND_PX))
        return Box.around(point, self.size + margin)

    def grow(self, factor: float) -> None:
        self.size = np.maximum(self.size * factor, _LEAST_SIZE)

    def resize(self, sighting: Sighting, largest: np.ndarray) -> None:
        gain = 1 / (1 + (sighting.size_noise / _GROWTH) ** 3)
        change = np.log(sighting.size / self.size)
        self.size = np.clip(self.size * np.exp(gain * change), _LEAST_SIZE, largest)

    def reframe(self, size: np.ndarray, lean: np.ndarray) -> None:
        """The tight box was wrong. The point is now the centroid in one of this size."""
        self.size, self.lean = size, lean
        self._arm = self._drawn_arm = np.zeros(2)

    def observe_arm(self, error: np.ndarray, gain: float) -> None:
        """A rigid target's point was `error` from where its centroid put it, as happens when it turns."""
        self._arm = self._arm + gain * error / self.size

    def relax(self, share: float) -> np.ndarray:
        """Move the point back towards where it was drawn, and slowly on to the centroid. Returns the move."""
        self._drawn_arm = self._drawn_arm * (1 - 0.1 * share)
        change = share * (self._drawn_arm - self._arm)
        self._arm = self._arm + change
        return change * self.size
