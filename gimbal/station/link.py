"""The Station's side of the link to the head, which never waits for it."""

import os
import select
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

from gimbal.platform.processes import Channel, Child
from gimbal.station.keeper import HeadRecipe, Keeper, Order, Report

_POLL_S = 0.005
_SILENT_S = 1.0  # then the link counts as down
_HUNG_S = 20.0  # then its process is replaced
_HUNG_ENABLED_S = 2.0  # likewise, if the head may be turning
_RESPAWN_S = 1.0
_ORPHAN_S = 3.0


class Link(Protocol):
    def send(self, order: Order) -> None: ...

    def poll(self) -> list[Report]: ...

    def close(self) -> None: ...


class DirectLink:
    """For lock-step simulation: the same Keeper, called in this process."""

    def __init__(self, recipe: HeadRecipe, now: Callable[[], float]) -> None:
        self._keeper = Keeper(recipe, now)
        self._order = Order()

    def send(self, order: Order) -> None:
        self._order = order
        self._keeper.serve(order)

    def poll(self) -> list[Report]:
        return [self._keeper.serve(self._order)]

    def close(self) -> None:
        self._keeper.close()


class ProcessLink:
    """The Keeper in a process of its own, where a client library may block or crash and the head still stops."""

    def __init__(self, recipe: HeadRecipe) -> None:
        self._recipe = recipe
        self._spawned_at = -_RESPAWN_S
        self._spawn()

    def send(self, order: Order) -> None:
        self._child.channel.send(order)

    def poll(self) -> list[Report]:
        reports, now = self._child.channel.receive(), time.monotonic()
        if reports:
            self._heard_at, self._starting, state = now, False, reports[-1].state
            self._patience = _HUNG_ENABLED_S + self._recipe.period if state and state.enabled else _HUNG_S
        if self._child.channel.closed or now - self._heard_at > self._patience:
            # A head without a watchdog is still turning, and only a new connection can stop it.
            if now - self._spawned_at > _RESPAWN_S:
                self._child.close(patience=0)
                self._spawn()
            return [Report(problem="The link to the head failed and is being restarted.")]
        if now - self._heard_at > _SILENT_S + self._recipe.period and not self._starting:
            return [Report(problem="The head does not answer. Check its power and cable.")]
        return reports

    def close(self) -> None:
        self._child.close()

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """The head hears nothing, not even a stop, as if this computer had died. For proving its own watchdog."""
        self._child.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._child.process.send_signal(signal.SIGCONT)

    def _spawn(self) -> None:
        self._child = Child(_keep_head, self._recipe)
        self._spawned_at = self._heard_at = time.monotonic()
        self._starting, self._patience = True, _HUNG_S


def _keep_head(channel: Channel, recipe: HeadRecipe) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    threading.Thread(target=_end_if_orphaned, args=(channel,), daemon=True).start()
    keeper, order, served_at = Keeper(recipe, time.monotonic), Order(), 0.0
    try:
        while not channel.closed:
            if keeper.must_stop(order) or time.monotonic() - served_at >= recipe.period:
                served_at = time.monotonic()
                channel.send(keeper.serve(order))
            due = served_at + recipe.period - time.monotonic()
            orders = channel.receive(min(due, _POLL_S) if recipe.period else _POLL_S)
            # A stop is carried out even if an order to arm is already waiting behind it.
            if stop := next((o for o in orders[:-1] if not o.enabled and keeper.must_stop(o)), None):
                keeper.serve(stop)
            order = orders[-1] if orders else order
    except KeyboardInterrupt:
        pass
    finally:
        keeper.close()


def _end_if_orphaned(channel: Channel) -> None:
    """A call that blocks for ever must not keep the head's lock after the Station has gone."""
    hangup = select.poll()
    hangup.register(channel.fileno(), select.POLLRDHUP)
    hangup.poll()
    time.sleep(_ORPHAN_S)
    os._exit(1)
