"""Checks that the picture answers the head as the model says, and corrects the model where it clearly does not.

The bias states close in on small errors. This finds large ones, in the video's delay and scale, and finds the mount.
"""

import math
from collections.abc import Sequence

import numpy as np

from gimbal.control.arithmetic import clip
from gimbal.control.biases import BACKLASH, BIASES, ROLL, SCALE, VIDEO_DELAY
from gimbal.control.pointing import goal
from gimbal.control.response_fit import AGILITIES, MOST_SIGHTINGS, Fit, ResponseFitter
from gimbal.control.rig_model import RigModel, turned
from gimbal.control.sightings import Sightings
from gimbal.control.tuning import Tuning
from gimbal.platform.structs import Struct, array
from gimbal.rig import Pair
from tracker.compiling import compiled

FEWEST_SIGHTINGS = 8
WINDOW_S = 3.0
LONGEST_INTERVAL = 160  # sightings between two looks
HIGHEST_PITCH = 75.0  # nearer the zenith, angles do not add
MOST_DELAYS = 32
AGREES, CORRECTED, CONTRADICTED = range(3)
# The evidence, in twice the log likelihood, that each change needs.
NEW_MOUNT, TURNED = 20.0, 12.0
SOFT_HZ = 3.4
DELAY_SIGMA, SCALE_SIGMA = 0.3, 0.22  # of their logarithms, about the stated and the held values
DIVERGED_PX = 30.0
PROOF_S, RIG_FILE_PROOF = 60.0, 1000.0  # a proof fades in this time
Fits = tuple[Fit, Fit]


class Identification(Struct):
    axes: Sequence[ResponseFitter] = array(ResponseFitter, 2)
    tuning: Tuning
    due: int  # the number of the sighting
    interval: int
    alarmed: bool  # something is plainly wrong, so the next look is thorough
    blind: bool
    checked_at: float
    corrected_at: float
    proofs: np.ndarray = array(float, 2)  # the hardest shaking that the model has stood, over the floor
    fidelities: np.ndarray = array(float, 2)  # the head's part in the picture, over what the model left unexplained
    trusts: np.ndarray = array(float, 2)  # the share of the way that a known mount goes towards a new fit
    contradictions: int  # in a row
    roughness: float  # of the bearings, at the last look
    unexplained: np.ndarray = array(float, 2)  # the share of the misfit that the last correction left

    @compiled
    def restart(self, number: int) -> None:
        self.due, self.interval, self.roughness = number + FEWEST_SIGHTINGS, 4, math.inf

    @compiled
    def hurry(self, number: int) -> None:
        self.alarmed = True
        self.look_within(number, 8)

    @compiled
    def look_within(self, number: int, interval: int) -> None:
        self.interval = min(self.interval, interval)
        self.due = min(self.due, number + self.interval)

    @compiled
    def is_due(self, number: int, roughness: float) -> bool:
        """Ever more seldom while all is well, and at once when the bearings grow rough."""
        if number < self.due and not (roughness > 2.5 * self.roughness and number >= self.due - self.interval + 3):
            self.roughness = min(self.roughness, 1.5 * roughness) if self.roughness < math.inf else math.inf
            return False
        self.interval = 4 if number < self.due else min(self.interval * 2, LONGEST_INTERVAL)
        self.alarmed |= number < self.due or (number < 3 * FEWEST_SIGHTINGS and roughness > self.roughness)
        self.due, self.roughness = number + self.interval, roughness
        return True

    @compiled
    def check(self, model: RigModel, sightings: Sightings, period: float) -> int:
        """Changes the model if another explains the last sightings far better. Returns the verdict."""
        if not self._gather(model, sightings):
            return AGREES
        delay, mounts = model.biases.values[VIDEO_DELAY], model.mounts
        held = (
            self.axes[0].whiten_for(delay, mounts[0].pole, mounts[0].gain, period),
            self.axes[1].whiten_for(delay, mounts[1].pole, mounts[1].gain, period),
        )
        excitations = self.axes[0].excitation(), self.axes[1].excitation()
        for axis, excitation in enumerate(excitations):
            self.proofs[axis] = max(self.proofs[axis], excitation)
            self.trusts[axis] = max(math.sqrt(excitation / (self.proofs[axis] + 1e-9)), self.tuning.least_trust)
        best, spare, retimed = self._best_model(model, held, period)
        if (spare > 0.0 or self.alarmed) and self.axes[0].level + self.axes[1].level:
            # A wrong model makes the target seem agile, and a filter for that hides what would put it right.
            for axis in range(2):
                self.axes[axis].whiten(min(max(self.axes[axis].level - 1, 0), 1))
            calmer = self._best_model(model, held, period)
            best, spare, retimed = calmer if calmer[1] > spare else (best, spare, retimed)
        alarmed, explained, self.alarmed = self.alarmed, self._evidence(held, best), False
        turned = self._turned_at_any_whitening(held) if spare > 0.0 or self._diverges(model) else 0.0
        contradicted = self._diverges(model) and turned > max(explained, 0.0) + TURNED
        self.contradictions = (self.contradictions + 1) * contradicted
        if contradicted:
            self.due, self.interval = sightings.count + 3, 4
            return CONTRADICTED
        stands = spare <= 0.0 or turned > explained
        self.corrected_at = self.corrected_at if stands else self.checked_at
        # A model that was fitted to the start of one swing has proved nothing until it has foreseen the rest.
        most = self.tuning.half_fidelity * ((self.checked_at - self.corrected_at) / self.tuning.ripening_s) ** 3
        for axis in range(2):
            fidelity = min(excitations[axis] * self.axes[axis].floor / held[axis].cost, most)
            misfit_px = math.sqrt(held[axis].cost / self.axes[axis].count) / model.pixel()
            refuted = alarmed and misfit_px > self.tuning.refuting_px
            self.fidelities[axis] = max(self.fidelities[axis] * (not refuted), fidelity)
        if stands:
            return AGREES
        if retimed:
            self._adopt_timing(model, best)
        for axis in range(2):
            if _is_new(held[axis], best[axis]):  # these were learned from the bending
                model.biases.values[ROLL] = model.biases.values[BACKLASH + axis] = 0.0
            self.unexplained[axis] = min(best[axis].cost / held[axis].cost, 1.0)
            old, new = held[axis], best[axis]
            share = 1.0 if retimed or _is_new(old, new) else self.trusts[axis]
            mounts[axis].become(old.pole + share * (new.pole - old.pole), old.gain + share * (new.gain - old.gain))
        self.due, self.interval = sightings.count + 4, 4
        return CORRECTED

    @compiled
    def _gather(self, model: RigModel, sightings: Sightings) -> bool:
        last, biases = sightings.newest().stamp, model.biases
        first = max(sightings.before(last - WINDOW_S), sightings.count - MOST_SIGHTINGS)
        first += sightings.at(first).stamp < last - 2 * WINDOW_S
        if sightings.count - first < FEWEST_SIGHTINGS:
            return False
        for n in range(sightings.count - first):
            sighting = sightings.at(first + n)
            pitch = sighting.head[1]
            if abs(math.cos(math.radians(pitch))) < math.cos(math.radians(HIGHEST_PITCH)):
                return False
            bearing = turned(model.ray(sighting.x, sighting.y), (0.0, pitch))
            angles = goal(bearing, (0.0, 1.0, 0.0), 0.0, model.over_the_top)
            for axis in range(2):
                self.axes[axis].stamps[n], self.axes[axis].offsets[n] = sighting.stamp, angles[axis] - axis * pitch
        for axis in range(2):
            fit, since = self.axes[axis], sightings.at(first).stamp - biases.most[VIDEO_DELAY]
            fit.count = sightings.count - first
            self.proofs[axis] *= math.exp(min(self.checked_at - last, 0.0) / PROOF_S)
            fit.sample(model.heads[axis], since, last - biases.least[VIDEO_DELAY])
        self.blind, self.checked_at = model.blind, last
        return True

    @compiled
    def _best_model(self, model: RigModel, held: Fits, period: float) -> tuple[Fits, float, bool]:
        """Returns it, the evidence for it that is left when its changes are paid for, and whether it is retimed."""
        delay, reach = held[0].delay, max(period, 0.02)
        (best, spare), retimed = self._best_mounts(held, delay, 0.0), False
        for attempt in range(4):  # a wrong mount can hide a wrong delay, and the other way round
            if attempt < 2:
                timed = self._best_delay(model, best if attempt else held, period)
                promising, start = self._evidence(held, timed) > self.tuning.new_timing, _agreed(timed)[0]
            else:
                promising, start = spare > 0.0 or self.alarmed, delay if attempt == 2 else 0.0
            if promising and (attempt < 3 or abs(delay) > reach / 2):
                fits, found = self._best_mounts(held, start, reach)
                gained = (held[0].cost - fits[0].cost) / self.axes[0].floor + (held[1].cost - fits[1].cost) / self.axes[
                    1
                ].floor
                found -= (
                    self.tuning.new_timing
                    + _surprise(model, fits)
                    + self.tuning.timing_loyalty * _loyalty(self.proofs[0] + self.proofs[1] + RIG_FILE_PROOF, gained)
                )
                if found > spare:
                    best, spare, retimed = fits, found, True
        return best, spare, retimed

    @compiled
    def _best_delay(self, model: RigModel, start: Fits, period: float) -> Fits:
        least, most = model.biases.least[VIDEO_DELAY], model.biases.most[VIDEO_DELAY]
        count = min(math.ceil((most - least) / (period / 2)), MOST_DELAYS)
        spacing, best, evidence = (most - least) / count, start, -math.inf
        for n in range(count + 1):
            fits = (
                self.axes[0].fit(least + n * spacing, start[0].pole, 1.0, spacing, False, start[0].notch),
                self.axes[1].fit(least + n * spacing, start[1].pole, 1.0, spacing, False, start[1].notch),
            )
            found = self._evidence(start, fits) - _surprise(model, fits)
            if found > evidence:
                best, evidence = fits, found
        return best

    @compiled
    def _best_mounts(self, held: Fits, delay: float, reach: float) -> tuple[Fits, float]:
        across, first = self._best_mount(0, held[0], delay, reach)
        up, second = self._best_mount(1, held[1], delay, reach)
        if not reach or math.isinf(first + second):
            return (across, up), first + second
        delay, scale = _agreed((across, up))  # both axes see the same video
        scales = (across.scale, up.scale) if self.blind else (scale, scale)
        fits = (
            self.axes[0].fit(delay, across.pole, scales[0], 0.0, False, across.notch),
            self.axes[1].fit(delay, up.pole, scales[1], 0.0, False, up.notch),
        )
        return fits, first + second + self._evidence((across, up), fits)

    @compiled
    def _best_mount(self, axis: int, held: Fit, delay: float, reach: float) -> tuple[Fit, float]:
        fit = self.axes[axis]
        found, same = fit.scan_mounts(delay, reach), fit.fit_any_notch(delay, held.pole, reach)
        if held.pole != 0 or fit.evidence(same, found) > -self.tuning.better_mount / 2:
            found = fit.polish(same if held.pole != 0 and same.cost < found.cost else found, reach)
        best, evidence = held, -math.inf if reach else 0.0
        for option in (same, found, fit.fit_any_notch(delay, 0j, reach)):
            spare = fit.evidence(held, option)
            if option.pole != held.pole or not reach:
                spare -= _price_of(option.pole) if _is_new(held, option) else self.tuning.better_mount
                spare -= (
                    self.tuning.mount_loyalty
                    * _loyalty(self.proofs[axis], (held.cost - option.cost) / fit.floor)
                    * (held.pole != 0)
                )
            if spare > evidence:
                best, evidence = option, spare
        return best, evidence

    @compiled
    def _diverges(self, model: RigModel) -> bool:
        across, up, last = self.axes[0].offsets, self.axes[1].offsets, self.axes[0].count - 1
        return math.hypot(across[last], up[last]) > 1.3 * math.hypot(across[0], up[0]) + DIVERGED_PX * model.pixel()

    @compiled
    def _turned_at_any_whitening(self, held: Fits) -> float:
        evidence = 0.0
        for level in range(len(AGILITIES)):
            for delay in (0.0, held[0].delay):
                for axis in range(2):
                    self.axes[axis].whiten(level)
                    self.axes[axis].fit(delay, 0j, 1.0, 0.0, False, 0.0)
                evidence = max(evidence, self._turned(0, held[0]) + self._turned(1, held[1]))
        return evidence

    @compiled
    def _turned(self, axis: int, held: Fit) -> float:
        """The evidence that the picture moves the wrong way for this axis, or answers the other one."""
        fit, other = self.axes[axis], self.axes[1 - axis]
        yy, yo, yc, oo, oc, cc = fit.floor, 0.0, 0.0, fit.noise, 0.0, fit.noise
        for n in range(fit.count):
            weight, y, own, cross = fit.gains[n, 3], fit.whitened[n, 0], fit.whitened[n, 1], other.whitened[n, 1]
            yy, yo, yc = yy + weight * y * y, yo + weight * y * own, yc + weight * y * cross
            oo, oc, cc = oo + weight * own * own, oc + weight * own * cross, cc + weight * cross * cross
        own, cross = (yo * cc - yc * oc) / (oo * cc - oc * oc), (yc * oo - yo * oc) / (oo * cc - oc * oc)
        if not (0.4 < math.hypot(own, cross) < 3.0 and own > -2.0 * abs(cross)):
            return 0.0
        return fit.evidence(held, Fit(max(yy - own * yo - cross * yc, fit.floor), 1.0, 0.0, 0j, 0j, 0.0, 0.0))

    @compiled
    def _adopt_timing(self, model: RigModel, fits: Fits) -> None:
        biases = model.biases
        biases.values[VIDEO_DELAY] = fits[0].delay
        biases.values[ROLL] = biases.values[BACKLASH] = biases.values[BACKLASH + 1] = 0.0  # learned against the old
        for axis in range(2):
            biases.values[SCALE + axis] += math.log(fits[axis].scale)
        for bias in range(BIASES):
            biases.values[bias] = clip(biases.values[bias], biases.least[bias], biases.most[bias])
            biases.variances[bias] = biases.sigmas[bias] ** 2 * (1.0 if ROLL <= bias < SCALE else 0.2)

    @compiled
    def _evidence(self, old: Fits, new: Fits) -> float:
        return self.axes[0].evidence(old[0], new[0]) + self.axes[1].evidence(old[1], new[1])


@compiled
def _loyalty(proof: float, gained: float) -> float:
    """A model that has stood hard shaking is not given up for a tremor, which may be friction or wind."""
    return math.log(max(proof / max(gained, 1.0), 1.0))


@compiled
def _price_of(pole: complex) -> float:
    """A target that suddenly sets off, with the head after it, looks much like a very soft mount."""
    return NEW_MOUNT * (1.0 + (math.tau * SOFT_HZ / abs(pole)) ** 4 if pole != 0 else 1.0)


@compiled
def _is_new(held: Fit, fit: Fit) -> bool:
    return abs(fit.pole - held.pole) > 0.15 * abs(held.pole)


@compiled
def _agreed(fits: Fits) -> Pair:
    """The delay and the scale."""
    (across, up), share = fits, fits[1].weight / (fits[0].weight + fits[1].weight + 1e-30)
    return across.delay + share * (up.delay - across.delay), across.scale + share * (up.scale - across.scale)


@compiled
def _surprise(model: RigModel, fits: Fits) -> float:
    """Twice the negative log prior of a delay and a scale, which are seldom far from those stated or held."""
    values, (delay, scale) = model.biases.values, _agreed(fits)
    usual = 0.02 + (model.delays() - values[VIDEO_DELAY] if model.blind else model.latency)
    stated, held = (
        math.log(max(usual + delay, 0.002) / usual),
        math.log(max(usual + values[VIDEO_DELAY], 0.002) / usual),
    )
    from_stated = (stated / DELAY_SIGMA) ** 2 + ((math.log(scale) + values[SCALE]) / SCALE_SIGMA) ** 2
    return min(from_stated, ((stated - held) / DELAY_SIGMA) ** 2 + (math.log(scale) / SCALE_SIGMA) ** 2)
