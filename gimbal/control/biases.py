"""Bias states: what the encoders cannot show of the video's delay, scale and roll, and of backlash.

If frames are older than their stamps say, the head's own speed gets into the measured bearing. Backlash adds the
head's direction, and a wrong focal length or roll the offset. This is a separate-bias filter (Friedland, 1969): each
bias carries the sensitivity of the target's state to it, and is regressed on the target filter's innovation.
"""

import math

import numpy as np

from gimbal.control.arithmetic import clip
from gimbal.control.imm import ANGLE, ORDER, SHIMMER, SPEED, observed
from gimbal.control.scales import dead_time, pixel
from gimbal.control.target import Target
from gimbal.platform.structs import Struct, array
from gimbal.rig import Rig
from tracker.compiling import compiled

VIDEO_DELAY, ROLL, BACKLASH, SCALE, BIASES = 0, 1, 2, 4, 6  # indices; backlash and log scale have one for each axis
WARINESS = 0.3  # share of the biases' own uncertainty that is added to a measurement's
MEMORY_S = 200.0


class Biases(Struct):
    values: np.ndarray = array(float, BIASES)
    variances: np.ndarray = array(float, BIASES)
    sigmas: np.ndarray = array(float, BIASES)  # to start from, and to drift back to
    least: np.ndarray = array(float, BIASES)
    most: np.ndarray = array(float, BIASES)
    slopes: np.ndarray = array(float, BIASES, 2)  # how much each axis of the measurement falls as a bias rises by one
    sensitivities: np.ndarray = array(float, BIASES, 2, ORDER)  # the same for the target's state
    moved: np.ndarray = array(float, ORDER)  # scratch

    def __init__(self, rig: Rig) -> None:
        blind = not rig.reports_position  # then the head's own errors show here too
        latency = dead_time(rig) if blind else rig.camera.latency_ms / 1000
        self.sigmas = np.array([0.1 * latency + 0.002, 1.0, *[3 * pixel(rig)] * 2, *[0.3 if blind else 0.04] * 2])
        self.least = np.array([-latency - 0.012, -20, 0, 0, -1.6, -1.6])
        self.most = np.array([2.2 * latency + 0.12, 20, 0.5, 0.5, 1.1, 1.1])
        self.variances = self.sigmas**2

    @compiled
    def restart(self) -> None:
        """With the target's filter. What was learned of the rig stays."""
        self.sensitivities[:] = 0.0
        for bias in range(BIASES):
            for axis in range(2):
                self.sensitivities[bias, axis, ANGLE] = self.slopes[bias, axis]

    @compiled
    def predict(self, target: Target, seconds: float) -> None:
        for axis in range(2):
            for bias in (VIDEO_DELAY, ROLL, BACKLASH + axis, SCALE + axis):
                sensitivity, transition = self.sensitivities[bias, axis], target.axes[axis].transition
                for row in range(SPEED, SHIMMER):  # a target at rest forgets these
                    sensitivity[row] *= 1.0 - target.axes[axis].probabilities[0]
                for row in range(ORDER):
                    self.moved[row] = 0.0
                    for n in range(ORDER):
                        self.moved[row] += transition[row, n] * sensitivity[n]
                for row in range(ORDER):
                    sensitivity[row] = self.moved[row]
        for bias in range(BIASES):
            self.doubt(bias, seconds / MEMORY_S)

    @compiled
    def doubt(self, bias: int, share: float) -> None:
        self.variances[bias] += (self.sigmas[bias] ** 2 - self.variances[bias]) * min(share, 1.0)

    @compiled
    def update(self, target: Target, axis: int, measured: float, white: float, learn: bool, jump_s: float) -> None:
        """Updates one axis of the target together with the biases that bear on it."""
        track, bearing_on_it = target.axes[axis], (VIDEO_DELAY, ROLL, BACKLASH + axis, SCALE + axis)
        innovation, unexplained = measured - observed(track.mean), 0.0
        for bias in bearing_on_it:
            unexplained += self.variances[bias] * self._unforeseen(bias, axis) ** 2
        spread = max((track.variance + white) * track.tuning.bias_patience + unexplained, innovation**2 / 4)
        for bias in bearing_on_it:
            deaf = (track.tuning.bias_floor_px * track.pixel) ** 2 * (bias != BACKLASH + axis)
            gain = self.variances[bias] * self._unforeseen(bias, axis) / (spread + deaf)
            if learn and math.isfinite(gain):
                change = clip(self.values[bias] + gain * innovation, self.least[bias], self.most[bias])
                change -= self.values[bias]
                self.values[bias] += change
                self.variances[bias] *= max(
                    1.0 - gain * self._unforeseen(bias, axis), 0.7
                )  # a large error is not linear
                measured -= change * self.slopes[bias, axis]
                for shifted in range(2):
                    for row in range(ORDER):
                        target.axes[shifted].shift(row, -change * self.sensitivities[bias, shifted, row])
        track.update(measured, white + WARINESS * unexplained, jump_s)
        for bias in bearing_on_it:
            unforeseen = self._unforeseen(bias, axis)
            for row in range(ORDER):
                self.sensitivities[bias, axis, row] += track.gain[row] * unforeseen

    @compiled
    def _unforeseen(self, bias: int, axis: int) -> float:
        return self.slopes[bias, axis] - observed(self.sensitivities[bias, axis])
