"""Takes aim: finds the close contests, and how a voter's answer would bear on them."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from askless_service.engine.arrays import Floats
from askless_service.engine.fitting.result import Fit
from askless_service.engine.inference.dense import SHORT_LIST
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.profile import Profile
from askless_service.engine.targets.aim import Aim
from askless_service.engine.targets.stakes import Effect, Stakes
from askless_service.engine.targets.target import Contests, Target
from askless_service.engine.voting.counting import Count
from askless_service.engine.voting.estimate import add_unasked
from askless_service.engine.voting.fresh_fit import FreshFit
from askless_service.engine.voting.long_lists import sensitivities
from askless_service.engine.voting.rules import Rule, apply
from askless_service.engine.voting.votes import Pairwise

# On a longer list than this, Borda's slopes are measured against so many alternatives.
_YARDSTICKS = 200
# Aim as though the means might lie at least this far apart. A fit that finds a dead heat among the
# many would otherwise never give one of them the questions that could show it to be far ahead.
_LEAST_SPREAD = 0.5
# Many of a voter's open pairs are all but certain, which leaves about this share of the deviation.
_OPEN_BUT_CLEAR = 0.6
# A target is near once each lead has this share of the deviations that its confidence stands for,
# by whether it is a population's. The voters' own deviations are rougher here.
_NEAR = {True: 0.7, False: 0.4}


class Sighting(NamedTuple):
    """The aim, the fit behind it, and whether the target is `near` enough to be worth a count."""

    aim: Aim
    fit: Fit[Thurstone]
    near: bool


def take_aim(
    said: Profile, target: Target, earlier: Aim | None = None, shown: Floats | None = None
) -> Sighting:
    """The aim for ballots that compare something. An `earlier` one for the same list saves time.

    `shown` is for ballots whose normal form no longer tells how often each alternative was.
    """
    rng, size = np.random.default_rng(0), said.size
    start = (earlier.prior, earlier.noise_shares) if earlier else None
    fit = FreshFit(said, rng, quick=True, start=start)
    if target.population:
        contests, stakes = _for_population(said, target, fit, rng)
    else:
        contests = _of_voters(said, target, fit, rng)
        stakes = Stakes.of_voters(target.rule, size, contests)
    aim = Aim(
        fit.prior, stakes, said.times_shown()[0] if shown is None else shown, fit.noise_shares
    )
    needed = NormalDist().inv_cdf(target.confidence) * _NEAR[target.population]
    near = contests.z.min(initial=np.inf) >= needed
    return Sighting(aim.reindexed(np.arange(size)), fit.result, bool(near))


def expected_count(said: Profile, fit: FreshFit, rng: np.random.Generator) -> Count:
    """The pairwise wins of the estimated count."""
    count = Count(Rule.BORDA, said, estimating=True)
    if count.incomplete.any():
        add_unasked(said, count, fit, rng)
    return count


def _of_voters(said: Profile, target: Target, fit: FreshFit, rng: np.random.Generator) -> Contests:
    """The contests, with rough deviations."""
    count, voters = expected_count(said, fit, rng), said.voters
    votes = count.pairwise()
    order = np.concatenate(apply(target.rule, votes).tiers)
    a, b = target.rivals(order)
    variances = fit.means.variances(_LEAST_SPREAD)
    if target.rule is Rule.BORDA:
        rows = zip(votes.margins, count.unasked, strict=True)
        shared, own = np.array([sensitivities(*row, voters, False).sum(1) for row in rows]).T
        variances, unit = shared**2 * variances + own**2, 2 * voters * (said.size - 1)
        leads, variances = votes.net_wins[a] - votes.net_wins[b], variances[a] + variances[b]
    else:
        leads, unit = votes.margins[a, b], voters
        shared, own = sensitivities(leads, count.unasked[a, b], voters, False)
        variances = shared**2 * (variances[a] + variances[b]) + 3 * own**2
    return Contests(
        a, b, leads / unit + target.tolerance, _OPEN_BUT_CLEAR * np.sqrt(variances) / unit
    )


def _for_population(
    said: Profile, target: Target, fit: FreshFit, rng: np.random.Generator
) -> tuple[Contests, Stakes]:
    """The contests and the stakes P Jᵀ L J P.

    P is the covariance of the means, J the slope of the scores in them, and L the Laplacian of the
    contests' weights. Beyond a certain length of list, P and J are diagonal.
    """
    size, prior, borda = said.size, fit.prior, target.rule is Rule.BORDA
    chances, slopes = _against_yardsticks(prior)
    if size <= SHORT_LIST:
        # The count itself, since real voters' shares are not quite those of any Gaussian.
        margins = expected_count(said, fit, rng).pairwise().margins / said.voters
        outcome = apply(target.rule, Pairwise(margins, 1.0))
        order, scores = np.concatenate(outcome.tiers), outcome.scores / (size - 1)
    else:
        scores = chances.mean(1) if borda else prior.means[0]
        order = np.argsort(-scores, kind="stable")
    a, b = target.rivals(order)
    leads = scores[a] - scores[b]
    if not borda:
        leads = margins[a, b] if size <= SHORT_LIST else 2 * prior.probabilities(a, b) - 1
    cov = fit.means.covariance(_LEAST_SPREAD)
    own = slopes.mean(1) * (1 if borda else 2)
    if cov.ndim == 1:
        moves = own * cov
        variances = (own * moves)[a] + (own * moves)[b]
    else:
        jacobian = np.diag(own) - (slopes / size if borda and slopes.shape == cov.shape else 0)
        moves = jacobian @ cov
        of_scores = moves @ jacobian.T
        variances = of_scores[a, a] + of_scores[b, b] - 2 * of_scores[a, b]
    contests = Contests(a, b, leads + target.tolerance, np.sqrt(np.maximum(variances, 0)))
    matrix = contests.degrees(size)
    if cov.ndim == 1:
        matrix = matrix * moves**2
    else:
        laplacian = np.diag(matrix)
        laplacian[a, b] = laplacian[b, a] = -contests.weights
        matrix = moves.T @ laplacian @ moves
    return contests, Stakes.of(Effect.POPULATION, matrix)


def _against_yardsticks(prior: Thurstone) -> tuple[Floats, Floats]:
    """[a, b]: the chance that a beats b and its slope, for all b or for some of every standing."""
    means, factors, variances = prior.means[0], prior.factors[0], prior.variances[0]
    rivals = np.arange(prior.size)
    if prior.size > _YARDSTICKS:
        rivals = np.argsort(means)[np.linspace(0, prior.size - 1, _YARDSTICKS).astype(np.int64)]
    spreads = variances + np.square(factors).sum(1)
    shared = factors @ factors[rivals].T
    deviations = np.sqrt(spreads[:, None] + spreads[rivals] - 2 * shared)
    z = (means[:, None] - means[rivals]) / deviations
    return ndtr(z), np.exp(-0.5 * z * z) / (np.sqrt(2 * np.pi) * deviations)
