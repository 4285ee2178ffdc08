"""Does an operator's part in a headless shot: arm, select, wait, stop."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from drivers import DeviceError, Frame
from gimbal.analysis.score import Score, Truth
from gimbal.errors import InputError
from gimbal.messages.modes import Mode
from gimbal.messages.telemetry import Cycle
from gimbal.recording.recorder import Recorder
from gimbal.routines.shot.film import Film
from gimbal.station import requests
from gimbal.station.station import Station
from gimbal.storage.boxes import require_inside
from tracker.boxes import Box

AFTERMATH_S = 10.0
TruthSource = Callable[[Frame], Truth | None]


@dataclass(frozen=True, kw_only=True)
class Plan:
    box: Box | None = None  # None: the truth's first box or, without a truth, whatever moves
    acquire: bool = False  # once tracking, follow what separates from the target
    arm: bool = True
    seconds: float | None = None
    record: Path | None = None
    save_video: Path | None = None
    start: Callable[[], None] = lambda: None  # sets a simulated world going
    finished: Callable[[], bool] = lambda: False


class Shot:
    def __init__(
        self, station: Station, plan: Plan, truth: TruthSource | None, expected_s: float | None = None
    ) -> None:
        self.station, self._plan, self._truth = station, plan, truth
        self.expected_s = min(filter(None, (plan.seconds, expected_s)), default=None)
        self._film = Film(plan.save_video, station.setup) if plan.save_video else None
        self._end = -math.inf
        camera = station.rig.camera
        self.score = Score(camera.width, camera.height, camera.focal_px, has_truth=truth is not None)

    def run(
        self, on_cycle: Callable[[Cycle], None] = lambda _: None, cancelled: Callable[[], bool] = lambda: False
    ) -> None:
        """Until the plan's end, or until a real head stops following. A fault raises DeviceError."""
        station = self.station
        try:
            self._begin()
            self._follow(on_cycle, cancelled)
        finally:
            station.request(requests.Stop())
            on_cycle(station.cycle())
            if station.recorder:
                self._record_the_aftermath(station.recorder, cancelled)
                station.recorder.close()
            if self._film:
                self._film.close()

    def summary(self) -> dict[str, Any]:
        station, problems = self.station, []
        result = {"simulated": station.setup.simulated, "law": station.law.law} | self.score.summary()
        if station.recorder and (status := station.recorder.status).path:
            result["recording"] = str(status.path)
            problems += [status.problem]
        if film := self._film:
            result["video"] = str(self._plan.save_video)
            problems += [film.problem, f"The video lacks {film.skipped} frames." if film.skipped else None]
        return result | {"problems": list(filter(None, problems))}

    def _follow(self, on_cycle: Callable[[Cycle], None], cancelled: Callable[[], bool]) -> None:
        station, plan = self.station, self._plan
        self._end = station.clock.now() + (plan.seconds or math.inf)
        while station.clock.now() < self._end and not plan.finished() and not cancelled():
            cycle = station.cycle()
            if cycle.frame and cycle.row:
                truth = self._truth(cycle.frame) if self._truth else None
                self.score.add(cycle.row, truth)
                if self._film:
                    self._film.add(cycle.frame, cycle.row, truth.box if truth else None)
            on_cycle(cycle)
            if cycle.mode == Mode.FAULT:
                raise DeviceError(station.message)
            waiting = station.follower.acquiring and not station.has_target
            if not cycle.mode.following and not waiting and not self._carry_on(cycle):
                break

    def _record_the_aftermath(self, recorder: Recorder, cancelled: Callable[[], bool]) -> None:
        """A real shot that a fault or a loss cut short cannot be flown again, and the camera may still see it."""
        clock = self.station.clock
        until = min(self._end, clock.now() + AFTERMATH_S)
        while not self.station.setup.simulated and recorder.status.active and clock.now() < until and not cancelled():
            self.station.cycle()

    def _begin(self) -> None:
        station, plan = self.station, self._plan
        if plan.box:
            require_inside(plan.box, station.rig.camera.width, station.rig.camera.height)
        station.wait_until_ready()
        if plan.record:
            station.require(requests.Record(folder=plan.record))
            station.wait_until_ready()  # a slow disk may have left the newest frame stale
        frame = station.feed.newest
        assert frame
        box = plan.box or self._true_box(frame)
        # Selecting first means that a bad box is refused before the drives are enabled.
        if box:
            station.require(requests.Select(box))
        if plan.acquire or not box:
            station.require(requests.Acquire())
        if plan.arm:
            station.require(requests.Arm())
            if box:
                station.require(requests.Resume())
        plan.start()

    def _true_box(self, frame: Frame) -> Box | None:
        if not self._truth:
            return None
        truth = self._truth(frame)
        if not truth or not truth.visible:
            raise InputError("the target is not in view in the first frame")
        return truth.box

    def _carry_on(self, cycle: Cycle) -> bool:
        """The head is still. A simulation resumes after a gap, as an operator would; real motors do not."""
        station = self.station
        if not station.setup.simulated:
            if station.feed.problem:
                raise DeviceError(f"{station.feed.problem} The head was stopped.")
            if station.head and not station.head.homed:
                raise DeviceError("The head is no longer homed.")
            return not self._plan.arm and not (station.step and station.step.status == "lost")
        if cycle.step and cycle.step.status != "lost":
            station.request(requests.Resume())
        return True
