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
from askless_service.engine.sampling import sample

# The usual shares of the levels count as this many voters beside the poll's own.
_PSEUDO_COUNT = 3.0
_EM_STEPS = 30
# A voter gets the level that they exceed with this chance. It is under a half, since too little
# noise makes a result too sure, and too much only too cautious.
_CHANCE_OF_MORE = 0.4
# These factors on the means make up for about one or two levels of noise. One is taken if it gains
# so many nats on a sample of so many tokens.
_SCALES, _WORTH_RESCALING, _MOST_RESCALING_TOKENS = (1.0, 0.8, 1.25, 1.55), 2.0, 8000


def fit_noise(prior: Thurstone, shares: Floats, ballots: Profile) -> tuple[Floats, Profile]:
    """Better `shares` of the fallible voters at each level, and the ballots with their levels."""
    fallible = ballots.where(ballots.fallible)
    likelihoods = _likelihoods(prior, shares, fallible)
    shares = _shares(likelihoods, fallible.counts)
    return shares, _with_levels(ballots, likelihoods * shares)


def rescaled(prior: Thurstone, ballots: Profile, rng: np.random.Generator) -> Thurstone:
    """The prior with its means as far apart as best fits, the shares of noise being free.

    More noise and a stronger shared opinion predict single answers just as less of both do, so
    fitting them in turn gets nowhere. Only how one voter's answers go together tells them apart.
    """
    if not ballots.fallible.all():
        return prior
    drawn = sample(ballots.counts, _MOST_RESCALING_TOKENS, rng, np.diff(ballots.starts))
    ballots, scores = ballots.take(drawn.rows, drawn.counts / max(drawn.unit, 1)), []
    dissenting = _under(own_prior(prior, prior.size), ballots)
    for scale in _SCALES:
        logs = np.logaddexp(_under(replace(prior, means=prior.means * scale), ballots), dissenting)
        likelihoods = np.exp(logs - logs.max(1, keepdims=True))
        mixed = np.log(likelihoods @ _shares(likelihoods, ballots.counts)) + logs.max(1)
        scores.append(ballots.counts @ mixed - _WORTH_RESCALING * (scale != 1))
    return replace(prior, means=prior.means * _SCALES[np.argmax(scores)])


def _shares(likelihoods: Floats, counts: Floats) -> Floats:
    shares = NOISE_SHARES
    for _ in range(_EM_STEPS):
        voters = shares * (counts / (likelihoods @ shares) @ likelihoods)
        shares = (voters + _PSEUDO_COUNT * NOISE_SHARES) / (counts.sum() + _PSEUDO_COUNT)
    return shares


def with_noisiness(prior: Thurstone, shares: Floats, ballots: Profile) -> Profile:
    """The ballots, each fallible one with its level."""
    fallible = ballots.where(ballots.fallible)
    return _with_levels(ballots, _likelihoods(prior, shares, fallible) * shares)


def with_usual_noisiness(shares: Floats, ballots: Profile) -> Profile:
    """The ballots, each fallible one with the level of a voter of whom nothing is known."""
    return _with_levels(ballots, shares[None])


def _with_levels(ballots: Profile, odds: Floats) -> Profile:
    odds, levels = np.cumsum(odds, axis=1), np.zeros_like(ballots.noisiness)
    levels[ballots.fallible] = np.argmax(odds >= (1 - _CHANCE_OF_MORE) * odds[:, -1:], axis=1)
    return replace(ballots, noisiness=levels)


def reliabilities(prior: Thurstone, shares: Floats, ballots: Profile) -> Floats:
    """For each ballot, read as fallible, the chance that its voter does not answer at random."""
    odds = _likelihoods(prior, shares, ballots) * shares
    return np.asarray(1 - odds[:, -1] / odds.sum(1))


def own_prior(prior: Thurstone, size: int) -> Thurstone:
    """The prior for a dissenter: opinions as strong as the others', but any at all."""
    spread = prior.means[0].var() + prior.variances[0].mean() + prior.factors[0].var(0).sum()
    return Thurstone.independent(np.zeros(size), spread)


def log_odds_of_care(prior: Thurstone, shares: Floats, tokens: Ints) -> float:
    """How much better care explains one voter's answers than a coin does: a log Bayes factor."""
    logs = _under(prior, Profile.of(prior.size, [tokens.tolist()]))
    return float(_careful(logs, shares)[0] - logs[0, -1])


def _likelihoods(prior: Thurstone, shares: Floats, ballots: Profile) -> Floats:
    """[ballot, level], up to a factor, as one of the group or a dissenter, whichever fits better.

    So disagreeing with the group never counts as noise. Only disagreeing with oneself does.
    """
    logs, own = _under(prior, ballots), _under(own_prior(prior, prior.size), ballots)
    dissents = _careful(own, shares) > _careful(logs, shares)
    logs[dissents] = own[dissents]
    return np.asarray(np.exp(logs - logs.max(1, keepdims=True)))


def _careful(logs: Floats, shares: Floats) -> Floats:
    """Each row's log likelihood, given that its level is not the last."""
    return np.asarray(
        np.logaddexp.reduce(logs[:, :-1] + np.log(shares[:-1] / shares[:-1].sum()), 1)
    )


def _under(prior: Thurstone, ballots: Profile) -> Floats:
    """Log likelihoods under the first component, which is that of all voters."""
    first = (prior.means[0], prior.factors[0], prior.variances[0])
    return _log_evidences(*first, ballots.tokens, ballots.starts)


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
