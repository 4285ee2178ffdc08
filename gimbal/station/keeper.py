"""The head's side of the link: it obeys fresh orders, and stops the head when they lapse."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from drivers import AxisSpec, DeviceError, Head, HeadCommand, HeadSettings, HeadState, Lens
from drivers.focus import Focuser
from drivers.registry import driver_class
from gimbal.messages.orders import Order, Report
from gimbal.rig import Rig
from gimbal.station.turns import Turns

_RETRY_S = 0.1
_STOP_REPEATS = 3
LAPSED = "The control loop stalled, so the head was stopped."


@dataclass(frozen=True)
class HeadRecipe:
    """How to make the head, in a form that can be sent to another process."""

    make: Callable[[], Head]
    reversed: tuple[bool, bool] = (False, False)
    address: str | None = None  # None for a simulated head
    period: float = 0.0
    loses_turns: bool = False  # it reports azimuth modulo 360°, and may travel further than that


def head_recipe(rig: Rig) -> HeadRecipe:
    head = rig.head
    assert head.driver and head.settings
    make = partial(_build_driver, head.driver, head.settings, *head.axes)
    wraps, (low, high) = getattr(driver_class("heads", head.driver), "angles_wrap", False), head.azimuth.travel
    flipped, loses_turns = (head.azimuth.reversed, head.pitch.reversed), wraps and 360 < high - low < math.inf
    return HeadRecipe(make, flipped, head.settings.address, head.settings.period, loses_turns)


def _build_driver(name: str, settings: HeadSettings, azimuth: AxisSpec, pitch: AxisSpec) -> Head:
    return driver_class("heads", name)(settings, azimuth.as_driven, pitch.as_driven)


class Keeper:
    def __init__(self, recipe: HeadRecipe, now: Callable[[], float]) -> None:
        self._recipe, self._now = recipe, now
        self._signs = [-1.0 if flipped else 1.0 for flipped in recipe.reversed]
        self._head: Head | None = None
        self._lens: Lens | None = None
        self._focuser: Focuser | None = None
        self._connected = self._enabled = False
        self._retry_at = -float("inf")
        self._stops_due = 0
        self._resets: int | None = None  # None until the Station's count is known, which need not start at 0
        self._turns = Turns(recipe.address) if recipe.address and recipe.loses_turns else None
        # Stands until the Station has disarmed, so that nothing moves again unless it arms anew.
        self._problem: str | None = None
        # Stands until a reset: an emergency stop may be the cause, and its release must not start the head.
        self._refusal: str | None = None

    def must_stop(self, order: Order) -> bool:
        return self._enabled and (not order.enabled or self._now() >= order.expires)

    def serve(self, order: Order) -> Report:
        try:
            if not self._connected and not self._connect(order):
                return Report(problem=self._problem)
            return Report(self._obey(order), self._problem)
        except DeviceError as error:
            self._disconnect()
            self._problem, self._retry_at = str(error), self._now() + _RETRY_S
            return Report(problem=self._problem)

    def close(self) -> None:
        self._disconnect()
        if self._turns:
            self._turns.close()

    def _connect(self, order: Order) -> bool:
        if self._now() < self._retry_at:
            return False
        self._head = self._head or self._recipe.make()
        self._lens = self._head if isinstance(self._head, Lens) else None
        self._focuser = self._head if isinstance(self._head, Focuser) else None
        self._head.open()
        self._connected, self._resets = True, self._resets if self._refusal else order.resets
        return True

    def _obey(self, order: Order) -> HeadState:
        head = self._head
        assert head
        if self.must_stop(order):
            head.stop()
            head.disable()
            self._enabled, self._stops_due = False, _STOP_REPEATS
            self._problem = LAPSED if order.enabled else None
        elif self._stops_due:
            self._stops_due -= 1
            head.stop()
        if not order.enabled:
            self._problem = None
        known, self._resets = self._resets, order.resets
        if known not in (None, order.resets):
            self._refusal = None
            head.reset()
        if order.enabled and not (self._enabled or self._problem or self._refusal) and self._now() < order.expires:
            self._enable(head)
            order = order._replace(command=HeadCommand())  # enabling can take longer than the order lasts
        speeds = (order.command.azimuth_speed, order.command.pitch_speed) if self._enabled else (0.0, 0.0)
        command = HeadCommand(
            azimuth_speed=speeds[0] * self._signs[0],
            pitch_speed=speeds[1] * self._signs[1],
            trigger=order.command.trigger and self._now() < order.expires,
        )
        if self._lens:
            self._lens.drive_lens(*(order.lens if self._now() < order.expires else (0.0, 0.0)))
        if self._focuser:
            self._focuser.focus_at(order.focus_m if self._now() < order.expires else None)
        state = head.exchange(command)
        if state.timed_out:
            if self._enabled:
                self._enabled, self._problem = False, state.fault
            state = replace(state, fault=None)
        if self._turns and state.azimuth is not None:
            state = replace(state, azimuth=self._turns.counted(state.azimuth))
        return self._in_our_signs(replace(state, fault=state.fault or self._refusal))

    def _enable(self, head: Head) -> None:
        self._enabled, self._stops_due = True, 0
        try:
            head.enable()
        except DeviceError as error:
            self._refusal = str(error)
            raise

    def _in_our_signs(self, state: HeadState) -> HeadState:
        for axis, sign in zip(("azimuth", "pitch"), self._signs, strict=True):
            if sign < 0:
                values = {name: getattr(state, name) for name in (axis, f"{axis}_speed", f"sent_{axis}_speed")}
                flipped: dict = {name: -value for name, value in values.items() if value is not None}
                state = replace(state, **flipped)
        return state

    def _disconnect(self) -> None:
        if self._head and self._connected:
            for _ in range(_STOP_REPEATS):
                with suppress(DeviceError):
                    self._head.stop()
        if self._head:
            self._head.close()
        self._connected = self._enabled = False
