"""How noisy each fallible voter of a poll is, by empirical Bayes over the levels of noise."""

from dataclasses import replace

import numpy as np

from askless_service.engine.arrays import Floats, Ints, kernel
from askless_service.engine.evidence import constraints
from askless_service.engine.inference.factored import propagate
from askless_service.engine.inference.noise import log_surplus, noise_share
from askless_service.engine.inference.sites import NOISE_SHARES, NOISES, TOLERANCE
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.profile import Profile

# The usual shares of the levels count as this many voters beside the poll's own.
_PSEUDO_COUNT = 3.0
_EM_STEPS = 30
# A voter gets the level that they exceed with this chance. It is under a half, since too little
# noise makes a result too sure, and too much only too cautious.
_CHANCE_OF_MORE = 0.4


def fit_noise(prior: Thurstone, ballots: Profile) -> tuple[Floats, Profile]:
    """The share of the poll's fallible voters at each level, and the ballots with their levels."""
    fallible = ballots.where(ballots.fallible)
    likelihoods, shares = _likelihoods(prior, fallible), NOISE_SHARES
    for _ in range(_EM_STEPS):
        voters = shares * (fallible.counts / (likelihoods @ shares) @ likelihoods)
        shares = (voters + _PSEUDO_COUNT * NOISE_SHARES) / (fallible.voters + _PSEUDO_COUNT)
    return shares, _with_levels(ballots, likelihoods * shares)


def with_noisiness(prior: Thurstone, shares: Floats, ballots: Profile) -> Profile:
    """The ballots, each fallible one with its level."""
    return _with_levels(ballots, _likelihoods(prior, ballots.where(ballots.fallible)) * shares)


def with_usual_noisiness(ballots: Profile) -> Profile:
    """The ballots, each fallible one with the level of a voter of whom nothing is known."""
    return _with_levels(ballots, NOISE_SHARES[None])


def _with_levels(ballots: Profile, odds: Floats) -> Profile:
    odds, levels = np.cumsum(odds, axis=1), np.zeros_like(ballots.noisiness)
    levels[ballots.fallible] = np.argmax(odds >= (1 - _CHANCE_OF_MORE) * odds[:, -1:], axis=1)
    return replace(ballots, noisiness=levels)


def _likelihoods(prior: Thurstone, ballots: Profile) -> Floats:
    """[ballot, level], up to a factor, under the first component, which is that of all voters."""
    first = (prior.means[0], prior.factors[0], prior.variances[0])
    logs = _log_evidences(*first, ballots.tokens, ballots.starts)
    return np.asarray(np.exp(logs - logs.max(1, keepdims=True)))


@kernel
def _log_evidences(
    mean: Floats, factors: Floats, variances: Floats, tokens: Ints, starts: Ints
) -> Floats:
    found = np.zeros((len(starts) - 1, len(NOISES)))
    for row in range(len(found)):
        ballot = tokens[starts[row] : starts[row + 1]]
        compared, pairs = constraints(ballot, len(mean), True)
        own = mean[compared], factors[compared], variances[compared]
        surplus = log_surplus(ballot, len(pairs))
        # One answer says nothing of its own noise.
        for level in range(len(NOISES) if len(pairs) > 1 else 0):
            means, _, _, _, log_evidence = propagate(*own, pairs, NOISES[level], TOLERANCE)
            found[row, level] = log_evidence + surplus * noise_share(means, pairs, NOISES[level])
    return found
