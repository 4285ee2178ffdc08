"""The loop: frame and reports in, one gated command out. It has no thread; whoever runs it calls `cycle`."""

import math
import time
from collections.abc import Callable
from dataclasses import astuple, replace
from typing import Any

from drivers import DeviceError, Frame, HeadState
from gimbal.errors import Cancelled, InputError
from gimbal.follower import Follower
from gimbal.geodesy import Place
from gimbal.messages.cues import Cue
from gimbal.messages.modes import Mode
from gimbal.messages.steps import Step
from gimbal.messages.telemetry import Cycle, Event, EventKind, Row, Snapshot
from gimbal.platform.log import internal_error, log
from gimbal.platform.processes import Channel
from gimbal.recording.recorder import Recorder
from gimbal.rig import Pair
from gimbal.station import requests as r
from gimbal.station.aim import AimPoint
from gimbal.station.bounds import check_bounds
from gimbal.station.calls import Halt, Halted
from gimbal.station.cueing import NO_CUE, Cueing
from gimbal.station.devices import Devices
from gimbal.station.drive import Drive
from gimbal.station.feed import Feed
from gimbal.station.goals import angles_to, move_to
from gimbal.station.manual import Move, jog_speeds
from gimbal.station.news import News
from gimbal.station.pursuit import Pursuit
from gimbal.station.routine import Result, Routine, Task
from gimbal.station.rows import row_of
from gimbal.station.setup import ONLY_JOGS, Setup
from gimbal.station.supervisor import Action, Intent, Manual
from gimbal.station.undo import Undoing
from gimbal.station.zoom import ZoomControl

_IDLE_S = 0.01  # the longest wait for a frame, and so the delay of a request
_BUSY_S = 0.001  # the same, while there is other work to do
_HEAD_READY_S, _VIDEO_READY_S = 20.0, 60.0
_UNRECORDED_MARK = "No recording is running, so that mark is lost unless one starts within {:g} s (R)."


class Station:
    def __init__(self, setup: Setup, devices: Devices, follower: Follower, recorder: Recorder | None) -> None:
        self.setup, self.rig, self.devices = setup, setup.rig, devices
        self.clock, self.simulation = devices.clock, devices.simulation
        self.follower, self.recorder = follower, recorder
        self.drive = Drive(self.rig, devices.link)
        self.feed = Feed(self.rig.camera, devices.intake, self.clock.now, follower.head_at)
        self.pursuit = Pursuit(follower, self.feed.numbered)
        self.supervisor = self.pursuit.supervisor
        self.aim, self.zoom, self.law = AimPoint(self.rig), ZoomControl(self.rig), setup.law
        self.cueing = Cueing(devices.cue, follower) if devices.cue else None
        self.trial, self._undoing = setup.trial, Undoing(self.feed.numbered)
        self.task: Task[Any] | None = None
        self.callers: list[tuple[Channel, Any]] = []  # at the door in the last cycle
        self._move: Move | None = None
        self._news = News()
        self._own_recording = self._tracked = False

    @property
    def mode(self) -> Mode:
        return self.supervisor.mode

    @property
    def message(self) -> str:
        return self.supervisor.message

    @property
    def manual(self) -> Manual:
        return self.supervisor.manual

    @property
    def head(self) -> HeadState | None:
        """The newest report, or None while the link is down."""
        return self.drive.state

    def request(self, request: r.Request) -> str | None:
        """Carries a request out, or returns why not."""
        try:
            self.require(request)
        except (InputError, DeviceError) as refusal:
            return str(refusal)
        return None

    def require(self, request: r.Request) -> None:
        """Carries a request out, or raises InputError or DeviceError before anything has changed."""
        try:
            self._carry_out(request)
        except (InputError, DeviceError, OSError) as refusal:
            if str(refusal) != self.message or not isinstance(request, r.Jog | r.Zoom):
                self.note("refused", str(refusal))
            raise (InputError(str(refusal)) if isinstance(refusal, OSError) else refusal) from None
        except Exception:
            self.note("error", words := internal_error(type(request).__name__))
            raise DeviceError(words) from None

    def run(self, routine: Routine[Result]) -> Result:
        """Cycles until the routine has ended, and leaves the head stopped."""
        task = self.begin(routine)
        try:
            while not task.outcome.done():
                self.cycle()
        finally:
            task.cancel()
        return task.outcome.result()

    def begin(self, routine: Routine[Result]) -> Task[Result]:
        self.task = Task(routine, self.require, lockstep=self.setup.lockstep)
        return self.task

    def wait_until_ready(self, *, video: bool = True) -> None:
        """Cycles until the head has reported and video is arriving, or raises DeviceError."""
        for _ in self.ready(video=video):
            self.cycle()

    def ready(self, *, video: bool = True, cancelled: Callable[[], bool] = bool) -> Routine[None]:
        began = well_at = self.clock.now()
        while not self.head or self.supervisor.trouble or (video and self.feed.problem):
            yield None
            if cancelled():
                raise Cancelled
            now, trouble = self.clock.now(), self.supervisor.trouble
            well_at = well_at if trouble else now
            if trouble and (not trouble.passing or now - well_at > self.rig.head.resume_within_s):
                raise DeviceError(trouble.text)
            if video and self.devices.intake.misfit:
                raise DeviceError(self.feed.problem)
            if now - began > (_VIDEO_READY_S if self.head else _HEAD_READY_S):
                raise DeviceError(self.feed.problem if self.head else "The head does not answer.")

    def cycle(self) -> Cycle:
        """Waits up to 10 ms for a frame, and sends one command."""
        self._answer_the_door()
        # Acquiring and selecting get their turn even if frames come faster than they can be tracked.
        busy = self.follower.busy
        frame, skipped = (None, []) if busy and self._tracked else self.feed.read(_BUSY_S if busy else _IDLE_S)
        if busy and self._tracked and self.setup.lockstep:
            self.clock.sleep(_BUSY_S)
        self._tracked, reports = frame is not None, self.drive.poll()
        for report in reports:
            self.follower.observe(report)
            if report.focal_length_mm:
                self.devices.intake.zoom.add(report.zoom_time or report.time, report.focal_length_mm)
        now, began = self.clock.now(), time.perf_counter()
        if now >= self.manual.jog_until:
            self.request(r.Jog())
        cues = self._hear_cues(now)
        step = self._track(frame, now) if frame else None
        if not frame:
            self.pursuit.idle(now)
        step_ms = 1000 * (time.perf_counter() - began)
        self._undoing.watch(frame, self.pursuit.step)
        self._act()
        sent = self._send()
        for words in self._news.of_video(self.feed, in_trouble=self.supervisor.trouble is not None):
            self.note("notice", words)
        for words in self._news.of_recording(self.recorder.status) if self.recorder else ():
            self.note("notice", words)

        events, self.supervisor.events = self.supervisor.events, []
        cycle = Cycle(sent, self.mode, self.drive.command, self.drive.limited_by, reports, events, frame, step)
        cycle.cues, cycle.skipped = cues, [self._row(cycle, each, now, None) for each in skipped]
        if frame:
            self.feed.acted_on(frame, sent)
            cycle.row = self._row(cycle, frame, now, step_ms)
        if self.recorder:
            self.recorder.add(cycle, self.simulation.truth(frame).box if self.simulation and frame else None)
        for event in events:
            if not isinstance(event.request, r.Jog | r.Zoom | r.Aim | r.SetLaw):  # these can come with every frame
                log.info("%s: %s", event.kind, event.text)
        if self.task and not self.task.outcome.done():
            self.task.advance(cycle)
        return cycle

    def snapshot(self, rows: list[Row], events: list[Event]) -> Snapshot:
        supervisor = self.supervisor
        step = self.pursuit.step if supervisor.has_target else None
        return Snapshot(
            time=self.clock.now(),
            mode=self.mode,
            message=self.message,
            head=self.head,
            command=self.drive.command,
            limited_by=self.drive.limited_by,
            overriding=supervisor.overriding,
            resuming=self.mode == Mode.FAULT and supervisor.engaged,
            going_to=self.manual.goal,
            frame=self.feed.newest.index if self.feed.newest else None,
            rows=rows,
            events=events,
            reason=step.reason if step else "",
            path=self.follower.predicted_path(1.0, 10) if step else [],
            has_target=supervisor.has_target,
            acquiring=supervisor.acquiring,
            nudge=self.aim.nudge,
            law=self.law,
            cones=self.drive.cones,
            sun_minutes=self.drive.sun.minutes,
            video=self.feed.health(),
            auto_zoom=self.zoom.share,
            delay_error=self.follower.delay_error,
            recording=self.recorder.status if self.recorder else None,
            cue=self.cueing.status(self.feed.newest, self.clock.now(), supervisor.cueing) if self.cueing else None,
            trial=self.trial,
        )

    def note(self, kind: EventKind, text: str) -> None:
        self.supervisor.note(self.clock.now(), kind, text)

    def _carry_out(self, request: r.Request) -> None:
        check_bounds(request)
        if self.setup.limits_lifted and isinstance(request, r.STEERING):
            raise InputError(ONLY_JOGS)
        if isinstance(request, r.Undo):
            self._undo()
            return
        self.supervisor.check(request)
        had_target = self.supervisor.has_target
        match request:
            case r.Arm() if self.drive.arming_refusal:
                raise InputError(self.drive.arming_refusal)
            case r.Arm() if not self.head:
                raise DeviceError("The head has not answered yet.")
            case r.Select() | r.Resume() if self.feed.problem:
                raise DeviceError(self.feed.problem)
            case r.Select(frame=None) if self.feed.newest:
                request = replace(request, frame=self.feed.newest.index)
            case r.Reset() if self.mode == Mode.FAULT:
                self.drive.reset()
            case r.GoTo():
                self._move = move_to((request.azimuth, request.pitch), self.rig, self.drive, self.clock.now())
            case r.GoToPlace():
                request = r.GoTo(*angles_to(Place(*astuple(request)), self.rig, self.drive))
                self._move = move_to(astuple(request), self.rig, self.drive, self.clock.now())
            case r.FollowCue() | r.StartPath() | r.ZeroCue() | r.SightCue():
                self._ask_of_the_cue(request)
            case r.Aim():
                self.aim.nudge_to((request.dx, request.dy))
            case r.Adjust():
                self.devices.camera.adjust(request.exposure_ms, request.gain_db)
            case r.Zoom() | r.AutoZoom():
                if not self.zoom.take(request, self.clock.now()):
                    return
            case r.Stop():
                self.zoom.halt()
            case r.Record():
                if not self.recorder:
                    raise InputError("This station was opened without a recorder.")
                self.recorder.start(request.folder) if request.on else self.recorder.stop()
                self._own_recording = False
            case r.Describe():
                self.trial = request
            case r.Mark():
                self.note("mark", request.text)
                self._fire("mark")
                if self.recorder and not self.recorder.status.active:
                    self.note("notice", _UNRECORDED_MARK.format(self.rig.recording.preroll_s))
            case r.Fire():
                if not self.devices.trigger.wired_to("key"):
                    raise InputError('The rig file has no trigger that fires on "key".')
                self._fire("key")
            case r.Restart():
                self._restart(request.held)
        self.pursuit.take(request, self.clock.now())
        self._act()
        if isinstance(request, r.SetLaw):
            self.law = request
        elif isinstance(request, r.Select):
            self._undoing.clicked(self.clock.now(), had_target=had_target)
        elif isinstance(request, r.Release):
            self._undoing.forget()
        elif isinstance(request, r.Arm) and self.recorder:
            if (status := self.recorder.status).problem and not status.minutes_left > 0:
                self.note("notice", status.problem)
        elif isinstance(request, r.Stop):
            self._send()

    def _undo(self) -> None:
        request, cueing = self._undoing.request(self.clock.now()), self.supervisor.cueing
        self._carry_out(request)
        self._undoing.forget()
        if cueing and not self.supervisor.cueing:
            self.request(r.FollowCue())

    def _ask_of_the_cue(self, request: r.CueRequest) -> None:
        if not self.cueing:
            raise InputError(NO_CUE)
        index = getattr(request, "frame", None)
        frame = self.feed.newest if index is None else self.feed.numbered(index)
        if outcome := self.cueing.take(request, frame, self.clock.now()):
            self.note("notice", outcome)
        if request == r.FollowCue():
            self.zoom.focuses = True

    def _hear_cues(self, now: float) -> list[Cue]:
        if not self.cueing:
            return []
        cues, source = self.cueing.poll(now, self.supervisor.cueing), self.cueing.source
        if source.leapt and self.supervisor.cueing:
            self.request(r.FollowCue(on=False))
            self.note("notice", "The cue has jumped and stayed there, so it is no longer followed.")
        source.leapt = False
        for cue in cues:
            self.pursuit.cue(cue)
        problem = source.problem(now) if self.supervisor.cueing else ""
        if problem and self.zoom.cue:
            self.note("notice", f"The cue is bad: {problem}.")
        self.zoom.cue = self.cueing.newest if self.supervisor.cueing and not problem else None
        return cues

    def _row(self, cycle: Cycle, frame: Frame, now: float, step_ms: float | None) -> Row:
        cue = self.cueing.at(frame.time, now) if self.cueing else (math.nan,) * 4
        return row_of(cycle, frame, self.follower, self.head, now, step_ms, cue)

    def _restart(self, held: bool) -> None:
        if not self.simulation:
            raise InputError("Only a simulated scenario can be restarted.")
        if self.cueing and self.simulation.scenario_time(self.clock.now()):
            self.cueing.source.restart()
        self.simulation.start(math.inf if held else self.clock.now())
        if held:
            self.request(r.Release())
            if self.mode.armed:
                self.request(r.GoTo(*self.simulation.start_angles))

    def _answer_the_door(self) -> None:
        self.callers = self.devices.door.callers() if self.devices.door else []
        for caller, message in self.callers:
            if isinstance(message, Halt):
                self.request(r.Stop())
                if self.task:
                    self.task.cancel()
                self.note("notice", "Stopped by gimbal stop.")
                caller.send(Halted(self.rig.name, self.setup.source))

    def _track(self, frame: Frame, now: float) -> Step | None:
        self.drive.sun.zoom(frame.focal_length_mm)
        self.feed.period = self.follower.controller.frame_period
        self.follower.aim = self.aim.at(now, frame.focal_length_mm)
        step = self.pursuit.track(frame, now)
        self.zoom.watch(frame, step)
        if self.cueing:
            self.cueing.watch(frame, step)
        return step

    def _act(self) -> None:
        now, seen = self.clock.now(), self.pursuit.step and self.pursuit.step.box
        for action in self.pursuit.act(now):
            if action == Action.HAND_BACK and seen:
                # The head is still turning, so the glide starts where the target will be once it has answered.
                answered = now + self.rig.camera.period + self.drive.gate.axes[0].lag
                self.aim.glide_from(self.follower.controller.expected(answered), now)
            elif action == Action.LOCK:
                self._fire("lock")
                self.zoom.forget_target()
            elif action == Action.BEGIN_SHOT and self.setup.records_at_lock and not self._news.recording.active:
                self._own_recording = not self.request(r.Record())
            elif action == Action.END_SHOT and self._own_recording and self._news.recording.active:
                self.request(r.Record(on=False))

    def _send(self) -> float:
        """Sends what the Supervisor intends, and returns when."""
        now = self.clock.now()
        self.supervisor.head_is(self.drive.trouble(now), not self.head or self.head.homed, now)
        intent = self.supervisor.intent(now)
        self._act()
        try:
            trigger = self.devices.trigger.head_level(now)
        except DeviceError as error:
            trigger = False
            self.note("notice", str(error))
        cones = self.drive.cones
        lens = self.zoom.speeds(
            now, self.head.focal_length_mm if self.head else None, following=intent == Intent.FOLLOW
        )
        wanted = self._wanted(intent, now)
        self.drive.send(wanted, lens, armed=self.mode.armed, trigger=trigger, now=now, focus_m=self.zoom.focus_m)
        if self.drive.cones is not cones:
            self.follower.controller.keep_out(self.drive.cones)
        self.follower.commanded(now, self.drive.command.azimuth_speed, self.drive.command.pitch_speed)
        return now

    def _wanted(self, intent: Intent, now: float) -> Pair | None:
        if intent == Intent.STOP:
            return None
        if intent != Intent.MANUAL:
            # Until the first step on a new target or aim point, the head keeps its speed.
            source = (intent == Intent.FOLLOW and self.pursuit.step) or self.drive.command
            return source.azimuth_speed, source.pitch_speed
        if not (self.manual.goal and self._move):
            return jog_speeds(self.drive.gate, self.manual.jog)
        speeds = self._move.speeds(now)
        if any(speeds) and self._move.blocked(now):
            self.note("notice", f"The move was stopped by the {self.drive.limited_by or 'head'}, with no way round.")
            speeds = 0.0, 0.0
        if not any(speeds):
            self.supervisor.end_move()
        return speeds

    def _fire(self, occasion: str) -> None:
        if self.devices.trigger.wired_to(occasion):
            try:
                self.devices.trigger.fire(self.clock.now(), head_answers=self.head is not None)
            except DeviceError as error:
                self.note("notice", str(error))
            else:
                self.note("trigger", occasion)
