"""The particle filter over the target's position and velocity."""

from typing import NamedTuple

import numpy as np

from tracker.appearance import Sighting

COUNT = 256
_ODDS_AREA = 4.4  # the net's odds are for a target anywhere in this area, in target sizes squared
# Multiples of the usual manoeuvre, by quantile: mostly gentle, now and then violent.
_MANOEUVRES = np.exp(np.interp(np.arange(COUNT) / COUNT, [0, 0.6, 0.9, 1], [-0.7, 0, 0.8, 2.2]))


class Belief(NamedTuple):
    """The posterior within its heaviest mode."""

    sighting: Sighting | None  # None: the target is most likely not in view
    share: float  # of the whole posterior
    centre: np.ndarray
    noise: float


class Particles:
    """Each particle is a position and a velocity, and draws its own manoeuvre for every frame.

    The likelihood is a sum of Gaussian peaks, so particles are moved by the optimal proposal (Doucet, Godsill and
    Andrieu, 2000): none is wasted however sharp a peak is, and the posterior mean has next to no sampling noise.
    """

    def __init__(self, centre: np.ndarray, rng: np.random.Generator) -> None:
        self._rng = rng
        self.restart(centre)

    def restart(self, centre: np.ndarray) -> None:
        self.positions = np.repeat(centre[:, None], COUNT, 1)
        self.velocities = np.zeros((2, COUNT))
        self._variances = _MANOEUVRES**2

    @property
    def centre(self) -> np.ndarray:
        return self.positions.sum(1) / COUNT

    @property
    def velocity(self) -> np.ndarray:
        return self.velocities.sum(1) / COUNT

    def steer(self, centre: np.ndarray, velocity: np.ndarray) -> None:
        """Move the whole cloud to this mean state."""
        self.positions += (centre - self.centre)[:, None]
        self.velocities += (velocity - self.velocity)[:, None]

    def predict(self, agility: float, expected: np.ndarray | None = None) -> np.ndarray:
        """Move one frame on, give or take `agility` pixels, and return the mean. `expected` replaces our own motion."""
        self.positions += self.velocities if expected is None else (expected - self.centre)[:, None]
        self._variances = (agility * self._rng.permutation(_MANOEUVRES)) ** 2
        return self.centre

    def favourite(self, sightings: list[Sighting], span: float) -> Sighting:
        """The sighting that the posterior would favour, without committing to it."""
        if len(sightings) == 1:
            return sightings[0]
        return sightings[self._hypotheses(sightings, span)[0][1:].sum(1).argmax()]

    def weigh(self, sightings: list[Sighting], span: float, hidden_odds: float) -> Belief:
        """Weight by the likelihood and resample. `hidden_odds` are the prior odds that the target cannot be seen."""
        weights, moves, variances = self._hypotheses(sightings, span)
        weights[0] = hidden_odds
        weights /= weights.sum()
        shares = weights.sum(1)
        best = int(shares.argmax())
        within = weights[best] / shares[best]
        centre = (self.positions + moves[:, best]) @ within
        noise = ((variances[:, best] @ within).sum() / 2) ** 0.5

        picks = np.searchsorted(weights.cumsum(), (np.arange(COUNT) + 0.999 * self._rng.random()) / COUNT)
        parents = picks % COUNT
        scatter = np.sqrt(variances.reshape(2, -1).take(picks, 1)) * self._rng.standard_normal((2, COUNT))
        moved = moves.reshape(2, -1).take(picks, 1) + scatter
        self.positions = self.positions.take(parents, 1) + moved
        lasting = np.where(picks < COUNT, 0.05, 0.1)  # the share of a manoeuvre that stays as velocity
        self.velocities = self.velocities.take(parents, 1) * 0.99 + moved * lasting
        return Belief(sightings[best - 1] if best else None, float(shares[best]), centre, float(noise))

    def _hypotheses(self, sightings: list[Sighting], span: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each sighting and particle: a weight, and per axis the mean and variance of the particle's move."""
        # Hypothesis 0 is "hidden": a peak so broad that it says nothing.
        peaks = np.array([(0, 0, 1e12, 1e12, 0), *((*each.centre, *each.noise, each.odds) for each in sightings)])
        columns = peaks.T[..., None]
        surprises, noises = columns[:2] - self.positions[:, None], columns[2:4] ** 2
        spreads = noises + self._variances
        squares = surprises**2 / spreads
        weights = np.exp(columns[4] - (squares[0] + squares[1]) / 2) / np.sqrt(spreads[0] * spreads[1])
        gains = self._variances / spreads
        return weights * (_ODDS_AREA * span**2 / (2 * np.pi)), gains * surprises, gains * noises
