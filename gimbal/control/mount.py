"""How far the camera's mount bends on one axis, beyond the encoder.

    bend'' + 2ζω bend' + ω² bend = −shaft''

In modal form the state is one complex number z, with z' = λz + i shaft''/Im λ and the pole λ = −ζω + iω√(1 − ζ²). The
bend is Re(gain × z). A gain other than 1 makes up for what the model of the drive has wrong at that frequency.
"""

import cmath
import math

from gimbal.control.head_model import HeadModel
from gimbal.platform.structs import Struct
from tracker.compiling import compiled

STEP_S = 0.004
SLOW_SWAY_HZ = 4.0
MEMORY_S = 3.0  # older motion is taken to have died away


@compiled
def pole_of(hz: float, damping: float) -> complex:
    return math.tau * hz * complex(-damping, math.sqrt(1.0 - damping**2))


@compiled
def passes_for_a_target(pole: complex, period: float) -> bool:
    """Whether frames this far apart show its ringing as a slow sway."""
    cycles = pole.imag * period / math.tau
    return cycles > 0.5 and abs(cycles - round(cycles)) < SLOW_SWAY_HZ * period


class Mount(Struct):
    pole: complex  # 0 for a rigid mount
    gain: complex
    time: float
    mode: complex  # z at that time

    @compiled
    def become(self, pole: complex, gain: complex) -> None:
        self.pole, self.gain, self.time, self.mode = pole, gain, -math.inf, 0j

    @compiled
    def mode_at(self, head: HeadModel, time: float) -> complex:
        if self.pole == 0:
            return 0j
        near = -0.2 < time - self.time < MEMORY_S
        start, mode = (self.time, self.mode) if near else (time - MEMORY_S, 0j)
        steps = math.ceil(abs(time - start) / STEP_S)
        if steps:
            step = (time - start) / steps
            half, speed = cmath.exp(self.pole * step / 2), head.geared_speed(head.motion_at(start))
            for n in range(1, steps + 1):
                before, speed = speed, head.geared_speed(head.motion_at(start + n * step))
                mode = (mode * half + 1j * (speed - before) / self.pole.imag) * half
        return mode

    @compiled
    def bend_at(self, head: HeadModel, time: float) -> float:
        return (self.gain * self.mode_at(head, time)).real

    @compiled
    def advance(self, head: HeadModel, time: float) -> None:
        self.mode, self.time = self.mode_at(head, time), time
