"""The population behind one group's estimated count, which borrows strength from all voters."""

from functools import partial

import numpy as np
from scipy.special import expit, logit, softmax

from askless_service.engine.arrays import Floats, Ints
from askless_service.engine.fitting.means import SPREADS, Information, MeanPosterior, finish_means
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


class GroupFit(FreshFit):
    """A fit of the group's own ballots, whose means are drawn toward those of the `whole`.

    How far is for the group's own ballots to say, so it does not depend on the other groups.
    """

    # Its members have something in common.
    chance_of_following = 0.2

    def __init__(self, said: Profile, whole: FreshFit, rng: np.random.Generator) -> None:
        super().__init__(said, rng, start=(whole.prior, whole.noise_shares))
        if said.length <= _MOST_TOKENS:
            inform = partial(information, ballots=self.with_noisiness(said))
            self.prior, self.means = finish_means(self.prior, inform, partial(_AboutWhole, whole))

    def errors(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        means, covariance = super().errors(count, rng)
        return _WIDENING * means, covariance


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

    def departures(self, grid: Floats, extra: float = 0.0) -> Floats:
        spike, slab = super().departures(grid), super().departures(grid, _SPECIAL_DEVIATION)
        return np.asarray(spike + self._slab_share * (slab - spike))

    def _centres_at(self, spreads: Ints, rng: np.random.Generator) -> Floats:
        """With drawn slabs, and with errors of the whole's means, which are alike in all groups."""
        lots = rng.random((len(spreads), len(self.mean))) < self._special[spreads]
        slabs = rng.normal(self._slab_means[spreads], np.sqrt(self._slab_variances[spreads]))
        moves = lots * slabs + self._whole.errors(len(spreads), np.random.default_rng(0))[0]
        moves = self._kept[spreads] * self.information.mean.to_axes(moves)
        return np.asarray(self._centres[spreads] + moves)
