"""Tracks an object again from any frame of a recording or video, forwards or backwards."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from drivers import Frame
from gimbal.analysis.reel import Reel
from gimbal.errors import InputError
from gimbal.geometry import Optics, project, unproject
from tracker import Box, ParticleTracker

_DRIFT_GAIN = 0.3  # of the running mean of the object's speed against the background


class Sighting(NamedTuple):
    position: int
    box: Box | None
    confidence: float


def retrack(reel: Reel, positions: range, where: Sequence[float], seed: int = 0) -> Iterator[Sighting]:
    """One for each of these frames, in their order. `where` is the object's box in the first, or a click on it."""
    if not (before := reel.frame(positions[0])):
        raise InputError("This frame has no picture. Step to another one.")
    tracker = ParticleTracker(seed)
    try:
        if len(where) == 2:
            box = tracker.init_at(before.image, where, bayer=before.bayer)
        else:
            tracker.init(before.image, box := Box(*where), bayer=before.bayer)
    except ValueError as error:
        raise InputError(f"{str(error).capitalize()}.") from None
    yield Sighting(positions[0], box, 1.0)
    guide = _HeadGuide(reel, positions[0], before, box) if reel.recording else None
    for position in positions[1:]:
        frame = reel.frame(position) if positions.step < 0 else next(reel.frames([position]), None)
        if not frame:
            yield Sighting(position, None, 0.0)
            continue
        if before.focal_length_mm and frame.focal_length_mm and before.focal_length_mm != frame.focal_length_mm:
            tracker.magnify(frame.focal_length_mm / before.focal_length_mm)
        found, box = tracker.update(frame.image, guide.expect(position, frame) if guide else None, bayer=frame.bayer)
        if guide and found:
            guide.saw(box)
        before = frame
        yield Sighting(position, box if found else None, float(tracker.confidence))


class _HeadGuide:
    """Where the object will be in the picture, given how the head turned: on the day it may have slewed or searched."""

    def __init__(self, reel: Reel, position: int, frame: Frame, box: Box) -> None:
        assert reel.recording
        self._camera, self._middle = reel.recording.rig.camera, np.array(reel.size) / 2
        self._angles = reel.recording.stack("head_azimuth", "head_pitch")
        self._look(position, frame)
        self._seen: tuple[float, np.ndarray] | None = None  # when, and in which direction
        self._turning: np.ndarray | None = None  # of that direction, per second
        self.saw(box)

    def expect(self, position: int, frame: Frame) -> Sequence[float] | None:
        self._look(position, frame)
        if not self._seen or self._turning is None or not np.isfinite(self._pose[1:]).all():
            return None
        x, y, z = self._seen[1] + self._turning * (self._time - self._seen[0])
        return (self._middle + project(*self._pose, (x, y, z))).tolist()

    def saw(self, box: Box) -> None:
        if not np.isfinite(self._pose[1:]).all():
            return
        direction = np.array(unproject(*self._pose, *(box.centre - self._middle)))
        if self._seen and self._time != self._seen[0]:
            turning = (direction - self._seen[1]) / (self._time - self._seen[0])
            self._turning = (
                turning if self._turning is None else self._turning + _DRIFT_GAIN * (turning - self._turning)
            )
        self._seen = self._time, direction

    def _look(self, position: int, frame: Frame) -> None:
        azimuth, pitch = self._angles[position].tolist()
        self._time, self._pose = frame.time, (Optics.of(self._camera, frame.focal_length_mm), azimuth, pitch)
