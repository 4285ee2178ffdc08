"""From what an operator draws or clicks to the object that they mean."""

from typing import NamedTuple

import cv2
import numpy as np

from tracker.appearance import P, Appearance, Survey, step_for
from tracker.boxes import Box
from tracker.cues import TEMPLATE, likeness, palette
from tracker.view import View


class Selection(NamedTuple):
    centre: np.ndarray
    size: np.ndarray
    appearance: Appearance
    survey: Survey


def tighten(view: View, box: Box, growth: float = 1.0, rounds: int = 3) -> Selection:
    """The object in a loosely drawn box. It may turn out `growth` times larger than the box."""
    centre, size = np.array(box.centre), np.array(box[2:])
    appearance = Appearance(view, centre, size)
    for _ in range(rounds):
        survey = appearance.survey(view, centre, size)
        inside = [each for each in survey.sightings if box.contains(each.centre)]
        if not inside:
            break
        centre, size = inside[0].centre, np.minimum(inside[0].size, growth * np.array(box[2:]))
        appearance = Appearance(view, centre, size, survey)
    return Selection(centre, size, appearance, survey)


def box_at(view: View, point: np.ndarray, boxes: list[Box] | None = None) -> Box:
    """The box of the most distinct object under a click, from guesses of every size."""
    sides = np.geomspace(10, max(min(view.size) / 2, 20), 6)
    guesses = [tighten(view, box, growth=3) for box in boxes or [Box.around(point, (side, side)) for side in sides]]
    best = max(guesses, key=lambda guess: _merit(view, guess, point))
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
    return float(outlined + P.get("cd", 2) * distinct - miss**2 + P.get("cs", 0.1) * np.log(guess.size.prod()))
