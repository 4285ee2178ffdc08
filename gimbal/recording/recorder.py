"""The recorder's fast half, which runs on the control loop: it hands each cycle to the Writer and never waits."""

import math
import time
from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import Any

from gimbal.errors import InputError
from gimbal.messages.telemetry import Cycle, RecordingStatus
from gimbal.platform.processes import Child
from gimbal.recording import disk, layout
from gimbal.recording.intake import Intake
from gimbal.recording.messages import Gap, Message, Start, Stop, Turn
from gimbal.recording.writer import Brief, Writer, serve
from gimbal.rig import Rig
from gimbal.station.requests import SetLaw
from gimbal.storage.files import full_path
from tracker.boxes import Box

_POST_S = 0.05  # waking the Writer costs more than all else here, so it is not done for every frame
_BATCH = 32  # turns in a message, which bounds what one cycle can cost
_MAX_WAITING = 20_000  # turns, or some two minutes of a stalled disk
_LOCKSTEP_SURVEY_S = 0.1
_SILENCE_S = 2.0  # of a second camera, which gives at least a frame a second
_report_fields = attrgetter(*layout.REPORT_FIELDS)
_command_fields = attrgetter("azimuth_speed", "pitch_speed", "trigger")


class Recorder:
    def __init__(
        self, rig: Rig, intakes: list[Intake], law: SetLaw, facts: dict[str, Any], now: Callable[[], float]
    ) -> None:
        """`intakes` are the tracking camera's and any second camera's. `facts` go into the manifest."""
        self._now, self._folder, self._source = now, disk.default_folder(rig), facts["source"]
        self._second = intakes[1] if len(intakes) > 1 else None
        self._second_heard_at, self._second_silent = math.inf, False
        brief = Brief(rig.without_drivers(), [intake.ring for intake in intakes if intake.ring], law, facts)
        self._writer = (_DirectWriter if facts["lockstep"] else _ProcessWriter)(brief)

    @property
    def status(self) -> RecordingStatus:
        status = self._writer.status
        if self._second and self._second_silent and not status.problem:
            cause = f": {self._second.problem}" if self._second.problem else ""
            return status._replace(problem=f"No video is arriving from the recording camera{cause}.")
        return status

    def add(self, cycle: Cycle, truth: Box | None) -> None:
        """Call for every cycle, recording or not."""
        second = [frame.index for frame in self._second.take()] if self._second else []
        self._second_heard_at = cycle.time if second else min(self._second_heard_at, cycle.time)
        self._second_silent = cycle.time - self._second_heard_at > _SILENCE_S
        reports = [_report_fields(report) for report in cycle.reports]
        sent = cycle.time, cycle.mode.value, _command_fields(cycle.command), cycle.limited_by
        rows = cycle.skipped + ([cycle.row] if cycle.row else [])
        self._writer.post(Turn(*sent, reports, cycle.events, rows, truth, second, cycle.cues))

    def start(self, folder: Path | None = None) -> None:
        """Begins a recording, pre-roll included, in a new folder inside `folder`. Does nothing during one.

        Only the Writer looks at the disk, so in real time a folder that cannot be used shows in `status`.
        """
        status = self.status
        folder = full_path(folder) if folder else None
        if status.active:
            if folder and status.path and folder != status.path.parent:
                raise InputError(f"Already recording in {status.path}. Stop that recording first.")
            return
        now, unix_time = self._now(), time.time()
        stamp = f"{datetime.fromtimestamp(unix_time, UTC):%Y%m%d-%H%M%SZ}"
        path = (folder or self._folder) / f"{stamp}-{self._source.lower()}"
        expected = RecordingStatus(True, path, minutes_left=status.minutes_left)
        self._writer.order(Start(path, now, unix_time - now), expected)
        if not self._writer.status.active:
            raise InputError(self._writer.status.problem)

    def stop(self) -> None:
        self._stop(layout.STOPPED)

    def close(self) -> None:
        """Ends any recording, and waits until all of it is on the disk."""
        self._stop(layout.CLOSED)
        self._writer.close()

    def _stop(self, why: str) -> None:
        if (status := self._writer.status).active:
            self._writer.order(Stop(why), status._replace(active=False))


class _DirectWriter:
    """For lock-step runs, in which time waits for the disk."""

    def __init__(self, brief: Brief) -> None:
        self._writer, self._surveyed_at = Writer(brief), -math.inf
        self.status = self._writer.survey()

    def post(self, turn: Turn) -> None:
        self._writer.handle(turn)
        self._writer.write_frames()
        if turn.time - self._surveyed_at > _LOCKSTEP_SURVEY_S:
            self._surveyed_at, self.status = turn.time, self._writer.survey()

    def order(self, order: Start | Stop, _expected: RecordingStatus) -> None:
        self._writer.handle(order)
        self._writer.write_frames()
        self.status = self._writer.survey()

    def close(self) -> None:
        pass


class _ProcessWriter:
    def __init__(self, brief: Brief) -> None:
        self._brief, self.status = brief, RecordingStatus()
        self._waiting: deque[Message] = deque()
        self._post_s = min(_POST_S, *(ring.slots / ring.camera.fps / 10 for ring in brief.rings))
        self._posted_at, self._unsent_frames = -math.inf, 0
        self._launch()

    def _launch(self) -> None:
        self._child = Child(serve, self._brief)
        self._orders = self._answered = 0

    def post(self, turn: Turn) -> None:
        if len(self._waiting) >= _MAX_WAITING:
            self._unsent_frames += turn.frames
        else:
            if self._unsent_frames:
                self._waiting.append(Gap(turn.time, self._unsent_frames))
                self._unsent_frames = 0
            self._waiting.append(turn)
        if turn.time - self._posted_at > self._post_s or len(self._waiting) > _BATCH:
            self._posted_at = turn.time
            self._exchange()

    def order(self, order: Start | Stop, expected: RecordingStatus) -> None:
        self._exchange()
        if self._child.channel.closed:
            if isinstance(order, Stop):
                return
            self._child.close(patience=0)
            self._launch()
        self._waiting.append(order)
        self._orders += 1
        self.status = expected  # until the Writer has seen the order
        self._exchange()

    def close(self) -> None:
        while self._answered < self._orders and not self._child.channel.closed:
            self._exchange(timeout=0.05)
        self._child.close()

    def _exchange(self, timeout: float = 0.0) -> None:
        channel = self._child.channel
        if channel.closed:
            self._waiting.clear()
            return
        self._send(list(islice(self._waiting, _BATCH)), timeout)
        for answered, status in channel.receive(0.0 if self._waiting else timeout):
            self._answered = answered
            if answered == self._orders:
                self.status = status
        if channel.closed:
            problem = "The recorder has stopped unexpectedly. What it wrote is kept; start recording again."
            self.status = self.status._replace(active=False, problem=problem)

    def _send(self, batch: list[Message], timeout: float) -> None:
        try:
            if batch and self._child.channel.send(batch, timeout):
                for _ in batch:
                    self._waiting.popleft()
        except OSError:  # too big for one message, which takes a flood of events
            if len(batch) > 1:
                self._send(batch[:1], timeout)
            elif isinstance(turn := batch[0], Turn):
                self._waiting[0] = Gap(turn.time, turn.frames)
