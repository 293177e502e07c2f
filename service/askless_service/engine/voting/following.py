"""Whether voters are a following: all have one favourite, as a party's members do.

Answers bound a mean that never loses only from below, which Laplace's approximation misses. So
this is a Bayes factor, by quadrature over that mean with EP's likelihoods.
"""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from itertools import accumulate, islice
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, logsumexp

from askless_service.engine.evidence import constraints
from askless_service.engine.inference.posterior import posterior
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.profile import Profile
from askless_service.engine.voting.fresh_fit import FreshFit

# Under this chance, a following would move no interval.
_LEAST_CHANCE = 0.01
# A favourite leads by this many deviations of a difference, and so is first in every draw.
_LEAD = 5.0
# Ballots whose log likelihood falls by this much under a following show that there is none.
_REFUTING = 10.0
# The odds are read from at most so many ballots, over these departures of the favourite's mean from
# what is expected of it.
_MOST_WEIGHED, _DEPARTURES = 200, np.linspace(-2, 6, 17)
# With more distinct ballots, the fit itself leaves a following's favourite hardly a pair to lose.
_MOST_BALLOTS = 2000


class Following(NamedTuple):
    """The `chance` that all have one favourite, and the `fit` if they do."""

    chance: float
    fit: FreshFit


def following(fit: FreshFit, said: Profile) -> Following | None:
    """The voters as a following of their leading alternative, unless that is unlikely."""
    if len(said) > _MOST_BALLOTS:
        return None
    prior, ballots = fit.prior, fit.with_noisiness(said)
    means = prior.weights @ prior.means
    leader = int(means.argmax())
    variance = (prior.variances + np.square(prior.factors).sum(2)).max()
    behind = (prior.means.max(1) - prior.means[:, leader]).max()
    led = _lifted(prior, leader, behind + _LEAD * 2 * np.sqrt(variance))
    pairs = zip(_log_likelihoods(prior, ballots), _log_likelihoods(led, ballots), strict=True)
    losses = accumulate((usual - own for usual, own in pairs), lambda run, one: max(run, 0) + one)
    if any(loss > _REFUTING for loss in losses):
        return None

    def log_likelihood(model: Thurstone) -> float:
        logs = list(islice(_log_likelihoods(model, ballots), _MOST_WEIGHED))
        return float(ballots.counts[: len(logs)] @ logs)

    lifts = fit.means.centre[leader] + _DEPARTURES - (means[leader] - means.mean())
    logs = [log_likelihood(_lifted(prior, leader, lift)) for lift in lifts]
    log_factor = log_likelihood(led) - logsumexp(logs, b=fit.means.departures(_DEPARTURES))
    chance = float(expit(log_factor + logit(fit.chance_of_following / prior.size)))
    if chance < _LEAST_CHANCE:
        return None
    fit = copy(fit)
    fit.prior, fit.favourite = led, leader
    return Following(chance, fit)


def _lifted(prior: Thurstone, alternative: int, lift: float) -> Thurstone:
    return replace(prior, means=prior.means + lift * (np.arange(prior.size) == alternative))


def _log_likelihoods(prior: Thurstone, ballots: Profile) -> Iterator[float]:
    for row, noise in enumerate(ballots.noises):
        compared, pairs = constraints(ballots.ballot(row), prior.size, ballots.fallible[row])
        yield posterior(prior, compared[pairs], noise).log_evidence
