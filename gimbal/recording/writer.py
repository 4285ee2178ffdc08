"""The recorder's slow half: keeps the pre-roll, and does all that touches the disk."""

import errno
import signal
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any, NamedTuple

from gimbal import __version__
from gimbal.errors import InputError
from gimbal.messages.telemetry import RecordingStatus
from gimbal.platform.clocks import utc_error_s
from gimbal.platform.processes import Channel, run_in_background
from gimbal.recording import disk, layout
from gimbal.recording.messages import Gap, Message, Start, Stop, Turn
from gimbal.recording.ring import FrameRing
from gimbal.recording.take import Take
from gimbal.rig import Rig
from gimbal.station.requests import Describe, SetLaw

_REPORT_S = 0.1  # also the longest that rows wait to be written
_LEAST_ROOM_S, _ENOUGH_ROOM_S = 10.0, 60.0  # for raw frames; between the two, a recording may go on as long again


class Brief(NamedTuple):
    """What every recording of one Station has in common."""

    rig: Rig  # without drivers
    rings: list[FrameRing]  # the tracking camera's, then any second camera's
    law: SetLaw
    facts: dict[str, Any]  # for the manifest


class Writer:
    def __init__(self, brief: Brief) -> None:
        self._rig, self._rings, self._law, self._facts = brief
        self._preroll: deque[Turn] = deque()
        self._preroll_s = min(self._rig.recording.preroll_s, _reach_s(self._rings[0]))
        self._take: Take | None = None
        self._folder = disk.default_folder(self._rig)
        self._outcome = RecordingStatus()
        self.orders = 0  # starts and stops so far

    @property
    def busy(self) -> bool:
        return bool(self._take and self._take.backlog)

    def handle(self, message: Message) -> None:
        self.orders += isinstance(message, Start | Stop)
        with self._ending_on_error():
            match message:
                case Turn():
                    self._remember(message)
                    if self._take:
                        self._take.add(message)
                case Start():
                    self._start(message)
                case Stop() if self._take:
                    self.write_frames()
                    self._end(message.why)
                case Gap() if self._take:
                    self._take.lost += message.frames
                    self._take.note(
                        message.time,
                        "notice",
                        f"The recorder fell behind and lost {message.frames} frames with their telemetry.",
                    )

    def write_frames(self, seconds: float = float("inf")) -> None:
        """Works through the frames that wait, for about this long at most."""
        until = time.monotonic() + seconds
        with self._ending_on_error():
            while self._take and self._take.backlog and time.monotonic() < until:
                self._take.write_frame()

    def survey(self) -> RecordingStatus:
        """Flushes the tables, looks at the disk, and says how things stand."""
        unusable, free_mb = None, 0.0
        try:
            free_mb = disk.free_mb(self._folder)
        except InputError as error:
            unusable = str(error)
        with self._ending_on_error():
            if self._take:
                self._take.flush()
                self._take.check()
                if unusable:
                    self._end(f"Recording has ended. {unusable}", failed=True)
        take = self._take
        if take and not self._rig.recording.jpeg_quality:
            wanted_s = min(max(_status(take).seconds, _LEAST_ROOM_S), _ENOUGH_ROOM_S)
            if free_mb < wanted_s * disk.needed_mb_per_s(self._rig):
                take.compress()
        status = _status(take) if take else self._outcome
        minutes_left = free_mb / disk.needed_mb_per_s(self._rig, compressed=bool(take and take.compressed)) / 60
        return status._replace(problem=status.problem or unusable, minutes_left=minutes_left)

    def _remember(self, turn: Turn) -> None:
        self._preroll.append(turn)
        for event in turn.events:
            if isinstance(event.request, Describe):
                self._facts = self._facts | asdict(event.request)
        while self._preroll[0].time < turn.time - self._preroll_s:
            for event in self._preroll.popleft().events:
                if isinstance(event.request, SetLaw):
                    self._law = event.request

    def _start(self, start: Start) -> None:
        self._folder, self._outcome = start.path.parent, RecordingStatus()
        disk.free_mb(self._folder)
        second_from = start.time - _reach_s(self._rings[-1])
        turns = [turn._replace(second_frames=[]) if turn.time < second_from else turn for turn in self._preroll]
        origin = min([start.time, *(turn.rows[0].time if turn.rows else turn.time for turn in turns)])
        manifest = layout.Manifest(
            version=3,
            software=__version__,
            started=datetime.fromtimestamp(start.epoch + origin, UTC),
            preroll_s=round(start.time - origin, 6),
            law=self._law.law,
            gamma=self._law.gamma,
            net=str(self._law.net) if self._law.net else None,
            **self._facts,
            **({} if self._facts["source"] == "SIMULATED" else _clock()),
        )
        self._take = Take(start.path, manifest, self._rig, self._rings, origin)
        for turn in turns:
            self._take.add(turn)
        self.survey()  # the pre-roll alone may not fit as it is

    def _end(self, why: str, *, failed: bool = False) -> None:
        take, self._take = self._take, None
        problem = why if failed else None
        if take:
            try:
                take.close(why)
            except OSError as error:
                problem = problem or self._failure(error)
            self._outcome = _status(take)
        self._outcome = self._outcome._replace(active=False, problem=problem or self._outcome.problem)

    @contextmanager
    def _ending_on_error(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._end(self._failure(error), failed=True)
        except InputError as error:
            self._end(str(error), failed=True)

    def _failure(self, error: OSError) -> str:
        cause = "the disk is full" if error.errno == errno.ENOSPC else error.strerror
        return f"Recording has ended. Cannot record in {self._folder}: {cause}."


def _clock() -> dict[str, Any]:
    error_s = utc_error_s()
    return {"clock_synchronised": error_s is not None, "clock_error_ms": error_s and round(1000 * error_s, 3)}


def _reach_s(ring: FrameRing) -> float:
    """How much of a ring may be pre-roll. The rest gives time to save its oldest frame."""
    span = (ring.slots - 1) / ring.camera.fps
    return span - min(span / 5, 1.0)


def _status(take: Take) -> RecordingStatus:
    problem = "Frames were not recorded: the disk did not keep up." if take.lost else None
    counts = take.seconds, take.frames, take.lost
    return RecordingStatus(True, take.path, *counts, problem, dropped=take.dropped, compressed=take.compressed)


def serve(channel: Channel, brief: Brief) -> None:
    """The Writer as a process. It finishes the recording when the Station ends, however that happens."""
    run_in_background()
    ending: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: ending.append(number))
    writer, reported_at, orders = Writer(brief), 0.0, 0
    while not channel.closed and not ending:
        for batch in channel.receive(0.0 if writer.busy else _REPORT_S):
            for message in batch:
                writer.handle(message)
        writer.write_frames(_REPORT_S / 2)
        if time.monotonic() - reported_at >= _REPORT_S or writer.orders != orders:
            reported_at, orders = time.monotonic(), writer.orders
            channel.send((orders, writer.survey()), timeout=0.001)
    writer.handle(Stop("The station ended unexpectedly."))
