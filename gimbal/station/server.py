"""Runs a Station for a window: takes its requests, sends it snapshots, and carries on for a while without it."""

import signal
import socket
import time
import traceback
from collections import deque
from contextlib import closing, suppress
from dataclasses import replace

from drivers import DeviceError
from gimbal.errors import InputError
from gimbal.geometry import field_corners
from gimbal.messages.telemetry import Cycle, Event, JobStatus, Row
from gimbal.platform.processes import Channel
from gimbal.station import requests as r
from gimbal.station.jobs import JobCancelled, find_job
from gimbal.station.opening import open_station
from gimbal.station.setup import Setup
from gimbal.station.station import Station
from gui.client import Failed, Heartbeat, Hello, Quit, Stamped, Welcome, addresses, is_ours

_UNRESPONSIVE_S = 1.0  # then the window's moves and jobs end, and another window may attach
_PUBLISH_S = 0.05  # without video; otherwise with every frame
_BACKLOG = 200
_STALE_S = 1.0
_STARTS_MOTION = (r.Arm, r.Jog, r.GoTo, r.Select, r.Acquire, r.Resume, r.RunJob)
_TAKES_OVER = (r.Stop, r.GoTo, r.Select, r.Acquire, r.Release, r.Resume)


def serve(window: Channel, setup: Setup, name: str, grace_s: float) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with open_station(replace(setup, recordable=True)) as station, closing(_listen(name)) as listener:
            _Server(station, window, listener, grace_s).run()
    except (InputError, DeviceError, OSError) as error:
        window.send(Failed(str(error)))
    except KeyboardInterrupt:
        pass


def _listen(name: str) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK)
    for address in addresses(name):
        with suppress(OSError):
            listener.bind(address)
            listener.listen()
            return listener
    listener.close()
    raise InputError("Too many stations are running. Close one first.")


class _Server:
    def __init__(self, station: Station, window: Channel, listener: socket.socket, grace_s: float) -> None:
        self._station, self._window, self._listener, self._grace_s = station, window, listener, grace_s
        self._caller: Channel | None = None
        self._heard_at = self._published_at = time.monotonic()
        self._rows: deque[Row] = deque(maxlen=_BACKLOG)
        self._events: deque[Event] = deque(maxlen=_BACKLOG)
        self._next_job: r.RunJob | None = None
        self._job: JobStatus | None = None
        self._quit = self._abandoned = self._scenario_started = False
        station.observers.append(self._after_cycle)
        self._welcome()

    def run(self) -> None:
        while not self._quit:
            self._station.cycle()
            if job := self._next_job:
                self._next_job = None
                self._run_job(job)

    @property
    def _job_running(self) -> bool:
        return self._job is not None and self._job.outcome == "running"

    def _run_job(self, job: r.RunJob) -> None:
        def report(fraction: float, text: str = "") -> None:
            self._job = JobStatus(job.name, fraction, text)

        report(0.0)
        self._station.note("request", repr(job))
        try:
            self._station.request(r.Stop())  # importing the job takes longer than a command lasts
            routine = find_job(job.name)
            self._heard_at = time.monotonic()
            self._station.cycle()  # the operator may have cancelled meanwhile
            self._station.require(r.Arm())
            self._job = JobStatus(job.name, 1.0, routine(self._station, report, **job.options), "done")
        except JobCancelled:
            self._job = JobStatus(job.name, 0.0, "Cancelled.", "cancelled")
        except Exception as error:  # a fault in a job must not take the Station with it
            if not isinstance(error, InputError | DeviceError | OSError):
                traceback.print_exc()
            self._job = JobStatus(job.name, 0.0, str(error), "failed")
        self._station.request(r.Stop())
        self._heard_at = time.monotonic()

    def _after_cycle(self, cycle: Cycle) -> None:
        self._rows.extend([cycle.row] if cycle.row else [])
        self._events.extend(cycle.events)
        now = time.monotonic()
        if cycle.row or now - self._published_at > _PUBLISH_S:
            self._publish(now)
        self._start_scenario()
        taken_over = [self._handle(message, now) for message in self._window.receive()]
        self._admit_caller(now)  # only now: if we were the busy one, the window was not silent
        unattended = self._mind_window(now)
        if self._job_running and (any(taken_over) or unattended or self._quit):
            raise JobCancelled

    def _publish(self, now: float) -> None:
        self._published_at = now
        if self._window.closed or now - self._heard_at > _UNRESPONSIVE_S:
            return
        snapshot = replace(self._station.snapshot(list(self._rows), list(self._events)), job=self._job)
        if self._window.send(snapshot):
            self._rows.clear()
            self._events.clear()

    def _start_scenario(self) -> None:
        """A rehearsal waits for the operator: it begins once the head follows, or waits to acquire."""
        station = self._station
        ready = station.mode.following or (station.mode.armed and station.follower.acquiring)
        if station.simulation and ready and not self._scenario_started and not self._job_running:
            self._scenario_started = True
            station.request(r.Restart())

    def _handle(self, message: Stamped | Heartbeat | Quit, now: float) -> bool:
        """True if the operator has taken the head over from any job."""
        self._heard_at = now
        self._quit |= isinstance(message, Quit)
        if not isinstance(message, Stamped):
            return False
        request = message.request
        lifetime = r.JOG_LIFETIME_S if isinstance(request, r.Jog) else _STALE_S
        if isinstance(request, _STARTS_MOTION) and now - message.time > lifetime:
            self._station.note("refused", "The station was busy, so a late request was dropped. Ask again.")
            return False
        if isinstance(request, r.RunJob):
            if self._job_running:
                self._station.note("refused", "Another job is running. Stop it first.")
            elif not self._station.mode.armed:
                self._station.note("refused", "Arm the head first: this job moves it.")
            else:
                self._next_job = request
            return False
        takes_over = isinstance(request, _TAKES_OVER) or (isinstance(request, r.Jog) and request != r.Jog())
        if takes_over:
            self._next_job = None
        if not (self._job_running and isinstance(request, r.Jog) and not takes_over):
            if isinstance(request, r.Restart):
                self._scenario_started = not request.held
            self._station.request(request)
        return takes_over

    def _mind_window(self, now: float) -> bool:
        """True while no window is watching."""
        station, silence = self._station, now - self._heard_at
        if not self._window.closed and silence <= _UNRESPONSIVE_S:
            self._abandoned = False
            return False
        station.manual.cancel()
        if silence > self._grace_s and not self._abandoned:
            self._abandoned = True
            station.request(r.Stop())
            if station.recorder and station.recorder.status.active:
                station.request(r.Record(on=False))
            station.note("notice", "The window did not respond, so the head was stopped.")
        self._quit |= self._window.closed and self._abandoned
        return True

    def _admit_caller(self, now: float) -> None:
        with suppress(BlockingIOError):
            connection, _ = self._listener.accept()
            if is_ours(connection):
                self._caller = Channel(connection)
            else:
                connection.close()
        if not self._caller or not (messages := self._caller.receive()):
            return
        caller, self._caller, hello = self._caller, None, messages[0]
        vacant = self._window.closed or now - self._heard_at > _UNRESPONSIVE_S
        suits = isinstance(hello, Hello) and (self._station.setup.simulated or not hello.simulated_only)
        if vacant and suits and not caller.closed:
            self._window.send(Failed("Another window has taken over this station."))
            self._window.close()
            self._window, self._heard_at = caller, now
            self._welcome()
        else:
            caller.close()

    def _welcome(self) -> None:
        setup, ring = self._station.setup, self._station.ring
        assert ring
        name = None if isinstance(setup.scenario, str) else setup.scenario.name
        plain = replace(setup, rig=setup.rig.without_drivers(), scenario=name or "uav")
        corners = field_corners(setup.rig)
        field = () if corners is None else tuple(map(tuple, corners.tolist()))
        self._window.send(Welcome(plain, name, setup.simulated, ring, field))
