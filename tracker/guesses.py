"""The objects that a click or a loose box may mean, from one frame."""

import math
from typing import NamedTuple

import numpy as np

from tracker.appearance import Survey, pointed_survey
from tracker.boxes import Box
from tracker.slices import Slices
from tracker.view import View

_SHORTEST = 5.0  # pixels
_RUNG = 0.4  # log ratio of one length that is tried to the next
_HAND_PX = 4.0  # by which a click may miss
_RARITY = 10.0  # odds against an object of any one length
_LARGE = 0.3  # of the frame; what is larger is more often scenery
_SAME = 0.4  # overlap
_BANDED = 4.0  # times its own weight, that an object may gain from a band on it
_SLIM = 1.7  # length over width
_FLAT = np.zeros(2)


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
    yield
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
    # The net sees a band on a rocket as readily as the rocket, but seldom sees a rocket round a mere spot.
    wholes: list[Guess] = []
    for whole in sorted(guesses, key=lambda each: max(each.box[2:])):
        bands = max((each.weight for each in wholes if is_band(each.box, whole.box)), default=0)
        wholes.append(whole._replace(weight=whole.weight + min(bands, _BANDED * whole.weight)))
    return sorted(wholes, key=lambda each: -each.weight)


def is_band(part: Box, whole: Box) -> bool:
    """Whether one box is a stretch of another, slim one."""
    across = int(whole.h < whole.w)
    width, length = whole[2 + across], whole[3 - across]
    breadth, stretch = part[2 + across], part[3 - across]
    slim = length > max(_SLIM * width, 1.4 * stretch)
    return slim and breadth < 1.2 * stretch and width < 2 * breadth + _HAND_PX and whole.contains(part.centre)


def objects_in(view: View, box: Box) -> Slices[list[Guess]]:
    """What a loose box may mean, the likeliest first."""
    length = max(box[2:])
    guesses = yield from objects_at(view, np.array(box.centre), max(length / 4, _SHORTEST), length)
    inside = [each for each in guesses if each.box.w < 1.15 * box.w + 2 and each.box.h < 1.15 * box.h + 2]
    # Among clutter, something small is in any box.
    weighed = [each._replace(weight=each.weight * min(2 * max(each.box[2:]) / length, 1) ** 2) for each in inside]
    return sorted(weighed, key=lambda each: -each.weight)
