"""The particle filter over the target's position and velocity."""

from typing import NamedTuple

import numpy as np

from tracker.appearance import P, Sighting

COUNT = 256
_CELL_AREA = (1 / 3) ** 2  # the likelihood's odds are for a target in one of the net's cells, in target sizes squared
_CELLS = 40  # ... of about this many equally likely ones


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
        self.positions = np.tile(centre, (COUNT, 1))
        self.velocities = np.zeros((COUNT, 2))
        self._manoeuvres = np.ones((COUNT, 1))
        # Mostly gentle, now and then violent.
        self._tail = np.exp(np.interp(np.arange(COUNT) / COUNT, [0, 0.6, 0.9, 1], [-0.7, 0, 0.8, P.get("tail", 2.2)]))[
            :, None
        ]

    @property
    def centre(self) -> np.ndarray:
        return self.positions.sum(0) / COUNT

    def predict(self, agility: float, expected: np.ndarray | None) -> np.ndarray:
        """Move one frame on, give or take `agility` pixels, and return the mean. `expected` replaces our own motion."""
        if expected is None:
            self.positions += self.velocities
        else:
            self.positions += expected - self.centre
        self._manoeuvres = (agility * self._rng.permutation(self._tail)) ** 2
        return self.centre

    def favourite(self, sightings: list[Sighting], span: float) -> Sighting:
        """The sighting that the posterior would favour, without committing to it."""
        if len(sightings) == 1:
            return sightings[0]
        return sightings[self._hypotheses(sightings, span)[0][1:].sum(1).argmax()]

    def _hypotheses(self, sightings: list[Sighting], span: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each sighting and particle: a weight, and the mean and variance of the particle's move."""
        # Hypothesis 0 is "hidden": a peak so broad that it says nothing.
        centres = np.array([self.centre, *(each.centre for each in sightings)])[:, None]
        noises = np.array([(1e9, 1e9), *(each.noise for each in sightings)])[:, None] ** 2
        odds = np.exp([0, *(each.odds for each in sightings)])[:, None] * (_CELLS * _CELL_AREA * span**2 / (2 * np.pi))
        surprises, spreads = centres - self.positions, noises + self._manoeuvres
        squares = surprises**2 / spreads
        weights = odds * np.exp(-0.5 * (squares[..., 0] + squares[..., 1])) / np.sqrt(spreads[..., 0] * spreads[..., 1])
        gains = self._manoeuvres / spreads
        return weights, gains * surprises, gains * noises

    def weigh(self, sightings: list[Sighting], span: float, hidden_odds: float) -> Belief:
        """Weight by the likelihood and resample. `hidden_odds` are the prior odds that the target cannot be seen."""
        weights, moves, variances = self._hypotheses(sightings, span)
        weights[0] = hidden_odds
        weights /= weights.sum()
        shares = weights.sum(1)
        best = int(shares.argmax())
        within = weights[best] / shares[best]
        centre = within @ (self.positions + moves[best])
        belief = Belief(
            sightings[best - 1] if best else None, shares[best], centre, (within @ variances[best]).mean() ** 0.5
        )

        picks = np.searchsorted(weights.cumsum(), (np.arange(COUNT) + self._rng.uniform(0, 0.999)) / COUNT)
        peaks, parents = np.divmod(picks, COUNT)
        moved = moves[peaks, parents] + np.sqrt(variances[peaks, parents]) * self._rng.standard_normal((COUNT, 2))
        self.positions = self.positions[parents] + moved
        self.velocities = (
            self.velocities[parents] * P.get("keep", 0.97) + moved * np.where(peaks, P.get("vg", 0.3), 0.05)[:, None]
        )
        return belief
