"""Runs a Station for a window: takes its requests, sends it snapshots, and carries on for a while without it."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace

from drivers import DeviceError
from gimbal.errors import Cancelled, InputError
from gimbal.geometry import field_corners
from gimbal.messages.progress import Progress
from gimbal.messages.telemetry import Event, JobStatus, Row
from gimbal.platform.log import internal_error
from gimbal.platform.processes import Channel
from gimbal.station import requests as r
from gimbal.station.calls import Failed, Halt, Heartbeat, Hello, Quit, Stamped, Welcome
from gimbal.station.routine import Routine
from gimbal.station.setup import ONLY_JOGS
from gimbal.station.station import Station

Jobs = Callable[[Station, r.RunJob, Progress, Callable[[str], bool]], Routine[str]]
_UNRESPONSIVE_S = 1.0  # then the window's moves and jobs end, and another window may attach
_PUBLISH_S = 0.05  # without video; otherwise with every frame
_BACKLOG = 200
_STALE_S = 1.0
_STARTS_MOTION = (*r.STEERING, r.Arm, r.Jog, r.Zoom, r.StartPath, r.RunJob, r.Answer)
_TAKES_OVER = (*r.STEERING, r.Stop, r.Release)
_LEFT_LIFTED = "The window fell silent while the limits were lifted, so the rig was closed. Open it again."


class Server:
    def __init__(self, station: Station, window: Channel, jobs: Jobs, grace_s: float) -> None:
        self._station, self._window, self._jobs, self._grace_s = station, window, jobs, grace_s
        self._heard_at = self._published_at = time.monotonic()
        self._rows: deque[Row] = deque(maxlen=_BACKLOG)
        self._events: deque[Event] = deque(maxlen=_BACKLOG)
        self.job: JobStatus | None = None
        self._answer: Future[bool] = Future()
        self.finished = self._abandoned = self._scenario_started = False
        self._welcome()

    def cycle(self) -> None:
        cycle, now = self._station.cycle(), time.monotonic()
        self._rows.extend([cycle.row] if cycle.row else [])
        self._events.extend(cycle.events)
        if cycle.row or now - self._published_at > _PUBLISH_S:
            self._publish(now)
        self._start_scenario()
        for message in self._window.receive():
            self._handle(message, now)
        # Only now: if we were the busy one, the window was not silent.
        unattended = self._window.closed or now - self._heard_at > _UNRESPONSIVE_S
        self._abandoned &= unattended
        if unattended and self._station.setup.limits_lifted:
            self._station.request(r.Stop())
            self._window.send(Failed(_LEFT_LIFTED))
            self.finished = True
            return
        if unattended:
            self._mind_the_head(now)
        for caller, message in self._station.callers:
            if unattended and isinstance(message, Halt):
                self.finished = True
            if unattended and isinstance(message, Hello) and self._suits(message) and not caller.closed:
                self._window.send(Failed("Another window has taken over this station."))
                self._window.close()
                self._window, self._heard_at, unattended, self.finished = caller, now, False, False
                self._welcome()
            else:
                caller.close()

    @property
    def _job_running(self) -> bool:
        return self._station.task is not None and not self._station.task.outcome.done()

    def _cancel_job(self) -> None:
        if self._station.task:
            self._station.task.cancel()
        self._answer.cancel()

    def _run_job(self, job: r.RunJob) -> Routine[None]:
        def report(share: float, note: str = "") -> None:
            self.job = JobStatus(job.name, share, note)

        def ask(question: str) -> bool:
            """On a thread of its own."""
            answer = self._answer = Future()
            self.job = JobStatus(job.name, self.job.fraction if self.job else 0.0, question, asks=True)
            return answer.result()

        report(0.0)
        self._station.note("request", repr(job))
        try:
            self.job = JobStatus(job.name, 1.0, (yield from self._jobs(self._station, job, report, ask)), "done")
        except Cancelled:
            self.job = JobStatus(job.name, 0.0, "Cancelled.", "cancelled")
        except (InputError, DeviceError, OSError) as error:
            self.job = JobStatus(job.name, 0.0, str(error), "failed")
        except Exception:
            self.job = JobStatus(job.name, 0.0, internal_error("The job"), "failed")

    def _publish(self, now: float) -> None:
        self._published_at = now
        if self._window.closed or now - self._heard_at > _UNRESPONSIVE_S:
            return
        if self._window.send(replace(self._station.snapshot(list(self._rows), list(self._events)), job=self.job)):
            self._rows.clear()
            self._events.clear()

    def _start_scenario(self) -> None:
        """A rehearsal waits for the operator: it begins once the head follows, or waits to acquire."""
        station = self._station
        if station.simulation and station.supervisor.engaged and not (self._scenario_started or self._job_running):
            self._scenario_started = True
            station.request(r.Restart())

    def _handle(self, message: Stamped | Heartbeat | Quit, now: float) -> None:
        station, self._heard_at = self._station, now
        if isinstance(message, Quit):
            self.finished = True
            self._cancel_job()
        if not isinstance(message, Stamped):
            return
        request = message.request
        lifetime = r.JOG_LIFETIME_S if isinstance(request, r.Jog | r.Zoom) else _STALE_S
        if isinstance(request, _STARTS_MOTION) and getattr(request, "on", True) and now - message.time > lifetime:
            station.note("refused", "The station was busy, so a late request was dropped. Ask again.")
        elif isinstance(request, r.Answer):
            if self.job and self.job.asks:
                self.job = self.job._replace(text="", asks=False)
                self._answer.set_result(request.yes)
        elif isinstance(request, r.RunJob):
            if self._job_running:
                station.note("refused", "Another job is running. Stop it first.")
            elif request.moves and station.setup.limits_lifted:
                station.note("refused", ONLY_JOGS)
            elif request.moves and not station.mode.armed:
                station.note("refused", "Arm the head first: this job moves it.")
            else:
                station.begin(self._run_job(request))
        elif not (self._job_running and request == r.Jog()):  # a stick at rest says nothing to a job
            if isinstance(request, (*_TAKES_OVER, r.Jog, r.Zoom)):
                self._cancel_job()
            if isinstance(request, r.Restart):
                self._scenario_started = not request.held
            station.request(request)

    def _mind_the_head(self, now: float) -> None:
        station = self._station
        station.supervisor.end_move()
        self._cancel_job()
        if now - self._heard_at > self._grace_s and not self._abandoned:
            self._abandoned = True
            station.request(r.Stop())
            station.request(r.Record(on=False))
            station.note("notice", "The window did not respond, so the head was stopped.")
        self.finished |= self._window.closed and self._abandoned

    def _suits(self, hello: Hello) -> bool:
        setup = self._station.setup
        return hello.identity in (None, setup.identity) and (setup.simulated or not hello.simulated_only)

    def _welcome(self) -> None:
        setup, ring = self._station.setup, self._station.devices.intake.ring
        assert ring
        name = None if isinstance(setup.scenario, str) else setup.scenario.name
        plain = replace(setup, rig=setup.rig.without_drivers(), scenario=name or "uav", trial=self._station.trial)
        corners = field_corners(setup.rig)
        field = () if corners is None else tuple(map(tuple, corners.tolist()))
        self._window.send(Welcome(plain, name, setup.source == "SIMULATED", ring, field, not setup.rig.head.absent))
