"""The population behind one group's estimated count, which borrows strength from all voters."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, logsumexp, ndtr, softmax

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.evidence import constraints
from askless_service.engine.fitting.means import SPREADS, Information, MeanPosterior, finish_means
from askless_service.engine.inference.posterior import posterior
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.profile import Profile
from askless_service.engine.voting.fresh_fit import FreshFit
from askless_service.engine.voting.information import information

# Besides differing a little on all, a group may differ much on a few alternatives, such as its own
# district's park: by about this deviation, on about so many, and on at most this share of them.
_SPECIAL_DEVIATION, _SPECIAL_ALTERNATIVES, _SPECIAL_SHARE = 1.5, 2.0, 0.1
# A group whose ballots are longer than this in all has nothing to gain from the others.
_MOST_TOKENS = 400_000
# A real group is further from a Gaussian than a whole poll is, as its members have something in
# common. Its means are taken to be this many times as uncertain.
_WIDENING = 1.25
# Before its answers are known, the chance that a group is a following: all have one favourite, as
# a party's members do. Under a lesser chance than the second it would move no interval.
_FOLLOWING, _LEAST_CHANCE = 0.2, 0.01
# A favourite leads by this many deviations of a difference, and so is first in every draw.
_LEAD = 5.0
# A ballot whose log likelihood falls by this much under a following shows that there is none.
_REFUTING = 10.0
# The odds of a following are read from at most so many ballots, over these departures of the
# favourite's mean from the whole's.
_MOST_WEIGHED, _DEPARTURES = 200, np.linspace(-2, 6, 17)


class Following(NamedTuple):
    """The `chance` that all of a group have one favourite, and the `fit` if they do."""

    chance: float
    fit: FreshFit


class GroupFit(FreshFit):
    """A fit of the group's own ballots, whose means are drawn toward those of the `whole`.

    How far is for the group's own ballots to say, so it does not depend on the other groups.
    """

    def __init__(self, said: Profile, whole: FreshFit, rng: np.random.Generator) -> None:
        super().__init__(said, rng, start=(whole.prior, whole.noise_shares))
        if said.length <= _MOST_TOKENS:
            inform = partial(information, ballots=self.with_noisiness(said))
            self.prior, self.means = finish_means(self.prior, inform, partial(_AboutWhole, whole))

    def errors(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        means, covariance = super().errors(count, rng)
        return _WIDENING * means, covariance

    def following(self, said: Profile) -> Following | None:
        """The group as a following of its leading alternative, unless that is unlikely.

        Answers bound a mean that never loses only from below, which Laplace's approximation
        misses. So this is a Bayes factor, by quadrature over that mean with EP's likelihoods.
        """
        if not isinstance(self.means, _AboutWhole):
            return None
        prior, ballots = self.prior, self.with_noisiness(said)
        means = prior.weights @ prior.means
        leader = int(means.argmax())
        variance = (prior.variances + np.square(prior.factors).sum(2)).max()
        behind = (prior.means.max(1) - prior.means[:, leader]).max()
        led = _lifted(prior, leader, behind + _LEAD * 2 * np.sqrt(variance))
        likelihoods = zip(
            _log_likelihoods(prior, ballots), _log_likelihoods(led, ballots), strict=True
        )
        if any(usual - own > _REFUTING for usual, own in likelihoods):
            return None

        def log_likelihood(model: Thurstone) -> float:
            logs = list(islice(_log_likelihoods(model, ballots), _MOST_WEIGHED))
            return float(ballots.counts[: len(logs)] @ logs)

        lifts = self.means.centre[leader] + _DEPARTURES - (means[leader] - means.mean())
        logs = [log_likelihood(_lifted(prior, leader, lift)) for lift in lifts]
        log_factor = log_likelihood(led) - logsumexp(logs, b=self.means.departures())
        if (chance := float(expit(log_factor + logit(_FOLLOWING / prior.size)))) < _LEAST_CHANCE:
            return None
        fit = copy(self)
        fit.prior, fit.favourite = led, leader
        return Following(chance, fit)


def _lifted(prior: Thurstone, alternative: int, lift: float) -> Thurstone:
    return replace(prior, means=prior.means + lift * (np.arange(prior.size) == alternative))


def _log_likelihoods(prior: Thurstone, ballots: Profile) -> Iterator[float]:
    for row, noise in enumerate(ballots.noises):
        compared, pairs = constraints(ballots.ballot(row), prior.size, ballots.fallible[row])
        yield posterior(prior, compared[pairs], noise).log_evidence


class _AboutWhole(MeanPosterior):
    """The means, as the whole's plus N(0, spread² I) plus a spike and slab for each alternative.

    The slabs are taken as independent given the spread, as they are if the curvature is diagonal.
    Arrays are [spread, alternative or axis].
    """

    def __init__(self, whole: FreshFit, own: Information, at: Floats) -> None:
        centre, curvature = whole.prior.weights @ whole.prior.means, own.mean
        centre -= centre.mean()
        super().__init__(own, at - centre)
        # The share of any move of the prior's centre that the posterior follows.
        self._whole, self._kept = whole, self._variances / SPREADS[:, None] ** 2
        pulls = curvature.from_axes(self._centres / SPREADS[:, None] ** 2)
        precisions = curvature.values * self._kept
        if curvature.axes is not None:
            precisions = precisions @ np.square(curvature.axes.T)
        self._slab_variances = 1 / (precisions + _SPECIAL_DEVIATION**-2)
        self._slab_means = pulls * self._slab_variances
        log_odds = pulls * self._slab_means + np.log(self._slab_variances / _SPECIAL_DEVIATION**2)
        self.centre, self._slab_share = centre, min(_SPECIAL_ALTERNATIVES / len(at), _SPECIAL_SHARE)
        log_odds = log_odds / 2 + logit(self._slab_share)
        self._special = expit(log_odds)
        self._shares = softmax(self._log_shares + np.logaddexp(log_odds, 0).sum(1))
        slabs = self._kept * curvature.to_axes(self._special * self._slab_means)
        self._expected = self._shares @ (self._centres + slabs)
        self.mean = centre + curvature.from_axes(self._expected)

    def departures(self) -> Floats:
        """For each of _DEPARTURES, the chance that it is nearest to an unseen alternative's."""
        edges = np.concatenate(([-np.inf], (_DEPARTURES[1:] + _DEPARTURES[:-1]) / 2, [np.inf]))
        spike, slab = (
            self._shares @ np.diff(ndtr(edges / np.hypot(SPREADS, extra)[:, None]))
            for extra in (0, _SPECIAL_DEVIATION)
        )
        return np.asarray(spike + self._slab_share * (slab - spike))

    def _centres_at(self, spreads: Ints, rng: np.random.Generator) -> Floats:
        """With drawn slabs, and with errors of the whole's means, which are alike in all groups."""
        lots = rng.random((len(spreads), len(self.mean))) < self._special[spreads]
        slabs = rng.normal(self._slab_means[spreads], np.sqrt(self._slab_variances[spreads]))
        moves = lots * slabs + self._whole.errors(len(spreads), np.random.default_rng(0))[0]
        moves = self._kept[spreads] * self.information.mean.to_axes(moves)
        return np.asarray(self._centres[spreads] + moves)
