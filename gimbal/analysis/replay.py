"""Runs a recording's frames through today's tracker and law.

It is open-loop: the head moves as it did then, whatever is asked for now. So it compares boxes and wanted speeds,
and can say nothing of pointing error.
"""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from heapq import merge
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from drivers import Frame, HeadState
from gimbal.errors import InputError
from gimbal.follower import Follower
from gimbal.messages.progress import Progress, unreported
from gimbal.messages.telemetry import Event, Row
from gimbal.recording import layout
from gimbal.recording.reader import BOX, FOLLOWING, Recording
from gimbal.station import requests as r

WANTED = ("wanted_azimuth", "wanted_pitch")
_APART = 0.5  # boxes that overlap less than this disagree about the target


@dataclass(frozen=True)
class Replay:
    """Today's results for each row of the telemetry."""

    recording: Recording
    replayed: np.ndarray  # False where the frame was lost, or came before the replay could know the target
    status: np.ndarray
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
    # The Station's order within a cycle: reports, the frame, the command, and then any requests.
    for _, _, act, what in merge(run.reports(), run.rows(), run.commands(), run.requests(), key=lambda due: due[:2]):
        act(what)
        if act == run.step:
            report((what + 1) / len(recording))
    return run.result


_Due = Iterator[tuple[float, int, Callable[[Any], None], Any]]


class _Run:
    def __init__(self, recording: Recording, law: r.SetLaw | None, seed: int) -> None:
        self._recording, self._own_law, rows = recording, law, len(recording)
        manifest = recording.manifest
        first = law or self._kept(r.SetLaw(manifest.law, manifest.gamma, Path(manifest.net) if manifest.net else None))
        self._follower = Follower(recording.rig, first.law, first.gamma, first.net, seed)
        blanks = (np.full(shape, np.nan) for shape in ((rows, 4), (rows, 2), rows))
        self.result = Replay(recording, np.zeros(rows, bool), np.full(rows, "", object), *blanks)
        # A selection or an acquisition that was set up before the recording began has left only its boxes.
        self._adopt, self._told_to_acquire, self._following = True, False, False
        acquired = [event.time for event in recording.events if event.kind == "acquired"]
        self._acquired_rows = set(np.searchsorted(recording.telemetry["sent"], acquired).tolist())
        self._now, self._newest, self._sent = 0.0, -1, (0.0, 0.0)

    def reports(self) -> _Due:
        names = [name for name in layout.REPORT_FIELDS if name not in ("enabled", "homed", "fault")]
        reports = self._recording.reports
        for received, *values in zip(*(reports[name].tolist() for name in ("received", *names)), strict=True):
            known = {name: value for name, value in zip(names, values, strict=True) if not math.isnan(value)}
            yield received, 0, self._follower.observe, HeadState(**known)

    def rows(self) -> _Due:
        return ((sent, 1, self.step, n) for n, sent in enumerate(self._recording.telemetry["sent"].tolist()))

    def commands(self) -> _Due:
        columns = (self._recording.commands[name].tolist() for name in ("time", "azimuth_speed", "pitch_speed"))
        return ((command[0], 2, self._command, command) for command in zip(*columns, strict=True))

    def requests(self) -> _Due:
        return ((event.time, 3, self._request, event) for event in self._recording.events if event.request)

    def step(self, position: int) -> None:
        row, frame = self._recording.row(position), self._recording.frame(position)
        self._newest, self._following = row.frame, row.mode in FOLLOWING
        self._adopt &= row.status != "lost"
        self._adopt |= position in self._acquired_rows and not self._told_to_acquire
        if not frame:
            return
        self._follower.aim = row.aim_x, row.aim_y
        began = time.perf_counter()
        step = self._follower.step(frame, row.now)
        result = self.result
        result.step_ms[position] = 1000 * (time.perf_counter() - began)
        self._adopt &= not step.acquired
        if self._adopt:
            self._adopt_box(frame, row)
            return
        result.replayed[position], result.status[position] = True, step.status
        result.boxes[position], result.wanted[position] = step.box or np.nan, (step.azimuth_speed, step.pitch_speed)

    def _adopt_box(self, frame: Frame, row: Row) -> None:
        with suppress(InputError):  # no box in this row
            self._follower.select(frame, (row.box_x, row.box_y, row.box_w, row.box_h))
            self._adopt = False

    def _command(self, command: tuple[float, float, float]) -> None:
        self._sent = command[1:]
        self._follower.commanded(*command)

    def _request(self, event: Event) -> None:
        follower, request, self._now = self._follower, event.request, event.time
        match request:
            case r.Select():
                self._select(request)
            case r.Acquire():
                self._told_to_acquire = True
                follower.acquire(request.region, request.size_px, request.direction, request.tolerance)
            case r.CancelAcquire():
                follower.cancel_acquire()
            case r.Stop():
                follower.cancel_acquire()
                self._following = False
            case r.Release():
                follower.release()
            case r.Resume() if not self._following:
                follower.resume(event.time)
            case r.SetLaw() if not self._own_law:
                law = self._kept(request)
                follower.set_law(law.law, law.gamma, law.net)

    def _select(self, select: r.Select) -> None:
        frames, index = self._recording.frames, self._newest if select.frame is None else select.frame
        self._adopt = not (frame := frames.numbered(index))
        if not frame:
            return
        try:
            (self._follower.select_point if len(select.where) == 2 else self._follower.select)(frame, select.where)
        except InputError:  # today's tracker finds nothing where that one did
            self._follower.release()
            return
        for index in select.catch_up(self._newest):
            if frame := frames.numbered(index):
                self._follower.step(frame, self._now)
                self._follower.commanded(self._now, *self._sent)

    def _kept(self, law: r.SetLaw) -> r.SetLaw:
        """A user's net is taken from the recording's copy; the shipped net is today's."""
        return r.SetLaw(law.law, law.gamma, law.net and self._recording.path / layout.net_copy(law.law, law.net))
