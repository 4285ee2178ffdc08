"""The reviewer's work on a take's tracks and events: what is on offer, what is being tracked, and the edits."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from PyQt6.QtCore import QObject, pyqtSignal

from gimbal.analysis.edits import TARGET, Edits, Track, TrialEvent
from gimbal.analysis.edits_file import Edit, PlacedEvent, RemovedEvent, RemovedTrack
from gimbal.analysis.events_server import Ranging
from gimbal.analysis.retrack_server import Open, Report
from gimbal.errors import InputError
from gui.event_finder import EventFinder
from gui.retracker import Retracker
from gui.take import Take
from gui.tracking_run import Run
from tracker.boxes import Box

_SMALLEST_SIDE = 1.0  # pixels
_SHORTEST_GAP_S = 0.1  # that is worth a stop when jumping from place to place


class Offer(NamedTuple):
    """A click, which changes nothing until it is tracked or kept."""

    position: int
    point: Sequence[float]
    box: Box | None = None  # once the tracker has looked


class Corrector(QObject):
    changed = pyqtSignal()
    advanced = pyqtSignal(int)  # the position that tracking has reached
    failed = pyqtSignal(str)

    def __init__(self) -> None:
        super().__init__()
        self.take: Take | None = None
        self.name, self.outcome = TARGET, ""
        self.tracks: dict[str, Track] = {}
        self.events: list[TrialEvent] = []
        self.offer: Offer | None = None
        self.run: Run | None = None
        self._found: list[TrialEvent] = []
        self.ranging, self.events_problem = Ranging(), ""
        self._held_up: tuple[int, int] | None = None  # where and which way the last run met a box of the reviewer's
        self.retracker, self.finder = Retracker(), EventFinder()
        self.finder.found.connect(self._take_found)
        self.retracker.reported.connect(self._take_report)

    @property
    def track(self) -> Track:
        return self.tracks[self.name]

    def open(self, take: Take) -> None:
        self.halt()
        self.take, self.name, self.outcome, self._found, self._held_up = take, TARGET, "", [], None
        self.finder.cancel()
        self.ranging, self.events_problem = Ranging(), ""
        self.retracker.open(Open(take.reel.path.resolve(), take.fps))
        if not take.recording:  # it was opened to be tracked
            self.retracker.prepare()
        self._reload(find=True)

    def close(self) -> None:
        self.save()
        self.retracker.close()
        self.finder.cancel()

    def set_ranging(self, ranging: Ranging) -> None:
        if self.take and ranging != self.ranging:
            self.ranging = ranging
            self._reload(find=True)

    def save(self) -> bool:
        """Whether all is on disk, for another program to read."""
        self.halt()
        if self.take and not self.take.edits.file.saved:
            self._edit(self.take.edits.file.save, "")
        return not self.take or self.take.edits.file.saved

    def box_at(self, position: int, name: str | None = None) -> Box | None:
        box = self.tracks[name or self.name].boxes[position]
        return Box(*box.tolist()) if np.isfinite(box).all() else None

    def choose(self, name: str) -> None:
        """A name that no track has begins one."""
        self.halt()
        name = " ".join(name.split())
        self.name = next((each for each in self.tracks if each.casefold() == name.casefold()), name or self.name)
        self.outcome = ""
        self._reload()

    def select(self, position: int, where: Sequence[float]) -> None:
        """A box is kept at once. A click only offers one, since it may have been a slip."""
        self.halt()
        if len(where) == 2:
            self.offer, self.outcome = Offer(position, where), ""
            self.retracker.start(range(position, position + 1), where)
            self.changed.emit()
        elif min(where[2:]) >= _SMALLEST_SIDE:
            self._set(range(position, position + 1), np.array([where]), 1.0, f"Boxed the {self.name}.", drawn=True)

    def keep(self) -> None:
        if self.offer and self.offer.box:
            self.select(self.offer.position, self.offer.box)

    def follow(self, position: int, way: int) -> None:
        """Tracks from this frame, at most to the reviewer's next box. While it runs, the same call stops it."""
        assert self.take
        if self.run:
            self.halt()
            return
        clicked = self.offer.point if self.offer and self.offer.position == position else None
        if where := clicked or self.box_at(position):
            drawn = bool(clicked or self.track.drawn[position])
            self.run = Run(self.track, self.take.times, self._reach(position, way), drawn=drawn)
            self.offer, self.outcome = None, ""
            self.retracker.start(self.run.positions, where)
        else:
            self.outcome = f"First click the {self.name}, or drag a box round it."
        self.changed.emit()

    def halt(self) -> None:
        """Keeps what has been tracked."""
        self.retracker.cancel()
        run, offer, self.run, self.offer = self.run, self.offer, None, None
        if run and run.done:
            self._finish(run)
        elif run or offer:
            self.changed.emit()

    def erase(self, position: int, way: int) -> None:
        """Says that the object is not seen in this frame or, with a `way`, from it on."""
        self.halt()
        positions = self._reach(position, way) if way else range(position, position + 1)
        if np.isfinite(self.track.boxes[positions, 0]).any():
            self._set(positions, np.full((len(positions), 4), np.nan), 0.0, f"Erased {_frames(len(positions))}.")

    def remove_track(self) -> None:
        self.halt()
        name, self.name = self.name, TARGET
        if self.take and self.tracks[name].edited.any():
            self._edit(lambda: self._edits.remove_track(name), f"Removed all edits of the {name}.", find=True)
        self._reload()

    def place_event(self, name: str, position: int) -> None:
        assert self.take
        frame, time = int(self.take.reel.numbers[position]), float(self.take.times[position])
        self._edit(lambda: self._edits.place_event(name, frame, time), f"Put {name} in frame {frame}.")

    def remove_event(self, name: str) -> None:
        self._edit(lambda: self._edits.remove_event(name), f"Removed {name}.")

    def undo(self) -> None:
        clicked = self.offer
        self.halt()
        if not clicked and self.take and self._edits.file.done:
            self._edit(self._edits.undo, f"Undid {_in_words(self._edits.file.done[-1])}.", find=True)

    def redo(self) -> None:
        self.halt()
        if self.take and self._edits.file.undone:
            self._edit(self._edits.redo, f"Redid {_in_words(self._edits.file.undone[0])}.", find=True)

    def places(self) -> np.ndarray:
        """Positions worth a look: events, the reviewer's boxes, and both sides of each gap in the track."""
        assert self.take
        reel, unseen = self.take.reel, np.isnan(self.track.boxes[:, 0])
        gaps = np.flatnonzero(np.diff(unseen, prepend=False, append=False)).reshape(-1, 2)
        gaps = gaps[np.ptp(reel.times[gaps.clip(max=len(reel) - 1)], axis=1) >= _SHORTEST_GAP_S]
        events = [reel.position_of(event.frame) for event in self.events]
        places = np.r_[0, len(reel) - 1, events, np.flatnonzero(self.track.drawn), gaps[:, 0] - 1, gaps[:, 1]]
        return np.unique(places.clip(0, len(reel) - 1)).astype(int)

    @property
    def _edits(self) -> Edits:
        assert self.take
        return self.take.edits

    def _reach(self, position: int, way: int) -> range:
        """Stops short of the reviewer's next box, unless it has just done so."""
        drawn = self.track.drawn
        positions = range(position, len(drawn) if way > 0 else -1, way)
        passed = 2 if self._held_up == (position, way) else 1
        ahead = np.flatnonzero(drawn[position::way][passed:])
        return positions[: passed + ahead[0]] if len(ahead) else positions

    def _take_report(self, report: Report) -> None:
        table, run = np.array(report.rows, float).reshape(-1, 6), self.run
        if run and len(table):
            run.take(table)
            self.advanced.emit(run.positions[run.done - 1])
        elif self.offer and len(table):
            self.offer = self.offer._replace(box=Box(*table[0, 1:5].tolist()))
            self.changed.emit()
        if report.problem or (run and (report.done or run.rejoined)):
            self.halt()
        if report.problem:
            self.failed.emit(report.problem)

    def _finish(self, run: Run) -> None:
        positions, boxes = run.positions[: run.done], self.track.boxes
        last, way = positions[-1], positions.step
        outcome = f"Tracked {_frames(run.done)}; seen in {np.isfinite(boxes[positions, 0]).sum():,}."
        met = 0 <= last + way < len(boxes) and positions == run.positions
        outcome += " The next box is yours; track again to go over it." * met
        outcome += " It is back on the old track; track again to go on." * (run.rejoined and not met)
        self._set(positions, boxes[positions], self.track.confidence[positions], outcome, drawn=run.drawn)
        self._held_up = (last, way) if met else None

    def _set(
        self, positions: range, boxes: np.ndarray, confidence: np.ndarray | float, outcome: str, *, drawn: bool = False
    ) -> None:
        assert self.take
        frames, self._held_up = self.take.reel.numbers[positions], None
        own = frames[:drawn].tolist()
        change = partial(self._edits.set_boxes, self.name, frames, boxes, confidence, own)
        self._edit(change, outcome, find=self.name == TARGET)

    def _edit(self, change: Callable[[], object], outcome: str, *, find: bool = False) -> None:
        try:
            change()
        except InputError as error:
            self.failed.emit(str(error))
        self.outcome = outcome
        self._reload(find=find)

    def _reload(self, *, find: bool = False) -> None:
        assert self.take
        if not self.run:  # whose boxes so far are only here
            names = dict.fromkeys([*self._edits.track_names, self.name])
            self.tracks = {name: self.take.reel.track(name) for name in names}
        self.events = self._edits.events(self._found)
        if find and self.take.recording:
            self.finder.find(self.take.reel.path.resolve(), self.ranging)
        self.changed.emit()

    def _take_found(self, events: list[TrialEvent], problem: str) -> None:
        assert self.take
        self._found, self.events, self.events_problem = events, self._edits.events(events), problem
        self.changed.emit()


def _frames(count: int) -> str:
    return "1 frame" if count == 1 else f"{count:,} frames"


def _in_words(edit: Edit) -> str:
    if isinstance(edit, PlacedEvent):
        return f"putting {edit.name} in frame {edit.frame}"
    if isinstance(edit, RemovedEvent | RemovedTrack):
        return f"removing {edit.name if isinstance(edit, RemovedEvent) else f'the edits of the {edit.track}'}"
    frames = f"frame {edit.first}" if edit.first == edit.last else f"frames {edit.first} to {edit.last}"
    return f"the change to the {edit.track} in {frames}"
