"""The tracker that callers use."""

import functools
from collections.abc import Sequence

import numpy as np

from tracker.acquirer import Acquirer
from tracker.bayer import Bayer
from tracker.blank import is_blank
from tracker.boxes import Box, numbers, visible_part
from tracker.canopy import CanopyWatch
from tracker.confidence import Signs
from tracker.contest import Contest
from tracker.glide import Glide
from tracker.guesses import objects_at, objects_in
from tracker.particles import Particles
from tracker.selection import Selection, alternatives, tighten
from tracker.slices import Slices, finish
from tracker.track import Track
from tracker.view import View

_CANOPY_FRAMES, _REFRAMING_FRAMES = 50, 25  # that a glide takes
_UNKNOWN_PX = 24  # the side of the box round a click in which no object stands out
_FRESH = 0.7  # of a sighting's error that is new in each frame; the posterior's is less, but owes that to the caller
_FAR = 1e6  # pixels; a prediction further out than this is no different


class ParticleTracker:
    """Called like OpenCV's trackers. Images are BGR, grey, or a mosaic of the pattern that `bayer` names."""

    posterior: type[Particles] = Particles  # the benchmark swaps it, to show what the particles add

    def __init__(self, seed: int = 0) -> None:
        _warm_up()
        self._seed = seed
        self._track: Track | None = None
        self._contest: Contest | None = None
        self.confidence = 0.0  # the chance that the box is on the target
        self.reason = "no target"  # why it was not found
        self.noise_px = 1.0  # one sigma of the last centre
        self.slip = np.zeros(2)  # how far the last update moved the centre on the target, on purpose

    @property
    def signs(self) -> Signs:
        """What the confidence rests on."""
        return self._track.confidence.signs if self._track else Signs()

    def init(self, image: np.ndarray, box: Sequence[float], *, bayer: Bayer | None = None) -> None:
        """Take what is in `box` as the target. The box may be loose; its centre and margin are kept."""
        finish(self.starting(image, numbers(box, "the box", "x, y, width, height"), bayer=bayer))

    def init_at(self, image: np.ndarray, point: Sequence[float], *, bayer: Bayer | None = None) -> Box:
        """Take the object at a click as the target, and return its box."""
        return finish(self.starting(image, numbers(point, "the point", "x, y"), bayer=bayer))

    def starting(
        self, image: np.ndarray, where: Sequence[float] | np.ndarray, *, bayer: Bayer | None = None
    ) -> Slices[Box]:
        """`init` or `init_at` in slices. Bad input is refused at once, and the old target stands until the last."""
        view = View(image, bayer)
        if len(where) != 2:
            return self._start(view, visible_part(where, view.width, view.height))
        x, y = point = numbers(where, "the point", "x, y")
        if not Box(0, 0, view.width, view.height).contains(point):
            raise ValueError(f"the point {x:g},{y:g} is outside the {view.width}×{view.height} frame")
        return self._start(view, point)

    def _start(self, view: View, where: Box | np.ndarray) -> Slices[Box]:
        if isinstance(where, Box):
            box, guesses = where, (yield from objects_in(view, where))
        else:
            guesses = yield from objects_at(view, where)
            box = guesses[0].box if guesses else Box.around(where, (_UNKNOWN_PX, _UNKNOWN_PX))
        if is_blank(view, box):
            raise ValueError("there is nothing to follow there: the picture is blank")
        yield
        tight = yield from tighten(view, box, guesses)
        others = yield from alternatives(view, box, guesses, tight)
        yield
        self._follow(view, box, tight)
        self._contest = Contest(others, box)
        self._glide = Glide()
        self._widening: Slices[None] | None = None
        self._box = box
        self.confidence, self.reason, self.noise_px = 1.0, "", 0.1
        return box

    def _follow(self, view: View, box: Box, tight: Selection) -> None:
        self._track = Track(view, box, tight, np.random.default_rng(self._seed), self.posterior)
        self._canopy, self._contest = CanopyWatch(), None

    def _widen(self, view: View, load: Box, whole: Box) -> Slices[None]:
        """Changes over to the load and its canopy, in a slice a frame."""
        tight = yield from tighten(view, whole)
        yield
        self._follow(view, whole, tight)
        self._glide.begin(np.subtract(whole.centre, load.centre), _CANOPY_FRAMES)
        self._widening = None

    def magnify(self, factor: float) -> None:
        """Says that the lens has zoomed by this factor since the last frame."""
        if not 0 < factor < np.inf:
            raise ValueError(f"a magnification must be above 0, not {factor!r}")
        if self._track:
            self._track.magnify(factor)

    def disregard(self, point: Sequence[float] | np.ndarray) -> None:
        """Lets go of what is at this place in the picture, such as dust, and takes nothing there for the target."""
        if self._track:
            self._track.disregard(numbers(point, "the point", "x, y"))

    def update(
        self,
        image: np.ndarray,
        expected: Sequence[float] | None = None,
        *,
        uncertainty: float | None = None,
        shift: Sequence[float] | None = None,
        bayer: Bayer | None = None,
    ) -> tuple[bool, Box]:
        """Whether the target is in this frame, and its box: the last one if it is not.

        `expected` is where the caller predicts its centre, and `uncertainty` one sigma of that in pixels, which bounds
        the search for a lost target. `shift` is how far the background has moved since the last frame; with it, the
        box takes in a canopy that opens above a falling target.
        """
        if self._track is None:
            raise ValueError("there is no target yet: call init or init_at first")
        view, track = View(image, bayer), self._track
        if uncertainty is not None and not uncertainty >= 0:
            raise ValueError(f"the uncertainty must be a number of pixels from 0 up, not {uncertainty!r}")
        moved = None if shift is None else numbers(shift, "the shift", "x, y")
        predicted = None if expected is None else numbers(expected, "the expected centre", "x, y").clip(-_FAR, _FAR)
        self.slip = self._glide.advance()
        lag = self._glide.lag
        was_found = not track.reason
        belief = track.update(
            view, None if predicted is None else predicted - lag, uncertainty and min(uncertainty, _FAR), moved
        )
        self.reason, self.confidence = track.reason, track.confidence.value
        place = Box.around(belief.centre, track.box[2:])
        travel = track.travel if track.in_scenery else None
        meant = self._contest and self._contest.update(view, place, travel, track.survey)
        if meant := meant or track.runaway(view):
            self._box, self.reason = Box.around(meant.centre, meant.size), ""
            self._glide, self.slip = Glide(), meant.centre - belief.centre - lag
            self.confidence = max(self.confidence, 0.5)
            self._follow(view, self._box, meant)
            return True, self._box
        if belief.sighting is None:
            return False, self._box
        self.noise_px = max(belief.noise, _FRESH * float(belief.sighting.noise.mean()))
        self._box = Box.around(belief.centre + lag, np.maximum(track.box[2:] + 2 * np.abs(lag), self._canopy.filling))
        if track.jump.any():
            self._glide.begin(track.jump, _REFRAMING_FRAMES)
        if self._widening:
            next(self._widening, None)
        elif moved is not None and was_found:
            whole = self._canopy.update(view, track.box, track.travel)
            self._widening = whole and self._widen(View(image.copy(), bayer), self._box, whole)
        return True, self._box


@functools.cache
def _warm_up() -> None:
    """Compile or load every kernel now, so that no tracked frame waits for one."""
    frames = np.full((8, 96, 96, 3), 200, np.uint8)
    for number, frame in enumerate(frames[:6]):
        frame[40:52, 20 + 5 * number : 32 + 5 * number] = 20
    view, box, acquirer = View(frames[0]), Box(20, 40, 12, 12), Acquirer()
    track = Track(view, box, finish(tighten(view, box)), np.random.default_rng(0), Particles)
    for frame in frames[1:]:
        track.update(View(frame), None, None, None)
        acquirer.update(frame)
