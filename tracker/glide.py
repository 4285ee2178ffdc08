"""Moves the reported point to another place on the target without jolting the head."""

import numpy as np


class Glide:
    def __init__(self) -> None:
        self._start, self._frames, self._left = np.zeros(2), 1, 0

    @property
    def lag(self) -> np.ndarray:
        """From the point that is followed to the one that is reported."""
        return self._start * (1 - np.cos(np.pi * self._left / self._frames)) / 2

    def begin(self, jump: np.ndarray, frames: int) -> None:
        """The point that is followed has just jumped."""
        self._start, self._frames, self._left = self.lag - jump, frames, frames

    def advance(self) -> np.ndarray:
        """Goes on by a frame, and returns how far that moves the reported point."""
        before, self._left = self.lag, max(self._left - 1, 0)
        return self.lag - before
