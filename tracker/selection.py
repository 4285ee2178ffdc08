"""From what an operator draws or clicks to the object that they mean."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tracker.appearance import Appearance, Survey
from tracker.boxes import Box
from tracker.guesses import Guess
from tracker.slices import Slices
from tracker.view import View

_LOOSE = 0.75  # the object's size, as a share of the box's
_UNIQUE = 1.5  # log odds by which it must beat its neighbours, or it is only a piece of something
_PLAIN = 0.15  # the weight from which a guess is a better start than the whole box
_PART, _SPECK_PX = 0.8, 4.0  # a redrawn guess that is shorter than this share of it, less this, is only a part of it
_MOST_ALTERNATIVES = 2


class Selection(NamedTuple):
    centre: np.ndarray
    size: np.ndarray
    appearance: Appearance
    survey: Survey


def tighten(view: View, box: Box, guesses: Sequence[Guess] = ()) -> Slices[Selection]:
    """The object in a box. The operator's word stands unless the box is clearly loose."""
    plain = guesses and guesses[0].weight > _PLAIN
    found = yield from _settle(view, box, guesses[0] if plain else None)
    drawn = np.array(box[2:])
    odds = [each.odds for each in found.survey.sightings] + [-np.inf] * 2
    loose = np.sqrt(np.prod(found.size / drawn)) < _LOOSE and odds[0] > odds[1] + _UNIQUE
    centre, size = box.centre + loose * (found.centre - box.centre), drawn + loose * (found.size - drawn)
    return Selection(centre, size, Appearance(view, centre, size, found.survey), found.survey)


def as_drawn(view: View, box: Box) -> Selection:
    centre, size = np.array(box.centre), np.array(box[2:])
    survey = Appearance(view, centre, size).survey(view, centre, size)
    return Selection(centre, size, Appearance(view, centre, size, survey), survey)


def _settle(view: View, box: Box, guess: Guess | None) -> Slices[Selection]:
    """Let the net redraw a guess, or else the whole box, a few times."""
    centre, size = np.array((guess.box if guess else box).centre), np.array((guess.box if guess else box)[2:])
    appearance = Appearance(view, centre, size, guess and guess.survey)
    for _ in range(3):
        yield
        survey = appearance.survey(view, centre, size)
        inside = [each for each in survey.sightings if box.contains(each.centre)]
        if not inside or (guess and inside[0].size.max() < _PART * max(guess.box[2:]) - _SPECK_PX):
            break
        centre, size = inside[0].centre, np.minimum(inside[0].size, box[2:])
        appearance = Appearance(view, centre, size, survey)
    return Selection(centre, size, appearance, survey)


def alternatives(view: View, drawn: Box, guesses: list[Guess], chosen: Selection) -> Slices[list[Selection]]:
    """The likeliest guesses that are not the chosen thing."""
    taken, others = Box.around(chosen.centre, chosen.size), []
    likely = [(each.box, each.survey) for each in guesses if each.weight > 0.03 * guesses[0].weight]
    different = [each for each in [(drawn, chosen.survey), *likely] if each[0].overlap(taken) < 0.6]
    for box, survey in different[:_MOST_ALTERNATIVES]:
        yield
        centre, size = np.array(box.centre), np.array(box[2:])
        others.append(Selection(centre, size, Appearance(view, centre, size, None if box is drawn else survey), survey))
    return others
