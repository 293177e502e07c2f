"""The population behind an estimated count, and how far it may be off."""

from dataclasses import replace

import numpy as np

from askless_service.engine.arrays import Floats
from askless_service.engine.fitting import thurstone_dense
from askless_service.engine.fitting.noisiness import noise_shares, with_noisiness
from askless_service.engine.fitting.thurstone import components_for, fit_thurstone
from askless_service.engine.inference.dense import SHORT_LIST
from askless_service.engine.inference.sites import NOISE_SHARES
from askless_service.engine.priors.thurstone import Thurstone
from askless_service.engine.priors.uniform import log2_factorial
from askless_service.engine.profile import Profile
from askless_service.engine.statements import LINK_MASK, SKIP
from askless_service.engine.voting import sampling
from askless_service.engine.voting.information import Information, information

# The fit reads a sample of about this many tokens.
_MOST_TOKENS, _FEWEST_BALLOTS = 800_000, 200
# On a short list a step of EM costs about tokens × m² for each component. Past the first amount
# the prior is one Gaussian. The second is for the steps that follow the ordinary fit.
_MOST_WORK_FOR_MIXTURE, _FURTHER_WORK, _FURTHER_STEPS = 120e6, 400e6, 25
_NOISE_ROUNDS = 3
# Newton steps on the means end once one moves none by more than this, and none moves further.
_NEWTON_STEPS, _SMALL_STEP, _LONGEST_STEP = 5, 0.03, 1.0
# How far alternatives' mean utilities may lie apart, as a deviation, and the log odds of each:
# log-normal about 0.25, from a dead heat to a near-unanimous order.
_SPREADS = np.geomspace(0.02, 10, 28)
_LOG_SPREAD_ODDS = -0.5 * (np.log(_SPREADS / 0.25) / 1.3) ** 2
# Real voters are no Gaussian mixture. However many answer, a mean utility stays this uncertain.
_MISFIT = 0.03
# Before any ballot, the errors of one entry and of a whole row of the whitened covariance.
_ENTRY_ERROR, _ROW_ERROR = 0.3, 1.0


class FreshFit:
    """A Thurstone prior fitted from cold, so that the ballots alone decide it.

    EM crawls where most pairs are unasked, so Newton steps finish the means. Their own prior is
    hierarchical: where the ballots cannot tell a close race from a dead heat, neither is assumed.
    The errors are those of Laplace's approximation.
    """

    def __init__(self, said: Profile, rng: np.random.Generator) -> None:
        most = max(_MOST_TOKENS * len(said) // said.length, _FEWEST_BALLOTS)
        ballots, worth = sampling.of_ballots(said, most, rng)
        ballots = replace(ballots, counts=ballots.counts * worth / ballots.voters).merged()
        self.prior, self._noise_shares = _fit(ballots), NOISE_SHARES
        # A fit takes noise for difference of opinion until it is told of it, and the reverse.
        for _ in range(_NOISE_ROUNDS if ballots.fallible.any() else 0):
            self._noise_shares, before = noise_shares(self.prior, ballots), ballots.noisiness
            ballots = self.with_noisiness(ballots)
            if np.array_equal(ballots.noisiness, before):
                break
            self.prior = _fit(ballots)
        for _ in range(_NEWTON_STEPS):
            self._information = information(self.prior, ballots)
            means = self.prior.weights @ self.prior.means
            self._means = _MeanPosterior(self._information, means - means.mean())
            step = self._means.mean - (means - means.mean())
            longest = np.abs(step).max()
            self.prior = replace(
                self.prior, means=self.prior.means + step / max(longest, _LONGEST_STEP)
            )
            if longest < _SMALL_STEP:
                break

    def with_noisiness(self, ballots: Profile) -> Profile:
        """The ballots, each fallible one with its voter's level of noise."""
        if not ballots.fallible.any():
            return ballots
        return with_noisiness(self.prior, self._noise_shares, ballots)

    def errors(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Rows of possible errors: of the means, and of the `covariance_entries` when whitened."""
        known, size = self._information, self.prior.size
        curvatures, axes = known.covariance
        variance = min(_ROW_ERROR**2 * size / (2 * len(curvatures)), _ENTRY_ERROR**2)
        deviations = (curvatures + 1 / variance) ** -0.5
        covariance = _rotated(deviations * rng.standard_normal((count, len(deviations))), axes)
        pulls = 0.0 if known.coupling is None else -covariance @ known.coupling
        means = self._means.errors(pulls, count, rng)
        return means + _MISFIT * rng.standard_normal(means.shape), covariance


class _MeanPosterior:
    """The means, given a quadratic log likelihood about `at` and a prior N(0, spread² I)."""

    def __init__(self, known: Information, at: Floats) -> None:
        curvatures, self._axes = known.mean
        pulls = self._along(known.gradient) + curvatures * self._along(at)
        self._variances = 1 / (curvatures + _SPREADS[:, None] ** -2)
        self._centres = pulls * self._variances
        log_odds = (pulls * self._centres + np.log(self._variances / _SPREADS[:, None] ** 2)).sum(1)
        log_odds = log_odds / 2 + _LOG_SPREAD_ODDS
        self._shares = np.exp(log_odds - np.logaddexp.reduce(log_odds))
        self.mean = _rotated(self._shares @ self._centres, self._axes)

    def _along(self, vectors: Floats) -> Floats:
        return vectors if self._axes is None else vectors @ self._axes

    def errors(self, pulls: Floats | float, count: int, rng: np.random.Generator) -> Floats:
        """Draws less the mean, each with its row of `pulls` added to the gradient."""
        spreads = rng.choice(len(_SPREADS), count, p=self._shares)
        variances = self._variances[spreads]
        drawn = self._centres[spreads] + np.sqrt(variances) * rng.standard_normal(variances.shape)
        drawn += variances * self._along(np.broadcast_to(pulls, drawn.shape))
        return _rotated(drawn, self._axes) - self.mean


def _rotated(coordinates: Floats, axes: Floats | None) -> Floats:
    return coordinates if axes is None else coordinates @ axes.T


def _shares_told(ballots: Profile) -> Floats:
    """Roughly the share of a whole ranking that each ballot holds: its links, over log₂ m!."""
    links = np.concatenate(([0], np.cumsum(ballots.tokens & LINK_MASK > SKIP)))
    return np.minimum(np.diff(links[ballots.starts]) / max(log2_factorial(ballots.size), 1), 1)


def _fit(ballots: Profile) -> Thurstone:
    """EM goes on past the point where a prior asks good questions, as shares need more."""
    if ballots.size > SHORT_LIST:
        return fit_thurstone(ballots).prior
    work = ballots.length * ballots.size**2
    # Voters' types show only in how their answers go together, so short ballots count for little.
    voters = float(ballots.counts @ np.square(_shares_told(ballots)))
    count = components_for(voters) if work <= _MOST_WORK_FOR_MIXTURE else 1
    prior = fit_thurstone(ballots, components=count).prior
    for _ in range(int(min(_FURTHER_WORK / work, _FURTHER_STEPS))):
        prior = thurstone_dense.improve(prior, ballots)[0]
    return prior
