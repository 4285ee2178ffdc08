"""Runs a recording's frames through today's tracker and law.

It is open-loop: the head moves as it did then, whatever is asked for now. So it compares boxes and wanted speeds,
and can say nothing of pointing error.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from heapq import merge
from itertools import groupby
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import polars as pl

from drivers import HeadState
from gimbal.errors import InputError
from gimbal.follower import Follower
from gimbal.messages.cues import Cue
from gimbal.messages.modes import Mode
from gimbal.messages.progress import Progress, unreported
from gimbal.messages.telemetry import SKIPPED, Event
from gimbal.recording import layout
from gimbal.recording.reader import BOX, Recording
from gimbal.station import requests as r
from gimbal.station.pursuit import Pursuit
from gimbal.station.supervisor import Trouble

WANTED = ("wanted_azimuth", "wanted_pitch")
_APART = 0.5  # boxes that overlap less than this disagree about the target


@dataclass(frozen=True)
class Replay:
    """Today's results for each row of the telemetry."""

    recording: Recording
    replayed: np.ndarray  # False where the frame was lost, or came before the replay could know the target
    status: np.ndarray
    modes: np.ndarray
    boxes: np.ndarray
    wanted: np.ndarray
    step_ms: np.ndarray

    @property
    def distance_px(self) -> np.ndarray:
        then = self.recording.stack(*BOX)
        return np.hypot(*(self.boxes[:, :2] - then[:, :2] + (self.boxes[:, 2:] - then[:, 2:]) / 2).T)

    @property
    def overlap(self) -> np.ndarray:
        a, b = self.boxes, self.recording.stack(*BOX)
        shared = np.minimum(a[:, :2] + a[:, 2:], b[:, :2] + b[:, 2:]) - np.maximum(a[:, :2], b[:, :2])
        common = shared.clip(0).prod(axis=1)
        return common / (a[:, 2:].prod(axis=1) + b[:, 2:].prod(axis=1) - common)

    def summary(self) -> dict[str, Any]:
        then, used = self.recording.telemetry, self.replayed
        seen_then, seen_now = used & (then["status"] == "tracking"), used & (self.status == "tracking")
        both, distance, overlap = seen_then & seen_now, self.distance_px, self.overlap
        steering = used & ((then["status"] != "lost") | (self.status != "lost"))
        speeds = np.hypot(*(self.wanted - self.recording.stack(*WANTED))[steering].T)
        apart = (seen_then != seen_now) | (overlap < _APART)
        return {
            "frames": int(used.sum()),
            "tracked_then": int(seen_then.sum()),
            "tracked_now": int(seen_now.sum()),
            "tracked_both": int(both.sum()),
            "box_distance_px_p50": _of(distance[both], np.median),
            "box_distance_px_max": _of(distance[both], np.max),
            "box_overlap_mean": _of(overlap[both], np.mean),
            "speed_difference_dps_rms": _of(speeds, lambda values: np.sqrt(np.mean(values**2))),
            "speed_difference_dps_max": _of(speeds, np.max),
            "frames_apart": int(apart.sum()),
            "first_apart_s": _of(then["time"][apart], np.min),
            "step_ms_p50_then": _of(then["step_ms"][used], np.median),
            "step_ms_p50_now": _of(self.step_ms[used], np.median),
        }

    def table(self) -> pl.DataFrame:
        then = self.recording.telemetry
        columns: dict[str, Any] = {"frame": then["frame"], "time": then["time"]}
        columns |= {"status_then": list(map(layout.as_cell, then["status"])), "status_now": self.status.tolist()}
        for name, now in zip((*BOX, *WANTED), np.column_stack([self.boxes, self.wanted]).T, strict=True):
            columns |= {f"{name}_then": then[name], f"{name}_now": now}
        columns |= {"box_distance_px": self.distance_px, "box_overlap": self.overlap}
        return pl.DataFrame(columns, nan_to_null=True).filter(self.replayed)


def _of(values: np.ndarray, statistic: Callable[[np.ndarray], Any]) -> float | None:
    values = values[np.isfinite(values)]
    return float(statistic(values)) if len(values) else None


def replay(
    recording: Recording,
    law: r.SetLaw | None = None,
    seed: int | None = None,
    report: Progress = unreported,
) -> Replay:
    """With `law`, that law runs throughout; otherwise the laws that the operator chose, when they were chosen."""
    recording.require_video()
    run = _Run(recording, law, recording.manifest.seed if seed is None else seed)
    # The Station's order within a cycle: reports, cues, the frame, the head's trouble, the command, any requests.
    inputs = run.reports(), run.cues(), run.rows(), run.troubles(), run.commands(), run.requests()
    for _, _, act, what in merge(*inputs, key=lambda due: due[:2]):
        act(what)
        if act == run.track:
            report((what + 1) / len(recording))
    return run.result


_Due = Iterator[tuple[float, int, Callable[[Any], None], Any]]


class _Run:
    """Feeds a Pursuit what the Station fed its own."""

    def __init__(self, recording: Recording, law: r.SetLaw | None, seed: int) -> None:
        self._recording, self._own_law, rows = recording, law, len(recording)
        manifest = recording.manifest
        first = law or self._kept(r.SetLaw(manifest.law, manifest.gamma, Path(manifest.net) if manifest.net else None))
        self._follower = Follower(recording.rig, first.law, first.gamma, first.net, seed)
        self._pursuit = Pursuit(self._follower, recording.frames.numbered)
        self._supervisor = self._pursuit.supervisor
        self._supervisor.adopt(
            Mode(recording.commands["mode"][0]) if len(recording.commands["mode"]) else Mode.DISARMED
        )
        blanks = (np.full(shape, np.nan) for shape in ((rows, 4), (rows, 2), rows))
        self.result = Replay(recording, np.zeros(rows, bool), *(np.full(rows, "", object) for _ in range(2)), *blanks)
        # A selection or an acquisition that was set up before the recording began has left only its boxes.
        self._adopt, self._told_to_acquire = True, False
        self._told_of_cue = False
        acquired = [event.time for event in recording.events if event.kind == "acquired"]
        self._acquired_rows = set(np.searchsorted(recording.telemetry["sent"], acquired).tolist())
        self._trouble, self._homed = self._supervisor.trouble, True
        # It may have begun in a hiccup or an override, which only the next change of mode shows.
        self._first_mode: Mode | None = self._supervisor.mode
        self._position: int | None = None  # of the row that this cycle tracked

    def reports(self) -> _Due:
        names = [name for name in layout.REPORT_FIELDS if name not in ("enabled", "fault")]
        reports = self._recording.reports
        for received, *values in zip(*(reports[name].tolist() for name in ("received", *names)), strict=True):
            known = {name: value for name, value in zip(names, values, strict=True) if not math.isnan(value)}
            yield received, 0, self._observe, HeadState(**known)

    def cues(self) -> _Due:
        columns = (self._recording.cues[name].tolist() for name in Cue._fields)
        return ((cue.received, 0, self._cue, cue) for cue in map(Cue._make, zip(*columns, strict=True)))

    def rows(self) -> _Due:
        sent, status = (self._recording.telemetry[name].tolist() for name in ("sent", "status"))
        return ((sent[n], 1, self.track, n) for n in range(len(sent)) if status[n] != SKIPPED)

    def troubles(self) -> _Due:
        for event in self._recording.events:
            if event.kind in ("fault", "hiccup"):
                yield event.time, 2, self._set_trouble, Trouble(event.text, passing=event.kind == "hiccup")
            elif event.kind == "mode" and event.text != Mode.FAULT:
                yield event.time, 2, self._set_trouble, None

    def commands(self) -> _Due:
        columns = (self._recording.commands[name].tolist() for name in ("time", "azimuth_speed", "pitch_speed", "mode"))
        # A Stop's own command goes out between two cycles.
        stops = Counter(event.time for event in self._recording.events if isinstance(event.request, r.Stop))
        for time, group in groupby(zip(*columns, strict=True), key=lambda command: command[0]):
            cycles = list(group)
            yield from ((time, 3, self._command, command) for command in cycles[: len(cycles) - stops[time]])

    def requests(self) -> _Due:
        return ((event.time, 4, self._request, event) for event in self._recording.events if event.request)

    def track(self, position: int) -> None:
        row, frame, result = self._recording.row(position), self._recording.frame(position), self.result
        self._position = position
        self._adopt &= row.status not in ("lost", "cued")
        self._adopt |= position in self._acquired_rows and not self._told_to_acquire
        if not frame:
            return
        self._follower.aim = row.aim_x, row.aim_y
        if self._adopt:
            with suppress(InputError):  # no box in this row
                self._follower.select(frame, (row.box_x, row.box_y, row.box_w, row.box_h))
                self._supervisor.adopt(Mode(row.mode), has_target=True)
                self._pursuit.newest, self._adopt = frame.index, False
            return
        began = perf_counter()
        if step := self._pursuit.track(frame, row.now):
            result.step_ms[position] = 1000 * (perf_counter() - began)
            result.replayed[position], result.status[position] = True, step.status
            result.boxes[position], result.wanted[position] = step.box or np.nan, (step.azimuth_speed, step.pitch_speed)

    def _observe(self, state: HeadState) -> None:
        self._homed = bool(state.homed)
        self._follower.observe(state)

    def _cue(self, cue: Cue) -> None:
        if cue.followed and not self._told_of_cue:  # since before the recording began
            self._supervisor.cueing = self._told_to_acquire = True
        self._told_of_cue = True
        self._pursuit.cue(cue)

    def _set_trouble(self, trouble: Trouble | None) -> None:
        self._trouble = trouble

    def _command(self, command: tuple[float, float, float, str]) -> None:
        now, position, self._position = command[0], self._position, None
        if position is None:
            self._pursuit.idle(now)
        self._supervisor.head_is(self._trouble, self._homed, now)
        if self._first_mode not in (None, mode := Mode(command[3])):
            if self._first_mode in (Mode.FAULT, Mode.MANUAL) and mode != self._supervisor.mode:
                self._supervisor.adopt(mode, has_target=self._supervisor.has_target)
            self._first_mode = None
        self._supervisor.intent(now)
        self._settle(now)
        self._follower.commanded(*command[:3])
        if position is not None:
            self.result.modes[position] = self._supervisor.mode.value

    def _request(self, event: Event) -> None:
        request = event.request
        assert request
        if isinstance(request, r.SetLaw):
            request = self._own_law or self._kept(request)
        try:
            self._pursuit.take(request, event.time)
        except InputError:  # a selection in a frame from before the recording
            self._adopt = isinstance(request, r.Select)
        else:
            self._adopt &= not isinstance(request, r.Select)
        self._adopt |= isinstance(request, r.Resume) and not self._supervisor.has_target
        self._told_to_acquire |= isinstance(request, r.Acquire | r.FollowCue)
        if isinstance(request, r.Stop):
            self._follower.commanded(event.time, 0.0, 0.0)
        self._settle(event.time)

    def _settle(self, now: float) -> None:
        self._pursuit.act(now)
        self._supervisor.events.clear()
        while self._follower.busy and self._recording.manifest.version == 1:  # then it was done in one go
            self._pursuit.idle(now)

    def _kept(self, law: r.SetLaw) -> r.SetLaw:
        """A user's net is taken from the recording's copy; the shipped net is today's."""
        return r.SetLaw(law.law, law.gamma, law.net and self._recording.path / layout.net_copy(law.law, law.net))
