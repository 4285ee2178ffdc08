"""What Pelco-D, VISCA and PTU heads share: a slow line with one request on it at a time."""

import math
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

from pydantic import Field

from drivers.heads.goals import Goal
from drivers.heads.positions import Angles, newest_time, report
from drivers.heads.speeds import AXIS_NAMES, SentSpeeds, clamped, on_table
from drivers.heads.wire import Wire
from drivers.protocols import DeviceError, HeadCommand, HeadState
from drivers.specs import AxisSpec, HeadSettings
from drivers.timing import Silence
from drivers.zoom import ZoomTable, zoom_report

Baud = Literal[2400, 4800, 9600, 19200, 38400, 57600, 115200]
Readings = dict[int, float]  # the device's degrees by axis, and the lens's position under ZOOM
ZOOM = 2
Pair = tuple[float, float]

_SLICE = 0.04  # the longest that an exchange blocks
_REFRESH = 0.2  # speeds are repeated this often, in case they were lost
_LONGEST_REPLY = _USUAL_MOVE = 16  # bytes
_LONGEST_THINKING = 0.016  # a reply that is later than this was held up on its way, not before the reading
_REFUSALS = 3  # within a second are a fault


class PolledSettings(HeadSettings):
    most_speeds: ClassVar[int] = 0  # how many speed codes the protocol has; 0 if it has none

    azimuth_zero: float = Field(default=0, ge=-720, le=720, description="The head's own pan angle at azimuth 0")
    pitch_zero: float = Field(default=0, ge=-720, le=720, description="The head's own tilt angle when level")
    reply_ms: float = Field(default=80, ge=5, le=2000, description="A reply that takes longer counts as lost")
    timeout_ms: float = Field(default=500, ge=50, le=10_000, description="No good reply for this long is a fault")

    @property
    def period(self) -> float:
        return 0.005  # the line itself sets the pace

    def check_axes(self, azimuth: AxisSpec, pitch: AxisSpec) -> None:
        for name, axis in zip(AXIS_NAMES, (azimuth, pitch), strict=True):
            if self.most_speeds and not 0 < len(axis.speeds) <= self.most_speeds:
                raise ValueError(f"{name}.speeds must list 1 to {self.most_speeds} speeds, not {len(axis.speeds)}")


class GoalSettings(PolledSettings):
    """Of a head that can be sent to an angle at a speed, and be given another goal on the way."""

    self_limiting: bool = Field(default=True, description="false sends bare speeds, which outlast a cut cable")
    run_on_ms: float = Field(default=300, ge=100, le=10_000, description="How far ahead of the head each goal lies")

    @property
    def run_on_s(self) -> float:
        return self.run_on_ms / 1000 if self.self_limiting and self.reports_position else math.inf


@dataclass(frozen=True)
class Query:
    request: bytes
    read: Callable[[bytes], Readings | None]  # None for a packet that is not its reply


@dataclass
class _Pending:
    role: Literal["move", "position", "fence"]
    asked: float
    received: float  # when the head has all of the request
    deadline: float


class PolledHead(ABC):
    """Nothing is ever queued: when the line falls free, it gets the newest speeds or else a position query.

    Replies carry no number, so after one is missed the next might be that one, late. Heads answer in order,
    so a query of another kind is then sent as a fence, and positions are believed again once it is answered.

    With `GoalSettings` a move goes out as `_move_to`, and is renewed before the head has to brake for its goal.
    """

    acknowledges_moves = True
    angles_wrap: ClassVar[bool] = False
    _move_pause = 0.0
    _zoom_table: ZoomTable = ()

    def __init__(self, settings: PolledSettings, azimuth: AxisSpec, pitch: AxisSpec) -> None:
        settings.check_axes(azimuth, pitch)
        self._common = settings
        self._axes = (azimuth, pitch)
        self._angles = (  # they outlive a connection, which keeps the count of turns
            Angles(azimuth, settings.azimuth_zero, wraps=self.angles_wrap),
            Angles(pitch, settings.pitch_zero, wraps=self.angles_wrap),
        )
        self._self_limiting = isinstance(settings, GoalSettings) and math.isfinite(settings.run_on_s)
        self._goals = [Goal(*each, settings.run_on_s) for each in zip(self._axes, self._angles, strict=True)]
        self._step = [1.0, 1.0]  # degrees in one of the head's counts
        self._wire: Wire | None = None
        self._enabled = False
        self._zoom: dict[str, Any] = {}  # the lens's part of a report
        self._sent = SentSpeeds()
        self._usual_wait = 0.0  # for the line: half of what a position query takes

    @abstractmethod
    def _connect(self) -> Wire: ...

    @abstractmethod
    def _move(self, azimuth_speed: float, pitch_speed: float) -> bytes: ...

    @abstractmethod
    def _queries(self) -> tuple[Query, ...]:
        """Asked in turn. Together they read both axes."""

    @abstractmethod
    def _fence(self) -> Query:
        """A query whose reply cannot be taken for that of `self._query`."""

    @staticmethod
    @abstractmethod
    def split(received: bytes) -> tuple[list[bytes], bytes]:
        """The whole packets, and what may be the start of another."""

    @abstractmethod
    def _silence_advice(self) -> str: ...

    def _move_to(self, speeds: Pair, goals: list[int], renewed: list[bool]) -> bytes:
        """`goals` are in the head's counts. One that is not `renewed` is the same as in the last move."""
        raise NotImplementedError

    def _halt(self) -> bytes:
        return self._move(0, 0)

    def _runs_at(self, axis: int, speed: float) -> float:
        """The speed that `_move` really asks for."""
        return on_table(speed, self._axes[axis])

    def _prepare(self) -> None:
        """Sets the head up, and stops it."""
        self.stop()

    def _parting(self) -> None:  # noqa: B027
        """Undoes what `_prepare` changed. The head has been told to stop."""

    def _lens_command(self, now: float) -> bytes | None:
        """One that is due, which then counts as sent."""
        return None

    def _is_acknowledgement(self, packet: bytes) -> bool:
        return False

    def _refusal(self, packet: bytes) -> str | None:
        return None

    def open(self) -> None:
        self.close()
        self._received = self._moved = b""
        self._pending: _Pending | None = None
        self._free_at = self._moved_at = -math.inf
        self._asked_since_move = True
        self._refusals: deque[float] = deque(maxlen=_REFUSALS)
        self._turn = self._fences_sent = self._fences_heard = 0
        self._fences_needed = 1
        try:
            self._wire = self._connect()
        except OSError as error:
            raise self._error(f"cannot connect ({error.strerror or error})") from None
        try:
            self._prepare()
            self._await_contact()
        except DeviceError:
            self.close()
            raise

    def close(self) -> None:
        if self._wire is None:
            return
        self.disable()
        with suppress(DeviceError):  # on a half-duplex line that stop may have run into a reply
            self._parting()
            self._listen(time.monotonic() + 2 * _SLICE)
        time.sleep(min(max(self._free_at - time.monotonic(), 0), 0.1))
        self.stop()
        with suppress(OSError):
            self._wire.close()
        self._wire = None

    def enable(self) -> None:
        self._enabled = True

    def disable(self) -> None:
        self._enabled = False
        self.stop()

    def reset(self) -> None:
        self.disable()

    def exchange(self, command: HeadCommand) -> HeadState:
        if self._wire is None:
            raise self._error("not connected")
        try:
            self._advance(clamped(command, self._axes) if self._enabled else (0, 0))
        except DeviceError:
            self.disable()
            raise
        if not self._common.reports_position:
            return self._sent.added_to(HeadState(time=time.monotonic(), enabled=self._enabled))
        state = report(self._angles, enabled=self._enabled)
        return self._sent.added_to(replace(state, **self._zoom))

    def stop(self) -> None:
        if self._wire is None:
            return
        halt = self._move(0, 0)
        if self._moved == halt and time.monotonic() < self._moved_at:
            return  # one is on the wire now, and more would make a queue
        with suppress(DeviceError):
            self._moved, self._moved_at = halt, self._write(self._request((0, 0), None))
            self._note_sent((0, 0))

    @property
    def _query(self) -> Query:
        queries = self._queries()
        return queries[self._turn % len(queries)]

    def _await_contact(self) -> None:
        settings, opened = self._common, time.monotonic()
        wire_time = 4 * _LONGEST_REPLY * self._line.byte_time
        self._silence = Silence(2 * (settings.timeout_ms / 1000 + wire_time))
        self._contact, self._moved = -math.inf, b""
        while self._contact < opened and (settings.reports_position or self.acknowledges_moves):
            self._advance((0, 0))
            time.sleep(0.001)
        self._silence = Silence(settings.timeout_ms / 1000)

    def _advance(self, speeds: Pair) -> None:
        now = time.monotonic()
        self._listen(now)
        if self._self_limiting and now - newest_time(self._angles) > self._common.run_on_s:
            speeds = (0, 0)  # there is no telling where "just ahead" is
        move, goals = self._move(*speeds), self._goals_for(speeds, now)
        expiring = goals is not None and goals != [goal.angle for goal in self._goals]
        due = move != self._moved or expiring or now > self._moved_at + _REFRESH
        halting = move == self._move(0, 0) and self._moved not in (move, b"")  # this may not wait for its turn
        if not (self._pending or halting) and self._asked_since_move and (lens := self._lens_command(now)):
            self._send(lens, "move")
        elif due and not self._pending and (self._asked_since_move or halting):
            # No waiting after this: the controller needs to hear at once what went out.
            self._moved, self._moved_at = move, self._send(self._request(speeds, goals), "move")
            self._note_sent(speeds)
            self._asked_since_move = not self._common.reports_position
        else:
            if not self._asked_since_move:
                self._listen(now + _SLICE)
            if not self._pending and self._common.reports_position and not halting:
                self._ask_next()
            self._listen(now + _SLICE)
        if (self._common.reports_position or self.acknowledges_moves) and self._silence.too_long():
            raise self._error(f"no good reply for {self._common.timeout_ms:g} ms; {self._silence_advice()}")

    def _goals_for(self, speeds: Pair, now: float) -> list[float] | None:
        if not self._self_limiting or not any(running := self._running(speeds)):
            return None
        arrival = now + _USUAL_MOVE * self._line.byte_time
        return [goal.needed(running[axis], arrival, self._step[axis]) for axis, goal in enumerate(self._goals)]

    def _request(self, speeds: Pair, goals: list[float] | None) -> bytes:
        """The bytes of a move that is about to go out."""
        running = self._running(speeds)
        if goals is None:
            for goal in self._goals:
                goal.forget()
            return self._move(*speeds) if any(running) else self._halt()
        counts, renewed = [], []
        for axis, goal in enumerate(self._goals):
            counts.append(round((goals[axis] + self._angles[axis].device_zero) / self._step[axis]))
            renewed.append(goals[axis] != goal.angle or not self._moved)
            goal.sent(goals[axis], running[axis])
        return self._move_to(speeds, counts, renewed)

    def _running(self, speeds: Pair) -> Pair:
        return self._runs_at(0, speeds[0]), self._runs_at(1, speeds[1])

    def _ask_next(self) -> None:
        self._asked_since_move = True
        if self._fences_heard < self._fences_needed:
            self._fences_sent += 1
            self._send(self._fence().request, "fence")
        else:
            self._send(self._query.request, "position")

    def _note_sent(self, speeds: Pair) -> None:
        self._sent.note(time.monotonic() - self._usual_wait, self._running(speeds))

    def _send(self, request: bytes, role: Literal["move", "position", "fence"]) -> float:
        asked, received = time.monotonic(), self._write(request)
        wait = self._move_pause if role == "move" and not self.acknowledges_moves else self._reply_time
        self._pending = _Pending(role, asked, received, received + wait)
        return received

    @property
    def _reply_time(self) -> float:
        return self._common.reply_ms / 1000 + _LONGEST_REPLY * self._line.byte_time

    def _listen(self, until: float) -> None:
        """Takes what has arrived, and waits for the pending request's reply, but not beyond `until`."""
        while True:
            packets = self._read(min(until, self._pending.deadline) if self._pending else 0)
            now = time.monotonic()
            for packet in packets:
                self._take(packet, now)
            if self._pending and now >= self._pending.deadline:
                if self._pending.role == "position":
                    self._fences_needed = self._fences_sent + 1
                self._pending = None
            if not self._pending or now >= until:
                return

    def _take(self, packet: bytes, now: float) -> None:
        pending = self._pending
        role = pending and pending.role
        if refusal := self._refusal(packet):
            self._moved = b""  # it is still running at the speeds before
            self._refusals.append(now)
            if len(self._refusals) == _REFUSALS and now - self._refusals[0] < 1:
                raise self._error(refusal)
            self._pending = None if role == "move" else pending
        elif self._is_acknowledgement(packet):
            if role == "move":
                self._pending = None
            if not self._common.reports_position:
                self._heard(now)
        elif self._fences_heard < self._fences_sent and self._fence().read(packet) is not None:
            self._fences_heard += 1
            self._pending = None if role == "fence" else pending
        elif pending and role == "position" and (readings := self._query.read(packet)) is not None:
            self._pending, self._fences_heard = None, self._fences_sent
            self._turn += 1
            if now <= pending.deadline:  # otherwise there is no telling when it was read
                self._usual_wait += (0.02 if self._usual_wait else 1) * ((now - pending.asked) / 2 - self._usual_wait)
                self._record(self._sampled(pending, len(packet), now), readings)

    def _sampled(self, query: _Pending, reply_length: int, arrival: float) -> float:
        """Midway between the end of the query and the start of its reply."""
        thinking = max(arrival - reply_length * self._line.byte_time - query.received, 0)
        return min(query.received + min(thinking, _LONGEST_THINKING) / 2, arrival)

    def _record(self, sampled: float, readings: Readings) -> None:
        for key, value in readings.items():
            if key == ZOOM:
                self._zoom = zoom_report(self._zoom_table, value, sampled)
            else:
                self._angles[key].add(sampled, value)
        if newest_time(self._angles) > self._contact:
            self._heard(newest_time(self._angles))

    def _heard(self, when: float) -> None:
        self._contact = when
        self._silence.broken()

    def _read(self, until: float) -> list[bytes]:
        try:
            data = self._line.read(max(until - time.monotonic(), 0))
        except OSError:
            raise self._error("the link was closed") from None
        packets, rest = self.split(self._received + data)
        self._received = rest[-256:]
        return packets

    def _write(self, data: bytes) -> float:
        """Returns when the last byte will have left."""
        wire, start = self._line, max(time.monotonic(), self._free_at)
        try:
            wire.write(data)
        except OSError:
            raise self._error("the link was closed") from None
        self._free_at = start + len(data) * wire.byte_time
        return self._free_at

    @property
    def _line(self) -> Wire:
        assert self._wire
        return self._wire

    def _error(self, problem: str) -> DeviceError:
        return DeviceError(f"head at {self._common.address}: {problem}")
