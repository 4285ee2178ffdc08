"""Equation 14 of Yang, Tang, Pei and Song (2019): ω_axis + ω + γθ/T."""

from gimbal.platform.structs import Struct
from tracker.compiling import compiled


class PaperLaw(Struct):
    pace: float

    @compiled
    def command(self, axis_speed: float, theta: float, omega: float, gamma: float) -> float:
        return axis_speed + omega + gamma * theta / self.pace
