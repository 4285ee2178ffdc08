"""SDL itself, with one of its virtual controllers."""

import ctypes
from pathlib import Path

from gui.gamepad import Gamepad, PadState

GAME_CONTROLLER, AXES, BUTTONS = 1, 6, 15
LEFT_X, LEFT_Y, B, RIGHT_BUMPER = 0, 1, 1, 10


def test_a_pad_is_found_when_plugged_in_and_reads_as_rest_when_pulled_out():
    gamepad = Gamepad()
    loaded = Path("/proc/self/maps").read_text().split()
    sdl = ctypes.CDLL(next(name for name in loaded if "libSDL2-2" in name))
    sdl.SDL_JoystickOpen.restype = ctypes.c_void_p
    assert gamepad.read() == PadState()

    index = sdl.SDL_JoystickAttachVirtual(GAME_CONTROLLER, AXES, BUTTONS, 0)
    stick = ctypes.c_void_p(sdl.SDL_JoystickOpen(index))
    assert gamepad.read().name
    sdl.SDL_JoystickSetVirtualAxis(stick, LEFT_X, 32767)
    sdl.SDL_JoystickSetVirtualAxis(stick, LEFT_Y, -32767)
    for button in (B, RIGHT_BUMPER):
        sdl.SDL_JoystickSetVirtualButton(stick, button, 1)
    assert gamepad.read()[1:] == ((1.0, 1.0), True, ("stop",), (0.0, 0.0))
    assert gamepad.read().pressed == ()

    sdl.SDL_JoystickDetachVirtual(index)
    assert gamepad.read() == PadState()
    assert gamepad.read() == PadState()
