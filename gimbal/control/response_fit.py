"""How the picture answers one axis of the head, fitted to a run of sightings by the prediction-error method.

    offset(t) = target(t) − scale × shaft(t − delay) − Re(gain × z(t − delay))

z is the mode of a mount with a given pole. A target's path is smooth and a head's is not. So every term is replaced by
its innovations in a Kalman filter of constant acceleration, which leaves of the target only white noise. Wind makes the
mount ring by itself, so a notch at its pole may follow. For a given delay and pole the rest
is linear least squares (Ljung, System Identification, chapter 7).
"""

import cmath
import math
from typing import NamedTuple

import numpy as np

from gimbal.control.arithmetic import clip
from gimbal.control.head_model import HeadModel
from gimbal.control.mount import MEMORY_S, STEP_S, passes_for_a_target, pole_of
from gimbal.platform.structs import Struct, array
from tracker.compiling import compiled, compiled_with

MOST_SIGHTINGS = 80
MOST_STEPS = 4096
FLOOR_PX = 0.04
DECAYS = 3.5  # time constants after which a mount has forgotten a kick
MOST_EVIDENCE = 40  # sightings; more than these are not independent
LOWEST_HZ, HZ_STEP, FREQUENCIES = 2.6, 1.05, 60  # up to 47 Hz
LEAST_DAMPING, USUAL_DAMPING, MOST_DAMPING = 0.015, 0.06, 0.25
AGILITIES = (0.03, 0.3, 3.0, 100.0)  # the target's change of acceleration in a frame × the period², over the noise
LEAST_GAIN, MOST_GAIN = 0.35, 1.6  # the latter more above 8 Hz, where the model of the drive is rough
NOTCHES = (0.0, 0.08, 0.25)
SCALE_SIGMA, GAIN_SIGMA = 0.4, 0.3
_OFFSET, _SHAFT, _SPEED, _MODE, _MODE_IMAGINARY = range(5)


class Fit(NamedTuple):
    cost: float  # the sum of squares that is left
    scale: float
    delay: float
    pole: complex
    gain: complex
    weight: float  # of the evidence for the scale
    notch: float  # its width, over the frequency


class ResponseFitter(Struct):
    count: int
    stamps: np.ndarray = array(float, MOST_SIGHTINGS)
    offsets: np.ndarray = array(float, MOST_SIGHTINGS)  # the target's angle less the camera's
    pixel: float
    floor: float  # a cost below which no fit counts as better
    noise: float  # the variance that the priors are weighed against
    start: float  # of the grid
    steps: int
    needed: int  # the first step that a sighting can fall on
    angles: np.ndarray = array(float, MOST_STEPS)
    speeds: np.ndarray = array(float, MOST_STEPS)
    geared_speeds: np.ndarray = array(float, MOST_STEPS)
    plays: np.ndarray = array(float, MOST_STEPS)
    backlash: float  # as held; a new timing is judged without it
    modes: np.ndarray = array(complex, MOST_STEPS)
    pole: complex  # that the modes are for
    geared: bool
    period: float
    level: int  # of agility
    scans: int
    gains: np.ndarray = array(float, MOST_SIGHTINGS, 4)  # of the whitening filter, and each innovation's weight
    filters: np.ndarray = array(float, 6, 8)  # scratch: its state and innovation, for each term
    products: np.ndarray = array(float, 5, 8)  # of the whitened terms
    whitened: np.ndarray = array(float, MOST_SIGHTINGS, 2)  # the offset and the shaft, in the last fit
    system: np.ndarray = array(float, 4, 5)  # scratch

    @compiled
    def sample(self, head: HeadModel, start: float, end: float) -> None:
        self.steps = min(math.ceil((end - start + MEMORY_S) / STEP_S) + 2, MOST_STEPS)
        self.start, self.pole = end - (self.steps - 2) * STEP_S, -1.0
        self.needed = int((start - self.start) / STEP_S)
        self.backlash, self.pixel = head.drive.backlash, head.pixel
        for n in range(self.steps):
            motion = head.motion_at(self.start + n * STEP_S)
            self.angles[n], self.speeds[n], self.plays[n] = motion.angle, motion.speed, motion.play
            self.geared_speeds[n] = head.geared_speed(motion)

    @compiled
    def whiten_for(self, delay: float, pole: complex, gain: complex, period: float) -> Fit:
        """Chooses the filter under which this model is likeliest, and returns that model's fit."""
        best, cost, self.period = (0, 0.0), math.inf, period
        for agility in range(len(AGILITIES)):
            self.whiten(agility)
            for notch in NOTCHES:
                trial = self._cost_of(delay, pole, gain, notch)
                best, cost = ((agility, notch), trial) if trial < cost else (best, cost)
        self.whiten(best[0])
        cost = self._cost_of(delay, pole, gain, best[1])
        self.noise = cost / self.count
        return Fit(cost, 1.0, delay, pole, gain, 0.0, best[1])

    @compiled
    def fit(self, delay: float, pole: complex, scale: float, reach: float, geared: bool, notch: float) -> Fit:
        """The best gain, and with a `reach` the best scale and delay within it, under priors about those given."""
        self._multiply(delay, pole, geared, notch)
        a, cost = self.system, self.noise * self.count
        for _ in range(2):  # the better the fit, the less the priors weigh
            cost = self._solve(scale, reach, cost / self.count / 2)
        gain, scale = complex(scale + a[2, 4], -a[3, 4]), scale + a[0, 4]
        # Any other gain would be the target's sway, or a camera that is the wrong way round, dressed as a mount.
        sound = LEAST_GAIN * scale < abs(gain) < MOST_GAIN * scale * max(pole.imag / math.tau / 8, 1.0)
        if not (0.25 < scale < 4.0 and abs(a[1, 4]) <= (1.5 * reach + 1e-9) * scale and (sound or pole == 0)):
            return Fit(math.inf, 1.0, delay, pole, 1 + 0j, 0.0, notch)
        delay, gain = delay - a[1, 4] / scale, gain / scale
        return Fit(cost, scale, delay, pole, gain, a[0, 0] * self.count / cost, notch)

    @compiled
    def fit_any_notch(self, delay: float, pole: complex, reach: float) -> Fit:
        best = self.fit(delay, pole, 1.0, reach, not reach, 0.0)
        for notch in NOTCHES[1:]:
            trial = self.fit(delay, pole, 1.0, reach, not reach, notch)
            best = trial if trial.cost < best.cost else best
        return best

    @compiled
    def excitation(self) -> float:
        total = 0.0
        for n in range(self.count):
            total += self.gains[n, 3] * self.whitened[n, 1] ** 2
        return total / self.floor

    @compiled
    def evidence(self, old: Fit, new: Fit) -> float:
        """Twice the log likelihood ratio."""
        return min(self.count - 5, MOST_EVIDENCE) * math.log(old.cost / new.cost)

    @compiled
    def scan_mounts(self, delay: float, reach: float) -> Fit:
        """Every other frequency, by turns, so that no frame waits long."""
        best, self.scans = (
            Fit(math.inf, 1.0, delay, pole_of(LOWEST_HZ, USUAL_DAMPING), 1 + 0j, 0.0, 0.0),
            self.scans + 1,
        )
        for n in range(self.scans % 2, FREQUENCIES, 2):
            trial = self.fit(delay, pole_of(LOWEST_HZ * HZ_STEP**n, USUAL_DAMPING), 1.0, reach, not reach, NOTCHES[1])
            best = trial if trial.cost < best.cost else best
        return best

    @compiled
    def polish(self, best: Fit, reach: float) -> Fit:
        """A pattern search on the frequency and the damping."""
        hz, damping, share = abs(best.pole) / math.tau, -best.pole.real / abs(best.pole), 0.5
        for _ in range(12):
            before = best.cost
            for higher, duller in ((1, 0), (-1, 0), (0, 1), (0, -1)):
                new_hz = clip(hz * HZ_STEP ** (higher * share), LOWEST_HZ, LOWEST_HZ * HZ_STEP**FREQUENCIES)
                new_damping = clip(damping * 3.0 ** (duller * share), LEAST_DAMPING, MOST_DAMPING)
                trial = self.fit(best.delay, pole_of(new_hz, new_damping), 1.0, reach, not reach, best.notch)
                if trial.cost < best.cost:
                    best, hz, damping = trial, new_hz, new_damping
            if share in (0.5, 0.125):
                trial = self.fit_any_notch(best.delay, best.pole, reach)
                best = trial if trial.cost < best.cost else best
            share /= 1 if best.cost < 0.97 * before else 2
            if share < 0.04:
                break
        return best

    @compiled
    def _solve(self, scale: float, reach: float, noise: float) -> float:
        """Leaves the departures from the priors' means in the system's last column, and returns the cost."""
        a, m, cost = self.system, self.products, self.products[_OFFSET, _OFFSET]
        means, sigmas = (scale, 0.0, scale, 0.0), (SCALE_SIGMA, reach / 2 + 1e-9, GAIN_SIGMA, GAIN_SIGMA)
        for row in range(4):
            a[row, 4] = -m[row + 1, _OFFSET]
            for column in range(4):
                a[row, column] = m[row + 1, column + 1]
                a[row, 4] -= means[column] * m[row + 1, column + 1]
            cost += means[row] * (m[row + 1, _OFFSET] - a[row, 4])
            a[row, row] += noise / sigmas[row] ** 2 + (1e30 if row < 2 and not reach else 0.0)
        for pivot in range(3, -1, -1):  # the scale last, so that its weight is what the other terms cannot explain
            cost -= a[pivot, 4] ** 2 / a[pivot, pivot]
            for row in range(pivot):
                share = a[row, pivot] / a[pivot, pivot]
                for column in range(5):
                    a[row, column] -= share * a[pivot, column]
        for row in range(4):
            for column in range(row):
                a[row, 4] -= a[row, column] * a[column, 4]
            a[row, 4] /= a[row, row]
        return max(cost, 0.0) + self.floor

    @compiled
    def _cost_of(self, delay: float, pole: complex, gain: complex, notch: float) -> float:
        self._multiply(delay, pole, True, notch)
        terms, cost = (1.0, 1.0, 0.0, gain.real, -gain.imag), self.floor
        for row in range(5):
            for column in range(5):
                cost += terms[row] * terms[column] * self.products[row, column]
        return cost

    @compiled
    def whiten(self, level: int) -> None:
        """Sets the filter. The weights are scaled so that costs under any two filters compare as likelihoods do."""
        self.level, agility, period = level, AGILITIES[level], self.period
        total, (aa, av, ac, vv, vc, cc) = 0.0, (1e8, 0.0, 0.0, 1e8, 0.0, 1e8)  # in units of the noise and of a frame
        self.floor = self.count * (FLOOR_PX * self.pixel) ** 2
        for n in range(self.count):
            t = (self.stamps[n] - self.stamps[n - 1]) / period if n else 0.0
            h, q = t * t / 2, agility**2 * t
            aa += 2 * t * av + 2 * h * ac + t * t * vv + 2 * t * h * vc + h * h * cc + q * h * h / 5
            av += t * (ac + vv) + 3 * h * vc + t * h * cc + q * t * h / 4
            ac += t * vc + h * cc + q * h / 3
            vv, vc, cc = vv + 2 * t * vc + t * t * cc + q * t * t / 3, vc + t * cc + q * t / 2, cc + q
            spread, gains = aa + 1.0, self.gains[n]
            gains[0], gains[1], gains[2] = aa / spread, av / spread / period, ac / spread / period**2
            gains[3] = 1.0 / spread if n >= 3 else 0.0
            total += math.log(spread) if n >= 3 else 0.0
            vv, vc, cc = vv - av * av / spread, vc - av * ac / spread, cc - ac * ac / spread
            aa, av, ac = aa / spread, av / spread, ac / spread
        for n in range(self.count):
            self.gains[n, 3] *= math.exp(total / (self.count - 3))

    @compiled_with(fastmath=True)
    def _ring(self, pole: complex, geared: bool) -> None:
        self.pole, self.geared, speeds = pole, geared, self.geared_speeds if geared else self.speeds
        half = cmath.exp(pole * STEP_S / 2)
        whole, twice, kick = half * half, half**4, 1j * half / pole.imag if pole != 0 else 0j
        first = max(self.needed - (int(DECAYS / -pole.real / STEP_S) if pole != 0 else 0), 0)
        self.modes[first] = mode = 0j
        for n in range(first + 1, self.steps - 1, 2):  # two steps at a time, which the processor overlaps
            early, late = kick * (speeds[n] - speeds[n - 1]), kick * (speeds[n + 1] - speeds[n])
            self.modes[n] = mode * whole + early
            self.modes[n + 1] = mode = mode * twice + (early * whole + late)
        last = self.steps - 1
        self.modes[last] = self.modes[last - 1] * whole + kick * (speeds[last] - speeds[last - 1])

    @compiled_with(fastmath=True)
    def _multiply(self, delay: float, pole: complex, geared: bool, notch: float) -> None:
        if pole != self.pole or geared != self.geared:
            self._ring(pole, geared)
        backlash, ring, imaginary = self.backlash * geared, self.filters[4], self.filters[5]
        usual_turn, width = cmath.exp(pole * self.period), min(2 * notch * pole.imag * self.period, 0.9)
        # A rigid mount gets a notch at 0 Hz, or a false one would win wherever the target is smoother than is assumed.
        width = 3.6 * notch if pole == 0 else width * (not passes_for_a_target(pole, self.period))
        level, slope, curve, miss = self.filters[0], self.filters[1], self.filters[2], self.filters[3]
        self.filters[:], self.products[:] = 0.0, 0.0
        for n in range(self.count):
            place = clip((self.stamps[n] - delay - self.start) / STEP_S, 0.0, self.steps - 1.001)
            k = int(place)
            share, gains, t = place - k, self.gains[n], self.stamps[n] - self.stamps[max(n - 1, 0)]
            change, arc = self.speeds[k + 1] - self.speeds[k], share * (1.0 - share) * STEP_S / 2
            mode = self.modes[k] + (self.modes[k + 1] - self.modes[k]) * (share - arc * pole)
            miss[_OFFSET], miss[_SPEED] = self.offsets[n], self.speeds[k] + share * change
            miss[_SHAFT] = self.angles[k] + share * (self.angles[k + 1] - self.angles[k]) - arc * change
            miss[_SHAFT] -= backlash * (self.plays[k] + share * (self.plays[k + 1] - self.plays[k]))
            miss[_MODE], miss[_MODE_IMAGINARY] = mode.real, mode.imag
            for term in range(8):
                expected = level[term] + t * (slope[term] + t / 2 * curve[term])
                miss[term] -= expected
                level[term] = expected + gains[0] * miss[term]
                slope[term] += t * curve[term] + gains[1] * miss[term]
                curve[term] += gains[2] * miss[term]
            self.whitened[n, 0], self.whitened[n, 1] = miss[_OFFSET], miss[_SHAFT]
            if width:
                late = t - self.period
                turn = usual_turn * (1 + pole * late) if abs(pole.imag * late) < 0.1 else cmath.exp(pole * t)
                for term in range(8):
                    expected = turn.real * ring[term] - turn.imag * imaginary[term]
                    imaginary[term] = turn.imag * ring[term] + turn.real * imaginary[term]
                    miss[term] -= expected
                    ring[term] = expected + width * miss[term] * (n >= 3)
            for row in range(5):
                weighted = gains[3] * miss[row]
                for term in range(8):
                    self.products[row, term] += weighted * miss[term]
