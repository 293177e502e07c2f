"""How noisy each fallible voter of a poll is, by empirical Bayes over the levels of noise."""

from dataclasses import replace

import numpy as np

from askless_service.engine.arrays import Floats, Ints, kernel
from askless_service.engine.evidence import constraints
from askless_service.engine.inference.factored import propagate
from askless_service.engine.inference.noise import log_surplus, noise_share
from askless_service.engine.inference.posterior import posterior
from askless_service.engine.inference.sites import NOISE_SHARES, NOISES, TRUSTED
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.profile import Profile
from askless_service.engine.sampling import sample

# Pseudo-counts of voters at each level, for three kinds of poll: people with tastes of their own,
# noisy ones, and judges who differ in little but their noise. Any kind may have random clickers.
_KINDS = np.array(
    [
        3 * NOISE_SHARES + [0, 0, 0, 0, 0, 0.1],
        [0.5, 0.5, 2.0, 12.0, 3.0, 1.0],
        [0.1, 0.1, 0.2, 1.0, 16.6, 1.0],
    ]
)
_LOG_ODDS_OF_KINDS = np.array([0.0, -2.0, -2.0])
_MOST_TOKENS_FOR_KIND = 8000
_EM_STEPS = 30
# EP's evidence settles before its means do. Further sweeps move a level's chance by under 0.01.
_TOLERANCE = 0.5
# With noise of this many times the variance of opinions, under two repeats in three agree.
_AS_GOOD_AS_RANDOM = 2.0
# A voter gets the level that they exceed with this chance. It is under a half, since too little
# noise makes a result too sure, and too much only too cautious.
_CHANCE_OF_MORE = 0.4
# Shares of the fitted variance of opinions that may be real. The last stands for none.
_DIFFERENCES = np.array([1.0, 0.7, 0.5, 0.3, 0.15, 0.03])
# A fall in log likelihood that rejects one, and what real errors, which are not normal, add to it
# for each answer that the common opinion explains.
_REJECTING, _MISFIT = 2.0, 0.04


def fit_noise(
    prior: Thurstone, ballots: Profile, rng: np.random.Generator
) -> tuple[Thurstone, Floats, Profile]:
    """The prior rescaled, the shares of the levels among fallible voters, and each one's level."""
    prior, usual = _kind_of_poll(prior, ballots, rng)
    fallible = ballots.where(ballots.fallible)
    likelihoods = _likelihoods(prior, usual / usual.sum(), fallible)
    shares = _shares(likelihoods, fallible.counts, usual)
    return prior, shares, _with_levels(ballots, likelihoods * shares)


def _kind_of_poll(
    prior: Thurstone, ballots: Profile, rng: np.random.Generator
) -> tuple[Thurstone, Floats]:
    """The prior with its means scaled to suit the row of _KINDS that fits best, and that row.

    More noise and a stronger shared opinion predict single answers just as less of both do, so
    fitting them in turn gets nowhere. Only how one voter's answers go together tells them apart.
    """
    if not ballots.fallible.all():
        return prior, _KINDS[0]
    ballots = _few_of(ballots, rng)
    dissenting, scores = _under(own_prior(prior, prior.size), ballots), []
    careful = ballots.counts * (ballots.noisiness < len(NOISES) - 1) + 1e-9
    scales = np.average(_clarity(ballots.noises), weights=careful) / (
        _KINDS[:, :-1] @ _clarity(NOISES[:-1]) / _KINDS[:, :-1].sum(1)
    )
    for scale, usual in zip(scales, _KINDS, strict=True):
        logs = np.logaddexp(_under(replace(prior, means=prior.means * scale), ballots), dissenting)
        scores.append(ballots.counts @ np.logaddexp.reduce(logs + np.log(usual / usual.sum()), 1))
    best = np.argmax(scores + _LOG_ODDS_OF_KINDS)
    return replace(prior, means=prior.means * scales[best]), _KINDS[best]


def hidden_agreement(prior: Thurstone, shares: Floats, ballots: Profile) -> float:
    """How far the voters may really be from the fit toward unanimity, from 0 to 1.

    Where most are at the highest level of noise short of random, a fit takes any more noise for
    difference of opinion. This is the least such difference that a profile likelihood allows.
    """
    fallible = ballots.where(ballots.fallible)
    if 2 * fallible.voters <= ballots.voters or 2 * shares[-2] < shares[:-1].sum():
        return 0.0
    prior, ballots = _as_one(prior), _few_of(fallible, np.random.default_rng(0))
    # These leave the odds of a single answer as they are.
    scales = np.sqrt((2 * _DIFFERENCES + NOISES[-2]) / (2 + NOISES[-2]))
    logs = np.zeros(len(scales))
    for at, (scale, left) in enumerate(zip(scales, _DIFFERENCES, strict=True)):
        arrays = prior.means * scale, prior.factors * np.sqrt(left), prior.variances * left
        under = _under(Thurstone(prior.weights, *arrays), ballots)
        logs[at] = ballots.counts @ np.logaddexp.reduce(under + np.log(shares), 1)
    common, answers = prior.means.var(), ballots.counts @ np.diff(ballots.starts) / 2
    misfit = _MISFIT * answers * common / (common + 1 + NOISES[-2] / 2)
    least = np.flatnonzero(logs >= logs.max() - _REJECTING - misfit)[-1]
    # The deviation of Borda shares, up to a factor, if the means are normal.
    spreads = np.sqrt(np.arcsin(0.5 / (1 + _DIFFERENCES / (common * scales**2 + 1e-9))))
    return float((spreads[least] - spreads[0]) / (spreads[-1] - spreads[0]))


def _few_of(ballots: Profile, rng: np.random.Generator) -> Profile:
    """A sample that weighs no more than itself."""
    drawn = sample(ballots.counts, _MOST_TOKENS_FOR_KIND, rng, np.diff(ballots.starts))
    return ballots.take(drawn.rows, drawn.counts / max(drawn.unit, 1))


def _clarity(noises: Floats) -> Floats:
    """One over the deviation of a difference between two utilities, as a voter feels it."""
    return np.asarray((2 + noises) ** -0.5)


def _shares(likelihoods: Floats, counts: Floats, usual: Floats) -> Floats:
    shares = usual / usual.sum()
    for _ in range(_EM_STEPS):
        voters = shares * (counts / (likelihoods @ shares) @ likelihoods)
        shares = (voters + usual) / (counts.sum() + usual.sum())
    return np.asarray(shares)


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
    careless = min(_AS_GOOD_AS_RANDOM * own_prior(prior, 1).variances.item(), NOISES[-2]) < NOISES
    return np.asarray(1 - odds[:, careless].sum(1) / odds.sum(1))


def own_prior(prior: Thurstone, size: int) -> Thurstone:
    """The prior for a dissenter: opinions as strong as the others', but any at all."""
    prior = _as_one(prior)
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
    """[ballot, level]: log likelihoods under the Gaussian of all voters."""
    one = _as_one(prior)
    return _log_evidences(
        one.means[0], one.factors[0], one.variances[0], ballots.tokens, ballots.starts
    )


def _as_one(prior: Thurstone) -> Thurstone:
    """One Gaussian for all voters. Any one component may be a camp's, or the random clickers'."""
    if len(prior.weights) == 1:
        return prior
    return Thurstone.matching(posterior(prior, np.zeros((0, 2), np.int64), TRUSTED))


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
            means, _, _, _, log_evidence = propagate(*own, pairs, NOISES[level], _TOLERANCE)
            found[row, level] = log_evidence + surplus * noise_share(means, pairs, NOISES[level])
    return found
