"""An annotated video of a shot, encoded off the control loop."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from drivers import Frame
from gimbal.analysis.overlay import annotate
from gimbal.geometry import field_corners
from gimbal.messages.telemetry import Row
from gimbal.station.setup import Setup
from gimbal.storage.files import growing
from gimbal.storage.video import VideoWriter
from tracker.boxes import Box

_QUEUED = 8


class Film:
    def __init__(self, path: Path, setup: Setup) -> None:
        self._setup = setup
        field_corners(setup.rig)  # compiles now, and not while the head moves
        self._stack = ExitStack()
        path = self._stack.enter_context(growing(path))
        self._writer = self._stack.enter_context(VideoWriter(path, setup.rig.camera.fps))
        self._encoder = self._stack.enter_context(ThreadPoolExecutor(1))
        self._pending: deque[Future[None]] = deque()
        self._error: OSError | None = None
        self.skipped = 0
        self.problem: str | None = None

    def add(self, frame: Frame, row: Row, truth: Box | None) -> None:
        """In real time the loop never waits for the encoder, and a failed film does not end the shot."""
        wait = self._setup.lockstep
        while self._pending and (self._pending[0].done() or (wait and len(self._pending) >= _QUEUED)):
            self._collect()
        if len(self._pending) >= _QUEUED or self.problem:
            self.skipped += 1
        else:
            self._pending.append(self._encoder.submit(self._write, frame, row, truth))

    def close(self) -> None:
        while self._pending:
            self._collect()
        try:
            with self._stack:
                if self._error:
                    raise self._error  # so that a broken film does not take an older one's place
        except OSError as error:
            self._fail(error)

    def _collect(self) -> None:
        try:
            self._pending.popleft().result()
        except OSError as error:
            self._fail(error)

    def _fail(self, error: OSError) -> None:
        self._error = error
        self.problem = f"The video could not be written: {error.strerror}."

    def _write(self, frame: Frame, row: Row, truth: Box | None) -> None:
        self._writer.write(annotate(frame, row, self._setup.rig, label=self._setup.source, truth=truth), frame.time)
