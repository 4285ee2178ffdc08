"""What all cameras share: a thread that reads without pause, keeps only the newest frame, and reconnects."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from drivers.protocols import DeviceError, Frame
from drivers.specs import CameraSpec
from drivers.timing import ClockMap
from drivers.zoom import ZoomHistory

RETRY_S = 0.3
_CLOSE_S = 3.0
_LONGEST_BACKLOG = 1.0  # then a fresh connection is the quickest way back to the present
_MOST_SKIPPED = 10_000  # a greater step in a camera's frame number is a wrap


@dataclass(frozen=True, kw_only=True, slots=True)
class Capture:
    image: np.ndarray
    arrival: float
    device_time: float | None = None  # on the camera's own clock
    number: int | None = None  # the camera's own count
    exposure: float | None = None
    focal_length_mm: float | None = None  # if it was read as this frame arrived


Captures = Generator[Capture | None, None, None]


class AbsentError(DeviceError):
    """Nothing answers, as while a camera boots."""


class LiveCamera(ABC):
    clock_window: ClassVar[float] = 2.0

    def __init__(self, spec: CameraSpec, name: str, start_s: float) -> None:
        self._spec, self._name, self._start_s = spec, name, start_s
        self._wanted = (spec.exposure_ms, spec.gain_db)  # applied by the thread, also after reconnecting
        self._changed = threading.Condition()
        self._closing = threading.Event()
        self._thread: threading.Thread | None = None
        self._unread: Frame | None = None
        self._last: tuple[Capture, Frame] | None = None
        self._first_exposure: float | None = None
        self._absent, self._zoom = False, ZoomHistory()
        self.problem: str | None = None  # why no frames are coming

    @abstractmethod
    def _captures(self) -> Captures:
        """Connects, and yields each frame, or None now and then while waiting. DeviceError if the camera is lost."""

    def _refusal(self, exposure_ms: float | None, gain_db: float | None) -> str | None:
        """Why this camera cannot set what is not None."""
        return None if exposure_ms is None and gain_db is None else "its exposure and gain cannot be set from here"

    def open(self) -> None:
        self.close()
        self._closing, self.problem = threading.Event(), None
        self._thread = threading.Thread(target=self._run, args=(self._closing,), name=self._name, daemon=True)
        self._thread.start()
        with self._changed:
            self._changed.wait_for(lambda: self._unread or (self.problem and not self._absent), self._start_s)
            problem = None if self._unread else self.problem or f"{self._name}: no frame came in {self._start_s:g} s"
        if not problem and (refusal := self._refusal(*self._wanted)):
            problem = f"{self._name}: {refusal}; take exposure_ms or gain_db out of the rig file"
        if problem:
            self.close()
            raise DeviceError(problem)

    def close(self) -> None:
        self._closing.set()
        if self._thread:
            self._thread.join(_CLOSE_S)
        self._thread = self._unread = None

    def read(self, timeout: float) -> Frame | None:
        with self._changed:
            self._changed.wait_for(lambda: self._unread, timeout)
            frame, self._unread = self._unread, None
        return frame

    def adjust(self, exposure_ms: float | None, gain_db: float | None) -> None:
        if refusal := self._refusal(exposure_ms, gain_db):
            raise self._error(refusal)
        exposure, gain = self._wanted
        self._wanted = (exposure if exposure_ms is None else exposure_ms, gain if gain_db is None else gain_db)

    def _run(self, closing_now: threading.Event) -> None:
        while not closing_now.is_set():
            try:
                with closing(self._captures()) as captures:
                    self._deliver(captures, closing_now)
                return
            except Exception as error:  # whatever a vendor's library throws, the camera is tried again
                unforeseen = f"{self._name}: failed with {type(error).__name__}"  # its text could hold a password
                with self._changed:
                    self.problem = str(error) if isinstance(error, DeviceError) else unforeseen
                    self._absent = isinstance(error, AbsentError)
                    self._changed.notify_all()
            closing_now.wait(RETRY_S)

    def _deliver(self, captures: Iterator[Capture | None], closing_now: threading.Event) -> None:
        clock, reconnected, behind = ClockMap(self.clock_window), True, 0
        for capture in captures:
            if closing_now.is_set():
                return
            if capture is None:
                continue
            due = capture.arrival if capture.device_time is None else clock.map(capture.device_time, capture.arrival)
            behind = behind + 1 if capture.arrival - due > _LONGEST_BACKLOG else 0
            if behind > self._spec.fps:
                raise self._error("frames come faster than they can be read; lower its size or frame rate")
            if behind:
                continue
            frame, reconnected = self._frame(capture, due, reconnected), False
            with self._changed:
                self._unread, self._last, self.problem = frame, (capture, frame), None
                self._changed.notify_all()

    def _frame(self, capture: Capture, due: float, reconnected: bool) -> Frame:
        # The stated latency holds for the exposure that the camera starts with. A longer one has an earlier middle.
        self._first_exposure = self._first_exposure or capture.exposure
        longer = capture.exposure - self._first_exposure if capture.exposure and self._first_exposure else 0.0
        exposed_at, index = due - self._spec.latency_ms / 1000 - longer / 2, 0
        if self._last:
            before, frame = self._last
            exposed_at = max(exposed_at, frame.time + 1e-6)
            index = frame.index + max(self._exposures_since(before, capture, reconnected), 1)
        if capture.focal_length_mm:
            self._zoom.add(capture.arrival, capture.focal_length_mm)
        return Frame(
            image=capture.image,
            time=exposed_at,
            index=index,
            arrival=capture.arrival,
            exposure=capture.exposure,
            focal_length_mm=self._zoom.at(exposed_at),
            pixel_format=self._spec.pixel_format,
        )

    def _exposures_since(self, before: Capture, capture: Capture, reconnected: bool) -> int:
        if reconnected:
            return round((capture.arrival - before.arrival) * self._spec.fps)
        if capture.number is not None and before.number is not None:
            count = capture.number - before.number
        elif capture.device_time is not None and before.device_time is not None:
            count = round((capture.device_time - before.device_time) * self._spec.fps)
        else:
            count = 1
        return count if count < _MOST_SKIPPED else 1

    def _wait(self, until: float) -> None:
        self._closing.wait(max(until - time.monotonic(), 0))

    def _error(self, problem: str) -> DeviceError:
        return DeviceError(f"{self._name}: {problem}")
