"""Cuts the target out of a recorded frame, against frames that show the same sky without it."""

from functools import lru_cache

import cv2
import numpy as np

from drivers import Frame
from gimbal.analysis.measure.camera import RecordedCamera
from gimbal.analysis.measure.sightings import length
from gimbal.preview import cut_out
from gimbal.recording.reader import Recording
from tracker.boxes import Box

SIDE = 128
_CONTRAST = 22  # grey levels
_PLATE_S = 8.0  # clouds change too much over longer
_PLATE_EVERY = 8  # frames; so that neighbouring frames share their plates
_APART = 1.15  # reaches that the target has moved by in a plate
_CLOUDY = 0.2  # share of a window that is not of its usual colour
_CORNERS = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], float)
_THREE = np.ones((3, 3), np.uint8)


class Silhouettes:
    """`rows` are those in which the target was seen, and `directions` where."""

    def __init__(self, recording: Recording, camera: RecordedCamera, rows: np.ndarray, directions: np.ndarray) -> None:
        self._camera, self._times = camera, recording.telemetry["time"]
        self._rows, self._directions = rows[::_PLATE_EVERY], directions[::_PLATE_EVERY]
        self._frame = lru_cache(maxsize=6)(recording.frame)
        self.guess_sky = False  # where no other frame shows it, as behind a long lens, take a plain sky for plain

    def at(self, row: int, centre: np.ndarray, reach: float) -> np.ndarray | None:
        """Which pixels of a window that holds the target, `reach` each way from the centre, are not background."""
        if not (frame := self._frame(row)):
            return None
        square = centre + reach * (2 * _CORNERS - 1)
        corners = self._camera.directions(np.full(5, row), np.vstack([square, centre]))
        window, inside = (
            cut_out(frame, Box.around(centre, (2 * reach, 2 * reach)), (SIDE, SIDE)),
            _inside(frame, square),
        )
        least = np.full((SIDE, SIDE), np.inf)
        for other in self._elsewhere(row, corners[4], _APART * reach / self._camera.focal_px[row]):
            if each := self._frame(other):
                plate, valid = _plate(each, self._camera.pixels(other, corners[:4]))
                # A pixel's leeway, since the head's angles are not exact.
                lighter, darker = (
                    cv2.subtract(window, cv2.dilate(plate, _THREE)),
                    cv2.subtract(cv2.erode(plate, _THREE), window),
                )
                least = np.where(valid, np.minimum(least, cv2.max(lighter, darker).max(axis=2)), least)
        unknown = np.isinf(least)
        if self.guess_sky and (unknown & inside).any():
            plain = np.abs(window - np.median(window[inside][::7], axis=0)).max(axis=2)
            if (plain[inside] > _CONTRAST).mean() < _CLOUDY:
                least, unknown = np.where(unknown, plain, least), ~inside
        return None if unknown[SIDE // 2, SIDE // 2] else (least > _CONTRAST) & inside & ~unknown

    def _elsewhere(self, row: int, direction: np.ndarray, apart: float) -> list[int]:
        """The nearest earlier and later rows in which the target is at least this far from where it is now."""
        near = slice(*np.searchsorted(self._times[self._rows], self._times[row] + _PLATE_S * np.array([-1, 1])))
        rows = self._rows[near][length(self._directions[near] - direction) > apart]
        return [*rows[rows < row][-1:].tolist(), *rows[rows > row][:1].tolist()]


def _plate(frame: Frame, corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What lies within these corners, as a window; and where the frame has it."""
    low, high = corners.min(axis=0), corners.max(axis=0)
    upright = cut_out(frame, Box(*low, *(high - low)), (SIDE, SIDE))
    source = (corners - low) / (high - low) * SIDE - 0.5
    matrix = cv2.getPerspectiveTransform(source.astype(np.float32), (_CORNERS * SIDE - 0.5).astype(np.float32))
    return cv2.warpPerspective(upright, matrix, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE), _inside(frame, corners)


def _inside(frame: Frame, corners: np.ndarray) -> np.ndarray:
    shares = (np.arange(SIDE) + 0.5) / SIDE
    right, down = corners[1] - corners[0], corners[3] - corners[0]
    pixels = corners[0] + shares[None, :, None] * right + shares[:, None, None] * down
    margin = 2 + 2 * length(right) / SIDE
    return ((pixels > margin) & (pixels < np.array(frame.image.shape[1::-1]) - margin)).all(axis=2)
