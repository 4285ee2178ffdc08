"""The keyboard, heard before any widget or dialog hears it."""

from collections.abc import Callable
from typing import NamedTuple

from PyQt6.QtCore import QEvent, QObject, Qt
from PyQt6.QtGui import QKeyEvent, QMouseEvent
from PyQt6.QtWidgets import QAbstractButton, QAbstractSpinBox, QApplication, QLineEdit, QWidget

Key = Qt.Key
Modifier = Qt.KeyboardModifier
ARROWS = {Key.Key_Left: (-1, 0), Key.Key_Right: (1, 0), Key.Key_Up: (0, 1), Key.Key_Down: (0, -1)}
LENS_KEYS = {Key.Key_PageUp: (1, 0), Key.Key_PageDown: (-1, 0), Key.Key_Period: (0, 1), Key.Key_Comma: (0, -1)}
_HEARD = {QEvent.Type.KeyPress, QEvent.Type.KeyRelease, QEvent.Type.MouseButtonPress, QEvent.Type.FocusOut}
_EDITING = {*ARROWS, *LENS_KEYS, Key.Key_Home, Key.Key_End, Key.Key_Plus, Key.Key_Minus, Key.Key_Equal, Key.Key_0}


class Binding(NamedTuple):
    key: Key
    action: Callable[[], object]
    modifier: Modifier = Modifier.NoModifier
    repeats: bool = False


class Keys(QObject):
    """Space stops unless a sentence is being typed, and Esc unless a list is open. Other keys belong to the page."""

    def __init__(self, window: QWidget, stop: QAbstractButton) -> None:
        super().__init__(window)
        self._window, self._stop = window, stop
        self.bindings: list[Binding] = []
        self.jogs = False  # whether the page on show takes the arrows as a jog
        self.home: QWidget = window  # where the focus rests
        self._held: set[int] = set()
        self._last_release = (0, 0, False)  # key, time stamp, and whether it was jogging
        self.fast = False
        self.changed: Callable[[], object] = lambda: None

    @property
    def direction(self) -> tuple[int, int]:
        return self._sum_of(ARROWS)

    @property
    def lens_direction(self) -> tuple[int, int]:
        return self._sum_of(LENS_KEYS)

    def _sum_of(self, steps: dict[Key, tuple[int, int]]) -> tuple[int, int]:
        held = [step for key, step in steps.items() if key in self._held]
        return sum(x for x, _ in held), sum(y for _, y in held)

    def let_go(self) -> None:
        """Forgets held keys. Their auto-repeat does not bring them back: they must be pressed again."""
        self._held.clear()
        self._last_release = (*self._last_release[:2], False)
        self.fast = False
        self.changed()

    def eventFilter(self, target: QObject | None, event: QEvent | None) -> bool:
        if event is None or event.type() not in _HEARD or not isinstance(target, QWidget):
            return False
        if isinstance(event, QKeyEvent):
            self.fast = bool(event.modifiers() & Modifier.ShiftModifier)
            if event.key() == Key.Key_Shift:
                self.fast = event.type() == QEvent.Type.KeyPress
            return self._pressed(target, event) if event.type() == QEvent.Type.KeyPress else self._released(event)
        if isinstance(event, QMouseEvent):
            self._clicked(target, event)
        else:
            self.let_go()
        return False

    def _pressed(self, target: QWidget, event: QKeyEvent) -> bool:
        key, in_number = event.key(), isinstance(target, QAbstractSpinBox)
        in_text = isinstance(target, QLineEdit) and not in_number
        if key == Key.Key_Escape and QApplication.activePopupWidget():
            return False  # it closes the list, and the shot goes on
        if key == Key.Key_Escape or (key == Key.Key_Space and not in_text):
            if not self._repeats(event):
                self._stop.pressed.emit()
            if target.window() is not self._window:
                return key == Key.Key_Space  # Esc goes on to close the dialog
            self.home.setFocus()
            return True
        editing = in_number and (key in _EDITING or event.modifiers() & Modifier.ControlModifier)
        if in_text or editing or target.window() is not self._window:
            return False
        if in_number and key in (Key.Key_Return, Key.Key_Enter):
            self.home.setFocus()
            return True
        steers = self.jogs and (key in ARROWS or key in LENS_KEYS)
        if steers and not event.modifiers() & (Modifier.ControlModifier | Modifier.AltModifier):
            if not self._repeats(event) or self._last_release == (key, event.timestamp(), True):
                self._held.add(key)
                self.changed()
            return True
        return self._run_binding(event)

    def _run_binding(self, event: QKeyEvent) -> bool:
        modifier = event.modifiers() & ~Modifier.KeypadModifier
        if (text := event.text()) and text.isprintable() and not text.isalpha():
            modifier &= ~Modifier.ShiftModifier  # many layouts need it for signs and digits
        for binding in self.bindings:
            if binding.key == event.key() and binding.modifier == modifier:
                if binding.repeats or not self._repeats(event):
                    binding.action()
                return True
        return False

    def _repeats(self, event: QKeyEvent) -> bool:
        """X11 repeats a key as a release and a press with one time stamp, and a busy Qt takes them for real ones."""
        paired = event.timestamp() > 0 and self._last_release[:2] == (event.key(), event.timestamp())
        return event.isAutoRepeat() or paired

    def _released(self, event: QKeyEvent) -> bool:
        if event.isAutoRepeat():
            return False
        if self._last_release[:2] != (event.key(), event.timestamp()):  # each parent widget hears it again
            self._last_release = event.key(), event.timestamp(), event.key() in self._held
        if event.key() in self._held:
            self._held.remove(event.key())
            self.changed()
        return False

    def _clicked(self, target: QWidget, event: QMouseEvent) -> None:
        if QApplication.activePopupWidget():
            # An open list takes the click to close itself; the stop button must get it all the same.
            if self._stop.rect().contains(self._stop.mapFromGlobal(event.globalPosition().toPoint())):
                self._stop.pressed.emit()
        elif isinstance(target, QAbstractButton) and target.window() is self._window:
            self.home.setFocus()  # ends any edit, so that the button sees the typed value and the arrows jog again
