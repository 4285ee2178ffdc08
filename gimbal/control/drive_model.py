"""How one axis answers its commands.

    inertia × lag² × speed'' + lag × speed' + speed = gain × command(t − delay),  with |speed'| ≤ limit

An inertia of 0 is a loop of first order, and one above 1/4 overshoots. Play between the encoder and the camera is
followed too.
"""

import math
from typing import NamedTuple

import numpy as np

from drivers import AxisSpec
from gimbal.control.arithmetic import bound, latest
from gimbal.control.scales import pixel
from gimbal.platform.structs import Struct, array
from gimbal.rig import Rig
from tracker.compiling import compiled

COMMANDS = 8192
LEAST_BACKLASH_PX = 0.3  # play is followed on this scale even when none is known, so that it can be learned
ANGLE, SPEED, ACCELERATION, DELAY, LAG, INERTIA, GAIN, LIMIT = range(8)  # the motion, and then the parameters
STATES = 8


class Motion(NamedTuple):
    angle: float  # of the encoder
    speed: float
    acceleration: float
    play: float  # the encoder's angle less the camera's, as a share of the backlash: from -0.5 to 0.5


class DriveModel(Struct):
    values: np.ndarray = array(float, STATES)  # of the parameters
    backlash: float
    pixel: float  # degrees; the scale of errors that matter
    step: float  # seconds, of the integration
    command_times: np.ndarray = array(float, COMMANDS)
    command_speeds: np.ndarray = array(float, COMMANDS)
    commands: int  # how many ever; the arrays are rings

    def __init__(self, rig: Rig, spec: AxisSpec) -> None:
        lag = max(rig.head.response_time_ms / 1000, 0.001)
        self.values[DELAY:] = rig.head.command_delay_ms / 1000, lag, 0.15, 1.0, spec.max_acceleration
        self.pixel, self.step = pixel(rig), min(max(lag / 4, 0.002), 0.008)

    @compiled
    def command(self, time: float, speed: float) -> None:
        """Notes a speed as sent. It replaces any that were noted for the same time or later."""
        self.retract(time)
        if self.commands == 0 or speed != self.last_command():
            self.command_times[self.commands % COMMANDS], self.command_speeds[self.commands % COMMANDS] = time, speed
            self.commands += 1

    @compiled
    def retract(self, since: float) -> None:
        while self.commands and self.command_times[(self.commands - 1) % COMMANDS] >= since:
            self.commands -= 1

    @compiled
    def last_command(self) -> float:
        return self.command_speeds[(self.commands - 1) % COMMANDS] if self.commands else 0.0

    @compiled
    def rolled(self, motion: Motion, time: float, until: float) -> Motion:
        """Runs from the motion at `time` through the commands that act before `until`."""
        delay = self.values[DELAY]
        if until < time:
            return Motion(motion.angle + motion.speed * max(until - time, -0.5), motion.speed, 0.0, motion.play)
        index, oldest = latest(self.command_times, self.commands, time - delay), max(self.commands - COMMANDS, 0)
        while time < until:
            # Before the first command, something else is driving the head.
            setpoint = self.values[GAIN] * self.command_speeds[index % COMMANDS] if index >= oldest else motion.speed
            index += 1
            end = min(self.command_times[index % COMMANDS] + delay, until) if index < self.commands else until
            motion, time = self._under(motion, setpoint, end - time), end
        return motion

    @compiled
    def speed_after(self, seconds: float, speed: float, acceleration: float, setpoint: float) -> float:
        """For a drive without a limit."""
        small = 1e-3 / (abs(speed) + abs(acceleration) * self.values[LAG] + abs(setpoint) + 1e-9)
        start = Motion(0.0, small * speed, small * acceleration, 0.0)
        return self._under(start, small * setpoint, seconds).speed / small

    @compiled
    def command_for(self, rate: complex) -> complex:
        """The setpoint that gives the speed exp(rate × t), at t = 0."""
        return 1.0 + rate * self.values[LAG] * (1.0 + rate * self.values[LAG] * self.values[INERTIA])

    @compiled
    def _under(self, motion: Motion, setpoint: float, seconds: float) -> Motion:
        """Integrates by an implicit midpoint rule, so that it is stable for any lag and inertia."""
        (angle, speed, acceleration, play), lag, limit = motion, self.values[LAG], self.values[LIMIT]
        backlash, last, at_end, on_average = max(self.backlash, LEAST_BACKLASH_PX * self.pixel), 0.0, 0.0, 0.0
        while seconds > 1e-12:
            settled = abs(setpoint - speed) + abs(acceleration) * lag < 1e-7
            step = seconds if settled else min(seconds, self.step)
            if step != last:
                last, taken = step, step / (self.values[INERTIA] * lag)
                at_end = -math.expm1(-taken)
                on_average = 1.0 - at_end / taken
            mean = acceleration + on_average * ((setpoint - speed) / lag - acceleration)
            mean = bound(mean / (1 + on_average * step / lag / 2), limit)
            wanted = (setpoint - speed - mean * step / 2) / lag
            turned = setpoint * step if settled else (speed + mean * step / 2) * step
            acceleration = 0.0 if settled else bound(acceleration + at_end * (wanted - acceleration), limit)
            angle, speed, seconds = angle + turned, setpoint if settled else speed + mean * step, seconds - step
            play = bound(play + turned / backlash, 0.5)
        return Motion(angle, speed, acceleration, play)
