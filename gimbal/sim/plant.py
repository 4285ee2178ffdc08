"""The true dynamics of the simulated head, in the drive's own signs.

A set speed passes a delay, friction, ripple and a speed loop with an acceleration limit, to the motor and its encoder.
The gears' play and a mount that bends in the wind lie beyond, where only the camera feels them.

An axis keeps a ring of knots, each the whole state at a moment. Any time is integrated from the knot before it, so
any process that can see the memory can ask where the axis is, was or will be.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from drivers import AxisSpec
from gimbal.errors import InputError
from gimbal.platform.structs import Struct, array
from gimbal.rig import Rig
from gimbal.sim_table import SimAxis, true_value
from tracker.compiling import compiled

HISTORY = 4096  # knots: the longest delay and latency together, at a thousand commands a second
_STEP_S = 0.001
_KNOT_S = 0.02  # an unchanged command leaves a knot this often, which keeps each integration short
_SETTLED_S = 8.0  # of a longer stretch under one speed, only the beginning and the end are integrated
_GUSTS, _GUST_STEP_S, _GUST_S = 8192, 0.008, 1.0  # samples, their spacing, and how long a gust lasts
_FRICTION_S = 0.1  # for the speed loop's integrator to take friction up
_RIPPLE_DEGREES = 1.5
_MOST_LEVELS = 512


class State(NamedTuple):
    motor: float
    speed: float
    camera: float


class _Knot(Struct):
    time: float
    set_speed: float
    motor: float
    speed: float
    acceleration: float
    taken_up: float  # of friction, from -1 to 1
    load: float  # beyond the gears
    camera: float
    camera_speed: float


class Axis(Struct):
    delay: float
    lag: float
    loop_damping: float  # 0 for a loop of first order
    max_speed: float
    max_acceleration: float
    speed_step: float
    speed_scale: float
    friction: float
    ripple: float
    backlash: float
    mount_rate: float  # rad/s; 0 for a rigid mount
    mount_damping: float
    encoder_step: float
    encoder_sign: float
    report_period: float
    stalled: bool
    levels: np.ndarray = array(float, _MOST_LEVELS, 2)  # stated and true
    level_count: int
    gusts: np.ndarray = array(np.float32, _GUSTS)  # degrees by which the wind would bend the mount
    knots: Sequence[_Knot] = array(_Knot, HISTORY)
    newest: int

    def __init__(self, rig: Rig, name: str, angle: float, seed: int) -> None:
        head, sim = rig.head, rig.sim
        spec: AxisSpec = getattr(head, name)
        hidden: SimAxis = getattr(sim, name)
        stated, true = spec.speeds or hidden.speeds, hidden.speeds or spec.speeds
        if len(stated) != len(true):
            raise InputError(f"sim.{name}.speeds has {len(true)} speeds, but head.{name}.speeds has {len(stated)}")
        levels = [(0.0, 0.0), *(pair for pair in zip(stated, true, strict=True) if pair[0] <= spec.max_speed)]
        self.level_count = min(len(levels), _MOST_LEVELS) if stated else 0
        self.levels[: len(levels)] = levels[:_MOST_LEVELS]
        self.delay = true_value(sim.command_delay_ms, head.command_delay_ms) / 1000
        self.lag = true_value(sim.response_time_ms, head.response_time_ms) / 1000
        self.max_speed, self.max_acceleration = spec.max_speed, true_value(sim.max_acceleration, spec.max_acceleration)
        self.speed_step, self.speed_scale, self.stalled = head.speed_step, hidden.speed_scale, hidden.stalled
        self.loop_damping, self.friction, self.ripple = sim.loop_damping or 0.0, sim.friction, sim.ripple
        self.backlash, self.mount_damping = sim.backlash, sim.mount_damping
        self.mount_rate = math.tau * (hidden.mount_hz or sim.mount_hz or 0.0)
        self.encoder_step, self.encoder_sign = sim.encoder_step, -1 if hidden.encoder_reversed else 1
        self.report_period = sim.report_period_ms / 1000
        if sim.gust_deg:
            spectrum = 1 / (1 + 1j * math.tau * _GUST_S * np.fft.rfftfreq(_GUSTS, _GUST_STEP_S))
            gusts = np.fft.irfft(
                spectrum * np.fft.rfft(np.random.default_rng([seed, *name.encode()]).normal(size=_GUSTS))
            )
            self.gusts = sim.gust_deg * (gusts - gusts.mean()) / gusts.std()
        first = self.knots[0]
        first.time, first.motor, first.load, first.camera = -1e9, angle, angle, angle

    @compiled
    def command(self, time: float, speed: float) -> None:
        """Sends a speed at `time`, which must not be before the previous command's."""
        last, knot = self.knots[self.newest % HISTORY], self.knots[(self.newest + 1) % HISTORY]
        set_speed, arrival = self._true_speed(speed), time + self.delay
        if set_speed != last.set_speed or arrival > last.time + _KNOT_S:
            state = self._integrated(last, arrival)
            knot.motor, knot.speed, knot.acceleration, knot.taken_up, knot.load, knot.camera, knot.camera_speed = state
            knot.time, knot.set_speed = arrival, set_speed
            self.newest += 1  # last, so that a reader in another process never sees half a knot

    @compiled
    def motion(self, time: float) -> State:
        number = self.newest
        oldest = max(number - HISTORY + 2, 0)
        while number > oldest and self.knots[number % HISTORY].time > time:
            number -= 1
        state = self._integrated(self.knots[number % HISTORY], time)
        return State(state[0], state[1], state[5])

    @compiled
    def report(self, time: float) -> tuple[float, float, float]:
        """The newest report at `time`: when it was sampled, the encoder's angle, and the speed."""
        # A hair early, so that a caller who is on the beat gets this report whichever way its time was rounded.
        sampled = (math.floor(time / self.report_period + 1e-7) - 1e-7) * self.report_period
        angle, speed, _ = self.motion(sampled)
        if self.encoder_step > 0.0:
            angle = np.rint(angle / self.encoder_step) * self.encoder_step
        return sampled, self.encoder_sign * angle, self.encoder_sign * speed

    @compiled
    def _true_speed(self, wanted: float) -> float:
        if self.stalled or math.isnan(wanted):
            return 0.0
        size = min(abs(wanted), self.max_speed)
        if self.level_count:
            nearest = 0
            for n in range(self.level_count):
                if abs(self.levels[n, 0] - size) < abs(self.levels[nearest, 0] - size):
                    nearest = n
            size = self.levels[nearest, 1]
        elif self.speed_step:
            size = self.speed_step * min(np.rint(size / self.speed_step), self.max_speed // (self.speed_step - 1e-12))
        return math.copysign(size * self.speed_scale, wanted)

    @compiled
    def _integrated(self, knot: _Knot, until: float) -> tuple[float, float, float, float, float, float, float]:
        motor, speed, acceleration, taken_up = knot.motor, knot.speed, knot.acceleration, knot.taken_up
        time, load, camera, camera_speed = knot.time, knot.load, knot.camera, knot.camera_speed
        way, settling = np.sign(knot.set_speed), -math.expm1(-_STEP_S / self.lag) / _STEP_S
        second_order = self.loop_damping > 0 and self.lag > 4 * _STEP_S
        loop_rate = 2 * self.loop_damping / self.lag  # so that its mean delay is the lag
        resting = not (knot.set_speed or speed or camera_speed)
        skip_at = time if resting else time + _SETTLED_S / 2
        while time < until - 1e-9:
            if time >= skip_at:
                skipped, skip_at = max(until - time - (_SETTLED_S / 2 if self.gusts[0] else 0.0), 0.0), math.inf
                moved = knot.set_speed * skipped
                time, motor, load, camera = time + skipped, motor + moved, load + moved, camera + moved
                continue
            step = min(_STEP_S, until - time)
            taken_up += (way - taken_up) * step / _FRICTION_S
            wanted = way * max(abs(knot.set_speed) - self.friction * (1 - way * taken_up), 0.0)
            if self.ripple:
                wanted *= 1 + self.ripple * math.sin(math.tau * motor / _RIPPLE_DEGREES)
            if second_order:
                acceleration += loop_rate * (loop_rate * (wanted - speed) - 2 * self.loop_damping * acceleration) * step
            else:
                acceleration = (wanted - speed) * settling
            acceleration = min(max(acceleration, -self.max_acceleration), self.max_acceleration)
            motor += (speed + acceleration * step / 2) * step
            speed += acceleration * step
            before, load = load, min(max(load, motor - self.backlash / 2), motor + self.backlash / 2)
            if self.mount_rate:
                camera += camera_speed * step / 2
                spring = self.mount_rate * ((before + load) / 2 + self._gust(time) - camera) * step
                camera_speed += self.mount_rate * (
                    spring + 2 * self.mount_damping * (load - before - camera_speed * step)
                )
                camera += camera_speed * step / 2
            else:
                camera = load
            time += step
        return motor, speed, acceleration, taken_up, load, camera, camera_speed

    @compiled
    def _gust(self, time: float) -> float:
        place = time / _GUST_STEP_S
        n = math.floor(place)
        return self.gusts[n % _GUSTS] + (place - n) * (self.gusts[(n + 1) % _GUSTS] - self.gusts[n % _GUSTS])


class Plant(Struct):
    """A head at rest at these angles."""

    axes: Sequence[Axis] = array(Axis, 2)

    def __init__(self, rig: Rig, azimuth: float = 0.0, pitch: float = 0.0, seed: int = 0) -> None:
        self.axes = [Axis(rig, "azimuth", azimuth, seed), Axis(rig, "pitch", pitch, seed)]
