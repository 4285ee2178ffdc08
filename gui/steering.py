"""Jogs the head and the lens for as long as a key, a button or a stick is held, and not a moment longer."""

from collections.abc import Callable
from typing import Protocol

from gimbal.rig import Pair
from gimbal.station import requests as r
from gui.gamepad import PadState
from gui.jog import FAST, STILL, JogPad, jog_speeds, shaped
from gui.keys import Keys
from gui.lens_row import LensRow
from gui.session import Session

_LENS_SPEED = 0.4  # of a key or a button, without Shift


class Pad(Protocol):
    def read(self) -> PadState: ...


class Steering:
    def __init__(self, session: Session, keys: Keys, pad: JogPad, lens: LensRow, speed: Callable[[], float]) -> None:
        """`speed` gives the deg/s of a full push."""
        self._session, self._keys, self._pad, self._speed = session, keys, pad, speed
        self._gamepad = PadState()
        self._centred = False  # the stick counts only once it has been seen at rest
        self._moving = self._zooming = False
        self._lens = lens
        lens.pushed.connect(self.send)
        keys.changed = self.send
        pad.moved.connect(self.send)

    def take_gamepad(self, state: PadState, *, allowed: bool) -> None:
        self._centred = (
            allowed and bool(state.name) and (self._centred or shaped(state.stick) == shaped(state.lens) == STILL)
        )
        self._gamepad = state

    def let_go(self) -> None:
        """Zero speed, and whatever was held must be let go and pushed again to count."""
        self._centred = False
        self._pad.stick = STILL
        self._keys.let_go()
        self._pad.let_go()

    def send(self) -> None:
        welcome, snapshot = self._session.welcome, self._session.snapshot
        if welcome and welcome.setup.rig.zoom_table:
            self._send_lens()
        stick, push, fast = self._asked()
        self._pad.show_stick(stick)
        if any(push) and not (snapshot and snapshot.mode.armed):
            self._session.told.emit("Arm the head first.")
            self.let_go()
            return
        if welcome and snapshot and any(push):
            pitch = (snapshot.head and snapshot.head.pitch) or 0.0
            speed = self._speed() * (FAST if fast else 1.0)
            self._session.send(r.Jog(*jog_speeds(welcome.setup.rig, push, speed, pitch)))
        elif self._moving:
            self._session.send(r.Jog())
        self._moving = any(push)

    def _send_lens(self) -> None:
        held, speed = max(self._keys.lens_direction, self._lens.push, key=any), 1.0 if self._keys.fast else _LENS_SPEED
        zoom, focus = speed * held[0], speed * held[1]
        if self._centred and not any(held):
            zoom, focus = shaped(self._gamepad.lens)
            zoom, focus = (zoom, 0.0) if abs(zoom) > abs(focus) else (0.0, focus)  # zooming must not nudge the focus
        if zoom or focus or self._zooming:
            self._session.send(r.Zoom(zoom, focus))
        self._zooming = bool(zoom or focus)

    def _asked(self) -> tuple[Pair, Pair, bool]:
        if any(direction := self._keys.direction):
            return direction, direction, self._keys.fast
        if any(self._pad.stick):
            return self._pad.stick, shaped(self._pad.stick), self._keys.fast
        if self._centred and any(push := shaped(self._gamepad.stick)):
            return self._gamepad.stick, push, self._gamepad.fast
        return STILL, STILL, False
