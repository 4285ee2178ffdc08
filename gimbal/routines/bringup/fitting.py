"""Fits one axis's motion, as the picture shows it, to its encoder and to its commands."""

import math
from typing import NamedTuple

import numpy as np
from scipy.interpolate import Akima1DInterpolator
from scipy.optimize import least_squares

from tracker.compiling import compiled

_STEP = 0.0005
_LONGEST_ERROR_S = 2.0  # of a stated delay
_BASELINE_S = 0.25


class Series(NamedTuple):
    times: np.ndarray
    values: np.ndarray


class EncoderFit(NamedTuple):
    scale: float  # degrees of the encoder for one of the picture
    lateness: float  # seconds by which the frames' stamps are late
    misfit: float  # what is left unexplained, as a share of the motion


class ResponseFit(NamedTuple):
    delay: float  # from a command to its start in the frames' stamps
    lag: float
    gain: float  # true speed over commanded speed
    acceleration: float
    backlash: float
    misfit: float
    shaft: Series  # beyond the gears, as modelled, in the frames' stamps


def fit_encoder(picture: Series, encoder: Series) -> EncoderFit:
    curve = Akima1DInterpolator(*picture)
    size = np.ptp(encoder.values)

    def seen(lateness: float) -> np.ndarray:
        return curve(np.clip(encoder.times + lateness, picture.times[0], picture.times[-1]))

    def residuals(guess: np.ndarray) -> np.ndarray:
        scale, lateness, backlash, zero = guess
        return (scale * seen(lateness) + zero - _through_backlash(encoder.values, backlash)) / size

    trials = np.arange(-_LONGEST_ERROR_S, _LONGEST_ERROR_S, 0.02)
    lateness = trials[np.argmax([np.corrcoef(seen(trial), encoder.values)[0, 1] for trial in trials])]
    scale, zero = np.polyfit(seen(lateness), encoder.values, 1)
    bounds = ([-np.inf, -np.inf, 0, -np.inf], np.inf)
    start, sizes = [scale, lateness, 0.002 * size, zero], [1, 0.1, size, size]
    fit = least_squares(residuals, start, bounds=bounds, x_scale=sizes, loss="soft_l1", f_scale=0.03)
    return EncoderFit(fit.x[0], fit.x[1], _rms(fit.fun) * size / encoder.values.std())


def fit_response(picture: Series, commands: Series, speeds: tuple[float, float], acceleration: float) -> ResponseFit:
    """`speeds` are the slow and the fast command, whose gains may differ. `acceleration` is the stated limit."""
    grid = np.arange(commands.times[0], picture.times[-1] + _LONGEST_ERROR_S, _STEP)
    knots = np.append(commands.times, max(grid[-1], commands.times[-1]) + 1)
    # Differences, because a live link's jitter makes the position wander.
    stride = max(round(_BASELINE_S / np.median(np.diff(picture.times))), 1)
    moved = picture.values[stride:] - picture.values[:-stride]
    size = np.abs(moved).max()

    def travel(slow_gain: float, fast_gain: float) -> np.ndarray:
        true = commands.values * np.interp(np.abs(commands.values), speeds, (slow_gain, fast_gain))
        return np.interp(grid, knots, np.append(0, np.cumsum(true * np.diff(knots))))

    def differences(angles: np.ndarray, delay: float) -> np.ndarray:
        modelled = np.interp(picture.times - delay, grid, angles)
        return modelled[stride:] - modelled[:-stride]

    def shaft(guess: np.ndarray) -> np.ndarray:
        _, lag, slow_gain, fast_gain, stiffer, backlash, inertia = guess
        motor = _through_speed_loop(travel(slow_gain, fast_gain), lag, inertia, acceleration * math.exp(stiffer))
        return _through_backlash(motor, backlash)

    def residuals(guess: np.ndarray) -> np.ndarray:
        # Gentle moves say nothing of the limit, which then stays as stated.
        return np.append((differences(shaft(guess), guess[0]) - moved) / size, 0.003 * guess[[4, 6]])

    ideal, trials = travel(1, 1), np.arange(-_LONGEST_ERROR_S, 2 * _LONGEST_ERROR_S, 0.02)
    total = trials[np.argmax([differences(ideal, trial) @ moved for trial in trials])]
    gain = np.linalg.norm(moved) / np.linalg.norm(differences(ideal, total))
    bounds = ([-np.inf, 0, 0, 0, -3, 0, 0], [np.inf, 2, np.inf, np.inf, 4, np.inf, 1])
    fits = [
        least_squares(
            residuals, [total - lag, lag, gain, gain, 0, 0.002 * size, inertia], bounds=bounds,
            x_scale=[0.02, 0.02, 0.1, 0.1, 1, 0.1 * size, 0.3], loss="soft_l1", f_scale=0.02, max_nfev=40,
        )
        for lag, inertia in ((0.015, 0.01), (0.08, 0.01), (0.04, 0.5))
    ]  # fmt: skip
    fit = min(fits, key=lambda fit: fit.cost)
    delay, lag, _, gain, stiffer, backlash, _ = fit.x.tolist()
    misfit, modelled = _rms(fit.fun) * size / _rms(moved), Series(grid + delay, shaft(fit.x))
    return ResponseFit(delay, lag, gain, acceleration * math.exp(stiffer), backlash, misfit, modelled)


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))


@compiled
def _through_speed_loop(travel: np.ndarray, lag: float, inertia: float, acceleration: float) -> np.ndarray:
    """As in the controller's model of the head, an inertia above 1/4 overshoots."""
    angles, speed, change, most = np.zeros(len(travel)), 0.0, 0.0, acceleration * _STEP
    for n in range(1, len(travel)):
        # This share gives a mean delay of exactly `lag`, down to zero.
        wanted = ((travel[n] - travel[n - 1]) / _STEP - speed) * _STEP / (lag + _STEP)
        change = min(max(change + (wanted - change) * _STEP / (inertia * lag + _STEP), -most), most)
        speed += change
        angles[n] = angles[n - 1] + speed * _STEP
    return angles


@compiled
def _through_backlash(motor: np.ndarray, backlash: float) -> np.ndarray:
    load = motor.copy()
    for n in range(1, len(motor)):
        load[n] = min(max(load[n - 1], motor[n] - backlash / 2), motor[n] + backlash / 2)
    return load
