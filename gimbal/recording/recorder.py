"""The recorder's fast half, which runs on the control loop: it hands each cycle to the Writer and never waits."""

from __future__ import annotations

import math
import time
from collections import deque
from datetime import UTC, datetime
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gimbal.errors import InputError
from gimbal.platform.processes import Child
from gimbal.recording import disk, layout
from gimbal.recording.messages import Gap, Message, RecordingStatus, Start, Stop, Turn
from gimbal.recording.second_camera import SecondCamera
from gimbal.recording.writer import Brief, Writer, serve
from gimbal.storage.files import full_path

if TYPE_CHECKING:
    from gimbal.messages.telemetry import Cycle
    from gimbal.recording.ring import FrameRing
    from gimbal.station.devices import Devices
    from gimbal.station.setup import Setup

__all__ = ["Recorder", "RecordingStatus"]

_POST_S = 0.05  # waking the Writer costs more than all else here, so it is not done for every frame
_BATCH = 32  # turns in a message, which bounds what one cycle can cost
_MAX_WAITING = 20_000  # turns, or some two minutes of a stalled disk
_LOCKSTEP_SURVEY_S = 0.5
_report_fields = attrgetter(*layout.REPORT_FIELDS)
_command_fields = attrgetter("azimuth_speed", "pitch_speed", "trigger")


class Recorder:
    def __init__(self, setup: Setup, ring: FrameRing, devices: Devices) -> None:
        rig = self._rig = setup.rig
        self._clock, self._simulation, self._second = devices.clock, devices.simulation, None
        if devices.second_camera and rig.recording_camera and (spec := rig.recording_camera.camera):
            self._second = SecondCamera(devices.second_camera, spec, rig.recording, lockstep=setup.lockstep)
        rings = [ring, self._second.ring] if self._second else [ring]
        self._brief = Brief(rig.without_drivers(), rings, setup.law, _facts(setup))
        self._writer = (_DirectWriter if setup.lockstep else _ProcessWriter)(self._brief)
        self._last_path: Path | None = None

    @property
    def status(self) -> RecordingStatus:
        status = self._writer.status
        if self._second and self._second.problem and not status.problem:
            return status._replace(problem=self._second.problem)
        return status

    def add(self, cycle: Cycle) -> None:
        """Call for every cycle, recording or not, once its frame is in the ring."""
        truth = self._simulation.truth(cycle.frame).box if self._simulation and cycle.frame else None
        reports = [_report_fields(report) for report in cycle.reports]
        second = self._second.new_frames(cycle.time) if self._second else []
        sent = cycle.time, cycle.mode.value, _command_fields(cycle.command), cycle.limited_by
        self._writer.post(Turn(*sent, reports, cycle.events, cycle.row, truth, second))

    def start(self, folder: Path | None = None) -> None:
        """Begins a recording, pre-roll included, in a new folder inside `folder`. Does nothing during one."""
        status = self.status
        folder = full_path(folder) if folder else None
        if status.active:
            if folder and status.path and folder != status.path.parent:
                raise InputError(f"Already recording in {status.path}. Stop that recording first.")
            return
        folder = folder or disk.default_folder(self._rig)
        disk.free_mb(folder)
        now, unix_time = self._clock.now(), time.time()
        name = f"{datetime.fromtimestamp(unix_time, UTC):%Y%m%d-%H%M%SZ}-{self._brief.facts['source'].lower()}"
        # The Writer makes the folder, because that can wait on a busy disk; it may not have made the last one yet.
        path = next(path for path in disk.numbered(folder / name) if path != self._last_path and not path.exists())
        self._last_path = path
        self._writer.order(
            Start(path, now, unix_time - now), RecordingStatus(True, path, minutes_left=status.minutes_left)
        )

    def stop(self) -> None:
        self._stop(layout.STOPPED)

    def close(self) -> None:
        """Ends any recording, and waits until all of it is on the disk."""
        if self._second:
            self._second.close()
        self._stop(layout.CLOSED)
        self._writer.close()

    def _stop(self, why: str) -> None:
        if (status := self._writer.status).active:
            self._writer.order(Stop(why), status._replace(active=False))


class _DirectWriter:
    """For lock-step runs, in which time waits for the disk."""

    def __init__(self, brief: Brief) -> None:
        self._writer, self._surveyed_at = Writer(brief), -math.inf

    @property
    def status(self) -> RecordingStatus:
        return self._writer.survey()

    def post(self, turn: Turn) -> None:
        self._writer.handle(turn)
        self._writer.write_frames()
        if turn.time - self._surveyed_at > _LOCKSTEP_SURVEY_S:
            self._surveyed_at = turn.time
            self._writer.survey()

    def order(self, order: Start | Stop, _expected: RecordingStatus) -> None:
        self._writer.handle(order)
        self._writer.write_frames()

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
            self._unsent_frames += bool(turn.row) + len(turn.second_frames)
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
                self._waiting[0] = Gap(turn.time, bool(turn.row) + len(turn.second_frames))


def _facts(setup: Setup) -> dict[str, Any]:
    rig, scenario = setup.rig, setup.scenario
    second = rig.recording_camera and rig.recording_camera.camera
    drivers = {"camera": rig.camera.driver, "head": rig.head.driver, "recording_camera": second and second.driver}
    return {
        "source": "SIMULATED" if setup.simulated else "LIVE",
        "seed": setup.seed,
        "lockstep": setup.lockstep,
        "scenario": (scenario if isinstance(scenario, str) else scenario.name) if setup.simulated else None,
        "drivers": {device: driver for device, driver in (drivers | {"emulated": setup.via}).items() if driver},
    }
