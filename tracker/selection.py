"""From what an operator draws or clicks to the object that they mean."""

from typing import NamedTuple

import cv2
import numpy as np

from tracker.appearance import Appearance, Survey, step_for
from tracker.boxes import Box
from tracker.cues import TEMPLATE, palette
from tracker.slices import Slices
from tracker.view import View

_BLANK_SIGMAS, _BLANK_LEVELS = 2.4, 3.0  # of the pixels' noise, for a blurred blob; and grey levels


class Selection(NamedTuple):
    centre: np.ndarray
    size: np.ndarray
    appearance: Appearance
    survey: Survey


def tighten(view: View, box: Box) -> Slices[Selection]:
    """The object in a box. The operator's word stands unless the box is clearly loose."""
    found, drawn = (yield from _settle(view, box, 1.0)), np.array(box[2:])
    loose = np.sqrt(np.prod(found.size / drawn)) < 0.8
    centre, size = box.centre + loose * (found.centre - box.centre), drawn + loose * (found.size - drawn)
    return Selection(centre, size, Appearance(view, centre, size, found.survey), found.survey)


def is_blank(view: View, box: Box) -> bool:
    """Whether the box and its rim hold only noise on a smooth slope."""
    half = np.maximum(0.75 * np.array(box[2:]), 8)
    low, high = np.maximum(box.centre - half, 0), np.minimum(box.centre + half, view.size)
    side = int(np.clip((high - low).max(), 16, 96))
    window = view.window((low + high) / 2, (high - low) / side, side).astype(np.float32)
    x, y = np.meshgrid(*[np.linspace(-1, 1, side, dtype=np.float32)] * 2)
    slopes = np.stack([x**0, x, y], axis=-1).reshape(-1, 3)
    detail = window - (slopes @ (slopes.T @ window.reshape(-1, 3) / (slopes**2).sum(0)[:, None])).reshape(window.shape)
    blobs = np.abs(cv2.GaussianBlur(detail, (0, 0), 1)[2:-2, 2:-2])
    noise = 1.48 * np.median(np.abs(detail[4:] - detail[:-4]), axis=(0, 1)) / np.sqrt(2)
    return bool((blobs.max(axis=(0, 1)) < np.maximum(_BLANK_SIGMAS * noise, _BLANK_LEVELS)).all())


def _settle(view: View, box: Box, growth: float) -> Slices[Selection]:
    """Let the net redraw a box a few times. It may end up `growth` times larger."""
    centre, size = np.array(box.centre), np.array(box[2:])
    appearance = Appearance(view, centre, size)
    for _ in range(3):
        yield
        survey = appearance.survey(view, centre, size)
        inside = [each for each in survey.sightings if box.contains(each.centre)]
        if not inside:
            break
        centre, size = inside[0].centre, np.minimum(inside[0].size, growth * np.array(box[2:]))
        appearance = Appearance(view, centre, size, survey)
    return Selection(centre, size, appearance, survey)


def box_at(view: View, point: np.ndarray, boxes: list[Box] | None = None) -> Slices[Box]:
    """The box of the most distinct object under a click, from guesses of every size."""
    sides = np.geomspace(10, max(min(view.size) / 2, 20), 6)
    guesses = []
    for box in boxes or [Box.around(point, (side, side)) for side in sides]:
        guess = yield from _settle(view, box, 3.0)
        guesses.append((_merit(view, guess, point), guess))
    _, best = max(guesses, key=lambda each: each[0])
    return Box.around(best.centre, best.size)


def _merit(view: View, guess: Selection, point: np.ndarray) -> float:
    step = step_for(guess.size)
    window = view.window(guess.centre, step, TEMPLATE)
    mask = guess.survey.mask(guess.centre, step, TEMPLATE)
    around = 1 - cv2.dilate(mask, np.ones((5, 5), np.uint8))
    edges = np.hypot(*(np.abs(np.gradient(window.astype(np.float32), axis=axis)).sum(2) for axis in (0, 1)))
    rim = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    outlined = np.log(((edges * rim).sum() / (rim.sum() + 1) + 2) / ((edges * around).sum() / (around.sum() + 1) + 2))
    distinct = 1 - np.sqrt(palette(window, mask) * palette(window, around)).sum()
    miss = (np.maximum(np.abs(point - guess.centre) - guess.size / 2, 0) / (0.25 * guess.size + 4)).max()
    return float(outlined + 2 * distinct - miss**2 + 0.04 * np.log(guess.size.prod()))
