"""One run of the tracker over a stretch of a track."""

import numpy as np

from gimbal.analysis.edits import Track
from tracker.boxes import Box

_PARTED, _JOINED = 0.3, 0.6  # overlap of the new box with the old
_JOINED_S = 1.0


class Run:
    """It ends early where, having left the old track, it is back on it: the fault is mended, and the rest was right."""

    def __init__(self, track: Track, times: np.ndarray, positions: range, *, drawn: bool) -> None:
        self._track, self._times, self.positions = track, times, positions
        self.drawn = drawn  # its first box is the reviewer's
        self.done, self.rejoined = 0, False
        self._parted, self._apart_at = False, times[positions[0]]

    def take(self, rows: np.ndarray) -> None:
        """Writes rows of position, x, y, w, h and confidence into the track."""
        track = self._track
        for row in rows:
            at = int(row[0])
            overlap = np.nan_to_num(Box(*row[1:5]).overlap(Box(*track.boxes[at])))
            track.boxes[at], track.confidence[at], track.edited[at] = row[1:5], row[5], True
            self.done += 1
            self._parted |= overlap < _PARTED and np.isfinite(row[1])
            if overlap < _JOINED:
                self._apart_at = self._times[at]
            elif self._parted and abs(self._times[at] - self._apart_at) >= _JOINED_S:
                self.rejoined = True
                return
