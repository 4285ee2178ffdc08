"""The loop: frame and reports in, one gated command out. It has no thread; whoever runs it calls `cycle`."""

import math
import re
import time
import traceback
from collections.abc import Callable

from drivers import DeviceError, Frame, HeadState
from gimbal.errors import InputError
from gimbal.follower import Follower, Step
from gimbal.messages.modes import Cause, Mode, after
from gimbal.messages.telemetry import Cycle, Event, EventKind, Row, Snapshot
from gimbal.recording.recorder import Recorder
from gimbal.recording.ring import FrameRing
from gimbal.rig import Pair
from gimbal.safety.gate import Passed
from gimbal.station import requests
from gimbal.station.aim import AimPoint
from gimbal.station.devices import Devices
from gimbal.station.drive import Drive
from gimbal.station.feed import Feed
from gimbal.station.handlers import carry_out
from gimbal.station.manual import ManualMotion
from gimbal.station.setup import Setup

_IDLE_S = 0.01  # the longest wait for a frame, and so the delay of a request
_READY_S = 20.0
_CAUSES = {"tracking": Cause.SEE, "coasting": Cause.COAST, "searching": Cause.SEARCH}
_NO_PAIR = (math.nan, math.nan)


class Station:
    def __init__(
        self,
        setup: Setup,
        devices: Devices,
        follower: Follower,
        ring: FrameRing | None = None,
        recorder: Recorder | None = None,
    ) -> None:
        self.setup, self.rig, self.devices, self.follower = setup, setup.rig, devices, follower
        self.clock, self.simulation = devices.clock, devices.simulation
        self.ring, self.recorder = ring, recorder
        self.drive = Drive(self.rig, devices.link, self.clock.now)
        self.feed = Feed(self.rig.camera, devices.camera, self.clock.now, follower.head_at)
        self.aim = AimPoint(self.rig)
        self.manual = ManualMotion(self.drive.gate)
        self.observers: list[Callable[[Cycle], None]] = [recorder.add] if recorder else []
        self.mode, self.message = Mode.DISARMED, ""
        self.law = setup.law
        self.step: Step | None = None  # for the newest frame, unless the target has changed since
        self.has_target = False
        self.overriding = False  # a jog has taken over from tracking, which goes on when it ends
        self._events: list[Event] = []
        self._passed = Passed((0.0, 0.0))
        self._hard_stop = self._locked = False
        self._last_fault = ""

    @property
    def head(self) -> HeadState | None:
        """The newest report, or None while the link is down."""
        return self.drive.state

    def request(self, request: requests.Request) -> str | None:
        """Carries a request out, or returns why not."""
        try:
            carry_out(self, request)
        except (InputError, DeviceError, OSError) as refusal:
            if str(refusal) != self.message or not isinstance(request, requests.Jog):
                self.note("refused", str(refusal))
            return str(refusal)
        return None

    def require(self, request: requests.Request) -> None:
        if refusal := self.request(request):
            raise (DeviceError if isinstance(request, requests.Arm) else InputError)(refusal)

    def wait_until_ready(self, *, video: bool = True) -> None:
        """Cycles until the head has reported and video is arriving, or raises DeviceError."""
        give_up = self.clock.now() + _READY_S
        while not self.head or (video and self.feed.problem):
            self.cycle()
            if self.drive.problem:
                raise DeviceError(self.drive.problem)
            if self.clock.now() > give_up:
                raise DeviceError(self.feed.problem if self.head else "The head does not answer.")

    def cycle(self) -> Cycle:
        """Waits up to 10 ms for a frame, and sends one command."""
        frame = self.feed.read(_IDLE_S, self.head.focal_length_mm if self.head else None)
        reports = self.drive.poll()
        for report in reports:
            self.follower.observe(report)
        self._watch_devices()
        now, began = self.clock.now(), time.perf_counter()
        if frame:
            self.drive.zoom(frame.focal_length_mm)
            self._track(frame, now)
        step_ms = 1000 * (time.perf_counter() - began)
        sent = self.send()

        events, self._events = self._events, []
        cycle = Cycle(sent, self.mode, self.drive.command, self._passed.limited_by, reports, events)
        if frame and self.step:
            self.feed.acted_on(frame, sent)
            cycle.frame, cycle.step, cycle.row = frame, self.step, self._row(frame, self.step, now, sent, step_ms)
            if self.ring:
                self.ring.write(frame)
        for observer in self.observers:
            observer(cycle)
        return cycle

    def snapshot(self, rows: list[Row], events: list[Event]) -> Snapshot:
        step = self.step if self.has_target else None
        return Snapshot(
            time=self.clock.now(),
            mode=self.mode,
            message=self.drive.problem or self.message,
            head=self.head,
            command=self.drive.command,
            limited_by=self._passed.limited_by,
            overriding=self.overriding,
            going_to=self.manual.goal,
            frame=self.feed.newest.index if self.feed.newest else None,
            rows=rows,
            events=events,
            reason=step.reason if step else "",
            path=self.follower.predicted_path(1.0, 10) if step else [],
            has_target=self.has_target,
            acquiring=self.follower.acquiring,
            nudge=self.aim.nudge,
            law=self.law,
            cones=self.drive.gate.cones,
            video=self.feed.health(),
            delay_error=self.follower.delay_error,
            recording=self.recorder.status if self.recorder else None,
        )

    def send(self) -> float:
        """Sends what the mode calls for, and returns when."""
        now = self.clock.now()
        try:
            trigger = self.devices.trigger.head_level(now)
        except DeviceError as error:
            trigger = False
            self.note("notice", str(error))
        self._passed = self.drive.send(self._wanted(now), trigger)
        self.follower.commanded(now, *self._passed.speeds)
        return now

    def change_mode(self, cause: Cause) -> None:
        mode = after(self.mode, cause)
        if mode == self.mode:
            return
        self.mode = mode
        self.note("mode", mode.value)
        if cause == Cause.ARM:
            self.drive.arm()
        elif not mode.armed:
            self.drive.disarm()
            self.halt()

    def halt(self) -> None:
        """Ends all motion that was asked for."""
        self.manual.cancel()
        self.overriding = False
        self.change_mode(Cause.HALT)

    def follow(self) -> None:
        """Hands the head to the Follower, if armed; a jog in progress keeps it until the jog ends."""
        if self.mode != Mode.MANUAL or not (self.head and self.head.homed):
            return
        self.manual.goal = None
        self.overriding = self.manual.jogging(self.clock.now())
        if not self.overriding:
            self.change_mode(Cause.FOLLOW)

    def new_target(self) -> None:
        self.has_target, self._locked = True, False
        self.follow()

    def forget_target(self) -> None:
        """Acquisition ends too: it may be waiting for something to separate from this target."""
        self.follower.cancel_acquire()
        self.follower.release()
        self.has_target, self.step = False, None

    def fire(self, occasion: str) -> None:
        if self.devices.trigger.wired_to(occasion):
            try:
                self.devices.trigger.fire(self.clock.now(), head_answers=self.head is not None)
            except DeviceError as error:
                self.note("notice", str(error))
            else:
                self.note("trigger", occasion)

    def note(self, kind: EventKind, text: str, request: requests.Request | None = None) -> None:
        self._events.append(Event(self.clock.now(), kind, text, request))
        if kind in ("refused", "fault", "notice"):
            self.message = text

    def _watch_devices(self) -> None:
        if problem := self.drive.problem:
            if self.mode != Mode.FAULT:
                self.note("fault", problem)
                self.change_mode(Cause.FAIL)
        elif self.mode == Mode.FAULT and self.head:
            self.change_mode(Cause.RECOVER)
            self.note("notice", f"{self._last_fault} That has cleared; arm to go on.")
        if self.mode == Mode.FAULT and problem:
            self._last_fault = re.split(r"[.;] ", problem)[0].rstrip(".") + "."  # without the advice
        tracking = self.mode.following or self.overriding
        if tracking and self.feed.problem:
            self._interrupt(f"{self.feed.problem} The head has stopped; resume when the video is back.")
        elif (tracking or self.manual.goal) and self.head and not self.head.homed:
            self.manual.goal = None
            self._interrupt("The head is no longer homed, so it has stopped.")

    def _interrupt(self, why: str) -> None:
        self._hard_stop, self.overriding = self.mode.following, False
        self.change_mode(Cause.HALT)
        self.note("notice", why)

    def _track(self, frame: Frame, now: float) -> None:
        self.follower.aim = self.aim.at(now, frame.focal_length_mm)
        try:
            step = self.follower.step(frame, now)
        except Exception:  # a bug in tracking must not also cost a live shot its recording and its jog
            if self.setup.lockstep:
                raise
            self.forget_target()
            self._interrupt("Tracking failed on an internal error, so the head has stopped. Select the target again.")
            traceback.print_exc()
        else:
            self._take_step(step)

    def _take_step(self, step: Step) -> None:
        self.step = step
        if step.acquired:
            self.note("acquired", "Locked on automatically.")
            self.new_target()
        if step.status in _CAUSES:
            self.change_mode(_CAUSES[step.status])
        elif self.mode.following:
            self.change_mode(Cause.HALT)
            self.note("notice", "The target is lost. Select it again, or resume to search once more.")
        if step.status == "tracking" and self.mode.following and not self._locked:
            self._locked = True
            self._on_lock()

    def _on_lock(self) -> None:
        self.fire("lock")
        wanted = self.rig.recording.start_at_lock and not self.setup.simulated
        if wanted and self.recorder and not self.recorder.status.active:
            self.request(requests.Record())

    def _hand_back(self, now: float) -> None:
        self.overriding = False
        if self.step and self.step.status == "lost":
            return
        if self.step and self.step.box:
            # The head is still turning, so the glide starts where the target will be once it has answered.
            answered = now + self.rig.camera.period + self.drive.gate.axes[0].lag
            self.aim.glide_from(self.follower.controller.expected(answered), now)
        self.step = None
        self.change_mode(Cause.FOLLOW)

    def _wanted(self, now: float) -> Pair | None:
        if self.overriding and not self.manual.jogging(now):
            self._hand_back(now)
        if self.manual.blocked(now):
            self.manual.cancel()
            self.note("notice", f"The move was stopped by the {self._passed.limited_by or 'head'}. Jog round it.")
        hard_stop, self._hard_stop = self._hard_stop, False
        if hard_stop or not self.mode.armed:
            return None
        if self.mode.following:
            # Until the first step on a new target or aim point, the head keeps its speed.
            return (self.step.azimuth_speed, self.step.pitch_speed) if self.step else self._passed.speeds
        return self.manual.wanted(now)

    def _row(self, frame: Frame, step: Step, now: float, sent: float, step_ms: float) -> Row:
        head = self.head or HeadState(time=now)
        speeds = (math.nan if speed is None else speed for speed in (head.azimuth_speed, head.pitch_speed))
        arrival = now if frame.arrival is None else frame.arrival
        timing = frame.index, frame.time, arrival, now, sent, step_ms
        seen = *step.head, *speeds, *(step.box or _NO_PAIR * 2), *self.follower.aim, *(step.deviation or _NO_PAIR)
        law = *step.theta, *step.omega, *step.alpha, *step.gamma, step.azimuth_speed, step.pitch_speed
        result = *self._passed.speeds, *(step.bearing or _NO_PAIR), self._passed.limited_by, step.gamma_override
        return Row._make((*timing, self.mode.value, step.status, step.confidence, *seen, *law, *result))
