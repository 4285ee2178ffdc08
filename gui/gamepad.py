"""A game controller, through SDL. Any pad that SDL knows has the same buttons in the same places."""

import os
from typing import NamedTuple

_FULL_SCALE = 32767
_SETTINGS = {
    "SDL_VIDEODRIVER": "dummy",  # SDL wants a display for its events, but gets no window
    "SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS": "1",
    "SDL_NO_SIGNAL_HANDLERS": "1",
    "PYGAME_HIDE_SUPPORT_PROMPT": "1",
}
os.environ.update(_SETTINGS)

import pygame  # noqa: E402
from pygame._sdl2 import controller  # noqa: E402

_BUTTONS = {
    pygame.CONTROLLER_BUTTON_A: "select",
    pygame.CONTROLLER_BUTTON_B: "stop",
    pygame.CONTROLLER_BUTTON_X: "mark",
    pygame.CONTROLLER_BUTTON_START: "arm",
}


class PadState(NamedTuple):
    name: str = ""  # empty with no pad
    stick: tuple[float, float] = (0.0, 0.0)  # right and up, from -1 to 1
    fast: bool = False
    pressed: tuple[str, ...] = ()  # since the last reading
    lens: tuple[float, float] = (0.0, 0.0)  # the right stick, up and right


class Gamepad:
    def __init__(self) -> None:
        pygame.display.init()
        controller.init()
        self._pad: controller.Controller | None = None

    def read(self) -> PadState:
        presses = [event.button for event in pygame.event.get() if event.type == pygame.CONTROLLERBUTTONDOWN]
        if self._pad and not self._pad.attached():
            self._pad.quit()
            self._pad = None
            return PadState()
        try:
            pad = self._pad = self._pad or self._first()
            if not pad:
                return PadState()
            across, down = pad.get_axis(pygame.CONTROLLER_AXIS_LEFTX), pad.get_axis(pygame.CONTROLLER_AXIS_LEFTY)
            far, wide = pad.get_axis(pygame.CONTROLLER_AXIS_RIGHTX), pad.get_axis(pygame.CONTROLLER_AXIS_RIGHTY)
            fast = pad.get_button(pygame.CONTROLLER_BUTTON_RIGHTSHOULDER)
        except pygame.error:  # pulled out just now
            return PadState()
        pressed = tuple(_BUTTONS[button] for button in presses if button in _BUTTONS)
        stick, lens = (across / _FULL_SCALE, -down / _FULL_SCALE), (-wide / _FULL_SCALE, far / _FULL_SCALE)
        return PadState(pad.name or "Gamepad", stick, fast, pressed, lens)

    @staticmethod
    def _first() -> controller.Controller | None:
        usable = (index for index in range(controller.get_count()) if controller.is_controller(index))
        return next(map(controller.Controller, usable), None)
