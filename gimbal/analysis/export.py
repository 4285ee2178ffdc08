"""A recording or a video, with the reviewer's edits, as an MP4 that ordinary players open."""

import math
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from drivers import Frame
from gimbal.analysis import overlay
from gimbal.analysis.edits import TARGET
from gimbal.analysis.reel import RecordedReel, Reel
from gimbal.analysis.steady import SteadyView
from gimbal.errors import InputError
from gimbal.messages.progress import Progress, unreported
from gimbal.preview import preview
from gimbal.recording.frames import FrameStore
from gimbal.recording.reader import Recording
from gimbal.storage.files import replacing
from gimbal.storage.frame_times import between
from gimbal.storage.video import VideoWriter

View = Literal["annotated", "stabilised", "plain", "recording-camera"]

MAX_FPS = 60.0  # that every player shows; a faster stream is thinned
_EVENT_S = 1.5  # of playing time, for which an event's name stays
_TARGET_COLOUR, _OTHER_COLOUR, _WHITE, _SHADOW = (80, 235, 70), (242, 123, 255), (255, 255, 255), (16, 16, 16)


@dataclass(frozen=True, kw_only=True)
class ExportOptions:
    view: View = "annotated"
    start: float | None = None  # None, like `end`: all of it, or of a plain video what a stabilised view can follow
    end: float | None = None
    speed: float = 1.0  # 0.1 is ten times slower than life
    longest_side: int = 1280
    zoom: float | None = None  # of a stabilised view; None fits the target
    track: str = TARGET  # that a stabilised view is held on

    @property
    def span(self) -> tuple[float, float]:
        return self.start or 0.0, math.inf if self.end is None else self.end


def export_video(
    source: Recording | Reel,
    path: Path,
    options: ExportOptions | None = None,
    report: Progress = unreported,
) -> int:
    """Returns the number of frames written. Each is shown at its true time, so a gap in the video stays a gap."""
    reel = source if isinstance(source, Reel) else RecordedReel(source)
    options = _checked(options or ExportOptions(), reel)
    store = _store(reel, options.view)
    times = store.times if store else reel.times
    chosen = _chosen(times, options)
    draw = _Painter(reel, options).draw
    fps = min(options.speed / float(np.median(np.diff(times[chosen]))), MAX_FPS) if len(chosen) > 1 else 25.0
    frames = (store[position] for position in chosen) if store else reel.frames(chosen.tolist())
    done = 0
    with replacing(path) as scratch, VideoWriter(scratch, max(fps, 1.0), fragmented=False) as writer:
        for done, frame in enumerate(frames, 1):
            writer.write(draw(frame), frame.time / options.speed)
            report(done / len(chosen))
    return done


def _checked(options: ExportOptions, reel: Reel) -> ExportOptions:
    if not 0.001 <= options.speed <= 1000:
        raise InputError(f"the speed must be from 0.001 to 1000, not {options.speed:g}")
    if not 64 <= options.longest_side <= 4096:
        raise InputError(f"the size must be from 64 to 4096 pixels, not {options.longest_side}")
    if options.zoom is not None and options.view != "stabilised":
        raise InputError("only a stabilised video can be zoomed")
    if options.zoom is not None and not 1 <= options.zoom <= 64:
        raise InputError(f"the zoom must be from 1 to 64, not {options.zoom:g}")
    options = replace(options, track=reel.track_named(options.track))
    if options.view == "stabilised":
        seen = reel.times[np.isfinite(reel.tracked(options.track, "stabilise on").boxes[:, 0])]
        if not reel.recording and options.start is None and options.end is None:
            return replace(options, start=seen[0], end=seen[-1])
    return options


def _store(reel: Reel, view: View) -> FrameStore | None:
    """A recording's frames, which include any that have no telemetry."""
    recording = reel.recording
    if view == "recording-camera":
        if not recording or not len(recording.second_frames):
            raise InputError(f"{reel.path}: holds no video from a recording camera")
        return recording.second_frames
    if recording:
        recording.require_video()
    return recording.frames if recording else None


def _chosen(times: np.ndarray, options: ExportOptions) -> np.ndarray:
    wanted = np.array(between(times, *options.span))
    wanted = wanted[np.unique(times[wanted], return_index=True)[1]]
    rate = options.speed / np.median(np.diff(times[wanted])) if len(wanted) > 1 else 1.0
    return wanted[:: max(math.ceil(rate / MAX_FPS - 0.02), 1)]


class _Painter:
    def __init__(self, reel: Reel, options: ExportOptions) -> None:
        self._reel, self._options = reel, options
        self._recording = reel.edits.applied(reel.recording) if reel.recording else None
        self._tracks = {name: reel.track(name).boxes for name in reel.edits.track_names}
        self._events = [(reel.times[reel.position_of(event.frame)], event.name) for event in reel.edits.events()]
        if options.view == "stabilised":
            boxes = self._tracks[options.track]
            self._steady = SteadyView(reel.times, boxes, reel.size, options.longest_side, options.zoom)

    def draw(self, frame: Frame) -> np.ndarray:
        recording, view, side = self._recording, self._options.view, self._options.longest_side
        if view in ("plain", "recording-camera"):
            image = preview(frame, side)
            if recording and recording.simulated:
                overlay.title(image, recording.source)
            return image
        row = recording.row_of(frame) if recording else None
        label = recording.source if recording else f"{frame.time:.3f} s    frame {frame.index}"
        label = f"×{self._steady.zoom_at(frame.time):.1f}    {label}" if view == "stabilised" else label
        moment = _moment(recording, frame.time) if recording else ""
        if view == "annotated" and recording and row:
            image = overlay.annotate(frame, row, recording.rig, longest_side=side, label=label, moment=moment)
        else:
            image = self._steady.view(frame) if view == "stabilised" else preview(frame, side)
            if recording and row:
                overlay.caption(image, row, recording.rig, label, moment, frame.focal_length_mm)
            else:
                overlay.title(image, label)
        if view == "annotated" and (row or not recording):
            self._draw_boxes(image, self._reel.position_of(frame.index))
        notes = [name for time, name in self._events if 0 <= frame.time - time < _EVENT_S * self._options.speed]
        size = max(image.shape[1] // 56, 11)
        for line, note in enumerate(notes):
            _write(image, note, (size // 2, round(size * (2.8 + 1.3 * line))), size, _WHITE)
        return image

    def _draw_boxes(self, image: np.ndarray, position: int) -> None:
        scale = image.shape[1] / self._reel.size[0]
        for name, boxes in self._tracks.items():
            x, y, w, h = (boxes[position] * scale).clip(-1e5, 1e5)
            if math.isnan(x) or (self._recording and name == TARGET):  # the overlay has drawn that one
                continue
            colour = _TARGET_COLOUR if name == TARGET else _OTHER_COLOUR
            corners = (round(x - 3), round(y - 3)), (round(x + w + 2), round(y + h + 2))
            cv2.rectangle(image, *corners, _SHADOW, 2)
            cv2.rectangle(image, *corners, colour, 1)
            if name != TARGET:
                _write(image, name, (corners[1][0] + 5, corners[0][1] + 10), max(image.shape[1] // 80, 11), colour)


def _write(image: np.ndarray, text: str, at: tuple[int, int], size: int, colour: tuple[int, int, int]) -> None:
    for shift, ink in ((1, _SHADOW), (0, colour)):
        cv2.putText(image, text, (at[0] + shift, at[1] + shift), ink, cv2.FontFace("sans"), size, 700)


def _moment(recording: Recording, time: float) -> str:
    moment = recording.started + timedelta(seconds=time)
    return f"{time:.2f} s    {moment:%Y-%m-%d %H:%M:%S}.{moment.microsecond // 1000:03d} UTC"
