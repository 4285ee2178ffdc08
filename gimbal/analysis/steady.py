"""A magnified window that keeps a tracked object at its centre, and glides across the times when it was not seen."""

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter, uniform_filter1d

from drivers import Frame
from gimbal.preview import cut_out
from tracker.boxes import Box

_WINDOW_IN_TARGETS, _TIGHTEST_IN_TARGETS = 3.0, 1.25
_SMALLEST_WINDOW = 160  # pixels; more magnification shows only blur
_LEAST_ZOOM = 2.0  # unless the object would not fit
_EASE_S = 3.0  # over which the zoom follows a change of size, such as a canopy's opening


class SteadyView:
    def __init__(
        self, times: np.ndarray, boxes: np.ndarray, size: tuple[int, int], longest_side: int, zoom: float | None
    ) -> None:
        """`boxes` has one for each time, NaN where unseen. Without a `zoom`, it follows the object's size."""
        seen, self._shape = np.isfinite(boxes).all(axis=1), np.array(size)
        self._times, boxes = times[seen], boxes[seen]
        self._centres = np.ascontiguousarray((boxes[:, :2] + boxes[:, 2:] / 2).T)
        self._zooms = np.full(len(boxes), zoom) if zoom else self._fitted((boxes[:, 2:] / size).max(axis=1))
        width, height = np.round(self._shape * longest_side / max(size)).clip(2).astype(int).tolist()
        self._size = width, height

    def zoom_at(self, time: float) -> float:
        return float(np.interp(time, self._times, self._zooms))

    def view(self, frame: Frame) -> np.ndarray:
        centre = [float(np.interp(frame.time, self._times, axis)) for axis in self._centres]
        return cut_out(frame, Box.around(centre, self._shape / self.zoom_at(frame.time)), self._size)

    def _fitted(self, shares: np.ndarray) -> np.ndarray:
        """Averaging the running maximum over its own span never crops the object."""
        period = np.median(np.diff(self._times)) if len(shares) > 1 else 1.0
        span = min(round(_EASE_S / max(period, 1e-6)), 2 * len(shares)) | 1
        shares = maximum_filter1d(median_filter(shares, 5, mode="nearest"), span, mode="nearest")
        roomy = np.maximum(_WINDOW_IN_TARGETS * shares, _SMALLEST_WINDOW / self._shape.max())
        window = np.minimum(roomy, np.clip(_TIGHTEST_IN_TARGETS * shares, 1 / _LEAST_ZOOM, 1.0))
        return np.exp(-uniform_filter1d(np.log(window), span, mode="nearest"))
