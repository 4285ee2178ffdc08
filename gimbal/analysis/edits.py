"""What a reviewer changed: corrected tracks, further objects' tracks and events, kept beside the recording or video."""

from collections.abc import Iterable
from copy import copy
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from gimbal.analysis.edits_file import Edit, EditsFile, PlacedEvent, RemovedEvent, RemovedTrack, Stretch

if TYPE_CHECKING:
    from pathlib import Path

    from gimbal.recording.reader import Recording

TARGET = "target"  # the track that the station followed
# The events that measurement knows. One that a reviewer places under such a name replaces the one that was found.
EVENT_NAMES = ("release", "lift-off", "burnout", "apogee", "canopy opening", "canopy full", "touchdown")
_BOX = ("box_x", "box_y", "box_w", "box_h")


class Track(NamedTuple):
    """One entry for each frame that was asked for."""

    boxes: np.ndarray  # x, y, w, h; NaN where the object is not seen
    confidence: np.ndarray
    edited: np.ndarray  # where an edit decides, not the recording
    drawn: np.ndarray  # where the reviewer boxed it


class TrialEvent(NamedTuple):
    name: str
    frame: int  # as in the telemetry; in a video, counted from 0
    time: float  # seconds from the start of the recording or video
    edited: bool = False


class Edits:
    """Every change is on disk before the call returns, and can be undone, also after a restart."""

    def __init__(self, file: EditsFile) -> None:
        self.file = file

    @classmethod
    def of(cls, recording: "Recording") -> Self:
        return cls(EditsFile(recording.path, recording.started.isoformat()))

    @classmethod
    def of_video(cls, path: "Path", fingerprint: str) -> Self:
        return cls(EditsFile(path, fingerprint))

    def __bool__(self) -> bool:
        return bool(self.file.done)

    @property
    def track_names(self) -> list[str]:
        """The target, then each further object."""
        names = dict.fromkeys([TARGET, *(edit.track for edit in self.file.done if isinstance(edit, Stretch))])
        return [name for name in names if name == TARGET or self._stretches(name)]

    def track(self, recording: "Recording", name: str = TARGET) -> Track:
        """The object's box in each row of the telemetry, with the edits applied."""
        columns = recording.telemetry
        recorded = recording.stack(*_BOX, "confidence") if name == TARGET else None
        return self.track_over(columns["frame"], name, recorded)

    def track_over(self, frames: np.ndarray, name: str = TARGET, recorded: np.ndarray | None = None) -> Track:
        """The same for these rising frame numbers, over any `recorded` rows of x, y, w, h and confidence."""
        rows = np.tile([np.nan] * 4 + [0.0], (len(frames), 1)) if recorded is None else recorded.copy()
        edited, drawn = np.zeros((2, len(frames)), bool)
        for stretch in self._stretches(name):
            span = slice(*np.searchsorted(frames, [stretch.first, stretch.last + 1]))
            rows[span], edited[span] = [np.nan] * 4 + [0.0], True
            drawn[span] = np.isin(frames[span], stretch.drawn)
            _, here, there = np.intersect1d(frames[span], stretch.table[:, 0], assume_unique=True, return_indices=True)
            rows[span][here] = stretch.table[there, 1:]
        return Track(rows[:, :4], rows[:, 4], edited, drawn)

    def applied(self, recording: "Recording", name: str = TARGET) -> "Recording":
        """The recording with that track as its `box_*`, `confidence` and `status`. Other columns are as on the day."""
        view, track = copy(recording), self.track(recording, name)
        seen = np.isfinite(track.boxes[:, 0])
        as_recorded = ~track.edited & (name == TARGET)
        status = np.where(as_recorded, recording.telemetry["status"], np.where(seen, "tracking", "searching"))
        boxes = dict(zip(_BOX, track.boxes.T, strict=True))
        view.telemetry = recording.telemetry | boxes | {"confidence": track.confidence, "status": status}
        return view

    def events(self, found: Iterable[TrialEvent] = ()) -> list[TrialEvent]:
        """Those that were found, less the removed, with the added and moved, in order of time."""
        events = {event.name.casefold(): event for event in found}
        for edit in self.file.done:
            if isinstance(edit, PlacedEvent):
                events[edit.name.casefold()] = TrialEvent(edit.name, edit.frame, edit.time, edited=True)
            elif isinstance(edit, RemovedEvent):
                events.pop(edit.name.casefold(), None)
        return sorted(events.values(), key=lambda event: event.time)

    def set_boxes(
        self,
        name: str,
        frames: np.ndarray,
        boxes: np.ndarray,
        confidence: np.ndarray | float = 1.0,
        drawn: Iterable[int] = (),
    ) -> None:
        """Replaces a track from the lowest of these frames to the highest. A box of NaN says that it is not seen."""
        table = np.column_stack([frames, np.round(boxes, 3), np.broadcast_to(np.round(confidence, 3), len(frames))])
        table = table[np.isfinite(table).all(axis=1)]
        rows = table[table[:, 0].argsort()].tolist()
        first, last = int(np.min(frames)), int(np.max(frames))
        self.file.add(Stretch(track=name, first=first, last=last, drawn=tuple(drawn), boxes=rows))

    def remove_track(self, name: str) -> None:
        """The target's goes back to what was recorded."""
        self.file.add(RemovedTrack(track=name))

    def place_event(self, name: str, frame: int, time: float) -> None:
        """Adds it, or moves the one of that name."""
        name = " ".join(name.split())
        self.file.add(PlacedEvent(name=name.lower() if name.lower() in EVENT_NAMES else name, frame=frame, time=time))

    def remove_event(self, name: str) -> None:
        self.file.add(RemovedEvent(name=name))

    def undo(self) -> Edit | None:
        """Returns the edit that was taken back, if there was one."""
        return self.file.undo()

    def redo(self) -> Edit | None:
        return self.file.redo()

    def _stretches(self, name: str) -> list[Stretch]:
        stretches: list[Stretch] = []
        for edit in self.file.done:
            if isinstance(edit, Stretch) and edit.track == name:
                stretches.append(edit)
            elif isinstance(edit, RemovedTrack) and edit.track == name:
                stretches.clear()
        return stretches
