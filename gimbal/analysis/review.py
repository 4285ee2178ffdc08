"""How a recorded shot went, in figures. Where the simulator gives the truth, it decides them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gimbal.analysis.score import SETTLE_S
from gimbal.geometry import field_corners, inside
from gimbal.recording import layout
from gimbal.recording.frames import FrameStore
from gimbal.recording.reader import BOX, FOLLOWING, Recording
from gimbal.station import requests as r


class Spread(NamedTuple):
    rms: float
    median: float
    p95: float
    p99: float
    worst: float

    @classmethod
    def of(cls, values: np.ndarray) -> "Spread | None":
        values = values[np.isfinite(values)]
        if not len(values):
            return None
        return cls(float(np.sqrt(np.mean(values**2))), *np.percentile(values, [50, 95, 99, 100]).tolist())


class Count(NamedTuple):
    stored: int
    dropped: int  # by the camera, before they reached the recorder
    lost: int  # by the recorder
    fps: float


@dataclass(frozen=True)
class Review:
    """Arrays have one entry for each row of the telemetry."""

    recording: Recording

    @cached_property
    def times(self) -> np.ndarray:
        return self.recording.telemetry["time"]

    @cached_property
    def shot(self) -> np.ndarray:
        """When the target should have been held: from when following begins until the operator gives it up.

        A lost target or a fault does not end the shot. If the head never followed, the tracker alone is judged.
        """
        columns = self.recording.telemetry
        begun = (columns["status"] != "lost") & (self.following | (not self.followed))  # selecting takes a frame or two
        ends = [event.time for event in self.recording.events if isinstance(event.request, r.Stop | r.Release | r.GoTo)]
        stretch = np.searchsorted(ends, columns["now"])
        return np.maximum.accumulate(np.where(begun, stretch, -1)) == stretch

    @cached_property
    def following(self) -> np.ndarray:
        return np.isin(self.recording.telemetry["mode"], FOLLOWING)

    @property
    def followed(self) -> bool:
        return bool(self.following.any())

    @cached_property
    def locked(self) -> np.ndarray:
        boxes = self.recording.stack(*BOX)
        away = self.centres - boxes[:, :2]
        return ((away >= 0) & (away <= boxes[:, 2:])).all(axis=1)

    @cached_property
    def boxes(self) -> np.ndarray:
        return self.recording.stack(*(layout.TRUTH_FIELDS if self.recording.has_truth else BOX))

    @cached_property
    def centres(self) -> np.ndarray:
        return self.boxes[:, :2] + self.boxes[:, 2:] / 2

    @cached_property
    def zoom(self) -> np.ndarray:
        """The focal length over the rig file's."""
        frames, stated = self.recording.frames, self.recording.rig.camera.focal_length_mm
        known = np.isfinite(frames.focal_lengths_mm)
        if not known.any():
            return np.ones(len(self.times))
        return np.interp(self.times, frames.times[known], frames.focal_lengths_mm[known]) / stated

    @cached_property
    def middle(self) -> np.ndarray:
        return np.array([self.recording.rig.camera.width, self.recording.rig.camera.height]) / 2

    def off_aim_px(self, *, measured: bool = False) -> np.ndarray:
        boxes = self.recording.stack(*BOX) if measured else self.boxes
        return np.hypot(*(boxes[:, :2] + boxes[:, 2:] / 2 - self.middle - self.recording.stack("aim_x", "aim_y")).T)

    def as_mrad(self, pixels: np.ndarray) -> np.ndarray:
        return 1000 * np.arctan(pixels / (self.recording.rig.camera.focal_px * self.zoom))

    @cached_property
    def settled(self) -> np.ndarray:
        """When the head followed, less its swing on to a new target or back from the operator's hands."""
        steered = self.following if self.followed else self.shot
        new = [e.time for e in self.recording.events if e.kind == "acquired" or isinstance(e.request, r.Select)]
        begins = np.sort([-np.inf, *new, *(start for start, _ in self.spans(steered) if start > self.times[0])])
        now = self.recording.telemetry["now"]
        settled = steered & (now - begins[np.searchsorted(begins, now, "right") - 1] >= SETTLE_S)
        return settled if settled.any() else steered

    def unzoomed(self, points: np.ndarray) -> np.ndarray:
        return self.middle + (points - self.middle) / self.zoom[:, None]

    def in_field(self, *, whole: bool = False) -> np.ndarray | None:
        """When the target's centre, or all of its box, is known to be in the recording camera's field."""
        if (corners := field_corners(self.recording.rig)) is None:
            return None
        shares = [(0, 0), (1, 0), (1, 1), (0, 1)] if whole else [(0.5, 0.5)]
        points = (self.boxes[:, :2] + self.boxes[:, 2:] * share for share in shares)
        return np.all([inside(corners, self.unzoomed(each)) for each in points], axis=0)

    @cached_property
    def period(self) -> float:
        return float(np.median(np.diff(self.times))) if len(self.times) > 1 else self.recording.rig.camera.period

    def seconds(self, chosen: np.ndarray) -> float:
        """A row speaks for a few frame periods at most, so a gap in the video is not time on target."""
        return float(np.minimum(self._durations, 4.5 * self.period)[chosen].sum())

    @property
    def shot_seconds(self) -> float:
        return float(self._durations[self.shot].sum())

    def spans(self, chosen: np.ndarray) -> list[tuple[float, float]]:
        edges = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2)
        return [(float(self.times[a]), float(self.times[b - 1] + self._durations[b - 1])) for a, b in edges]

    @property
    def delay(self) -> tuple[str, np.ndarray]:
        """The Station's own share of the latency, in ms, and its name. Lock-step time stands still while it works."""
        columns = self.recording.telemetry
        if self.recording.manifest.lockstep:
            return "Tracker and law", columns["step_ms"]
        return "Frame to command", 1000 * (columns["sent"] - columns["arrival"])

    def count(self) -> Count:
        numbers, frames = self.recording.telemetry["frame"], self.recording.frames
        lost = int((~np.isin(numbers, frames.numbers)).sum())
        return _count(frames, np.union1d(numbers, frames.numbers), self.times)._replace(lost=lost)

    def second_count(self) -> Count | None:
        frames = self.recording.second_frames
        return _count(frames, frames.numbers, frames.times) if len(frames) else None

    @cached_property
    def _durations(self) -> np.ndarray:
        return np.diff(self.times, append=self.times[-1:] + self.period)


def _count(frames: FrameStore, numbers: np.ndarray, times: np.ndarray) -> Count:
    span = float(times[-1] - times[0]) if len(times) else 0.0
    dropped = int((np.diff(numbers) - 1).clip(0).sum())
    return Count(len(frames), dropped, 0, (len(numbers) - 1) / span if span > 0 else np.nan)
