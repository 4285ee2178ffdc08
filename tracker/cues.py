"""What the likelihood net is shown: contrast, colour, and how much each pixel's colour belongs to the target."""

import cv2
import numpy as np

from tracker.compiling import compiled, compiled_with

TARGET = 24  # pixels that the target's box spans in a window, across and down
TEMPLATE = 41  # side of the window that the target's look is taken from
POINTED = 28  # ... and the longer side of a clicked object, in the window that suits it best
CHANNELS = 8

_LEAST_SPAN = 10.0  # pixels; magnifying a speck further shows only its noise
_LEVELS, _HUES = 16, 9
_NEIGHBOURHOOD = (21, 21)
# Most real colours are close to grey, so the chroma bins are finest there.
_HUE_BIN = np.digitize(np.arange(-255, 256), [-85, -46, -21, -6, 7, 22, 47, 86]).astype(np.uint8)


def step_for(size: np.ndarray) -> np.ndarray:
    """Frame pixels per window pixel, for a target of this size."""
    return np.maximum(size, max(_LEAST_SPAN, max(size) / 4)) / TARGET


@compiled
def _colour_bins(window: np.ndarray, hue_bin: np.ndarray) -> np.ndarray:
    bins = np.empty(window.shape[:2], np.int32)
    for y in range(window.shape[0]):
        for x in range(window.shape[1]):
            blue, green, red = np.int32(window[y, x, 0]), np.int32(window[y, x, 1]), np.int32(window[y, x, 2])
            level = (blue + 2 * green + red) * _LEVELS // 1024
            bins[y, x] = (level * _HUES + hue_bin[255 + red - green]) * _HUES + hue_bin[255 + blue - (red + green) // 2]
    return bins


@compiled_with(fastmath=True)
def _histogram(bins: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each colour's share, spread over neighbouring levels, since lighting moves brightness more than hue."""
    hues = _HUES**2
    counts, spread = np.zeros(_LEVELS * hues, np.float32), np.zeros(_LEVELS * hues, np.float32)
    for n, colour in enumerate(bins.ravel()):
        counts[colour] += weights[n]
    for level in range(_LEVELS):
        for reach, share in enumerate((1, 4, 6, 4, 1)):
            source = _LEVELS - 1 - abs(_LEVELS - 1 - abs(level + reach - 2))
            for hue in range(hues):
                spread[level * hues + hue] += np.float32(share / 16) * counts[source * hues + hue]
    return spread / (spread.sum() + np.float32(1e-6))


def palette(window: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The share of each colour among the pixels of a BGR window, weighted by `mask`."""
    return _histogram(_colour_bins(window, _HUE_BIN), mask.ravel().astype(np.float32))


def likeness(window: np.ndarray, target_palette: np.ndarray) -> np.ndarray:
    """0..1 for each pixel: high where its colour is common on the target and rare in the window."""
    bins = _colour_bins(window, _HUE_BIN)
    return (
        target_palette / (target_palette + 2 * _histogram(bins, np.ones(bins.size, np.float32)) + np.float32(1e-5))
    ).take(bins)


def box_mask() -> np.ndarray:
    """A stand-in for the target's outline in a template window, until the net has drawn one."""
    across = np.clip(1 - (np.arange(TEMPLATE, dtype=np.float32) - TEMPLATE // 2) ** 2 / (TARGET / 2) ** 2, 0, None)
    return np.outer(across, across)


@compiled_with(fastmath=True)
def _stack(colour: np.ndarray, detail: np.ndarray, energy: np.ndarray, share: np.ndarray) -> np.ndarray:
    stacked = np.empty((colour.shape[0], colour.shape[1], CHANNELS), np.float32)
    for y in range(colour.shape[0]):
        for x in range(colour.shape[1]):
            gain = np.float32(1) / np.sqrt(energy[y, x] + np.float32(9))
            for channel in range(3):
                stacked[y, x, channel] = detail[y, x, channel] * gain
                stacked[y, x, 3 + channel] = colour[y, x, channel] * np.float32(1 / 64)
            stacked[y, x, 6] = 4 * gain
            stacked[y, x, 7] = 4 * share[y, x] - 1
    return stacked


_OPPONENT = np.array([[0.25, 0.5, 0.25, -128], [0, -1, 1, 0], [1, -0.5, -0.5, 0]], np.float32)
_SUM = np.ones((1, 3), np.float32)


def cues(window: np.ndarray, target_palette: np.ndarray) -> np.ndarray:
    """Height × width × CHANNELS. Contrast is normalised locally, so a faint speck counts beside a hard skyline."""
    colour = cv2.transform(window.astype(np.float32), _OPPONENT)
    detail = colour - cv2.blur(colour, _NEIGHBOURHOOD)
    energy = cv2.blur(cv2.transform(detail * detail, _SUM), _NEIGHBOURHOOD)
    return _stack(colour, detail, energy, likeness(window, target_palette))


@compiled_with(fastmath=True)
def _change(now: np.ndarray, before: np.ndarray) -> np.ndarray:
    side = len(now)
    out = np.zeros((side, side, 2), np.float32)
    for y in range(1, side - 1):
        for x in range(1, side - 1):
            if before[y, x, 0] < 0:
                continue
            difference, slope = np.float32(0), np.float32(0)
            for c in range(3):
                difference += abs(now[y, x, c] - before[y, x, c])
                slope += abs(now[y, x + 1, c] - now[y, x - 1, c]) + abs(now[y + 1, x, c] - now[y - 1, x, c])
            out[y, x, 0] = 4 * difference / (difference + slope / 4 + 8)
            out[y, x, 1] = 2 * slope / (slope + 40)
    return out


def halved(window: np.ndarray) -> np.ndarray:
    return cv2.resize(window.astype(np.float32), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def motion_cues(now: np.ndarray, before: np.ndarray | None) -> np.ndarray:
    """What changed between two `halved` windows whose backdrops are aligned, and where a change would have shown.

    `before` is negative where it is unknown.
    """
    return np.zeros((len(now), len(now), 2), np.float32) if before is None else _change(now, before)


def pointed_cues(window: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cues of a window with a click in its middle, and a mark of that place to stand in for the motion cues."""
    side = len(window)
    near, wide = cv2.getGaussianKernel(side, 2.0, cv2.CV_32F), cv2.getGaussianKernel(side // 2, 4.0, cv2.CV_32F)
    mark = -2 * (wide @ wide.T) / wide.max() ** 2
    return cues(window, palette(window, near @ near.T)), np.dstack([mark, np.zeros_like(mark)])
