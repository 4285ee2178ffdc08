"""Does an operator's part in a headless shot: select, arm, wait, stop."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from drivers import DeviceError, Frame
from drivers.cameras.file import FileCamera
from gimbal.analysis.score import Score, Truth
from gimbal.errors import Cancelled
from gimbal.geometry import Optics
from gimbal.messages.telemetry import Cycle, Row
from gimbal.recording import disk
from gimbal.routines.shot.film import Film
from gimbal.station import requests as r
from gimbal.station.routine import Routine
from gimbal.station.station import Station
from gimbal.station.supervisor import AFTERMATH_S
from gimbal.storage.files import full_path
from tracker.boxes import Box

_NO_VIDEO_S = _NO_CUE_S = 10.0
_STALE_S = 0.5  # a target that no frame has shown for this long at the end was not held
_MANY_DROPPED = 0.02


@dataclass(frozen=True, kw_only=True)
class Plan:
    box: Box | None = None  # None: a simulation's true box if that is in view, and otherwise whatever moves
    acquire: bool = False  # lock on to what moves or, with a box, to what separates from the target
    cue: bool | None = None  # follow the cue; None does so if a simulated scenario has one
    arm: bool = False  # a simulated head is always armed
    auto_zoom: float | None = None  # the target's share of the frame
    seconds: float | None = None
    record: Path | None = None
    save_video: Path | None = None


class Shot:
    def __init__(self, station: Station, plan: Plan) -> None:
        self.station, self._plan, camera = station, plan, station.rig.camera
        simulation, footage = self._simulation, self._footage = station.simulation, station.devices.footage
        self._truth: Callable[[Frame], Truth | None] | None = simulation.truth if simulation else None
        if footage and station.setup.clip and station.setup.clip.truth:
            self._truth = footage.truth
        self._seconds = plan.seconds or (simulation.scenario.seconds if simulation else math.inf)
        self.expected_s = min(self._seconds, (footage and footage.seconds) or math.inf)
        self._armed = plan.arm or station.setup.simulated
        self._cued = bool(simulation and simulation.scenario.cue) if plan.cue is None else plan.cue
        self._film = Film(plan.save_video, station.setup) if plan.save_video else None
        self.score = Score(camera.width, camera.height, camera.focal_px, has_truth=self._truth is not None)
        self._end, self._held, self._problems = -math.inf, False, list[str]()
        self._last_seen: Row | None = None
        self.crashed = False  # an internal error got in the way

    def run(
        self, on_cycle: Callable[[Cycle], None] = lambda _: None, cancelled: Callable[[], bool] = lambda: False
    ) -> None:
        """Until the plan's end, or until a real head stops following. A fault raises DeviceError."""
        try:
            self.station.run(self._fly(on_cycle, cancelled))
        except Cancelled:
            self._problems.append("The shot was stopped early.")
            raise
        finally:
            on_cycle(self.station.cycle())
            if self.station.recorder:
                self.station.recorder.close()
            if self._film:
                self._film.close()

    @property
    def recording_problem(self) -> str | None:
        status = self.station.recorder.status if self.station.recorder else None
        return status.problem if status and self._records else None

    def summary(self) -> dict[str, Any]:
        station, problems = self.station, [*self._problems, self.recording_problem]
        result = {"simulated": station.setup.source == "SIMULATED", "law": station.law.law, **self.score.summary()}
        result["lost"] |= not self._held
        if row := self._last_seen:
            names = ("azimuth", "pitch", *(("bearing", "elevation") if station.rig.alignment else ()))
            result |= {f"last_{name}": getattr(row, f"target_{name}") for name in names}
        if (dropped := result["dropped_frames"]) > _MANY_DROPPED * (dropped + result["frames"]):
            problems.append(f"{dropped} of {dropped + result['frames']} frames never reached the tracker.")
        if station.recorder and (status := station.recorder.status).path:
            result["recording"] = str(status.path)
            problems += [f"The recording lacks {status.lost} frames." if status.lost else None]
        if film := self._film:
            result["video"] = str(self._plan.save_video)
            problems += [film.problem, f"The video lacks {film.skipped} frames." if film.skipped else None]
        return result | {"problems": list(dict.fromkeys(filter(None, problems)))}

    @property
    def _records(self) -> bool:
        return bool(self._plan.record) or (self._armed and self.station.setup.records_at_lock)

    def _fly(self, on_cycle: Callable[[Cycle], None], cancelled: Callable[[], bool]) -> Routine[None]:
        station, failure = self.station, None
        yield from self._begin(cancelled)
        try:
            yield from self._follow(on_cycle, cancelled)
        except DeviceError as error:
            self._held, failure = False, error
            self._problems.append(str(error))
        yield r.Stop()
        # A real shot that a fault or a loss cut short cannot be flown again, and the camera may still see it.
        until = min(self._end, station.clock.now() + AFTERMATH_S)
        while station.recorder and station.recorder.status.active and not station.setup.simulated:
            if station.clock.now() > until or cancelled():
                break
            on_cycle((yield None))
        if failure:
            raise failure

    def _begin(self, cancelled: Callable[[], bool]) -> Routine[None]:
        station, plan = self.station, self._plan
        if self._records:
            yield partial(disk.free_mb, full_path(plan.record) if plan.record else disk.default_folder(station.rig))
        file = camera if isinstance(camera := station.devices.camera, FileCamera) else None
        if file:  # the box is in its first frame
            file.hold()
        yield from station.ready(cancelled=cancelled)
        while file and not (station.feed.newest and file.is_held(station.feed.newest)):
            yield None
            yield from station.ready(cancelled=cancelled)
        if plan.auto_zoom is not None:
            yield r.AutoZoom(plan.auto_zoom)
        if plan.record:
            yield r.Record(folder=plan.record)
        give_up = station.clock.now() + _NO_CUE_S
        while self._cued and station.cueing and (problem := station.cueing.source.problem(station.clock.now())):
            if cancelled():
                raise Cancelled
            if station.clock.now() > give_up:
                raise DeviceError(f"The cue is bad: {problem}.")
            yield None
        box = self._footage.first_box if self._footage else plan.box or (None if plan.acquire else self._true_box())
        # Selecting first means that a bad box is refused before the drives are enabled.
        if box:
            yield r.Select(box)
            while station.supervisor.selecting:
                self._note((yield None))
        yield from station.ready(cancelled=cancelled)
        self.score.waiting = not box
        if plan.acquire or not (box or self._cued) or self._drop_is_coming:
            yield r.Acquire()
        if self._armed:
            yield r.Arm()
            if station.supervisor.has_target:
                yield r.Resume()
            if self._cued:
                yield r.FollowCue()
        if self._simulation:
            yield r.Restart()
        elif self._footage:
            self._footage.start()
        elif file:
            file.play()

    def _true_box(self) -> Box | None:
        frame = self.station.feed.newest
        truth = self._simulation.truth(frame) if self._simulation and frame else None
        return truth.box if truth and truth.visible and truth.in_frame else None

    @property
    def _drop_is_coming(self) -> bool:
        """As the operator would know."""
        return bool(self._simulation and len(self._simulation.scenario.handovers) > 1)

    def _follow(self, on_cycle: Callable[[Cycle], None], cancelled: Callable[[], bool]) -> Routine[None]:
        station, supervisor = self.station, self.station.supervisor
        frame_at = station.clock.now()
        self._end, trouble = frame_at + self._seconds, ""
        while station.clock.now() < self._end and not (self._footage and self._footage.finished) and not cancelled():
            cycle: Cycle = yield None
            self._note(cycle)
            if self.score.waiting and supervisor.has_target:
                self.score.waiting = False
                if self._drop_is_coming:
                    yield r.Acquire()
            elif self.score.waiting and not (self._armed or supervisor.acquiring or supervisor.trouble or self.crashed):
                yield r.Acquire()  # a hiccup has ended it
            if cycle.frame and cycle.row:
                frame_at, truth = cycle.time, self._truth(cycle.frame) if self._truth else None
                self.score.add(cycle.row, truth, Optics.of(station.rig.camera, cycle.frame.focal_length_mm).focal_px)
                self._last_seen = self._last_seen if math.isnan(cycle.row.target_azimuth) else cycle.row
                if self._film:
                    self._film.add(cycle.frame, cycle.row, truth.box if truth else None)
            on_cycle(cycle)
            trouble, blind_s = supervisor.trouble.text if supervisor.trouble else trouble, cycle.time - frame_at
            self._held = (cycle.mode.following or not self._armed) and blind_s < _STALE_S + station.rig.camera.period
            watching = supervisor.acquiring or self._seen or (self.score.waiting and supervisor.trouble)
            busy = supervisor.engaged if self._armed else watching
            standing = supervisor.trouble and not supervisor.trouble.passing
            if standing or (self._armed and not (busy or cycle.mode.armed)):
                raise DeviceError(trouble)
            if station.setup.simulated or (busy and blind_s < _NO_VIDEO_S):
                continue
            if station.feed.problem:
                raise DeviceError(f"{station.feed.problem} The head was stopped.")
            if station.head and not station.head.homed:
                raise DeviceError("The head is no longer homed.")
            return

    @property
    def _seen(self) -> bool:
        """The target has not been given up."""
        step = self.station.pursuit.step
        return self.station.supervisor.has_target and not (step and step.status == "lost")

    def _note(self, cycle: Cycle) -> None:
        self._problems += [event.text for event in cycle.events if event.kind in ("hiccup", "error")]
        self.crashed |= any(event.kind == "error" for event in cycle.events)
