"""One axis of the target's bearing: an interacting multiple model filter (Blom and Bar-Shalom, 1988).

Each model is a Kalman filter of angle, speed, acceleration and a fading jerk, and of two things that move the picture
but not the target: shimmer, a Gauss-Markov process, and what the model of the mount has missed of its ringing.

    measured = angle + shimmer + Re ring + white noise

The first model holds the target at rest, and the others differ in how much it may manoeuvre.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np

from gimbal.control.arithmetic import clip
from gimbal.control.tuning import MODELS, Tuning
from gimbal.platform.structs import Struct, array
from tracker.compiling import compiled, compiled_with

ANGLE, SPEED, ACCELERATION, JERK, SHIMMER, RING, RING_IMAGINARY = range(7)
ORDER = 8  # one more than is used, which suits the processor's vectors
JERK_FADE_S = 0.7
LONGEST_CURVE_S = 0.8  # predictions run straight beyond
FIRST_SPEED_PX = 1500.0  # a standard deviation
RESTING_PX = 15.0  # a second; a slower target may be at rest


class Disturbance(NamedTuple):
    """What comes between the target and its bearing. Variances are in square degrees."""

    white: float
    shimmer: float
    pole: complex  # of the mount, or 0
    ring: float  # the variance that the ringing gains in a second
    bandwidth: float  # rad/s that no model may exceed


class Imm(Struct):
    tuning: Tuning
    pixel: float  # degrees
    mean: np.ndarray = array(float, ORDER)
    variance: float  # of the next measurement, without its white noise
    gain: np.ndarray = array(float, ORDER)  # of the last update, over all models
    transition: np.ndarray = array(float, ORDER, ORDER)  # of the last prediction
    states: np.ndarray = array(float, MODELS, ORDER)
    covariances: np.ndarray = array(float, MODELS, ORDER, ORDER)
    probabilities: np.ndarray = array(float, MODELS)
    jumps: int  # in a row
    mixed_states: np.ndarray = array(float, MODELS, ORDER)  # scratch from here on
    mixed_covariances: np.ndarray = array(float, MODELS, ORDER, ORDER)
    product: np.ndarray = array(float, ORDER, ORDER)
    weights: np.ndarray = array(float, 2, MODELS)

    @compiled
    def start(self, speed: float, disturbance: Disturbance) -> None:
        """At an angle of zero, and with a guess at the speed."""
        self.states[:], self.covariances[:], self.jumps = 0.0, 0.0, 0
        for model in range(MODELS):
            p = self.covariances[model]
            p[ANGLE, ANGLE], p[SHIMMER, SHIMMER] = (0.5 * self.pixel) ** 2, disturbance.shimmer
            p[RING, RING] = p[RING_IMAGINARY, RING_IMAGINARY] = disturbance.ring
            if model:
                self.states[model, SPEED] = speed
                # The calmest moving model bets that the head was already following.
                p[SPEED, SPEED] = (FIRST_SPEED_PX * self.pixel * (1.0 if model > 1 else 0.01)) ** 2
                p[ACCELERATION, ACCELERATION] = (self.tuning.first_acceleration_px * self.pixel * (model - 1) / 2) ** 2
            self.probabilities[model] = 1.0 if model or abs(speed) < RESTING_PX * self.pixel else 1e-6
        total = self.probabilities[0] + MODELS - 1
        for model in range(MODELS):
            self.probabilities[model] /= total
        self._combine()

    @compiled
    def predict(self, seconds: float, disturbance: Disturbance, acceleration_s: float, speed_s: float) -> None:
        """The last two are the times in which an unseen target's acceleration and speed fade, or 0."""
        self._set_transition(seconds, disturbance.pole, acceleration_s, speed_s)
        self._mix(0.0 if acceleration_s else min(seconds, 0.04))
        for model in range(MODELS):
            self._propagate(model)
            self._add_noise(model, seconds, disturbance)
        self._combine()

    @compiled
    def update(self, measured: float, white: float, jump_s: float) -> None:
        """`jump_s` is the time in which a sudden change of speed is taken to have happened; 0 allows no jumps."""
        nearest, total, likelihoods, column = math.inf, 0.0, self.weights[0], self.product[0]
        for model in range(MODELS):
            nearest = min(nearest, (measured - observed(self.states[model])) ** 2 / (self._spread(model) + white))
        self.jumps = self.jumps + 1 if nearest > self.tuning.jump_sigmas**2 and jump_s else 0
        for model in range(MODELS):
            miss = (measured - observed(self.states[model])) ** 2
            if self.jumps:
                self._allow_jump(model, miss, jump_s)
            spread = self._spread(model) + white
            likelihoods[model] = self.probabilities[model] * math.exp(-0.5 * miss / spread) / math.sqrt(spread)
            likelihoods[model] += 1e-30 * 1e6**model  # if none explains it, the most violent comes nearest
            total += likelihoods[model]
        self.gain[:] = 0.0
        for model in range(MODELS):
            self.probabilities[model], p = likelihoods[model] / total, self.covariances[model]
            spread, innovation = self._spread(model) + white, measured - observed(self.states[model])
            for row in range(ORDER):
                column[row] = observed(p[row])
            for row in range(ORDER):
                gain = column[row] / spread
                self.states[model, row] += gain * innovation
                self.gain[row] += gain * self.probabilities[model]
                for n in range(ORDER):
                    p[row, n] -= gain * column[n]
        self._combine()

    @compiled
    def shift(self, row: int, amount: float) -> None:
        self.mean[row] += amount
        for model in range(1 if SPEED <= row <= JERK else 0, MODELS):
            self.states[model, row] += amount

    @compiled
    def scale(self, row: int, factor: float) -> None:
        self.mean[row] *= factor
        for model in range(MODELS):
            self.states[model, row] *= factor

    @compiled
    def set_moving(self) -> None:
        """Rules out the model at rest, which would forget a speed that was given and not seen."""
        self.probabilities[1] += self.probabilities[0]
        self.probabilities[0] = 0.0

    @compiled
    def ring(self) -> complex:
        return complex(self.mean[RING], self.mean[RING_IMAGINARY])

    @compiled
    def angle_after(self, seconds: float) -> float:
        curved = clip(seconds, -LONGEST_CURVE_S, LONGEST_CURVE_S)
        _, to_speed, to_angle = _jerk_terms(max(curved, 0.0))
        angle = self.mean[ANGLE] + self.mean[SPEED] * seconds
        angle += self.mean[JERK] * (to_angle + to_speed * (seconds - curved))
        for model in range(1, MODELS):
            trusted = self.probabilities[model] / (1.0 + self.tuning.fickleness[model] * abs(curved))
            angle += trusted * self.states[model, ACCELERATION] * curved * (seconds - curved / 2)
        return angle

    @compiled
    def _spread(self, model: int) -> float:
        p = self.covariances[model]
        return observed(p[ANGLE]) + observed(p[SHIMMER]) + observed(p[RING])

    @compiled
    def _allow_jump(self, model: int, miss: float, jump_s: float) -> None:
        """One jump is the tracker changing its mind. A second in a row is the target changing its speed."""
        p = self.covariances[model]
        p[ANGLE, ANGLE] += miss
        if self.jumps > 1 and model:
            p[SPEED, SPEED] += miss / jump_s**2
            p[ANGLE, SPEED] += 0.95 * miss / jump_s
            p[SPEED, ANGLE] = p[ANGLE, SPEED]

    @compiled
    def _set_transition(self, seconds: float, pole: complex, acceleration_s: float, speed_s: float) -> None:
        f = self.transition
        f[0, 0], f[0, 1], f[0, 2], f[1, 1], f[1, 2], f[2, 2] = 1.0, seconds, seconds**2 / 2, 1.0, seconds, 1.0
        f[2, 3], f[1, 3], f[0, 3] = _jerk_terms(seconds)
        f[3, 3] = 1.0 - f[2, 3] / JERK_FADE_S
        if acceleration_s:
            f[2, 2] = math.exp(-seconds / acceleration_s)
            f[1, 2] = acceleration_s * (1.0 - f[2, 2])
            f[0, 2] = acceleration_s * (seconds - f[1, 2])
            f[0, 3] = f[1, 3] = f[2, 3] = f[3, 3] = 0.0
        if speed_s:
            f[1, 1] = math.exp(-seconds / speed_s)
            f[0, 1] = speed_s * (1.0 - f[1, 1])
        f[SHIMMER, SHIMMER] = math.exp(-seconds / self.tuning.shimmer_s)
        turn = cmath.exp(pole * seconds) if pole != 0 else 0j
        f[RING, RING] = f[RING_IMAGINARY, RING_IMAGINARY] = turn.real
        f[RING, RING_IMAGINARY], f[RING_IMAGINARY, RING] = -turn.imag, turn.imag

    @compiled
    def _switching(self, old: int, new: int) -> float:
        """Per second. Only a slow target can come to rest, or every prediction would lose speed."""
        moving = abs(self.states[old, SPEED]) > RESTING_PX * self.pixel
        return 0.0 if moving and new == 0 else self.tuning.switches[old, new]

    @compiled_with(fastmath=True)
    def _mix(self, seconds: float) -> None:
        """Starts each model from what it may have switched from."""
        weights, probabilities, apart = self.weights[0], self.weights[1], self.product[0]
        for model in range(MODELS):
            leaving, total = 0.0, 0.0
            for other in range(MODELS):
                weights[other] = self._switching(other, model) * seconds * self.probabilities[other]
                leaving += self._switching(model, other) * seconds
            weights[model] = max(1.0 - leaving, 0.05) * self.probabilities[model] + 1e-200
            for other in range(MODELS):
                total += weights[other]
            probabilities[model], mean, covariance = total, self.mixed_states[model], self.mixed_covariances[model]
            for row in range(ORDER):
                mean[row] = 0.0
                for other in range(MODELS):
                    mean[row] += weights[other] / total * self.states[other, row]
                for column in range(ORDER):
                    covariance[row, column] = 0.0
            for other in range(MODELS):
                weight = weights[other] / total
                if weight > 0.0:
                    for row in range(ORDER):
                        apart[row] = self.states[other, row] - mean[row]
                    for row in range(ORDER - 1):
                        for n in range(ORDER):
                            covariance[row, n] += weight * (self.covariances[other, row, n] + apart[row] * apart[n])
        for model in range(MODELS):
            self.probabilities[model] = probabilities[model]

    @compiled_with(fastmath=True)
    def _propagate(self, model: int) -> None:
        f, half, state, mixed = self.transition, self.product, self.mixed_states[model], self.mixed_covariances[model]
        if model == 0:
            for row in range(SPEED, SHIMMER):
                state[row] = 0.0
                for n in range(ORDER):
                    mixed[row, n] = mixed[n, row] = 0.0
        for row in range(ORDER - 1):
            self.states[model, row] = 0.0
            for column in range(ORDER):
                half[row, column] = 0.0
            for n in range(ORDER - 1):
                if f[row, n] != 0.0:
                    self.states[model, row] += f[row, n] * state[n]
                    for column in range(ORDER):
                        half[row, column] += f[row, n] * mixed[n, column]
            for column in range(row + 1):
                total = 0.0
                for n in range(ORDER):
                    total += half[row, n] * f[column, n]
                self.covariances[model, row, column] = self.covariances[model, column, row] = total

    @compiled
    def _add_noise(self, model: int, seconds: float, disturbance: Disturbance) -> None:
        p, tuning = self.covariances[model], self.tuning
        # A Kalman filter's bandwidth is the 2n-th root of the ratio of the two noises' spectral densities.
        density = disturbance.white * seconds + 2 * disturbance.shimmer * tuning.shimmer_s
        jerk = min((tuning.jerk_noise[model] * self.pixel) ** 2, density * disturbance.bandwidth**8) * seconds
        push = min((tuning.push_noise[model] * self.pixel) ** 2, density * disturbance.bandwidth**6) * seconds
        acceleration, speed, angle = _jerk_terms(seconds / 2)
        from_jerk = (angle, speed, acceleration, 1.0 - acceleration / JERK_FADE_S)
        from_push = (seconds**2 / 8, seconds / 2, 1.0, 0.0)
        for row in range(SHIMMER):
            for column in range(SHIMMER):
                p[row, column] += jerk * from_jerk[row] * from_jerk[column] + push * from_push[row] * from_push[column]
        p[ANGLE, ANGLE] += (tuning.wander if model else tuning.rest_wander) * disturbance.shimmer * seconds
        p[SHIMMER, SHIMMER] += disturbance.shimmer * (1.0 - self.transition[SHIMMER, SHIMMER] ** 2)
        p[RING, RING] += disturbance.ring * seconds
        p[RING_IMAGINARY, RING_IMAGINARY] += disturbance.ring * seconds

    @compiled
    def _combine(self) -> None:
        for row in range(ORDER):
            self.mean[row] = 0.0
            for model in range(MODELS):
                self.mean[row] += self.probabilities[model] * self.states[model, row]
        self.variance = 0.0
        for model in range(MODELS):
            apart = observed(self.states[model]) - observed(self.mean)
            self.variance += self.probabilities[model] * (self._spread(model) + apart**2)


@compiled
def observed(state: np.ndarray) -> float:
    return state[ANGLE] + state[SHIMMER] + state[RING]


@compiled
def _jerk_terms(seconds: float) -> tuple[float, float, float]:
    """What a unit of fading jerk adds to the acceleration, the speed and the angle."""
    acceleration = -JERK_FADE_S * math.expm1(-seconds / JERK_FADE_S)
    speed = JERK_FADE_S * (seconds - acceleration)
    return acceleration, speed, JERK_FADE_S * (seconds**2 / 2 - speed)
