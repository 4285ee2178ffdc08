"""Turns a recording's pixels into directions of the head's, and back."""

import math

import numpy as np

from gimbal import geometry
from gimbal.analysis.measure.sightings import across, directions_of, unit
from gimbal.analysis.review import Review
from gimbal.distortion import distorted, undistorted
from gimbal.recording.reader import Recording


class RecordedCamera:
    """`rows` are those of the telemetry."""

    def __init__(self, recording: Recording) -> None:
        camera, review = recording.rig.camera, Review(recording)
        self.focal_px, self._middle = camera.focal_px * review.zoom, review.middle
        self._heads = recording.stack("head_azimuth", "head_pitch")
        self._mounted = np.array(geometry.camera_axes(geometry.Optics.of(camera), 0.0, 0.0))
        self._lens = camera.distortion, math.hypot(*self._middle)

    def directions(self, rows: np.ndarray, pixels: np.ndarray) -> np.ndarray:
        offsets = undistorted(pixels - self._middle, *self._lens)
        rays = np.column_stack([offsets, self.focal_px[rows]])
        return unit(np.einsum("ni,nij->nj", rays, self._axes(rows)))

    def pixels(self, row: int, directions: np.ndarray) -> np.ndarray:
        rays = directions @ self._axes(np.array([row]))[0].T
        offsets = self.focal_px[row] * rays[:, :2] / np.maximum(rays[:, 2:], 1e-6)
        return self._middle + distorted(offsets, *self._lens)

    def upwards(self, row: int, pixel: np.ndarray) -> np.ndarray:
        """Which way is up in the picture, there."""
        direction = self.directions(np.array([row]), pixel[None])
        return unit(
            np.diff(self.pixels(row, np.vstack([direction, direction + 1e-4 * across(direction)[:, 1]])), axis=0)[0]
        )

    def _axes(self, rows: np.ndarray) -> np.ndarray:
        """The directions of the image's x, its y and the optical axis."""
        azimuths, pitches = self._heads[rows].T
        head = [directions_of(azimuths + 90, 0 * pitches), *(directions_of(azimuths, pitches + up) for up in (0, 90))]
        return self._mounted @ np.stack(head, axis=1)
