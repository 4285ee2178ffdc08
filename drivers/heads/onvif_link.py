"""An ONVIF head's SOAP calls, on a thread of their own. Each kind has its own connection, so none waits for another."""

import asyncio
import math
import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any, NamedTuple

from drivers.heads.speeds import SentSpeeds
from drivers.onvif_session import CONNECT_S, OnvifAddress, Session, UnreachableError, in_words, session
from drivers.protocols import DeviceError

_RENEW_S = 0.1
_LONGEST_THINKING = 0.016  # a reply that is later than this was held up on its way, not before the reading
_STRAGGLER_S = 2.0  # for which a move that went unanswered may still take effect
_REFUSALS = 3  # of moves in a row are a fault


class Speeds(NamedTuple):
    pan: float = 0.0
    tilt: float = 0.0
    zoom: float = 0.0
    focus: float = 0.0
    degrees: tuple[float, float] = (0.0, 0.0)  # a second, that pan and tilt give


class Times(NamedTuple):
    poll_s: float
    reply_s: float
    run_on_s: float


class Reading(NamedTuple):
    time: float
    pan: float
    tilt: float
    zoom: float | None


class OnvifLink:
    def __init__(self, address: OnvifAddress, times: Times, zooms: bool) -> None:
        self.readings: deque[Reading] = deque(maxlen=64)
        self.sent, self.ready = SentSpeeds(), threading.Event()
        self.problem: str | None = None
        (self._poll_s, self._reply_s, run_on_s), self._zooms = times, zooms
        self._timeout = timedelta(seconds=run_on_s)
        self._wanted, self._loop = Speeds(), asyncio.new_event_loop()
        self._changed, self._refocus, self._halt, self._closing = (asyncio.Event() for _ in range(4))
        self._thread = threading.Thread(target=self._serve, args=(address,), name=address.shown, daemon=True)
        self._thread.start()

    def want(self, speeds: Speeds) -> None:
        before, self._wanted = self._wanted, speeds
        if speeds != before:
            self._signal(self._changed)
        if speeds.focus != before.focus:
            self._signal(self._refocus)

    def stop(self) -> None:
        self.want(Speeds(zoom=self._wanted.zoom, focus=self._wanted.focus))
        self._signal(self._halt)

    def close(self) -> None:
        self._wanted = Speeds()
        self._signal(self._closing)
        self._thread.join(3 * self._reply_s + 1)

    def _signal(self, event: asyncio.Event) -> None:
        with suppress(RuntimeError):  # the link has ended
            self._loop.call_soon_threadsafe(event.set)

    def _serve(self, address: OnvifAddress) -> None:
        try:
            self._loop.run_until_complete(self._run(address))
        except DeviceError as error:
            self.problem = str(error)
        finally:
            self.ready.set()
            self._loop.close()

    async def _run(self, address: OnvifAddress) -> None:
        async with session(address) as connected:
            async with asyncio.timeout(CONNECT_S):
                await self._prepare(connected)
            self.ready.set()
            tasks = [asyncio.create_task(job()) for job in (self._read, self._move, self._stop, self._focus)]
            await self._closing.wait()
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await self._call(self._stop_call(zoom=True))
            if self._focusing:
                await self._call(self._imaging.Stop(self._source))

    async def _prepare(self, connected: Session) -> None:
        device, _, profile = connected
        if not profile.PTZConfiguration:
            raise DeviceError(f"its profile {profile.Name} has no pan and tilt; name another with profile")
        self._ptz, self._profile = await device.create_ptz_service(), {"ProfileToken": profile.token}
        await self._stop_call(zoom=True)
        options = await self._ptz.GetConfigurationOptions({"ConfigurationToken": profile.PTZConfiguration.token})
        if (shortest := options.PTZTimeout.Min) > self._timeout:
            raise DeviceError(f"it takes no timeout so short; set run_on_ms to {1000 * shortest.total_seconds():g}")
        self._imaging: Any = None
        self._focusing = False
        if self._zooms and profile.VideoSourceConfiguration and any("imaging" in name for name in device.xaddrs):
            self._imaging = await device.create_imaging_service()
            self._source = {"VideoSourceToken": profile.VideoSourceConfiguration.SourceToken}

    async def _read(self) -> None:
        while True:
            asked = time.monotonic()
            status, _ = await self._call(self._ptz.GetStatus(self._profile))
            with suppress(AttributeError, TypeError):  # there was no reply, or no position in it
                place = status.Position
                if math.isfinite(place.PanTilt.x + place.PanTilt.y):
                    when = asked + min(time.monotonic() - asked, _LONGEST_THINKING) / 2
                    zoom = place.Zoom.x if place.Zoom else None
                    self.readings.append(Reading(when, place.PanTilt.x, place.PanTilt.y, zoom))
            await asyncio.sleep(asked + self._poll_s - time.monotonic())

    async def _move(self) -> None:
        """One call at a time, with the newest speeds. So a move that a stop overtook is followed by another stop."""
        refusals, doubtful_until = 0, -math.inf
        while True:
            again = any(self._wanted[:3]) or time.monotonic() < doubtful_until
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), _RENEW_S if again else None)
            self._changed.clear()
            speeds = self._wanted
            velocity: dict[str, Any] = {"PanTilt": {"x": speeds.pan, "y": speeds.tilt}}
            velocity |= {"Zoom": {"x": speeds.zoom}} if self._zooms else {}
            request = self._profile | {"Velocity": velocity, "Timeout": self._timeout}
            self.sent.note(time.monotonic(), speeds.degrees)
            _, error = await self._call(
                self._ptz.ContinuousMove(request) if any(speeds[:3]) else self._stop_call(zoom=True)
            )
            doubtful_until = time.monotonic() + _STRAGGLER_S if error else doubtful_until
            refusals = refusals + 1 if "refuses" in str(error) else 0
            if refusals == _REFUSALS:
                self.problem = str(error)

    async def _stop(self) -> None:
        await self._whenever(self._halt, lambda: self._stop_call(zoom=not self._wanted.zoom))

    async def _focus(self) -> None:
        def call() -> Awaitable[Any]:
            speed, self._focusing = self._wanted.focus, bool(self._wanted.focus)
            move = self._source | {"Focus": {"Continuous": {"Speed": speed}}}
            return self._imaging.Move(move) if speed else self._imaging.Stop(self._source)

        if self._imaging:
            await self._whenever(self._refocus, call)

    async def _whenever(self, event: asyncio.Event, call: Callable[[], Awaitable[Any]]) -> None:
        while await event.wait():
            event.clear()
            await self._call(call())

    def _stop_call(self, *, zoom: bool) -> Awaitable[Any]:
        return self._ptz.Stop(self._profile | {"PanTilt": True, "Zoom": zoom})

    async def _call(self, call: Awaitable[Any]) -> tuple[Any, DeviceError | None]:
        try:
            async with asyncio.timeout(self._reply_s):
                return await call, None
        except Exception as error:
            words = in_words(error)
            if isinstance(words, UnreachableError) and not isinstance(error, TimeoutError):
                self.problem = str(words)
            return None, words
