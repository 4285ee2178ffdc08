"""Where one axis was, is and will be, from the commands sent and the reports that came back.

An extended Kalman filter, with the drive's five parameters added to its state (Ljung, 1979), corrects the model of the
drive at each report. The corrected states, or knots, are kept for several seconds.
"""

import math

import numpy as np

from drivers import AxisSpec
from gimbal.control.arithmetic import bound, clip, latest
from gimbal.control.drive_model import (
    ACCELERATION,
    ANGLE,
    DELAY,
    GAIN,
    INERTIA,
    LAG,
    LEAST_BACKLASH_PX,
    LIMIT,
    SPEED,
    STATES,
    DriveModel,
    Motion,
)
from gimbal.platform.structs import Struct, array
from gimbal.rig import Rig
from tracker.compiling import compiled

KNOTS = 2048
KNOT_SPACING_S = 0.004  # reports closer together add nothing, and would shorten the history
SILENT_SPACING_S = 0.1  # without reports, the model's own state becomes a knot
LATEST_REPORT_S = 1.0  # but leaves room for one that is this late
COARSEST_ENCODER = 0.1
WORST_REPORT_TIMING_S = 0.02
MEMORY_S = 300.0
LEAST_TELLING_SPEED = 0.3  # smaller speeds and steps show friction, and would teach the wrong parameters
CLEAR_OF_FRICTION = 3.0  # times that speed, from which even gentle changes tell
FACTORS = np.geomspace(1 / 3, 3, 9)
REFIT_S, REFIT_SHARE, UNRULY_PX = 0.1, 0.3, 100.0


class HeadModel(Struct):
    max_speed: float
    pixel: float  # degrees; the scale of errors that matter
    drive: DriveModel
    stated: np.ndarray = array(float, STATES)
    sigma: np.ndarray = array(float, STATES)  # of the rig file's
    least: np.ndarray = array(float, STATES)
    most: np.ndarray = array(float, STATES)
    covariance: np.ndarray = array(float, STATES, STATES)
    angle_noise: float  # variance of a report
    speed_noise: float
    disturbance: float  # variance that the speed gains in a second, for reasons outside the model
    last_innovation: float
    misfit: float  # of the last reports, from 0 to 1
    refit_at: float
    briskness: float  # deg/s by which the commands have lately led the speed
    held: np.ndarray = array(np.uint8, STATES)  # parameters that the present motion says nothing of (Schmidt, 1966)
    encoder_step: float  # the smallest change seen in the reports; 0 until there is one
    last_angle: float
    last_change: float
    reports: int
    knot_times: np.ndarray = array(float, KNOTS)
    knots: np.ndarray = array(float, KNOTS, 4)  # as a Motion
    knot_count: int
    jacobian: np.ndarray = array(float, DELAY, STATES)  # scratch
    column: np.ndarray = array(float, STATES)  # scratch

    def __init__(self, rig: Rig, spec: AxisSpec) -> None:
        self.drive = DriveModel(rig, spec)
        self.max_speed, self.pixel, self.stated = spec.max_speed, self.drive.pixel, self.drive.values
        delay, lag, acceleration = self.stated[[DELAY, LAG, LIMIT]]
        self.sigma[DELAY:] = 0.4 * delay + 0.003, 0.4 * lag + 0.002, 0.25, 0.05, 0.15 * acceleration
        self.sigma[:DELAY] = 1.0, 1.0, 10.0  # only the sizes of nudges
        self.least[DELAY:] = 0.0, max(lag / 5, 0.001), 0.01, 0.4, acceleration / 4
        self.most[DELAY:] = 3.5 * delay + 0.03, 3.5 * lag + 0.03, 1.2, 3.5, 3 * acceleration
        self.angle_noise, self.speed_noise = (0.3 * self.pixel) ** 2, (10 * self.pixel) ** 2
        self.disturbance = self.pixel**2
        self.covariance = np.diag([self.angle_noise, self.speed_noise, 0.0, *self.sigma[DELAY:] ** 2])

    @compiled
    def command(self, time: float, speed: float) -> None:
        self.drive.command(time, speed)
        room = LATEST_REPORT_S if self.reports else 0.0
        if self.knot_count == 0:
            self._add_knot(time, Motion(0.0, 0.0, 0.0, 0.0))
        elif time - self.known_until() > room + SILENT_SPACING_S:
            self._predict(time - room - SILENT_SPACING_S / 2)

    @compiled
    def known_until(self) -> float:
        return self.knot_times[(self.knot_count - 1) % KNOTS]

    @compiled
    def motion_at(self, time: float) -> Motion:
        if self.knot_count == 0:
            return Motion(0.0, 0.0, 0.0, 0.0)
        knot = max(latest(self.knot_times, self.knot_count, time), self.knot_count - KNOTS, 0)
        motion, since = self._rolled(knot, time), self.knot_times[knot % KNOTS]
        if knot == self.knot_count - 1 or time <= since:
            return motion
        later, until = self.knots[(knot + 1) % KNOTS], self.knot_times[(knot + 1) % KNOTS]
        arrival, share = self._rolled(knot, until), (time - since) / (until - since)
        angle = motion.angle + share * (later[ANGLE] - arrival.angle)
        return Motion(angle, motion.speed + share * (later[SPEED] - arrival.speed), motion.acceleration, motion.play)

    @compiled
    def when_answering(self, sent: float) -> Motion:
        """The motion when a command that is sent at this time begins to act."""
        return self.motion_at(sent + self.drive.values[DELAY])

    @compiled
    def geared(self, motion: Motion) -> float:
        """The angle beyond the gears."""
        return motion.angle - motion.play * self.drive.backlash

    @compiled
    def geared_speed(self, motion: Motion) -> float:
        return 0.0 if abs(motion.play) < 0.5 and self.drive.backlash > LEAST_BACKLASH_PX * self.pixel else motion.speed

    @compiled
    def observe(self, time: float, angle: float, speed: float) -> None:
        """Takes a report. NaN stands for what the head did not say."""
        has_angle, has_speed = math.isfinite(angle), math.isfinite(speed)
        if self.knot_count == 0 or (has_angle and self.reports == 0):
            self.knot_count = 0
            self._add_knot(time, Motion(angle if has_angle else 0.0, speed if has_speed else 0.0, 0.0, 0.0))
            self.reports, self.last_angle = self.reports + has_angle, angle
            return
        seconds = time - self.known_until()
        if not (has_angle or has_speed) or seconds < KNOT_SPACING_S:
            return
        self._predict(time)
        knot = self.knots[(self.knot_count - 1) % KNOTS]
        if has_speed:
            self.speed_noise = self._correct(SPEED, speed - knot[SPEED], self.speed_noise, self.pixel**2)
        if has_angle:
            self._bound_noise(angle, seconds)
            innovation = bound((angle - knot[ANGLE]) / math.sqrt(self.covariance[ANGLE, ANGLE] + self.angle_noise), 3.0)
            # Innovations that keep their sign mean that the model is trusted too much.
            self.disturbance *= math.exp(0.15 * bound(innovation * self.last_innovation, 3.0) - 0.06)
            self.disturbance = clip(self.disturbance, self.pixel**2 * 0.1, self.max_speed**2)
            self.last_innovation = innovation
            self.angle_noise = self._correct(ANGLE, angle - knot[ANGLE], self.angle_noise, self.pixel**2 * 1e-4)
            self.reports += 1
            self.misfit += (abs(innovation) / 3 - self.misfit) * clip(seconds / REFIT_S, 0.15, 0.5)
            unruly = self.misfit > 0.5 or self.disturbance > (UNRULY_PX * self.pixel) ** 2
            if unruly and time > self.refit_at and self.briskness > LEAST_TELLING_SPEED:
                self._refit()

    @compiled
    def _rolled(self, knot: int, until: float) -> Motion:
        start = self.knots[knot % KNOTS]
        return self.drive.rolled(Motion(start[0], start[1], start[2], start[3]), self.knot_times[knot % KNOTS], until)

    @compiled
    def _refit(self) -> None:
        """A filter cannot find a delay that is far from its guess, so a coarse grid is tried on the last reports."""
        drive, delay, lag, gain = (
            self.drive.values,
            self.drive.values[DELAY],
            self.drive.values[LAG],
            self.drive.values[GAIN],
        )
        inertia, limit, least = drive[INERTIA], drive[LIMIT], REFIT_SHARE * self._misfit()
        best, self.refit_at = (delay, lag, inertia, gain, limit), self.known_until() + REFIT_S
        for delay_factor in FACTORS:
            for lag_factor in FACTORS[::2]:
                drive[DELAY], drive[LAG] = self.stated[DELAY] * delay_factor, max(self.stated[LAG] * lag_factor, 0.001)
                drive[INERTIA], drive[GAIN], drive[LIMIT] = self.stated[INERTIA], 1.0, self.stated[LIMIT]
                misfit = self._misfit()
                if misfit < least:
                    best, least = (drive[DELAY], drive[LAG], drive[INERTIA], 1.0, drive[LIMIT]), misfit
        drive[DELAY], drive[LAG], drive[INERTIA], drive[GAIN], drive[LIMIT] = best
        if best[0] != delay or best[1] != lag:
            for n in range(DELAY, STATES):
                self.covariance[n, :] = self.covariance[:, n] = 0.0
                self.covariance[n, n] = (0.25 * drive[n] + 0.002) ** 2 if n <= LAG else self.sigma[n] ** 2

    @compiled
    def _misfit(self) -> float:
        """The squared errors of predictions over the drive's own time, from the last second's knots."""
        horizon, total, last = self.stated[DELAY] + self.stated[LAG], self.pixel**2, self.knot_count - 1
        while last > 0 and self.knot_times[last % KNOTS] > self.known_until() - 1.0:
            until = self.knot_times[last % KNOTS]
            first = max(latest(self.knot_times, self.knot_count, until - max(horizon, 0.03)), 0)
            total, last = total + (self._rolled(first, until).angle - self.knots[last % KNOTS, ANGLE]) ** 2, first
        return total

    @compiled
    def _add_knot(self, time: float, motion: Motion) -> None:
        knot = self.knots[self.knot_count % KNOTS]
        self.knot_times[self.knot_count % KNOTS], (knot[0], knot[1], knot[2], knot[3]) = time, motion
        self.knot_count += 1

    @compiled
    def _bound_noise(self, angle: float, seconds: float) -> None:
        """A coarse encoder looks perfect while the axis is still, and a good one looks noisy while it is stalled."""
        change = angle - self.last_angle
        for size in (abs(change), abs(change - self.last_change)):
            if size > 1e-5:
                self.encoder_step = min(size, self.encoder_step if self.encoder_step else COARSEST_ENCODER)
        self.last_angle, self.last_change = angle, change
        worst = 2 * self.pixel + self.encoder_step + abs(change) / seconds * WORST_REPORT_TIMING_S
        self.angle_noise = clip(self.angle_noise, self.encoder_step**2 / 12, worst**2)

    @compiled
    def _predict(self, time: float) -> None:
        """Adds a knot from the model alone, and grows the covariance to match."""
        knot, drive, jacobian, p = self.knot_count - 1, self.drive.values, self.jacobian, self.covariance
        seconds, motion = time - self.known_until(), self._rolled(knot, time)
        asked = abs(self.drive.last_command() - motion.speed)
        self.briskness = max(self.briskness * math.exp(-seconds / (drive[DELAY] + 2 * drive[LAG])), asked)
        for n in range(STATES):
            values = self.knots[knot % KNOTS] if n < DELAY else drive[:]
            value, nudge = values[n], 0.005 * self.sigma[n]
            values[n] += nudge
            nudged, values[n] = self._rolled(knot, time), value
            telling = abs(motion.speed) if n == GAIN else max(self.briskness, abs(motion.speed) / CLEAR_OF_FRICTION)
            self.held[n] = n >= DELAY and telling < LEAST_TELLING_SPEED
            nudged = motion if self.held[n] else nudged
            jacobian[ANGLE, n] = (nudged.angle - motion.angle) / nudge
            jacobian[SPEED, n] = (nudged.speed - motion.speed) / nudge
            jacobian[ACCELERATION, n] = (nudged.acceleration - motion.acceleration) / nudge
        for _ in range(2):  # F P, transposed, twice over is F P F'
            for column in range(STATES):
                for row in range(DELAY):
                    self.column[row] = 0.0
                    for n in range(STATES):
                        self.column[row] += jacobian[row, n] * p[n, column]
                for row in range(DELAY):
                    p[row, column] = self.column[row]
            for row in range(DELAY):
                for column in range(row + 1, STATES):
                    p[row, column], p[column, row] = p[column, row], p[row, column]
        # The model is least sure of itself in hard accelerations.
        change = motion.speed - self.knots[knot % KNOTS, SPEED]
        strain = min(abs(change) / (drive[LIMIT] * seconds), 1.0)
        variance = self.disturbance * seconds + (0.05 * change * strain) ** 2
        p[ANGLE, ANGLE] += variance * seconds**2 / 3
        p[ANGLE, SPEED] += variance * seconds / 2
        p[SPEED, ANGLE] += variance * seconds / 2
        p[SPEED, SPEED] += variance
        for n in range(DELAY, STATES):
            p[n, n] += max(self.sigma[n] ** 2 - p[n, n], 0.0) * min(seconds / MEMORY_S, 1.0)
        self._add_knot(time, motion)

    @compiled
    def _correct(self, state: int, error: float, noise: float, least_noise: float) -> float:
        """One Kalman update of the newest knot and the drive. Returns a new estimate of the report's noise."""
        p, knot, column = self.covariance, self.knots[(self.knot_count - 1) % KNOTS], self.column
        if error**2 > 16.0 * (p[state, state] + noise):
            # A stall, a shove or a new zero: follow the report, and learn nothing about the drive from it.
            p[state, state] += error**2 / 4
            noise *= 1.5
        spread = p[state, state] + noise
        for n in range(STATES):
            column[n] = p[n, state]
        for n in range(DELAY):
            knot[n] += column[n] / spread * error
        for n in range(DELAY, STATES):
            change = 0.0 if self.held[n] else column[n] / spread * error
            self.drive.values[n] = clip(self.drive.values[n] + change, self.least[n], self.most[n])
        for row in range(STATES):
            for n in range(STATES):
                p[row, n] -= 0.0 if self.held[row] and self.held[n] else column[row] * column[n] / spread
        rate = max(0.03, 1.0 / (self.reports + 4))
        return max(noise * (1.0 + rate * (error**2 / spread - 1.0)), least_noise)
