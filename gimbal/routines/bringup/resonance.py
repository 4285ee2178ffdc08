"""Finds the frequency at which the camera rings on its mount, from the picture, and plots the response."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import csd, lfilter

from gimbal.control.identification import NEW_MOUNT
from gimbal.control.mount import MEMORY_S, STEP_S
from gimbal.control.response_fit import MOST_SIGHTINGS, MOST_STEPS, Fit, ResponseFitter
from gimbal.routines.bringup.fitting import Series
from gimbal.safety.gate import AXES

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WINDOW_S = 6.0
_AGREEMENT = 0.08  # of the frequencies in two stretches of the moves


class Resonance(NamedTuple):
    hz: float | None  # None if the mount is not seen to bend
    damping: float
    times: np.ndarray
    shaft: np.ndarray  # degrees, by the model of the drive
    camera: np.ndarray  # by the picture
    bend: np.ndarray  # as fitted


def fit_resonance(picture: Series, shaft: Series, pixel: float) -> Resonance:
    """Fits overlapping stretches as the controller does while it runs, and believes what several agree on."""
    period, fitter = float(np.median(np.diff(picture.times))), ResponseFitter()
    size = min(MOST_SIGHTINGS, len(picture.times), max(round(_WINDOW_S / period), 12))
    firsts = np.linspace(0, len(picture.times) - size, max(round(3 * len(picture.times) / size) - 2, 1)).astype(int)
    found: list[Fit] = []
    for first in firsts:
        _load(fitter, Series(*(each[first : first + size] for each in picture)), shaft, pixel)
        fitter.whiten_for(0.0, 0j, 1 + 0j, period)
        fitter.whiten(min(fitter.level, 1))
        rigid, best = fitter.fit_any_notch(0.0, 0j, period), fitter.polish(fitter.scan_mounts(0.0, period), period)
        if fitter.evidence(rigid, best) > NEW_MOUNT and 0.3 < abs(best.gain) < 3:
            found.append(best)
    agreed = max(([b for b in found if abs(abs(b.pole / a.pole) - 1) < _AGREEMENT] for a in found), key=len, default=[])
    angles = np.interp(picture.times, *shaft)
    if len(agreed) < max(len(firsts) / 3, min(len(firsts), 2)):
        return Resonance(None, 0.0, picture.times, angles, picture.values, np.zeros(len(angles)))
    pole = complex(np.median([fit.pole.real for fit in agreed]), np.median([fit.pole.imag for fit in agreed]))
    mode = _mode(shaft, pole, picture.times)
    terms = np.column_stack([mode.real, mode.imag, angles, np.gradient(angles, picture.times)])
    weights = np.linalg.lstsq(np.diff(terms, 2, axis=0), np.diff(picture.values, 2))[0]
    hz, damping = abs(pole) / math.tau, -pole.real / abs(pole)
    return Resonance(hz, damping, picture.times, angles, picture.values, terms[:, :2] @ weights[:2])


def _load(fitter: ResponseFitter, picture: Series, shaft: Series, pixel: float) -> None:
    count, end = len(picture.times), picture.times[-1] + 0.2
    fitter.count, fitter.pixel, fitter.pole = count, pixel, -1.0
    fitter.stamps[:count], fitter.offsets[:count] = picture.times, -picture.values
    fitter.steps = steps = min(round((end - picture.times[0] + MEMORY_S) / STEP_S), MOST_STEPS)
    fitter.start = end - steps * STEP_S
    grid = fitter.start + STEP_S * np.arange(steps)
    fitter.angles[:steps] = np.interp(grid, *shaft)
    fitter.speeds[:steps] = fitter.geared_speeds[:steps] = np.gradient(fitter.angles[:steps], STEP_S)


def _mode(shaft: Series, pole: complex, times: np.ndarray) -> np.ndarray:
    step = shaft.times[1] - shaft.times[0]
    kicks = np.diff(shaft.values, 2, prepend=shaft.values[0], append=shaft.values[-1]) / step
    return np.interp(times, shaft.times, lfilter([1j / pole.imag], [1, -np.exp(pole * step)], kicks))


def plot(resonances: Sequence[Resonance], pixel: float) -> "Figure":
    from matplotlib.figure import Figure

    figure = Figure((11, 6), layout="constrained")
    for (trace, bode), name, each in zip(figure.subplots(2, 2), AXES, resonances, strict=True):
        period, since = float(np.median(np.diff(each.times))), each.times - each.times[0]
        apart = each.camera - each.shaft
        trace.plot(since, (apart - _smoothed(apart, period)) / pixel, lw=0.7, label="picture")
        trace.plot(since, (each.bend - _smoothed(each.bend, period)) / pixel, lw=0.7, label="fitted")
        verdict = f"rings at {each.hz:.3g} Hz, damping {each.damping:.2g}" if each.hz else "no bending seen"
        trace.set(title=f"{name.capitalize()}: {verdict}", xlabel="s", ylabel="camera less shaft (px)")
        even = np.arange(0, since[-1], period)
        shaft, camera = (np.diff(np.interp(even, since, angles)) for angles in (each.shaft, each.camera))
        options = {"fs": 1 / period, "nperseg": min(round(3 / period), len(shaft))}
        (hz, cross), (_, power) = csd(shaft, camera, **options), csd(shaft, shaft, **options)
        bode.loglog(hz[1:], np.abs(cross / power)[1:], ".", label="picture")
        if each.hz:
            hz = np.geomspace(hz[1], max(hz[-1], 2 * each.hz), 400)
            friction = 2j * each.damping * hz / each.hz
            bode.loglog(hz, np.abs((1 + friction) / (1 + friction - (hz / each.hz) ** 2)), label="fitted")
        bode.set(xlabel="Hz (the picture shows up to half its frame rate)", ylabel="camera over shaft", ylim=(0.05, 50))
        trace.legend(loc="upper right")
    return figure


def _smoothed(values: np.ndarray, period: float) -> np.ndarray:
    return gaussian_filter1d(values, 0.25 / period)
