"""How often 90% intervals hold the true scores of voters who err.

python -m benchmarks.noisy_intervals [--seed N] [--runs N]. The truth is the vote of the orders that
they would give without noise.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from askless_service.engine.arrays import Ints
from askless_service.engine.voting.rules import Rule, elect
from askless_service.engine.voting.tally import tally
from benchmarks import populations, tables
from benchmarks.populations import Population
from benchmarks.tally import in_pairs
from benchmarks.targets import mean_and_error

# As under `tolerate_mistakes`, every sixth question is an earlier one again.
_CHECKS_APART, _SLIPS = 6, 0.02
# Voters, questions for each, and alternatives.
_SHAPES = (20, 30, 10), (20, 100, 100), (300, 12, 10), (3000, 12, 10), (3000, 30, 10)


def _panel(rng: np.random.Generator, voters: int, size: int) -> Population:
    judges = populations.judges(rng, voters, size)
    return judges._replace(utilities=rng.normal(judges.utilities, 0.8))


def _tastes(*noises: float) -> Callable[[np.random.Generator, int, int], Population]:
    def make(rng: np.random.Generator, voters: int, size: int) -> Population:
        people = populations.long_list(rng, voters, size)
        return people._replace(noise=rng.choice(noises, voters))

    return make


WORLDS = {
    "Judges": populations.judges,
    "Judges who differ a little": _panel,
    "Tastes, and noise of 1": _tastes(1.0),
    "Tastes, and noise of 0 to 1.2": _tastes(0.0, 0.0, 0.3, 0.6, 1.2),
}


def noisy_answers(people: Population, questions: int, rng: np.random.Generator) -> Ints:
    """[voter, question] is (chosen, passed over), for random pairs."""
    voters, size = people.utilities.shape
    firsts = rng.integers(size, size=(voters, questions))
    pairs = np.stack((firsts, (firsts + rng.integers(1, size, firsts.shape)) % size), axis=2)
    checks = np.arange(_CHECKS_APART - 1, questions, _CHECKS_APART)
    pairs[:, checks] = pairs[:, checks - 4]
    felt = np.take_along_axis(people.utilities[:, None], pairs, axis=2)
    felt += np.minimum(people.noise, 1e9)[:, None, None] * rng.gumbel(size=felt.shape)
    turned = (felt[..., 0] < felt[..., 1]) ^ (rng.random(firsts.shape) < _SLIPS)
    return np.where(turned[..., None], pairs[..., ::-1], pairs)


def _held(people: Population, questions: int, rng: np.random.Generator) -> tuple[float, float]:
    """The per cent of Borda scores within their intervals, and those intervals' width in points."""
    voters, size = people.utilities.shape
    ballots = in_pairs(size, noisy_answers(people, questions, rng))
    ballots = replace(ballots, fallible=np.ones(voters, np.bool_))
    low, high, *_ = tally(Rule.BORDA, ballots, ballots).standings
    truth = elect(Rule.BORDA, people.rankings, np.ones(voters)).scores
    inside = (low - 1e-6 <= truth) & (truth <= high + 1e-6)
    return 100 * inside.mean(), 100 * (high - low).mean() / voters / (size - 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=20)
    given = parser.parse_args()
    shapes = [f"{voters:,} × {questions} of {size}" for voters, questions, size in _SHAPES]
    tables.heading("Per cent held, and the width in points", ["Voters", *shapes])
    for name, world in WORLDS.items():
        cells = []
        for voters, questions, size in _SHAPES:
            rngs = map(np.random.default_rng, range(given.seed, given.seed + given.runs))
            held, widths = np.array([_held(world(r, voters, size), questions, r) for r in rngs]).T
            cells.append(f"{mean_and_error(held, 0)} ({widths.mean():.0f})")
        tables.row(name, *cells)


if __name__ == "__main__":
    main()
