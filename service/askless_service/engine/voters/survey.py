"""What a search of each voter says of all: how noisy they are, and which terms they have."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from askless_service.engine.arrays import Bools, Floats, Ints
from askless_service.engine.voters.comparisons import Comparisons
from askless_service.engine.voters.findings import Findings
from askless_service.engine.voters.population import (
    LEVEL_SHARES,
    LEVELS,
    SLIPS,
    TERM_COUNT_SHARES,
    TERM_SIZE,
    Population,
)
from askless_service.engine.voters.search import searches

# The default shares count as so many voters, and as this part of all however many there are, so
# that a newcomer who is unlike everyone before is still recognised.
_PSEUDO_VOTERS, _UNPOOLED = 5.0, 0.05
# The default size of a term counts as so many terms.
_PSEUDO_TERMS = 2.0
# EM on shares alone is cheap, and needs many steps where each voter said little.
_STEPS = 100


class Habits(NamedTuple):
    """Each voter's chance of taking care, a level of noise, and their likeliest terms and weights.

    The fit of the camps holds these fixed, which spares it a search at every step. The level is
    drawn from its posterior (stochastic EM), since the likeliest would make all voters look alike.
    """

    reliabilities: Floats
    gains: Floats
    slips: Bools
    terms: Ints
    weights: Floats


def survey(population: Population, comparisons: Comparisons) -> tuple[Population, Habits, float]:
    """The population with new shares of levels and terms, the habits, and the log likelihood."""
    size, counts = len(comparisons), comparisons.counts
    chances = np.empty((size, len(LEVELS), len(population.term_count_shares)))
    terms, weights = (
        np.empty((size, chances.shape[2] - 1), np.int64),
        np.empty((size, population.columns)),
    )
    sums, log_likelihood = np.zeros((4, population.term_sums.shape[1])), 0.0
    for search in searches(population, comparisons):
        found, voters = Findings(search), search.rows.voters
        chances[voters] = found.chances * found.reliabilities[:, None, None]
        terms[voters], weights[voters] = search.best_terms, found.weights()
        own = found.term_sums[..., : sums.shape[1]] * found.reliabilities[:, None, None]
        sums += np.tensordot(counts[voters], np.concatenate((own, own[:, :1] ** 2), axis=1), 1)
        log_likelihood += float(counts[voters] @ found.log_evidence)
    levels, term_counts, chances = _shares(population, chances, counts)
    # A voter is no evidence for their own term: what one alone has counts for nothing.
    others = 1 - sums[3] / np.maximum(sums[0] ** 2, 1e-300)
    squares = sums[2].sum() / population.scale**2 + _PSEUDO_TERMS * TERM_SIZE**2
    population = replace(
        population,
        level_shares=levels,
        term_count_shares=term_counts,
        term_sums=sums[:3] * others.clip(0, 1),
        term_size=float(np.sqrt(squares / (sums[0].sum() + _PSEUDO_TERMS))),
    )
    reliabilities = chances.sum((1, 2))
    own = chances.sum(2) / np.maximum(reliabilities, 1e-300)[:, None]
    lots = comparisons.keys / 2.0**64
    drawn = (own.cumsum(1)[:, :-1] < lots[:, None]).sum(1)
    habits = Habits(reliabilities, 1 / LEVELS[drawn], SLIPS[drawn], terms, weights)
    return population, habits, log_likelihood


def _shares(
    population: Population, chances: Floats, counts: Floats
) -> tuple[Floats, Floats, Floats]:
    """By EM, the shares of levels and of numbers of terms, and the `chances` under them."""
    levels, terms = population.level_shares, population.term_count_shares
    random = (1 - chances.sum((1, 2))).clip(0) / levels[-1]
    likelihoods = (chances / np.outer(levels[:-1], terms)).reshape(len(chances), -1)
    usual_terms = TERM_COUNT_SHARES[: len(terms)]
    for _ in range(_STEPS):
        prior = np.outer(levels[:-1], terms)
        weights = counts / (likelihoods @ prior.ravel() + random * levels[-1])
        seen = prior * (weights @ likelihoods).reshape(prior.shape)
        levels = np.r_[seen.sum(1), levels[-1] * weights @ random] + _PSEUDO_VOTERS * LEVEL_SHARES
        terms = seen.sum(0) + _PSEUDO_VOTERS * usual_terms
        levels, terms = levels / levels.sum(), terms / terms.sum()
    levels += _UNPOOLED * (LEVEL_SHARES - levels)
    terms += _UNPOOLED * (usual_terms - terms)
    joint = likelihoods.reshape(chances.shape) * np.outer(levels[:-1], terms)
    return levels, terms, joint / (joint.sum((1, 2)) + random * levels[-1])[:, None, None]
