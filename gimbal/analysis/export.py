"""A recording as an MP4 that ordinary players open."""

import math
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Literal

import numpy as np

from drivers import Frame
from gimbal.analysis import overlay
from gimbal.errors import InputError
from gimbal.messages.progress import Progress, unreported
from gimbal.preview import cut_out, preview
from gimbal.recording.frames import FrameStore
from gimbal.recording.reader import BOX, Recording
from gimbal.storage.files import replacing
from gimbal.storage.video import VideoWriter
from tracker.boxes import Box

View = Literal["annotated", "stabilised", "plain", "recording-camera"]

MAX_FPS = 60.0  # that every player shows; a faster stream is thinned
_WINDOW_IN_TARGETS = 8
_SMALLEST_WINDOW = 240  # pixels


@dataclass(frozen=True, kw_only=True)
class ExportOptions:
    view: View = "annotated"
    start: float = 0.0
    end: float = math.inf
    speed: float = 1.0  # 0.1 is ten times slower than life
    longest_side: int = 1280
    zoom: float | None = None  # of a stabilised view; None fits the target


def export_video(
    recording: Recording,
    path: Path,
    options: ExportOptions | None = None,
    report: Progress = unreported,
) -> int:
    """Returns the number of frames written. Each is shown at its true time, so a gap in the video stays a gap."""
    options = _checked(options or ExportOptions())
    store = _store(recording, options.view)
    chosen = _chosen(store, options)
    draw = _Painter(recording, options).draw
    fps = min(options.speed / float(np.median(np.diff(store.times[chosen]))), MAX_FPS) if len(chosen) > 1 else 25.0
    with replacing(path) as scratch, VideoWriter(scratch, max(fps, 1.0), fragmented=False) as writer:
        for done, position in enumerate(chosen, 1):
            frame = store[position]
            writer.write(draw(frame), frame.time / options.speed)
            report(done / len(chosen))
    return len(chosen)


def _checked(options: ExportOptions) -> ExportOptions:
    if not 0.001 <= options.speed <= 1000:
        raise InputError(f"the speed must be from 0.001 to 1000, not {options.speed:g}")
    if not 64 <= options.longest_side <= 4096:
        raise InputError(f"the size must be from 64 to 4096 pixels, not {options.longest_side}")
    if options.zoom is not None and options.view != "stabilised":
        raise InputError("only a stabilised video can be zoomed")
    if options.zoom is not None and not 1 <= options.zoom <= 64:
        raise InputError(f"the zoom must be from 1 to 64, not {options.zoom:g}")
    return options


def _store(recording: Recording, view: View) -> FrameStore:
    if view != "recording-camera":
        recording.require_video()
        return recording.frames
    if not len(recording.second_frames):
        raise InputError(f"{recording.path}: holds no video from a recording camera")
    return recording.second_frames


def _chosen(store: FrameStore, options: ExportOptions) -> np.ndarray:
    times = store.times
    wanted = np.flatnonzero((times.clip(0) >= options.start) & (times <= options.end))
    if not len(wanted):
        span = f"from {options.start:g} s" + (f" to {options.end:g} s" if options.end != math.inf else " on")
        raise InputError(f"there are no frames {span}; the video runs from {times[0]:.2f} to {times[-1]:.2f} s")
    wanted = wanted[np.unique(times[wanted], return_index=True)[1]]
    rate = options.speed / np.median(np.diff(times[wanted])) if len(wanted) > 1 else 1.0
    return wanted[:: max(math.ceil(rate / MAX_FPS - 0.02), 1)]


class _Painter:
    def __init__(self, recording: Recording, options: ExportOptions) -> None:
        self._recording, self._options = recording, options
        if options.view == "stabilised":
            self._steady = _Steady(recording, options)

    def draw(self, frame: Frame) -> np.ndarray:
        recording, view, side = self._recording, self._options.view, self._options.longest_side
        label, moment = recording.source, _moment(recording, frame.time)
        if view in ("plain", "recording-camera"):
            image = preview(frame, side)
            if recording.simulated:
                overlay.title(image, label)
            return image
        row = recording.row_of(frame)
        if view == "annotated" and row:
            return overlay.annotate(frame, row, recording.rig, longest_side=side, label=label, moment=moment)
        image = self._steady.view(frame) if view == "stabilised" else preview(frame, side)
        if row:
            overlay.caption(image, row, recording.rig, label, moment, frame.focal_length_mm)
        else:
            overlay.title(image, label)
        return image


def _moment(recording: Recording, time: float) -> str:
    moment = recording.started + timedelta(seconds=time)
    return f"{time:.2f} s    {moment:%Y-%m-%d %H:%M:%S}.{moment.microsecond // 1000:03d} UTC"


class _Steady:
    """A window that keeps the target at its centre, and glides across the times when it was not seen."""

    def __init__(self, recording: Recording, options: ExportOptions) -> None:
        boxes, camera = recording.stack(*BOX), recording.rig.camera
        seen = np.isfinite(boxes).all(axis=1)
        if not seen.any():
            raise InputError(f"{recording.path}: no target was tracked, so there is nothing to stabilise on")
        self._times, boxes = recording.telemetry["time"][seen], boxes[seen]
        self._centres = np.ascontiguousarray((boxes[:, :2] + boxes[:, 2:] / 2).T)
        shape = np.array([camera.width, camera.height])
        fitted = _WINDOW_IN_TARGETS * np.percentile((boxes[:, 2:] / shape).max(axis=1), 95)
        share = 1 / options.zoom if options.zoom else min(max(fitted, _SMALLEST_WINDOW / shape.max()), 1.0)
        self._window = shape * share
        width, height = np.round(shape * options.longest_side / shape.max()).clip(2).astype(int).tolist()
        self._size = width, height

    def view(self, frame: Frame) -> np.ndarray:
        (x, y), (w, h) = (float(np.interp(frame.time, self._times, axis)) for axis in self._centres), self._window
        return cut_out(frame, Box.around((x, y), (w, h)), self._size)
