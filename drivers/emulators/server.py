"""Carries an emulated device's bytes, with the time that they take and the faults that were asked for."""

import heapq
import itertools
import random
import select
import threading
import time
from collections.abc import Callable
from functools import partial

from drivers.emulators.device import BAUD, Device
from drivers.emulators.ports import Peer, Port

TICK = 0.002
LATENESS = 0.15
FAULTS = {
    "closed": "the link is closed, as by unplugging the adapter",
    "silent": "the device hangs; what was sent meanwhile is acted on when it recovers",
    "mute": "commands are obeyed, but replies are lost",
    "late": f"replies come {LATENESS * 1000:g} ms late",
    "noise": "replies are replaced by random bytes",
    "cut": "replies are cut short",
    "flaky": "one reply in twenty is lost",
    "drive-fault": "a drive trips, and stays so until it is healed and reset",
    "not-homed": "the axes are not homed",
    "stalled": "the motors do not turn",
    "reversed": "the motors turn the wrong way",
}
_NEED_DRIVE_STATUS = ("drive-fault", "not-homed")


class Emulator:
    """One thread runs the wire, the device and the plant, so none of them needs a lock."""

    def __init__(self, device: Device, ports: list[Port], seed: int) -> None:
        self.driver = device.driver
        self.table = device.table([port.name for port in ports])
        self.known_faults = {
            name: text for name, text in FAULTS.items() if device.has_drive_status or name not in _NEED_DRIVE_STATUS
        }
        self.plant = device.plant
        self.device, self._ports = device, ports
        self._random = random.Random(seed)
        self._byte_time = 10 / BAUD if device.medium == "serial" else 0.0
        self._faults: list[frozenset[str]] = [frozenset()] * len(ports)
        self._plugged = [True] * len(ports)
        self._inward_free = [0.0] * len(ports)
        self._outward_free = [0.0] * len(ports)
        self._events: list[tuple[float, int, int, Callable[[], None]]] = []
        self._order = itertools.count()
        self._turned = threading.Condition()
        self._turns = 0
        self._running = True
        self._thread = threading.Thread(target=self._run, name=f"{device.driver} emulator", daemon=True)

    def start(self) -> None:
        self._thread.start()
        self._settle()

    def end(self) -> None:
        self._running = False
        if self._thread.is_alive():
            self._thread.join()

    def inject(self, fault: str, unit: int | None = None) -> None:
        """Starts one of `known_faults`. `unit` confines a link's fault to one drive of an AKD pair."""
        if fault not in self.known_faults:
            raise ValueError(f"{self.driver} has no fault {fault!r}; expected one of {', '.join(self.known_faults)}")
        self._faults = [old | {fault} if unit in (None, index) else old for index, old in enumerate(self._faults)]
        self._settle()

    def heal(self) -> None:
        self._faults = [frozenset()] * len(self._ports)
        self._settle()

    def _settle(self) -> None:
        with self._turned:
            enough = self._turns + 3
            while self._turns < enough and self._thread.is_alive():
                self._turned.wait(0.1)

    def _run(self) -> None:
        ticked = due = time.monotonic()
        try:
            while self._running:
                self._receive(min(due, self._events[0][0]) if self._events else due)
                while self._events and self._events[0][0] <= time.monotonic():
                    heapq.heappop(self._events)[-1]()
                if (now := time.monotonic()) >= due:
                    # Time for which this process was not running is not time for which the client was silent.
                    self._tick(now, min(now - ticked, 2 * TICK))
                    ticked, due = now, max(due + TICK, now + TICK / 2)
        finally:
            for port in itertools.compress(self._ports, self._plugged):
                port.unplug()

    def _tick(self, now: float, elapsed: float) -> None:
        for unit, (port, faults) in enumerate(zip(self._ports, self._faults, strict=True)):
            if self._plugged[unit] and "closed" in faults:
                self._plugged[unit] = False
                port.unplug()
                self._events = sorted(event for event in self._events if event[2] != unit)
            elif not self._plugged[unit] and "closed" not in faults:
                port.plug()
                self._plugged[unit] = True
        self.plant.faults = frozenset().union(*self._faults)
        self.device.cycle(now, elapsed)
        self.plant.tick()
        with self._turned:
            self._turns += 1
            self._turned.notify_all()

    def _receive(self, until: float) -> None:
        units = {
            file: unit
            for unit, port in enumerate(self._ports)
            if self._plugged[unit] and "silent" not in self._faults[unit]
            for file in port.files()
        }
        for file in select.select(list(units), [], [], max(until - time.monotonic(), 0))[0]:
            unit = units[file]
            peer = self._ports[unit].read(file)
            while peer and peer.received and (length := self.device.request_length(peer.received)):
                request, peer.received = peer.received[:length], peer.received[length:]
                self._inward_free[unit] = max(self._inward_free[unit], time.monotonic()) + length * self._byte_time
                self._schedule(self._inward_free[unit], unit, partial(self._answer, request, unit, peer))

    def _answer(self, request: bytes, unit: int, peer: Peer) -> None:
        faults = self._faults[unit]
        ready = time.monotonic() + self.device.reply_delay + LATENESS * ("late" in faults)
        for reply in self.device.answer(request, unit):
            if "mute" in faults or ("flaky" in faults and self._random.random() < 0.05):
                continue
            if "noise" in faults:
                reply = self._random.randbytes(self._random.randint(1, 2 * len(reply)))
            if "cut" in faults:
                reply = reply[: self._random.randrange(len(reply))]
            self._outward_free[unit] = max(self._outward_free[unit], ready) + len(reply) * self._byte_time
            self._schedule(self._outward_free[unit], unit, partial(peer.send, reply))

    def _schedule(self, when: float, unit: int, action: Callable[[], None]) -> None:
        heapq.heappush(self._events, (when, next(self._order), unit, action))
