"""Made-up voters whose true utilities are known, for the truth matrix and the tests."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Floats, Ints


class Population(NamedTuple):
    """A row of `utilities` for each voter, in order of arrival.

    A voter with `noise` errs by Bradley–Terry on that scale. One with infinite noise clicks at
    random. Where alternatives have attributes, `values` has a row for each: six numbers from 0 to
    1, and a category from 0 to 2.
    """

    utilities: Floats
    noise: Floats
    values: Floats | None = None

    @property
    def rankings(self) -> Ints:
        return np.argsort(-self.utilities)

    def order(self, voter: int, shown: Sequence[int], rng: np.random.Generator) -> list[int]:
        """What the voter makes of these alternatives this time, best first."""
        felt = self.utilities[voter, shown] + min(self.noise[voter], 1e9) * rng.gumbel(
            size=len(shown)
        )
        return [shown[at] for at in np.argsort(-felt)]


Recipe = Callable[[np.random.Generator], Population]


def _faultless(utilities: Floats) -> Population:
    return Population(utilities, np.zeros(len(utilities)))


def long_list(rng: np.random.Generator, voters: int = 400, size: int = 100) -> Population:
    """A mild shared opinion, three tastes, and much that is each voter's own."""
    means, loadings = rng.normal(0, 0.4, size), rng.normal(0, 0.2, (3, size))
    own = rng.uniform(0.75, 1.1, size) * rng.standard_normal((voters, size))
    return _faultless(means + rng.standard_normal((voters, 3)) @ loadings + own)


def consensus(rng: np.random.Generator, voters: int = 200) -> Population:
    """Eight alternatives, on whose order nearly all agree."""
    return _faultless(rng.normal(-np.arange(8.0), 0.5, (voters, 8)))


def late_change(rng: np.random.Generator, voters: int = 300) -> Population:
    """A tenth are consensus voters. For all who come later, the fourth alternative is the best."""
    population = consensus(rng, voters)
    population.utilities[voters // 10 :, 3] += 4.5
    return population


def close_race(rng: np.random.Generator, voters: int = 150, size: int = 10) -> Population:
    """Two camps and a shared axis, around alternatives of nearly equal standing."""
    camps = rng.choice([-1, 1], (voters, 1)) * rng.normal(0, 0.5, size)
    axis = rng.standard_normal((voters, 1)) * rng.normal(0, 0.4, size)
    return _faultless(rng.normal(0, 0.08, size) + camps + axis + rng.normal(0, 0.8, camps.shape))


def judges(rng: np.random.Generator, voters: int = 20, size: int = 100) -> Population:
    """All see the same true scores and err by Bradley–Terry, but three in twenty at random."""
    noise = np.where(rng.permutation(voters) < voters * 3 // 20, np.inf, 1.0)
    return Population(np.tile(rng.normal(0, 1.7, size), (voters, 1)), noise)


def stakeholders(rng: np.random.Generator, voters: int = 60, size: int = 12) -> Population:
    """Four camps. By turns straight, bent, with a threshold, with an interaction, or random."""
    numbers, kinds = rng.random((size, 6)), rng.integers(3, size=size)
    scaled = np.sqrt(12) * (numbers - 0.5)
    features = np.column_stack((scaled, np.eye(3)[kinds]))
    weights = rng.standard_normal((4, 9))[np.arange(voters) % 4] + rng.normal(0, 0.5, (voters, 9))
    shapes = np.array([0, -2, 4, 3, 0])[:, None] * [
        np.zeros(size),
        scaled[:, 0] ** 2,
        scaled[:, 1] > 0.5,
        scaled[:, 2] * scaled[:, 3],
        np.zeros(size),
    ]
    turns = np.arange(voters) % 5
    utilities = weights @ features.T + shapes[turns]
    return Population(utilities, np.where(turns == 4, np.inf, 0), np.column_stack((numbers, kinds)))


def drawn_from(polls: Sequence[Ints], voters: int, *, level: bool = False) -> Recipe:
    """Makes electorates, each of one real poll's voters, drawn with replacement.

    If `level`, voters are drawn with the odds that leave all alternatives a tenth of their lead or
    lag in Borda score: a close race among real opinions.
    """
    utilities = [-np.argsort(rankings).astype(np.float64) for rankings in polls]
    odds = [_levelling(own - own.mean()) if level else None for own in utilities]

    def make(rng: np.random.Generator) -> Population:
        poll = rng.integers(len(polls))
        return _faultless(rng.choice(utilities[poll], voters, p=odds[poll]))

    return make


def _levelling(scores: Floats) -> Floats:
    """Exponential tilting, by Newton's method."""
    tilt = np.zeros(scores.shape[1])
    for _ in range(30):
        odds = np.exp(scores @ tilt)
        odds /= odds.sum()
        excess = odds @ scores - scores.mean(0) / 10
        tilt -= np.linalg.lstsq(np.cov(scores.T, aweights=odds), excess, rcond=1e-9)[0] / 2
    return np.asarray(odds)
