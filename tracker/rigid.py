"""How far the target's cut-out can be trusted, and when to cut a new one."""

import math

import numpy as np

from tracker.appearance import Sighting, Survey
from tracker.matte import Fit, Matte
from tracker.view import View

# Misfits: shares of the target's contrast that the cut-out leaves unexplained.
_RIGID = 0.03
_EXACT = 0.05
_USELESS = 0.35
_NEVER_FITS = 0.2
_STEADY = 0.01
_FLAWLESS = 0.001  # what fits so well has not turned, whatever the net makes of its outline
_WORN = 0.8  # misfits, summed over the frames that were learned from
_MOST_CREDIT = 20


class RigidModel:
    """A rigid target is placed by its cut-out alone. One that changes shape is only steadied by it."""

    def __init__(self, view: View, centre: np.ndarray, size: np.ndarray, point: np.ndarray, survey: Survey) -> None:
        self._matte = Matte(view, centre, size, point, survey.mask)
        self._usual_misfit, self._frames = _NEVER_FITS, 0
        self._failures = 0  # in a row, while the net saw the target
        self._wear = 0.0  # how much the cut-out has had to change since it was selected
        self.turned = 0.0  # radians in the picture, at most, since it was cut out
        self._tries = 0
        self._pulled = 0.0  # one sigma of the moves that the net has lately given the point
        self._credit = 0  # frames for which a record of exact fits outlasts bad ones, as it slides behind something
        self.locked = False  # rigid, and fitted exactly in the last frame

    @property
    def proven(self) -> bool:
        return self._usual_misfit < _RIGID or self._credit > 0

    @property
    def worn(self) -> bool:
        """A cut-out that keeps changing can creep on to the backdrop, so the net must agree with it."""
        return self._wear > _WORN

    @property
    def trusted(self) -> bool:
        """Whether the cut-out's word counts for more than the net's."""
        return self.proven and not self.worn and self._usual_misfit < 0.8 * _STEADY

    @property
    def unchanging(self) -> bool:
        return self.trusted and self._usual_misfit < _STEADY / 2

    def exact(self, fit: Fit | None) -> bool:
        return fit is not None and self.proven and fit.misfit < _EXACT

    def fit(self, view: View, start: np.ndarray, size: np.ndarray) -> Fit | None:
        """None unless the cut-out fits near `start`."""
        # After a failure the target may have turned unseen.
        turn = 0.0 if self.locked or not self.proven else (0, 0, 0.4, -0.4, 0, 0.8, -0.8)[self._tries % 7]
        fit = self._matte.fit(view, start, turn, rounds=3 if self.proven else 1)
        near = np.abs((fit.centre - start) / (size + 4)).max() < 0.25
        if self.exact(fit) or (near and fit.misfit < _USELESS):
            self._tries = 0
            return fit
        self._tries += 1
        return None

    def sighting(self, fit: Fit, size: np.ndarray, odds: float) -> Sighting:
        """`fit` as a peak of the likelihood, where the net gave `odds`."""
        # What is newly unexplained is most likely cover sliding over one side, which pushes the centre to the other.
        unexplained = 0.1 * fit.misfit + 0.7 * max(fit.misfit - 2 * self._usual_misfit, 0)
        noise = math.hypot(fit.noise, 0.01, self._pulled, unexplained * math.sqrt(size[0] * size[1]))
        return Sighting(
            fit.centre, np.full(2, noise), size, 1.0, max(odds, 8 - 20 * fit.misfit) if self.trusted else odds
        )

    def partly_covered(self, fit: Fit | None) -> bool:
        """Whether a rigid target has, for now, stopped looking like itself."""
        return self.trusted and (fit is None or fit.misfit > 3 * self._usual_misfit + _RIGID)

    def accept(self, fit: Fit) -> float:
        """Learn from the fit that placed the target. Returns how much the target has grown."""
        growth = 1.0
        if not self.partly_covered(fit):
            growth = fit.scale / self._matte.scale
            self._matte.follow(fit)
            self.turned = max(self.turned, abs(fit.angle))
            self._wear += max(min(fit.misfit, 2 * self._usual_misfit) - _STEADY / 2, 0)
            self._matte.learn(fit, min(self._usual_misfit, 0.2) if self._frames else 0)
        self._note(fit.misfit)
        self._failures, self.locked = 0, self.exact(fit)
        return growth if self.trusted else 1.0  # a changing shape is poor evidence of size

    def fail(self) -> None:
        """The net placed the target, and the cut-out did not."""
        self._note(_NEVER_FITS)
        self._failures, self.locked = self._failures + 1, False

    def doubt(self) -> None:
        """The cut-out has been shown to be wrong."""
        self._usual_misfit, self._credit = _NEVER_FITS, 0

    def sets_off(self) -> None:
        """Any cut-out fits what stands in the scenery, so it has its record to earn yet."""
        self._credit = 0

    def outgrown(self) -> None:
        """The target's outline has moved away from the cut-out, as happens when it turns in depth."""
        self._wear = math.inf if self._usual_misfit > _FLAWLESS else self._wear

    def _note(self, misfit: float) -> None:
        self._frames += 1
        self._credit = min(self._credit + 1, _MOST_CREDIT) if misfit < _STEADY else max(self._credit - 1, 0)
        rate = max(1 / self._frames, 0.1) if misfit < _RIGID or not self._credit else 0
        self._usual_misfit += rate * (min(misfit, _NEVER_FITS) - self._usual_misfit)

    @property
    def slack(self) -> float:
        """0..1: how readily the cut-out's point gives way to the net's. A changing cut-out drifts."""
        least = 0.1 * self.worn
        return 0.0 if self._frames < 5 else min(max(10 * (self._usual_misfit - _STEADY), least), 0.8)

    def magnify(self, factor: float) -> None:
        self._matte.scale *= factor

    def move_point(self, by: np.ndarray) -> None:
        self._matte.move_point(by)
        self._pulled = math.sqrt(0.7 * self._pulled**2 + 0.15 * by @ by)

    @property
    def stale(self) -> bool:
        resized = not 0.35 < self._matte.scale / self._matte.first_scale < 3.5
        return resized or (not self.proven and self._failures > 4)

    def recut(self, view: View, centre: np.ndarray, size: np.ndarray, point: np.ndarray, survey: Survey) -> None:
        self._wear = self._wear if self.proven else math.inf
        self._matte, self._failures = Matte(view, centre, size, point, survey.mask), 0
