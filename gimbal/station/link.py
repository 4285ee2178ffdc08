"""The Station's side of the link to the head, which never waits for it."""

import math
import signal
import time
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Protocol

from gimbal.messages.orders import Order, Report
from gimbal.platform.processes import Channel, Child, end_when_orphaned
from gimbal.station.keeper import HeadRecipe, Keeper

if TYPE_CHECKING:
    from gimbal.sim.clock import SteppedClock

_POLL_S = 0.005
_SILENT_S, _SILENT_ENABLED_S = 1.0, 0.25  # then the link counts as down; sooner if the head may be turning
_HUNG_S, _HUNG_ENABLED_S = 20.0, 1.0  # then its process is replaced
_RESPAWN_S = 1.0
_ORPHAN_S = 3.0


class Link(Protocol):
    def send(self, order: Order) -> None: ...

    def poll(self) -> list[Report]: ...

    def close(self) -> None: ...


class DirectLink:
    """For lock-step simulation: the same Keeper, called in this process."""

    def __init__(self, recipe: HeadRecipe, clock: "SteppedClock") -> None:
        self._keeper, self._clock, self._order = Keeper(recipe, clock.now), clock, Order()

    def send(self, order: Order) -> None:
        self._order = order
        self._keeper.serve(order)
        self._clock.set_alarm(order.expires, self.poll)  # as its own process would, while the loop is stalled

    def poll(self) -> list[Report]:
        return [self._keeper.serve(self._order)]

    def close(self) -> None:
        self._keeper.close()


class ProcessLink:
    """The Keeper in a process of its own, where a client library may block or crash and the head still stops."""

    def __init__(self, recipe: HeadRecipe) -> None:
        self._recipe = recipe
        self._spare = Child(_keep_head, recipe)  # ready and waiting, since a new process takes a second to start
        self._replaced_at = -math.inf
        self._replace()

    def send(self, order: Order) -> None:
        self._child.channel.send(order)

    def poll(self) -> list[Report]:
        reports, now = self._child.channel.receive(), time.monotonic()
        if reports:
            self._heard_at, self._starting, state = now, False, reports[-1].state
            self._enabled = bool(state and state.enabled)
        silence = now - self._heard_at - self._recipe.period
        if self._child.channel.closed or silence > (_HUNG_ENABLED_S if self._enabled else _HUNG_S):
            # A head without a watchdog is still turning, and only a new connection can stop it.
            if now - self._replaced_at > _RESPAWN_S:
                self._child.close(patience=0)
                self._replace()
                self._replaced_at = now
            return [Report(problem="The link to the head failed and is being restarted.")]
        if silence > (_SILENT_ENABLED_S if self._enabled else _SILENT_S) and not self._starting:
            return [Report(problem="The head does not answer. Check its power and cable.")]
        return reports

    def close(self) -> None:
        self._child.close()
        self._spare.close(patience=0)

    def frozen(self) -> AbstractContextManager[None]:
        """The head hears nothing, not even a stop, as if this computer had died. For proving its own watchdog."""
        return self._child.frozen()

    def _replace(self) -> None:
        self._child = self._spare
        self.send(Order())
        self._spare = Child(_keep_head, self._recipe)
        self._heard_at, self._starting, self._enabled = time.monotonic(), True, False


def _keep_head(channel: Channel, recipe: HeadRecipe) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    end_when_orphaned(channel, _ORPHAN_S)  # a call that blocks for ever must not keep the head's connection
    keeper, order, served_at = Keeper(recipe, time.monotonic), Order(), 0.0
    try:
        while not (channel.receive(1.0) or channel.closed):  # a spare touches nothing until it is needed
            pass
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
