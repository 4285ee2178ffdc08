"""From what an operator draws or clicks to the object that they mean."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from tracker.appearance import Appearance, Survey, pointed_survey
from tracker.boxes import Box
from tracker.slices import Slices
from tracker.view import View

_BLANK_SIGMAS, _BLANK_LEVELS = 2.4, 3.0  # of the pixels' noise, for a blurred blob; and grey levels
_BLANK_GRAIN = 0.45  # of the noise; white noise leaves 0.19
_SHORTEST = 5.0  # pixels
_RUNG = 0.4  # log ratio of one length that is tried to the next
_HAND_PX = 4.0  # by which a click may miss
_RARITY = 10.0  # odds against an object of any one length
_MOST_ALTERNATIVES = 2
_PLAIN = 0.3
_FLAT = np.zeros(2)
_LARGE = 0.3  # of the frame; what is larger is more often scenery
_SAME = 0.4  # overlap


class Selection(NamedTuple):
    centre: np.ndarray
    size: np.ndarray
    appearance: Appearance
    survey: Survey


def tighten(view: View, box: Box, guesses: Sequence["Guess"] = ()) -> Slices[Selection]:
    """The object in a box. The operator's word stands unless the box is clearly loose."""
    plain = guesses and guesses[0].weight > _PLAIN
    found = yield from _settle(view, box, guesses[0] if plain else None)
    drawn = np.array(box[2:])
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
    # Texture would pass for strong noise, but blurring leaves more of it.
    grain = cv2.GaussianBlur(detail, (0, 0), 1.5)[2:-2, 2:-2].std(axis=(0, 1))
    plain = grain < np.maximum(_BLANK_GRAIN * noise, _BLANK_LEVELS / 2)
    return bool((plain & (blobs.max(axis=(0, 1)) < np.maximum(_BLANK_SIGMAS * noise, _BLANK_LEVELS))).all())


def _settle(view: View, box: Box, guess: "Guess | None") -> Slices[Selection]:
    """Let the net redraw a guess, or else the whole box, a few times."""
    centre, size = np.array((guess.box if guess else box).centre), np.array((guess.box if guess else box)[2:])
    appearance = Appearance(view, centre, size, guess and guess.survey)
    for _ in range(3):
        yield
        survey = appearance.survey(view, centre, size)
        inside = [each for each in survey.sightings if box.contains(each.centre)]
        if not inside:
            break
        centre, size = inside[0].centre, np.minimum(inside[0].size, box[2:])
        appearance = Appearance(view, centre, size, survey)
    return Selection(centre, size, appearance, survey)


class Guess(NamedTuple):
    box: Box
    weight: float  # the probabilities of all the sightings of it, summed
    survey: Survey


def objects_at(
    view: View, click: np.ndarray, shortest: float = _SHORTEST, longest: float = math.inf, depth: np.ndarray = _FLAT
) -> Slices[list[Guess]]:
    """What a click may mean, the likeliest first. The lengths bound its longer side, roughly.

    If the click is on the object's edge, `depth` leads from there towards its middle, and at most that far.
    """
    found: list[Guess] = []
    longest = max(min(longest, 0.7 * min(view.size)), shortest)
    for length in np.geomspace(shortest, longest, 1 + math.ceil(math.log(longest / shortest) / _RUNG)):
        yield
        point = click + depth * min(0.4 * length / (np.hypot(*depth) + 1e-9), 1)
        survey = pointed_survey(view, point, length)
        total = _RARITY + sum(math.exp(each.odds) for each in survey.sightings)
        for each in survey.sightings:
            miss = (np.maximum(np.abs(point - each.centre) - 0.4 * each.size, 0) / (0.15 * each.size + _HAND_PX)).max()
            weight = math.exp(each.odds - miss**2 / 2) / total / (1 + (length / (_LARGE * min(view.size))) ** 2)
            found.append(Guess(Box.around(each.centre, each.size), weight, survey))
    guesses: list[Guess] = []
    for guess in sorted(found, key=lambda each: -each.weight):
        for n, other in enumerate(guesses):
            if guess.box.overlap(other.box) > _SAME:
                weight = guess.weight + other.weight
                box = Box(*(np.add(other.box, np.subtract(guess.box, other.box) * guess.weight / weight).tolist()))
                guesses[n] = Guess(box, weight, other.survey)
                break
        else:
            guesses.append(guess)
    return sorted(guesses, key=lambda each: -each.weight)


def objects_in(view: View, box: Box) -> Slices[list[Guess]]:
    """What a loose box may mean, the likeliest first."""
    length = max(box[2:])
    guesses = yield from objects_at(view, np.array(box.centre), max(length / 4, _SHORTEST), length)
    inside = [each for each in guesses if each.box.w < 1.15 * box.w + 2 and each.box.h < 1.15 * box.h + 2]
    # Among clutter, something small is in any box.
    weighed = [each._replace(weight=each.weight * min(2 * max(each.box[2:]) / length, 1) ** 2) for each in inside]
    return sorted(weighed, key=lambda each: -each.weight)


def alternatives(view: View, drawn: Box, guesses: list[Guess], chosen: Selection) -> Slices[list[Selection]]:
    """The likeliest guesses that are not the chosen thing."""
    taken, others = Box.around(chosen.centre, chosen.size), []
    likely = [(each.box, each.survey) for each in guesses if each.weight > 0.03 * guesses[0].weight]
    for box, survey in [each for each in [(drawn, None), *likely] if each[0].overlap(taken) < 0.6][:_MOST_ALTERNATIVES]:
        yield
        centre, size = np.array(box.centre), np.array(box[2:])
        others.append(Selection(centre, size, Appearance(view, centre, size, survey), survey))
    return others
