"""Fits the Thurstone prior to many ballots by online EM (Cappé and Moulines 2009).

Where most pairs are unasked EM needs many steps, and a step on a minibatch goes nearly as far as
one on all ballots. The last steps are averaged (Polyak and Juditsky 1992), which takes out most of
the minibatches' noise. So the work does not grow with the poll.
"""

from collections.abc import Sequence
from itertools import cycle, islice

import numpy as np

from askless_service.engine.fitting import thurstone_dense, thurstone_factored
from askless_service.engine.fitting.result import Fit
from askless_service.engine.fitting.thurstone import beside_pooled, comparisons, pooled_part
from askless_service.engine.inference.dense import SHORT_LIST
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.profile import Profile
from askless_service.engine.sampling import draw_voters

# A minibatch has at least so many comparisons, so many for each parameter, and so many voters.
# Fewer would leave a step's covariances close to singular.
_SMALLEST, _FOR_A_PARAMETER, _FEWEST_VOTERS = 2000, 3.5, 50
# Online EM gains nothing on fewer minibatches than this.
_FEWEST_MINIBATCHES = 3
# A fit reads about so many comparisons, in at least so many steps.
_READ, _FEWEST_STEPS = 200_000, 16
# The shares of the steps that come before a mixture is scattered, and that are averaged.
_POOLED_STEPS, _AVERAGED_STEPS = 0.1, 0.25
# With as many steps as it gets here, a larger mixture estimates real shares no better.
_MOST_COMPONENTS = 3


def are_many(profile: Profile) -> bool:
    """Whether the ballots are worth fitting online."""
    smallest = _SMALLEST if profile.size <= SHORT_LIST else _minibatch(profile.size, 1)
    enough = comparisons(profile).sum() >= _FEWEST_MINIBATCHES * smallest
    return bool(enough and len(profile) >= _FEWEST_MINIBATCHES * _FEWEST_VOTERS)


def fit_online(profile: Profile, components: int, start: Thurstone | None) -> Fit[Thurstone]:
    """As `fit_thurstone` without `finish`."""
    rng, size, count = np.random.default_rng(0), profile.size, min(components, _MOST_COMPONENTS)
    each = float(comparisons(profile) @ profile.counts) / profile.voters
    voters = max(_minibatch(size, count + (count > 1)) / each, _FEWEST_VOTERS)
    steps = max(round(_READ / (each * min(voters, profile.voters))), _FEWEST_STEPS)
    minibatches = islice(cycle(_dealt(profile, voters, steps, rng)), steps)
    improve = thurstone_dense.improve if size <= SHORT_LIST else thurstone_factored.improve
    if size > SHORT_LIST:
        prior = thurstone_factored.first_guess(profile, start, rng)
    elif start and len(start.weights) == count + (count > 1):
        prior = start
    else:
        prior = pooled_part(start, size)
        for minibatch in islice(minibatches, round(_POOLED_STEPS * steps)):
            prior = improve(prior, minibatch)[0]
        if count > 1:
            prior = beside_pooled(prior, thurstone_dense.scatter(prior, profile, count, rng))
    priors, likelihoods, last = [], [], slice(-round(_AVERAGED_STEPS * steps), None)
    for minibatch in minibatches:
        prior, likelihood = improve(prior, minibatch)
        priors.append(prior)
        likelihoods.append(likelihood)
    return Fit(_average(priors[last]), float(np.mean(likelihoods[last])), steps, False)


def _minibatch(size: int, components: int) -> float:
    """How many comparisons one should have."""
    for_each = size * components if size <= SHORT_LIST else thurstone_factored.MOST_FACTORS + 2
    return max(_FOR_A_PARAMETER * size * for_each, _SMALLEST)


def _dealt(profile: Profile, voters: float, most: int, rng: np.random.Generator) -> list[Profile]:
    """At `most` so many random parts of about so many `voters`, each standing for all."""
    rows = rng.permutation(
        draw_voters(profile.counts, round(min(profile.voters, most * voters)), rng)
    )
    parts = np.array_split(rows, max(round(len(rows) / voters), 1))
    return [profile.take(part, np.full(len(part), profile.voters / len(part))) for part in parts]


def _average(priors: Sequence[Thurstone]) -> Thurstone:
    """A short list's factors are found anew at each step, so it is covariances that average."""
    weights, means = np.mean([p.weights for p in priors], 0), np.mean([p.means for p in priors], 0)
    if priors[0].size <= SHORT_LIST:
        return Thurstone.of_covariances(weights, means, np.mean([p.covariances for p in priors], 0))
    factors = np.mean([p.factors for p in priors], 0)
    return Thurstone(weights, means, factors, np.mean([p.variances for p in priors], 0))
